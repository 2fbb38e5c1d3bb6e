"""One contender on one workload, in its own environment. It answers each line of its input with a line of JSON.

Usage: contender.py MODULE WORKLOAD NUMPY_FOLDER SCRATCH_FOLDER
"""

import concurrent.futures
import functools
import importlib
import itertools
import json
import multiprocessing
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from timing import Batches, time_pass, time_passes
from warm import lock_in_memory
from workloads import Workload, row_keys

MODULE, NAME, SOURCE, SCRATCH = sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])
peer = importlib.import_module(f"peers.{MODULE}")


def apart(function: Callable[..., float], *arguments: object) -> float:
    """In a process of its own, so that the memory and the workers that it leaves do not count later."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def packing_seconds(rows: int) -> float:
    shutil.rmtree(SCRATCH)
    SCRATCH.mkdir()
    workload = Workload.load(NAME, SOURCE).head(rows)
    for array in workload.fields.values():
        array.reshape(-1)[::512].sum()  # Maps every page.
    start = time.perf_counter()
    peer.pack(workload, SCRATCH)
    for file in SCRATCH.rglob("*"):
        descriptor = os.open(file, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    return time.perf_counter() - start


def rate_of(setting: str, rows: int, seconds: float) -> float:
    workload = Workload.load(NAME, SOURCE).head(rows)
    batches = peer.settings(SCRATCH, workload)[setting]()
    time_pass(batches, rows, workload.batch_size, seconds)
    rate = time_passes(batches, rows, workload.batch_size, seconds).rows_per_second
    del batches
    for worker in multiprocessing.active_children():
        worker.kill()
    return rate


class Contender:
    def __init__(self) -> None:
        self.workload = Workload.load(NAME, SOURCE)
        self.batches: Batches = ()
        self.locked: object = None

    def pack(self, most_seconds: float | None) -> dict[str, Any]:
        """As many rows as it can in about that time."""
        total = len(self.workload)
        rows = total // 64 if most_seconds else total
        seconds = apart(packing_seconds, rows)
        while most_seconds and rows < total and seconds < most_seconds / 2:
            rows = min(total, int(rows * most_seconds / seconds))
            seconds = apart(packing_seconds, rows)
        self.workload = self.workload.head(rows)
        self.locked = lock_in_memory(SCRATCH)
        size = sum(file.stat().st_size for file in SCRATCH.rglob("*") if file.is_file())
        return {"rows": rows, "packing_rows_per_second": rows / seconds, "disk_bytes_per_row": size / rows}

    def choose(self, seconds: float) -> dict[str, Any]:
        settings = peer.settings(SCRATCH, self.workload)
        rate = functools.partial(apart, rate_of)
        rates = {name: rate(name, len(self.workload), seconds) for name in settings} if len(settings) > 1 else {}
        return {"setting": max(settings, key=lambda name: rates.get(name, 0)), "tried": rates}

    def open(self, setting: str, seconds: float) -> dict[str, Any]:
        rows, start = len(self.workload), time.perf_counter()
        self.batches = peer.settings(SCRATCH, self.workload)[setting]()
        opening = time.perf_counter() - start
        first = time_pass(self.batches, rows, self.workload.batch_size, seconds)
        return {
            "first_batch_seconds": opening + first.first_batch_seconds,
            "first_epoch_rows_per_second": rows / (opening + rows / first.rows_per_second),
        }

    def run(self, seconds: float) -> dict[str, Any]:
        return time_passes(self.batches, len(self.workload), self.workload.batch_size, seconds)._asdict()

    def check(self) -> dict[str, Any]:
        """That some batches hold rows of the workload, with their types, and that the first is shuffled."""
        known = np.memmap(next(SOURCE.glob("*.keys")), np.uint64, "r")
        unshuffled = row_keys(self.workload.decode(list(map(self.workload.encode, self.workload.head(8)))))
        for batch in itertools.islice(self.batches, 3):
            arrays = list(map(np.asarray, batch))
            keys = row_keys(arrays)
            right_types = [array.dtype for array in arrays] == [array.dtype for array in self.workload.fields.values()]
            if not (right_types and np.array_equal(known.take(known.searchsorted(keys), mode="clip"), keys)):
                raise ValueError("a batch holds what the workload does not")
            if np.array_equal(keys[:8], unshuffled):
                raise ValueError("the rows are not shuffled")
        return {}


def main() -> None:
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)  # Libraries print.
        contender = Contender()
        for line in os.fdopen(os.dup(0)):  # Forked workers close sys.stdin.
            command, *arguments = json.loads(line)
            print(json.dumps(getattr(contender, command)(*arguments)), file=answers)


if __name__ == "__main__":
    main()
