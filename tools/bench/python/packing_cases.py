"""For each format: how to make an input, and how its usual Python reader would feed a Writer."""

import gzip
import importlib
import importlib.util
import json
import shutil
import struct
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import stoker
import zstandard

RANDOM = np.random.default_rng(0)
BLOCK = 16 << 20


class Case(NamedTuple):
    name: str
    source: str  # The file or folder.
    megabytes: int  # Before compression.
    make: Callable[[Path, int], object]
    # None where the target is the copy alone.
    read: Callable[[Path, stoker.Writer], object] | None = None
    options: tuple[str, ...] = ()
    decompress: Callable[[Path], object] | None = None


def pixels(size: int, *shape: int) -> Any:
    """Rows of dark and noisy pixels, which deflate to about half."""
    block = RANDOM.integers(0, 256, (min(size, BLOCK) // int(np.prod(shape)), *shape), np.uint8)
    block[block < 160] = 0
    return np.concatenate([block] * max(size // BLOCK, 1))


def token_ids(count: int) -> Any:
    return np.resize((RANDOM.zipf(1.2, min(count, BLOCK // 4)) % 50_257).astype(np.uint16), count)


def documents(size: int, bytes_a_token: int) -> list[Any]:
    ends = np.cumsum(RANDOM.lognormal(5.5, 0.6, size // bytes_a_token // 293).astype(int) + 1)
    return np.split(token_ids(ends[-1]), ends[:-1])


def texts(size: int) -> Iterator[str]:
    words = np.array(["".join(RANDOM.choice(list("etaoinshrdlucmé\n"), 1 + i % 9)) for i in range(50_257)], object)
    return (" ".join(words[ids]) for ids in documents(size, 6))


def repeat(path: Path, size: int) -> None:
    """Grows a file whose format allows it to follow itself."""
    path.write_bytes(path.read_bytes() * max(size // BLOCK, 1))


def in_gzip(make: Callable[[Path, int], object]) -> Callable[[Path, int], None]:
    def make_compressed(path: Path, size: int) -> None:
        make(path, size)
        path.write_bytes(gzip.compress(path.read_bytes(), 1))

    return make_compressed


def drain(file: Any) -> None:
    while file.read(1 << 20):
        pass


def gunzip(path: Path) -> None:
    with gzip.open(path) as file:
        drain(file)


def unzip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive, archive.open("image.npy") as file:
        drain(file)


def unzstd(folder: Path) -> None:
    for shard in folder.glob("*.zstd"):
        with zstandard.open(shard) as file:
            drain(file)


def make_documents(path: Path, size: int) -> None:
    tokens = token_ids(size // 2)
    tokens[RANDOM.integers(0, len(tokens), len(tokens) // 600)] = 50_257
    tokens.tofile(path)


def make_npz(save: Callable[..., None]) -> Callable[[Path, int], None]:
    def make(path: Path, size: int) -> None:
        images = pixels(size, 28, 28)
        save(path, image=images, label=np.arange(len(images)))

    return make


def make_idx(path: Path, size: int) -> None:
    images = pixels(size, 28, 28)
    path.write_bytes(struct.pack(">4I", 0x803, *images.shape) + images.tobytes())


def read_idx(path: Path, writer: stoker.Writer) -> None:
    with gzip.open(path) as file:
        writer.extend({"image": np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 28, 28)})


def make_cifar(path: Path, size: int) -> None:
    records = pixels(size, 3073)
    records[:, 0] %= 10
    records.tofile(path)


def read_cifar(path: Path, writer: stoker.Writer) -> None:
    records = np.fromfile(path, np.uint8).reshape(-1, 3073)
    writer.extend({"image": records[:, 1:].reshape(-1, 3, 32, 32), "label": records[:, 0]})


def make_megatron(folder: Path, size: int) -> None:
    folder.mkdir()
    lengths = RANDOM.lognormal(5.5, 0.6, size // 586).astype(np.int32)
    token_ids(int(lengths.sum())).tofile(folder / "text.bin")
    tables = [lengths, 2 * (np.cumsum(lengths) - lengths), np.arange(len(lengths) + 1)]
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, len(lengths), len(lengths) + 1)
    (folder / "text.idx").write_bytes(header + b"".join(table.tobytes() for table in tables))


def read_megatron(folder: Path, writer: stoker.Writer) -> None:
    """As Megatron's IndexedDataset does."""
    index, tokens = (folder / "text.idx").read_bytes(), memoryview(np.memmap(folder / "text.bin", mode="r"))  # type: ignore[arg-type]
    [count] = struct.unpack_from("<Q", index, 18)
    lengths, offsets = np.frombuffer(index, np.int32, count, 34), np.frombuffer(index, np.int64, count, 34 + 4 * count)
    for length, offset in zip(lengths.tolist(), offsets.tolist(), strict=True):
        writer.append({"text": np.frombuffer(tokens, np.uint16, length, offset)})


def make_tfrecord(path: Path, size: int) -> None:
    tf = importlib.import_module("tensorflow")
    with tf.io.TFRecordWriter(str(path)) as writer:
        for label, image in enumerate(pixels(BLOCK, 3072)):
            features = {
                "image": {"bytes_list": {"value": [image.tobytes()]}},
                "label": {"int64_list": {"value": [label]}},
            }
            features["box"] = {"float_list": {"value": RANDOM.random(4).tolist()}}
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())
    repeat(path, size)


def read_tfrecord(path: Path, writer: stoker.Writer) -> None:
    tf = importlib.import_module("tensorflow")
    fixed = tf.io.FixedLenFeature
    features = {"image": fixed([], tf.string), "label": fixed([], tf.int64), "box": fixed([4], tf.float32)}
    records = tf.data.TFRecordDataset(str(path), "GZIP" if path.suffix == ".gz" else "", 1 << 20).batch(512)
    for batch in records.map(lambda each: tf.io.parse_example(each, features), tf.data.AUTOTUNE).as_numpy_iterator():
        writer.extend(batch | {"image": batch["image"].tolist()})


def make_tensor(path: Path, size: int) -> None:
    onnx = importlib.import_module("onnx")
    onnx.save_tensor(onnx.numpy_helper.from_array(pixels(size, 4096), "x"), path)


def read_tensor(path: Path, writer: stoker.Writer) -> None:
    onnx = importlib.import_module("onnx")
    writer.extend({"x": onnx.numpy_helper.to_array(onnx.load_tensor(path))})


def datum_class() -> Any:
    """Caffe itself is not a Python package, so its message is described here."""
    pb2, pool, factory = (
        importlib.import_module(f"google.protobuf.{name}")
        for name in ("descriptor_pb2", "descriptor_pool", "message_factory")
    )
    file = pb2.FileDescriptorProto(name="datum.proto", message_type=[{"name": "Datum"}])
    for number, name in enumerate(["channels", "height", "width", "data", "label"], 1):
        file.message_type[0].field.add(name=name, number=number, type="TYPE_BYTES" if name == "data" else "TYPE_INT32")
    return factory.GetMessageClass(pool.DescriptorPool().Add(file).message_types_by_name["Datum"])


def make_lmdb(folder: Path, size: int) -> None:
    datum = datum_class()
    with importlib.import_module("lmdb").open(str(folder), 4 * size) as database, database.begin(write=True) as writing:
        for i, image in enumerate(pixels(size, 3072)):
            value = datum(channels=3, height=32, width=32, data=image.tobytes(), label=i % 10)
            writing.put(b"%08d" % i, value.SerializeToString(), append=True)


def read_lmdb(folder: Path, writer: stoker.Writer) -> None:
    datum = datum_class()()
    with importlib.import_module("lmdb").open(str(folder), readonly=True) as database, database.begin() as reading:
        for key, value in reading.cursor():
            datum.ParseFromString(value)
            image = np.frombuffer(datum.data, np.uint8).reshape(datum.channels, datum.height, datum.width)
            writer.append({"data": image, "label": datum.label, "key": key})


def make_tar(path: Path, size: int) -> None:
    with path.open("wb") as file, importlib.import_module("webdataset").TarWriter(file, compress=False) as writer:
        for i, image in enumerate(pixels(size, 30_000)):
            writer.write(
                {"__key__": f"{i:08}", "jpg": image.tobytes(), "cls": i % 10, "json": {"width": i, "url": str(i)}}
            )


def read_tar(path: Path, writer: stoker.Writer) -> None:
    for sample in importlib.import_module("webdataset").WebDataset(str(path), shardshuffle=False).decode():
        writer.append({name: sample[name] for name in ("__key__", "jpg", "cls", "json")})


def make_folders(folder: Path, size: int) -> None:
    for label in range(10):
        (folder / str(label)).mkdir(parents=True)
    for i, image in enumerate(pixels(size, 30_000)):
        (folder / f"{i % 10}/{i}.jpg").write_bytes(image.tobytes())


def read_folders(folder: Path, writer: stoker.Writer) -> None:
    for label, members in enumerate(sorted(folder.iterdir())):
        for file in sorted(members.iterdir()):
            writer.append({"bytes": file.read_bytes(), "label": label, "path": f"{members.name}/{file.name}"})


def make_text_lines(path: Path, size: int) -> None:
    lines = ({"id": i, "text": text, "meta": {"score": i / 7, "source": "web"}} for i, text in enumerate(texts(BLOCK)))
    path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines), "utf-8")
    repeat(path, size)


def make_token_lines(path: Path, size: int) -> None:
    path.write_text("".join(json.dumps({"ids": ids.tolist()}) + "\n" for ids in documents(BLOCK, 4)))
    repeat(path, size)


def read_lines(path: Path, writer: stoker.Writer) -> None:
    with path.open(encoding="utf-8") as lines:
        writer.extend(map(json.loads, lines))


def mosaic(module: str) -> Any:
    """Without the two `__init__` files that import torchvision and transformers."""
    for package in "streaming", "streaming.base":
        if package not in sys.modules and (spec := importlib.util.find_spec(package)):
            sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"streaming.base.{module}")


def make_mds(compression: str | None) -> Callable[[Path, int], None]:
    def make(folder: Path, size: int) -> None:
        columns = {"id": "int", "tokens": "ndarray:uint16"}
        with mosaic("format").MDSWriter(out=str(folder), columns=columns, compression=compression) as writer:
            for i, tokens in enumerate(token_ids(size // 4096 * 2048).reshape(-1, 2048)):
                writer.write({"id": i, "tokens": tokens})

    return make


def read_mds(folder: Path, writer: stoker.Writer) -> None:
    """Mosaic reads a compressed shard from a plain copy, which it makes first."""
    if shards := list(folder.glob("*.zstd")):
        plain = folder.with_name("plain")
        plain.mkdir()
        shutil.copy(folder / "index.json", plain)
        for shard in shards:
            (plain / shard.stem).write_bytes(zstandard.decompress(shard.read_bytes()))
        read_mds(plain, writer)
        shutil.rmtree(plain)
    else:
        samples = mosaic("local").LocalDataset(str(folder))
        writer.extend(samples[i] for i in range(len(samples)))


def read_npz(path: Path, writer: stoker.Writer) -> None:
    writer.extend(dict(np.load(path)))


def make_dataset(path: Path, size: int) -> None:
    stoker.write(path, {"image": pixels(size, 28, 28)})


UINT16 = ("--dtype", "uint16")
CASES = [
    Case("npy", "x.npy", 1024, lambda path, size: np.save(path, pixels(size, 28, 28))),
    Case("tokens", "t.bin", 1024, lambda path, size: token_ids(size // 2).tofile(path), options=UINT16),
    Case("tokens-eos", "t.bin", 1024, make_documents, options=(*UINT16, "--eos", "50257")),
    Case("npz", "a.npz", 1024, make_npz(np.savez), read_npz),
    Case("npz-deflated", "a.npz", 128, make_npz(np.savez_compressed), read_npz, decompress=unzip),
    Case("idx-gzip", "a.idx.gz", 128, in_gzip(make_idx), read_idx, decompress=gunzip),
    Case("cifar", "data_batch_1.bin", 512, make_cifar, read_cifar),
    Case("megatron", "text", 512, make_megatron, read_megatron),
    Case("tfrecord", "a.tfrecord", 512, make_tfrecord, read_tfrecord),
    Case("tfrecord-gzip", "a.tfrecord.gz", 128, in_gzip(make_tfrecord), read_tfrecord, decompress=gunzip),
    Case("tensorproto", "a.pb", 512, make_tensor, read_tensor),
    Case("lmdb", "db", 512, make_lmdb, read_lmdb),
    Case("webdataset", "a.tar", 256, make_tar, read_tar),
    Case("webdataset-gzip", "a.tar.gz", 128, in_gzip(make_tar), read_tar, decompress=gunzip),
    Case("folders", "photos", 512, make_folders, read_folders),
    Case("jsonl-text", "a.jsonl", 256, make_text_lines, read_lines),
    Case("jsonl-tokens", "a.jsonl", 128, make_token_lines, read_lines),
    Case("mds", "m", 256, make_mds(None), read_mds),
    Case("mds-zstd", "m", 256, make_mds("zstd"), read_mds, decompress=unzstd),
    Case("stoker", "data", 1024, make_dataset, lambda path, writer: writer.extend(stoker.open(path))),
]
