"""Checks of arguments that the extension would take for a default, or refuse without naming them."""

import operator
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from stoker.arrays import Array, as_numpy, is_array
from stoker.errors import Error


def integer(name: str, value: Any, least: int = 0, bits: int = 63) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise Error(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 2**bits:
        raise Error(f"{name} must be at least {least} and below 2**{bits}, not {number}")
    return number


def numbers(name: str, values: Any, one_for_each: str) -> Array:
    """A private copy. A dict would give its keys, and a set has no order."""
    complaint = f"{name} needs a list or an array, with one number for each {one_for_each}"
    if isinstance(values, Mapping | Set | str):
        raise Error(f"{complaint}, not a {type(values).__name__}")
    try:
        array = np.array(as_numpy(values) if is_array(values) else list(map(float, values)), np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise Error(f"{complaint}: {error}") from None
    if array.ndim != 1:
        raise Error(f"{complaint}, but has the shape {array.shape}")
    return array


def name_list(fields: str | Iterable[str] | None) -> list[str]:
    """None becomes the empty list, which the extension takes for all fields."""
    if fields is None:
        return []
    names = list(fields) if isinstance(fields, Iterable) and not isinstance(fields, str) else [fields]
    if not names or not all(isinstance(name, str) for name in names):
        raise Error(f"fields must name at least one field, each by a str, not {names!r}")
    return names
