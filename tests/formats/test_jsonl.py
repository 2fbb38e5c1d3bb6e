import bz2
import gzip
import json
import lzma
import math
import random
from pathlib import Path

import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest
import stoker
import zstandard
from tool_runner import rows, types
from writers import write_jsonl

CLEAN = '{"id": 1, "text": "é\\n😀"}\n{"id": 2, "text": ""}\n'


def pack(tool, documents, *options):
    write_jsonl("a.jsonl", documents)
    return tool.pack("a.jsonl", *options)


def exported(tool, dataset=None):
    tool("export", dataset or tool.last, "-o", "back.jsonl", "--overwrite")
    return [json.loads(line) for line in Path("back.jsonl").read_bytes().splitlines()]


def test_values_get_their_types(tool):
    document = {"i": -1, "u": 2**64 - 1, "f": 0.1, "b": True, "s": 'a\0"', "list": [1, 2], "grid": [[1.5], [2]]}
    data = pack(tool, [document | {"o": {"x": 1, "y": {"z": "deep"}}}])
    assert types(data) == {
        **{"i": "int64", "u": "uint64", "f": "float64", "b": "bool", "s": "string"},
        **{"list": "int64[2]", "grid": "float64[2,1]", "o.x": "int64", "o.y.z": "string"},
    }
    assert rows(data) == [document | {"o.x": 1, "o.y.z": "deep"}]


def test_nulls_and_missing_keys_are_optional(tool):
    data = pack(tool, [{"a": None, "never": None}, {}, {"a": 1, "b": []}])
    assert types(data) == {"a": "optional int64", "never": "optional float64", "b": "optional float64[0]"}
    assert rows(data) == [{}, {}, {"a": 1, "b": []}]


def test_jagged_lists_and_their_nulls_have_companions(tool):
    documents = [
        {"x": [[1, None], None, [3]], "chat": [{"role": "a", "n": 1}, {"role": "b"}]},
        {"x": [[4]], "chat": []},
    ]
    assert rows(pack(tool, documents)) == [
        {"x": [1, 0, 3], "x.valid": [True, False, True], "x.lengths": [2, 0, 1], "x.lengths.valid": [True, False, True]}
        | {"chat.role": ["a", "b"], "chat.n": [1, 0], "chat.n.valid": [True, False]},
        {"x": [4], "x.lengths": [1], "chat.role": [], "chat.n": []},
    ]
    assert exported(tool) == documents


def test_a_field_that_is_named_as_a_companion_is_none(tool):
    document = {"x": [1], "x.valid": [False]}
    pack(tool, [document])
    stoker.write("data", [document])
    assert exported(tool) == exported(tool, "data") == [document]


def test_a_named_source_is_nested_again(tool):
    write_jsonl("a.jsonl", [{"chat": [{"role": "a"}, None], "never": None}])
    assert types(tool.pack("n=a.jsonl", "--cast", "n.never=string"))["n.never"] == "optional string"
    assert exported(tool) == [{"n.chat": [{"role": "a"}, None]}]


def test_json_and_arrow_nest_alike(tool):
    documents = [{"chat": [{"role": "a", "ids": [1, None]}, {"role": "b", "ids": []}], "tags": ["x", None]}]
    assert pa.table(pack(tool, documents)).to_pylist() == documents
    stoker.write("data", pa.Table.from_pylist(documents))
    assert exported(tool, "data") == documents


def random_maker(rng, depth):
    """A function that makes values of one random type."""
    kind = rng.choice(["leaf", "list", "even", "object"] if depth else ["leaf"])
    if kind == "leaf":
        values = rng.choice([[0, -5, 2**40], [0.5, 1e300, -2.0], ["", "é\t", "ab"], [True, False]])
        return lambda: rng.choice(values)
    if kind == "object":
        members = {key: random_maker(rng, depth - 1) for key in "abc"[: rng.randint(1, 3)]}
        return lambda: {key: make() for key, make in members.items() if key == "a" or rng.random() < 0.7}
    make = random_maker(rng, depth - 1)
    if kind == "even":
        return lambda: [make(), make()]
    return lambda: [make() if rng.random() < 0.8 else None for _ in range(rng.randint(0, 3))]


@pytest.mark.parametrize("seed", range(10))
def test_random_documents_come_back(tool, seed):
    rng = random.Random(seed)
    makers = {f"k{number}": random_maker(rng, 4) for number in range(12)}
    documents = [{key: make() for key, make in makers.items()} for _ in range(60)]
    pack(tool, documents)
    assert exported(tool) == documents


def test_a_fraction_after_a_million_whole_numbers_loses_nothing(tool):
    Path("a.jsonl").write_text('{"x": 1}\n' * 1_000_000 + '{"x": 1.5}\n')
    values = tool.pack("a.jsonl")["x"]
    assert values.dtype == "float64" and len(values) == 1_000_001 and values[-1] == 1.5 and (values[:-1] == 1).all()


@pytest.mark.parametrize(
    ("early", "late"),
    [({}, {"x": "new"}), ({"x": None}, {"x": [1]}), ({"x": []}, {"x": ["a"]}), ({"x": 1}, {"x": 2**63})]
    + [({"x": [[1], [2]]}, {"x": other}) for other in ([[1], [2, 3]], [[1], None])],
)
def test_what_comes_late_counts_as_if_it_came_early(tool, early, late):
    write_jsonl("1.jsonl", [early | {"pad": "." * 1000}] * 3000)
    write_jsonl("2.jsonl", [late | {"pad": ""}])
    tool.pack("1.jsonl", "2.jsonl")
    assert exported(tool)[-1] == late | {"pad": ""}
    assert types(stoker.open(tool.last)) == types(tool.pack("2.jsonl", "1.jsonl"))


def test_nan_and_infinity_pass_as_python_writes_them(tool):
    document = {"x": [math.nan, math.inf, -math.inf, 1.0], "s": 'NaN \\" Infinity'}
    pack(tool, [document])
    assert json.dumps(exported(tool)) == json.dumps([document])
    assert pack(tool, [document], "--cast", "x=string")[0]["x"].startswith("[NaN,Infinity,-Infinity,1")


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (1, "a", "a string, but it was a number"),
        (1, True, "a boolean"),
        ([1], 1, "was a list"),
        (2**53 + 1, 0.5, "round"),
        (-1, 2**63, "negative"),
    ],
)
def test_values_that_no_type_holds_are_refused_or_kept_as_text(tool, first, second, cause):
    write_jsonl("a.jsonl", [{"x": first, "y": 0}, {"x": second, "y": 1}])
    tool.refuse("a.jsonl", says=["a.jsonl", "line 2", '"x"', cause, "--cast x=string"])
    assert list(tool.pack("a.jsonl", "--cast", "x=string")["x"]) == [json.dumps(x).strip('"') for x in (first, second)]
    assert rows(tool.pack("a.jsonl", "--fields", "y")) == [{"y": 0}, {"y": 1}]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"a": 1', "not valid JSON"),
        (b'{"a": 1}{"a": 2}', "not valid JSON"),
        (b'{"a": 1NaN}', "not valid JSON"),
        (b'{"b": "\xe9"}', "UTF-8"),
        (b'{"b": "\\ud800"}', "surrogate"),
        (b'{"a": 123456789012345678901234567890}', "64 bits"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b'[{"a": 1}]', "jq -c '.[]'"),
        (b'{\n  "a": 1\n}', "goes on past its line"),
        (b'{"a": 1},', "ends with a comma"),
        (b"# note", '"# note"'),
    ],
)
@pytest.mark.parametrize("before", [1, 5000])
def test_a_bad_line_is_named(tool, line, cause, before):
    Path("a.jsonl").write_bytes((b'{"a": 1}' + b" " * 500 + b"\r\n") * before + b"\n" + line)
    tool.refuse("a.jsonl", says=["a.jsonl", f"line {before + 2}:", cause])


def test_a_dotted_key_cannot_hide_a_nested_one(tool):
    write_jsonl("a.jsonl", [{"a.b": 1}, {"a": {"b": 2}}])
    tool.refuse("a.jsonl", says=["a.jsonl", '"a.b"'])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf.jsonl", CLEAN.replace("\n", "\r\n").encode()),
        ("cr.jsonl", CLEAN.replace("\n", "\r").encode()),
        ("bom.jsonl", CLEAN.encode("utf-8-sig")),
        ("joined.jsonl", b"".join(line.encode("utf-8-sig") for line in CLEAN.splitlines(True))),
        ("blank.jsonl", ("\n \t\r\n" + CLEAN.replace("\n", "\n\n")).encode()),
        ("unended.jsonl", CLEAN.rstrip().encode()),
        ("UPPER.JSONL", CLEAN.encode()),
        ("mes données [1].ndjson", CLEAN.encode()),
        ("no-extension", CLEAN.encode()),
        ("a.JSONL.GZ", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.json.zst", zstandard.compress(CLEAN.encode())),
        ("a.jsonl.xz", lzma.compress(CLEAN.encode())),
        ("a.jsonl.bz2", bz2.compress(CLEAN.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_as_people_save_it_gives_the_clean_result(tool, name, content):
    Path(name).write_bytes(content)
    assert rows(tool.pack(name)) == [json.loads(line) for line in CLEAN.splitlines()]


def test_utf16_is_named(tool):
    Path("a.jsonl").write_text(CLEAN, "utf-16")
    tool.refuse("a.jsonl", says=["a.jsonl", "UTF-16"])


def test_every_dtype_exports_exactly(tool):
    row = {
        "half": np.array([0.1], ml_dtypes.bfloat16),
        "f": np.float32(0.1),
        "z": np.complex64(1 + 2j),
        "raw": b"\xff\0",
    }
    stoker.write("data", [row | {"none": np.zeros((2, 0)), "u": np.uint64(2**64 - 1), "s": "\x1b\\"}])
    assert exported(tool, "data") == [
        {"half": [float(row["half"][0])], "f": float(row["f"]), "z": [1, 2], "raw": "/wA=", "none": [[], []]}
        | {"u": 2**64 - 1, "s": "\x1b\\"}
    ]


def test_an_export_is_compressed_by_its_extension(tool):
    pack(tool, [{"a": {"b": 1, "c": 2}, "d": 3}])
    tool("export", tool.last, "-o", "a.jsonl.gz", "--fields", "a")
    assert gzip.decompress(Path("a.jsonl.gz").read_bytes()) == b'{"a":{"b":1,"c":2}}\n'


def test_empty_objects_come_back(tool):
    documents = [{"b": {}, "c": [{}, None], "d": {"e": {}}, "text": "{}"}, {"c": []}]
    pack(tool, documents)
    assert exported(tool) == documents


def test_an_append_cannot_change_how_the_earlier_rows_nest(tool, tmp_path):
    (tmp_path / "first.jsonl").write_text('{"a": {"b": [1]}}\n')
    (tmp_path / "second.jsonl").write_text('{"a": [{"b": 2}]}\n')
    tool("pack", "first.jsonl", "-o", "data")
    tool.fail("pack", "second.jsonl", "-o", "data", "--append", says=['"a.b"', "differs"])


@pytest.mark.parametrize("name", ["", "doc="])
@pytest.mark.parametrize(
    ("first", "later"),
    [
        ([{"b": 1}], []),
        ({"b": [True]}, None),
        ({"b": 1}, {}),
        (["x"], [None]),
        ([1], []),
        (0.5, 1),
        (2**63, 1),
        ([[1], [2, 3]], [[4]]),
        ([[1], [2, 3]], []),
        ([[1, 2]], []),
        ([{}], []),
        ([{"b": 1, "c": [["x"], []]}], [{"b": 2}]),
    ],
)
def test_appending_gives_what_packing_together_does(tool, first, later, name):
    write_jsonl("1.jsonl", [{"a": first, "only": 1}])
    write_jsonl("2.jsonl", [{"a": later}])
    together = tool.pack(name + "1.jsonl", name + "2.jsonl")
    tool("pack", name + "1.jsonl", "-o", "data")
    tool("pack", name + "2.jsonl", "-o", "data", "--append")
    assert (stoker.open("data").schema, rows(stoker.open("data"))) == (together.schema, rows(together))


@pytest.mark.parametrize("seed", range(5))
def test_random_documents_come_back_when_appended_one_by_one(tool, seed):
    rng = random.Random(seed)
    makers = {f"k{number}": random_maker(rng, 3) for number in range(12)}
    documents = [{key: make() for key, make in makers.items()} for _ in range(200)]
    pack(tool, documents)
    for document in documents[:10]:
        write_jsonl("one.jsonl", [document])
        tool("pack", "one.jsonl", "-o", tool.last, "--append")
    assert exported(tool) == documents + documents[:10]


def test_an_append_does_not_round_to_fit(tool):
    pack(tool, [{"a": 0.5}])
    write_jsonl("2.jsonl", [{"a": 2**53 + 1}])
    tool.fail("pack", "2.jsonl", "-o", tool.last, "--append", says=['"a"', "float64"])


def test_parts_that_give_a_key_different_forms_export_together(tool):
    parts = [{"a": [], "b": None}, {"a": [{"x": 1}], "b": {"y": 2}}, {"a": [{"x": {"deep": 3}}]}]
    with stoker.Writer("data") as writer:
        for document in parts:
            writer.extend(pack(tool, [document]))
    assert exported(tool, "data") == [{"a": []}, *parts[1:]]


def test_two_values_for_one_key_are_not_exported(tool):
    pack(tool, [{"a": {"b": 1}}])
    stoker.write("data", stoker.Dataset.zip([stoker.open(tool.last), stoker.write("flat", {"a": [2]})]))
    tool.fail("export", "data", "-o", "back.jsonl", says=["row 0", 'two fields need the key "a"'])


@pytest.mark.parametrize("dtype", ["float32", "int32", "int4", "bytes"])
@pytest.mark.parametrize("later", [[], [{"b": 2}], [{"b": 2}] * 3])
def test_an_append_may_leave_out_a_member_of_any_dtype(tool, dtype, later):
    write_jsonl("1.jsonl", [{"a": [{"b": 1, "c": "x" if dtype == "bytes" else 1}]}])
    write_jsonl("2.jsonl", [{"a": later}])
    tool("pack", "1.jsonl", "-o", "data", "--cast", f"a.c={dtype}")
    tool("pack", "2.jsonl", "-o", "data", "--append")
    row = stoker.open("data")[1]
    assert row["a.b"].tolist() == [2] * len(later)
    assert list(row["a.c"]) == [b"" if dtype == "bytes" else 0] * len(later)
    assert list(row.get("a.c.valid", [])) == [False] * len(later)


def test_an_append_that_lacks_the_first_cast_is_told_of_it(tool):
    write_jsonl("1.jsonl", [{"a": 1}])
    tool("pack", "1.jsonl", "-o", "data", "--cast", "a=int8")
    tool.fail("pack", "1.jsonl", "-o", "data", "--append", says=['cast "a" to int8', "--cast"])


def test_an_append_with_no_field_is_refused(tool):
    pack(tool, [{"a": 1}])
    write_jsonl("2.jsonl", [{}])
    tool.fail("pack", "2.jsonl", "-o", tool.last, "--append", says=["no field"])


@pytest.mark.parametrize(("cast", "dtype"), [([], "float64"), (["--cast", "a=int64"], "int64")])
def test_a_key_with_no_value_yet_is_float64_unless_cast(tool, cast, dtype):
    write_jsonl("1.jsonl", [{"a": []}])
    write_jsonl("2.jsonl", [{"a": [7]}])
    tool("pack", "1.jsonl", "-o", "data", *cast)
    tool("pack", "2.jsonl", "-o", "data", "--append")
    value = stoker.open("data")[1]["a"]
    assert (value.tolist(), value.dtype) == ([7], dtype)
