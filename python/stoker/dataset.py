"""Reading a dataset, and views of it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, overload

import numpy as np

from stoker import _native, frameworks
from stoker.arguments import integer, name_list, numbers
from stoker.arrays import Array, as_numpy, is_array
from stoker.batch import Batch
from stoker.errors import Error, error
from stoker.schema import Field, describe, from_native

Path = str | os.PathLike[str]
Rows = slice | Sequence[int] | Array
Row = dict[str, Any]


class RowView(Mapping[str, Any]):
    """What `Dataset.view` returns. It touches only the pages of the fields that you ask for."""

    __slots__ = ("_fields",)

    def __init__(self, fields: dict[str, _native.UnreadField]) -> None:
        self._fields = fields

    def __getitem__(self, field: str) -> Any:
        return self._fields[field].read()

    def __contains__(self, field: object) -> bool:
        return field in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return f"<RowView of {list(self)}>"


class Dataset:
    """A read-only table of rows with named, typed fields: a snapshot of a folder, or a view of other datasets.

    `data[7]` is a row, as a dict that lacks what the row lacks. `data[2:9]` and `data[[5, 1]]` are a `Batch`,
    and `data["label"]` is one field of every row. All are private, writable copies.

    A dataset is safe to use from any thread and after a fork. It pickles as its path, manifest and view.
    """

    __module__ = "stoker"

    def __init__(self, native: _native.Dataset, make: Callable[..., "Dataset"], *arguments: object) -> None:
        """Use `stoker.open`. `make(*arguments)` gives the dataset again."""
        self._native = native
        self._recipe = make, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def __len__(self) -> int:
        return self._native.size()

    def __repr__(self) -> str:
        make, arguments = self._recipe
        origin = repr(arguments[0]) if make is _reopen else f"view ({make.__name__.strip('_')})"
        return f"<Dataset {origin}, {len(self):,} rows: {describe(self.schema)}>"

    @property
    def schema(self) -> dict[str, Field]:
        """The fields, in the order in which they were first written."""
        return from_native(self._native.schema())

    @property
    def metadata(self) -> dict[str, bytes]:
        """What the writer noted about the dataset."""
        return self._native.metadata()

    @property
    def fingerprint(self) -> str:
        """Covers the field names, values, shapes and their order, and not the sharding, codec or location."""
        return self._native.fingerprint()

    @overload
    def __getitem__(self, key: str) -> Any: ...
    @overload
    def __getitem__(self, key: Rows) -> Batch: ...
    @overload
    def __getitem__(self, key: SupportsIndex) -> Row: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer) and type(key) is not bool:
            try:
                return self._native.copy_row(key)
            except TypeError:
                raise error(f"there is no row {key} among {len(self)}", "out_of_range") from None
        if isinstance(key, str):
            return self.select([key])[:][key]
        if isinstance(key, tuple):
            raise Error("a dataset takes no tuple: give rows as one list or array, and choose fields with `select`")
        return self[_row_number(key)] if isinstance(key, bool) or getattr(key, "ndim", 1) == 0 else self.batch(key)

    def __iter__(self) -> Iterator[Row]:
        return map(self._native.copy_row, range(len(self)))

    def view(self, row: SupportsIndex) -> RowView:
        """A row whose arrays are read-only and point into the mapping. Each field is read when it is first used."""
        return RowView(self._native.view_row(_row_number(row)))

    def batch(
        self,
        rows: Rows,
        *,
        framework: frameworks.FrameworkName = "numpy",
        collate: Literal["stack", "views"] = "stack",
        pad: Mapping[str, float] | None = None,
        pad_to: Mapping[str, int] | None = None,
        pad_multiple: int = 1,
        pad_side: Literal["right", "left"] = "right",
        flat: Sequence[str] = (),
        fill: Mapping[str, float] | None = None,
    ) -> Batch:
        """`data[rows]`, with the options of a `Loader` for how rows become a batch."""
        options = dict(locals())
        arrays = frameworks.framework(framework, collate)
        frameworks.register_trees()
        return self._native.load_batch(self._indices(rows), arrays, options)

    def lengths(self, field: str) -> Array:
        """The first dimension of a field in every row, 0 where a row lacks it. Reads no values."""
        return self._native.lengths(field)

    def select(self, fields: str | Iterable[str]) -> "Dataset":
        """A view with only these fields, in this order."""
        names = name_list(fields)
        return Dataset(self._native.select(names), Dataset.select, self, names)

    def take(self, rows: Rows) -> "Dataset":
        """A view of some rows: a slice, a mask, or indices, which may come in any order and more than once."""
        if isinstance(rows, slice):
            rows = range(len(self))[rows]
        if isinstance(rows, range) and (not rows or min(rows[0], rows[-1]) >= 0):
            return Dataset(
                self._native.take_slice(rows[0] if rows else 0, len(rows), rows.step), Dataset.take, self, rows
            )
        indices = self._indices(rows)
        return Dataset(self._native.take(indices), Dataset.take, self, indices)

    def split(self, fractions: Iterable[float], seed: int = 0) -> list["Dataset"]:
        """Deals every row at random to one of the parts. The fractions must add up to 1."""
        shares = numbers("fractions", fractions, "part").tolist()
        parts = self._native.split(shares, integer("seed", seed, bits=64))
        return [Dataset(native, _split, self, shares, seed, part) for part, native in enumerate(parts)]

    def windows(self, field: str, length: int, stride: int | None = None) -> "Dataset":
        """Joins the rows of a one-dimensional field, and cuts out a window of `length` at every `stride`.

        The stride defaults to the length. A remainder too short for a window is left out.
        """
        length = integer("length", length, 1)
        step = length if stride is None else integer("stride", stride, 1)
        return Dataset(self._native.windows(field, length, step), Dataset.windows, self, field, length, stride)

    def packed(self, field: str, length: int, pad: float = 0) -> "Dataset":
        """Fits the rows of a one-dimensional field, whole, into rows of `length`. A longer one is split.

        The view has that field, filled up with `pad`; "segment_ids", which count from 1 in each row and are 0
        on padding; and "position_ids", which count from 0 in each segment.
        """
        length = integer("length", length, 1)
        return Dataset(self._native.packed(field, length, pad), Dataset.packed, self, field, length, pad)

    @staticmethod
    def concat(parts: Iterable["Dataset"]) -> "Dataset":
        """A view of datasets one after another. They need the same fields, with the same dtypes and ranks."""
        listed = list(parts)
        return Dataset(_native.Dataset.concat(natives(listed)), Dataset.concat, listed)

    @staticmethod
    def zip(parts: Iterable["Dataset"]) -> "Dataset":
        """A view of datasets side by side. They need the same length, and distinct field names."""
        listed = list(parts)
        return Dataset(_native.Dataset.zip(natives(listed)), Dataset.zip, listed)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Streams the rows to Arrow: `pyarrow.table(data)`, `polars.DataFrame(data)`."""
        return self._native.arrow_stream()

    def _indices(self, rows: Rows) -> Array:
        if isinstance(rows, slice):
            return np.arange(*rows.indices(len(self)), dtype=np.int64)
        if isinstance(rows, range) and max(abs(rows.start), abs(rows.stop), abs(rows.step)) < 2**62:
            return np.arange(rows.start, rows.stop, rows.step, dtype=np.int64)
        if not (is_array(rows) or isinstance(rows, Sequence)):
            raise Error(f"rows are chosen by a slice, a mask or a list of integers, not a {type(rows).__name__}")
        array = np.array(rows) if isinstance(rows, list | tuple) else as_numpy(rows)
        if array.dtype == bool:
            if array.shape != (len(self),):
                raise Error(f"a mask of shape {array.shape} does not fit {len(self)} rows", "mismatch")
            return np.flatnonzero(array)
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise Error(
                f"rows are chosen by a slice, a mask or a list of integers, not {array.dtype}{list(array.shape)}"
            )
        if array.size and array.dtype == np.uint64 and array.max() >= len(self):
            raise error(f"there is no row {array.max()} among {len(self)}", "out_of_range")
        return array.astype(np.int64)


def _row_number(row: Any) -> int:
    if isinstance(row.item() if getattr(row, "ndim", 1) == 0 else row, bool):
        raise Error(f"{row} is no row. Text and optional fields are lists, so compare np.array(data[field]) instead")
    return integer("a row", row, -(2**63))


def natives(datasets: Sequence[Dataset]) -> list[_native.Dataset]:
    for dataset in datasets:
        if not isinstance(dataset, Dataset):
            raise Error(f"a stoker.Dataset is needed, such as stoker.open returns, not a {type(dataset).__name__}")
    return [dataset._native for dataset in datasets]


def open(path: Path, *, fields: Iterable[str] | None = None, checksums: bool = True) -> Dataset:
    """Opens a dataset's folder. It reads only the manifest; a shard is mapped when a row of it is first needed.

    Args:
        path: The folder.
        fields: The fields to read. The default is all.
        checksums: Whether each page is checked the first time that it is used.
    """
    return _open(path, name_list(fields), checksums, b"")


def _open(path: Path, fields: list[str], checksums: bool, earlier_manifest: bytes) -> Dataset:
    native, manifest = _native.Dataset.open(path, fields, checksums, earlier_manifest)
    folder = os.fsdecode(os.path.realpath(path))
    return Dataset(native, _reopen, folder, fields, checksums, native.size(), native.fingerprint(), manifest)


def _reopen(path: str, fields: list[str], checksums: bool, size: int, fingerprint: str, manifest: bytes) -> Dataset:
    data = _open(path, fields, checksums, manifest)
    if len(data) > size:
        data = data.take(slice(size))  # It was written again, and has gained rows.
    if data.fingerprint != fingerprint:
        raise Error(f"{path}: the dataset is no longer the one that was pickled; open it again", "replaced")
    return data


def _split(data: Dataset, fractions: list[float], seed: int, part: int) -> Dataset:
    return data.split(fractions, seed)[part]
