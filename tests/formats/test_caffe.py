from pathlib import Path

import lmdb
import numpy as np
import pytest
from tool_runner import rows, types
from writers import BlobProto, Datum, datum_of, write_lmdb


@pytest.mark.parametrize(("count", "side", "dtype"), [(30_000, 2, "uint8"), (200, 64, "uint8"), (5, 3, "float32")])
def test_datums_pack_in_the_order_of_their_keys(tool, count, side, dtype):
    images = np.random.default_rng(0).integers(0, 256, (count, 3, side, side)).astype(dtype)
    write_lmdb("db", {b"%d" % i: datum_of(image, i - 1) for i, image in enumerate(images)})
    with lmdb.open("db", readonly=True) as database, database.begin() as reading:
        keys = [key for key, _ in reading.cursor()]
    Path("db/lock.mdb").unlink()
    data = tool.pack("db")
    order = np.array([int(key) for key in keys])
    assert types(data) == {"data": f"{dtype}[3,{side},{side}]", "label": "int32", "key": "bytes"}
    assert list(data["key"]) == keys
    assert np.array_equal(data["data"], images[order]) and np.array_equal(data["label"], order - 1)
    assert [each.name for each in Path("db").iterdir()] == ["data.mdb"]


def test_only_the_last_transaction_counts(tool):
    for label in range(3):
        write_lmdb("db", {b"a": Datum(data=b"jpeg", encoded=True, label=label)}, subdir=False)
        assert rows(tool.pack("db*")) == [{"data": b"jpeg", "label": label, "key": b"a"}]


@pytest.mark.parametrize(
    ("value", "cause"),
    [(b"text", "Datum"), (Datum(label=1), "Datum"), (Datum(channels=1, height=2, width=2, data=b"abc"), "not 3")],
)
def test_what_is_no_datum_is_refused_by_its_key(tool, value, cause):
    write_lmdb("db", {b"first": value})
    tool.refuse("db", says=["data.mdb", "record 0", '"first"', cause])


@pytest.mark.parametrize(
    "shape", [{"num": 1, "channels": 2, "height": 3, "width": 4}, {"shape": {"dim": [1, 2, 3, 4]}}]
)
@pytest.mark.parametrize(("field", "dtype"), [("data", "float32"), ("double_data", "float64")])
def test_a_blob_packs_in_both_shape_forms(tool, shape, field, dtype):
    Path("mean.binaryproto").write_bytes(BlobProto(**shape, **{field: range(24)}).SerializeToString())
    data = tool.pack("mean.binaryproto")
    assert types(data) == {"mean": f"{dtype}[2,3,4]"}
    assert np.array_equal(data["mean"], np.arange(24).reshape(1, 2, 3, 4))


def test_a_blob_keeps_its_diff_and_must_fill_its_shape(tool):
    Path("w.binaryproto").write_bytes(BlobProto(shape={"dim": [2]}, data=[1, 2], diff=[3, 4]).SerializeToString())
    assert rows(tool.pack("w.binaryproto", "--one-row")) == [{"w": [1, 2], "w.diff": [3, 4]}]
    Path("w.binaryproto").write_bytes(BlobProto(shape={"dim": [2**40]}, data=[1]).SerializeToString())
    tool.refuse("w.binaryproto", says=["w.binaryproto", "1 values"])
