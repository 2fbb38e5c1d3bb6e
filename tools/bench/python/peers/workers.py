"""PyTorch's DataLoader, which most of the libraries rely on for more than one core."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from timing import Batches
from torch.utils.data import DataLoader

from peers import CORES, Settings
from peers.numpy_gather import Gather


def with_workers(name: str, batches: Callable[[int], Batches]) -> Settings:
    return {f"{name}, {workers} workers": functools.partial(batches, workers) for workers in (0, CORES)}


def loader(
    dataset: Any, workers: int, collate: Callable[[Any], Any], kind: Any = DataLoader, **options: Any
) -> Batches:
    """`collate` gives NumPy arrays. Small ones leave a worker faster as they are, and large ones as tensors."""

    def shared(rows: Any) -> Any:
        arrays = collate(rows)
        return [torch.from_numpy(array) for array in arrays] if arrays[0].nbytes > 1 << 18 else arrays

    batches: Batches = kind(
        dataset,
        num_workers=workers,
        persistent_workers=workers > 0,
        collate_fn=shared if workers else collate,
        **options,
    )
    return batches


def shuffled(gather: Gather, rows: int, batch_size: int, workers: int) -> Batches:
    """Fetches each batch in one call, from a list of rows."""

    class Rows:
        def __len__(self) -> int:
            return rows

        def __getitems__(self, indices: list[int]) -> list[int]:
            return indices

    return loader(Rows(), workers, gather, batch_size=batch_size, shuffle=True)
