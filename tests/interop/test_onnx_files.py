"""ONNX files, against the onnx package."""

import numpy as np
import onnx
import pytest
import stoker
from onnx import TensorProto, helper, numpy_helper

DATA_TYPES = range(TensorProto.FLOAT, TensorProto.FLOAT8E8M0 + 1)


def values_of(data_type):
    dtype = helper.tensor_dtype_to_np_dtype(data_type)
    if data_type == TensorProto.STRING:
        return np.array(["", "é", "text"] * 5, dtype).reshape(3, 5)
    if data_type == TensorProto.FLOAT8E8M0:
        return (2.0 ** np.arange(-7, 8)).astype(dtype).reshape(3, 5)
    values = np.arange(-7, 8).reshape(3, 5)
    return (values * (1 + 2j) if dtype.kind == "c" else values).astype(dtype)


def typed(name, data_type):
    values = values_of(data_type)
    return helper.make_tensor(name, data_type, values.shape, values.ravel())


def assert_same(tensor, expected):
    assert (tensor.name, tensor.data_type, tensor.dims) == (expected.name, expected.data_type, expected.dims)
    assert numpy_helper.to_array(tensor).tolist() == numpy_helper.to_array(expected).tolist()


def model_of(initializers, nodes=()):
    outputs = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in initializers]
    return helper.make_model(helper.make_graph(nodes, "graph", [], outputs, initializers), doc_string="Kept.")


@pytest.fixture
def round_trip(stoker_command, tmp_path):
    def run(source, *options):
        stoker_command("pack", source, "-o", tmp_path / "data", *options)
        exported = tmp_path / f"exported{source.suffix}"
        stoker_command("export", tmp_path / "data", "-o", exported)
        return exported

    return run


@pytest.mark.parametrize("encoding", ["raw", "typed", "external"])
def test_every_dtype_round_trips_in_a_model(round_trip, tmp_path, encoding):
    if encoding == "typed":
        tensors = [typed(f"t{kind}", kind) for kind in DATA_TYPES]
    else:
        tensors = [numpy_helper.from_array(values_of(kind), f"t{kind}") for kind in DATA_TYPES]
    onnx.save(model_of(tensors), tmp_path / "m.onnx", save_as_external_data=encoding == "external", size_threshold=0)
    exported = onnx.load(round_trip(tmp_path / "m.onnx"))
    onnx.checker.check_model(exported)
    row = stoker.open(tmp_path / "data")[0]
    for tensor, expected in zip(exported.graph.initializer, tensors, strict=True):
        assert_same(tensor, expected)
        assert row[tensor.name].tolist() == numpy_helper.to_array(expected).tolist()
    if encoding == "raw":
        assert exported == model_of(tensors)


@pytest.mark.parametrize("data_type", DATA_TYPES)
def test_a_tensor_file_packs_as_rows_and_exports_back(round_trip, tmp_path, data_type):
    tensor = typed("x", data_type)
    onnx.save_tensor(tensor, tmp_path / "input_0.pb")
    assert_same(onnx.load_tensor(round_trip(tmp_path / "input_0.pb")), tensor)
    data = stoker.open(tmp_path / "data")
    assert [data[row]["x"].tolist() for row in range(len(data))] == values_of(data_type).tolist()


def test_a_whole_tensor_file_needs_one_row(stoker_command, tmp_path):
    stoker.write(tmp_path / "data", {"x": np.arange(2)})
    result = stoker_command("export", tmp_path / "data", "--one-row", "-o", tmp_path / "x.pb", check=False)
    assert "--one-row needs a dataset of one row" in result.stderr
    assert not (tmp_path / "x.pb").exists()


def test_subgraphs_and_external_constants_come_back_in_a_whole_model(round_trip, tmp_path):
    def branch(value):
        return model_of([numpy_helper.from_array(np.float32([value]), "same name")]).graph

    constant = numpy_helper.from_array(np.arange(500))
    nodes = [
        helper.make_node("If", ["choice"], ["chosen"], then_branch=branch(1), else_branch=branch(2)),
        helper.make_node("Constant", [], ["table"], value=constant),
    ]
    model = model_of([numpy_helper.from_array(np.array(True), "choice")], nodes)
    expected = model.SerializeToString()
    (tmp_path / "in").mkdir()
    onnx.save(model, tmp_path / "in/m.onnx", save_as_external_data=True, convert_attribute=True)
    assert len(list((tmp_path / "in").iterdir())) == 2
    assert onnx.load(round_trip(tmp_path / "in/m.onnx")).SerializeToString() == expected


def test_weights_without_a_graph_export_as_a_valid_model(stoker_command, tmp_path):
    row = {"scalar": np.float32(2), "matrix": np.eye(3, dtype=np.int8)}
    stoker.write(tmp_path / "data", [row])
    stoker_command("export", tmp_path / "data", "-o", tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    for tensor, (name, values) in zip(onnx.load(tmp_path / "m.onnx").graph.initializer, row.items(), strict=True):
        assert_same(tensor, numpy_helper.from_array(np.asarray(values), name))


@pytest.mark.parametrize(
    ("options", "cause"), [(["--fields", "a"], 'needs the field "b"'), (["--cast", "a=float16"], "needs float32[3,5]")]
)
def test_an_export_that_would_break_the_graph_is_refused(stoker_command, tmp_path, options, cause):
    onnx.save(model_of([typed("a", TensorProto.FLOAT), typed("b", TensorProto.FLOAT)]), tmp_path / "m.onnx")
    stoker_command("pack", tmp_path / "m.onnx", "-o", tmp_path / "data", *options)
    result = stoker_command("export", tmp_path / "data", "-o", tmp_path / "out.onnx", check=False)
    assert result.returncode == 1
    assert cause in result.stderr
    assert not (tmp_path / "out.onnx").exists()


def test_a_model_whose_files_are_links_into_one_cache_is_read(round_trip, tmp_path):
    for folder in ["blobs", "snapshot"]:
        (tmp_path / folder).mkdir()
    tensor = numpy_helper.from_array(np.arange(500), "w")
    onnx.save(model_of([tensor]), tmp_path / "blobs/m.onnx", save_as_external_data=True, location="m.data")
    for name in ["m.onnx", "m.data"]:
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    assert_same(onnx.load(round_trip(tmp_path / "snapshot/m.onnx")).graph.initializer[0], tensor)


def outside_model():
    tensor = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[1], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="../secret")
    return model_of([tensor]).SerializeToString()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX model"),
        (model_of([typed("w", TensorProto.FLOAT)]).SerializeToString()[:-40], "cut short"),
        (outside_model(), 'tensor "w": the path "../secret" leaves'),
        (model_of([], [helper.make_node("Relu", ["x"], ["y"])]).SerializeToString(), "no weights"),
    ],
    ids=["empty", "text", "cut", "outside", "weightless"],
)
def test_a_bad_model_is_refused_by_name(stoker_command, tmp_path, contents, cause):
    (tmp_path / "bad.onnx").write_bytes(contents)
    result = stoker_command("pack", tmp_path / "bad.onnx", "-o", tmp_path / "data", check=False)
    assert result.returncode == 1
    assert "bad.onnx" in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.slow
def test_a_model_past_2_gib_gets_an_external_data_file(round_trip, tmp_path):
    size = 2**30 + 1
    tensors = [typed("small", TensorProto.INT64)]
    for name in "ab":
        tensor = TensorProto(name=name, data_type=TensorProto.UINT8, dims=[size], data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value=name)
        tensors.append(tensor)
        with (tmp_path / name).open("wb") as file:
            file.seek(size - 1)
            file.write(name.encode())
    (tmp_path / "m.onnx").write_bytes(model_of(tensors).SerializeToString())
    exported = round_trip(tmp_path / "m.onnx", "--compress", "zstd")
    onnx.checker.check_model(exported)
    small, *large = onnx.load(exported).graph.initializer
    (tmp_path / "exported.onnx.data").unlink()
    assert_same(small, tensors[0])
    assert [tensor.raw_data.lstrip(b"\0") for tensor in large] == [b"a", b"b"]
    assert [len(tensor.raw_data) for tensor in large] == [size, size]
