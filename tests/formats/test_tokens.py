from pathlib import Path

import numpy as np
import pytest
from tool_runner import rows, types
from writers import MEGATRON_CODES, write_megatron


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "int64"])
def test_documents_end_after_each_eos(tool, dtype):
    tokens = np.random.default_rng(0).integers(0, 250, 900_000).astype(dtype)
    tokens[100_000:500_000] = 1  # A document that spans several reads.
    tokens[-1] = 1
    tokens.tofile("corpus.bin")
    documents = tool.pack("corpus.bin", "--dtype", dtype, "--eos", 7)["corpus"]
    assert [len(each) for each in documents] == [
        len(each) for each in np.split(tokens, np.flatnonzero(tokens == 7) + 1)
    ]
    assert np.concatenate(documents).tobytes() == tokens.tobytes()


def test_chunks_keep_the_remainder(tool):
    np.arange(5000, dtype="u2").tofile("t.bin")
    assert list(tool.pack("t.bin", "--dtype", "uint16").lengths("t")) == [2048, 2048, 904]
    data = tool.pack("t.bin", "--dtype", "uint16", "--chunk", 1000)
    assert np.array_equal(data["t"], np.arange(5000).reshape(5, 1000))


def test_tokens_that_could_be_cifar100_need_their_format(tool):
    np.zeros(3074, "u2").tofile("train.bin")
    tool.refuse("train.bin", "--dtype", "uint16", says=["cifar100", "--format tokens"])
    assert len(tool.pack("train.bin", "--dtype", "uint16", "--format", "tokens")) == 2


@pytest.mark.parametrize(("magic", "version", "dtype"), [(20240520, 1, "uint16"), (20240801, 7, "uint32")])
def test_the_header_of_llm_c_gives_the_dtype(tool, magic, version, dtype):
    header = np.array([magic, version, 3] + [0] * 253, "i4").tobytes()
    Path("t.bin").write_bytes(header + np.array([5, 6, 7], dtype).tobytes())
    data = tool.pack("t.bin")
    assert (types(data), rows(data)) == ({"t": f"{dtype}[3]"}, [{"t": [5, 6, 7]}])
    Path("t.bin").write_bytes(header + np.array([5, 6], dtype).tobytes())
    tool.refuse("t.bin", says=["t.bin", "cut short"])


def test_raw_tokens_need_the_right_options(tool):
    Path("t.bin").write_bytes(b"abc")
    tool.refuse("t.bin", says=["t.bin", "--dtype"])
    tool.refuse("t.bin", "--dtype", "uint16", says=["t.bin", "token 1"])
    tool.refuse("t.bin", "--dtype", "uint8", "--eos", 256, says=["does not fit"])


@pytest.mark.parametrize("code", MEGATRON_CODES)
def test_megatron_has_a_row_for_each_sequence(tool, code):
    write_megatron("m", [np.array(each, code) for each in ([1, 2], [], [3])])
    for names in ["m.bin"], ["m.idx"], ["m.bin", "m.idx"]:
        data = tool.pack(*names)
        assert data.schema["m"].dtype == code and rows(data) == [{"m": [1, 2]}, {"m": []}, {"m": [3]}]


def test_megatron_keeps_documents_of_several_sequences(tool):
    write_megatron("m", [np.array([n], "u2") for n in range(3)], starts=[0, 2, 3])
    assert tool.pack("text=m.bin")["text.document"].tolist() == [0, 0, 1]


def test_megatron_refuses_another_dtype(tool):
    write_megatron("m", [np.array([1, 2], "u2")])
    tool.refuse("m.bin", "--dtype", "int32", says=["m.bin", "uint16, not int32"])
    assert rows(tool.pack("m.bin", "--dtype", "uint16")) == [{"m": [1, 2]}]


def test_an_eos_that_never_occurs_gets_a_warning(tool):
    np.arange(100, dtype="u2").tofile("t.bin")
    assert len(tool.pack("t.bin", "--dtype", "uint16", "--eos", 100, warns=["t.bin", "never occurs"])) == 1
    assert len(tool.pack("t.bin", "--dtype", "uint16", "--eos", 99)) == 1


def test_a_numpy_header_is_no_tokens(tool):
    np.save("t.npy", np.arange(1000, dtype="u2"))
    assert "--format tokens" not in tool("pack", "t.npy", "--chunk", 100, "-o", "data", status=1).stderr
    tool.refuse("t.npy", "--format", "tokens", "--dtype", "uint16", says=["t.npy", "NumPy"])
