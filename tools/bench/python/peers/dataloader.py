"""PyTorch's DataLoader over mapped NumPy files, with each batch fetched by a hand-written gather."""

from pathlib import Path

import numpy as np
from timing import Batches
from workloads import Workload

from peers import Settings, numpy_gather
from peers.workers import shuffled, with_workers

pack = Workload.save


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(workers: int) -> Batches:
        method = numpy_gather.byte_slices if workload.ragged else numpy_gather.take
        gather = method(Workload.load(workload.name, folder))
        return shuffled(lambda rows: gather(np.array(rows)), len(workload), workload.batch_size, workers)

    return with_workers("__getitems__", batches)
