"""Stoker, with its defaults."""

from pathlib import Path
from typing import Any

import numpy as np
import stoker
from timing import Batches, Passes
from workloads import Workload

from peers import Settings


def pack(workload: Workload, folder: Path) -> None:
    if not workload.ragged:
        stoker.write(folder, workload.fields)
    else:
        stoker.write(folder, {name: np.split(row, workload.offsets[1:-1]) for name, row in workload.fields.items()})


def as_batches(loader: stoker.Loader) -> Batches:
    return Passes(lambda: map(dict.values, loader))


def batches(folder: Path, workload: Workload, framework: Any = "numpy") -> Batches:
    pad = dict.fromkeys(workload.fields, 0) if workload.ragged else None
    return as_batches(stoker.Loader(stoker.open(folder), workload.batch_size, True, pad=pad, framework=framework))


def settings(folder: Path, workload: Workload) -> Settings:
    return {"defaults": lambda: batches(folder, workload)}
