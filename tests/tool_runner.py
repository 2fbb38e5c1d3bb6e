"""Runs the `stoker` binary for the tests of the tool and of the formats."""

import itertools
import os
import resource
import subprocess

import numpy as np
import pytest
import stoker


class Tool:
    def __init__(self, folder):
        self.binary = os.path.abspath(os.environ["STOKER_TOOL"])
        self.folder = folder
        self._names = (f"packed-{number}" for number in itertools.count())

    def __call__(self, *words, status=0, memory=None, limits=()):
        limits = dict(limits)
        if memory and "STOKER_SANITIZER" not in os.environ:  # Its shadow memory would count against the cap.
            limits[resource.RLIMIT_DATA] = memory

        def set_limits():
            for kind, limit in limits.items():
                resource.setrlimit(kind, (limit, limit))

        command = [self.binary, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, timeout=120, preexec_fn=set_limits if limits else None
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert status is None or done.returncode == status, f"status {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def pack(self, *words, warns=()):
        """Returns the new dataset, and leaves its path in `last`. It must warn of just what is expected."""
        self.last = self.folder / next(self._names)
        errors = self("pack", *words, "-o", self.last).stderr
        assert bool(errors) == bool(warns) and all(part in errors for part in warns), errors
        return stoker.open(self.last)

    def fail(self, *words, says, **options):
        """The command must exit with 1, say all these things, and add no file."""
        before = set(self.folder.iterdir())
        done = self(*words, status=1, **options)
        assert all(part in done.stderr for part in says), done.stderr
        assert set(self.folder.iterdir()) == before

    def refuse(self, *words, **options):
        self.fail("pack", *words, "-o", "refused", **options)


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """The tool, in an empty current folder."""
    monkeypatch.chdir(tmp_path)
    return Tool(tmp_path)


def plain(value):
    """Python's own lists and numbers, which compare simply."""
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def rows(dataset):
    return [plain(row) for row in dataset]


def types(dataset):
    return {name: str(field) for name, field in dataset.schema.items()}
