import json

import numpy as np
import pytest
import stoker


@pytest.fixture
def arrays(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(12).reshape(4, 3))
    np.save(tmp_path / "b.npy", np.arange(4.0))
    return {"x": tmp_path / "a.npy", "y": str(tmp_path / "b.npy")}


def test_files_are_packed_read_and_exported(arrays, tmp_path):
    reports = []
    data = stoker.pack(arrays, tmp_path / "data", cast={"x": np.uint8}, compress="zstd", progress=reports.append)
    assert str(data.schema["x"]) == "uint8[3]"
    assert reports[-1].rows == 4
    assert [row["x"].tolist() for row in stoker.read(arrays, fields=["x"])] == data["x"].tolist()
    stoker.export(data.take([3, 0]), tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [3, 0]
    assert set(stoker.format_names()) & set(stoker.export_format_names())


def test_what_a_progress_function_raises_stops_the_packing(arrays, tmp_path):
    with pytest.raises(ZeroDivisionError):
        stoker.pack(arrays, tmp_path / "data", progress=lambda progress: 1 / 0)
    assert not (tmp_path / "data").exists()


def test_parts_are_merged_verified_and_repaired(tmp_path):
    parts = [tmp_path / "a", tmp_path / "b"]
    for number, part in enumerate(parts):
        stoker.write(part, {"x": np.full((50, 1000), number)})
    whole = tmp_path / "whole"
    fingerprint = stoker.merge(parts, whole).fingerprint
    assert stoker.verify(whole) == []
    (whole / "manifest.pb").unlink()
    stoker.repair(whole)
    stoker.evict(whole)
    info = stoker.info(whole)
    assert (info.rows, info.fingerprint, info.fields["x"].bytes) == (100, fingerprint, 800_000)

    with info.shards[1].open("r+b") as shard:
        shard.seek(200_000)
        shard.write(b"damage")
    [damage] = stoker.verify(whole)
    assert (damage.file, damage.field) == (info.shards[1], "x")
    for read in (lambda row: stoker.open(whole).view(row)["x"], stoker.open(whole).__getitem__):
        with pytest.raises(stoker.Error, match="checksum"):
            read(damage.first_row)


@pytest.mark.parametrize("encoding", ["raw", "typed"])
def test_arrays_go_through_tensor_proto(encoding):
    array = np.arange(6, dtype=np.float16).reshape(2, 3).T
    name, back = stoker.from_tensor_proto(stoker.to_tensor_proto(array, "weight", encoding))
    assert (name, back.dtype, back.tolist()) == ("weight", array.dtype, array.tolist())


def test_the_package_has_the_command(stoker_command, arrays, tmp_path):
    stoker_command("pack", f"x={arrays['x']}", "-o", tmp_path / "data")
    assert json.loads(stoker_command("info", tmp_path / "data", "--json").stdout)["rows"] == 4
    assert stoker.__version__ in stoker_command("--version").stdout
    assert stoker_command("info", tmp_path / "missing", check=False).returncode == 1
    assert stoker_command("nonsense", check=False).returncode == 2
