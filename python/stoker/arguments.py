"""Checks of arguments that the extension would take for a default, or refuse without naming them."""

import operator
from collections.abc import Iterable
from typing import Any

from stoker.errors import Error


def integer(name: str, value: Any, least: int = 0, bits: int = 63) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise Error(f"{name} must be an integer, not {value!r}") from None
    if not least <= number < 2**bits:
        raise Error(f"{name} must be at least {least} and below 2**{bits}, not {number}")
    return number


def name_list(fields: str | Iterable[str] | None) -> list[str]:
    """None becomes the empty list, which the extension takes for all fields."""
    if fields is None:
        return []
    names = list(fields) if isinstance(fields, Iterable) and not isinstance(fields, str) else [fields]
    if not names or not all(isinstance(name, str) for name in names):
        raise Error(f"fields must name at least one field, each by a str, not {names!r}")
    return names
