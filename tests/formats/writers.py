"""Small files of each format, by the real writer where Python has one."""

import json
import struct
from pathlib import Path

import lmdb
import numpy as np
import tfrecord
import webdataset
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

IDX_CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}
MEGATRON_CODES = {"u1": 1, "i1": 2, "i2": 3, "i4": 4, "i8": 5, "f8": 6, "f4": 7, "u2": 8}


def _caffe_messages():
    field = descriptor_pb2.FieldDescriptorProto
    messages = {
        "BlobShape": "dim=1:INT64[]",
        "BlobProto": "num=1:INT32 channels=2:INT32 height=3:INT32 width=4:INT32 data=5:FLOAT[] diff=6:FLOAT[] "
        "shape=7:MESSAGE double_data=8:DOUBLE[]",
        "Datum": "channels=1:INT32 height=2:INT32 width=3:INT32 data=4:BYTES label=5:INT32 float_data=6:FLOAT[] "
        "encoded=7:BOOL",
    }
    file = descriptor_pb2.FileDescriptorProto(name="caffe.proto", package="caffe")
    for message, fields in messages.items():
        added = file.message_type.add(name=message)
        for text in fields.split():
            name, number, kind = text.removesuffix("[]").replace("=", ":").split(":")
            label = field.LABEL_REPEATED if text.endswith("[]") else field.LABEL_OPTIONAL
            each = added.field.add(name=name, number=int(number), type=getattr(field, f"TYPE_{kind}"), label=label)
            if kind == "MESSAGE":
                each.type_name = ".caffe.BlobShape"
            if text.endswith("[]") and message != "Datum":
                each.options.packed = True
    described = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name
    return [message_factory.GetMessageClass(described[name]) for name in ("BlobProto", "Datum")]


BlobProto, Datum = _caffe_messages()


def write_idx(path, array):
    code = array.dtype.str[1:]
    header = struct.pack(f">2xBB{array.ndim}I", IDX_CODES[code], array.ndim, *array.shape)
    Path(path).write_bytes(header + array.astype(">" + code).tobytes())


def write_megatron(stem, sequences, starts=None):
    lengths = np.array([len(each) for each in sequences], "i4")
    dtype = sequences[0].dtype
    starts = np.array(range(len(sequences) + 1) if starts is None else starts, "i8")
    offsets = (np.cumsum(lengths, dtype="i8") - lengths) * dtype.itemsize
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, MEGATRON_CODES[dtype.str[1:]], len(sequences), len(starts))
    Path(f"{stem}.idx").write_bytes(header + lengths.tobytes() + offsets.tobytes() + starts.tobytes())
    np.concatenate(sequences).tofile(f"{stem}.bin")


def write_jsonl(path, documents):
    Path(path).write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in documents), "utf-8")


def write_tfrecord(path, examples):
    """An example is a dict from names to (values, kind), or a pair of such for a SequenceExample."""
    writer = tfrecord.TFRecordWriter(str(path))
    for example in examples:
        writer.write(*example) if isinstance(example, tuple) else writer.write(example)
    writer.close()


def write_lmdb(path, entries, **options):
    with lmdb.open(str(path), map_size=1 << 30, sync=False, **options) as database, database.begin(write=True) as put:
        for key, value in entries.items():
            put.put(key, value if isinstance(value, bytes) else value.SerializeToString())


def datum_of(array, label):
    channels, height, width = array.shape
    values = {"data": array.tobytes()} if array.dtype == np.uint8 else {"float_data": array.ravel()}
    return Datum(channels=channels, height=height, width=width, label=label, **values)


def write_webdataset(path, samples):
    with open(path, "wb") as file, webdataset.TarWriter(file, compress=str(path).endswith("gz")) as writer:
        for sample in samples:
            writer.write(sample)


def write_mds(folder, columns, samples):
    """`columns` has (encoding, size) by name, and a sample has bytes. The heavy tests use Mosaic's own writer."""
    encodings, sizes = zip(*columns.values(), strict=True)
    config = {"column_names": list(columns), "column_encodings": encodings, "column_sizes": sizes}
    config |= {"format": "mds", "version": 2}
    encoded = [
        np.array([len(value) for value, size in zip(sample, sizes, strict=True) if not size], "u4").tobytes()
        + b"".join(sample)
        for sample in samples
    ]
    text = json.dumps(config).encode()
    offsets = np.cumsum([4 * len(samples) + 8 + len(text), *map(len, encoded)])
    shard = np.array([len(samples), *offsets], "u4").tobytes() + text + b"".join(encoded)
    entry = {"raw_data": {"basename": "shard.00000.mds", "bytes": len(shard)}, "zip_data": None}
    Path(folder).mkdir()
    Path(folder, "shard.00000.mds").write_bytes(shard)
    Path(folder, "index.json").write_text(json.dumps({"shards": [config | entry], "version": 2}))
