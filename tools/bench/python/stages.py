"""Times the image stage against the same batched operations in torch, on the same cores.

Workload C: uint8[224,224,3] rows, shuffled, cropped, flipped and normalized into float32 CHW batches of 64.
Run it with `./dev bench --stages`. It exits with 1 if a target is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import stoker
import torch

SIDE, BATCH = 224, 64
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TARGET_RATIO, TARGET_ERROR = 3, 1e-6
CORES = len(os.sched_getaffinity(0))


class Torch:
    """The operations written by hand, with every buffer that can be made beforehand."""

    def __init__(self, images: torch.Tensor, crop: int) -> None:
        self.images, self.crop = images, crop
        self.mean, self.std = torch.tensor(MEAN).view(3, 1, 1), torch.tensor(STD).view(3, 1, 1)
        self.planes = torch.empty(BATCH, 3, crop, crop, dtype=torch.uint8)
        self.out = torch.empty(BATCH, 3, crop, crop)

    def reference(self, rows: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        """As torchvision's ToTensor and Normalize compute it."""
        return self.gather(rows, draws).float().div(255).sub(self.mean).div(self.std)

    def gather(self, rows: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        planes = self.images.unfold(1, self.crop, 1).unfold(2, self.crop, 1)[rows, draws[:, 0], draws[:, 1]]
        flipped = draws[:, 2].nonzero().squeeze(1)
        return planes.index_copy_(0, flipped, planes.index_select(0, flipped).flip(3))

    def normalize(self, planes: torch.Tensor) -> torch.Tensor:
        return self.out.copy_(planes).sub_(self.mean * 255).mul_(1 / (self.std * 255))

    def indexed(self, rows: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        return self.normalize(self.gather(rows, draws))

    def sliced(self, rows: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        for out, row, (top, left, flipped) in zip(self.planes, rows.tolist(), draws.tolist(), strict=True):
            out.copy_(self.images[row, top : top + self.crop, left : left + self.crop].permute(2, 0, 1))
            if flipped:
                out.copy_(out.flip(2))
        return self.normalize(self.planes)


Method = Callable[[Torch, torch.Tensor, torch.Tensor], torch.Tensor]


def torch_epoch(images: torch.Tensor, crop: int, method: Method, workers: int) -> Callable[[], object]:
    """The cores go either to torch's own threads, or to workers that each make whole batches."""
    states = [Torch(images, crop) for _ in range(workers)]
    pool = ThreadPoolExecutor(workers)

    def work(state: Torch, batches: tuple[torch.Tensor, ...]) -> None:
        torch.set_num_threads(CORES // workers)
        for rows in batches:
            draws = torch.randint(SIDE - crop + 1, (BATCH, 3))
            draws[:, 2] = torch.randint(2, (BATCH,))
            method(state, rows, draws)[-1, -1, -1, -1].item()

    def epoch() -> object:
        batches = torch.randperm(len(images)).split(BATCH)
        return list(pool.map(work, states, [batches[worker::workers] for worker in range(workers)]))

    return epoch


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=125)
    parser.add_argument("--crop", type=int, default=192)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    rows = args.batches * BATCH

    with tempfile.TemporaryDirectory() as folder:
        pixels = np.memmap(Path(folder, "pixels"), np.uint8, "w+", shape=(rows, SIDE, SIDE, 3))
        random = np.random.default_rng(0)
        for part in np.split(pixels, args.batches):
            part[:] = random.integers(256, size=part.shape, dtype=np.uint8)
        pixels.flush()
        stoker.write(Path(folder, "data"), {"image": pixels})
        images = torch.from_numpy(pixels)
        stage = stoker.stages.image("image", crop=args.crop, flip=0.5, to="chw", mean=MEAN, std=STD, draws="draws")
        data = stoker.open(Path(folder, "data"))
        loader = stoker.Loader(data, batch_size=BATCH, shuffle=True, stages=[stage], framework="torch")

        error, by_hand = 0.0, Torch(images, args.crop)
        for step, batch in enumerate(loader):
            if step % 16 == 0:
                given = torch.tensor(np.asarray(batch.indices)), batch["draws"]
                expected = by_hand.reference(*given)
                error = max(error, (batch["image"] - expected).abs().max().item())
                for method in [Torch.indexed, Torch.sliced]:
                    torch.testing.assert_close(method(by_hand, *given), expected)

        epochs = {"stoker": lambda: [batch["image"][-1, -1, -1, -1].item() for batch in loader]} | {
            f"torch, {method.__name__}, {workers} x {CORES // workers} threads": torch_epoch(
                images, args.crop, method, workers
            )
            for method in [Torch.indexed, Torch.sliced]
            for workers in sorted({1, CORES})
        }
        rates: dict[str, list[float]] = {name: [] for name in epochs}
        for _ in range(args.runs):
            for name, epoch in epochs.items():
                epoch()  # Brings back the pages that went cold while the others ran.
                start = time.perf_counter()
                epoch()
                rates[name].append(rows / (time.perf_counter() - start))

    for name, runs in rates.items():
        print(f"{name:32}{statistics.median(runs):9,.0f} rows/s ({min(runs):,.0f} to {max(runs):,.0f})")
    ours, *theirs = map(statistics.median, rates.values())
    ratio = ours / max(theirs)
    print(f"{ratio:.1f} times the best of torch (target {TARGET_RATIO})")
    print(f"largest difference {error:.1e} (target {TARGET_ERROR})")
    return int(ratio < TARGET_RATIO or error > TARGET_ERROR)


if __name__ == "__main__":
    sys.exit(main())
