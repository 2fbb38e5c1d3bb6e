import gzip
from pathlib import Path

import numpy as np
import pytest
from tool_runner import types
from writers import IDX_CODES, write_idx

FASHION = Path("/usr/share/datasets/fashion-mnist")


@pytest.mark.parametrize("code", IDX_CODES)
def test_every_idx_type_packs_plain_and_in_gzip(tool, code):
    array = np.arange(-12, 12).reshape(4, 2, 3).astype(code)
    write_idx("plain", array)
    content = Path("plain").read_bytes()
    Path("two-members.gz").write_bytes(gzip.compress(content[:20]) + gzip.compress(content[20:]))
    data = tool.pack("a=plain", "b=two-members.gz")
    assert all(data[name].dtype == code and np.array_equal(data[name], array) for name in "ab")


@pytest.mark.skipif(not FASHION.exists(), reason="Debian's dataset-fashion-mnist is not installed")
def test_fashion_mnist_packs(tool):
    images, labels = FASHION / "t10k-images-idx3-ubyte.gz", FASHION / "t10k-labels-idx1-ubyte.gz"
    data = tool.pack(f"image={images}", f"label={labels}")
    assert types(data) == {"image": "uint8[28,28]", "label": "uint8"}
    assert data["image"].tobytes() == gzip.decompress(images.read_bytes())[16:]
    assert data["label"].tobytes() == gzip.decompress(labels.read_bytes())[8:]


def cifar_records(count, *classes):
    random = np.random.default_rng(count)
    return np.hstack(
        [*(random.integers(0, n, (count, 1), "u1") for n in classes), random.integers(0, 256, (count, 3072), "u1")]
    )


def test_the_folder_of_cifar10_packs(tool):
    Path("cifar").mkdir()
    batches = [cifar_records(400, 10), cifar_records(3, 10)]
    batches[0].tofile("cifar/data_batch_1.bin")
    Path("cifar/data_batch_2.bin.gz").write_bytes(gzip.compress(batches[1].tobytes()))
    Path("cifar/batches.meta.txt").write_text("airplane\n")
    data = tool.pack("cifar", warns=["batches.meta.txt"])
    records = np.vstack(batches)
    assert np.array_equal(data["label"], records[:, 0])
    assert np.array_equal(data["image"], records[:, 1:].reshape(-1, 3, 32, 32))


def test_cifar100_has_both_labels(tool):
    records = cifar_records(5, 20, 100)
    records.tofile("train.bin")
    data = tool.pack("train.bin")
    assert np.array_equal(np.stack([data["coarse_label"], data["fine_label"]], 1), records[:, :2])
    assert data["image"].tobytes() == records[:, 2:].tobytes()


def test_a_label_out_of_range_is_refused(tool):
    records = cifar_records(400, 10)
    records[399, 0] = 10
    records.tofile("mine.bin")
    tool.refuse("mine.bin", "--format", "cifar10", says=["mine.bin", "record 399", "10 classes"])
