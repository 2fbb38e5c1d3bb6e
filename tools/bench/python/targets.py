"""Times the Python package beside the C++ loader and hand-written code. Run it with `./dev bench --python`."""

import argparse
import collections
import functools
import json
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import stoker
from in_cpp import in_cpp
from peers import numpy_gather, ours, torch_gather
from prepare import prepare
from timing import Batches, Passes, steady_rate, time_pass
from warm import lock_in_memory, touch_free_memory
from workloads import BATCH_SIZES, Workload, numpy_folder

# Gives a rate.
Contender = Callable[[], float]


class Line(NamedTuple):
    """Names two contenders, and the least that their ratio should be."""

    ours: str
    against: str
    target: float | None


Comparison = tuple[dict[str, Contender], list[Line]]


class Subject(NamedTuple):
    """A workload, as Stoker has it and as NumPy files."""

    workload: Workload
    packed: Path
    files: Path
    tool: str

    def memmap(self, field: str) -> Any:
        return np.load(self.files / f"{field}.npy", "r")


def warmed(batches: Batches, rows: int, batch_size: int) -> Contender:
    steady_rate(batches, rows, batch_size)
    return functools.partial(steady_rate, batches, rows, batch_size)


def timed(work: Callable[[], object], rows: int) -> float:
    start = time.perf_counter()
    work()
    return rows / (time.perf_counter() - start)


def loading(subject: Subject) -> Iterator[Comparison]:
    workload = subject.workload
    ready = functools.partial(warmed, rows=len(workload), batch_size=workload.batch_size)
    methods = numpy_gather.settings(subject.files, workload) | torch_gather.settings(subject.files, workload)
    by_hand = {name: ready(method()) for name, method in methods.items()}
    best = max(by_hand, key=lambda name: by_hand[name]())
    contenders = {best: by_hand[best], "C++": lambda: in_cpp(subject.tool, subject.packed, workload.batch_size).loader}
    lines = []
    for framework in ("numpy", "torch"):
        contenders[framework] = ready(ours.batches(subject.packed, workload, framework))
        lines += [Line(framework, "C++", {"A": 0.7, "E": None}.get(workload.name, 0.9)), Line(framework, best, 1.5)]
    yield contenders, lines


def writing(subject: Subject) -> Iterator[Comparison]:
    def save(folder: Path) -> None:
        for name, array in arrays.items():
            with open(folder / f"{name}.npy", "wb") as file:
                np.save(file, array)
                file.flush()
                os.fsync(file.fileno())

    def rate(write: Callable[[Path], object]) -> float:
        os.sync()
        touch_free_memory()
        with tempfile.TemporaryDirectory(dir=subject.packed.parent) as folder:
            return timed(lambda: write(Path(folder)), len(subject.workload))

    if not subject.workload.ragged:
        arrays = stoker.open(subject.packed)[:]
        writers = {"stoker.write": lambda folder: stoker.write(folder, arrays), "numpy.save and fsync": save}
        contenders: dict[str, Contender] = {name: functools.partial(rate, write) for name, write in writers.items()}
        yield contenders, [Line("stoker.write", "numpy.save and fsync", 0.7)]


def indexing(subject: Subject) -> Iterator[Comparison]:
    def from_stoker() -> None:
        for row in rows:
            _ = data[row]

    def from_memmaps() -> None:
        for row in rows:
            _ = {"image": images[row], "label": labels[row]}

    if subject.workload.name == "A":
        data = stoker.open(subject.packed)
        images, labels = subject.memmap("image"), subject.memmap("label")
        rows = np.random.default_rng(0).permutation(len(data)).tolist()
        contenders: dict[str, Contender] = {
            "data[i]": lambda: timed(from_stoker, len(rows)),
            "a dict of numpy.memmap rows": lambda: timed(from_memmaps, len(rows)),
        }
        yield contenders, [Line("data[i]", "a dict of numpy.memmap rows", 1)]


def windows(subject: Subject) -> Iterator[Comparison]:
    def usual_loop(length: int) -> Iterator[list[object]]:
        random = np.random.default_rng()
        while True:
            starts = random.integers(len(tokens) - length, size=workload.batch_size).tolist()
            yield [np.stack([tokens[start : start + length] for start in starts])]

    workload, data = subject.workload, stoker.open(subject.packed)
    if "tokens" not in data.schema:
        return
    tokens = subject.memmap("tokens").reshape(-1)
    tokens[::512].sum()  # Maps every page, and the epoch below does the same for Stoker.
    collections.deque(stoker.Loader(data, workload.batch_size, flat=["tokens"] if workload.ragged else []), maxlen=0)
    for length in (256, 1024, 2048):
        view = data.windows("tokens", length, stride=1)
        loops: dict[str, Batches] = {
            f"windows of {length}": ours.as_batches(stoker.Loader(view, workload.batch_size, shuffle=True)),
            "slicing a numpy.memmap": Passes(functools.partial(usual_loop, length)),
        }
        contenders = {name: warmed(loop, len(view), workload.batch_size) for name, loop in loops.items()}
        yield contenders, [Line(f"windows of {length}", "slicing a numpy.memmap", 5)]


def cold(subject: Subject) -> Iterator[Comparison]:
    """Whole epochs, from opening the files on. Nothing else may have them mapped."""

    def rate(folder: Path, batches: Callable[[Path], Batches]) -> float:
        os.sync()
        for file in folder.iterdir():
            with file.open("rb") as opened:
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return timed(lambda: time_pass(batches(folder), len(workload), workload.batch_size, math.inf), len(workload))

    workload = subject.workload
    if workload.name == "B":
        contenders: dict[str, Contender] = {
            "cold epoch": lambda: rate(subject.packed, lambda folder: ours.batches(folder, workload)),
            "cold numpy.memmap": lambda: rate(
                subject.files, lambda folder: numpy_gather.settings(folder, workload)["take_into"]()
            ),
        }
        yield contenders, [Line("cold epoch", "cold numpy.memmap", 4)]


SECTIONS = {section.__name__: section for section in (cold, loading, writing, indexing, windows)}


def compare(contenders: dict[str, Contender], lines: list[Line], runs: int) -> Iterator[dict[str, Any]]:
    rounds = [{name: contender() for name, contender in contenders.items()} for _ in range(runs)]
    for line in lines:
        ratios = [rates[line.ours] / rates[line.against] for rates in rounds]
        yield line._asdict() | {
            "rate": statistics.median(rates[line.ours] for rates in rounds),
            "reference": statistics.median(rates[line.against] for rates in rounds),
            "ratio": statistics.median(ratios),
            "low": min(ratios),
            "high": max(ratios),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="where the workloads are packed and kept")
    parser.add_argument("--tool", required=True, help="the stoker binary")
    parser.add_argument("--sections", default=",".join(SECTIONS))
    parser.add_argument("--workloads", default=",".join(BATCH_SIZES))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    args = parser.parse_args()

    row = "{section:9}{workload} {ours:16}{rate:14,.0f} rows/s {ratio:6.2f} ({low:.2f} to {high:.2f}) times {against}"
    results = []
    for section in args.sections.split(","):
        for name in args.workloads.split(","):
            subject = Subject(prepare(args.data, name), args.data / name, numpy_folder(args.data, name), args.tool)
            _locked = section != "cold" and lock_in_memory(subject.packed, subject.files)
            for contenders, lines in SECTIONS[section](subject):
                for result in compare(contenders, lines, args.runs):
                    results.append({"section": section, "workload": name} | result)
                    target = result["target"]
                    verdict = f"; target {target}{'' if result['ratio'] >= target else ' MISSED'}" if target else ""
                    print(row.format(**results[-1]) + verdict, file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.json:
        print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
