import os
import pathlib
import subprocess
import sys
import textwrap

import pytest

ROOT = pathlib.Path(__file__).parent.parent


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow, and the folders named heavy")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "heavy" and not config.getoption("--all") else None


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def run(command, check=True, timeout=240, env=(), **options):
    environment = {**os.environ, **dict(env)}
    command = [str(word) for word in command]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=environment, **options)
    assert not check or done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def run_command():
    """Runs a list of words, and fails unless it succeeds. `env` adds to the environment."""
    return run


@pytest.fixture(scope="session")
def stoker_command():
    """Runs the package's `stoker` script."""
    return lambda *words, **options: run([sys.executable, "-m", "stoker", *words], **options)


@pytest.fixture
def run_python(tmp_path):
    """Runs source code in a new interpreter, in the test's folder."""

    def run_source(source, **options):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        return run([sys.executable, script], cwd=tmp_path, **options)

    return run_source
