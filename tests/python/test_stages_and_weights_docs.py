"""The Python examples of docs/stages.md and docs/interop.md."""

import numpy as np
import stoker


def test_the_stages_run(run_python, examples_in, tmp_path):
    stoker.write(tmp_path / "train", {"image": np.zeros((2, 224, 224, 3), np.uint8), "label": np.uint8([1, 2])})
    checks = 'image = next(iter(loader))["image"]; assert image.shape == (2, 3, 192, 192) and image[0, 0].std() > 0.05'
    run_python("\n".join([*examples_in("docs/stages.md"), checks]))


def test_one_weight_is_read(run_python, examples_in, tmp_path):
    stoker.write(tmp_path / "weights", [{"h.5.mlp.c_fc.weight": np.eye(2)}])
    run_python("\n".join([*examples_in("docs/interop.md"), "assert weight.trace() == 2"]))
