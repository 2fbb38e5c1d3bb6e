"""Operations on a dataset's folder as a whole."""

import os
import pathlib
from collections.abc import Iterable
from typing import NamedTuple

from stoker import _native
from stoker.dataset import Dataset, Path, open
from stoker.errors import Error
from stoker.schema import Field, from_native
from stoker.writer import Mode


class FieldInfo(NamedTuple):
    """A field, the bytes of its values, its bytes on disk, and each way in which some shard stores it."""

    field: Field
    bytes: int
    stored_bytes: int
    encodings: list[str]


class DatasetInfo(NamedTuple):
    """What a manifest says."""

    format_version: int
    rows: int
    shards: list[pathlib.Path]
    stored_bytes: int
    fields: dict[str, FieldInfo]
    metadata: dict[str, bytes]
    fingerprint: str


class Damage(NamedTuple):
    """One fault. `field` is empty if it affects all fields or none, and `rows` is 0 if it affects no row."""

    file: pathlib.Path
    field: str
    first_row: int
    rows: int
    message: str


def info(path: Path) -> DatasetInfo:
    """Describes a dataset from its manifest alone."""
    version, rows, shards, stored_bytes, fields, metadata, fingerprint = _native.inspect(path)
    schema = from_native(entry[0] for entry in fields)
    described = {
        name: FieldInfo(field, *entry[1:]) for (name, field), entry in zip(schema.items(), fields, strict=True)
    }
    return DatasetInfo(version, rows, shards, stored_bytes, described, metadata, fingerprint)


def verify(path: Path) -> list[Damage]:
    """Checks every byte, and returns all that is wrong with the manifest and the shards."""
    return [Damage(*damage) for damage in _native.verify(path)]


def merge(parts: Iterable[Path] | Path, destination: Path, mode: Mode = "create") -> Dataset:
    """Joins datasets, in order, by copying and checking their shards, and returns the result opened."""
    folders = [parts] if isinstance(parts, str | os.PathLike | Dataset) else list(parts)
    if any(isinstance(folder, Dataset) for folder in folders):
        raise Error("merge takes the paths of datasets; for open ones or views, write their `concat`")
    _native.merge(folders, destination, {"mode": mode})
    return open(destination)


def repair(path: Path) -> None:
    """Rebuilds a lost or damaged manifest from the shards. Metadata does not come back."""
    _native.repair(path)


def evict(path: Path) -> None:
    """Asks the kernel to drop this dataset's pages from its cache. Pages that a process has mapped stay."""
    _native.evict(path)
