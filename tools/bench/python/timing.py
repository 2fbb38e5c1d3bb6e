"""The consumer: it reads from every field of every batch."""

import ctypes
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

# Starts a pass. A batch is its fields' arrays.
Epoch = Callable[[], Iterator[Iterable[Any]]]

_byte_at = ctypes.c_ubyte.from_address


def _read_numpy(batch: Iterable[Any]) -> None:
    for array in batch:
        array.item(-1)


def _read_torch(batch: Iterable[Any]) -> None:
    for tensor in batch:  # Indexing a tensor takes microseconds, which would hide the differences between loaders.
        _ = _byte_at(tensor.data_ptr() + tensor.nbytes - 1).value


def rows_per_second(epoch: Epoch, rows: int, batch_size: int, seconds: float) -> float:
    """Over passes of `rows` rows, of which the last is cut short."""
    read = _read_numpy if isinstance(next(iter(next(epoch()))), np.ndarray) else _read_torch
    now = time.perf_counter
    done, start = 0, now()
    deadline = start + seconds
    while True:
        for steps, batch in enumerate(epoch(), 1):
            read(batch)
            if now() > deadline:
                return (done + min(steps * batch_size, rows)) / (now() - start)
        done += rows
