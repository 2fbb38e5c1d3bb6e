"""A memory-mapped TensorDict, indexed a batch at a time."""

from pathlib import Path

import torch
from tensordict import TensorDict
from timing import Batches, Passes
from workloads import Workload

from peers import CORES, Settings


def pack(workload: Workload, folder: Path) -> None:
    tensors = {name: torch.from_numpy(array) for name, array in workload.fields.items()}
    TensorDict(tensors, [len(workload)]).memmap_(folder, num_threads=CORES)


def settings(folder: Path, workload: Workload) -> Settings:
    def indexed() -> Batches:
        data = TensorDict.load_memmap(folder)
        return Passes(lambda: (data[rows].values() for rows in torch.randperm(len(data)).split(workload.batch_size)))

    def selected() -> Batches:
        data = TensorDict.load_memmap(folder)
        return Passes(
            lambda: (
                data.apply(lambda tensor, rows=rows: tensor.index_select(0, rows), batch_size=rows.shape).values()
                for rows in torch.randperm(len(data)).split(workload.batch_size)
            )
        )

    return {"indexed": indexed, "apply(index_select)": selected}
