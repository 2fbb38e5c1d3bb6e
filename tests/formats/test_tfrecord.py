import gzip
import zlib
from pathlib import Path

import numpy as np
import pytest
import stoker
import tfrecord
from tool_runner import plain, rows, types
from writers import write_tfrecord

EXAMPLES = [
    {"label": (-3, "int"), "box": ([0.5, 1.5], "float"), "file": (b"\xff\0", "byte"), "ids": ([1, 2, 3], "int")},
    {"label": (2**62, "int"), "box": ([2, 3], "float"), "ids": ([], "int"), "tags": ([b"a", b""], "byte")},
]
ROWS = [{name: values for name, (values, _) in example.items()} for example in EXAMPLES]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zlib.compress])
@pytest.mark.parametrize("name", ["a.tfrecord", "train-00000-of-00001"])
def test_examples_pack_with_missing_and_ragged_features(tool, compress, name):
    write_tfrecord(name, EXAMPLES)
    Path(name).write_bytes(compress(Path(name).read_bytes()))
    data = tool.pack(name)
    assert types(data) == {
        "box": "float32[2]",
        "file": "optional bytes",
        "ids": "int64[?]",
        "label": "int64",
        "tags": "optional bytes[2]",
    }
    assert rows(data) == ROWS


def test_a_late_second_value_makes_a_list(tool):
    write_tfrecord("a.tfrecord", [{"x": (1, "int"), "pad": (bytes(10_000), "byte")}] * 300 + [{"x": ([1, 2], "int")}])
    assert plain(tool.pack("a.tfrecord")["x"]) == [[1]] * 300 + [[1, 2]]


def test_sequence_examples_pack_and_come_back(tool):
    lists = {
        "one": ([[1], [2]], "int"),
        "even": ([[1, 2], [3, 4]], "float"),
        "jagged": ([[b"a"], [b"b", b"c"]], "byte"),
    }
    write_tfrecord("a.tfrecord", [({"id": (7, "int")}, lists)])
    data = tool.pack("a.tfrecord")
    assert rows(data) == [
        {"id": 7, "one": [1, 2], "even": [[1, 2], [3, 4]], "jagged": [b"a", b"b", b"c"], "jagged.lengths": [1, 2]}
    ]
    tool("export", tool.last, "-o", "back.tfrecord")
    ours, theirs = (
        [tfrecord.example_pb2.SequenceExample.FromString(bytes(record)) for record in tfrecord.tfrecord_iterator(name)]
        for name in ("back.tfrecord", "a.tfrecord")
    )
    assert ours == theirs


def test_a_feature_that_is_only_named_like_lengths_stays_a_feature(tool):
    write_tfrecord("a.tfrecord", [({"x.lengths": ([3, 1], "int")}, {"x": ([[2, 4], [3, 5]], "int")})])
    tool.pack("a.tfrecord")
    tool("export", tool.last, "-o", "back.tfrecord")
    assert rows(tool.pack("back.tfrecord")) == [{"x": [[2, 4], [3, 5]], "x.lengths": [3, 1]}]


def test_a_record_whose_length_looks_like_a_zlib_header_packs(tool):
    write_tfrecord("a.tfrecord", [{"x": (bytes(0x9C78 - 23), "byte")}])
    assert Path("a.tfrecord").read_bytes().startswith(b"\x78\x9c")
    assert len(tool.pack("a.tfrecord")) == 1


def test_damage_names_the_record(tool):
    write_tfrecord("a.tfrecord", [{"x": (bytes(10_000), "byte")}] * 400)
    content = bytearray(Path("a.tfrecord").read_bytes())
    content[-100] ^= 1
    Path("a.tfrecord").write_bytes(content)
    tool.refuse("a.tfrecord", says=["a.tfrecord", "record 399", "checksum"])


def test_a_change_of_kind_names_the_record(tool):
    write_tfrecord("a.tfrecord", [{"x": (1, "int")}, {"x": (1.5, "float")}])
    tool.refuse("a.tfrecord", says=["a.tfrecord", "record 1", '"x"', "float32"])


def test_an_export_reads_back(tool):
    stoker.write(
        "data", [{"image": np.eye(2, dtype="u1"), "text": "é", "x": np.float16(0.5), "ok": True}, {"ok": False}]
    )
    tool("export", "data", "-o", "a.tfrecord")
    assert plain(list(tfrecord.tfrecord_loader("a.tfrecord", None))) == [
        {"image": [1, 0, 0, 1], "text": "é".encode(), "x": [0.5], "ok": [1]},
        {"ok": [0]},
    ]


@pytest.mark.parametrize("value", [0.1, np.uint64(2**63)])
def test_an_export_rounds_nothing(tool, value):
    stoker.write("data", [{"x": value}])
    tool.fail("export", "data", "-o", "a.tfrecord", says=["a.tfrecord", "row 0", '"x"', "does not fit"])
