"""From files of outside formats to a dataset, and back."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from stoker import _native
from stoker.arguments import name_list
from stoker.dataset import Dataset, Path, Row, natives, open
from stoker.errors import Error
from stoker.schema import to_native
from stoker.writer import Metadata, Mode, Schema

Sources = Path | Iterable[Path] | Mapping[str, Path | Iterable[Path]]


class Progress(NamedTuple):
    """The rows and the bytes of values so far, and the share of the work from 0 to 1."""

    rows: int
    bytes: int
    fraction: float


def pack(
    sources: Sources,
    destination: Path,
    mode: Mode = "create",
    *,
    format: str | None = None,
    fields: Iterable[str] | None = None,
    cast: Mapping[str, Any] | None = None,
    one_row: bool = False,
    dtype: Any = None,
    eos: int | None = None,
    chunk: int | None = None,
    skip_damaged: bool = False,
    schema: Schema | None = None,
    shard_size: int | None = None,
    compress: str | None = None,
    compress_fields: Mapping[str, str] | None = None,
    threads: int | None = None,
    metadata: Metadata | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> Dataset:
    """Writes the rows of files as a dataset, whole or not at all, and returns it opened.

    It takes the options of `read` and of `Writer`. With `skip_damaged`, it leaves out the damaged rows of a source
    that is a Stoker dataset, and warns of them. `progress` is called now and then, on this thread.
    """
    options = {**locals(), "fields": name_list(fields), "schema": to_native(schema), "progress": _reporter(progress)}
    _native.pack(_inputs(sources), destination, options)
    return open(destination)


def read(
    sources: Sources,
    *,
    format: str | None = None,
    fields: Iterable[str] | None = None,
    cast: Mapping[str, Any] | None = None,
    one_row: bool = False,
    dtype: Any = None,
    eos: int | None = None,
    chunk: int | None = None,
    threads: int | None = None,
) -> Iterator[Row]:
    """Streams the rows of files, as dicts, without writing a dataset.

    Args:
        sources: Files, folders or glob patterns, which follow each other. In a dict, those under different names
            stand side by side, and a source that holds one unnamed array becomes the field of that name.
        format: One of `format_names()`, where a file's name or first bytes do not tell.
        fields: The fields to keep, in this order. "a" also stands for "a.b".
        cast: From fields to new dtypes. A value that does not fit is an error.
        one_row: Keeps each array whole, as one row.
        dtype: The type of a raw token file's tokens.
        eos: The token that ends a document.
        chunk: Without `eos`, the tokens in a row. The default is 2048.
        threads: The default is one for each usable core. The rows do not depend on it.
    """
    reader = _native.SourceReader(_inputs(sources), {**locals(), "fields": name_list(fields)})
    return itertools.chain.from_iterable(iter(reader.next, None))


def export(
    dataset: Dataset,
    destination: Path,
    *,
    format: str | None = None,
    overwrite: bool = False,
    one_row: bool = False,
    progress: Callable[[Progress], object] | None = None,
) -> None:
    """Writes a dataset or a view as a file, which appears whole or not at all.

    Args:
        dataset: The rows to write.
        destination: The file.
        format: One of `export_format_names()`, where the extension does not tell.
        overwrite: Whether a file that is there may be replaced.
        one_row: Writes the values of a dataset of one row as they are, without a first dimension of 1.
        progress: Called now and then, on this thread.
    """
    options = {**locals(), "progress": _reporter(progress)}
    _native.export(natives([dataset])[0], destination, options)


def format_names() -> list[str]:
    """The formats that `pack` and `read` take."""
    return _native.format_names()


def export_format_names() -> list[str]:
    """The formats that `export` writes."""
    return _native.export_format_names()


def _inputs(sources: Sources) -> list[tuple[str, Path]]:
    named = sources.items() if isinstance(sources, Mapping) else [("", sources)]
    lists = {name: [paths] if isinstance(paths, str | os.PathLike) else list(paths) for name, paths in named}
    if empty := [name for name, paths in lists.items() if name and not paths]:
        raise Error(f"the source {empty[0]!r} has no files", "not_found")
    return [(name, path) for name, paths in lists.items() for path in paths]


def _reporter(progress: Callable[[Progress], object] | None) -> Callable[[int, int, float], object] | None:
    return None if progress is None else lambda *figures: progress(Progress(*figures))
