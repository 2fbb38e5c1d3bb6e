"""Workloads to and from Arrow, in the flat layout that takes and converts fastest."""

import numpy as np
import pyarrow as pa
from workloads import Array, Workload


def to_table(workload: Workload) -> pa.Table:
    def column(array: Array) -> pa.Array:
        if workload.ragged:
            return pa.LargeListArray.from_arrays(workload.offsets, array)
        return (
            pa.FixedSizeListArray.from_arrays(array.reshape(-1), array[0].size) if array.ndim > 1 else pa.array(array)
        )

    return pa.table({name: column(array) for name, array in workload.fields.items()})


def to_arrays(table: pa.Table | pa.RecordBatch, workload: Workload) -> list[Array]:
    arrays = []
    for column, like in zip(table.columns, workload.fields.values(), strict=True):
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if workload.ragged:
            lengths = np.diff(column.offsets.to_numpy())
            batch = np.zeros((len(lengths), lengths.max()), like.dtype)
            batch[np.arange(batch.shape[1]) < lengths[:, None]] = column.flatten().to_numpy()
            arrays.append(batch)
        else:
            arrays.append((column.flatten() if like.ndim > 1 else column).to_numpy().reshape(-1, *like.shape[1:]))
    return arrays
