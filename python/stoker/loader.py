"""Batches, made ahead of the training loop."""

import contextvars
import dataclasses
import functools
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from stoker import _native, frameworks
from stoker.arguments import integer, numbers
from stoker.arrays import Array, as_numpy, is_array
from stoker.batch import Batch
from stoker.dataset import Dataset, natives
from stoker.errors import Error
from stoker.profile import Profile
from stoker.ranks import rank_options
from stoker.stages import Stage

StageFunction = Callable[[Batch], Mapping[str, Any] | None]
State = dict[str, int | str | list[int]]


@dataclasses.dataclass(frozen=True)
class Mixture:
    """Datasets for a `Loader` to interleave in proportion to their weights.

    The shares hold over any stretch to within a row or two. Each source is read without replacement, and starts a
    new pass when it runs out. Its place carries across epochs, and across a resume with other weights.
    """

    sources: Sequence[Dataset]
    weights: Sequence[float]


class TokenBudget(NamedTuple):
    """Batches of rows of similar length, in which the rows times the longest come to at most `tokens`."""

    field: str
    tokens: int


# What a loader makes of its arguments, and so leaves out of a pickle.
_REBUILT = {"_latest_pass", "_native", "_stages", "batch_size", "dataset", "drop_last", "sampler"}


class Loader:
    """Hands out a dataset's rows in batches, which threads prepare ahead of the loop.

    Each pass is the next epoch. A batch is a pure function of the data, the options, the epoch and the step.

    Args:
        dataset: A `Dataset` or a `Mixture`.
        batch_size: The rows in a batch, on each rank.
        shuffle: True or "global" permutes all rows. "block" is for data far larger than memory.
        seed: With the epoch, it decides the order and the stages' randomness.
        drop_last: Leaves out an epoch's last rows if they do not fill a batch on every rank.
        framework: Whose arrays a batch holds: "numpy", "torch" or "jax".
        collate: "stack" copies each field into one private array. "views" copies nothing, and gives lists of
            read-only NumPy arrays.
        pad: From ragged fields to the value that pads them, up to the batch's longest.
        pad_to: From fields to a length to pad to instead. A longer row is an error.
        pad_multiple: Rounds the longest up to a multiple of this.
        pad_side: "right" or "left".
        flat: Ragged fields to join along their first dimension; see `Batch.offsets`.
        fill: From optional fields to what stands in where a row lacks one; see `Batch.present`.
        stages: Those of `stoker.stages`, and functions that change a batch or return a dict. They run in order, on
            several batches at once, and on the loop's thread only under `threads=1`. To keep batches reproducible,
            draw randomness from `Batch.seeds` alone.
        threads: Counts the loop's own. The default is the usable cores, shared among the ranks on this machine.
        prefetch: The most batches that are made ahead. The default is four for each thread.
        prefetch_bytes: The most memory that those take. The default is 1 GiB.
        rank: This process's number among `world_size`.
        world_size: The processes that share out each step. Every row comes once, and all take the same steps.
        distributed: Takes both numbers from a running torch.distributed or jax.distributed, or else from the launcher.
        allow_empty: Lets a rank get an empty batch where an epoch's last rows are too few to go round.
        weights: One for each row. Rows are then drawn at random, with replacement, in proportion to them.
        epoch_size: The rows in an epoch of weighted sampling or of a mixture. The default is as many as the data has.
        token_budget: `(field, tokens)`, in place of `batch_size`; see `TokenBudget`.
    """

    __module__ = "stoker"
    batch_sampler = None  # Lightning reads it wherever there is a `sampler`.

    def __init__(
        self,
        dataset: Dataset | Mixture,
        batch_size: int = 1,
        shuffle: bool | Literal["none", "global", "block"] | None = False,
        *,
        seed: int = 0,
        drop_last: bool = False,
        framework: frameworks.FrameworkName = "numpy",
        collate: Literal["stack", "views"] = "stack",
        pad: Mapping[str, float] | None = None,
        pad_to: Mapping[str, int] | None = None,
        pad_multiple: int = 1,
        pad_side: Literal["right", "left"] = "right",
        flat: Sequence[str] = (),
        fill: Mapping[str, float] | None = None,
        stages: Sequence[Stage | StageFunction] = (),
        threads: int | None = None,
        prefetch: int | None = None,
        prefetch_bytes: int | None = None,
        rank: int = 0,
        world_size: int | None = None,
        distributed: bool = False,
        allow_empty: bool = False,
        weights: Sequence[float] | Array | None = None,
        epoch_size: int | None = None,
        token_budget: tuple[str, int] | None = None,
    ) -> None:
        self._arguments = {name: _own_copy(value) for name, value in locals().items() if name != "self"}
        self._latest_pass: weakref.ref[_Pass] | None = None
        self.dataset = dataset
        self.batch_size = None if token_budget else batch_size
        self.drop_last = drop_last
        if not isinstance(stages, Iterable):
            raise Error("stages is a list of stages; put one in a list too")
        stages = self._arguments["stages"] = list(stages)
        self._stages = [stage if isinstance(stage, Stage) else _PythonStage(stage, threads == 1) for stage in stages]

        options = self._arguments | rank_options(world_size, distributed)
        options["stages"] = [stage._native for stage in self._stages]
        if isinstance(shuffle, bool | np.bool_):
            options["shuffle"] = "global" if shuffle else "none"
        if epoch_size is not None:
            options["epoch_size"] = integer("epoch_size", epoch_size, 1)
        if weights is not None:
            options["weights"] = self._arguments["weights"] = numbers("weights", weights, "row")
        if isinstance(dataset, Mixture):
            sources, shares = natives(self._arguments["dataset"].sources), self._arguments["dataset"].weights
        else:
            sources, shares = natives([dataset]), None
        self._native = _native.Loader(sources, shares, frameworks.framework(framework, collate), options)

    def __iter__(self) -> Iterator[Batch]:
        """Starts the next epoch, or goes on from a loaded state. One peek at the first batch does not count."""
        if not self._arguments["distributed"]:  # The process group may have started since.
            rank_options(self._arguments["world_size"], distributed=False)
        frameworks.register_trees()
        calls_off_loop = any(isinstance(stage, _PythonStage) and not stage.in_loop for stage in self._stages)
        if calls_off_loop and self._arguments["framework"] == "jax":
            frameworks.check_jax_threads_agree()
        batches = _Pass(self)
        self._latest_pass = weakref.ref(batches)
        return batches

    def __len__(self) -> int:
        """The steps in a whole epoch: that of the pass under way, or else of the next one."""
        return self._native.epoch_steps()

    @property
    def steps(self) -> int:
        """The steps in the pass under way, or else in the next one. After a load, that is those that remain."""
        return self._native.steps()

    @property
    def epoch(self) -> int:
        """The epoch of the pass under way, or else of the next one."""
        return self._native.epoch()

    @property
    def rank(self) -> int:
        """This process's number."""
        return self._native.rank()

    @property
    def world_size(self) -> int:
        """The number of processes."""
        return self._native.world_size()

    @property
    def threads(self) -> int:
        """The threads that make batches, with the loop's own."""
        return self._native.threads()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's epoch. It keeps the place of a loaded state that is inside that epoch."""
        self._native.set_epoch(integer("epoch", epoch))

    @functools.cached_property
    def sampler(self) -> "_Sampler":
        """For code that calls `loader.sampler.set_epoch(epoch)`, as Lightning does."""
        return _Sampler(weakref.proxy(self))

    def state_dict(self) -> State:
        """The place, as data that JSON can hold. It counts the rows delivered, and is equal on all ranks."""
        return self._native.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass continues there, at any world size, batch size and thread count.

        Raises an error that says what differs if the data or the order is another.
        """
        self._native.load_state_dict({name: _plain(value) for name, value in dict(state).items()})
        self._latest_pass = None

    def stop(self) -> None:
        """Drops what was prefetched, and returns once no thread is inside a stage. Iterating starts them again."""
        self._native.stop()

    def profile(self) -> Profile:
        """Where the time went in the batches so far, and what to change."""
        return Profile(self._native.profile())

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name not in _REBUILT}
        return kept | {"_saved_place": Loader.state_dict(self)}

    def __setstate__(self, kept: dict[str, Any]) -> None:
        Loader.__init__(self, **kept["_arguments"])
        Loader.load_state_dict(self, kept["_saved_place"])
        vars(self).update((name, value) for name, value in kept.items() if name not in ("_arguments", "_saved_place"))

    def __repr__(self) -> str:
        shown = ("token_budget" if self.batch_size is None else "batch_size", "shuffle", "seed", "framework")
        options = ", ".join(f"{name}={self._arguments[name]!r}" for name in shown)
        return f"<Loader {options}, rank {self.rank} of {self.world_size}, epoch {self.epoch}, {self.steps:,} steps>"


def _own_copy(argument: Any) -> Any:
    """So that a pickle has the options as they were, whatever the caller does to them later."""
    if isinstance(argument, Mixture):
        if isinstance(argument.sources, Dataset | Mapping):
            raise Error(f"a mixture's sources are a list of datasets, not a {type(argument.sources).__name__}")
        return Mixture(list(argument.sources), numbers("weights", argument.weights, "source").tolist())
    return argument.copy() if isinstance(argument, list | dict) else argument


def _plain(value: Any) -> Any:
    """A checkpoint may give a state's numbers back as arrays."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return as_numpy(value).tolist() if is_array(value) else value


class _Pass(_native.Pass):
    """Its `__next__` is native: Ctrl-C in Python code between a step and the loop would lose a batch that counts."""

    def __init__(self, loader: Loader) -> None:
        super().__init__(loader._native)
        self._loader = loader  # It alone keeps the stages alive.

    def __iter__(self) -> "_Pass":
        return self


@dataclasses.dataclass
class _Sampler:
    loader: Loader

    def set_epoch(self, epoch: int) -> None:
        """Like torch's samplers, it also holds for an iterator that has given nothing yet."""
        self.loader.set_epoch(epoch)
        if latest := self.loader._latest_pass and self.loader._latest_pass():
            latest.restart_if_unused()


class _PythonStage:
    def __init__(self, function: StageFunction, in_loop: bool) -> None:
        if not callable(function):
            raise Error(f"a stage is a function or one of stoker.stages, not a {type(function).__name__}")
        self._function, self.in_loop = function, in_loop
        self._name: str = getattr(function, "__name__", type(function).__name__)
        self._native = self._name, weakref.ref(self), in_loop

    def __call__(self, batch: Batch) -> tuple[dict[str, Any], set[str]]:
        """The fields, and the names of those given whose layout the function changed in place."""
        layouts = {name: (value, _layout(value)) for name, value in batch.items()}
        try:
            # Threads serve other loaders too, which must not inherit a setting such as np.seterr.
            result = self._function(batch) if self.in_loop else contextvars.Context().run(self._function, batch)
        except StopIteration as stop:  # It would end the epoch without a word.
            raise RuntimeError(f"the stage {self._name!r} raised StopIteration") from stop
        result = batch if result is None else result
        if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
            raise Error(f"the stage {self._name!r} must return None, or a dict whose keys are field names", "mismatch")
        return dict(result), {name for name, (value, layout) in layouts.items() if _layout(value) != layout}


def _layout(value: Any) -> tuple[Any, ...]:
    """What a stage can change in place besides the bytes, as `transpose_` or setting `shape` does."""
    if isinstance(value, np.ndarray):
        return value.shape, value.strides, value.dtype
    torch = sys.modules.get("torch")
    if torch and type(value) is torch.Tensor and value.layout == torch.strided and not value.is_nested:
        return value.shape, value.stride(), value.dtype, value.data_ptr(), value.requires_grad
    return ()
