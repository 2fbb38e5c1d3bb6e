"""The gather that one writes by hand with NumPy. Its permutation is made beforehand, and so costs it nothing."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from timing import Batches, Passes
from workloads import Array, Workload

from peers import Settings

Gather = Callable[[Any], Iterable[Any]]

pack = Workload.save


def take(data: Workload) -> Gather:
    arrays = list(data.fields.values())
    return lambda rows: [array.take(rows, 0) for array in arrays]


def take_into(data: Workload) -> Gather:
    pairs = [(array, array[: data.batch_size].copy()) for array in data.fields.values()]
    return lambda rows: [array.take(rows, 0, out[: len(rows)], "clip") for array, out in pairs]


def slices(data: Workload) -> Gather:
    [values], offsets = data.fields.values(), data.offsets

    def gather(rows: Array) -> list[Array]:
        starts, ends = offsets[rows], offsets[rows + 1]
        batch = np.zeros((len(rows), (ends - starts).max()), values.dtype)
        for out, start, end in zip(batch, starts.tolist(), ends.tolist(), strict=True):
            out[: end - start] = values[start:end]
        return [batch]

    return gather


def byte_slices(data: Workload) -> Gather:
    [values] = data.fields.values()
    source, offsets = values.data.cast("B"), data.offsets * values.itemsize

    def gather(rows: Array) -> list[Array]:
        starts, ends = offsets[rows], offsets[rows + 1]
        width = int((ends - starts).max())
        batch = np.zeros((len(rows), width // values.itemsize), values.dtype)
        out = batch.data.cast("B")
        for place, start, end in zip(range(0, len(out), width), starts.tolist(), ends.tolist(), strict=True):
            out[place : place + end - start] = source[start:end]
        return [batch]

    return gather


def methods(workload: Workload) -> list[Callable[[Workload], Gather]]:
    return [slices, byte_slices] if workload.ragged else [take, take_into]


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(method: Callable[[Workload], Gather]) -> Batches:
        gather = method(Workload.load(workload.name, folder))
        order = np.random.default_rng().permutation(len(workload))
        steps = np.split(order, range(workload.batch_size, len(order), workload.batch_size))
        return Passes(lambda: map(gather, steps))

    return {method.__name__: functools.partial(batches, method) for method in methods(workload)}
