"""Times `stoker pack` beside a copy of its input and beside the format's usual Python reader."""

import argparse
import functools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import stoker
from packing_cases import CASES, Case, drain
from warm import touch_free_memory

MOST_HEAP = 512 << 20


def pack_command(tool: str, sources: list[Path], options: tuple[str, ...], output: Path) -> list[str | Path]:
    return [tool, "pack", *sources, *options, "-o", output]


def peak_heap(command: list[str | Path]) -> int:
    """Anonymous memory, sampled. Mapped files are the kernel's cache."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if found := re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = max(peak, int(found[1]) << 10)
            time.sleep(0.005)
    if process.returncode != 0:
        sys.exit("stoker pack failed")
    return peak


def files_of(path: Path) -> list[Path]:
    return [file for file in [path, *path.rglob("*")] if file.is_file()]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path))


def copy(source: Path, output: Path) -> None:
    output.mkdir()
    subprocess.run(["cp", "-r", "--reflink=never", source, output], check=True)
    subprocess.run(["sync", "--file-system", output], check=True)


def seconds(run: Callable[[], object], source: Path, output: Path) -> float:
    """With the input in the page cache, and nothing else waiting for the disk."""
    shutil.rmtree(output, ignore_errors=True)
    os.sync()
    for path in files_of(source):
        with path.open("rb", 0) as file:
            drain(file)
    touch_free_memory()
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def compare(case: Case, source: Path, tool: str, rounds: int) -> bool:
    """Prints a line of the table, and returns whether the target holds."""
    output = source.with_name("output")
    command = pack_command(tool, [source], case.options, output)

    def feed(read: Callable[[Path, stoker.Writer], object]) -> None:
        with stoker.Writer(output) as writer:
            read(source, writer)

    runs: dict[str, Callable[[], object]] = {"copy": lambda: copy(source, output)}
    if case.decompress:
        runs["decompress"] = functools.partial(case.decompress, source)
    if case.read:
        runs["python"] = functools.partial(feed, case.read)
    runs["stoker"] = lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    times: dict[str, list[float]] = {name: [] for name in runs}
    counts = set()
    if case.read:
        seconds(runs["python"], source, output)  # It imports what it needs.
    for _ in range(rounds):
        for name, run in runs.items():
            times[name].append(seconds(run, source, output))
            if name in ("python", "stoker"):
                counts.add(len(stoker.open(output)))
    if len(counts) != 1:
        sys.exit(f"{case.name}: the two readers gave different numbers of rows: {counts}")
    shutil.rmtree(output)

    ours = np.array(times["stoker"])
    of_limit = np.maximum(times["copy"], times.get("decompress", 0)) / ours
    over_python = np.array(times.get("python", 0)) / ours
    holds = bool(np.median(of_limit) >= (0.85 if case.read else 0.7) or np.median(over_python) >= 2)
    cells = [
        case.name,
        f"{size_of(source) / 1e6:,.0f}",
        f"{size_of(source) / 1e6 / statistics.median(ours):,.0f}",
        f"{np.median(of_limit):.0%} ({of_limit.min():.0%} to {of_limit.max():.0%})",
        f"{np.median(over_python):.1f}x ({over_python.min():.1f} to {over_python.max():.1f})" if case.read else "",
        "met" if holds else "MISSED",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return holds


def compare_heaps(case: Case, source: Path, tool: str, rounds: int) -> bool:
    """An array is one sparse file of each size. Any other input is named as often as it takes."""
    output = source.with_name("output")
    peaks = []
    for size in 10**9, 10**10:
        if case.name == "npy":
            np.lib.format.open_memmap(source, "w+", np.uint8, (size // 784, 28, 28))
        sources = [source] * round(size / size_of(source))
        peaks.append(peak_heap(pack_command(tool, sources, case.options, output)))
        shutil.rmtree(output)
    holds = max(peaks) < MOST_HEAP and peaks[1] < 1.15 * peaks[0]
    print(f"| {case.name} | {peaks[0] >> 20} | {peaks[1] >> 20} | {'met' if holds else 'MISSED'} |", flush=True)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(case.name for case in CASES))
    parser.add_argument("--tool", required=True, help="the stoker binary")
    parser.add_argument("--data", type=Path, required=True, help="a folder for the inputs and outputs")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--heap", action="store_true", help="compare the peak heap for 1 GB and 10 GB of input")
    options = parser.parse_args()
    if unknown := set(options.cases) - {case.name for case in CASES}:
        parser.error(f"there is no case {', '.join(unknown)}")

    columns = ["Input, MB", "MB/s", "Of the copy or decompression", "Over Python"]
    columns = ["Format", *(["Heap at 1 GB, MiB", "At 10 GB"] if options.heap else columns), "Target"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    options.data.mkdir(parents=True, exist_ok=True)
    met = True
    for case in CASES:
        if options.cases and case.name not in options.cases:
            continue
        with tempfile.TemporaryDirectory(dir=options.data) as folder:
            source = Path(folder, case.source)
            case.make(source, case.megabytes << 20)
            met &= (compare_heaps if options.heap else compare)(case, source, options.tool, options.rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
