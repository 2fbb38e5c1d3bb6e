"""Writing a dataset."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from stoker import _native, tables
from stoker.arrays import Array, as_numpy, is_array, snapshot
from stoker.dataset import Dataset, Path, open
from stoker.errors import Error
from stoker.schema import Field, describe, from_native, to_native

Mode = Literal["create", "append", "overwrite"]
Schema = Mapping[str, Field | str]
Metadata = Mapping[str, bytes | str]
Column = Array | list[Any] | Iterator[Any]

_BLOCK_BYTES = 16 << 20  # About the most that is drawn from iterators before it is written.
_END = object()
_ONE_ROW = "To store a dict as one row, put it in a list."


class Writer:
    """Streams rows into a dataset. Nothing is published before `commit`, and then everything at once.

    A `with` block commits at its end, unless it raises.

    Args:
        path: The dataset's folder.
        mode: "create" needs a missing or empty folder. "append" adds rows, and "overwrite" replaces them.
        schema: From names to types, such as `{"tokens": "int32[?]", "note": "optional string"}`. Without it, a
            field's dtype and rank come from its first value, a dimension that varies becomes free, and a field that
            comes or goes becomes optional.
        shard_size: The bytes of values, before compression, at which a shard ends. The default is 64 MiB.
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
        self._extend(data, may_commit=False)

    def _extend(self, data: Any, may_commit: bool) -> None:
        if isinstance(data, Dataset):
            self._native.append_dataset(data._native)
        elif tables.is_hugging_face(data):  # Its own Arrow stream ignores its transform and its choice of columns.
            self._append_hugging_face(data)
        elif hasattr(data, "__arrow_c_stream__"):
            self._native.append_arrow(self._exportable(data).__arrow_c_stream__())
        elif isinstance(data, Mapping):
            self._append_mapping(data, may_commit)
        elif is_array(data) or isinstance(data, str | bytes | os.PathLike):
            raise Error(f'{self._path}: give an array a name, as in {{"x": array}}; for files, use stoker.pack')
        elif isinstance(data, Iterable):
            self._append_items(data)
        elif hasattr(data, "__len__") and hasattr(data, "__getitem__"):  # It need not raise IndexError at its end.
            self._append_items(data[row] for row in range(len(data)))
        else:
            raise Error(
                f"{self._path}: a {type(data).__name__} gives no rows; write its batches, "
                "as from iter_batches(), to_batches() or collect_batches()"
            )

    def _exportable(self, table: Any) -> Any:
        if refused := tables.unexportable_column(table):
            raise self._misfit(*refused)
        return tables.with_plain_index(table)

    def _append_items(self, items: Iterable[Any]) -> None:
        for item in items:
            if type(item) is not dict and hasattr(item, "__arrow_c_stream__"):
                self.extend(item)
            else:
                self.append(item)

    def _append_hugging_face(self, data: Any) -> None:
        if isinstance(data, Mapping):
            raise Error(f"{self._path}: a {type(data).__name__} holds the splits {list(data)}; pick one to write")
        chosen = getattr(data, "format", None)  # An IterableDataset has none.
        if chosen and chosen["format_kwargs"]:  # A transform or a dtype, which only its own rows show.
            self._append_items(data)
            return
        if chosen and not chosen["output_all_columns"]:
            data = data.select_columns(chosen["columns"])
        pyarrow = sys.modules["pyarrow"]
        try:
            if tables.may_refer_to_files(data):
                self._append_items(tables.batches_with_files(data))
            elif hasattr(data, "__arrow_c_stream__"):
                self._native.append_arrow(data.__arrow_c_stream__())
            else:
                self._append_items(data.with_format("arrow").iter(batch_size=1024))
        except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError) as error:
            cause = f"Hugging Face cannot make tables of these rows; write iter(data) instead: {error}"
            raise Error(f"{self._path}: {cause}", "mismatch") from error

    def _append_mapping(self, data: Mapping[str, Any], may_commit: bool) -> None:
        columns = self._flattened(data)
        streams = {name: values for name, values in columns.items() if isinstance(values, Iterator)}
        if not streams:
            self._append_columns(columns, then_commit=may_commit)
            return
        done: int | None = 0
        while done is not None:
            drawn, end = self._draw(streams, done)
            block = {name: drawn[name] if name in drawn else values[done:end] for name, values in columns.items()}
            self._append_columns(self._flattened(block), done)
            done = end

    def _draw(self, streams: dict[str, Iterator[Any]], row: int) -> tuple[dict[str, list[Any]], int | None]:
        """Copies of the next values, and the row that follows them unless the iterators have ended."""
        drawn: dict[str, list[Any]] = {name: [] for name in streams}
        total = 0
        while total < _BLOCK_BYTES:
            ended = []
            for name, stream in streams.items():
                if (value := next(stream, _END)) is _END:
                    ended.append(name)
                    continue
                try:
                    value, size = snapshot(value)
                except Error as error:
                    raise self._misfit(name, f"row {row}: {error}") from None
                drawn[name].append(value)
                total += size
            if len(ended) == len(streams):
                return drawn, None
            if ended:
                raise self._misfit(ended[0], f"it has {row} rows, but other fields have more")
            row += 1
        return drawn, row

    def _append_columns(self, columns: dict[str, Any], done: int = 0, then_commit: bool = False) -> None:
        first = next(iter(columns), None)
        rows = 0 if first is None else len(columns[first])
        for name, values in columns.items():
            if len(values) != rows:
                counts = f"it has {done + len(values)} rows, but field {first!r} has {done + rows}"
                raise self._misfit(name, f"{counts}. {_ONE_ROW}")
        self._native.append_columns(columns, rows, then_commit)
        self._closed = then_commit

    def _flattened(self, data: Mapping[str, Any]) -> dict[str, Any]:
        columns = {}
        for name, values in self._columns(data, ""):
            if name in columns:
                raise self._misfit(name, "it comes twice, as a dotted name and inside a dict")
            columns[name] = values
        return columns

    def _columns(self, data: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Column]]:
        """Each field as an array of numbers, a list, or an iterator if its values are made on demand."""
        self._native.check_field_count(len(data))
        for key, values in data.items():
            if prefix and not isinstance(key, str):
                raise self._misfit(prefix[:-1], f"its key {key!r} is not a str")
            name = prefix + key if prefix else key
            if is_array(values):
                try:
                    values = as_numpy(values)
                except Error as error:
                    raise self._misfit(name, str(error)) from None
            if isinstance(values, Mapping):
                yield from self._columns(values, name + ".")
            elif is_array(values) and values.ndim > 0:
                yield from self._list_columns(name, list(values)) if values.dtype == object else [(name, values)]
            elif is_array(values) or isinstance(values, str | bytes) or not isinstance(values, Sequence | Iterator):
                raise self._misfit(name, f"a {type(values).__name__} without a first dimension has no rows. {_ONE_ROW}")
            elif isinstance(values, list | tuple | range):
                yield from self._list_columns(name, list(values))
            else:
                yield name, iter(values)

    def _list_columns(self, name: str, values: list[Any]) -> Iterator[tuple[str, Column]]:
        if isinstance(next((value for value in values if value is not None), None), dict) and all(
            value is None or isinstance(value, dict) for value in values
        ):
            keys = dict.fromkeys(key for value in values for key in value or ())
            if not keys:  # They are rows all the same.
                yield name, [None] * len(values)
            yield from self._columns({key: [(value or {}).get(key) for value in values] for key in keys}, name + ".")
        else:
            yield name, values

    def _misfit(self, name: str, cause: str) -> Error:
        return Error(f"{self._path}: field {name!r}: {cause}", "mismatch")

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
    - a dict from names to arrays, tensors, lists or iterators, whose first dimension counts the rows;
    - an iterable of rows, each a dict, or of Arrow record batches; or a torch dataset of such rows;
    - anything that streams Arrow, such as a table of pyarrow, pandas or Polars, or a Hugging Face dataset;
    - a Stoker dataset or view.
    """
    options = {name: value for name, value in locals().items() if name != "data"}
    with Writer(**options) as writer:
        writer._extend(data, may_commit=True)
    return open(path)
