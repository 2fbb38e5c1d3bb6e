"""The gather that one writes by hand with torch, on its threads. Its permutation is made beforehand too."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from timing import Batches, Passes
from workloads import Workload

from peers import Settings
from peers.numpy_gather import Gather

pack = Workload.save


def index_select(data: Workload) -> Gather:
    tensors = list(map(torch.from_numpy, data.fields.values()))
    return lambda rows: [tensor.index_select(0, rows) for tensor in tensors]


def index_select_into(data: Workload) -> Gather:
    pairs = [(tensor, tensor[: data.batch_size].clone()) for tensor in map(torch.from_numpy, data.fields.values())]
    last = index_select(data)

    def gather(rows: torch.Tensor) -> Iterable[torch.Tensor]:
        if rows.numel() < data.batch_size:
            return last(rows)
        return [torch.index_select(tensor, 0, rows, out=out) for tensor, out in pairs]

    return gather


def pad_sequence(data: Workload) -> Gather:
    [values] = map(torch.from_numpy, data.fields.values())
    documents = values.split(torch.from_numpy(data.offsets).diff().tolist())
    return lambda rows: [torch.nn.utils.rnn.pad_sequence([documents[row] for row in rows.tolist()], batch_first=True)]


def settings(folder: Path, workload: Workload) -> Settings:
    def batches(method: Callable[[Workload], Gather]) -> Batches:
        gather = method(Workload.load(workload.name, folder))
        steps = torch.randperm(len(workload)).split(workload.batch_size)
        return Passes(lambda: map(gather, steps))

    methods = [pad_sequence] if workload.ragged else [index_select, index_select_into]
    return {method.__name__: functools.partial(batches, method) for method in methods}
