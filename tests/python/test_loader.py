import copy
import json
import pickle

import numpy as np
import pytest
import stoker


def labels(loader):
    return [label for batch in loader for label in batch["label"].tolist()]


@pytest.mark.parametrize("collate", ["stack", "views"])
def test_a_list_of_batches_is_still_right_after_the_next_epoch(data, columns, collate):
    loader = stoker.Loader(data, 8, shuffle=True, collate=collate)
    first = list(loader)
    arrays_alone = [(batch.indices, batch["image"]) for batch in loader]
    list(loader)
    del loader
    assert len(first) == 13
    for rows, images in [(batch.indices, batch["image"]) for batch in first] + arrays_alone:
        assert np.array_equal(images, columns["image"][rows])


@pytest.mark.parametrize("shuffle", [True, "global", "block"])
def test_each_pass_is_a_new_order_that_threads_do_not_change(data, shuffle):
    loader = stoker.Loader(data, 7, shuffle, seed=1, threads=3)
    first, second = labels(loader), labels(loader)
    assert sorted(first) == sorted(second) == list(range(100))
    assert first != second
    again = stoker.Loader(data, 7, shuffle, seed=1, threads=1)
    again.set_epoch(1)
    assert labels(again) == second


def test_the_length_is_the_steps_and_a_peek_is_free(data):
    loader = stoker.Loader(data, 30, shuffle=True, drop_last=True)
    peeked = next(iter(loader))
    batches = list(loader)
    assert len(loader) == len(batches) == 3
    assert np.array_equal(peeked.indices, batches[0].indices)
    assert (batches[0].epoch, loader.epoch) == (0, 1)


class Labels(stoker.Loader):
    def __init__(self, data, offset):
        super().__init__(data, 50, stages=[self.shift])
        self.offset = offset

    def shift(self, batch):
        batch["label"] += self.offset

    def __iter__(self):
        return (int(batch["label"][0]) for batch in super().__iter__())


def test_a_copy_of_a_loader_keeps_its_class_and_attributes(data):
    loader = Labels(data, 1)
    for other in copy.deepcopy(loader), pickle.loads(pickle.dumps(loader)):
        other.offset += 1
        assert (list(other), list(loader)) == ([2, 52], [1, 51])


def test_a_mixtures_state_names_the_source_that_differs(data):
    def mixed(*sources):
        return stoker.Loader(stoker.Mixture(sources, [1] * len(sources)))

    state = mixed(data, data, data).state_dict()
    with pytest.raises(stoker.Error, match=r": source 1's fingerprint was \w+, and is now \w+$"):
        mixed(data, data.take(slice(None, None, -1)), data).load_state_dict(state)
    with pytest.raises(stoker.Error, match="sources was 3, and is now 2"):
        mixed(data, data).load_state_dict(state)


def test_a_batch_is_a_dict_that_copies_and_pickles_with_its_rows(data):
    batch = next(iter(stoker.Loader(data.select(["label", "tokens"]), 3, pad={"tokens": 0})))
    assert (lambda label, tokens: len(label))(**batch) == 3
    for other in (batch.copy(), copy.copy(batch), copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))):
        assert np.array_equal(other["tokens"], batch["tokens"])
        assert (other.indices.tolist(), other.lengths("tokens").tolist()) == ([0, 1, 2], [1, 2, 3])
        other.lengths("tokens")[:] = 0
        assert other.lengths("tokens").tolist() == [1, 2, 3]
    with pytest.raises(stoker.Error, match="rebuilt"):
        type(batch)(batch).lengths("tokens")


@pytest.mark.parametrize("options", [{"pad": {"tokens": 0}, "pad_side": "left"}, {"flat": ["tokens"]}])
def test_examples_and_tensors_are_of_what_the_batch_holds_now(data, options):
    batch = data.batch([0, 1], **options)
    batch |= {"tokens": batch["tokens"] + 100, "label": [50, 60], "new": np.array([7, 8])}
    assert [tokens.tolist() for tokens in batch.examples("tokens")] == [[101], [102, 103]]
    assert (batch.tensor("label").tolist(), batch.examples("new")) == ([50, 60], [7, 8])


def test_views_stack_as_stored_until_their_list_is_changed(data):
    batch = data.batch([0, 1], collate="views", pad={"tokens": 0})
    assert batch.tensor("tokens").tolist() == [[1, 0], [2, 3]]
    batch["label"][0] = np.int64(9)
    assert batch.tensor("label").tolist() == [9, 1]
    with pytest.raises(stoker.Error, match="Set `pad`"):
        data[[0, 7]].tensor("tokens")


def test_a_mixture_takes_iterators(data):
    mixture = stoker.Mixture((data.take([row]) for row in range(2)), iter([1, 1]))
    assert sorted(labels(stoker.Loader(mixture))) == [0, 1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pad": {"tokens": -1}}, [[1, -1], [2, 3]]),
        ({"pad": {"tokens": np.int8(0)}, "pad_side": "left", "pad_multiple": 3}, [[0, 0, 1], [0, 2, 3]]),
        ({"pad": {"tokens": 0}, "pad_to": {"tokens": 7}}, [[1, 0, 0, 0, 0, 0, 0], [2, 3, 0, 0, 0, 0, 0]]),
        ({"flat": ["tokens"]}, [1, 2, 3]),
    ],
)
def test_ragged_rows_stack_as_the_options_say(data, options, expected):
    for batch in (next(iter(stoker.Loader(data, 2, **options))), data.batch([0, 1], **options)):
        assert batch["tokens"].tolist() == expected
        assert batch.offsets("tokens").tolist() == [0, 1, 3]
        assert [tokens.tolist() for tokens in batch.examples("tokens")] == [[1], [2, 3]]


def test_nothing_is_invented_to_make_rows_stack(data):
    batch = data[:2]
    assert (batch["score"], batch["text"]) == ([None, 1], ["row 0", "row 1"])
    with pytest.raises(stoker.Error, match="pad"):
        batch.tensor("tokens")
    filled = data.batch([0, 1], fill={"score": -0.5})
    assert (filled["score"].tolist(), filled.present("score").tolist()) == ([-0.5, 1], [False, True])


def test_views_are_read_only_and_only_for_numpy(data, columns):
    batch = next(iter(stoker.Loader(data, 4, shuffle=True, collate="views")))
    assert np.shares_memory(batch["image"][0], data.view(batch.indices[0])["image"])
    assert not batch["image"][0].flags.writeable
    assert np.array_equal(batch.tensor("image"), columns["image"][batch.indices])
    with pytest.raises(stoker.Error, match="read-only"):
        stoker.Loader(data, collate="views", framework="torch")


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"batch_size": 1.5},
        {"shuffle": "random"},
        {"seed": -1},
        {"framework": "caffe"},
        {"collate": "copy"},
        {"pad": 0},
        {"pad_side": "middle"},
        {"flat": "tokens"},
        {"stages": print},
        {"rank": 2, "world_size": 2},
        {"weights": [1, 2]},
        {"weights": -np.ones(100)},
        {"token_budget": 64},
    ],
    ids=lambda options: str(options)[:30],
)
def test_a_bad_option_is_named_at_once(data, options):
    with pytest.raises(stoker.Error, match=next(iter(options)).rstrip("s")):
        stoker.Loader(data, **options)


def test_a_state_goes_through_json_to_another_world_size(data):
    seen = []
    for rank in range(2):
        loader = stoker.Loader(data, 4, shuffle=True, rank=rank, world_size=2)
        seen += labels(batch for _, batch in zip(range(5), loader, strict=False))
        state = json.loads(json.dumps(loader.state_dict()))
    for rank in range(3):
        loader = stoker.Loader(data, 7, shuffle=True, rank=rank, world_size=3)
        loader.load_state_dict(state)
        assert (loader.steps, len(loader)) == (3, 5)
        seen += labels(loader)
    assert sorted(seen) == list(range(100))
    with pytest.raises(stoker.Error, match="seed"):
        stoker.Loader(data, 4, shuffle=True, seed=9).load_state_dict(state)
    with pytest.raises(stoker.Error, match="state"):
        loader.load_state_dict({"model": {"weight": 0.5}})


def test_a_pickled_loader_goes_on_from_its_place(data):
    loader = stoker.Loader(data, 10, shuffle=True, stages=[stoker.stages.cast("label", "int16")])
    batches = iter(loader)
    next(batches), next(batches)
    assert labels(pickle.loads(pickle.dumps(loader))) == labels(batches)


@pytest.mark.parametrize("options", [{"batch_size": 10}, {"token_budget": ("tokens", 24)}])
def test_the_length_is_a_whole_epoch_even_after_a_load(data, options):
    loader = stoker.Loader(data, shuffle=True, **options)
    whole, batches = len(loader), iter(loader)
    next(batches), next(batches)
    loader.load_state_dict(loader.state_dict())
    assert (len(loader), loader.steps) == (whole, whole - 2)
    assert [len(loader) for _ in loader] == [whole] * (whole - 2)
    assert len(loader) == loader.steps == sum(1 for _ in loader)


def test_a_copy_has_the_options_as_they_were_given(data):
    weights, pad = np.arange(100.0), {"tokens": 0}
    loader = stoker.Loader(data, 10, weights=weights, pad=pad, stages=iter([stoker.stages.cast("label", "int16")]))
    mixture = stoker.Mixture([data, data], [1, 3])
    mixed = stoker.Loader(mixture, 10)
    weights[:], mixture.weights[:] = 1, [3, 1]
    pad.clear()
    copy = pickle.loads(pickle.dumps(loader))
    assert repr(next(iter(copy))) == repr(next(iter(loader)))
    assert labels(copy) == labels(loader)
    assert labels(pickle.loads(pickle.dumps(mixed))) == labels(mixed)


def test_the_sampler_sets_the_epoch_of_an_iterator_that_has_given_nothing(data):
    loader = stoker.Loader(data, 50)
    batches = iter(loader)
    loader.sampler.set_epoch(3)
    assert next(batches).epoch == 3
    loader.sampler.set_epoch(7)
    assert [batch.epoch for batch in (*batches, *loader)] == [3, 7, 7]


def test_ranks_come_from_the_launcher_only_when_asked(data, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "4")
    loader = stoker.Loader(data, 5, distributed=True)
    assert (loader.rank, loader.world_size, len(labels(loader))) == (1, 4, 25)
    with pytest.raises(stoker.Error, match="distributed"):
        stoker.Loader(data, 5)


def test_weights_and_mixtures_draw_in_proportion(data):
    drawn = labels(stoker.Loader(data, 50, weights=np.arange(100) < 2, epoch_size=500))
    assert (len(drawn), set(drawn)) == (500, {0, 1})
    mixture = stoker.Mixture([data.take(slice(10)), data.take(slice(10, None))], weights=[3, 1])
    mixed = labels(stoker.Loader(mixture, 20, shuffle=True, epoch_size=200))
    assert np.bincount(mixed)[:10].tolist() == [15] * 10


def test_a_token_budget_bounds_each_batch(data):
    batches = list(stoker.Loader(data, shuffle=True, token_budget=("tokens", 24), pad={"tokens": 0}))
    assert all(batch["tokens"].size <= 24 for batch in batches)
    assert len(batches) < 30
    assert sorted(labels(batches)) == list(range(100))


def test_an_iterator_is_stale_once_there_is_a_newer_one(data):
    loader = stoker.Loader(data, 10)
    older, _newer = iter(loader), iter(loader)
    with pytest.raises(stoker.Error, match="stale"):
        next(older)


def test_after_an_interrupt_a_loop_starts_a_new_epoch_unless_the_state_is_loaded(data):
    loader = stoker.Loader(data, 10)
    with pytest.raises(KeyboardInterrupt):
        for batch in loader:
            if batch.indices[0] == 20:
                raise KeyboardInterrupt
    state = loader.state_dict()
    assert len(list(loader)) == 10
    loader.load_state_dict(state)
    assert [batch.indices[0] for batch in loader] == list(range(30, 100, 10))


@pytest.mark.parametrize("times", [1, 2])
def test_examples_of_arrays_that_stages_made(write, times):
    def double(batch):
        return {"x": batch["x"] * 2, "tokens": batch["tokens"] * 2, "cut": batch["tokens"][:, :1]}

    data = write([{"x": 1, "tokens": np.array([1])}, {"x": 2, "tokens": np.array([2, 3])}])
    [batch] = stoker.Loader(data, 2, pad={"tokens": 9}, stages=[double] * times)
    scale = 2**times
    assert batch.examples("x") == [scale, 2 * scale]
    assert [row.tolist() for row in batch.examples("tokens")] == [[scale], [2 * scale, 3 * scale]]
    assert [row.tolist() for row in batch.examples("cut")] == batch["cut"].tolist()


@pytest.mark.parametrize("built_in", [True, False])
@pytest.mark.parametrize("last", [[4], [4, 5]])
def test_flat_and_filled_fields_keep_their_rows_through_a_stage(write, built_in, last):
    lists = [[1, 2], [], [3], last]
    data = write([{"t": np.array(row, "i4"), "o": row[0] if row else None} for row in lists])
    casts = [stoker.stages.cast("t", "int64"), stoker.stages.cast("o", "int32")]
    stages = casts if built_in else [lambda batch: {name: array + 0 for name, array in batch.items()}]
    [batch] = stoker.Loader(data, 4, flat=["t"], fill={"o": -1}, stages=stages)
    assert [row.tolist() for row in batch.examples("t")] == lists
    assert batch.examples("o") == [1, None, 3, 4]


def test_a_state_loads_after_a_checkpoint_has_made_arrays_of_it(data, tmp_path):
    loader, resumed = (stoker.Loader(stoker.Mixture([data, data], [1, 2]), 10, "block") for _ in range(2))
    batches = iter(loader)
    next(batches)
    np.savez(tmp_path / "state.npz", **loader.state_dict())
    resumed.load_state_dict(np.load(tmp_path / "state.npz"))
    assert [batch.indices.tolist() for batch in resumed] == [batch.indices.tolist() for batch in batches]
