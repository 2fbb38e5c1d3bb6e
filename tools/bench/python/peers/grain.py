"""Grain over raw records, in an uncompressed Bagz file."""

import functools
from pathlib import Path

import bagz
import grain
from absl import flags
from timing import Batches
from workloads import Workload

from peers import CORES, Settings

flags.FLAGS.mark_as_parsed()


def pack(workload: Workload, folder: Path) -> None:
    with bagz.Writer(str(folder / "data.bag")) as writer:
        for row in workload:
            writer.write(workload.encode(row))


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(processes: int) -> Batches:
        source = grain.MapDataset.source(bagz.Reader(str(folder / "data.bag")))
        steps = source.shuffle(seed=0).batch(workload.batch_size, batch_fn=workload.decode)
        data = steps.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
        loader: Batches = data.mp_prefetch(grain.MultiprocessingOptions(processes)) if processes else data
        return loader

    return {f"Bagz, {processes} processes": functools.partial(batches, processes) for processes in (0, CORES)}
