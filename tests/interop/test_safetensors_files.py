"""safetensors files, against the safetensors package."""

import json
import struct

import numpy as np
import pytest
import safetensors
import stoker
from safetensors.numpy import load_file, save_file

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "uint32",
    "int32",
    "uint64",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex64",
]
WEIGHTS = {f"layer.{dtype}": np.arange(15).reshape(3, 5).astype(dtype) for dtype in DTYPES} | {
    "scalar": np.array(1.5, np.float32),
    'empty "é"': np.zeros((0, 3), np.int8),
}


def assert_same(weights, expected):
    assert weights.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(weights[name], values, strict=True)


def file_of(header, data):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


@pytest.fixture
def sharded(tmp_path):
    (tmp_path / "in").mkdir()
    files = {name: f"model-0000{number % 2 + 1}-of-00002.safetensors" for number, name in enumerate(WEIGHTS)}
    for file in set(files.values()):
        save_file({n: WEIGHTS[n] for n in WEIGHTS if files[n] == file}, tmp_path / "in" / file, {"format": "pt"})
    index = tmp_path / "in/model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {}, "weight_map": files}))
    return index


def test_a_file_is_one_row_and_comes_back_bit_for_bit(stoker_command, tmp_path):
    save_file(WEIGHTS, tmp_path / "m.safetensors", {"format": "pt"})
    stoker_command("pack", tmp_path / "m.safetensors", "-o", tmp_path / "data")
    data = stoker.open(tmp_path / "data")
    assert len(data) == 1
    assert_same(data[0], WEIGHTS)
    stoker_command("export", tmp_path / "data", "-o", tmp_path / "out.safetensors")
    assert (tmp_path / "out.safetensors").read_bytes() == (tmp_path / "m.safetensors").read_bytes()


def test_changed_weights_get_a_new_header(stoker_command, tmp_path):
    save_file(WEIGHTS, tmp_path / "m.safetensors", {"format": "pt"})
    stoker_command("pack", tmp_path / "m.safetensors", "-o", tmp_path / "data", "--cast", "scalar=float16")
    stoker_command("export", tmp_path / "data", "-o", tmp_path / "out.safetensors")
    assert_same(load_file(tmp_path / "out.safetensors"), WEIGHTS | {"scalar": np.array(1.5, np.float16)})
    assert safetensors.safe_open(tmp_path / "out.safetensors", "numpy").metadata() == {"format": "pt"}


@pytest.mark.parametrize("whole_folder", [False, True])
def test_an_index_packs_as_one_row_and_exports_as_one_file_or_as_before(
    stoker_command, tmp_path, sharded, whole_folder
):
    stoker_command("pack", sharded.parent if whole_folder else sharded, "-o", tmp_path / "data")
    stoker_command("export", tmp_path / "data", "-o", tmp_path / "one.safetensors")
    assert_same(load_file(tmp_path / "one.safetensors"), WEIGHTS)
    stoker_command("export", tmp_path / "data", "-o", tmp_path / sharded.name)
    assert json.loads((tmp_path / sharded.name).read_text()) == {
        "metadata": {"total_size": sum(values.nbytes for values in WEIGHTS.values())},
        "weight_map": json.loads(sharded.read_text())["weight_map"],
    }
    for file in sharded.parent.glob("*.safetensors"):
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"lost": "model-00001-of-00002.safetensors"}, '"lost" is missing'),
        ({"x": "../other.safetensors"}, "leaves the model's folder"),
        ({"x": "gone.safetensors"}, "gone.safetensors"),
    ],
)
def test_a_bad_index_is_refused(stoker_command, tmp_path, sharded, entry, cause):
    sharded.write_text(json.dumps({"weight_map": json.loads(sharded.read_text())["weight_map"] | entry}))
    result = stoker_command("pack", sharded, "-o", tmp_path / "data", check=False)
    assert result.returncode == 1
    assert cause in result.stderr


def test_parts_without_their_index_ask_for_it(stoker_command, tmp_path, sharded):
    sharded.unlink()
    result = stoker_command("pack", *sharded.parent.iterdir(), "-o", tmp_path / "data", check=False)
    assert result.returncode == 1
    assert "index is needed" in result.stderr


def test_checkpoints_of_one_model_are_a_row_each(stoker_command, tmp_path):
    files = [tmp_path / f"{step}.safetensors" for step in range(2)]
    for step, file in enumerate(files):
        save_file({"w": np.array([step])}, file)
    stoker_command("pack", *files, "-o", tmp_path / "data")
    data = stoker.open(tmp_path / "data")
    assert [data[row]["w"].tolist() for row in range(len(data))] == [[0], [1]]


GOOD = {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]}


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "not a safetensors file"),
        (struct.pack("<Q", 2**62) + b"{}", "cut short"),
        (file_of({"w": GOOD}, b"a"), 'cut short, inside tensor "w"'),
        (file_of({"w": GOOD}, b"abc"), "belong to no tensor"),
        (file_of({"v": GOOD, "w": GOOD}, b"ab"), "starts at 0, not at 2"),
        (file_of({"w": GOOD | {"shape": [3]}}, b"ab"), "takes 3 bytes, not 2"),
        (file_of({"w": GOOD | {"shape": [-1]}}, b"ab"), "whole numbers"),
        (file_of({"w": GOOD | {"shape": [2**40, 2**40]}}, b"ab"), "overflows"),
        (file_of({"w": GOOD | {"dtype": "F6_E2M3"}}, b"ab"), "F6_E2M3"),
        (file_of({"w": 1}, b""), 'tensor "w"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(stoker_command, tmp_path, contents, cause):
    (tmp_path / "bad.safetensors").write_bytes(contents)
    result = stoker_command("pack", tmp_path / "bad.safetensors", "-o", tmp_path / "data", check=False)
    assert result.returncode == 1
    assert "bad.safetensors" in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("rows", "cause"), [([{"x": 1}, {"x": 2}], "2 rows"), ([{"x": "text"}], 'field "x" of string')]
)
def test_what_safetensors_cannot_hold_is_refused(stoker_command, tmp_path, rows, cause):
    stoker.write(tmp_path / "data", rows)
    result = stoker_command("export", tmp_path / "data", "-o", tmp_path / "out.safetensors", check=False)
    assert result.returncode == 1
    assert cause in result.stderr
    assert not (tmp_path / "out.safetensors").exists()
