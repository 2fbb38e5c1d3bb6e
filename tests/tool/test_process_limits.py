"""Under the limits that a cluster sets on each process."""

import os
import resource

import numpy as np
import pytest
import stoker

pytestmark = pytest.mark.skipif("STOKER_SANITIZER" in os.environ, reason="a sanitizer needs all the address space")


@pytest.mark.parametrize("line", ["export data -o a.npy", "pack data -o copy", "merge data -o copy"])
def test_a_write_past_the_size_limit_leaves_nothing(tool, line):
    stoker.write("data", {"x": np.arange(100_000)})
    tool.fail(*line.split(), limits={resource.RLIMIT_FSIZE: 50_000}, says=["File too large"])
    assert os.listdir() == ["data"]


def test_a_dataset_larger_than_the_address_space_is_read_in_order(tool):
    values = np.arange(400, dtype=np.uint32)[:, None]
    stoker.write("data", {"x": np.broadcast_to(values, (400, 1 << 18))}, shard_size=8 << 20)
    tool("export", "data", "-o", "a.npy", limits={resource.RLIMIT_AS: 350 << 20})
    assert np.array_equal(np.load("a.npy", mmap_mode="r")[:, -1:], values)


def test_a_lack_of_memory_is_not_taken_for_damage(tool, run_python):
    random = np.random.default_rng(0)
    words = [random.bytes(6).hex() for _ in range(1500)]
    texts = [" ".join(words[i] for i in row) for row in random.integers(0, 1500, (30_000, 20))]
    stoker.write("data", {"text": texts}, compress="zstd")
    assert "dictionary" in tool("info", "data").stdout
    run_python("""
        import contextlib, resource, pytest, stoker
        first, second = stoker.open("data"), stoker.open("data")
        first[0], second.view(0)
        before, ballast = resource.getrlimit(resource.RLIMIT_DATA), [None] * 100_000
        with pytest.raises(MemoryError):
            resource.setrlimit(resource.RLIMIT_DATA, (1, before[1]))
            with contextlib.suppress(MemoryError):
                for i in range(len(ballast)):
                    ballast[i] = bytearray(40_000)
            try:
                second[0]
            finally:
                resource.setrlimit(resource.RLIMIT_DATA, before)
        assert second[0] == first[0]
    """)


def test_a_relative_path_from_a_deleted_folder_is_an_error(tool):
    os.rmdir(tool.folder)
    with pytest.raises(stoker.Error, match="data: cannot find the current folder"):
        stoker.open("data")
