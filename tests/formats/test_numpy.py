import gzip
import zipfile
from pathlib import Path

import numpy as np
import pytest
import stoker
from numpy.lib import format as npy
from tool_runner import rows, types

NUMBERS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


def numbers(code, shape=(5, 3, 4)):
    values = np.random.default_rng(0).integers(0, 100, shape)
    return (values * (1 + 2j) if code[0] == "c" else values % 2 if code == "?" else values).astype(code)


def same(ours, theirs):
    return ours.dtype == theirs.dtype.newbyteorder("=") and np.array_equal(ours, theirs)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_every_dtype_packs_in_any_order(tool, save, order, byte_order):
    save("a.npz", **{code: numbers(code).astype(byte_order + code, order=order) for code in NUMBERS})
    data = tool.pack("a.npz")
    assert list(data.schema) == NUMBERS
    assert all(same(data[code], array) for code, array in np.load("a.npz").items())


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_header_version_packs(tool, version):
    with open("x.npy", "wb") as file:
        npy.write_array(file, numbers("f4"), version)
    assert same(tool.pack("x.npy")["x"], numbers("f4"))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("form", ["x.npy", "x.npy.gz", "x.npz"])
def test_an_array_of_many_chunks_packs(tool, order, form):
    array = np.asarray(numbers("i4", (3001, 20, 21)), order=order)
    np.save("x.npy", array)
    np.savez("x.npz", x=array)
    Path("x.npy.gz").write_bytes(gzip.compress(Path("x.npy").read_bytes(), 1))
    assert same(tool.pack(form)["x"], array)


def test_zip64_packs(tool, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    np.savez("a.npz", x=numbers("i2"), y=numbers("f8"))
    assert b"PK\6\6" in Path("a.npz").read_bytes()
    assert same(tool.pack("a.npz")["y"], numbers("f8"))


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("align", [False, True])
def test_a_structured_dtype_becomes_fields(tool, align):
    dtype = np.dtype([("id", "u1"), ("位置", ">f8", (2,)), ("inner", [("name", "U3"), ("n", "i2")])], align=align)
    np.save("s.npy", np.array([(1, (0.5, 2), ("é", -3)), (2, (4, 8), ("abc", 7))], dtype))
    assert rows(tool.pack("s.npy")) == [
        {"id": 1, "位置": [0.5, 2], "inner.name": "é", "inner.n": -3},
        {"id": 2, "位置": [4, 8], "inner.name": "abc", "inner.n": 7},
    ]


def test_strings_pack_without_their_padding(tool):
    arrays = {"u": np.array(["", "a😀", "x\0y"]), "big": np.array(["é", "b", "c"], ">U2")}
    arrays |= {"s": np.array([b"\xff", b"", b"a\0b"]), "pairs": np.array([["a", "bc"]] * 3)}
    np.savez("a.npz", **arrays)
    data = tool.pack("a.npz")
    assert types(data) == {"u": "string", "big": "string", "s": "bytes", "pairs": "string[2]"}
    assert rows(data) == [{name: array.tolist()[i] for name, array in arrays.items()} for i in range(3)]


def test_pickled_objects_are_refused_by_name(tool):
    np.savez("a.npz", good=np.arange(2), bad=np.array([{}, None]))
    tool.refuse("a.npz", says=["a.npz", '"bad"', "pickled"])
    assert rows(tool.pack("a.npz", "--fields", "good")) == [{"good": 0}, {"good": 1}]


def test_arrays_of_unequal_length_need_one_row(tool):
    np.savez("w.npz", weight=numbers("f4", (3, 2)), bias=numbers("f4", 2))
    np.save("rate.npy", 0.5)
    tool.refuse("w.npz", says=["w.npz", "3 rows", "--one-row"])
    tool.refuse("rate.npy", says=["rate.npy", "--one-row"])
    data = tool.pack("w.npz", "rate.npy", "--one-row")
    assert (len(data), types(data)) == (1, {"weight": "float32[3,2]", "bias": "float32[2]", "rate": "float64"})
    tool("export", tool.last, "-o", "back.npz", "--one-row")
    assert same(np.load("back.npz")["weight"], numbers("f4", (3, 2))) and np.load("back.npz")["rate"].shape == ()


def test_an_array_without_rows_keeps_its_type(tool):
    np.save("x.npy", np.zeros((0, 3), "i2"))
    assert types(tool.pack("x.npy", warns=["no rows"])) == {"x": "int16[3]"}
    tool("export", tool.last, "-o", "back.npy")
    assert same(np.load("back.npy"), np.zeros((0, 3), "i2"))


def test_exports_read_back(tool):
    arrays = {code: numbers(code) for code in NUMBERS} | {
        "text": np.array(list("aé😀de")),
        "raw": np.array([b"ab"] * 5),
    }
    np.savez("a.npz", **arrays)
    tool.pack("a.npz")
    tool("export", tool.last, "-o", "all.npz")
    tool("export", tool.last, "-o", "all.npy")
    tool("export", tool.last, "-o", "one.npy", "--fields", "f2", "--rows", "1:3")
    for exported in np.load("all.npz"), np.load("all.npy"):
        assert all(same(exported[name], array) for name, array in arrays.items())
    assert same(np.load("one.npy"), arrays["f2"][1:3])


@pytest.mark.parametrize(
    ("values", "cause"), [([[1], [1, 2]], "shape"), ([1, None], "no value"), ([b"a", b"b\0"], "zero at its end")]
)
def test_what_numpy_cannot_hold_is_not_exported(tool, values, cause):
    stoker.write("data", [{"id": 0, "x": value} for value in values])
    tool.fail("export", "data", "-o", "a.npz", says=["a.npz", '"x"', "row 1", cause])


def test_a_name_cannot_leave_the_archive(tool):
    stoker.write("data", {"../x": [1]})
    tool.fail("export", "data", "-o", "a.npz", says=["not safe"])
