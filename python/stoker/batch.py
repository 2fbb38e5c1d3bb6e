"""One step's rows."""

import contextlib
import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from stoker.errors import Error

if TYPE_CHECKING:
    from stoker import _native


class Batch(dict[str, Any]):
    """A dict from each field's name to its rows, stacked in one array.

    A field that does not stack is a list, with None where a row lacks it: text always, a ragged field without
    `pad` or `flat`, an optional one without `fill`, and every field under `collate="views"`.

    A batch owns its memory. It stays valid and unchanged for as long as it, or an array from it, is held.
    """

    __module__ = "stoker"
    __slots__ = ("_rows",)
    _rows: "_native.Rows | _CopiedRows"

    @property
    def indices(self) -> Any:
        """int64[size]: the rows' numbers in the dataset. In a mixture, those in the concatenation of its sources."""
        return self._source().indices()

    @property
    def epoch(self) -> int:
        """The epoch that the batch belongs to."""
        return self._source().epoch()

    @property
    def seeds(self) -> list[int]:
        """A random seed for each row, which depends on the loader's seed, the epoch and the row's position alone."""
        return self._source().seeds()

    def lengths(self, field: str) -> Any:
        """int64[size]: each row's length before padding. With n free dimensions, int64[size, n]."""
        return self._source().lengths(field)

    def offsets(self, field: str) -> Any:
        """int64[size + 1]: where each row of a `flat` field starts, and where the last one ends."""
        return self._source().offsets(field)

    def present(self, field: str) -> Any:
        """bool[size]: which rows have a value."""
        return self._source().present(field)

    def tensor(self, field: str) -> Any:
        """The field stacked, under either collation. If it does not stack, the error names the option to set."""
        value = self.get(field)
        return self._source().tensor(field, value) if value is None or isinstance(value, list) else value

    def examples(self, field: str) -> list[Any]:
        """Each row's value, on the CPU, without padding; None where the row lacks it.

        A field that has been given another shape is only cut along its first dimension, so padding stays.
        """
        value = self.get(field)
        return value if isinstance(value, list) else self._source().examples(field, value)

    def to(self, device: Any, non_blocking: bool | None = None) -> "Batch":
        """A batch of the same rows, whose torch tensors are on `device`. `indices` and `lengths` stay on the CPU."""
        import torch
        from torch.utils import _pytree

        if non_blocking is None:  # On CUDA, later work waits for the copy by itself.
            non_blocking = torch.device(device).type == "cuda"

        def moved(value: Any) -> Any:
            return value.to(device, non_blocking=non_blocking) if isinstance(value, torch.Tensor) else value

        batch = self.copy()
        batch.update(_pytree.tree_map(moved, dict(self)))
        return batch

    def _source(self) -> "_native.Rows | _CopiedRows":
        if not hasattr(self, "_rows"):
            raise Error("this batch was rebuilt from its values, as a tree map does; ask the one that the loader gave")
        return self._rows

    def copy(self) -> "Batch":
        """A shallow copy, of the same rows."""
        batch = Batch(self)
        if hasattr(self, "_rows"):
            batch._rows = self._rows
        return batch

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        slots = {"_rows": _CopiedRows(self._rows, self)} if hasattr(self, "_rows") else {}
        return Batch, (dict(self),), (None, slots)

    def __repr__(self) -> str:
        return "Batch({" + ", ".join(f"{name!r}: {_summary(value)}" for name, value in self.items()) + "})"


def _summary(value: Any) -> str:
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        return f"{value.dtype}[{','.join(map(str, value.shape))}]"
    return f"list of {len(value)}" if isinstance(value, list) else repr(value)


class _CopiedRows:
    """What a pickled batch knows of its rows."""

    def __init__(self, rows: "_native.Rows | _CopiedRows", fields: Iterable[str]) -> None:
        self._indices, self._epoch, self._seeds = rows.indices(), rows.epoch(), rows.seeds()
        self._answers = {}
        for field in fields:
            for question in ("lengths", "offsets", "present"):
                with contextlib.suppress(Error):
                    self._answers[question, field] = getattr(rows, question)(field)

    def indices(self) -> Any:
        return copy.deepcopy(self._indices)

    def epoch(self) -> int:
        return self._epoch

    def seeds(self) -> list[int]:
        return list(self._seeds)

    def __getattr__(self, question: str) -> Any:
        if question.startswith("_"):
            raise AttributeError(question)

        def answer(field: str, _value: object = None) -> Any:
            if (question, field) not in self._answers:
                raise Error(f"this pickled batch has no {question} for the field {field!r}", "not_found")
            return copy.deepcopy(self._answers[question, field])

        return answer
