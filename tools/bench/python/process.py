"""Drives a contender's process, and measures it and its workers from outside."""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import psutil
from workloads import numpy_folder

MOST_SECONDS = 120
# No library looks for a newer version of itself, or for a hub.
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "LITDATA_DISABLE_VERSION_CHECK": "1"}


class ContenderError(Exception):
    pass


class Process:
    def __init__(self, python: str | Path, module: str, workload: str, data: Path, stack: contextlib.ExitStack) -> None:
        """It runs until `stack` closes."""
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=data)))
        (scratch / "packed").mkdir()
        self._log = scratch / "log"
        self._child = subprocess.Popen(
            [
                python,
                Path(__file__).with_name("contender.py"),
                module,
                workload,
                numpy_folder(data, workload),
                scratch / "packed",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stack.enter_context(self._log.open("w")),
            env=os.environ | OFFLINE,
            start_new_session=True,
            bufsize=0,
        )
        stack.callback(self._stop)
        self.peak_bytes = 0

    def ask(self, *request: object, watch_memory: bool = False) -> dict[str, Any]:
        assert self._child.stdin and self._child.stdout
        with contextlib.suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
        interval = 0.02 if watch_memory else 1
        for _ in range(int(MOST_SECONDS / interval)):
            answered = select.select([self._child.stdout], [], [], interval)[0]
            if watch_memory:
                self.peak_bytes = max(self.peak_bytes, self.private_bytes())
            if answered and (line := self._child.stdout.readline()):
                return dict(json.loads(line))
            if answered or self._child.poll() is not None:
                raise ContenderError(self._log.read_text().strip() or "it crashed")
        raise ContenderError(f"it did not finish {request[0]!r} in {MOST_SECONDS} s")

    def cpu_seconds(self) -> float:
        return float(sum(sum(process.cpu_times()[:4]) for process in self._tree()))

    def private_bytes(self) -> int:
        """Heap and shared memory, with a page that workers share counted once. Mapped files are the kernel's cache."""
        total = 0
        for process in self._tree():
            with contextlib.suppress(OSError):
                text = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
                total += 1024 * sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", text)))
        return total

    def _tree(self) -> list[psutil.Process]:
        root = psutil.Process(self._child.pid)
        return [root, *root.children(recursive=True)]

    def _stop(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.communicate(timeout=5)  # At the end of its input it exits, and frees its shared memory.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
