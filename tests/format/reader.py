"""A reader of Stoker datasets that follows docs/format.md, and uses no code of Stoker's."""

import collections
import itertools
import math
import struct

import ml_dtypes  # noqa: F401 (it teaches NumPy the names of the small dtypes)
import numpy as np
import zstandard
from xxhash import xxh3_64_intdigest as hash64
from xxhash import xxh3_128_intdigest as hash128

NAMES = """float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64 complex128
bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4 float4_e2m1fn float8_e8m0fnu"""
DTYPES = {**dict(enumerate(NAMES.split(), 1)), 128: "bytes"}
TEXT = ("string", "bytes")
NIBBLES = ("uint4", "int4", "float4_e2m1fn")


def varint(data, at):
    end = next(i for i in itertools.count(at) if data[i] < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[at:end])), end


def parse(data):
    """A protobuf message, as lists of ints and bytes by field number."""
    message, at = collections.defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = (struct.unpack_from("<Q", data, at)[0], at + 8) if tag & 7 == 1 else varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        message[tag >> 3].append(value)
    return message


def one(message, number, default=0):
    return message[number][-1] if message[number] else default


def child(message, number):
    return parse(one(message, number, b""))


def header(file, magic):
    """Returns it with its hash."""
    found, version, offset, size, low, high, checksum = struct.unpack_from("<8sI4xQQQQ8xQ", file)
    assert (found, version, checksum, len(file)) == (magic, 1, hash64(file[:56]), offset + size)
    assert hash128(file[offset:]) == high << 64 | low
    message = parse(file[offset:])
    assert not message[1], "a required feature"
    return message, (low, high)


def field_of(message):
    """Its name, dtype and shape."""
    packed, at, shape = b"".join(message[3]), 0, []
    while at < len(packed):
        zigzag, at = varint(packed, at)
        shape.append(zigzag >> 1 ^ -(zigzag & 1))
    return one(message, 1).decode(), DTYPES[one(message, 2)], shape


def split(data, count):
    """The parts behind a table of offsets: the elements of a text, or the frames of a value."""
    if count == 0:
        return []
    parts = data[8 * (count - 1) :]
    starts = [0, *struct.unpack_from(f"<{count - 1}Q", data), len(parts)]
    return [parts[start:end] for start, end in itertools.pairwise(starts)]


def decode(stored, size, frame_size, planes, dictionary):
    decoder = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(dictionary) if dictionary else None)
    value = b""
    for frame in split(stored, -(-size // frame_size)):
        if len(frame) != min(frame_size, size - len(value)):
            frame = decoder.decompressobj().decompress(frame)
            frame = np.frombuffer(frame, np.uint8).reshape(planes, -1).T.tobytes()
        value += frame
    assert len(value) == size
    return value


def size_of(dtype, shape):
    return (math.prod(shape) * (4 if dtype in NIBBLES else 8 * np.dtype(dtype).itemsize) + 7) // 8


def values_of(file, column, rows):
    """Each row's shape and bytes, or None."""

    def extent(message):
        return file[one(message, 1) : one(message, 1) + one(message, 2)]

    _, dtype, shape = field_of(child(column, 1))
    data, width, zstd = extent(child(column, 2)), one(column, 4), child(column, 5)
    if width == 0:
        size = size_of(dtype, shape)
        yield from ((shape, data[row * size : (row + 1) * size]) for row in range(rows))
        return
    start = 0
    for first, *rest in np.frombuffer(extent(child(column, 3)), f"<u{width}").reshape(rows, -1).tolist():
        dims = [rest.pop(0) if dim == -1 else dim for dim in shape]
        value, start = data[start : first // 2], first // 2
        if column[5] and first % 2 == 0:
            size = rest[0] if dtype in TEXT else size_of(dtype, dims)
            value = decode(value, size, one(zstd, 1), one(zstd, 2), extent(child(zstd, 3)))
        yield None if first % 2 else (dims, value)


def read_values(folder):
    """Returns the number of rows, and from each field's name to its dtype and values."""
    manifest, _ = header((folder / "manifest.pb").read_bytes(), b"STOKMNFT")
    fields = {name: (dtype, []) for name, dtype, _ in (field_of(child(parse(entry), 1)) for entry in manifest[2])}
    total = 0
    for i, entry in enumerate(map(parse, manifest[3])):
        file = (folder / f"{i:05d}-{one(entry, 3):016x}.shard").read_bytes()
        shard, identity = header(file, b"STOKSHRD")
        rows, body_end, salt = one(shard, 2), one(shard, 3), one(shard, 4)
        assert (rows, len(file), *identity) == tuple(one(entry, number) for number in (1, 2, 3, 4))
        for page, checksum in enumerate(struct.unpack_from(f"<{-(-body_end // 4096)}Q", file, body_end)):
            assert checksum == (hash64(file[max(4096 * page, 64) : min(4096 * (page + 1), body_end)]) + salt) % 2**64
        columns = {field_of(child(column, 1))[0]: column for column in map(parse, shard[5])}
        for name, (_, values) in fields.items():
            values += values_of(file, columns[name], rows) if name in columns else [None] * rows
        total += rows
    return total, fields


def array_of(dtype, shape, value):
    if dtype in TEXT:
        texts = [text.decode() if dtype == "string" else text for text in split(value, math.prod(shape))]
        return np.array(texts, object).reshape(shape)
    if dtype in NIBBLES:
        value = bytes(nibble for byte in value for nibble in (byte & 15, byte >> 4))[: math.prod(shape)]
    return np.frombuffer(value, dtype).reshape(shape)


def read(folder):
    """The rows, as dicts of arrays."""
    rows, fields = read_values(folder)
    return [
        {name: array_of(dtype, *values[row]) for name, (dtype, values) in fields.items() if values[row]}
        for row in range(rows)
    ]


def fingerprint(folder):
    rows, fields = read_values(folder)
    prime, lines = 2**61 - 1, []
    for name, (dtype, values) in fields.items():
        hashes = [(hash64(v[1]) + hash64(np.array(v[0], "<i8").tobytes())) % 2**64 if v else 0 for v in values]
        if digest := sum(value * pow(0x1E3779B97F4A7C15, i, prime) for i, value in enumerate(hashes)) % prime:
            lines.append(f"{len(name.encode())} {name} {dtype} {digest}\n".encode())
    return format(hash128(b"%d\n" % rows + b"".join(sorted(lines))), "032x")
