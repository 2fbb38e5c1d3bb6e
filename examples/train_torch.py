"""Trains a small network on Fashion-MNIST, which it packs on first use.

Usage: python train_torch.py [--data FOLDER] [--epochs N] [--shuffle global|block|none]
"""

import argparse
from pathlib import Path

import stoker
import torch
from torch import nn


def open_or_pack(source: Path, prefix: str, path: Path) -> stoker.Dataset:
    if path.exists():
        return stoker.open(path)
    files = {"image": source / f"{prefix}-images-idx3-ubyte.gz", "label": source / f"{prefix}-labels-idx1-ubyte.gz"}
    return stoker.pack(files, path, cast={"label": "int64"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default="/usr/share/datasets/fashion-mnist", help="the four IDX files")
    parser.add_argument("--data", type=Path, default="fashion-mnist", help="holds the datasets train and test")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--shuffle", choices=["global", "block", "none"], default="global")
    args = parser.parse_args()

    train = open_or_pack(args.source, "train", args.data / "train")
    test = open_or_pack(args.source, "t10k", args.data / "test")
    stages = [stoker.stages.normalize("image", mean=0.286, std=0.353)]
    train_loader = stoker.Loader(train, batch_size=256, shuffle=args.shuffle, stages=stages, framework="torch")
    test_loader = stoker.Loader(test, batch_size=1000, stages=stages, framework="torch")

    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(28 * 28, 256), nn.ReLU(), nn.Linear(256, 10))
    optimizer = torch.optim.Adam(model.parameters())
    for epoch in range(args.epochs):
        for batch in train_loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(batch["image"]), batch["label"]).backward()
            optimizer.step()
        with torch.no_grad():
            right = sum(int((model(batch["image"]).argmax(1) == batch["label"]).sum()) for batch in test_loader)
        print(f"epoch {epoch}: test accuracy {right / len(test):.3f}")


if __name__ == "__main__":
    main()
