"""Times the Python package beside the C++ loader and hand-written code. Run it with `./dev bench --python`."""

import argparse
import collections
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import stoker
from gathers import by_hand
from timing import Epoch, rows_per_second
from workloads import BATCH_SIZES, Workload

# Gives a rate.
Contender = Callable[[], float]


class Line(NamedTuple):
    """Names two contenders, and the least that their ratio should be."""

    ours: str
    against: str
    target: float | None


Comparison = tuple[dict[str, Contender], list[Line]]


def warmed(epoch: Epoch, rows: int, batch_size: int) -> Contender:
    """Like `stoker bench`, it gives the median of several runs of 0.1 s."""
    rows_per_second(epoch, rows, batch_size, 0.4)
    return lambda: statistics.median(rows_per_second(epoch, rows, batch_size, 0.1) for _ in range(5))


def epochs_of(loader: stoker.Loader) -> Epoch:
    return lambda: map(dict.values, loader)


def timed(work: Callable[[], object], rows: int) -> float:
    start = time.perf_counter()
    work()
    return rows / (time.perf_counter() - start)


def loading(workload: Workload) -> Iterator[Comparison]:
    def in_cpp() -> float:
        options = [f"--batch-size={workload.batch_size}", "--shuffle=global", "--collate=stack", "--json"]
        report = subprocess.check_output([sys.executable, "-m", "stoker", "bench", workload.path, *options])
        return float(json.loads(report)["rows_per_second"])

    ready = functools.partial(warmed, rows=len(workload.dataset), batch_size=workload.batch_size)
    methods = by_hand(workload)
    best = max(methods, key=lambda name: ready(methods[name][0])())
    contenders = {best: ready(methods[best][0]), "C++": in_cpp}
    # Only on A do the runs span many epochs, so that the cost of a shuffle counts for its true share.
    same_work = {f"{best}, with its shuffle": ready(methods[best][1])} if workload.name == "A" else {}
    contenders |= same_work
    lines = []
    pad = dict.fromkeys(workload.ragged, 0)
    for framework in ("numpy", "torch"):
        loader = stoker.Loader(workload.dataset, workload.batch_size, shuffle=True, pad=pad, framework=framework)
        contenders[framework] = ready(epochs_of(loader))
        lines += [Line(framework, "C++", {"A": 0.7, "E": None}.get(workload.name, 0.9)), Line(framework, best, 1.5)]
        lines += [Line(framework, name, 1.5) for name in same_work]
    yield contenders, lines


def writing(workload: Workload) -> Iterator[Comparison]:
    def save(folder: Path) -> None:
        for name, array in arrays.items():
            with open(folder / f"{name}.npy", "wb") as file:
                np.save(file, array)
                file.flush()
                os.fsync(file.fileno())

    def rate(write: Callable[[Path], object]) -> float:
        os.sync()
        with tempfile.TemporaryDirectory(dir=workload.path.parent) as folder:
            return timed(lambda: write(Path(folder)), len(workload.dataset))

    if not workload.ragged:
        arrays = workload.dataset[:]
        writers = {"stoker.write": lambda folder: stoker.write(folder, arrays), "numpy.save and fsync": save}
        contenders: dict[str, Contender] = {name: functools.partial(rate, write) for name, write in writers.items()}
        yield contenders, [Line("stoker.write", "numpy.save and fsync", 0.7)]


def indexing(workload: Workload) -> Iterator[Comparison]:
    def from_stoker() -> None:
        for row in rows:
            _ = data[row]

    def from_memmaps() -> None:
        for row in rows:
            _ = {"image": images[row], "label": labels[row]}

    if workload.name == "A":
        data = workload.dataset
        images, labels = workload.memmaps().values()
        rows = np.random.default_rng(0).permutation(len(data)).tolist()
        contenders: dict[str, Contender] = {
            "data[i]": lambda: timed(from_stoker, len(rows)),
            "a dict of numpy.memmap rows": lambda: timed(from_memmaps, len(rows)),
        }
        yield contenders, [Line("data[i]", "a dict of numpy.memmap rows", 1)]


def windows(workload: Workload) -> Iterator[Comparison]:
    def usual_loop(length: int) -> Iterator[list[object]]:
        random = np.random.default_rng()
        while True:
            starts = random.integers(len(tokens) - length, size=workload.batch_size).tolist()
            yield [np.stack([tokens[start : start + length] for start in starts])]

    if "tokens" not in workload.dataset.schema:
        return
    tokens = workload.memmaps()["tokens"].reshape(-1)
    tokens[::512].sum()  # Maps every page, and the epoch below does the same for Stoker.
    collections.deque(stoker.Loader(workload.dataset, workload.batch_size, flat=workload.ragged), maxlen=0)
    for length in (256, 1024, 2048):
        view = workload.dataset.windows("tokens", length, stride=1)
        loops: dict[str, Epoch] = {
            f"windows of {length}": epochs_of(stoker.Loader(view, workload.batch_size, shuffle=True)),
            "slicing a numpy.memmap": functools.partial(usual_loop, length),
        }
        contenders = {name: warmed(loop, len(view), workload.batch_size) for name, loop in loops.items()}
        yield contenders, [Line(f"windows of {length}", "slicing a numpy.memmap", 5)]


SECTIONS = {section.__name__: section for section in (loading, writing, indexing, windows)}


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
    parser.add_argument("--sections", default=",".join(SECTIONS))
    parser.add_argument("--workloads", default=",".join(BATCH_SIZES))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    args = parser.parse_args()

    row = "{section:9}{workload} {ours:16}{rate:14,.0f} rows/s {ratio:6.2f} ({low:.2f} to {high:.2f}) times {against}"
    results = []
    for section in args.sections.split(","):
        for name in args.workloads.split(","):
            for contenders, lines in SECTIONS[section](Workload(args.data, name)):
                for result in compare(contenders, lines, args.runs):
                    results.append({"section": section, "workload": name} | result)
                    target = result["target"]
                    verdict = f"; target {target}{'' if result['ratio'] >= target else ' MISSED'}" if target else ""
                    print(row.format(**results[-1]) + verdict, file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.json:
        print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
