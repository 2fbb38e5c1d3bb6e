"""Turns the arrays of other libraries into NumPy's, without changing a value or a dtype."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker.dtypes import dtype_name, numpy_dtype
from stoker.errors import Error

Array = NDArray[Any]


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
    return array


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
