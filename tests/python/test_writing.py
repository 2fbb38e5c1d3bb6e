import threading

import numpy as np
import pytest
import stoker


def test_a_block_that_raises_publishes_nothing(tmp_path):
    with pytest.raises(KeyError), stoker.Writer(tmp_path / "new") as writer:
        writer.append({"x": 1})
        raise KeyError
    assert list(tmp_path.iterdir()) == []


def test_a_failed_overwrite_keeps_the_old_rows(tmp_path):
    def rows():
        yield {"x": 5}
        raise KeyError

    stoker.write(tmp_path, {"x": [1, 2]})
    with pytest.raises(KeyError):
        stoker.write(tmp_path, rows(), mode="overwrite")
    assert stoker.open(tmp_path)["x"].tolist() == [1, 2]


def test_modes_create_append_and_overwrite(tmp_path):
    stoker.write(tmp_path, {"x": [1]})
    with pytest.raises(stoker.Error) as raised:
        stoker.write(tmp_path, {"x": [2]})
    assert raised.value.code == "already_exists"
    assert stoker.write(tmp_path, {"x": [2]}, mode="append")["x"].tolist() == [1, 2]
    assert stoker.write(tmp_path, {"x": [3]}, mode="overwrite")["x"].tolist() == [3]


def test_a_writer_that_is_dropped_publishes_nothing_and_frees_the_folder(tmp_path):
    stoker.Writer(tmp_path / "data").append({"x": 1})
    assert len(stoker.write(tmp_path / "data", {"x": [1, 2]})) == 2


@pytest.mark.parametrize(
    ("first", "misfit"),
    [
        (1, 1.5),
        (1, 2**63),
        (1, 2**64),
        (1, True),
        (1, "1"),
        (1, [1]),
        (1, np.int32(1)),
        (1, object()),
        (True, 1),
        (0.5, 2**53 + 1),
        (0.5, 1j),
        ("a", b"a"),
        ("a", "\ud800"),
        (np.uint8(1), 256),
        (np.uint8(1), -1),
        (np.float32(1), 0.1),
        (np.float32(1), np.float64(1)),
        ([1], [1, "a"]),
        ([1], [1, None]),
        ([1], [{"a": 1}]),
        ([1], [np.int64(1), np.float32(1)]),
        ([1], np.ma.array([1, 2], mask=[False, True])),
        ([1], np.zeros(1, "datetime64[s]")),
        ([[1]], [[1, 2], [3]]),
    ],
)
def test_a_value_that_does_not_fit_names_its_row_and_the_writer_goes_on(tmp_path, first, misfit):
    with stoker.Writer(tmp_path) as writer:
        writer.extend([{"x": first}] * 2)
        with pytest.raises(stoker.Error, match='row 2, field "x"'):
            writer.append({"other": 1, "x": misfit})
        with pytest.raises(stoker.Error, match='row 3, field "x"'):
            writer.extend({"x": [first, misfit]})
        writer.append({"x": first})
    assert len(stoker.open(tmp_path)) == 3
    assert list(stoker.open(tmp_path).schema) == ["x"]


def test_python_numbers_take_the_dtype_of_a_declared_field(write):
    schema = {"label": "uint8", "x": "float32", "tokens": stoker.Field(np.int16, (None,)), "note": "optional string"}
    data = write([{"label": 3, "x": 0.1, "tokens": []}, {"label": 4, "x": 1, "tokens": [7]}], schema=schema)
    assert [str(field) for field in data.schema.values()] == ["uint8", "float32", "int16[?]", "optional string"]
    assert data["x"].tolist() == [np.float32(0.1), 1]
    with pytest.raises(stoker.Error, match=r"row 0.*1e\+300 does not fit float32"):
        write({"x": [1e300]}, schema={"x": "float32"})


def test_a_list_column_gets_the_dtype_that_holds_all_of_it(write):
    data = write({"x": [1, None, 2.5], "tokens": [[], [1, 2], [3]]})
    assert [str(field) for field in data.schema.values()] == ["optional float64", "int64[?]"]


def test_an_empty_list_takes_the_rank_of_its_field(write):
    box = [[1.0, 2.0, 3.0, 4.0]]
    for data in (
        write({"x": [[], box, []]}),
        write({"x": [[], np.array(box), []]}),
        write([{"x": []}, {"x": box}, {"x": []}], schema={"x": "float32[?,4]"}),
    ):
        assert [x.shape for x in data["x"]] == [(0, 4), (1, 4), (0, 4)]
    assert write([{"x": box}, {"x": []}])[1]["x"].shape == (0, 4)


def test_lists_of_numpy_scalars_keep_their_dtype(write):
    rows = np.arange(6, dtype=np.int16).reshape(2, 3)
    for given in ([list(row) for row in rows], (list(row) for row in rows)):
        stored = write({"x": given})["x"]
        assert (stored.dtype, stored.tolist()) == (np.int16, rows.tolist())


def test_a_true_byte_is_stored_as_one(write):
    masks = np.array([[0, 255], [2, 1]], np.uint8)
    data = write({"x": masks.view(bool), "y": [None, masks[0].view(bool)]})
    assert (data["x"].view(np.uint8).tolist(), data[1]["y"].view(np.uint8).tolist()) == ([[0, 1], [1, 1]], [0, 1])
    assert write({"x": masks.view(bool)}).fingerprint == write({"x": masks > 0}).fingerprint
    assert masks[0, 1] == 255


def test_a_map_style_dataset_gives_as_many_rows_as_its_length(write):
    class First:
        def __init__(self, rows):
            self.rows = rows

        def __len__(self):
            return self.rows

        def __getitem__(self, row):
            return {"x": range(5)[row]}

    assert write(First(3))["x"].tolist() == [0, 1, 2]
    with pytest.raises(IndexError):
        write(First(6))
    with pytest.raises(stoker.Error, match="object gives no rows"):
        write(object())


def test_merge_says_that_it_takes_paths(tmp_path, data):
    with pytest.raises(stoker.Error, match="paths"):
        stoker.merge([data], tmp_path / "merged")


def test_dicts_become_dotted_names_however_they_are_given(write):
    rows = [{"a": {"b": 1, "c": {"d": "x"}}}, {"a": {"b": 2}}]
    forms = [rows, {"a": [row["a"] for row in rows]}, {"a": {"b": [1, 2], "c": {"d": ["x", None]}}}]
    for form in [*forms, {"a": np.array([row["a"] for row in rows])}]:
        assert list(write(form)) == [{"a.b": 1, "a.c.d": "x"}, {"a.b": 2}]


def test_a_buffer_that_the_caller_reuses_is_copied_at_once(write):
    def rows():
        buffer = np.zeros(3)
        for value in range(5):
            buffer[:] = value
            yield {"x": buffer}

    assert write(rows())["x"][:, 0].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"a": np.zeros(3), "b": [1, 2]}, "'b'.*2 rows.*'a' has 3"),
        ({"a": "text"}, "no rows"),
        ({"a": np.float32(1)}, "no rows"),
        ({"a.b": [1], "a": {"b": [2]}}, "'a.b'.*twice"),
        ({"a.b": [1], "a": [{"b": 2}]}, "'a.b'.*twice"),
        ({"a.b": [1], "a": iter([{"b": 2}])}, "'a.b'.*twice"),
        ({"a": iter([1, 2]), "b": iter([1])}, "'b'.*1 rows"),
        ({"a": iter([1, 2]), "b": [1, 2, 3]}, "'b'.*3 rows.*'a' has 2"),
        ({1: [1]}, "field name 1"),
        ({"a": {0: [1]}}, "'a'.*key 0"),
        ({"a": [{}, {}], "b": [1]}, "'b'.*1 rows.*'a' has 2"),
        ({"a": [None, object()]}, 'row 1, field "a".*type object'),
        ([{"a": np.float32(1)}, {"a": 0.1}], "to round it, name the field in `schema`"),
        ([(1, 2)], "row 0 is a tuple"),
        ([{"a": []}], "empty list"),
        (np.zeros(3), "name"),
    ],
)
def test_data_of_the_wrong_form_is_explained(write, given, complaint):
    with pytest.raises(stoker.Error, match=complaint):
        write(given)


def test_no_rows_still_keep_their_types(write):
    data = write({"x": np.empty((0, 3), np.int8)})
    assert (len(data), data.schema) == (0, {"x": stoker.Field("int8", (3,))})
    assert list(stoker.Loader(data, 4)) == []


def test_appended_rows_cannot_change_what_the_earlier_ones_mean(tmp_path):
    def labelled(name, classes, unit):
        with stoker.Writer(tmp_path / name, metadata={"classes": classes}) as writer:
            writer.append({"x": 1})
            writer.set_field_metadata("x", "unit", unit)
        return stoker.open(tmp_path / name)

    first = labelled("first", "cat dog", "m")
    for other, name in ((labelled("b", "ant bee", "m"), "classes"), (labelled("c", "cat dog", "s"), "unit")):
        with stoker.Writer(tmp_path / "first", "append") as writer, pytest.raises(stoker.Error, match=name):
            writer.extend(other)
        after = stoker.open(tmp_path / "first")
        assert (len(after), after.metadata, after.schema["x"].metadata) == (1, first.metadata, {"unit": b"m"})
    assert len(stoker.write(tmp_path / "first", first, "append")) == 2


def test_the_callers_metadata_wins_over_a_sources(tmp_path):
    source = stoker.write(tmp_path / "source", {"x": [1]}, metadata={"v": "1", "w": "1"})
    assert stoker.write(tmp_path / "copy", source, metadata={"v": "2"}).metadata == {"v": b"2", "w": b"1"}
    assert stoker.write(tmp_path / "copy", source, "append", metadata={"v": "3"}).metadata["v"] == b"3"
    assert len(stoker.merge(tmp_path / "source", tmp_path / "merged")) == 1


def test_metadata_is_kept_and_copied_with_a_view(tmp_path, write):
    with stoker.Writer(tmp_path / "first", metadata={"a": "é"}) as writer:
        writer.extend({"x": np.arange(1000)})
        writer.set_metadata("b", b"\xff")
        writer.set_field_metadata("x", "unit", "m")
    copy = write(stoker.open(tmp_path / "first").take(slice(None, None, -2)))
    assert copy["x"].tolist() == list(range(999, 0, -2))
    assert copy.metadata == {"a": "é".encode(), "b": b"\xff"}
    assert copy.schema["x"].metadata == {"unit": b"m"}


def test_compression_shrinks_the_fields_that_ask_for_it(tmp_path):
    values = np.random.default_rng(0).integers(0, 50, (500, 400), np.int32)
    data = stoker.write(tmp_path, {"x": values, "y": values}, compress="zstd:5", compress_fields={"y": "none"})
    fields = stoker.info(tmp_path).fields
    assert fields["x"].stored_bytes < values.nbytes / 2
    assert fields["y"].encodings == ["plain"]
    assert np.array_equal(data["x"], values)


def test_threads_can_share_a_writer(tmp_path):
    with stoker.Writer(tmp_path, shard_size=20_000) as writer:
        parts = [[{"x": part * 2000 + row} for row in range(2000)] for part in range(3)]
        threads = [threading.Thread(target=writer.extend, args=[rows]) for rows in parts]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert sorted(stoker.open(tmp_path)["x"]) == list(range(6000))


def test_a_closed_writer_says_so(tmp_path):
    with stoker.Writer(tmp_path) as writer:
        writer.append({"x": 1})
        assert "1 rows: {'x': int64}" in repr(writer)
        writer.commit()
    with pytest.raises(stoker.Error, match="closed"):
        writer.append({"x": 2})


@pytest.mark.parametrize("buffer", [np.zeros(1, np.int64), [0], bytearray(1)], ids=["array", "list", "bytearray"])
def test_a_generator_column_may_refill_one_buffer(write, buffer):
    def values():
        for value in range(3):
            buffer[0] = value
            yield buffer

    data = write({"x": values(), "in": ({"side": value} for value in values())})
    assert [(row["x"][0], row["in.side"][0]) for row in data] == [(0, 0), (1, 1), (2, 2)]


def test_a_generator_column_is_written_as_it_comes(tmp_path):
    def images():
        for row in range(40):
            assert row - len(writer) <= 16
            yield np.full(1 << 20, row, np.uint8)

    with stoker.Writer(tmp_path) as writer:
        writer.extend({"n": np.arange(40), "image": images(), "text": [str(row) for row in range(40)]})
    assert [(row["n"], row["image"][-1], row["text"]) for row in stoker.open(tmp_path)] == [
        (row, row, str(row)) for row in range(40)
    ]


def test_an_array_that_another_thread_changes_still_gives_a_sound_dataset(tmp_path):
    array, done = np.zeros((4000, 4096), np.uint8), threading.Event()

    def change():
        while not done.is_set():
            np.add(array, 1, out=array)

    changer = threading.Thread(target=change)
    changer.start()
    try:
        data = stoker.write(tmp_path / "data", {"x": array}, shard_size=4 << 20)
    finally:
        done.set()
        changer.join()
    assert data[:]["x"].shape == array.shape
    assert stoker.verify(tmp_path / "data") == []


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"x": np.zeros((2**56 + 1, 0), np.uint8)},
        lambda: {"x": np.broadcast_to(np.uint8(0), (1, 2**40 + 1))},
        lambda: dict.fromkeys(range(2**20 + 1)),  # Not even the first name is looked at.
        lambda: [dict.fromkeys(range(2**20 + 1))],
    ],
)
def test_data_past_a_limit_is_refused_before_it_is_converted(tmp_path, make):
    with pytest.raises(stoker.Error) as raised:
        stoker.write(tmp_path / "data", make())
    assert raised.value.code == "limit"
