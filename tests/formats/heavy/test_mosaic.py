import importlib.util
import io
import sys
import types

import numpy as np
import pytest
from PIL import Image
from tool_runner import plain, rows

SCALARS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"]


@pytest.fixture(scope="module")
def streaming():
    """Mosaic's writer and reader, without the two `__init__` files that import torchvision and transformers."""
    for package in "streaming", "streaming.base":
        sys.modules[package] = importlib.util.module_from_spec(importlib.util.find_spec(package))
    from streaming.base.format import MDSWriter
    from streaming.base.local import LocalDataset

    return types.SimpleNamespace(MDSWriter=MDSWriter, LocalDataset=LocalDataset)


@pytest.mark.parametrize("compression", [None, "zstd", "zstd:7", "gz", "bz2"])
def test_shards_pack_to_what_mosaic_reads(tool, streaming, compression):
    columns = {name: name for name in [*SCALARS, "int", "str", "bytes", "ndarray", "str_int", "str_float", "json"]}
    columns |= {"typed": "ndarray:int32", "fixed": "ndarray:float16:2,3"}
    for folder, codec in ("plain", None), ("packed", compression):
        with streaming.MDSWriter(out=folder, columns=columns, compression=codec, size_limit=1 << 14) as writer:
            for i in range(120):
                writer.write(
                    dict.fromkeys([*SCALARS, "int", "str_int"], i)
                    | {"str": "é" * i, "bytes": bytes(range(i)), "str_float": i / 7, "json": [i, 0.5]}
                    | {"ndarray": np.full((i % 3 + 1, 2), i / 3), "typed": np.arange(3 * i + 1, dtype="i4")}
                    | {"fixed": np.full((2, 3), i, "f2")}
                )
    theirs = streaming.LocalDataset("plain")
    data = tool.pack("packed")
    assert len(theirs.shards) > 3
    assert rows(data) == [plain(theirs[i]) for i in range(len(theirs))]
    assert all(data.schema[name].dtype == name for name in SCALARS)


def test_images_pack_as_pixels_or_files(tool, streaming):
    pixels = np.arange(24, dtype="u1").reshape(2, 4, 3)
    image = Image.fromarray(pixels)
    with streaming.MDSWriter(out="m", columns={"raw": "pil", "file": "png", "files": "list[png]"}) as writer:
        writer.write({"raw": image, "file": image, "files": [image, image]})
    row = tool.pack("m")[0]
    decoded = [Image.open(io.BytesIO(file)) for file in [row["file"], *row["files"]]]
    assert [np.array_equal(each, pixels) for each in [row["raw"], *decoded]] == [True] * 4
