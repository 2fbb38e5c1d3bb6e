"""Times the Python package beside the C++ loader and hand-written code. Run it with `./dev bench --python`."""

import argparse
import functools
import json
import os
import shutil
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
from peers import numpy_gather, ours, torch_gather
from prepare import prepare
from timing import Batches, Passes, time_pass, time_passes
from workloads import BATCH_SIZES, Workload

# Gives a rate.
Contender = Callable[[], float]
SECONDS = 0.25


class Line(NamedTuple):
    """Names two contenders, and the least that their ratio should be."""

    ours: str
    against: str
    target: float | None


Comparison = tuple[dict[str, Contender], list[Line]]


def warmed(batches: Batches, rows: int, batch_size: int) -> Contender:
    time_pass(batches, rows, batch_size, 4 * SECONDS)
    return lambda: time_passes(batches, rows, batch_size, SECONDS).rows_per_second


def loading(data: Path, workload: Workload) -> Iterator[Comparison]:
    def in_cpp() -> float:
        options = [f"--batch-size={workload.batch_size}", "--shuffle=global", "--collate=stack", "--json"]
        report = subprocess.check_output([sys.executable, "-m", "stoker", "bench", data / workload.name, *options])
        return float(json.loads(report)["rows_per_second"])

    ready = functools.partial(warmed, rows=len(workload), batch_size=workload.batch_size)
    settings = {
        f"{library}, {name}": ready(make())
        for library, peer in (("NumPy by hand", numpy_gather), ("torch by hand", torch_gather))
        for name, make in peer.settings(data / f"{workload.name}-numpy", workload).items()
    }
    by_hand = max(settings, key=lambda name: settings[name]())
    contenders = {"C++": in_cpp, by_hand: settings[by_hand]}
    lines = []
    for framework in ("numpy", "torch"):
        contenders[framework] = ready(ours.batches(data / workload.name, workload, framework))
        lines += [Line(framework, "C++", {"A": 0.7, "E": None}.get(workload.name, 0.9)), Line(framework, by_hand, 1.5)]
    yield contenders, lines


def writing(data: Path, workload: Workload) -> Iterator[Comparison]:
    def save(folder: Path) -> None:
        for name, array in arrays.items():
            with open(folder / f"{name}.npy", "wb") as file:
                np.save(file, array)
                file.flush()
                os.fsync(file.fileno())

    def rate(write: Callable[[Path], object]) -> float:
        folder = Path(tempfile.mkdtemp(dir=data))
        start = time.perf_counter()
        write(folder)
        seconds = time.perf_counter() - start
        shutil.rmtree(folder)
        return len(workload) / seconds

    if not workload.ragged:
        arrays = {name: array.copy() for name, array in workload.fields.items()}
        writers = {"stoker.write": lambda folder: stoker.write(folder, arrays), "numpy.save and fsync": save}
        yield (
            {name: functools.partial(rate, write) for name, write in writers.items()},
            [Line("stoker.write", "numpy.save and fsync", 0.7)],
        )


def indexing(data: Path, workload: Workload) -> Iterator[Comparison]:
    def from_stoker() -> None:
        for row in rows:
            dataset[row]

    def from_memmaps() -> None:
        for row in rows:
            _ = {"image": images[row], "label": labels[row]}

    def rate(read: Callable[[], None]) -> float:
        start = time.perf_counter()
        read()
        return len(rows) / (time.perf_counter() - start)

    if workload.name == "A":
        dataset = stoker.open(data / "A")
        images, labels = (np.load(data / f"A-numpy/{name}.npy", "r") for name in ("image", "label"))
        rows = np.random.default_rng(0).permutation(len(dataset)).tolist()
        readers = {"data[i]": from_stoker, "a dict of numpy.memmap rows": from_memmaps}
        yield (
            {name: functools.partial(rate, read) for name, read in readers.items()},
            [Line("data[i]", "a dict of numpy.memmap rows", 1)],
        )


def windows(data: Path, workload: Workload) -> Iterator[Comparison]:
    def usual_loop(length: int) -> Iterator[list[object]]:
        random = np.random.default_rng()
        while True:
            starts = random.integers(len(tokens) - length, size=workload.batch_size).tolist()
            yield [np.stack([tokens[start : start + length] for start in starts])]

    if "tokens" not in workload.fields:
        return
    tokens = np.load(data / f"{workload.name}-numpy/tokens.npy", "r").reshape(-1)
    tokens[::512].sum()  # Maps every page.
    for length in (256, 1024, 2048):
        view = stoker.open(data / workload.name).windows("tokens", length, stride=1)
        loops = {
            f"windows of {length}": ours.as_batches(stoker.Loader(view, workload.batch_size, shuffle=True)),
            "slicing a numpy.memmap": Passes(functools.partial(usual_loop, length)),
        }
        yield (
            {name: warmed(loop, len(view), workload.batch_size) for name, loop in loops.items()},
            [Line(f"windows of {length}", "slicing a numpy.memmap", 5)],
        )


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
            for contenders, lines in SECTIONS[section](args.data, prepare(args.data, name)):
                for result in compare(contenders, lines, args.runs):
                    results.append({"section": section, "workload": name} | result)
                    target = result["target"]
                    verdict = f"; target {target}{'' if result['ratio'] >= target else ' MISSED'}" if target else ""
                    print(row.format(**results[-1]) + verdict, file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.json:
        print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
