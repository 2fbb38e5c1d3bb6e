"""Libraries that bring their own protobuf, zstd or TBB, in one process with Stoker."""

import pytest

STOKER = """
import stoker
values = np.arange(40_000, dtype=np.int32).reshape(100, 400) % 50
data = stoker.write("data", {"x": values}, "overwrite", compress="zstd")
for batch in stoker.Loader(data, 10, shuffle=True, threads=2):
    assert np.array_equal(batch["x"], values[batch.indices])
assert np.array_equal(stoker.from_tensor_proto(stoker.to_tensor_proto(values))[1], values)
"""

NEIGHBOURS = {
    "torch": """
import torch
assert torch.ones(300, 300).matmul(torch.ones(300)).sum() == 90_000
""",
    "tensorflow": """
import tensorflow as tf
wire = tf.io.serialize_tensor(tf.range(5))
assert tf.io.parse_tensor(wire, tf.int32).numpy().sum() == 10
""",
    "onnx": """
import onnx
model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[N] y) {y = Neg(x)}')
onnx.checker.check_model(onnx.shape_inference.infer_shapes(model))
""",
    "onnxruntime": """
import onnxruntime, onnxruntime.datasets
onnxruntime.disable_telemetry_events()
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))
assert np.allclose(session.run(None, {"x": np.zeros((3, 4, 5), np.float32)}), 0.5)
""",
    "pyarrow": """
import pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.table({"n": [1, 2]}), "table.parquet", compression="zstd")
assert pyarrow.parquet.read_table("table.parquet").num_rows == 2
""",
}


@pytest.mark.parametrize("first", ["stoker", "neighbour"])
@pytest.mark.parametrize("name", NEIGHBOURS)
def test_both_work_in_either_order(run_python, name, first):
    parts = [STOKER, NEIGHBOURS[name]] if first == "stoker" else [NEIGHBOURS[name], STOKER]
    run_python("import numpy as np\n" + "".join(parts * 2))


def test_all_work_together(run_python):
    run_python("import numpy as np\n" + STOKER.join(NEIGHBOURS.values()) + STOKER)
