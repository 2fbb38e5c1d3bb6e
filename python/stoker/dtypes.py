"""Between NumPy's dtypes and Stoker's, which have the same names."""

from typing import Any

import numpy as np

from stoker.errors import Error

TEXT = {str: "string", bytes: "bytes"}


def numpy_dtype(name: str) -> np.dtype[Any]:
    try:
        return np.dtype(name)
    except TypeError:
        import ml_dtypes  # Only bfloat16 and the smaller kinds need it.

        if not hasattr(ml_dtypes, name):
            raise Error(f"{name!r} is not a dtype that Stoker stores") from None
        scalar: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar)


def dtype_name(dtype: Any) -> str:
    """Takes a name, a dtype of NumPy, JAX or PyTorch, str or bytes."""
    if isinstance(dtype, str):
        return dtype if dtype in TEXT.values() else numpy_dtype(dtype).name
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return TEXT.get(dtype) or np.dtype(dtype).name
