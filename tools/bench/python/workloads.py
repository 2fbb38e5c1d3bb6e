"""The C++ benchmark's workloads, with a copy of each as NumPy files for the hand-written code."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
import stoker
from numpy.typing import NDArray

Array = NDArray[Any]

BATCH_SIZES = {"A": 256, "B": 64, "C": 64, "D": 64, "E": 1024}


class Workload:
    def __init__(self, folder: Path, name: str) -> None:
        self.name, self.path, self.batch_size = name, folder / name, BATCH_SIZES[name]
        self.dataset = stoker.open(self.path)
        self.ragged = [field for field, kind in self.dataset.schema.items() if None in kind.shape]
        self._files = folder / f"{name}-numpy" / self.dataset.fingerprint
        if not self._files.exists():
            unfinished = self._files.with_name("unfinished")
            unfinished.mkdir(parents=True, exist_ok=True)
            for field, array in self.dataset.batch(slice(None), flat=self.ragged).items():
                np.save(unfinished / f"{field}.npy", array)
            unfinished.rename(self._files)
        # Some machines evict idle pages within seconds, and a warm run would go cold. Where locking is refused, it may.
        self._locked = [np.memmap(file, mode="r") for file in [*self.path.iterdir(), *self._files.iterdir()]]
        for mapped in self._locked:
            ctypes.CDLL(None).mlock(ctypes.c_void_p(mapped.ctypes.data), ctypes.c_size_t(mapped.nbytes))

    def memmaps(self) -> dict[str, Array]:
        """Each field's rows: stacked, or end to end if they are ragged."""
        return {field: np.load(self._files / f"{field}.npy", "c") for field in self.dataset.schema}

    def offsets(self) -> Array:
        return np.append(0, self.dataset.lengths(self.ragged[0]).cumsum())
