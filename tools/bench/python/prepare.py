"""Makes the NumPy files of a workload that the C++ benchmark has packed."""

from pathlib import Path

import numpy as np
import stoker
from workloads import Workload, numpy_folder, row_keys


def prepare(data: Path, name: str) -> Workload:
    """Keeps them, with the sorted keys of all rows."""
    folder = numpy_folder(data, name)
    dataset = stoker.open(data / name)
    keys = folder / f"{dataset.fingerprint}.keys"
    if not keys.exists():
        ragged = [field for field, kind in dataset.schema.items() if None in kind.shape]
        rows = dataset.batch(slice(None), flat=ragged)
        folder.mkdir(exist_ok=True)
        Workload(name, dict(rows), *map(rows.offsets, ragged)).save(folder)
        batches = stoker.Loader(dataset, 1024, pad=dict.fromkeys(ragged, 0))
        np.sort(np.concatenate([row_keys(list(batch.values())) for batch in batches])).tofile(keys)
    return Workload.load(name, folder)
