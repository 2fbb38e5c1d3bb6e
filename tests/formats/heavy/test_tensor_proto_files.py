import numpy as np
import onnx
from onnx import numpy_helper


def test_a_tensor_file_packs_and_reads_back(tool):
    array = np.arange(24, dtype="f4").reshape(2, 3, 4)
    onnx.save_tensor(numpy_helper.from_array(array, "input"), "a.pb")
    assert np.array_equal(tool.pack("a.pb")["input"], array)
    tool("export", tool.last, "-o", "back.pb")
    assert np.array_equal(numpy_helper.to_array(onnx.load_tensor("back.pb")), array)
