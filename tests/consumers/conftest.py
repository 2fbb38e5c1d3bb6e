import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def run():
    """Runs a command, which must succeed, and returns its output."""

    def run(*command, cwd=ROOT, **environment):
        result = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
        assert result.returncode == 0, f"{' '.join(map(str, command))}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    return run


@pytest.fixture(scope="session")
def prefix(run, tmp_path_factory):
    """An install that has been moved since it was made."""
    folder = tmp_path_factory.mktemp("install")
    run(ROOT / "dev", "install", "first place", cwd=folder)
    return (folder / "first place").rename(folder / "prefix")


@pytest.fixture(scope="session")
def git_remote(run, tmp_path_factory):
    """The URL and commit of a repository that holds the working tree, with its uncommitted changes."""
    remote = tmp_path_factory.mktemp("remote")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (remote / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, remote / name)

    def git(*args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        return run("git", *identity, *args, cwd=remote, GIT_CONFIG_GLOBAL=os.devnull).strip()

    git("init")
    git("add", "--all")
    git("commit", "--message=Snapshot")
    return remote.as_uri(), git("rev-parse", "HEAD")
