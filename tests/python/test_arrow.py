import decimal
import json

import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import stoker
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

LEAVES = [
    (pa.bool_(), st.booleans()),
    (pa.int8(), st.integers(-128, 127)),
    (pa.uint64(), st.integers(0, 2**64 - 1)),
    (pa.float32(), st.floats(width=32, allow_nan=False)),
    (pa.float16(), st.floats(width=16, allow_nan=False)),
    (pa.binary(2), st.binary(min_size=2, max_size=2)),
    (pa.dictionary(pa.int16(), pa.string()), st.sampled_from(["a", "bb", ""])),
    *((kind, st.text(max_size=20)) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind, st.binary(max_size=20)) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())),
]


@st.composite
def types(draw, depth=3):
    """An Arrow type, and its values. A struct whose members are all null would come back as null."""
    form = draw(st.sampled_from(["leaf", "list", "fixed", "struct"] if depth else ["leaf"]))
    if form == "leaf":
        kind, values = draw(st.sampled_from(LEAVES))
        return kind, st.none() | values
    kind, values = draw(types(depth - 1))
    if form == "list":
        make = draw(st.sampled_from([pa.list_, pa.large_list, pa.list_view, pa.large_list_view]))
        return make(kind), st.none() | st.lists(values, max_size=3)
    if form == "fixed":
        return pa.list_(kind, 2), st.lists(values, min_size=2, max_size=2)
    return pa.struct({"a": kind, "n": pa.int32()}), st.fixed_dictionaries({"a": values, "n": st.integers(0, 9)})


def exported(data):
    table = pa.table(data)
    table.validate(full=True)
    return table


@settings(max_examples=250, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(source=st.data())
def test_random_nested_columns_go_in_and_come_out_the_same(write, source):
    kind, values = source.draw(types())
    chunks = source.draw(st.lists(st.lists(values, max_size=6), max_size=3))
    table = pa.table({"x": pa.chunked_array([pa.array(chunk, kind)[1:] for chunk in chunks], kind)})
    assert exported(write(table)).to_pylist() == table.to_pylist()


def test_nested_columns_become_these_fields(write):
    table = pa.table(
        {
            "n": [1, None],
            "meta": [{"id": 1, "tags": ["a"]}, None],
            "objects": [[{"class": 1}, {"class": 2}], []],
            "jagged": [[[1, 2], [3]], [[], None]],
            "holes": [[1.5, None], [2.5]],
            "point": pa.array([None, [1, 2]], pa.list_(pa.int8(), 2)),
        }
    )
    data = write(table)
    assert [{name: np.array(value).tolist() for name, value in row.items()} for row in data] == [
        {"n": 1, "meta.id": 1, "meta.tags": ["a"], "objects.class": [1, 2], "jagged": [1, 2, 3]}
        | {"jagged.lengths": [2, 1], "holes": [1.5, 0], "holes.valid": [True, False]},
        {"objects.class": [], "jagged": [], "jagged.lengths": [0, 0], "jagged.lengths.valid": [True, False]}
        | {"holes": [2.5], "point": [1, 2]},
    ]
    assert exported(data).to_pylist() == table.to_pylist()
    assert exported(data.select("jagged")).to_pydict() == {"jagged": [[1, 2, 3], []]}


def test_rows_that_were_packed_from_json_come_out_nested(tmp_path):
    rows = [{"a": {"b": [[1, 2], [3]]}, "c": [{"d": 1.5}]}, {"a": {"b": [[]]}, "c": []}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert exported(stoker.pack(tmp_path / "rows.jsonl", tmp_path / "data")).to_pylist() == rows


def test_a_map_is_a_list_of_keys_and_one_of_values(write):
    row = write(pa.table({"m": pa.array([[("a", 1), ("b", 2)]], pa.map_(pa.string(), pa.int8()))}))[0]
    assert (row["m.key"].tolist(), row["m.value"].tolist()) == (["a", "b"], [1, 2])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_tensors_keep_their_shape_and_order(write, order):
    # Dimension i is the stored dimension order[i]. pyarrow's own conversions to and from NumPy get that wrong.
    stored = np.arange(120, dtype=np.int16).reshape(5, 2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.int16(), (2, 3, 4), permutation=order)
    tensors = kind.wrap_array(pa.FixedSizeListArray.from_arrays(stored.ravel(), 24))
    assert np.array_equal(write(pa.table({"x": tensors}).slice(1))["x"], [row.transpose(order) for row in stored[1:]])


def test_tensors_of_varying_shape_keep_it(write):
    kind = pa.struct({"data": pa.list_(pa.int8()), "shape": pa.list_(pa.int32(), 2)})
    tag = {"ARROW:extension:name": "arrow.variable_shape_tensor", "ARROW:extension:metadata": "{}"}
    rows = [None, {"data": [1, 2], "shape": [1, 2]}, None, {"data": [3, 4, 5], "shape": [3, 1]}]
    table = pa.table([pa.array(rows, kind)], schema=pa.schema([pa.field("x", kind, metadata=tag)])).slice(1)
    assert [x if x is None else x.tolist() for x in write(table)["x"]] == [[[1, 2]], None, [[3], [4], [5]]]


def test_a_dataset_goes_through_arrow_unchanged(data, write):
    images = write({"ragged": [np.full((1 + row % 3, 1 + row % 2, 3), row, np.uint8) for row in range(100)]})
    both = stoker.zip([data, images])
    table = exported(both)
    assert table["image"][7].as_py() == data[7]["image"].tolist()
    assert write(table).fingerprint == both.fingerprint


def test_parquet_and_csv_stream_in_batches(write, tmp_path):
    table = pa.table({"n": np.arange(200_000), "word": ["a", "b"] * 100_000}, metadata={"origin": "test"})
    pyarrow.parquet.write_table(table, tmp_path / "table.parquet", row_group_size=30_000)
    pyarrow.csv.write_csv(table, tmp_path / "table.csv")
    from_parquet = write(pyarrow.parquet.ParquetFile(tmp_path / "table.parquet").iter_batches())
    assert from_parquet.metadata["origin"] == b"test"
    assert from_parquet.fingerprint == write(pyarrow.csv.open_csv(tmp_path / "table.csv")).fingerprint
    batches = list(pa.RecordBatchReader.from_stream(from_parquet))
    assert len(batches) > 1
    assert pa.Table.from_batches(batches).to_pydict() == table.to_pydict()


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (pa.array([0], pa.timestamp("s")), '"bad".*date'),
        (pa.array([decimal.Decimal(1)]), '"bad".*decimal'),
        (pa.array([[{"when": 0}]], pa.list_(pa.struct({"when": pa.date32()}))), '"bad.when"'),
    ],
)
def test_a_column_of_an_unsupported_type_is_named(write, column, name):
    with pytest.raises(stoker.Error, match=name):
        write(pa.table({"good": [1], "bad": column}))


def test_a_field_that_arrow_cannot_hold_is_named(write):
    with pytest.raises(stoker.Error, match='"x" is bfloat16'):
        pa.table(write({"x": np.zeros(2, ml_dtypes.bfloat16)}))


def test_a_stream_that_fails_publishes_nothing(tmp_path):
    def batches():
        yield pa.record_batch({"x": [1]})
        raise OSError("the disk is gone")

    with pytest.raises(stoker.Error, match=r"row 1.*the disk is gone"):
        stoker.write(tmp_path / "new", pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))
    assert list(tmp_path.iterdir()) == []


def test_indices_and_lengths_that_point_outside_are_refused(write, tmp_path):
    broken = pa.DictionaryArray.from_arrays(pa.array([5]), pa.array(["a"]), safe=False)
    with pytest.raises(stoker.Error, match=r'"x".*past'):
        write(pa.table({"x": broken}))
    stoker.write(tmp_path / "jagged", pa.table({"x": [[[1], [2, 3]]]}))
    data = stoker.write(tmp_path / "jagged", [{"x": [1], "x.lengths": [100]}], mode="append")
    with pytest.raises(OSError, match="does not agree"):
        pa.table(data)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**53 + 1, None, 3]),
        pa.array([0.5, None]),
        pa.chunked_array([[1], [None, 3]]),
        pa.array([[1, 2], [None]]),
        pa.array([1, None]).dictionary_encode(),
        pa.chunked_array([[1, None, 3]]).dictionary_encode(),
        pa.table({"a": pa.array(["a", None]).dictionary_encode()}),
        pa.array([[1, 2], None], pa.fixed_shape_tensor(pa.int8(), [2])),
        pa.array([[1, None]], pa.fixed_shape_tensor(pa.int8(), [2])),
    ],
)
def test_nulls_in_a_lone_array_never_become_nan(write, column):
    for form in ({"x": column}, [{"x": column}]):
        with pytest.raises(stoker.Error, match=r"x.*nulls into NaN"):
            write(form)


@pytest.mark.parametrize(
    "column",
    [
        pa.table({"a": [2**62 + 1], "b": [0.5]}),
        pa.record_batch({"a": [1], "b": [0.5]}),
        pa.array([[{"a": 1}]]),
        pa.array([{"a": 1}, {"a": None}]),
    ],
)
def test_a_lone_table_or_struct_is_never_cast(write, column):
    with pytest.raises(stoker.Error, match=r"'x'.*NumPy would (cast|lose)"):
        write({"x": column})


def test_a_lone_column_keeps_its_null_categories_and_its_tensors(write):
    kinds = pa.chunked_array([pa.array(chunk).dictionary_encode() for chunk in (["cat", None], ["dog"])])
    images = np.arange(18, dtype=np.uint8).reshape(3, 2, 3)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(images)
    data = write({"kind": kinds, "whole": tensors, "chunks": pa.chunked_array([tensors[:1], tensors[1:]])})
    assert data["kind"] == ["cat", None, "dog"]
    assert data["whole"].tolist() == data["chunks"].tolist() == images.tolist()
    kind = pa.fixed_shape_tensor(pa.bool_(), [1, 2, 3], permutation=[2, 0, 1])
    masks = kind.wrap_array(pa.array([[True, False] * 3], kind.storage_type))
    assert write({"x": masks})["x"].tolist() == write(pa.table({"x": masks}))["x"].tolist()


def test_a_lone_array_that_numpy_can_hold_is_kept(write):
    data = write({"n": pa.array([2**53 + 1, 3]), "x": pa.array([np.nan, 1]), "text": pa.array([None, "a"])})
    assert (data["n"].tolist(), data["text"]) == ([2**53 + 1, 3], [None, "a"])
    assert np.isnan(data["x"]).tolist() == [True, False]


@pytest.mark.parametrize("values", [[None, "a"], ["a", None], [None, [1]], [[1], []], [["a"], [], [None]]], ids=str)
def test_the_null_type_takes_the_type_of_its_field(write, values):
    assert exported(write([pa.table({"x": [value]}) for value in values]))["x"].to_pylist() == values


def test_a_schema_gives_a_type_to_empty_lists_that_come_first(write):
    data = write([pa.table({"x": [[]]}), pa.table({"x": [[1]]})], schema={"x": "int64[?]"})
    assert [x.tolist() for x in data["x"]] == [[], [1]]


@pytest.mark.parametrize("form", [dict, pa.table])
def test_a_field_joins_the_schema_with_its_first_value(tmp_path, write, form):
    nothing = form({"x": [None, None]})
    assert stoker.write(tmp_path / "later", nothing).schema == {}
    assert stoker.write(tmp_path / "later", form({"x": ["a"]}), "append")["x"] == [None, None, "a"]
    assert write(nothing, schema={"x": "optional string"})["x"] == [None, None]


def test_tables_from_hugging_face_join_unless_their_classes_differ(tmp_path):
    def table(names, fingerprint, **features):
        about = {"info": {"features": {"label": {"names": names}, **features}}, "fingerprint": fingerprint}
        return pa.table({"label": [0]}, metadata={"huggingface": json.dumps(about)})

    stoker.write(tmp_path / "data", table(["cat"], "1"))
    assert len(stoker.write(tmp_path / "data", table(["cat"], "2", more={"dtype": "int8"}), "append")) == 2
    stoker.write(tmp_path / "part", table(["cat"], "4"))
    assert len(stoker.merge([tmp_path / "data", tmp_path / "part"], tmp_path / "merged")) == 3
    with pytest.raises(stoker.Error, match=r"huggingface.*differs"):
        stoker.write(tmp_path / "data", table(["ant"], "3"), "append")


def test_a_later_table_does_not_nest_the_earlier_rows(tmp_path):
    stoker.write(tmp_path / "data", [{"a": {"b": [1, 2]}}])
    both = stoker.write(tmp_path / "data", pa.table({"a": [[{"b": 3}, {"b": 4}]]}), "append")
    assert pa.table(both).to_pylist() == [{"a.b": [1, 2]}, {"a.b": [3, 4]}]


def test_a_join_keeps_only_the_metadata_that_is_true_of_all_its_rows(tmp_path):
    first = stoker.write(tmp_path / "1", pa.table({"a": [{"b": [1, 2]}]}), metadata={"classes": "cat", "v": "1"})
    second = stoker.write(tmp_path / "2", pa.table({"a": [[{"b": 3}]]}), metadata={"classes": "ant", "v": "1"})
    joined = stoker.concat([first, second, first])
    assert joined.metadata == {"v": b"1"}
    assert pa.table(joined).to_pylist() == [{"a.b": [1, 2]}, {"a.b": [3]}, {"a.b": [1, 2]}]
    assert pa.table(stoker.concat([first, first])).to_pylist() == [{"a": {"b": [1, 2]}}] * 2
