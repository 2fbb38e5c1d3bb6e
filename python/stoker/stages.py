"""The built-in stages, for a `Loader`'s `stages`. They run in C++ on the workers, without the GIL.

Each replaces one field with a stacked, writable array.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from stoker import _native
from stoker.errors import Error

Layout = Literal["hwc", "chw"]
Size = int | tuple[int, int]
PerChannel = float | Sequence[float]


class Stage:
    """A built-in stage. The functions of this module make them."""

    def __init__(self, kind: str, options: dict[str, Any]) -> None:
        if not isinstance(field := options["field"], str):
            raise Error(f'a built-in stage is made from a name, as in {kind}("x", ...), not a {type(field).__name__}')
        self._kind, self._options = kind, options
        given = dict(options)
        if given.get("crop") is not None and np.ndim(given["crop"]) == 0:
            given["crop"] = given["crop"], given["crop"]
        for name in ("mean", "std"):
            if given.get(name) is not None:
                given[name] = np.ravel(given[name]).tolist()
        self._native = _native.Stage.make(kind, field, given)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stage, (self._kind, self._options)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options.items() if value is not None)
        return f"<Stage {self._kind}: {options}>"


def cast(field: str, dtype: Any) -> Stage:
    """Changes a field's dtype. A value that would overflow, or that an integer cannot hold exactly, is an error."""
    return Stage("cast", locals())


def image(
    field: str,
    *,
    layout: Layout | None = None,
    crop: Size | None = None,
    padding: int | None = None,
    flip: float | None = None,
    channels: Sequence[int] | None = None,
    to: Layout | None = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    scale: float | None = None,
    dtype: Any = None,
    stream: int | None = None,
    draws: str | None = None,
) -> Stage:
    """Crops, flips, reorders and normalizes images, in that order and in the one pass that stacks them.

    Args:
        field: The field of images.
        layout: How the rows are stored. A row of two dimensions has one channel. Without it they are as
            an earlier stage left them, or else "hwc", and rows that look like "chw", such as [3, 32, 32], are an error.
        crop: Cuts out this height and width at a random place. Rows may then differ in size.
        padding: The zeros to add on each side before the crop.
        flip: The chance that a row is mirrored left to right.
        channels: Output channel i is input channel `channels[i]`.
        to: The output's layout.
        mean: With `std` and `scale`, gives `(value * scale - mean) / std`. One for each channel, or one for all.
        std: See `mean`.
        scale: With a mean or std it defaults to 1/255 for uint8 rows, and otherwise to 1.
        dtype: float64, float32, float16 or bfloat16. Rows keep their own, but normalizing makes float32 of any
            other than float64.
        stream: Stages with the same number draw the same crops and flips, as an image and its mask need.
        draws: The name of a field to add, int64[size, 3]: each row's top, left and whether it was flipped.
    """
    return Stage("image", locals())


def random_crop(field: str, size: Size, padding: int = 0, layout: Layout | None = None) -> Stage:
    """Cuts out `size` at a random place, after adding `padding` zeros on each side."""
    return Stage("random_crop", {"field": field, "crop": size, "padding": padding, "layout": layout})


def random_flip(field: str, chance: float = 0.5, layout: Layout | None = None) -> Stage:
    """Mirrors some rows left to right."""
    return Stage("random_flip", {"field": field, "flip": chance, "layout": layout})


def permute_channels(field: str, channels: Sequence[int], layout: Layout | None = None) -> Stage:
    """Output channel i is input channel `channels[i]`, so (2, 1, 0) turns RGB into BGR."""
    return Stage("permute_channels", locals())


def channels_first(field: str, layout: Layout | None = None) -> Stage:
    """From HWC to CHW."""
    return Stage("channels_first", locals())


def normalize(
    field: str, mean: PerChannel, std: PerChannel, scale: float | None = None, layout: Layout | None = None
) -> Stage:
    """`(value * scale - mean) / std`, for rows of any rank, whose channels are last unless `layout` is "chw"."""
    return Stage("normalize", locals())
