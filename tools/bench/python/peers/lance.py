"""Lance, taking each batch's rows in one call. It is not safe to fork, so threads take the place of workers."""

import collections
import functools
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import lance
import numpy as np
from timing import Batches, Passes
from workloads import Array, Workload

from peers import CORES, Settings
from peers.tables import to_arrays, to_table


def pack(workload: Workload, folder: Path) -> None:
    lance.write_dataset(to_table(workload), folder)


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(threads: int) -> Batches:
        data = lance.dataset(folder)

        def epoch() -> Iterator[list[Array]]:
            order = np.random.default_rng().permutation(len(workload))
            pending: collections.deque[Future[object]] = collections.deque()
            with ThreadPoolExecutor(threads) as pool:
                for first in range(0, len(order), workload.batch_size):
                    pending.append(pool.submit(data.take, order[first : first + workload.batch_size]))
                    if len(pending) == threads:
                        yield to_arrays(pending.popleft().result(), workload)
                yield from (to_arrays(table.result(), workload) for table in pending)

        return Passes(epoch)

    return {f"take, {threads} threads": functools.partial(batches, threads) for threads in (1, 2 * CORES)}
