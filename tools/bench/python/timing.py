"""The consumer: it reads from every field of every batch."""

import ctypes
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

# Each pass is an epoch, and a batch is its fields' arrays in order.
Batches = Iterable[Iterable[Any]]


class Passes:
    """Makes `Batches` of a function that starts an epoch."""

    def __init__(self, start: Callable[[], Iterator[Iterable[Any]]]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[Iterable[Any]]:
        return self._start()


class Timing(NamedTuple):
    rows_per_second: float
    first_batch_seconds: float
    rows: int


_byte_at = ctypes.c_ubyte.from_address


def read(batch: Iterable[Any]) -> None:
    for values in batch:
        if isinstance(values, np.ndarray):
            values.item(-1)
        elif isinstance(values, list):
            _ = values[-1][-1]
        else:  # Indexing a tensor takes microseconds, which would hide the differences between loaders.
            _ = _byte_at(values.data_ptr() + values.nbytes - 1).value


def time_pass(batches: Batches, rows: int, batch_size: int, most_seconds: float) -> Timing:
    """If the pass is cut short, its start counts for as much as it would in a whole one."""
    now = time.perf_counter
    start = now()
    iterator = iter(batches)
    read(next(iterator))
    begun = now()
    deadline = begun + most_seconds
    for steps, batch in enumerate(iterator, 1):
        read(batch)
        if now() > deadline:
            whole = begun - start + (now() - begun) * max((rows / batch_size - 1) / steps, 1)
            getattr(iterator, "close", int)()
            return Timing(rows / whole, begun - start, (steps + 1) * batch_size)
    return Timing(rows / (now() - start), begun - start, rows)


def time_passes(batches: Batches, rows: int, batch_size: int, seconds: float) -> Timing:
    """Passes for about this long."""
    end = time.perf_counter() + seconds
    passes = [time_pass(batches, rows, batch_size, seconds)]
    while time.perf_counter() + rows / passes[-1].rows_per_second < end:
        passes.append(time_pass(batches, rows, batch_size, seconds))
    rate = len(passes) / sum(1 / timing.rows_per_second for timing in passes)
    return Timing(rate, passes[0].first_batch_seconds, sum(timing.rows for timing in passes))


def steady_rate(batches: Batches, rows: int, batch_size: int) -> float:
    """Like `stoker bench`, the median of several runs of 0.1 s."""
    return statistics.median(time_passes(batches, rows, batch_size, 0.1).rows_per_second for _ in range(5))
