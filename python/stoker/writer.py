"""Writing a dataset."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from stoker import _native
from stoker.arrays import Array, as_numpy, is_array
from stoker.dataset import Dataset, Path, open
from stoker.errors import Error
from stoker.schema import Field, describe, from_native, to_native

Mode = Literal["create", "append", "overwrite"]
Schema = Mapping[str, Field | str]
Metadata = Mapping[str, bytes | str]


class Writer:
    """Streams rows into a dataset. Nothing is published before `commit`, and then everything at once.

    A `with` block commits at its end, unless it raises.

    Args:
        path: The dataset's folder.
        mode: "create" needs a missing or empty folder. "append" adds rows, and "overwrite" replaces them.
        schema: From names to types, such as `{"tokens": "int32[?]", "note": "optional string"}`. Without it, a
            field's dtype and rank come from its first value, a dimension that varies becomes free, and a field that
            comes or goes becomes optional.
        shard_size: The bytes of values, before compression, at which a shard ends. The default is 128 MiB.
        compress: "none", "zstd", or with a level from 1 to 22, "zstd:9".
        compress_fields: Overrides `compress` for some fields.
        threads: The default is one for each usable core. The bytes written do not depend on it.
        metadata: From names to bytes. A str is stored as UTF-8.
    """

    __module__ = "stoker"

    def __init__(
        self,
        path: Path,
        mode: Mode = "create",
        *,
        schema: Schema | None = None,
        shard_size: int | None = None,
        compress: str | None = None,
        compress_fields: Mapping[str, str] | None = None,
        threads: int | None = None,
        metadata: Metadata | None = None,
    ) -> None:
        self._native = _native.Writer(path, {**locals(), "schema": to_native(schema)})
        self._path = os.fsdecode(path)
        self._closed = False

    def append(self, row: Mapping[str, Any]) -> None:
        """Adds one row. If it does not fit, this raises and adds nothing, and the writer can go on.

        A value is an array, a tensor, a number, str, bytes, or a list of those. None is a value that the row
        lacks, and a dict becomes fields with dotted names.
        """
        if not isinstance(row, dict | Mapping):
            raise Error(f"{self._path}: row {len(self)} is a {type(row).__name__}, not a dict of fields", "mismatch")
        self._native.append_row(row)

    def extend(self, data: Any) -> None:
        """Adds many rows, in any form that `stoker.write` takes. If one does not fit, those before it may be in."""
        if isinstance(data, Dataset):
            self._native.append_dataset(data._native)
        elif hasattr(data, "__arrow_c_stream__"):
            self._native.append_arrow(data.__arrow_c_stream__())
        elif isinstance(data, Mapping):
            self._append_columns(dict(self._columns(data, "")))
        elif type(data).__module__.startswith("datasets.") and hasattr(data, "with_format"):
            self._append_items(data.with_format("arrow").iter(batch_size=1024))  # Hugging Face's have no stream.
        elif is_array(data) or isinstance(data, str | bytes | os.PathLike):
            raise Error(f'{self._path}: give an array a name, as in {{"x": array}}; for files, use stoker.pack')
        else:
            self._append_items(data)

    def _append_items(self, items: Iterable[Any]) -> None:
        for item in items:
            if type(item) is not dict and hasattr(item, "__arrow_c_stream__"):
                self.extend(item)
            else:
                self.append(item)

    def _append_columns(self, columns: dict[str, Array | list[Any]]) -> None:
        first = next(iter(columns), None)
        rows = 0 if first is None else len(columns[first])
        for name, values in columns.items():
            if len(values) != rows:
                raise self._misfit(name, f"it has {len(values)} rows, but field {first!r} has {rows}")
        self._native.append_columns(columns, rows)

    def _columns(self, data: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Array | list[Any]]]:
        """Each field as an array of numbers, or else a list."""
        for key, values in data.items():
            name = prefix + key if prefix else key
            if is_array(values):
                try:
                    values = as_numpy(values)
                except Error as error:
                    raise self._misfit(name, str(error)) from None
            if isinstance(values, Mapping):
                yield from self._columns(values, name + ".")
            elif is_array(values) and values.ndim > 0:
                yield name, list(values) if values.dtype == object else values
            elif is_array(values) or isinstance(values, str | bytes) or not isinstance(values, Sequence | Iterator):
                raise self._misfit(name, f"a {type(values).__name__} without a first dimension has no rows")
            else:
                yield from self._list_columns(name, list(values))

    def _list_columns(self, name: str, values: list[Any]) -> Iterator[tuple[str, Array | list[Any]]]:
        if isinstance(next((value for value in values if value is not None), None), dict) and all(
            value is None or isinstance(value, dict) for value in values
        ):
            keys = dict.fromkeys(key for value in values for key in value or ())
            yield from self._columns({key: [(value or {}).get(key) for value in values] for key in keys}, name + ".")
        else:
            yield name, values

    def _misfit(self, name: str, cause: str) -> Error:
        return Error(
            f"{self._path}: field {name!r}: {cause}. To store a dict as one row, put it in a list.", "mismatch"
        )

    def set_metadata(self, name: str, value: bytes | str) -> None:
        """Notes something about the dataset."""
        self._native.set_metadata(None, {name: value})

    def set_field_metadata(self, field: str, name: str, value: bytes | str) -> None:
        """Notes something about a field, which must be in the schema by now."""
        self._native.set_metadata(field, {name: value})

    @property
    def schema(self) -> dict[str, Field]:
        """The fields so far."""
        return from_native(self._native.schema())

    def __len__(self) -> int:
        """The rows so far, with those that were there before under mode="append"."""
        return self._native.size()

    def commit(self) -> None:
        """Publishes the rows, and closes the writer."""
        self._native.close(True)
        self._closed = True

    def discard(self) -> None:
        """Closes the writer, and leaves the folder as it was unless the writer has committed."""
        self._native.close(False)
        self._closed = True

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            if raised is None and not self._closed:
                self.commit()
        finally:
            self.discard()

    def __repr__(self) -> str:
        state = "closed" if self._closed else f"{len(self):,} rows: {describe(self.schema)}"
        return f"<Writer {self._path!r}, {state}>"


def write(
    path: Path,
    data: Any,
    mode: Mode = "create",
    *,
    schema: Schema | None = None,
    shard_size: int | None = None,
    compress: str | None = None,
    compress_fields: Mapping[str, str] | None = None,
    threads: int | None = None,
    metadata: Metadata | None = None,
) -> Dataset:
    """Writes a dataset, whole or not at all, and returns it opened. The options are those of `Writer`.

    `data` is one of:
    - a dict from names to arrays, tensors or lists, whose first dimension counts the rows;
    - an iterable of rows, each a dict, or of Arrow record batches;
    - anything that streams Arrow, such as a table of pyarrow, pandas or Polars, or a Hugging Face dataset;
    - a Stoker dataset or view.
    """
    options = {name: value for name, value in locals().items() if name != "data"}
    with Writer(**options) as writer:
        writer.extend(data)
    return open(path)
