"""WebDataset over local tar files of raw records, with shuffled shards and a shuffle buffer."""

from pathlib import Path

import webdataset
from timing import Batches
from workloads import Workload

from peers import CORES, Settings
from peers.workers import loader, with_workers


def pack(workload: Workload, folder: Path) -> None:
    rows = -(-len(workload) // (4 * CORES))
    with webdataset.ShardWriter(str(folder / "%04d.tar"), rows, verbose=0, encoder=False) as writer:
        for index, row in enumerate(workload):
            writer.write({"__key__": str(index), "bin": workload.encode(row)})


def settings(folder: Path, workload: Workload) -> Settings:
    def collate(rows: list[dict[str, bytes]]) -> object:
        return workload.decode([row["bin"] for row in rows])

    def batches(workers: int) -> Batches:
        data = webdataset.WebDataset(sorted(map(str, folder.glob("*.tar"))), shardshuffle=100).shuffle(1000)
        return loader(data, workers, collate, batch_size=workload.batch_size)

    return with_workers("raw records", batches)
