"""What the Arrow streams of pandas, Polars and Hugging Face would lose or change."""

import importlib
import sys
from collections.abc import Iterator
from typing import Any

from stoker.arrays import is_frame

_FILES_IN_BATCH = 64


def is_hugging_face(data: Any) -> bool:
    return hasattr(data, "with_format") and any(kind.__module__.startswith("datasets.") for kind in type(data).__mro__)


def with_plain_index(table: Any) -> Any:
    """pandas exports any index but a range, so it would keep a filtered frame's row numbers, and drop some ids."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(table, pandas.DataFrame) or table.index.dtype.kind != "i":
        return table
    if table.index.name is None:
        return table.reset_index(drop=True)
    if not isinstance(table.index, pandas.RangeIndex) or table.index.name in table.columns:
        return table
    return table.set_axis(pandas.Index(table.index.to_numpy(), name=table.index.name))


def unexportable_column(table: Any) -> tuple[str, str] | None:
    """The name of one that would become addresses or bare counts, and what to do."""
    if is_frame(table) and hasattr(table, "dtypes"):
        for name, dtype in zip(table.columns, table.dtypes, strict=True):
            if str(dtype) == "Object" or str(dtype).startswith("period["):
                return str(name), f"its dtype {dtype} cannot be stored; make numbers, text or bytes of it"
    return None


def may_refer_to_files(data: Any) -> bool:
    """A Hugging Face image or sound may be only a path."""
    needs_files = importlib.import_module("datasets.features.features").require_storage_embed
    return bool(data.features) and needs_files(data.features) and (not hasattr(data, "__len__") or len(data) > 0)


def batches_with_files(data: Any) -> Iterator[Any]:
    embed = importlib.import_module("datasets.table").embed_table_storage
    return map(embed, data.with_format("arrow").iter(batch_size=_FILES_IN_BATCH))
