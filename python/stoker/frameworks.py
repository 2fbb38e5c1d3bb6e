"""Hands batches to NumPy, PyTorch and JAX. Nothing here imports a framework that the program has not asked for."""

import functools
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import numpy as np

from stoker import _native
from stoker.arrays import Array
from stoker.batch import Batch
from stoker.errors import Error

FrameworkName = Literal["numpy", "torch", "jax"]


def framework(name: FrameworkName, collate: str) -> _native.Framework:
    if name not in ("numpy", "torch", "jax"):
        raise Error(f'framework cannot be {name!r}; it is one of "numpy" "torch" "jax"')
    if name == "numpy":
        return _native.Framework(Batch, None, None)
    if collate == "views":
        raise Error(f'views are read-only, which {name} cannot enforce; use collate="stack", or framework="numpy"')
    if name == "torch":
        import torch

        return _native.Framework(Batch, torch._C._from_dlpack, None)  # Where torch.from_dlpack sends a capsule.
    return _native.Framework(Batch, None, _jax_converter())


def _jax_converter() -> Callable[[str, Array], object]:
    import jax

    try:
        cpu = jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS names only an accelerator, so batches go straight there.
        cpu = None

    def convert(field: str, array: Array) -> object:
        if array.dtype in (np.int64, np.uint64):
            _check_fits_jax(field, array)
        # DLPack, or naming the device, would commit the array to the CPU, and with it whatever is computed from it.
        with jax.default_device(cpu):
            return jax.device_put(array)

    return convert


def _check_fits_jax(field: str, array: Array) -> None:
    """By default JAX narrows 64-bit integers, and drops the high bits without a word."""
    limits = np.iinfo(sys.modules["jax"].dtypes.canonicalize_dtype(array.dtype))
    if array.size and limits.bits < 64 and (array.min() < limits.min or array.max() > limits.max):
        raise Error(
            f"field {field!r} has values that do not fit {limits.dtype}, which JAX would make of it; "
            'call jax.config.update("jax_enable_x64", True)',
            "mismatch",
        )


def check_jax_threads_agree() -> None:
    """A stage on another thread would otherwise narrow what this one keeps, in some of the batches."""
    config = sys.modules["jax"].config
    with ThreadPoolExecutor(1) as other:
        if other.submit(lambda: config.jax_enable_x64).result() != config.jax_enable_x64:
            raise Error(
                "`with jax.enable_x64(...)` does not reach the threads that run stages; "
                'call jax.config.update("jax_enable_x64", ...), or pass threads=1'
            )


def register_trees() -> None:
    """Tree maps take a subclass of dict for a leaf, unless they are told of it."""
    if "jax" in sys.modules:
        _register_with_jax()
    if "torch" in sys.modules:
        _register_with_torch()


def _rebuild(names: Iterable[str], values: Iterable[Any]) -> Batch:
    return Batch(zip(names, values, strict=True))


@functools.cache
def _register_with_jax() -> None:
    from jax import tree_util

    def flatten(batch: Batch) -> tuple[list[tuple[Any, Any]], tuple[str, ...]]:
        names = tuple(sorted(batch))  # As JAX orders a dict.
        return [(tree_util.DictKey(name), batch[name]) for name in names], names

    tree_util.register_pytree_with_keys(Batch, flatten, _rebuild)


@functools.cache
def _register_with_torch() -> None:
    from torch.utils import _pytree

    _pytree.register_pytree_node(
        Batch,
        lambda batch: (list(batch.values()), list(batch)),
        lambda values, names: _rebuild(names, values),
        serialized_type_name="stoker.Batch",
        flatten_with_keys_fn=lambda batch: ([(_pytree.MappingKey(k), v) for k, v in batch.items()], list(batch)),
    )
