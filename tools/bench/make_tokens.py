"""Writes real GPT-2 token ids, as uint16, for the benchmarks of compression.

The text is what every Python has: the source and documentation strings of its standard library.
Needs the `tokenizers>=1` and `huggingface_hub` packages, and downloads GPT-2's tokenizer.
"""

import argparse
import sysconfig
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="tokens.bin in the benchmark's data folder")
    output: Path = parser.parse_args().output
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted(path for path in library.rglob("*.py") if not {"site-packages", "test"} & set(path.parts))
    texts = [path.read_text(errors="replace") for path in files]
    documents = Tokenizer.from_pretrained("openai-community/gpt2").compile().encode_batch(texts)
    output.parent.mkdir(parents=True, exist_ok=True)
    np.concatenate([np.array(document.ids, dtype="<u2") for document in documents]).tofile(output)


if __name__ == "__main__":
    main()
