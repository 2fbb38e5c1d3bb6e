"""LitData over local, uncompressed chunks of raw records."""

from pathlib import Path

from litdata import StreamingDataLoader, StreamingDataset
from litdata.streaming.cache import Cache
from timing import Batches
from workloads import Workload

from peers import Settings
from peers.workers import loader, with_workers


def pack(workload: Workload, folder: Path) -> None:
    cache = Cache(str(folder), chunk_bytes="64MB")  # What `optimize` writes with, without its seconds of start-up.
    for index, row in enumerate(workload):
        cache[index] = workload.encode(row)
    cache.done()
    cache.merge()


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(workers: int) -> Batches:
        data = StreamingDataset(str(folder), shuffle=True)
        return loader(data, workers, workload.decode, StreamingDataLoader, batch_size=workload.batch_size)

    return with_workers("raw records", batches)
