"""FFCV, with the operating system's cache and a random order."""

import functools
from pathlib import Path

from ffcv.fields import NDArrayField
from ffcv.fields.ndarray import NDArrayDecoder
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from timing import Batches
from workloads import Array, Workload

from peers import CORES, Settings


class Rows:
    def __init__(self, workload: Workload) -> None:
        self._arrays = [array.reshape(len(array), *(array.shape[1:] or [1])) for array in workload.fields.values()]

    def __len__(self) -> int:
        return len(self._arrays[0])

    def __getitem__(self, row: int) -> tuple[Array, ...]:
        return tuple(array[row] for array in self._arrays)


def pack(workload: Workload, folder: Path) -> None:
    rows = Rows(workload)
    fields = {
        name: NDArrayField(value.dtype, value.shape) for name, value in zip(workload.fields, rows[0], strict=True)
    }
    DatasetWriter(str(folder / "data.beton"), fields, num_workers=CORES).from_indexed_dataset(rows)


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(workers: int) -> Batches:
        pipelines = {name: [NDArrayDecoder()] for name in workload.fields}
        options = {"order": OrderOption.RANDOM, "os_cache": True, "drop_last": False, "pipelines": pipelines}
        loader: Batches = Loader(str(folder / "data.beton"), workload.batch_size, num_workers=workers, **options)
        return loader

    return {f"{workers} workers": functools.partial(batches, workers) for workers in (1, CORES)}
