"""Arrow streams of other libraries than pyarrow."""

import numpy as np
import pandas
import polars

import datasets


def test_a_pandas_frame_goes_in_and_out(write):
    frame = pandas.DataFrame({"n": [1, 2], "kind": pandas.Categorical(["a", "b"]), "x": pandas.array([None, 0.5])})
    data = write(frame)
    assert list(data) == [{"n": 1, "kind": "a"}, {"n": 2, "kind": "b", "x": 0.5}]
    assert pandas.DataFrame.from_arrow(data)["kind"].tolist() == ["a", "b"]


def test_a_polars_frame_goes_in_and_out(write):
    columns = {"text": ["a text of more than twelve bytes", None], "tokens": [[1, 2], []], "at": [{"x": 1}, {"x": 2}]}
    frame = polars.DataFrame(columns).with_columns(nothing=None, kind=polars.lit("a", polars.Categorical))
    assert polars.DataFrame(write(frame)).to_dicts() == frame.to_dicts()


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
