"""Which files a folder or a pattern stands for."""

from pathlib import Path

import numpy as np
import pytest
import stoker
from tool_runner import rows


def write_numbers(pattern, *numbers):
    for number in numbers:
        path = Path(pattern.format(number))
        path.parent.mkdir(exist_ok=True)
        path.write_text(f'{{"n": {number}}}')


@pytest.mark.parametrize("source", ["d", "d/*"])
@pytest.mark.parametrize("destination", ["d/packed", "./d/packed/", "d/out/packed"])
def test_the_destination_is_no_source(tool, source, destination):
    write_numbers("d/{}.jsonl", 1, 2)
    for _ in range(3):
        errors = tool("pack", source, "-o", destination, "--overwrite").stderr
        assert stoker.open(destination)["n"].tolist() == [1, 2]
    assert "where the output goes" in errors


@pytest.mark.parametrize(
    ("data", "note"), [("a.jsonl", "dataset_info.json"), ("a.jsonl", "Stats.JSON"), ("a.json", "dataset_info.json")]
)
def test_json_that_describes_the_data_is_left_out(tool, data, note):
    write_numbers(f"d/{data}", 1)
    write_numbers(f"d/{note}", 2)
    assert rows(tool.pack("d", warns=[note])) == [{"n": 1}]
    assert rows(tool.pack(f"d/{note}")) == [{"n": 2}]


def test_a_folder_of_json_is_data(tool):
    write_numbers("d/{}.json", 1, 2)
    assert tool.pack("d")["n"].tolist() == [1, 2]


def test_a_models_config_is_no_row(tool):
    write_numbers("m/config.json", 1)
    stoker.write("weights", {"w": np.ones((1, 2), "f4")})
    tool("export", "weights", "-o", "m/model.safetensors", "--one-row")
    assert rows(tool.pack("m", warns=["config.json"])) == [{"w": [1, 1]}]


def test_a_folder_of_mixed_formats_is_refused(tool):
    write_numbers("d/a.jsonl", 1)
    np.savez("d/b.npz", n=[2])
    tool.refuse("d", says=["mixes formats", "d/a.jsonl", "d/b.npz"])
    assert tool.pack("d/a.jsonl", "d/b.npz")["n"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("c-{9..11}.jsonl", [9, 10, 11]),
        ("c-{11..9}.jsonl", [11, 10, 9]),
        ("p-{009..010}.jsonl", [9, 10]),
        ("c-{11,{9,10}}.jsonl", [11, 9, 10]),
        ("{c-,p-0}{10..11}.*", [10, 11, 10, 11]),
        ("{x}-*.jsonl", [9, 10, 11]),
    ],
)
def test_braces_are_expanded(tool, pattern, numbers):
    for name in "c-{}.jsonl", "p-{:03}.jsonl", "{{x}}-{}.jsonl":
        write_numbers(name, 9, 10, 11)
    assert tool.pack(pattern)["n"].tolist() == numbers


def test_each_name_in_braces_must_exist(tool):
    write_numbers("c-{}.jsonl", 1, 2, 4)
    tool.refuse("c-{1..999999999999}.jsonl", says=["c-3.jsonl", "No such file"])


@pytest.mark.parametrize("parts", [["part-1", "part-10", "part-2"], ["part-*"], ["part-{1,2,10}"]])
def test_merge_finds_its_parts_as_pack_does(tool, parts):
    for number in 1, 2, 10:
        stoker.write(f"part-{number}", {"n": [number]})
    for _ in range(2):
        assert "3 parts" in tool("merge", *parts, "-o", "part-all", "--overwrite").stdout
        assert stoker.open("part-all")["n"].tolist() == [1, 2, 10]


def test_parts_side_by_side_are_not_paired_in_two_orders(tool):
    for number in 1, 2, 10:
        write_numbers("t/{}.jsonl", number)
        np.save(f"a-{number}.npy", [number])
    tables, arrays = ([pattern.format(number) for number in (1, 10, 2)] for pattern in ("t/{}.jsonl", "a=a-{}.npy"))
    for words in [*tables, *arrays], ["t", *arrays], [*arrays, "t/*"]:
        tool.refuse(*words, says=["t/2.jsonl", "a-10.npy", "quoted patterns"])
    write_numbers("z/{:03}.jsonl", 1, 2, 10)
    write_numbers("other/x{}y.jsonl", 4, 5, 6)
    tool.refuse("o=other", "z", *arrays, says=["z/002.jsonl", "a-10.npy"])
    assert rows(tool.pack(*tables, "a=a-*.npy")) == [{"n": n, "a": n} for n in (1, 2, 10)]
    assert rows(tool.pack(*(f"t={table}" for table in tables), *arrays)) == [{"t.n": n, "a": n} for n in (1, 10, 2)]
    assert len(tool.pack("t/{1,2}.jsonl", "a=a-{1,10}.npy", warns=["t/2.jsonl stands beside a-10.npy"])) == 2
    assert len(tool.pack("t/{1,2}.jsonl", "a=a-{2,1}.npy", warns=["same order"])) == 2


def test_a_name_without_files_is_refused(tool):
    np.save("a.npy", [1])
    with pytest.raises(stoker.Error, match="'b' has no files"):
        stoker.pack({"a": "a.npy", "b": []}, "data")


def test_numbered_arrays_that_become_fields_get_a_warning(tool):
    for number in 1, 2:
        np.save(f"x_{number}.npy", np.arange(3))
    assert list(tool.pack("x_*.npy", warns=["x_1.npy and x_2.npy", "give it a name"]).schema) == ["x_1", "x_2"]
    assert len(tool.pack("x=x_*.npy")) == 6
    assert len(tool.pack("x1=x_1.npy", "x2=x_2.npy")) == 3


@pytest.mark.parametrize("name", ["a.npz.gz", "a.pb.zst", "a.onnx.xz", "a.safetensors.gz"])
def test_a_format_that_cannot_be_read_compressed_says_so(tool, name):
    stoker.write("data", {"x": np.ones((1, 3), np.float32)})
    tool("export", "data", "-o", name)
    tool.refuse(name, says=[name, "Decompress"])


def test_a_table_for_arrow_is_sent_to_python(tool):
    Path("a.CSV").write_text("x\n1\n")
    tool.refuse("a.CSV", says=["a.CSV", "stoker.write"])
