"""Arrow streams of other libraries than pyarrow."""

import json

import numpy as np
import pandas
import polars
import pytest
import stoker

import datasets


def test_a_pandas_frame_goes_in_and_out(write):
    frame = pandas.DataFrame({"n": [1, 2], "kind": pandas.Categorical(["a", "b"]), "x": pandas.array([None, 0.5])})
    data = write(frame)
    assert list(data) == [{"n": 1, "kind": "a"}, {"n": 2, "kind": "b", "x": 0.5}]
    assert pandas.DataFrame.from_arrow(data)["kind"].tolist() == ["a", "b"]


def test_a_polars_frame_goes_in_and_out(write):
    columns = {"text": ["a text of more than twelve bytes", None], "tokens": [[1, 2], []], "at": [{"x": 1}, {"x": 2}]}
    frame = polars.DataFrame(columns).with_columns(nothing=None, kind=polars.lit("a", polars.Categorical))
    assert polars.DataFrame(write(frame)).to_dicts() == frame.drop("nothing").to_dicts()


def test_a_hugging_face_dataset_is_written_in_its_own_order(write):
    images = np.arange(60, dtype=np.uint8).reshape(10, 2, 3)
    features = datasets.Features(
        image=datasets.Array2D((2, 3), "uint8"), label=datasets.ClassLabel(10), text=datasets.Value("string")
    )
    source = datasets.Dataset.from_dict({"image": images, "label": range(10), "text": list("abcdefghij")}, features)
    source = source.shuffle(seed=0).select(range(7))
    for data in (write(source), write(source.to_iterable_dataset())):
        assert data["label"].tolist() == list(source["label"])
        assert data["text"] == list(source["text"])
        assert np.array_equal(data["image"], images[data["label"]])


@pytest.mark.parametrize(
    "column",
    [
        pandas.Series([2**53 + 1, None], dtype="Int64"),
        pandas.array([1, None]),
        pandas.Categorical([1, None]),
        polars.Series([2**53 + 1, None]),
        polars.Series([[1], [None]]),
    ],
)
def test_nulls_in_a_series_never_become_nan(write, column):
    with pytest.raises(stoker.Error, match=r"'x'.*nulls into NaN"):
        write({"x": column})


def test_a_nan_in_a_series_is_a_number(write):
    for series in (pandas.Series, polars.Series):
        assert np.isnan(write({"x": series([np.nan, 1.0])})["x"]).tolist() == [True, False]


def test_the_row_numbers_of_a_frame_are_no_field_but_other_indexes_are(write):
    frame = pandas.DataFrame({"n": [5, 6, 7], "id": [1, 9, 4]}).iloc[[2, 0, 1]]
    assert list(write(frame).schema) == ["n", "id"]
    assert write(frame.set_index("id"))["id"].tolist() == [4, 1, 9]
    assert write(frame.set_axis(pandas.RangeIndex(7, 10, name="key")))["key"].tolist() == [7, 8, 9]
    assert write(frame.set_axis(list("abc")))["__index_level_0__"] == list("abc")


def test_a_hugging_face_transform_and_choice_of_columns_apply(write):
    source = datasets.Dataset.from_dict({"a": [1, 2], "b": [3, 4]})
    assert list(write(source.with_transform(lambda rows: {"c": [10 * a for a in rows["a"]]}))) == [{"c": 10}, {"c": 20}]
    assert list(write(source.with_format("numpy", columns=["b"]))) == [{"b": 3}, {"b": 4}]
    assert list(write(source.with_format(columns=["b"], output_all_columns=True)).schema) == ["a", "b"]
    lists = datasets.Dataset.from_dict({"a": [[1, 2]]})
    assert write(lists.with_format("numpy", dtype=np.int8))["a"].dtype == np.int8
    with pytest.raises(stoker.Error, match=r"splits \['train'\]; pick one"):
        write(datasets.DatasetDict(train=source))


def test_a_frame_as_one_field_is_never_cast(write):
    with pytest.raises(stoker.Error, match="one dtype"):
        write({"x": pandas.DataFrame({"a": [2**53 + 1], "b": [0.5]})})
    with pytest.raises(stoker.Error, match="one dtype"):
        write({"x": pandas.DataFrame({"a": [2**53 + 1], "b": [0.5]}, dtype="category")})
    with pytest.raises(stoker.Error, match="structs"):
        write({"x": polars.Series([{"a": 2**53 + 1, "b": 0.5}])})
    assert write({"x": pandas.DataFrame({"a": [2**53 + 1], "b": [5]})})[0]["x"].tolist() == [2**53 + 1, 5]


def test_the_transform_of_a_subclass_of_a_hugging_face_dataset_applies(write):
    class Own(datasets.Dataset):
        pass

    source = Own.from_dict({"a": [1, 2]}).with_transform(lambda rows: {"a": [10 * a for a in rows["a"]]})
    assert write(source)["a"].tolist() == [10, 20]


def test_a_hugging_face_dataset_keeps_its_class_names_when_empty_or_recast(write):
    def labels(*names):
        return datasets.Dataset.from_dict({"y": [0, 1]}).cast_column("y", datasets.ClassLabel(names=list(names)))

    assert write(labels("a", "b").filter(lambda row: False)).schema == write(labels("a", "b")).schema
    recast = labels("a", "b").to_iterable_dataset().cast_column("y", datasets.ClassLabel(names=["p", "q"]))
    assert json.loads(write(recast).metadata["huggingface"])["info"]["features"]["y"]["names"] == ["p", "q"]


def test_hugging_face_images_that_are_files_are_stored(write, tmp_path):
    (tmp_path / "cat.png").write_bytes(b"pixels")
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=["cat"]))
    source = datasets.Dataset.from_dict({"image": [str(tmp_path / "cat.png"), None], "label": [0, 0]}, features)
    for data in (write(source), write(source.to_iterable_dataset())):
        assert data["image.bytes"] == [b"pixels", None]
        assert b'"cat"' in data.metadata["huggingface"]
    assert "label" in write(source.select([])).schema


def test_a_hugging_face_stream_that_makes_no_tables_says_what_does(write):
    source = datasets.IterableDataset.from_generator(lambda: iter([{"y": None}, {"y": "s"}]))
    with pytest.raises(stoker.Error, match=r"iter\(data\)"):
        write(source)
    assert write(iter(source))["y"] == [None, "s"]


@pytest.mark.parametrize(
    "frame", [polars.DataFrame({"x": [object()]}), pandas.DataFrame({"x": pandas.period_range("2020", periods=2)})]
)
def test_objects_and_periods_are_refused(write, frame):
    with pytest.raises(stoker.Error, match=r"'x'.*cannot be stored"):
        write(frame)
