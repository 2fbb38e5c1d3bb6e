"""One module for each contender. It has:

pack(workload, folder)      writes the workload in the contender's own format
settings(folder, workload)  from a name for each way to set it up, to a function that opens it and gives `Batches`
"""

import os
from collections.abc import Callable
from typing import NamedTuple

from timing import Batches

Settings = dict[str, Callable[[], Batches]]
CORES = len(os.sched_getaffinity(0))


class Peer(NamedTuple):
    label: str
    requirements: list[str]  # From PyPI. The first is the one whose version is reported.
    is_library: bool = True
    is_global: bool = True  # Whether it shuffles all rows.
    takes_ragged: bool = True


PEERS = {
    "numpy_gather": Peer("NumPy by hand", ["numpy"], is_library=False),
    "torch_gather": Peer("torch by hand", ["torch"], is_library=False),
    "dataloader": Peer("PyTorch DataLoader", ["torch"]),
    "ffcv": Peer(
        "FFCV",
        ["ffcv", "numba", "opencv-python-headless", "pillow", "setuptools", "torch"],
        takes_ragged=False,
    ),
    "tensordict": Peer("TensorDict", ["tensordict"], takes_ragged=False),
    "hugging_face": Peer("Hugging Face datasets", ["datasets", "torch"]),
    "grain": Peer("Grain", ["grain", "bagz"]),
    "mosaic": Peer("Mosaic Streaming", ["mosaicml-streaming"], is_global=False),
    "litdata": Peer("LitData", ["litdata"], is_global=False),
    "lance": Peer("Lance", ["pylance", "torch"]),
    "webdataset": Peer("WebDataset", ["webdataset", "torch"], is_global=False),
}
