"""Looks for slow spots on shapes that nothing was tuned to. Run it with `./dev bench --sweep`.

Each cell is loaded in C++, through `stoker bench`, beside the bare loop, and then from Python.
"""

import argparse
import collections
import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import stoker
from in_cpp import in_cpp
from peers.ours import as_batches
from report import short
from timing import steady_rate
from warm import lock_in_memory

RANDOM = np.random.default_rng(0)
BYTES = 200_000_000
TARGET, LEAST_BATCH_WITH_TARGET = 0.5, 64


class Shape(NamedTuple):
    name: str
    make: Callable[[], dict[str, Any]]
    batch_sizes: tuple[int, ...] = (256,)
    shard_size: int | None = None
    compress: str | None = None


def fixed(row_bytes: int, fields: int = 1) -> dict[str, Any]:
    rows = min(max(BYTES // row_bytes // fields, 64), 2_000_000)
    return {f"x{i}": RANDOM.integers(16, size=(rows, row_bytes), dtype=np.uint8) for i in range(fields)}


def lengths(rows: int) -> list[int]:
    return list(RANDOM.lognormal(5, 0.7, rows).astype(int) + 1)


def strings() -> dict[str, Any]:
    return {"x": ["a" * length for length in lengths(500_000)]}


def ragged() -> dict[str, Any]:
    return {"x": [np.arange(length, dtype=np.int16) for length in lengths(400_000)]}


def ragged_images() -> dict[str, Any]:
    return {"x": [np.ones((*sides, 3), np.uint8) for sides in RANDOM.integers(40, 120, (10_000, 2))]}


def optional() -> dict[str, Any]:
    return {"x": [None if i % 5 == 0 else row for i, row in enumerate(fixed(500)["x0"])]}


def shapes() -> Iterator[Shape]:
    yield Shape("rows of 1,000 B", lambda: fixed(1000), (1, 8, 64, 512, 8192))
    for size in 1, 12, 100:
        yield Shape(f"rows of {size} B", functools.partial(fixed, size), (64, 1024, 8192))
    for size in 3000, 100_000, 2**20 + 1:
        yield Shape(f"rows of {size:,} B", functools.partial(fixed, size), (64,))
    yield Shape("rows of 16 MiB", lambda: fixed(16 << 20), (2, 16))
    for fields in 10, 100, 500:
        yield Shape(f"{fields} fields of 40 B", functools.partial(fixed, 40, fields))
    for make in strings, optional, ragged, ragged_images:
        yield Shape(make.__name__.replace("_", " "), make)
    for shards in 1, 100, 10_000:
        yield Shape(f"{shards:,} shards", lambda: fixed(1000), shard_size=BYTES // shards)
    yield Shape("compressed rows of 300 B", lambda: fixed(300), compress="zstd")
    yield Shape("compressed rows of 1 MB", lambda: fixed(10**6), (64,), compress="zstd")


def in_python(data: stoker.Dataset, batch_size: int) -> float:
    numbers = {name: field for name, field in data.schema.items() if field.dtype != "string"}
    pad = {name: 0 for name, field in numbers.items() if None in field.shape}
    fill = {name: 0 for name, field in numbers.items() if field.optional}
    collections.deque(stoker.Loader(data, 64, pad=pad, fill=fill), maxlen=0)  # Checks every page.
    batches = as_batches(stoker.Loader(data, batch_size, shuffle=True, pad=pad, fill=fill))
    steady_rate(batches, len(data), batch_size)
    return steady_rate(batches, len(data), batch_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the shapes whose names hold one of these")
    parser.add_argument("--tool", required=True, help="the stoker binary")
    parser.add_argument("--data", type=Path, required=True, help="a folder for the datasets")
    args = parser.parse_args()

    args.data.mkdir(parents=True, exist_ok=True)
    print("| Shape | Batch | Rows/s in C++ | Of the bare loop | Python, of C++ |\n|---|---|---|---|---|")
    for shape in shapes():
        if args.words and not any(word in shape.name for word in args.words):
            continue
        with tempfile.TemporaryDirectory(dir=args.data) as folder:
            data = stoker.write(folder, shape.make(), shard_size=shape.shard_size, compress=shape.compress)
            # Each locked file takes a descriptor.
            _locked = lock_in_memory(Path(folder)) if len(list(Path(folder).iterdir())) < 500 else None
            for batch_size in shape.batch_sizes:
                loader, limit = in_cpp(args.tool, Path(folder), batch_size)
                missed = " MISSED" * (loader < TARGET * limit and batch_size >= LEAST_BATCH_WITH_TARGET)
                shares = f"{loader / limit:.2f}{missed} | {in_python(data, batch_size) / loader:.2f}"
                print(f"| {shape.name} | {batch_size:,} | {short(loader)} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
