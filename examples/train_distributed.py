"""Trains with DistributedDataParallel, and resumes from its checkpoint with any number of processes.

Usage: torchrun --nproc-per-node 2 train_distributed.py DATASET CHECKPOINT

DATASET has uint8[28,28] images and int64 labels, as train_torch.py packs them.
"""

import argparse
from pathlib import Path

import stoker
import torch
import torch.distributed.nn  # DDP would import it later, and then it would keep the process group alive.
from torch import distributed, nn


def train(args: argparse.Namespace) -> None:
    loader = stoker.Loader(stoker.open(args.dataset), batch_size=64, shuffle=True, distributed=True, framework="torch")
    model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Flatten(), nn.Linear(28 * 28, 10)))
    optimizer = torch.optim.Adam(model.parameters())

    parts = {"model": model.module, "optimizer": optimizer, "loader": loader}
    if args.checkpoint.exists():
        for name, state in torch.load(args.checkpoint).items():
            parts[name].load_state_dict(state)

    def save() -> None:
        if loader.rank == 0:  # The loader's state is the same on every rank.
            unfinished = args.checkpoint.with_suffix(".part")
            torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(args.checkpoint)

    for _ in range(loader.epoch, args.epochs):
        for step, batch in enumerate(loader, 1):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(batch["image"] / 255), batch["label"]).backward()
            optimizer.step()
            if step % args.save_every == 0:
                save()
        save()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--save-every", type=int, default=50, help="steps")
    args = parser.parse_args()

    distributed.init_process_group("gloo")
    train(args)  # Its model must be gone by the next line, or gloo's threads live on, and may abort the exit.
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
