"""Mosaic Streaming over local, uncompressed shards of raw records."""

from pathlib import Path

from streaming import MDSWriter, StreamingDataset
from streaming.base.util import clean_stale_shared_memory
from timing import Batches
from workloads import Workload

from peers import Settings
from peers.workers import loader, with_workers


def pack(workload: Workload, folder: Path) -> None:
    with MDSWriter(out=str(folder), columns={"record": "bytes"}) as writer:
        for row in workload:
            writer.write({"record": workload.encode(row)})


def settings(folder: Path, workload: Workload) -> Settings:
    def collate(rows: list[dict[str, bytes]]) -> object:
        return workload.decode([row["record"] for row in rows])

    def batches(workers: int) -> Batches:
        clean_stale_shared_memory()
        data = StreamingDataset(local=str(folder), shuffle=True, batch_size=workload.batch_size)
        return loader(data, workers, collate, batch_size=workload.batch_size)

    return with_workers("raw records", batches)
