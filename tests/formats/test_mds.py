import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import zstandard
from tool_runner import rows
from writers import write_mds

COLUMNS = {"n": ("int16", 2), "text": ("str", None), "array": ("ndarray", None), "meta": ("json", None)}
SAMPLE = [b"\xfe\xff", "é".encode(), bytes([8, 2 << 2, 1, 2, 5, 6]), b'{"a": 1}']
ROW = {"n": -2, "text": "é", "array": [[5, 6]], "meta.a": 1}


@pytest.mark.parametrize("source", ["m", "m/", "m/index.json", "m/*", "m/shard*", "m/shard.00000.mds.zstd"])
def test_a_shard_packs_once_however_it_is_named(tool, source):
    write_mds("m", COLUMNS, [SAMPLE] * 2)
    Path("m/shard.00000.mds.zstd").write_bytes(zstandard.compress(Path("m/shard.00000.mds").read_bytes()))
    assert rows(tool.pack(source)) == [ROW] * 2


def test_a_file_of_another_format_beside_the_index_is_a_source_too(tool):
    write_mds("m", COLUMNS, [SAMPLE] * 2)
    np.save("m/weight.npy", [3, 4])
    assert rows(tool.pack("m/index.json", "m/weight.npy")) == [ROW | {"weight": 3}, ROW | {"weight": 4}]


@pytest.mark.parametrize("name", ["metadata.json", "index.json.bak", "x.csv"])
def test_any_other_file_beside_the_index_is_left_out_with_a_warning(tool, name):
    write_mds("m", COLUMNS, [SAMPLE])
    Path("m", name).write_text('{"tokenizer": "gpt2"}')
    assert rows(tool.pack("m/*", warns=[name, "left out"])) == [ROW]


def test_a_missing_or_changed_shard_is_refused(tool):
    write_mds("m", COLUMNS, [SAMPLE])
    write_mds("other", COLUMNS, [SAMPLE] * 2)
    shutil.move("other/shard.00000.mds", "m/shard.00000.mds")
    tool.refuse("m", says=["m/shard.00000.mds", "index.json says"])
    tool.refuse("other", says=["other/shard.00000.mds", "missing"])


def test_the_index_cannot_leave_its_folder(tool):
    write_mds("m", COLUMNS, [SAMPLE])
    index = json.loads(Path("m/index.json").read_text())
    index["shards"][0]["raw_data"]["basename"] = "../m/shard.00000.mds"
    Path("m/index.json").write_text(json.dumps(index))
    tool.refuse("m", says=["outside the folder"])


def test_pickled_objects_are_refused_by_name(tool):
    write_mds("m", {"n": ("int", 8), "object": ("pkl", None)}, [[np.int64(4).tobytes(), b"."]])
    tool.refuse("m", says=['"object"', "pickled", "--fields"])
    assert rows(tool.pack("m", "--fields", "n")) == [{"n": 4}]
