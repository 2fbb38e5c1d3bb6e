import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import stoker
import zstandard
from tool_runner import rows, types


def files_of(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("sources", [["x=parts"], ["x=parts/*.NPY"], [f"x=parts/été {n}.NPY" for n in (1, 2, 10)]])
def test_sources_under_one_name_follow_each_other_in_natural_order(tool, sources):
    Path("parts").mkdir()
    Path("parts/.hidden").touch()
    for number in 10, 1, 2:
        with open(f"parts/été {number}.NPY", "wb") as file:
            np.save(file, [number])
    assert tool.pack(*sources)["x"].tolist() == [1, 2, 10]


def test_the_order_of_a_shell_is_made_natural_and_the_users_own_is_kept(tool):
    for number in 1, 2, 10:
        Path(f"p{number}.jsonl").write_text(f'{{"n": {number}}}')
    assert tool.pack("p1.jsonl", "p10.jsonl", "p2.jsonl")["n"].tolist() == [1, 2, 10]
    assert tool.pack("p2.jsonl", "p1.jsonl", "p10.jsonl")["n"].tolist() == [2, 1, 10]


def test_sources_under_different_names_stand_side_by_side(tool):
    images = np.arange(3000 * 500, dtype="i4").reshape(3000, 500)
    np.save("image.npy", images)
    Path("notes.jsonl").write_text("".join(f'{{"text": "{i}"}}\n' for i in range(3000)))
    data = tool.pack("image.npy", "about=notes.jsonl")
    assert np.array_equal(data["image"], images) and list(data["about.text"]) == [str(i) for i in range(3000)]


def test_sources_that_disagree_are_refused(tool):
    np.save("a.npy", np.arange(3))
    np.save("b.npy", np.arange(4.0))
    tool.refuse("a.npy", "b.npy", says=["a.npy has 3 rows", "b.npy has 4", "--one-row"])
    tool.refuse("x=a.npy", "x=b.npy", says=["b.npy", "row 0", "float64", "a.npy", "--cast"])
    assert len(tool.pack("x=a.npy", "x=b.npy", "--cast", "x=int8")) == 7


def test_what_is_missing_is_named(tool):
    np.save("a.npy", [1])
    Path("empty").mkdir()
    os.mkfifo("pipe")
    for source, cause in (
        ("b.npy", "No such file"),
        ("c*.npy", "no file matches"),
        ("empty", "nothing"),
        ("pipe", "regular"),
    ):
        tool.refuse(source, says=[source, cause])
    tool.refuse("a.npy", "--fields", "b", says=["--fields", '"b"', '"a"'])
    tool.refuse("a.npy", "--cast", "b=int8", says=["--cast", '"b"', '"a"'])


def test_fields_are_chosen_and_ordered(tool):
    Path("a.jsonl").write_text('{"a": 1, "b": {"x": 2, "y": 3}, "bb": 4, "c": 5}')
    assert list(tool.pack("a.jsonl", "--fields", "c,b").schema) == ["c", "b.x", "b.y"]


@pytest.mark.parametrize(
    ("fits", "misfit", "dtype"),
    [
        (255, 256, "uint8"),
        (0, -1, "uint64"),
        (2.0, 2.5, "int32"),
        (0.5, 1e6, "float16"),
        (1, 2, "bool"),
        (2**24, 2**24 + 1, "float32"),
        (1.0, np.nan, "int64"),
        (0.5, 1e39, "float32"),
    ],
)
def test_a_cast_refuses_a_value_that_does_not_fit(tool, fits, misfit, dtype):
    np.save("x.npy", [fits] * 3)
    values = tool.pack("x.npy", "--cast", f"x={dtype}")["x"]
    assert values.dtype == dtype and values.tolist() == [fits] * 3
    np.save("x.npy", np.append(np.full(200_000, fits), misfit))
    tool.refuse("x.npy", "--cast", f"x={dtype}", says=["x.npy", "row 200000", '"x"', f"does not fit in {dtype}"])


@pytest.mark.parametrize("compress", ["none", "zstd"])
def test_the_bytes_do_not_depend_on_the_threads(tool, compress):
    for part in range(4):
        lines = (f'{{"ids": {list(range(i % 50))}, "n{i % 3}": {part}}}\n' for i in range(10_000))
        Path(f"{part}.jsonl").write_text("".join(lines))
    outputs = []
    for threads in 1, 2, 8:
        tool.pack("*.jsonl", "--threads", threads, "--shard-size", "1MiB", "--compress", compress)
        outputs.append(files_of(tool.last))
    assert len(outputs[0]) > 4 and outputs[0] == outputs[1] == outputs[2]


def test_a_destination_is_kept_unless_told_otherwise(tool):
    np.save("x.npy", [1, 2])
    tool("pack", "x.npy", "-o", "data")
    before = files_of("data")
    tool.fail("pack", "x.npy", "-o", "data", says=["data", "overwrite"])
    Path("bad.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    tool.fail("pack", "x=x.npy", "x=bad.npy", "-o", "data", "--overwrite", says=["bad.npy"])
    tool.fail("pack", "x.npy", "-o", ".", "--overwrite", says=["not a"])
    assert files_of("data") == before
    assert "Appended 2 rows" in tool("pack", "x.npy", "-o", "data", "--append").stdout
    assert stoker.open("data")["x"].tolist() == [1, 2, 1, 2]


def test_a_dataset_packs_onto_itself(tool):
    original = stoker.write("data", {"x": np.zeros((500, 300), "i4"), "y": range(500)}, metadata={"note": "kept"})
    fingerprint = original.fingerprint
    tool("pack", "data", "-o", "data", "--overwrite", "--compress", "x=zstd:5", "--shard-size", "100KiB")
    info = stoker.info("data")
    assert (info.fingerprint, info.metadata) == (fingerprint, {"note": b"kept"})
    assert len(list(Path("data").glob("*.shard"))) > 4 and info.stored_bytes < 100_000
    assert types(tool.pack("data", "--fields", "y")) == {"y": "int64"}


def test_parts_merge_without_being_encoded_again(tool):
    for part in range(2):
        np.save("x.npy", np.full((100, 100), part))
        tool("pack", "x.npy", "-o", f"part{part}", "--compress", "zstd")
    assert "200 rows" in tool("merge", "part0", "part1", "-o", "all").stdout
    assert rows(stoker.open("all")) == rows(stoker.open("part0")) + rows(stoker.open("part1"))
    shards = {content for name, content in files_of("all").items() if name.endswith(".shard")}
    assert len(shards) == 2 and shards < {*files_of("part0").values(), *files_of("part1").values()}
    stoker.write("other", {"x": ["text"]})
    tool.fail("merge", "part0", "other", "-o", "mixed", says=["other", '"x"'])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("exists", [False, True])
def test_an_interrupt_leaves_nothing_behind(tool, number, exists):
    Path("t.bin.zst").write_bytes(zstandard.compress(bytes(1 << 20)) * 20_000)
    if exists:
        stoker.write("data", {"x": [1]})
    before = set(Path().rglob("*"))
    command = "pack t.bin.zst --dtype uint8 --compress zstd --shard-size 4MiB -o data --overwrite"
    with subprocess.Popen(
        [tool.binary, *command.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (Path("data").exists() and len(os.listdir("data")) > 4):
            time.sleep(0.005)
        process.send_signal(number)
        assert (process.wait(20), process.stderr.read()) == (-number, b"stoker: interrupted\n")
    assert set(Path().rglob("*")) == before
    assert not exists or rows(stoker.open("data")) == [{"x": 1}]
