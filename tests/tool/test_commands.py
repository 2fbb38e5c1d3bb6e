import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import stoker
import zstandard
from PIL import Image

COMMANDS = ["pack", "info", "show", "verify", "bench", "export", "merge", "repair"]


@pytest.fixture
def data(tool):
    images = np.random.default_rng(0).integers(0, 256, (300, 32, 32), "u1")
    columns = {"image": images, "label": np.arange(300), "text": [f"row {i}" for i in range(300)]}
    return stoker.write("data", columns, shard_size=120_000, metadata={"origin": "a test"})


def test_help_has_examples(tool):
    assert tool("--version").stdout == f"stoker {stoker.__version__}\n"
    assert all(command in tool("--help").stdout for command in COMMANDS)
    for command in COMMANDS:
        assert f"\n  stoker {command} " in tool(command, "--help").stdout


@pytest.mark.parametrize(
    "line",
    ["", "frobnicate", "pack", "pack a.npy", "info", "info a b", "show a --rows x", "bench a --batch-size 0"]
    + [
        f"pack a.npy -o d {option}"
        for option in ("--format x", "--cast x", "--cast x=y", "--compress lz", "--threads -1")
    ]
    + ["pack a.npy -o d --append --overwrite", "pack a.npy -o d --shard-size 0", "pack a.npy -o d --shard-size big"],
)
def test_bad_usage_exits_with_2(tool, line):
    done = tool(*line.split(), status=2)
    assert "--help" in done.stderr and not done.stdout


@pytest.mark.parametrize("line", ["info", "show", "verify", "bench", "repair", "export -o a.npz", "merge -o all"])
def test_a_missing_dataset_exits_with_1(tool, line):
    tool.fail(*line.split(), "nowhere", says=["nowhere"])


def test_info_describes_each_field(tool, data):
    text = tool("info", "data").stdout
    assert "300 rows, 3 shards" in text and re.search(r"image +uint8\[32,32\] +300.0 KiB", text) and "a test" in text
    info = json.loads(tool("info", "data", "--json").stdout)
    assert (info["rows"], info["shards"], info["metadata"]) == (300, 3, {"origin": "a test"})
    assert [(field["name"], field["dtype"], field["shape"]) for field in info["fields"]] == [
        ("image", "uint8", [32, 32]),
        ("label", "int64", []),
        ("text", "string", []),
    ]


def test_show_prints_rows(tool, data):
    assert len(tool("show", "data").stdout.splitlines()) == 9
    lines = tool("show", "data", "--rows=-2:", "--fields", "text,label").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines] == ["row text label", '298 "row 298" 298', '299 "row 299" 299']
    tool.fail("show", "data", "--rows", 300, says=["no row 300"])


def test_show_draws_a_contact_sheet(tool, data):
    tool("show", "data", "--png", "sheet.png", "--rows", "5:7")
    sheet = np.asarray(Image.open("sheet.png"))
    assert np.array_equal(sheet[4:100:3, 104:200:3, 0], data[6]["image"])
    tool.fail("show", "data", "--png", "no.png", "--fields", "text", says=["shape of an image"])


def test_users_strings_cannot_drive_the_terminal(tool):
    evil = "\x1b[2J\x07\r\x9b"
    stoker.write(evil, {evil: [evil], "raw": [evil.encode()]}, metadata={evil: evil})
    Path(f"{evil}.jsonl").write_text(json.dumps({evil: 1}) + "\n" + json.dumps({evil: "a"}))
    runs = [tool(command, evil) for command in ("info", "show", "verify")] + [tool("info", evil, "--json")]
    runs += [tool("pack", f"{evil}.jsonl", "-o", "out", status=1), tool("info", "a", evil, status=2)]
    for done in runs:
        assert "[2J" in done.stdout + done.stderr and not set(evil) - set("[2J") & set(done.stdout + done.stderr)


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(tool):
    Path("t.bin.zst").write_bytes(zstandard.compress(bytes(1 << 20)) * 8)
    words = ["pack", "t.bin.zst", "--dtype", "uint8", "-o", "data", "--overwrite"]
    done = tool(*words)
    assert not done.stderr and re.fullmatch(
        r"Packed data: 4,096 rows, 1 field, 1 shard, 8.0 MiB, in .*/s\)\n", done.stdout
    )
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as errors:
        subprocess.run([tool.binary, *words], stderr=errors, check=True)
        assert re.search(rb"Packing .*% .*/s, \d+:\d\d left", shown.read(4096))


def test_verify_lists_all_damage_and_the_other_rows_can_be_saved(tool, data):
    assert "no damage" in tool("verify", "data").stdout
    damaged = sorted(Path("data").glob("*.shard"))[::2]
    whole = data["image"]
    for shard in damaged:
        with open(shard, "r+b") as file:
            file.seek(20_000)
            file.write(b"damage")
    tool.fail("verify", "data", says=[*(shard.name for shard in damaged), "rows", "--skip-damaged"])
    tool.fail("export", "data", "-o", "a.npz", says=["checksum"])
    tool.refuse("data", says=["checksum"])
    tool.fail("pack", "data", "--skip-damaged", "-o", "./data/", "--overwrite", says=["own source"])
    tool.fail("pack", damaged[0], "--skip-damaged", "-o", "data", "--overwrite", says=["own source"])
    shutil.copytree(Path("data").absolute(), "links", copy_function=os.symlink)
    tool.fail("pack", "links", "--skip-damaged", "-o", "data", "--overwrite", says=["own source"])
    saved = tool.pack("data", "--skip-damaged", warns=["left out rows"])
    assert 280 <= len(saved) < 300 and np.array_equal(saved["image"], whole[saved["label"]])


def test_skipping_damage_never_shifts_sources_that_stand_side_by_side(tool):
    for name in "a", "b":
        stoker.write(name, {"x": np.arange(4096)}, shard_size=8192)
    assert len(tool.pack("a=a", "b=b", "--skip-damaged", warns=["side by side"])) == 4096
    os.remove(min(Path("a").glob("*.shard")))
    os.remove(max(Path("b").glob("*.shard")))
    tool.refuse("a=a", "b=b", "--skip-damaged", says=["side by side", "missing"])
    alone = tool.pack("a=a", "b=b", "--fields", "b", "--skip-damaged", warns=["left out rows"])
    assert alone["b.x"].tolist() == list(range(3584))


def test_a_shard_that_cannot_be_opened_is_not_taken_for_damaged(tool, data):
    shard = min(Path("data").glob("*.shard"))
    shard.unlink()
    shard.symlink_to(shard.name)  # A loop, since permissions do not stop root.
    tool.refuse("data", "--skip-damaged", says=[shard.name, "cannot open"])
    assert "--skip-damaged" not in tool("verify", "data", status=1).stderr


def test_repair_says_how_to_save_what_it_cannot_take(tool, data):
    *whole, cut = sorted(Path("data").glob("*.shard"))
    os.truncate(cut, 1000)
    os.remove("data/manifest.pb")
    tool.fail("repair", "data", says=[cut.name, "name the shards", "stoker merge"])
    labels = tool.pack(*whole, "--skip-damaged")["label"]
    assert len(labels) > 200 and labels.tolist() == list(range(len(labels)))


@pytest.mark.parametrize("redirection", [">/dev/full", ">&- 2>&-", ">&{closed_pipe}"])
def test_an_append_that_was_published_succeeds_even_if_it_cannot_say_so(tool, data, redirection):
    read, write = os.pipe()
    os.close(read)
    line = f'"$0" pack data -o data --append {redirection.format(closed_pipe=write)}'
    subprocess.run(["bash", "-c", line, tool.binary], pass_fds=[write], check=True)
    os.close(write)
    assert len(stoker.open("data")) == 600 and "no damage" in tool("verify", "data").stdout


@pytest.mark.parametrize(
    "line",
    ["pack data -o data --append", "pack data -o data --overwrite --compress zstd", "merge data -o data --append"],
)
def test_private_files_stay_private(tool, data, line):
    tool("export", "data", "-o", "a.npz")
    for file in *Path("data").iterdir(), Path("a.npz"):
        file.chmod(0o600)
    tool(*line.split())
    os.remove("data/manifest.pb")
    tool("repair", "data")
    tool("export", "data", "-o", "a.npz", "--overwrite")
    assert {file.stat().st_mode & 0o777 for file in (*Path("data").iterdir(), Path("a.npz"))} == {0o600}


def test_an_unfinished_write_is_named_as_such(tool):
    with stoker.Writer("data"):
        tool.refuse("data", says=["no dataset yet"])


def test_repair_rebuilds_a_lost_manifest(tool, data):
    os.remove("data/manifest.pb")
    tool.fail("info", "data", says=["stoker repair"])
    assert "300 rows" in tool("repair", "data").stdout
    assert stoker.open("data").fingerprint == data.fingerprint


def test_an_export_replaces_a_file_only_when_told_to(tool, data):
    Path("a.npz").write_text("mine")
    tool.fail("export", "data", "-o", "a.npz", says=["a.npz", "--overwrite"])
    tool.fail("export", "data", "-o", "a.csv", says=["a.csv", "--format"])
    assert Path("a.npz").read_text() == "mine"
    tool("export", "data", "-o", "a.npz", "--overwrite")
    assert np.array_equal(np.load("a.npz")["image"], data["image"])


def test_an_empty_dataset_works_everywhere(tool):
    stoker.write("data", [], schema={"x": "int32[2]"})
    for line in "info data", "show data", "verify data", "bench data", "merge data data -o all", "pack data -o copy":
        tool(*line.split())
    for extension in "npy", "npz", "jsonl", "tfrecord":
        tool("export", "data", "-o", f"a.{extension}")
    assert np.load("a.npy").shape == (0, 2) and Path("a.jsonl").read_text() == ""


def test_bench_reports_rates_and_writes_a_profile(tool, data):
    result = json.loads(tool("bench", "data", "--json", "--threads", 1, "--profile", "costs.dot").stdout)
    assert 1032 <= result["bytes_per_second"] / result["rows_per_second"] < 1060 and result["limit"] == "gather"
    assert Path("costs.dot").read_text().startswith("digraph")
    tool.fail("bench", "data", "--profile", "costs.doc", says=["costs.doc"])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_a_cold_bench_compares_with_the_disk(tool, data):
    text = tool("bench", "data", "--cold", "--shuffle", "block", "--profile", "costs.svg").stdout
    assert "of the disk limit" in text and "<svg" in Path("costs.svg").read_text()


def test_an_export_never_replaces_a_file_of_a_dataset(tool, data):
    for file in Path("data").iterdir():
        tool.fail("export", "data", "-o", file, "--format", "npz", "--overwrite", says=["own files"])
    assert stoker.verify("data") == []


def test_a_dataset_with_no_rows_and_no_fields_packs(tool):
    stoker.write("nothing", [])
    assert len(tool.pack("nothing", warns=["no rows"])) == 0


def test_an_unknown_command_and_a_dash_are_named(tool, data):
    assert 'no command "cat"' in tool("cat", "data", status=2).stderr
    assert "standard input or output" in tool("export", "data", "-o", "-", "--format", "jsonl", status=2).stderr
