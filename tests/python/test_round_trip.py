import tempfile

import ml_dtypes
import numpy as np
import pytest
import stoker
from hypothesis import given, settings
from hypothesis import strategies as st

NAMES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128 bfloat16
float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu int4 uint4 float4_e2m1fn"""
DTYPES = [np.dtype(getattr(ml_dtypes, name, name)) for name in NAMES.split()]


def random_bits(random, dtype, shape):
    limit = 2 if dtype == np.bool_ else 16 if dtype.name in ("int4", "uint4", "float4_e2m1fn") else 256
    return random.integers(0, limit, int(np.prod(shape)) * dtype.itemsize, np.uint8).view(dtype).reshape(shape)


def rearranged(array, layout):
    if layout == "fortran":
        return array.copy(order="F")
    if layout == "strided" and array.ndim > 0:
        return np.repeat(array[::-1], 2, axis=0)[::-2]
    if layout == "big-endian" and array.dtype.isbuiltin == 1:
        return array.byteswap().view(array.dtype.newbyteorder(">"))
    return array


def assert_same(actual, expected):
    if expected is None or isinstance(expected, str | bytes):
        assert type(actual) is type(expected) and actual == expected
    else:
        assert (actual.dtype, actual.shape, actual.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@st.composite
def tables(draw):
    """The values of some fields, and the same as they are given to the writer."""
    rows = draw(st.integers(1, 12))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    expected, given_as = {}, {}
    for name in draw(st.lists(st.text(min_size=1, max_size=5), min_size=1, max_size=4, unique=True)):
        dtype = draw(st.sampled_from([*DTYPES, str, bytes]))
        layout = draw(st.sampled_from(["plain", "fortran", "strided", "big-endian"]))
        shape = draw(st.lists(st.none() | st.integers(0, 4), max_size=3))
        if dtype is str or dtype is bytes:
            values = draw(st.lists(st.text() if dtype is str else st.binary(), min_size=rows, max_size=rows))
        else:
            shapes = [[random.integers(5) if dim is None else dim for dim in shape] for _ in range(rows)]
            values = [random_bits(random, dtype, own) for own in shapes]
        if draw(st.booleans()):
            values = [None if row > 0 and random.random() < 0.3 else value for row, value in enumerate(values)]
        expected[name] = values
        if all(isinstance(value, np.ndarray) for value in values) and None not in shape:
            given_as[name] = rearranged(np.array(values), layout)
        else:
            given_as[name] = [rearranged(v, layout) if isinstance(v, np.ndarray) else v for v in values]
    return expected, given_as


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(tables(), st.booleans(), st.sampled_from(["none", "zstd"]), st.sampled_from([200, 1 << 20]))
def test_random_schemas_come_back_bit_for_bit(table, by_rows, compress, shard_size):
    expected, columns = table
    rows = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        data = stoker.write(folder, rows if by_rows else columns, compress=compress, shard_size=shard_size)
        assert list(data.schema) == list(expected)
        for name, values in expected.items():
            assert len(data) == len(values)
            for row, value in enumerate(values):
                assert_same(data[row].get(name), value)
                assert_same(data.view(row).get(name), value)
        for collate in ("stack", "views"):
            batches = list(stoker.Loader(data, 5, shuffle=True, collate=collate))
            assert sorted(row for batch in batches for row in batch.indices) == list(range(len(data)))
            for batch in batches:
                for name, values in expected.items():
                    for place, row in enumerate(batch.indices):
                        assert_same(batch[name][place], values[row])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_keeps_its_type(write, dtype):
    array = random_bits(np.random.default_rng(0), dtype, (7, 3))
    data = write({"x": array})
    assert data.schema == {"x": stoker.Field(dtype, (3,))}
    assert_same(data["x"], array)


@pytest.mark.parametrize(
    ("value", "type_name"),
    [
        (True, "bool"),
        (-(2**63), "int64"),
        (2**64 - 1, "uint64"),
        (0.1, "float64"),
        (1 + 2j, "complex128"),
        ("naïve\0", "string"),
        (b"\xff\0", "bytes"),
        ([[1, 2], [3, 4]], "int64[2,2]"),
        ([1, 2.5], "float64[2]"),
        (["a", ""], "string[2]"),
        ([np.int8(1), np.int8(2)], "int8[2]"),
        (np.array([["a", "bc"]]), "string[1,2]"),
        (np.array(["a", "bc"], np.dtypes.StringDType()), "string[2]"),
        (np.array([b"a", b"bc"]), "bytes[2]"),
        (np.array([b"a\0", b""], object), "bytes[2]"),
        (np.empty((0, 3), str), "string[0,3]"),
    ],
)
def test_python_values_and_text_arrays_come_back_equal(write, value, type_name):
    data = write([{"x": value}])
    assert str(data.schema["x"]) == type_name
    assert np.array(data[0]["x"], object).tolist() == np.array(value, object).tolist()


def test_arrays_larger_than_a_block_are_written_whole(write):
    wide = np.arange(9_000_000, dtype=">i4").reshape(3000, 3000).T
    data = write({"x": wide, "n": list(range(3000))})
    assert np.array_equal(data["x"], wide)
    assert np.array_equal(data["n"], np.arange(3000))
