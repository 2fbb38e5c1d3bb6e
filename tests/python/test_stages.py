import threading
import time

import numpy as np
import pytest
import stoker
from stoker import stages


def test_python_stages_change_add_and_remove_fields_in_order(data, columns):
    def in_place(batch):
        batch["label"] += 1
        batch["tokens"][0][:] = 0
        batch["text"] = [text.upper() for text in batch["text"]]
        del batch["image"]

    def returning(batch):
        return {**batch, "twice": batch["label"] * 2, "anything": {"rows": len(batch.indices)}}

    for batch in stoker.Loader(data, 10, shuffle=True, stages=[in_place, returning]):
        assert list(batch) == ["label", "tokens", "text", "score", "twice", "anything"]
        assert np.array_equal(batch["twice"], 2 * batch.indices + 2)
        assert batch["text"] == [f"ROW {row}" for row in batch.indices]
        assert batch["anything"] == {"rows": 10}
        assert not batch["tokens"][0].any()
        assert np.array_equal(batch["tokens"][1], columns["tokens"][batch.indices[1]])


def test_a_row_has_one_seed_at_any_batch_size_and_thread_count(data):
    def noise(batch):
        batch["noise"] = [np.random.default_rng(seed).random() for seed in batch.seeds]

    def drawn(**options):
        return [x for batch in stoker.Loader(data, shuffle=True, stages=[noise], **options) for x in batch["noise"]]

    assert drawn(batch_size=3, threads=3) == drawn(batch_size=50, threads=1)
    assert len(set(drawn())) == 100


def test_python_and_built_in_stages_feed_each_other(data, columns):
    def halve(batch):
        batch["image"] = batch["image"][:, ::2]

    steps = [stages.permute_channels("image", [2, 1, 0]), halve, stages.channels_first("image")]
    batch = next(iter(stoker.Loader(data, 5, stages=steps)))
    assert np.array_equal(batch["image"], columns["image"][:5, ::2, :, ::-1].transpose(0, 3, 1, 2))


def test_a_list_that_is_edited_in_place_stays_so_past_a_built_in_stage(data):
    def edit(batch):
        batch["text"][0], batch["score"][0], batch["tokens"][0] = "new", np.float32(9), {"any": "thing"}

    batch = next(iter(stoker.Loader(data, 2, stages=[edit, stages.cast("label", "int8")])))
    assert (batch["text"], batch["score"], batch["tokens"][0]) == (["new", "row 1"], [9, 1], {"any": "thing"})


def test_images_of_many_sizes_pass_a_python_stage_on_their_way_to_a_crop(write):
    data = write({"image": [np.full((size, size, 1), size, np.uint8) for size in (3, 4, 5)]})
    batch = next(iter(stoker.Loader(data, 3, stages=[lambda batch: None, stages.random_crop("image", 2)])))
    assert batch["image"].reshape(3, 4).tolist() == [[3] * 4, [4] * 4, [5] * 4]


def test_lists_from_a_python_stage_reach_built_in_ones(write):
    def decode(batch):
        sizes = batch["size"].tolist()
        batch |= {"image": [np.full((size, size, 1), size, np.uint8) for size in sizes], "weight": [1, 2.5, 3]}
        batch["untouched"] = sizes

    steps = [decode, stages.random_crop("image", 2), stages.cast("weight", "float16")]
    [batch] = stoker.Loader(write({"size": [3, 4, 5]}), 3, stages=steps)
    assert batch["image"].reshape(3, 4).tolist() == [[3] * 4, [4] * 4, [5] * 4]
    assert (batch["weight"].dtype, batch["weight"].tolist()) == (np.float16, [1, 2.5, 3])
    assert repr(batch["untouched"]) == "[3, 4, 5]"


@pytest.mark.parametrize(
    ("value", "cause"),
    [({"a": 1}, "neither an array nor a list"), ([1], "1 values in a batch of 2"), (["a", "b"], "values of string")],
)
def test_what_a_built_in_stage_cannot_take_is_named(data, value, cause):
    with pytest.raises(stoker.Error, match=cause):
        list(stoker.Loader(data, 2, stages=[lambda batch: {"x": value}, stages.cast("x", "int8")]))


def test_optional_images_are_cropped_where_no_row_lacks_one(write):
    def fill(batch):
        batch["x"] = [np.zeros((2, 2), np.uint8) if image is None else image for image in batch["x"]]

    data, crop = write({"x": [np.ones((3, 3), np.uint8), None, np.ones((4, 5), np.uint8)]}), stages.random_crop("x", 2)
    with pytest.raises(stoker.Error, match="row 1 has no value"):
        list(stoker.Loader(data, 3, stages=[crop]))
    assert next(iter(stoker.Loader(data.take([0, 2]), 2, stages=[crop])))["x"].sum((1, 2)).tolist() == [4, 4]
    assert next(iter(stoker.Loader(data, 3, stages=[fill, crop])))["x"].sum((1, 2)).tolist() == [4, 0, 4]


@pytest.mark.parametrize(
    ("shape", "layout", "axis"),
    [((7, 3), None, 1), ((3, 1500), "chw", 0), ((2, 5, 6, 3), None, 3), ((2, 3, 40, 30), "chw", 1), ((3000,), None, 0)],
)
def test_rows_of_any_rank_are_normalized_by_channel(write, shape, layout, axis):
    rows = np.random.default_rng(0).random((5, *shape), np.float32)
    for mean in (np.arange(shape[axis]), np.array([0.5])):
        loader = stoker.Loader(write({"x": rows}), 2, stages=[stages.normalize("x", mean, 2, layout=layout)])
        expected = (rows - mean.reshape(-1, *[1] * (len(shape) - axis - 1))) / 2
        assert np.array_equal(np.concatenate([batch["x"] for batch in loader]), expected.astype(np.float32))


def test_the_image_stage_agrees_with_numpy(data, columns):
    mean, std = np.array([0.1, 0.2, 0.3]), 0.5
    stage = stages.image("image", crop=(3, 4), flip=0.5, to="chw", mean=mean, std=std, draws="draws")
    batch = next(iter(stoker.Loader(data, 20, stages=[stage, stages.cast("label", np.int8)])))
    assert batch["label"].dtype == np.int8
    for actual, image, (top, left, flipped) in zip(batch["image"], columns["image"], batch["draws"], strict=False):
        cut = image[top : top + 3, left : left + 4][:, :: -1 if flipped else 1]
        np.testing.assert_allclose(actual, ((cut / 255 - mean) / std).transpose(2, 0, 1), atol=1e-6)


def test_single_steps_agree_with_numpy(data, columns):
    steps = [stages.random_flip("image", chance=1), stages.normalize("image", 1, 2, scale=1)]
    batch = next(iter(stoker.Loader(data, 4, stages=steps)))
    assert np.array_equal(batch["image"], (columns["image"][:4, :, ::-1] - 1.0) / 2)


def test_channels_first_rows_need_a_layout(write):
    images = np.arange(3 * 8 * 8).reshape(1, 3, 8, 8)
    data = write({"image": images})
    for stage in [stages.random_flip("image"), stages.image("image", crop=2), stages.channels_first("image")]:
        with pytest.raises(stoker.Error, match="`layout`"):
            list(stoker.Loader(data, stages=[stage]))
    for layout, width in [("chw", 3), ("hwc", 2)]:
        batch = next(iter(stoker.Loader(data, stages=[stages.random_flip("image", 1, layout)])))
        assert np.array_equal(batch["image"], np.flip(images, width))


def test_an_exception_keeps_its_type_and_comes_at_its_step(data):
    class StageError(Exception):
        pass

    def failing(batch):
        if 30 in batch.indices:
            raise StageError("thirty")

    seen = []
    with pytest.raises(StageError, match="thirty") as raised:
        for batch in stoker.Loader(data, 10, stages=[failing], threads=3):
            seen += batch["label"].tolist()
    assert seen == list(range(30))
    assert raised.traceback[-1].name == "failing"


def test_a_stage_cannot_end_an_epoch_silently_or_return_nonsense(data):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(stoker.Loader(data, 10, stages=[lambda batch: next(iter([]))]))
    with pytest.raises(stoker.Error, match="dict"):
        list(stoker.Loader(data, 10, stages=[lambda batch: batch["label"]]))


def test_a_stage_that_asks_its_own_loader_is_told_not_to(data):
    loader = stoker.Loader(data, 10, stages=[lambda batch: {"epoch": loader.epoch}])
    with pytest.raises(stoker.Error, match=r"batch\.epoch"):
        list(loader)


def test_the_profile_names_a_slow_stage(data, tmp_path):
    def sluggish(batch):
        time.sleep(0.01)

    loader = stoker.Loader(data, 10, stages=[sluggish])
    list(loader)
    profile = loader.profile()
    assert profile.bottleneck == "sluggish"
    assert profile.advice in str(profile)
    nodes = {node.name: node for node in profile.graph.nodes}
    assert nodes["sluggish"].compute_cost >= 100_000
    assert nodes["collate"].id in [edge.preceding_node for edge in nodes["sluggish"].inputs]
    profile.save(tmp_path / "profile.pb")
    assert (tmp_path / "profile.pb").read_bytes() == profile.graph.serialize()


@pytest.mark.parametrize("threads", [None, 1, 2, 5])
def test_only_one_thread_lets_a_stage_see_the_settings_of_the_loop(data, threads):
    def stage(batch):
        time.sleep(0.001)
        batch["over"] = np.geterr()["over"]

    with np.errstate(over="raise"):
        seen = {batch["over"] for batch in stoker.Loader(data, 2, stages=[stage], threads=threads)}
    assert seen == {"raise" if threads == 1 else "warn"}


@pytest.mark.parametrize("after", [[], [stoker.stages.cast("image", "int32")]])
def test_a_stage_can_reshape_an_array_in_place(data, columns, after):
    batch = next(iter(stoker.Loader(data, 5, stages=[lambda batch: batch["image"].resize(5, 72), *after])))
    assert np.array_equal(batch["image"], columns["image"][:5].reshape(5, 72))


def test_a_thread_keeps_its_locals_from_batch_to_batch(data):
    local, opened = threading.local(), []

    def stage(batch):
        if not hasattr(local, "decoder"):
            local.decoder = opened.append(threading.get_native_id())

    assert len(list(stoker.Loader(data, stages=[stage], threads=3))) == 100
    assert len(opened) == len(set(opened)) > 0


def test_a_setting_of_one_call_reaches_no_other(data):
    def stage(batch):
        batch["over"] = np.seterr(over="raise")["over"]

    assert {batch["over"] for batch in stoker.Loader(data, 5, stages=[stage], threads=2)} == {"warn"}
