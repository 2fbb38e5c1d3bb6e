"""Where a loader's time went."""

from typing import NamedTuple

from stoker import _native
from stoker.dataset import Path


class Input(NamedTuple):
    """An output of the node whose id is `preceding_node`."""

    preceding_node: int
    preceding_port: int


class Node(NamedTuple):
    """One step of the loader, with the bytes that it produced and its time in microseconds."""

    name: str
    id: int
    inputs: list[Input]
    output_sizes: list[int]
    compute_cost: int


class CostGraph:
    """The counterpart of TensorFlow's CostGraphDef."""

    def __init__(self, native: _native.Profile) -> None:
        self._native = native
        self.nodes = [
            Node(name, number, [Input(*edge) for edge in inputs], sizes, cost)
            for name, number, inputs, sizes, cost in native.nodes()
        ]

    def serialize(self) -> bytes:
        """CostGraphDef's wire format."""
        return self._native.serialize()


class Profile:
    """What `Loader.profile` returns. It prints as a table of costs, then the bottleneck and the advice.

    Attributes:
        bottleneck: The name of the node that limits the loop, such as "disk", "decode", a stage's or "consumer".
        advice: One sentence on the option to change.
        text: What it prints as.
        dot: The same as a Graphviz graph.
        graph: The nodes and their costs.
    """

    __module__ = "stoker"

    def __init__(self, native: _native.Profile) -> None:
        self._native = native
        self.bottleneck = native.bottleneck()
        self.advice = native.advice()
        self.text = native.text()
        self.dot = native.dot()
        self.graph = CostGraph(native)

    def save(self, path: Path) -> None:
        """By the extension: ".pb" (a CostGraphDef), ".dot", ".txt", or ".svg", which needs Graphviz."""
        self._native.save(path)

    def __repr__(self) -> str:
        return self.text
