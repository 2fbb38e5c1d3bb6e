"""Turns the arrays of other libraries into NumPy's, without changing a value or a dtype."""

import math
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker.dtypes import dtype_name, numpy_dtype
from stoker.errors import Error

Array = NDArray[Any]

_TABLE_LIBRARIES = ("pyarrow", "pandas", "polars")
_NUMPY_SCALARS = np.number, np.bool_
_LOST_NULLS = (
    "NumPy would turn its nulls into NaN; to keep them, write a whole table or data frame, or a list with None"
)


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def as_numpy(value: Any) -> Array:
    """Takes an array, a tensor, anything with a buffer, or a list of arrays of one type."""
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))
        if len(kinds) == 1 and issubclass(kinds.pop(), _NUMPY_SCALARS):
            return np.array(value)
        return _stacked([as_numpy(item) for item in value])
    if isinstance(value, Mapping):
        raise Error("a list holds a dict; to keep it, write an Arrow table", "mismatch")
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value):
        raise Error("a masked array would lose its mask; write its data and its mask as two fields", "mismatch")
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        return _from_torch(value)
    if is_array(value) and (is_frame(value) or _library(value) in _TABLE_LIBRARIES):
        return _from_table_library(value)
    array = np.asarray(value)
    if array.dtype == object and not is_array(value):
        raise Error(f"a value of the type {type(value).__name__} cannot be stored", "mismatch")
    return array


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and getattr(value, "ndim", 2) == 2


def _column_types(value: Any) -> set[str]:
    if _library(value) == "pyarrow":
        return set(map(str, value.schema.types if hasattr(value, "schema") else [value.type]))
    types = getattr(value, "dtypes", ()) if is_frame(value) else [value.dtype]
    return {str(kind.categories.dtype if str(kind) == "category" else kind) for kind in types}


def _from_table_library(value: Any) -> Array:
    kind, *others = _column_types(value) or {""}
    if others:
        raise Error("NumPy would cast its columns to one dtype; write the data frame whole, or cast it", "mismatch")
    if re.search(r"\bstruct<|(^|\()Struct\(", kind):
        raise Error("NumPy would lose the names or dtypes in its structs; write a whole table or frame", "mismatch")
    # From chunks, pyarrow gives NumPy a dictionary's last value for each null, and it gives tensors flat.
    is_dictionary = kind.startswith("dictionary<")
    if hasattr(value, "num_chunks") and (is_dictionary or kind.startswith("extension<arrow.fixed_shape_tensor")):
        value = value.combine_chunks()
    if hasattr(value, "to_numpy_ndarray"):
        return _from_arrow_tensors(value)
    array = np.asarray(value)
    may_hide_nulls = _holds_nan(array) or (is_dictionary and array.ndim == 2)
    if may_hide_nulls and _holds_null(value):
        raise Error(_LOST_NULLS, "mismatch")
    return array


def _from_arrow_tensors(tensors: Any) -> Array:
    """pyarrow's own `to_numpy_ndarray` refuses booleans."""
    elements = tensors.storage.flatten()
    if tensors.null_count or elements.null_count:
        raise Error(_LOST_NULLS, "mismatch")
    stored = np.asarray(elements).reshape(len(tensors), *tensors.type.shape)
    return stored.transpose(0, *(axis + 1 for axis in tensors.type.permutation or range(stored.ndim - 1)))


def _holds_nan(value: Any) -> bool:
    """Much quicker than `_holds_null`, and true wherever a null has become a number."""
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return any(map(_holds_nan, value.flat))
        return value.dtype.kind == "f" and bool(np.isnan(value).any())
    if isinstance(value, list | tuple):
        return any(map(_holds_nan, value))
    return isinstance(value, float) and math.isnan(value)


def _holds_null(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_null, value.values() if isinstance(value, dict) else value))
    if hasattr(value, "isna"):  # pandas, which also calls a NaN in a plain NumPy column missing.
        if value.ndim == 2:
            return any(_holds_null(column) for _, column in value.items())
        if isinstance(value.dtype, np.dtype):
            return False
        return bool(value.isna().any()) or _holds_null(value.tolist())
    for method in ("to_pylist", "to_list", "rows"):
        if hasattr(value, method):
            return _holds_null(getattr(value, method)())
    return value is None


def snapshot(value: Any) -> tuple[Any, int]:
    """A copy of a row's value that its maker can no longer change, and about how many bytes it takes."""
    if value is None or isinstance(value, int | float | complex | np.number):
        return value, 32
    if isinstance(value, str | bytes | bytearray):
        return value[:], 32 + len(value)
    if isinstance(value, dict):
        items, size = snapshot(list(value.values()))
        return dict(zip(value, items, strict=True)), size
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))
        if all(issubclass(kind, (int, float, *_NUMPY_SCALARS)) for kind in kinds):
            return list(value), 64 + 32 * len(value)
        if kinds <= {str, bytes}:
            return list(value), 64 + 32 * len(value) + sum(map(len, value))
        copies = [snapshot(item) for item in value]
        return [copy for copy, _ in copies], 64 + sum(size for _, size in copies)
    array = as_numpy(value)
    return snapshot(array.tolist()) if array.dtype == object else (array.copy(), 128 + array.nbytes)


def _stacked(arrays: list[Array]) -> Array:
    forms = {(array.dtype, array.shape) for array in arrays}
    types = {("text" if dtype.kind == "U" else dtype.name, shape) for dtype, shape in forms}
    if len(types) > 1:
        listed = " and ".join(sorted(f"{dtype}{list(shape)}" for dtype, shape in types)[:2])
        raise Error(f"a list holds both {listed}, which do not stack", "mismatch")
    return np.array(arrays)


def _from_torch(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    if tensor.is_floating_point() and tensor.element_size() <= 2:  # PyTorch gives NumPy no bfloat16 or float8.
        bits = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
        return np.asarray(bits.numpy()).view(numpy_dtype(dtype_name(tensor.dtype)))
    return np.asarray(tensor.numpy())
