import bz2
import gzip
import lzma
import random
import struct
from pathlib import Path

import numpy as np
import pytest
import stoker
import writers
import zstandard
from crc32c import crc32c
from tool_runner import rows

GIB = 1 << 30
IMAGE = np.arange(48, dtype="u1").reshape(3, 4, 4)


def compressed(compress):
    return lambda name: Path(name).write_bytes(compress(b'{"a": [1, 2], "b": "text"}\n' * 9))


def write_blob(name):
    Path(name).write_bytes(writers.BlobProto(shape={"dim": [4]}, data=range(4)).SerializeToString())


# For each file: how to write it, and whether a checksum covers its values.
FILES = {
    "a.npy": (lambda name: np.save(name, IMAGE), False),
    "a.npz": (lambda name: np.savez(name, x=IMAGE), True),
    "deflated.npz": (lambda name: np.savez_compressed(name, x=IMAGE), True),
    "a.idx": (lambda name: writers.write_idx(name, IMAGE), False),
    "megatron.idx": (lambda name: writers.write_megatron("megatron", list(IMAGE[0])), False),
    "a.tfrecord": (lambda name: writers.write_tfrecord(name, [{"x": ([1, 2], "int"), "y": (b"y", "byte")}]), True),
    "db/data.mdb": (
        lambda name: writers.write_lmdb("db", {b"%d" % i: writers.datum_of(IMAGE, i) for i in range(99)}),
        False,
    ),
    "a.binaryproto": (write_blob, False),
    "a.tar.gz": (lambda name: writers.write_webdataset(name, [{"__key__": "a", "npy": IMAGE, "json": [1]}]), True),
    "m/shard.00000.mds": (
        lambda name: writers.write_mds("m", {"a": ("ndarray", None)}, [[b"\x08\x04\x01\x07"]] * 3),
        False,
    ),
    "a.jsonl.gz": (compressed(gzip.compress), True),
    "a.jsonl.zst": (compressed(zstandard.ZstdCompressor(write_checksum=True).compress), True),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_short_is_refused(tool, name):
    FILES[name][0](name)
    content = Path(name).read_bytes()
    for size in {0, 1, len(content) - 1, *random.Random(0).sample(range(len(content)), 8)}:
        Path(name).write_bytes(content[:size])
        tool.refuse(name, says=[Path(name).stem], memory=GIB)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_never_crashes_nor_passes_its_checksum(tool, name):
    write, checksummed = FILES[name]
    write(name)
    content = Path(name).read_bytes()
    whole = rows(tool.pack(name))
    rng = random.Random(0)
    places = [place for place in range(len(content)) if any(content[max(place - 2, 0) : place + 2])]
    for place in rng.sample(places, 20):
        Path(name).write_bytes(content[:place] + bytes([content[place] ^ 1 << rng.randrange(8)]) + content[place + 1 :])
        done = tool("pack", name, "-o", tool.last, "--overwrite", status=None, memory=GIB)
        assert done.returncode == 0 or (done.returncode == 1 and Path(name).stem in done.stderr), (place, done)
        assert not checksummed or [list(row.values()) for row in rows(stoker.open(tool.last))] == [
            list(row.values()) for row in whole
        ]


def npy_of(header):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode()


def record_header(length):
    head = struct.pack("<Q", length)
    return head + struct.pack("<I", ((crc32c(head) >> 15 | crc32c(head) << 17) + 0xA282EAD8) % 2**32)


def zstd_run(byte, mebibytes):
    return zstandard.compress(byte * (1 << 20)) * mebibytes


HUGE_ARRAY = npy_of("{'descr': '<f8', 'fortran_order': False, 'shape': (4, 10000000000)}")
CLAIMS = {
    "huge.npy": (HUGE_ARRAY, "cut short"),
    "huge.npy.gz": (gzip.compress(HUGE_ARRAY), "cut short"),
    "header.npy": (b"\x93NUMPY\2\0\xff\xff\xff\xff", "limit"),
    "nested.npy": (npy_of("{'descr': " + "[" * 100_000), "nested"),
    "huge.idx": (b"\0\0\x08\x03" + b"\xff" * 12, "overflows"),
    "huge.tfrecord": (record_header(2**60), "limit"),
    "large.tfrecord.gz": (gzip.compress(record_header(2**31 - 1)), "cut short"),
    "huge.mds": (b"\xff" * 8, "limit"),
    "nested.jsonl": (b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested more than 64"),
    "keys.jsonl": (b"".join(b'{"m": {"%d": 1}}\n' % i for i in range(60_000)), "--cast m=string"),
    "gaps.jsonl": (b'{"m": [' + b",".join(b'{"%d": 1}' % i for i in range(20_000)) + b"]}", "too few keys in common"),
    "sparse.jsonl": (b"".join(b'{"%d":1,"%dx":1,"%dy":1}\n' % (i, i, i) for i in range(4000)), "different fields"),
    "line.jsonl.zst": (zstd_run(b" ", 4096), "line 1: it is longer"),
    "unknown.xyz": (b"what is this?", "--format"),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_input_past_a_limit_is_refused_in_little_memory(tool, name):
    content, cause = CLAIMS[name]
    Path(name).write_bytes(content)
    tool.refuse(name, says=[name, cause], memory=GIB)


def test_an_endless_document_is_refused_in_little_memory(tool):
    Path("t.bin.zst").write_bytes(zstd_run(b"\1", 4096))
    tool.refuse("t.bin.zst", "--dtype", "uint16", "--eos", 0, says=["t.bin.zst", "Is --eos right?"], memory=GIB)


def lz4_frame(content):
    """One block, stored as it is."""
    return b"\x04\x22\x4d\x18\x60\x40\x82" + struct.pack("<I", len(content) | 1 << 31) + content + bytes(4)


@pytest.mark.parametrize("compress", [bz2.compress, lz4_frame, gzip.compress, lzma.compress, zstandard.compress])
def test_damage_between_compressed_streams_loses_no_rows(tool, compress):
    stream = compress(b'{"a": 1}\n' * 1000)
    Path("a.jsonl").write_bytes(stream * 4)
    assert len(tool.pack("a.jsonl")) == 4000
    for rest in b"X" + stream[1:] + stream, *(stream[:size] for size in range(1, 8)):
        Path("a.jsonl").write_bytes(stream + rest)
        tool.refuse("a.jsonl", says=["a.jsonl", "compressed data"])


def test_a_gzip_block_of_no_known_type_is_refused(tool):
    content = bytearray(gzip.compress(b'{"a": 1}\n' * 1000))
    content[10] |= 0b110
    Path("a.jsonl.gz").write_bytes(content)
    tool.refuse("a.jsonl.gz", says=["a.jsonl.gz", "damaged"])


def test_a_zip_whose_directory_points_past_its_end_is_refused(tool):
    np.savez_compressed("a.npz", x=IMAGE)
    whole = Path("a.npz").read_bytes()
    for offset in 0xFFFFFFFF, 0x7FFFFFFF:
        Path("a.npz").write_bytes(whole[:-6] + struct.pack("<I", offset) + bytes(6))
        tool.refuse("a.npz", says=["a.npz"])


@pytest.mark.parametrize("padding", range(1, 8))
def test_values_at_an_unaligned_offset_are_read_and_cast(tool, padding):
    values = np.arange(12.0).reshape(3, 4)
    header = b"{'descr': '<f8', 'fortran_order': True, 'shape': (3, 4)}".ljust(117 + padding) + b"\n"
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + values.tobytes("F"))
    assert np.array_equal(tool.pack("x.npy", "--cast", "x=float32")[:]["x"], values)
    header = b'{"x": {"dtype": "F64", "shape": [3, 4], "data_offsets": [0, 96]}}'.ljust(72 + padding)
    Path("x.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + values.tobytes())
    assert np.array_equal(tool.pack("x.safetensors", "--cast", "x=float32")[0]["x"], values)


def test_damage_in_a_large_uncompressed_member_is_found(tool):
    values = np.random.default_rng(0).integers(256, size=(3000, 1000), dtype="u1")
    np.savez("a.npz", first=values[::-1], second=values)
    assert np.array_equal(tool.pack("a.npz")[:]["second"], values)
    whole = Path("a.npz").read_bytes()
    for at in 1000, 2_999_000, 5_999_000:
        Path("a.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        tool.refuse("a.npz", says=["a.npz", "CRC"])
