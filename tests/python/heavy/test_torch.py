import re
import sys
import time

import numpy as np
import pytest
import stoker
import torch
from torch.utils import _pytree
from torch.utils.data import DataLoader

NAMES = ["bool", "uint8", "int8", "uint16", "int32", "int64", "float16", "bfloat16", "float32", "complex64"]


@pytest.mark.parametrize("name", [*NAMES, "float8_e4m3fn", "float8_e5m2"])
def test_tensors_come_back_with_their_values_and_type(write, name):
    tensor = (torch.arange(24).reshape(4, 6) % 5).to(getattr(torch, name)).T
    for given in ({"x": tensor}, {"x": list(tensor)}, ({"x": row} for row in tensor)):
        [batch] = stoker.Loader(write(given), 6, framework="torch")
        assert batch["x"].dtype == tensor.dtype
        assert batch["x"].tolist() == tensor.tolist()


def test_a_tensor_that_needs_a_gradient_is_written(write):
    assert write({"x": torch.ones(2, requires_grad=True) * 3})["x"].tolist() == [3, 3]


def test_a_batch_is_the_buffer_that_the_workers_filled(data):
    batch = next(iter(stoker.Loader(data, 4, pad={"tokens": 0}, framework="torch")))
    batch["image"].zero_()
    assert not batch.examples("image")[2].any()
    assert data[2]["image"].any()
    assert batch["image"].data_ptr() % 64 == 0
    assert torch.equal(batch.lengths("tokens"), batch.indices + 1)


def test_rows_that_do_not_stack_are_private_too(data, columns):
    for batch in stoker.Loader(data, 50, framework="torch"):
        for tokens in batch["tokens"]:
            tokens.zero_()
    assert np.array_equal(data[5]["tokens"], columns["tokens"][5])


def test_held_tensors_are_still_right_after_the_next_epoch(data, columns):
    loader = stoker.Loader(data, 8, shuffle=True, framework="torch")
    held = [(batch.indices, batch["image"]) for batch in loader]
    list(loader)
    del loader
    assert all(np.array_equal(images, columns["image"][rows.numpy()]) for rows, images in held)


def test_tree_maps_go_inside_a_batch(data):
    batch = next(iter(stoker.Loader(data.select(["label"]), 3, framework="torch")))
    assert _pytree.tree_map(lambda tensor: tensor * 2, batch)["label"].tolist() == [0, 2, 4]


def test_a_python_stage_gets_and_gives_tensors(data, columns):
    def flip(batch):
        batch["image"] = batch["image"].flip(2)

    stages = [flip, stoker.stages.channels_first("image")]
    batch = next(iter(stoker.Loader(data, 5, stages=stages, framework="torch")))
    assert np.array_equal(batch["image"], columns["image"][:5, :, ::-1].transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.transpose_(1, 2).mul_(2),
        lambda x: x.unsqueeze_(1),
        lambda x: x.share_memory_().add_(1),
        lambda x: setattr(x, "data", x.double()),
        lambda x: x.requires_grad_(),
    ],
)
def test_a_stage_can_change_a_tensor_in_place_in_any_way(write, change):
    def stage(batch):
        change(batch["x"])

    expected = torch.arange(12.0).reshape(3, 2, 2)
    [batch] = stoker.Loader(write({"x": expected}), 3, framework="torch", stages=[stage])
    change(expected)
    torch.testing.assert_close(batch["x"], expected)
    assert (batch["x"].requires_grad, batch["x"].is_leaf) == (expected.requires_grad, True)


def test_a_sparse_tensor_passes_through_later_stages(data):
    stages = [lambda batch: {"x": batch["label"].to_sparse()}, lambda batch: None]
    assert next(iter(stoker.Loader(data, 3, framework="torch", stages=stages)))["x"].to_dense().tolist() == [0, 1, 2]


def test_autocast_in_the_loop_reaches_no_batch(write):
    def project(batch):
        time.sleep(0.001)
        batch["x"] = batch["x"] @ torch.eye(4)

    loader = stoker.Loader(write({"x": torch.ones(50, 4)}), framework="torch", stages=[project], threads=2)
    with torch.autocast("cpu"), torch.inference_mode():
        assert {(batch["x"].dtype, batch["x"].is_inference()) for batch in loader} == {(torch.float32, False)}


def test_a_batch_on_another_device_still_knows_its_rows(data):
    batch = next(iter(stoker.Loader(data, 3, pad={"tokens": 0}, framework="torch")))
    moved = batch.to("meta", non_blocking=True)
    assert moved["tokens"].is_meta and moved["score"][1].is_meta and not batch["tokens"].is_meta
    assert (moved["score"][0], moved["text"]) == (None, batch["text"])
    assert (moved.lengths("tokens").tolist(), moved.indices.tolist()) == ([1, 2, 3], [0, 1, 2])


@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_a_view_is_a_map_style_dataset(data, columns, start):
    list(stoker.Loader(data, 10, threads=2))  # The workers inherit a process that has used its threads.
    view = data.select(["image", "label", "text"]).take(slice(10, 90))
    batches = list(DataLoader(view, 16, shuffle=True, num_workers=2 if start else 0, multiprocessing_context=start))
    assert sorted(torch.cat([batch["label"] for batch in batches]).tolist()) == list(range(10, 90))
    for batch in batches:
        assert np.array_equal(batch["image"], columns["image"][batch["label"].numpy()])
        assert batch["text"] == [f"row {label}" for label in batch["label"]]


def test_ranks_come_from_a_process_group_that_no_launcher_started(run_python, data_path):
    run_python(
        f"""
        import os, pytest, stoker, torch
        def work(rank):
            early = stoker.Loader(stoker.open({str(data_path)!r}), 10)
            torch.distributed.init_process_group("gloo", "file://" + os.path.abspath("store"), rank=rank, world_size=2)
            data = stoker.open({str(data_path)!r})
            loader = stoker.Loader(data, 10, distributed=True)
            assert (loader.rank, len(loader)) == (rank, 5)
            with pytest.raises(stoker.Error, match="distributed=True"):
                stoker.Loader(data, 10)
            with pytest.raises(stoker.Error, match="distributed=True"):
                iter(early)
            torch.distributed.barrier()
            torch.distributed.destroy_process_group()
        torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
        """,
        env={"GLOO_SOCKET_IFNAME": "lo"},
    )


def test_the_example_learns_fashion_mnist(root, run_command, tmp_path):
    done = run_command([sys.executable, root / "examples/train_torch.py", "--epochs=1"], cwd=tmp_path)
    assert float(re.search(r"accuracy (\S+)", done.stdout)[1]) > 0.8


@pytest.mark.parametrize("page", ["docs/from-dataloader.md"])
def test_the_examples_run(run_python, examples_in, page):
    assert examples_in(page)
    run_python("\n".join(examples_in(page)))
