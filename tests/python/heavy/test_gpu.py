"""Copies to a GPU outlast the calls that start them, while the loader refills its buffers."""

import numpy as np
import pytest
import stoker
import torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

ROWS = 2048


@pytest.fixture(params=[64, 16384], ids=["small", "large"])
def numbered(request, write):
    """Each row is filled with its number."""
    return write({"x": np.arange(ROWS, dtype=np.int32)[:, None].repeat(request.param, 1)})


def pin(batch):
    batch["x"] = batch["x"].pin_memory()


def upload(batch):
    batch["x"] = batch["x"].to("cuda", non_blocking=True)


@pytest.mark.parametrize("stages", [[], [pin], [upload], [pin, upload]], ids=["plain", "pin", "upload", "both"])
def test_rows_reach_a_busy_gpu_unchanged(numbered, stages):
    rows, uploaded = [], []
    for batch in stoker.Loader(numbered, 32, shuffle=True, framework="torch", stages=stages, threads=4):
        torch.cuda._sleep(2_000_000)
        assert batch["x"].is_pinned() == (stages == [pin])
        rows += batch.indices.tolist()
        uploaded.append(batch["x"].to("cuda", non_blocking=True))
    assert sorted(rows) == list(range(ROWS))
    assert (torch.cat(uploaded).cpu() == torch.tensor(rows)[:, None]).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn])
def test_tensors_on_a_gpu_are_written(write, dtype):
    tensor = (torch.arange(24, device="cuda").reshape(4, 6) % 5).to(dtype).T
    for given in ({"x": tensor}, {"x": list(tensor)}, ({"x": row} for row in tensor)):
        [batch] = stoker.Loader(write(given), 6, framework="torch")
        assert (batch["x"].dtype, batch["x"].tolist()) == (dtype, tensor.tolist())


def test_tensors_on_a_gpu_choose_rows(data):
    rows = torch.tensor([7, 2], device="cuda")
    assert data[rows]["label"].tolist() == data.take(rows)["label"].tolist() == [7, 2]
    assert data[rows[0]]["label"] == 7
    mask = torch.arange(100, device="cuda") == 3
    assert data.take(mask)["label"].tolist() == [3]
    assert next(iter(stoker.Loader(data, 2, weights=mask.float())))["label"].tolist() == [3, 3]


@pytest.mark.parametrize("platforms", ["", "cuda"], ids=["with the CPU", "without the CPU"])
def test_rows_reach_a_step_of_jax_unchanged(run_python, numbered, platforms):
    run_python(
        f"""
        import jax, numpy as np, stoker
        step = jax.jit(lambda weight, batch: (weight @ weight @ weight, batch["x"] + 0))
        weight, rows, results = jax.numpy.eye(4096), [], []
        for batch in stoker.Loader(stoker.open("data0"), 32, shuffle=True, framework="jax", threads=4):
            weight, result = step(weight, batch)
            rows += batch.indices.tolist()
            results.append(result)
        assert {{device.platform for result in results for device in result.devices()}} == {{"gpu"}}
        assert sorted(rows) == list(range({ROWS}))
        assert (np.concatenate(results) == np.array(rows)[:, None]).all()
        """,
        env={"JAX_PLATFORMS": platforms, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
    )
