import itertools
import re

import numpy as np
import pytest
import stoker


@pytest.fixture
def write(tmp_path):
    """stoker.write, each time to a new folder."""
    numbers = itertools.count()
    return lambda data, **options: stoker.write(tmp_path / f"data{next(numbers)}", data, **options)


@pytest.fixture(scope="session")
def columns():
    random = np.random.default_rng(0)
    return {
        "image": random.integers(0, 256, (100, 4, 6, 3), np.uint8),
        "label": np.arange(100),
        "tokens": [np.arange(1, 2 + row % 7, dtype=np.int32) + row for row in range(100)],
        "text": [f"row {row}" for row in range(100)],
        "score": [None if row % 3 == 0 else np.float32(row) for row in range(100)],
    }


@pytest.fixture(scope="session")
def data_path(columns, tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "data"
    stoker.write(path, columns, shard_size=4096)
    return path


@pytest.fixture
def data(data_path):
    """`columns` in several shards. A row's label is its number."""
    return stoker.open(data_path)


@pytest.fixture(scope="session")
def examples_in(root):
    """The Python examples of a Markdown page, which build on each other."""
    return lambda page: re.findall(r"^```python\n(.*?)^```", (root / page).read_text(), re.MULTILINE | re.DOTALL)
