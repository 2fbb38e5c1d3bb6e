"""docs/format.md, the golden dataset and the library must agree.

The folder `golden` holds `golden_parts()` as format version 1 was released. Never write it again.
"""

import hashlib
import math
import pathlib
import re
import shutil

import numpy as np
import pytest
import reader
import stoker

GOLDEN = pathlib.Path(__file__).parent / "golden"
FINGERPRINT = "1ef2e684599500a0887742f8535aff7a"


def noise(seed, size):
    return hashlib.shake_128(repr(seed).encode()).digest(size)


def tensor(dtype, shape, seed):
    count = math.prod(shape)
    if dtype in reader.TEXT:
        texts = [noise((seed, i), i % 3) for i in range(count)]
        return np.array([text.decode("latin-1") if dtype == "string" else text for text in texts], object).reshape(
            shape
        )
    mask = 1 if dtype == "bool" else 15 if dtype in reader.NIBBLES else 255
    return (np.frombuffer(noise(seed, count * np.dtype(dtype).itemsize), np.uint8) & mask).view(dtype).reshape(shape)


def golden_parts():
    """The rows of each commit, with its codec."""
    dtypes = reader.DTYPES.values()
    fixed = [{dtype: tensor(dtype, (1, 3), row) for dtype in dtypes} for row in range(2)]
    ragged = [{dtype: tensor(dtype, (row, 3 - row), row) for dtype in dtypes} for row in range(3)]
    odd = [
        {"scalar": np.float64(0.1), "naïve name": "", "nothing": np.empty((0, 2**33), np.uint8)},
        {},
        {"scalar": np.float64(-0.0), "naïve name": "text", "nothing": np.empty((0, 1), np.uint8)},
    ]
    compressed = [
        {
            "dictionary": noise(row, 2) + noise("shared", 200) + bytes(700),
            "planes": tensor("uint8", (row % 4 * 30,), row).astype(np.int32) + 0x01020300,
            "frames": np.resize(np.arange(7, dtype=np.int16), 70_000) if row == 1 else None,
            "incompressible frame": bytes(65_536) + noise(row, 30) if row == 2 else None,
            "texts": np.array(["a" * 100, "b" * row], object),
            "uint4": np.zeros((101, 1), "uint4"),
        }
        for row in range(40)
    ]
    return [(fixed, "none"), (ragged + odd, "none"), (compressed, "zstd")]


def write_golden(path):
    for rows, codec in golden_parts():
        with stoker.Writer(path, "append", compress=codec, metadata={"about": b"version 1\xff"}) as writer:
            writer.extend(rows)
            writer.set_field_metadata("int8", "unit", "m")


def comparable(row):
    def exact(value):
        array = np.array(value, object) if isinstance(value, str | bytes | list) else np.asarray(value)
        return array.dtype.name, array.shape, array.tolist() if array.dtype == object else array.tobytes()

    return {name: exact(value) for name, value in row.items() if value is not None}


def assert_golden(rows):
    assert [comparable(row) for row in rows] == [comparable(row) for part, _ in golden_parts() for row in part]


def test_the_library_reads_the_golden_dataset():
    data = stoker.open(GOLDEN)
    assert_golden(data)
    assert (data.metadata, data.schema["int8"].metadata) == ({"about": b"version 1\xff"}, {"unit": b"m"})
    assert stoker.verify(GOLDEN) == []
    info = stoker.info(GOLDEN)
    assert (info.format_version, info.fingerprint) == (1, FINGERPRINT)
    encodings = {encoding for field in info.fields.values() for encoding in field.encodings}
    assert encodings == {"plain", "zstd", "zstd+dictionary", "zstd+planes"}


def test_the_golden_dataset_takes_an_append(tmp_path):
    path = shutil.copytree(GOLDEN, tmp_path / "copy")
    data = stoker.write(path, [{"scalar": 2.5}], "append")
    assert_golden(data[row] for row in range(len(data) - 1))
    assert reader.fingerprint(path) == stoker.info(path).fingerprint


@pytest.mark.parametrize("fresh", [False, True])
def test_a_reader_written_from_the_manual_reads_every_kind_of_field(fresh, tmp_path):
    if fresh:
        write_golden(tmp_path)
    folder = tmp_path if fresh else GOLDEN
    assert_golden(reader.read(folder))
    assert reader.fingerprint(folder) == FINGERPRINT


def test_the_manual_shows_the_real_messages_and_bytes(root, tmp_path, monkeypatch):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", (root / "docs/format.md").read_text(), re.MULTILINE | re.DOTALL))
    assert (root / "lib/storage/format.proto").read_text().endswith("LITE_RUNTIME;\n\n" + blocks["proto"])

    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {"stoker": stoker})
    shown = b""
    for offset, digits in re.findall(r"^ *(\d+)  ((?:\w\w )+)", blocks["hexdump"], re.MULTILINE):
        shown = shown.ljust(int(offset), b"\0") + bytes.fromhex(digits)
    assert shown == stoker.info("tiny").shards[0].read_bytes()
