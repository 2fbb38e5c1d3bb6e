"""Hugging Face datasets, from its mapped Arrow files, with its Arrow formatter."""

from pathlib import Path

from timing import Batches
from workloads import Workload

import datasets
from peers import Settings
from peers.tables import to_arrays, to_table
from peers.workers import shuffled, with_workers


def pack(workload: Workload, folder: Path) -> None:
    datasets.Dataset(to_table(workload), fingerprint="benchmark").save_to_disk(folder)


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(workers: int) -> Batches:
        data = datasets.load_from_disk(folder).with_format("arrow")
        return shuffled(lambda rows: to_arrays(data[rows], workload), len(data), workload.batch_size, workers)

    return with_workers("Arrow format", batches)
