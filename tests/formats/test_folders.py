import json
from pathlib import Path

import stoker
from tool_runner import rows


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
