"""Turns the arrays of other libraries into NumPy's, without changing a value or a dtype."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker.dtypes import dtype_name, numpy_dtype
from stoker.errors import Error

Array = NDArray[Any]

_NULLABLE = ("pyarrow", "pandas", "polars")


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def as_numpy(value: Any) -> Array:
    """Takes an array, a tensor, anything with a buffer, or a list of arrays of one type."""
    if isinstance(value, list | tuple):
        return _stacked([as_numpy(item) for item in value])
    if isinstance(value, Mapping):
        raise Error("a list holds a dict; to keep it, write an Arrow table", "mismatch")
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value):
        raise Error("a masked array would lose its mask; write its data and its mask as two fields", "mismatch")
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        return _from_torch(value)
    array = np.asarray(value)
    if array.dtype == object and not is_array(value):
        raise Error(f"a value of the type {type(value).__name__} cannot be stored", "mismatch")
    if array.ndim == 2 and hasattr(value, "columns") and len(set(map(str, getattr(value, "dtypes", ())))) > 1:
        raise Error("NumPy would cast its columns to one dtype; write the data frame whole, or cast it", "mismatch")
    if type(value).__module__.partition(".")[0] in _NULLABLE and _holds_nan(array) and _holds_null(value):
        raise Error(
            "NumPy would turn its nulls into NaN; to keep them, write a whole table or data frame, or a list with None",
            "mismatch",
        )
    return array


def _holds_nan(value: Any) -> bool:
    """Much quicker than `_holds_null`, and true wherever a null has become a number."""
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return any(map(_holds_nan, value.flat))
        return value.dtype.kind == "f" and bool(np.isnan(value).any())
    if isinstance(value, dict):  # In a struct, pyarrow keeps the None but makes floats of the other rows' integers.
        return any(member is None or _holds_nan(member) for member in value.values())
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
        if set(map(type, value)) <= {int, float, bool}:
            return list(value), 64 + 32 * len(value)
        copies = [snapshot(item) for item in value]
        return [copy for copy, _ in copies], 64 + sum(size for _, size in copies)
    array = as_numpy(value)
    return snapshot(array.tolist()) if array.dtype == object else (array.copy(), 128 + array.nbytes)


def _stacked(arrays: list[Array]) -> Array:
    types = {("text" if array.dtype.kind == "U" else array.dtype.name, array.shape) for array in arrays}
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
