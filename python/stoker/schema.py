"""Fields and their types."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from stoker.dtypes import TEXT, dtype_name, numpy_dtype
from stoker.errors import Error

# How the native module gives and takes a field: its name, dtype, shape, whether it is optional, and metadata.
FieldTuple = tuple[str, str, Iterable[int | None], bool, Mapping[str, bytes]]

_TYPE = re.compile(r"\s*(optional\s+)?(\w+)\s*(?:\[((?:\s*(?:\d+|\?)\s*(?:,|(?=\])))*)\s*\])?\s*", re.ASCII)


@dataclasses.dataclass(frozen=True)
class Field:
    """The type of one field. It prints as `uint8[?,?,3]`, `string` or `optional int64`.

    Attributes:
        dtype: A NumPy dtype, or "string" or "bytes".
        shape: That of one row's value, with None for a dimension that varies.
        optional: Whether a row may lack the field.
        metadata: From names to bytes.
    """

    dtype: np.dtype[Any] | str
    shape: tuple[int | None, ...] = ()
    optional: bool = False
    metadata: Mapping[str, bytes] = dataclasses.field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        name = dtype_name(self.dtype)
        object.__setattr__(self, "dtype", name if name in TEXT.values() else numpy_dtype(name))
        object.__setattr__(self, "shape", tuple(self.shape))

    @classmethod
    def parse(cls, text: str) -> "Field":
        """Reads a type as it prints."""
        match = _TYPE.fullmatch(text)
        if not match:
            raise Error(f'{text!r} is not a type such as "uint8[28,28]", "int32[?]" or "optional string"')
        shape = tuple(None if dim == "?" else int(dim) for dim in re.findall(r"\d+|\?", match[3] or ""))
        return cls(match[2], shape, bool(match[1]))

    def __str__(self) -> str:
        dims = ",".join("?" if dim is None else str(dim) for dim in self.shape)
        return f"{'optional ' * self.optional}{self.dtype}{f'[{dims}]' if dims else ''}"

    def __repr__(self) -> str:
        return f"<Field {self}>"


def from_native(fields: Iterable[FieldTuple]) -> dict[str, Field]:
    return {name: Field(dtype, tuple(shape), optional, metadata) for name, dtype, shape, optional, metadata in fields}


def to_native(schema: Mapping[str, Field | str] | None) -> list[FieldTuple] | None:
    if schema is None:
        return None
    fields = {name: _as_field(given) for name, given in schema.items()}
    return [(name, str(field.dtype), field.shape, field.optional, field.metadata) for name, field in fields.items()]


def _as_field(given: Any) -> Field:
    if isinstance(given, Field):
        return given
    return Field.parse(given) if isinstance(given, str) else Field(given)


def describe(schema: Mapping[str, Field]) -> str:
    """For a repr. Weights have hundreds of fields, so it stops after a few."""
    shown = [f"{name!r}: {field}" for name, field in list(schema.items())[:8]]
    if len(schema) > len(shown):
        shown.append(f"and {len(schema) - len(shown):,} more")
    return "{" + ", ".join(shown) + "}"
