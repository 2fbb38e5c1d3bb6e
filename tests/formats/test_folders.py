import json
from pathlib import Path

import stoker
from tool_runner import rows
from writers import write_jsonl


def write_files(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(name.encode())


def test_each_folder_is_a_class(tool):
    write_files(
        "p/c10/a.jpg", "p/c2/10.JPG", "p/c2/2.jpg", "p/c2/deep er/é", "p/c2/.DS_Store", "p/.git/HEAD", "p/notes.txt"
    )
    Path("p/c3").mkdir()
    data = tool.pack("p", warns=["notes.txt"])
    assert json.loads(data.metadata["classes"]) == ["c2", "c3", "c10"]
    assert rows(data) == [
        {"bytes": f"p/{name}".encode(), "label": label, "path": name}
        for name, label in [("c2/2.jpg", 0), ("c2/10.JPG", 0), ("c2/deep er/é", 0), ("c10/a.jpg", 2)]
    ]


def test_several_folders_share_their_labels(tool):
    write_files("a/dog/1", "b/cat/1", "b/dog/1")
    assert tool.pack("a", "b")["label"].tolist() == [1, 0, 1]
    tool.fail("pack", "a", "-o", tool.last, "--append", says=['"classes"', "differs"])


def test_a_destination_inside_the_folder_is_no_class(tool):
    write_files("cat/1", *(f"dog/{number}" for number in range(600)))
    for _ in range(2):
        tool("pack", ".", "-o", "packed", "--overwrite")
        assert (len(stoker.open("packed")), stoker.open("packed").metadata["classes"]) == (601, b'["cat","dog"]')


def test_links_are_followed_unless_they_are_broken_or_loop(tool):
    write_files("p/cat/1", "elsewhere/2")
    Path("p/dog").symlink_to("../elsewhere")
    assert list(tool.pack("p")["path"]) == ["cat/1", "dog/2"]
    Path("p/cat/up").symlink_to("..")
    tool.refuse("p", says=['"cat/up"', "link"])
    Path("p/cat/gone").symlink_to("nowhere")
    tool.refuse("p", says=["p/cat/gone"])


def test_a_destination_inside_a_class_is_refused(tool):
    write_files("p/cat/1")
    tool.fail("pack", "p", "-o", "p/cat/packed", says=["p/cat/packed", "outside the classes"])


def test_data_beside_a_folder_is_not_left_out(tool):
    write_files("e/logs/x.log")
    write_jsonl("e/1.jsonl", [{"n": 1}])
    tool.refuse("e", says=["e/1.jsonl", "--format jsonl", "--format folders"])
    assert list(tool.pack("e", "--format", "folders", warns=["1.jsonl"])["path"]) == ["logs/x.log"]


def test_folders_of_tables_are_no_classes(tool):
    for year in 2023, 2024:
        write_files(f"h/year={year}/_SUCCESS")
        write_jsonl(f"h/year={year}/1.jsonl", [{"n": year}])
    tool.refuse("h", says=["year=2023/1.jsonl", "--format jsonl", "--format folders"])
    assert tool.pack("h", "--format", "jsonl", warns=["_SUCCESS"])["n"].tolist() == [2023, 2024]
    write_files("h/year=2024/a.jpg")
    assert len(tool.pack("h")) == 5


def test_what_windows_hides_is_no_row(tool):
    write_files("p/cat/1.jpg", "p/cat/Thumbs.db", "p/cat/Desktop.ini", "p/cat/1.jpg:Zone.Identifier", "p/desktop.ini")
    assert list(tool.pack("p")["path"]) == ["cat/1.jpg"]


def test_splits_that_hold_classes_are_no_classes(tool):
    write_files(
        "p/Train/cat/1", "p/val/cat/1", "vehicles/train/steam/1", "vehicles/bus/1", "flat/train/1", "flat/test/1"
    )
    tool.refuse("p", says=["splits", "p/Train", "--format folders"])
    assert len(tool.pack("p", "--format", "folders")) == len(tool.pack("vehicles")) == len(tool.pack("flat")) == 2
    write_files("p/annotations/boxes.txt")
    tool.refuse("p", says=["splits", "p/Train"])
