"""The C++ benchmark's workloads as NumPy files, which every contender can read without Stoker."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BATCH_SIZES = {"A": 256, "B": 64, "C": 64, "D": 64, "E": 1024}


@dataclasses.dataclass
class Workload:
    """Each field's rows, stacked. A ragged workload has one field, whose rows lie end to end between `offsets`."""

    name: str
    fields: dict[str, Array]
    offsets: Array = dataclasses.field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def load(cls, name: str, folder: Path) -> "Workload":
        """Maps the files, as plain arrays: `numpy.memmap` is slower to index."""
        fields = {file.stem: np.asarray(np.load(file, "c")) for file in sorted(folder.glob("*.npy"))}
        return cls(name, fields, fields.pop("offsets")) if "offsets" in fields else cls(name, fields)

    def save(self, folder: Path) -> None:
        for name, array in (self.fields | ({"offsets": self.offsets} if self.ragged else {})).items():
            np.save(folder / f"{name}.npy", array)

    @property
    def batch_size(self) -> int:
        return BATCH_SIZES[self.name]

    @property
    def ragged(self) -> bool:
        return self.offsets.size > 0

    def __len__(self) -> int:
        return len(self.offsets) - 1 if self.ragged else len(next(iter(self.fields.values())))

    def __getitem__(self, row: int) -> tuple[Any, ...]:
        where = slice(self.offsets[row], self.offsets[row + 1]) if self.ragged else row
        return tuple(array[where] for array in self.fields.values())

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return map(self.__getitem__, range(len(self)))

    def head(self, rows: int) -> "Workload":
        end = self.offsets[rows] if self.ragged else rows
        return Workload(self.name, {name: array[:end] for name, array in self.fields.items()}, self.offsets[: rows + 1])

    def encode(self, row: Sequence[Any]) -> bytes:
        """One record, for stores of bytes."""
        return b"".join(value.tobytes() for value in row)

    def decode(self, records: Sequence[bytes]) -> list[Array]:
        """A batch from such records, in as few NumPy calls as can be."""
        if self.ragged:
            [values] = self.fields.values()
            return [padded([np.frombuffer(record, values.dtype) for record in records])]
        layout = [(name, array.dtype, array.shape[1:]) for name, array in self.fields.items()]
        rows = np.frombuffer(b"".join(records), layout)
        return [np.ascontiguousarray(rows[name]) for name in self.fields]


def numpy_folder(data: Path, name: str) -> Path:
    return data / f"{name}-numpy"


def padded(rows: Sequence[Array]) -> Array:
    batch = np.zeros((len(rows), max(map(len, rows))), rows[0].dtype)
    for place, row in enumerate(rows):
        batch[place, : len(row)] = row
    return batch


def row_keys(batch: Sequence[Any]) -> Array:
    """A 64-bit hash of each row, which padding with zeros does not change."""
    keys = np.zeros(len(batch[0]), np.uint64)
    for field, array in enumerate(map(np.asarray, batch)):
        values = array.reshape(len(keys), -1).view(f"u{array.itemsize}")
        factors = np.random.default_rng(field).integers(2**64, size=values.shape[1], dtype=np.uint64)
        keys += np.einsum("ij,j->i", values, factors)
    return keys
