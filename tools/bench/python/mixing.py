"""Measures how well each order mixes a dataset that is sorted by its "label".

It also writes the sorted dataset, for a trainer to try.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
import stoker

BATCH_SIZE = 128


def imbalance(loader: stoker.Loader, shares: np.typing.NDArray[np.float64]) -> float:
    """The mean share of a batch's rows that would have to change class for it to match the whole dataset."""
    counts = [np.bincount(batch["label"], minlength=len(shares)) for batch in islice(loader, 2000)]
    return float(np.abs(np.array(counts) / BATCH_SIZE - shares).sum(axis=1).mean() / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("sorted", type=Path, help="a new dataset")
    arguments = parser.parse_args()
    data = stoker.open(arguments.dataset)
    labels = data.select("label")[:]["label"]
    stoker.write(arguments.sorted, data[np.argsort(labels, kind="stable")])
    data = stoker.open(arguments.sorted)
    shares = np.bincount(labels) / len(labels)
    for repeats in (1, 100):
        rows = data.take(np.arange(len(data) * repeats) // repeats)
        for shuffle in ("none", "block", "global"):
            loader = stoker.Loader(rows, BATCH_SIZE, shuffle, drop_last=True)
            print(f"{len(rows):>10,} rows  {shuffle:<6}  {imbalance(loader, shares):.3f}")


if __name__ == "__main__":
    main()
