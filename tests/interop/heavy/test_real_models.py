"""Published models, which these tests download from Hugging Face."""

import filecmp
import mmap
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.torch
import stoker
import torch
from huggingface_hub import hf_hub_download


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def test_minilm_gives_identical_outputs_in_onnx_runtime(stoker_command, folder):
    original = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    stoker_command("pack", original, "-o", folder / "data")
    stoker_command("export", folder / "data", "-o", folder / "model.onnx")
    assert onnx.load(folder / "model.onnx") == onnx.load(original)

    ids = np.random.default_rng(0).integers(1000, 30000, (2, 16))
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    before, after = (onnxruntime.InferenceSession(p).run(None, inputs)[0] for p in [original, folder / "model.onnx"])
    assert before.std() > 0
    np.testing.assert_array_equal(after, before, strict=True)


def test_gpt2_round_trips_bit_for_bit_and_one_tensor_reads_alone(stoker_command, folder):
    original = hf_hub_download("openai-community/gpt2", "model.safetensors")
    stoker_command("pack", original, "-o", folder / "data")
    stoker_command("export", folder / "data", "-o", folder / "model.safetensors")
    assert filecmp.cmp(original, folder / "model.safetensors", shallow=False)

    # The kernel maps cached pages up to 2 MiB at a time, touched or not, so only a cold read shows what was touched.
    for path in (folder / "data").iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    name = "h.5.mlp.c_fc.weight"
    data = stoker.open(folder / "data")
    weight = data.view(0)[name]
    np.testing.assert_array_equal(weight, safetensors.safe_open(original, "numpy").get_tensor(name), strict=True)
    mappings = Path("/proc/self/smaps").read_text().split(str(folder / "data"))[1:]
    touched = sum(int(mapping.split("Rss:")[1].split()[0]) * 1024 for mapping in mappings)
    print(f"{touched} bytes are resident for a tensor of {weight.nbytes}")
    assert weight.nbytes <= touched < weight.nbytes + 256 * mmap.PAGESIZE


def test_torch_s_small_floats_keep_their_types(stoker_command, folder):
    names = ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"]
    weights = {name: torch.tensor([0.5, 2, 8]).to(getattr(torch, name)) for name in names}
    safetensors.torch.save_file(weights, folder / "m.safetensors")
    stoker_command("pack", folder / "m.safetensors", "-o", folder / "data")
    for name, values in stoker.open(folder / "data")[0].items():
        assert (values.dtype.name, values.astype(float).tolist()) == (name, [0.5, 2, 8])
