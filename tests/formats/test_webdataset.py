import gzip
import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
import webdataset
from tool_runner import plain, rows, types
from writers import write_webdataset


def write_tar(path, members, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_samples_pack_to_what_webdataset_reads(tool, name):
    samples = [
        {
            "__key__": f"dossier é.v1/{'long' * 30}{i}",
            "cls": i - 1,
            "txt": f"é {i}\n",
            "left.npy": np.full((i % 3, 2), i, "f2"),
        }
        | {"json": {"size": [i, 2], "note": {"score": i / 2}}, "flac": bytes([i]) * 9000}
        | ({"txt.gz": "rare"} if i == 249 else {})
        for i in range(250)
    ]
    write_webdataset(name, samples)
    expected = plain(list(webdataset.WebDataset(name, shardshuffle=False).decode()))
    for sample in expected:
        document = sample.pop("json")
        sample |= {"json.size": document["size"], "json.note.score": document["note"]["score"]}
        del sample["__url__"], sample["__local_path__"]
    data = tool.pack(name)
    assert rows(data) == expected
    assert types(data) == {
        **{"__key__": "string", "cls": "int64", "flac": "bytes", "json.size": "int64[2]", "json.note.score": "float64"},
        **{"left.npy": "float16[?,2]", "txt": "string", "txt.gz": "optional string"},
    }


@pytest.mark.parametrize("compressor", ["", "gz", "bz2", "xz"])
def test_any_tar_packs_with_extensions_in_any_case(tool, compressor):
    write_tar("shard", [("x^.CLS", b" 3\r\n"), ("x^.JPG", b"\xff"), ("x^.nii.gz", b"as it is")], f"w:{compressor}")
    assert rows(tool.pack("shard")) == [{"__key__": "x^", "cls": 3, "jpg": b"\xff", "nii.gz": b"as it is"}]


def test_what_belongs_to_no_sample_is_reported(tool):
    write_tar(
        "a.tar", [("LICENSE", b""), ("a.cls", b"1"), ("d/._a.txt", b""), ("a.txt", b"t"), ("__meta__/x.json", b"")]
    )
    assert rows(tool.pack("a.tar", warns=['"LICENSE" and 2 more'])) == [{"__key__": "a", "cls": 1, "txt": "t"}]


def test_members_out_of_order_are_reported(tool):
    write_tar("a.tar", [("a.cls", b"1"), ("b.cls", b"2"), ("a.txt", b"t")])
    assert len(tool.pack("a.tar", warns=['"a"', "--sort=name"])) == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.cls", b"cat", "not a number"),
        ("b.txt", b"\xff", "UTF-8"),
        ("b.json", b"{", "JSON"),
        ("b.npy", b"no", "NumPy"),
        ("b.bin", b"", "twice"),
        ("b.txt.gz", gzip.compress(b"text", mtime=0)[:-1], "cut short"),
    ],
)
def test_a_bad_member_is_named_and_can_be_left_out(tool, name, content, cause):
    write_tar("a.tar", [("b.bin", b"0"), (name, content)])
    tool.refuse("a.tar", says=["a.tar", 'sample "b"', cause])
    assert rows(tool.pack("a.tar", "--fields", "__key__")) == [{"__key__": "b"}]


def test_a_link_is_not_taken_for_an_empty_file(tool):
    Path("a.jpg").write_bytes(b"x")
    Path("b.jpg").hardlink_to("a.jpg")
    with tarfile.open("a.tar", "w") as archive:
        archive.add("a.jpg")
        archive.add("b.jpg")
    tool.refuse("a.tar", says=['"b.jpg"', "link"])


def test_an_archive_cut_between_members_is_refused(tool):
    write_tar("a.tar", [("a.cls", b"1"), ("b.cls", b"2")])
    Path("a.tar").write_bytes(Path("a.tar").read_bytes()[:1024])
    tool.refuse("a.tar", says=["a.tar", "cut short"])
