"""The gathers that one writes by hand, over mapped files. Each is a function from a batch's rows to its arrays."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from timing import Epoch
from workloads import Array, Workload

Gather = Callable[[Any], Iterable[Any]]


def arrays(workload: Workload) -> list[Array]:
    return list(map(np.asarray, workload.memmaps().values()))  # numpy.memmap itself is slower to index.


def numpy_take(workload: Workload) -> Gather:
    sources = arrays(workload)
    return lambda rows: [source.take(rows, 0) for source in sources]


def numpy_take_into_one_buffer(workload: Workload) -> Gather:
    pairs = [(source, source[: workload.batch_size].copy()) for source in arrays(workload)]
    return lambda rows: [source.take(rows, 0, out[: len(rows)], "clip") for source, out in pairs]


def numpy_slices(workload: Workload) -> Gather:
    [values] = arrays(workload)
    source, offsets = values.data.cast("B"), workload.offsets() * values.itemsize

    def gather(rows: Array) -> list[Array]:
        starts, ends = offsets[rows], offsets[rows + 1]
        width = int((ends - starts).max())
        batch = np.zeros((len(rows), width // values.itemsize), values.dtype)
        out = batch.data.cast("B")
        for place, start, end in zip(range(0, len(out), width), starts.tolist(), ends.tolist(), strict=True):
            out[place : place + end - start] = source[start:end]
        return [batch]

    return gather


def torch_index_select(workload: Workload) -> Gather:
    sources = list(map(torch.from_numpy, arrays(workload)))
    return lambda rows: [source.index_select(0, rows) for source in sources]


def torch_index_select_into_one_buffer(workload: Workload) -> Gather:
    pairs = [(source, source[: workload.batch_size].clone()) for source in map(torch.from_numpy, arrays(workload))]
    last = torch_index_select(workload)

    def gather(rows: torch.Tensor) -> Iterable[torch.Tensor]:
        if rows.numel() < workload.batch_size:
            return last(rows)
        return [torch.index_select(source, 0, rows, out=out) for source, out in pairs]

    return gather


def torch_pad_sequence(workload: Workload) -> Gather:
    [values] = map(torch.from_numpy, arrays(workload))
    documents = values.split(np.diff(workload.offsets()).tolist())
    return lambda rows: [torch.nn.utils.rnn.pad_sequence([documents[row] for row in rows.tolist()], batch_first=True)]


def by_hand(workload: Workload) -> dict[str, tuple[Epoch, Epoch]]:
    """Each method that suits the workload, checked against Stoker: with a shuffle made beforehand, and with its own."""

    def shuffled(in_torch: bool) -> Any:
        order = torch.randperm(len(workload.dataset))
        size = workload.batch_size
        return order.split(size) if in_torch else np.split(order.numpy(), range(size, len(order), size))

    def epochs(method: Callable[[Workload], Gather]) -> tuple[Epoch, Epoch]:
        gather, in_torch = method(workload), method.__name__.startswith("torch")
        steps = list(shuffled(in_torch))
        expected = workload.dataset.batch(steps[0], pad=dict.fromkeys(workload.ragged, 0))
        for theirs, ours in zip(gather(steps[0]), expected.values(), strict=True):
            np.testing.assert_array_equal(theirs, ours)
        return lambda: map(gather, steps), lambda: map(gather, shuffled(in_torch))

    stacking = [numpy_take, numpy_take_into_one_buffer, torch_index_select, torch_index_select_into_one_buffer]
    methods = [numpy_slices, torch_pad_sequence] if workload.ragged else stacking
    return {method.__name__: epochs(method) for method in methods}
