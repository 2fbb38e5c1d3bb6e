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


def test_images_of_many_sizes_pass_a_python_stage_on_their_way_to_a_crop(write):
    data = write({"image": [np.full((size, size, 1), size, np.uint8) for size in (3, 4, 5)]})
    batch = next(iter(stoker.Loader(data, 3, stages=[lambda batch: None, stages.random_crop("image", 2)])))
    assert batch["image"].reshape(3, 4).tolist() == [[3] * 4, [4] * 4, [5] * 4]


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
