"""Usage: samples.py FOLDER. Writes the files that the parsers' fuzzing starts from, as TARGET/SAMPLE/FILES.

Of a sample's files, the first by name is the one that is packed.
"""

import bz2
import gzip
import io
import json
import lzma
import os
import struct
import sys
import tarfile
from pathlib import Path

import numpy as np
import zstandard

sys.path.append(str(Path(__file__).parent.parent / "formats"))
import writers

FOLDER = Path(sys.argv[1]).absolute()
IMAGE = np.arange(24, dtype="u1").reshape(2, 3, 4)
DOCUMENTS = [
    {"id": 1, "text": "é\n", "tokens": [1, 2], "meta": {"score": 0.5, "tags": ["a"]}, "grid": [[1], [2, None]]},
    {"id": 2**63, "text": None, "tokens": [], "items": [{"a": 1, "b": True}, {"a": float("nan")}]},
]


def sample(name):
    """Makes the sample's folder, goes there, and returns it."""
    (FOLDER / name).mkdir(parents=True)
    os.chdir(FOLDER / name)
    return FOLDER / name


def put(name, content):
    (sample(name.rpartition("/")[0]) / name.rpartition("/")[2]).write_bytes(content)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def nested(number, content):
    """A short protobuf field of bytes."""
    return bytes([number << 3 | 2, len(content)]) + content


def arrays():
    put("arrays/npy/a.npy", npy(IMAGE))
    put("arrays/fortran/a.npy", npy(np.asfortranarray(IMAGE.astype(">f4"))))
    put("arrays/structured/a.npy", npy(np.zeros(2, [("a", "i2", (2,)), ("b", [("c", "U3"), ("d", "S2")]), ("e", "?")])))
    for extension, compress in {"gz": gzip, "zst": zstandard, "bz2": bz2, "xz": lzma}.items():
        put(f"arrays/{extension}/a.npy.{extension}", compress.compress(npy(IMAGE)))
    np.savez(sample("arrays/npz") / "a.npz", x=IMAGE, y=np.array(["a", "bc"]))
    np.savez_compressed(sample("arrays/deflated") / "a.npz", x=IMAGE)
    writers.write_idx(sample("arrays/idx") / "a.idx", IMAGE.astype("i2"))
    writers.write_megatron(sample("arrays/megatron") / "a", list(IMAGE[0].astype("u2")), [0, 2, 3])
    put("arrays/tokens/tokens.bin", np.array([5, 6, 0, 7, 0, 8], "u2").tobytes())
    put("arrays/cifar/data_batch_1.bin", bytes(3073))


def documents():
    writers.write_jsonl(sample("json/lines") / "a.jsonl", DOCUMENTS)
    put("json/array/a.json", b"\xef\xbb\xbf" + json.dumps(DOCUMENTS[0]).encode() + b"\r\n\r\n")


def records():
    example = {"x": ([1, 2], "int"), "y": (b"y", "byte"), "z": ([0.5], "float")}
    writers.write_tfrecord(sample("records/example") / "a.tfrecord", [example, {"x": ([3], "int")}])
    writers.write_tfrecord(sample("records/sequence") / "a.tfrecord", [(example, {"s": ([[1], [2, 3]], "int")})])
    datums = {b"a": writers.datum_of(IMAGE, 1), b"b": writers.datum_of(np.zeros((2, 40, 40), "u1"), 2)}
    writers.write_lmdb(sample("records/lmdb") / "a.mdb", datums, subdir=False, lock=False)
    put("records/blob/a.binaryproto", writers.BlobProto(shape={"dim": [1, 2]}, data=[1, 2]).SerializeToString())

    members = {"a.npy": npy(IMAGE), "a.json": json.dumps(DOCUMENTS[0]).encode(), "a.cls": b"7", "b.txt": b"text"}
    with tarfile.open(sample("records/webdataset") / "a.tar", "w") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))

    columns = {"n": ("int16", 2), "text": ("str", None), "array": ("ndarray", None), "meta": ("json", None)}
    row = [b"\xfe\xff", b"text", bytes([8, 2 << 2, 1, 2, 5, 6]), b'{"a": [1]}']
    writers.write_mds(FOLDER / "records/mds", columns, [row, row])
    put("records/mds-shard/a.mds", (FOLDER / "records/mds/shard.00000.mds").read_bytes())


def weights():
    def safetensors(header, data):
        return struct.pack("<Q", len(text := json.dumps(header).encode())) + text + data

    entry = {"dtype": "BF16", "shape": [2, 1], "data_offsets": [0, 4]}
    other = {"dtype": "F4", "shape": [2], "data_offsets": [4, 5]}
    put(
        "weights/safetensors/a.safetensors", safetensors({"__metadata__": {"k": "v"}, "w": entry, "b": other}, bytes(5))
    )
    put("weights/sharded/a.safetensors.index.json", json.dumps({"weight_map": {"w": "b.safetensors"}}).encode())
    Path("b.safetensors").write_bytes(safetensors({"w": entry}, bytes(4)))

    def tensor(name):
        return b"\x08\x02\x10\x01" + nested(8, name)  # float32[2]

    inline = tensor(b"w") + nested(9, bytes(8))
    external = tensor(b"e") + nested(13, nested(1, b"location") + nested(2, b"data")) + b"\x70\x01"
    node = nested(2, b"c") + nested(4, b"Constant") + nested(5, nested(1, b"value") + nested(5, inline))
    put("weights/tensorproto/a.pb", inline)
    graph = nested(1, node) + nested(5, inline) + nested(5, external)
    put("weights/onnx/a.onnx", b"\x08\x08" + nested(7, graph) + nested(8, b"\x10\x15"))
    Path("data").write_bytes(bytes(8))


for write in (arrays, documents, records, weights):
    write()
