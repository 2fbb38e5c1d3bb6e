import pickle
from unittest import mock

import numpy as np
import pytest
import stoker


@pytest.mark.parametrize(
    "key",
    [
        slice(3, 9),
        slice(None, None, -7),
        slice(-5, 1000),
        slice(5, 2),
        [5, 1, -1, 5],
        [],
        range(2, 20, 3),
        range(-3, 2),
        np.array([7, 2], np.uint8),
        np.arange(100) % 9 == 0,
    ],
    ids=lambda key: str(key)[:24],
)
def test_rows_are_chosen_as_numpy_chooses_them(data, columns, key):
    assert np.array_equal(data[key]["image"], columns["image"][key])
    assert data[key].indices.tolist() == data.take(key)["label"].tolist() == columns["label"][key].tolist()


def test_a_row_lacks_what_it_was_written_without(data):
    assert list(data[-100]) == ["image", "label", "tokens", "text"]
    assert (data[np.int16(4)]["score"], data[np.array(4)]["text"]) == (4, "row 4")
    assert [row["label"] for row in data] == list(range(100))


@pytest.mark.parametrize("key", [100, -101, 2**70, [0, 100], [-101], np.array([2**64 - 1], np.uint64)])
def test_a_row_outside_is_an_index_error_and_a_stoker_error(data, key):
    with pytest.raises(IndexError) as raised:
        data[key]
    assert isinstance(raised.value, stoker.Error)


@pytest.mark.parametrize(
    "key", [1.5, [1.5], (1, 2), [[1]], [True, False], None, "missing", False, np.True_, np.array(True), np.array(1.5)]
)
def test_other_keys_are_refused(data, key):
    with pytest.raises(stoker.Error):
        data[key]


def test_rows_and_batches_are_writable_and_private(data, columns):
    for arrays in (data[1], data[[1]]):
        arrays["image"][:] = 0
    data[[1]]["tokens"][0][:] = 0
    assert np.array_equal(data[1]["image"], columns["image"][1])
    assert np.array_equal(data[1]["tokens"], columns["tokens"][1])


def test_a_view_is_read_only_copies_nothing_and_outlives_its_dataset(data_path, columns):
    data = stoker.open(data_path)
    image = data.view(-1)["image"]
    assert np.shares_memory(image, data.view(99)["image"])
    del data
    assert np.array_equal(image, columns["image"][99])
    with pytest.raises(ValueError):
        image.flags.writeable = True


def test_views_compose(data, columns):
    train, test = data.split([0.8, 0.2], seed=3)
    assert (len(train), len(test)) == (80, 20)
    joined = stoker.concat([test, train])
    assert sorted(joined["label"]) == list(range(100))
    zipped = stoker.zip([joined.select("text"), joined.select(["label"])])
    assert all(row == {"text": f"row {row['label']}", "label": row["label"]} for row in zipped)
    assert data.lengths("tokens").tolist() == [len(tokens) for tokens in columns["tokens"]]


def test_windows_and_packed_rows_hold_the_tokens(data, columns):
    stream = np.concatenate(columns["tokens"])
    windows = np.lib.stride_tricks.sliding_window_view(stream, 9)[::4]
    assert np.array_equal(data.windows("tokens", 9, stride=4)["tokens"], windows)
    packed = data.packed("tokens", 16, pad=-1)[:]
    assert np.array_equal(packed["tokens"] == -1, packed["segment_ids"] == 0)
    assert sorted(packed["tokens"][packed["tokens"] != -1]) == sorted(stream)


def test_a_view_pickles_as_its_recipe(data):
    view = stoker.concat([data.split([0.5, 0.5], seed=1)[1].take([4, 2]), data.take(slice(90, None))])
    for each in (view, stoker.zip([view.select("label")]), view.windows("tokens", 3), view.packed("tokens", 8)):
        pickled = pickle.dumps(each)
        assert len(pickled) < 1500
        assert pickle.dumps(list(pickle.loads(pickled))) == pickle.dumps(list(each))


def test_a_pickle_keeps_its_snapshot_or_says_that_it_is_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(stoker.write("data", {"x": [[1], [2]]}))
    monkeypatch.chdir("/")
    stoker.write(tmp_path / "data", {"x": [[3, 4]], "new": [1]}, mode="append")
    assert [row["x"].tolist() for row in pickle.loads(pickled)] == [[1], [2]]
    stoker.write(tmp_path / "data", {"x": [[5], [6]]}, mode="overwrite")
    with pytest.raises(stoker.Error, match="no longer"):
        pickle.loads(pickled)


def test_errors_carry_a_code_through_a_pickle(tmp_path):
    with pytest.raises(stoker.Error, match="missing") as raised:
        stoker.open(tmp_path / "missing")
    assert pickle.loads(pickle.dumps(raised.value)).code == "not_found"


def test_reprs_show_the_types(data):
    assert "100 rows: {'image': uint8[4,6,3], 'label': int64, 'tokens': int32[?]" in repr(data)
    assert repr(data.select(["label", "text"])[:3]) == "Batch({'label': int64[3], 'text': list of 3})"
    assert "batch_size=8" in repr(stoker.Loader(data, 8)) and "13 steps" in repr(stoker.Loader(data, 8))


def test_a_view_reads_only_the_fields_that_are_used(write, tmp_path):
    write([{"sound": np.full(50_000, 1, np.uint8), "damaged": np.full(50_000, 2, np.uint8)}])
    (shard,) = tmp_path.glob("*/*.shard")
    stored = bytearray(shard.read_bytes())
    stored[stored.index(b"\2" * 50_000) + 25_000] = 3
    shard.write_bytes(stored)
    row = stoker.open(shard.parent).view(0)
    assert list(row) == ["sound", "damaged"]
    assert row["sound"].sum() == 50_000
    with pytest.raises(stoker.Error, match="checksum"):
        row["damaged"]


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda data: data.windows("tokens", 8, stride=0), "stride must be at least 1"),
        (lambda data: data.windows("tokens", 8.0), "length must be an integer"),
        (lambda data: data.packed("tokens", 8.0), "length must be an integer"),
        (lambda data: data.split([0.5, 0.5], seed=None), "seed must be an integer"),
        (lambda data: data.split([0.5, 0.5], seed=-1), "seed must be at least 0"),
        (lambda data: data.take({1, 2}), "list of integers, not a set"),
        (lambda data: data[data["text"] == "row 3"], r"compare np\.array"),
        (lambda data: data.batch([0], pad={"tokens": None}), "pad cannot be.*needs a number"),
        (lambda data: data.view(True), "True is no row"),
        (lambda data: data.split({0.25: 1, 0.75: 2}), "each part, not a dict"),
        (lambda data: data.batch([0], pad=0), "pad cannot be 0; it is a dict"),
        (lambda data: data.batch([0], flat="tokens"), "flat cannot be.*it is a list"),
        (lambda data: stoker.Loader(data, weights=1), "weights needs.*each row"),
        (lambda data: stoker.Loader(stoker.Mixture([data, data], {0: 0.9, 1: 0.1})), "each source, not a dict"),
        (lambda data: data.select([]), "at least one field"),
        (lambda data: stoker.Loader(data).set_epoch(1.0), "epoch must be an integer"),
        (lambda data: stoker.Loader(data, weights=np.ones(100), epoch_size=0), "epoch_size must be at least 1"),
    ],
)
def test_a_bad_argument_is_named(data, call, complaint):
    with pytest.raises(stoker.Error, match=complaint):
        call(data)


def test_no_fields_does_not_mean_all(data_path):
    with pytest.raises(stoker.Error, match="at least one field"):
        stoker.open(data_path, fields=[])


def test_a_split_deals_the_rows_once_for_all_parts(data):
    data._native = mock.Mock(wraps=data._native)
    assert [len(part) for part in data.split([0.25] * 4)] == [25] * 4
    assert data._native.split.call_count == 1


@pytest.mark.parametrize("row", [{"x": np.arange(5), "y": 1}, {"x": np.arange(3)}, {"x": np.arange(3), "y": 1, "z": 2}])
def test_a_pickle_keeps_its_schema_through_an_append(tmp_path, row):
    data = stoker.write(tmp_path / "data", {"x": np.arange(60).reshape(20, 3), "y": np.arange(20)})
    pickled = pickle.dumps(data)
    assert stoker.write(tmp_path / "data", [row], mode="append", metadata={"note": "new"}).schema != data.schema
    for copy in (pickle.loads(pickled), pickle.loads(pickle.dumps(pickle.loads(pickled)))):
        assert (len(copy), copy.schema, copy.metadata) == (20, data.schema, {})
        assert np.array_equal(copy[:]["x"], data["x"])


def test_a_dataset_that_is_dropped_frees_its_dictionaries(write, run_python):
    write({"x": [np.arange(row % 400, dtype=np.int32) for row in range(5000)]}, compress="zstd")
    run_python("""
        import os, stoker
        assert "dictionary" in stoker.info("data0").fields["x"].encodings[0]

        def resident_after_opening():
            for _ in range(1000):
                stoker.open("data0")[1]
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        before = resident_after_opening()
        assert resident_after_opening() - before < 5e6
    """)
