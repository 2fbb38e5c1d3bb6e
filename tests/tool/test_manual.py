import os
import re
from pathlib import Path

import numpy as np
import stoker


def test_the_examples_of_the_manual_run(tool, root, run_command):
    np.save("images.npy", np.zeros((100, 8, 8), "u1"))
    np.save("labels.npy", np.arange(100))
    np.savez("weights.npz", weight=np.eye(3), bias=np.zeros(2))
    np.array([1, 2, 50256, 3], "u2").tofile("corpus.bin")
    for part in 1, 2:
        Path(f"chat-{part}.jsonl").write_text('{"messages": [{"role": "user", "content": "Hello"}]}\n' * 10)
    examples = re.findall(r"```sh\n(.*?)```", (root / "docs/tool.md").read_text(), re.DOTALL)
    run_command(["bash", "-ec", "".join(examples)], env={"PATH": f"{Path(tool.binary).parent}:{os.environ['PATH']}"})
    assert [len(stoker.open(name)) for name in ("train", "corpus", "merged", "saved")] == [100, 2, 20, 100]


def test_the_manual_lists_every_format(tool, root):
    names = re.search(r"does not tell: (.*)", tool("pack", "--help").stdout)[1].split(", ")
    assert len(names) > 10 and all(f"`{name}`" in (root / "docs/formats.md").read_text() for name in names)
