"""TensorFlow runs in a process of its own, since the `tfrecord` package registers the same protobuf messages."""

import numpy as np
import pytest
import stoker
from tool_runner import rows

WRITE = """
import tensorflow as tf

def ints(*values):
    return {"int64_list": {"value": values}}

with tf.io.TFRecordWriter("a.tfrecord", compression) as writer:
    for i in range(3000):
        context = {"id": ints(-i), "ragged": ints(*range(i % 4)), "file": {"bytes_list": {"value": [bytes(i)]}}}
        context |= {"score": {"float_list": {"value": [i / 4]}} if i % 2 else {}}
        steps = {"steps": {"feature": [ints(step, i) for step in range(i % 3 + 1)]}}
        example = tf.train.SequenceExample(context={"feature": context}, feature_lists={"feature_list": steps})
        writer.write(example.SerializeToString())
"""

READ = """
import numpy as np
import tensorflow as tf

features = {"image": tf.io.FixedLenFeature([4, 3], tf.float32), "text": tf.io.FixedLenFeature([], tf.string)}
[records] = tf.data.TFRecordDataset(name, compression).batch(64)
parsed = tf.io.parse_example(records, features | {"tokens": tf.io.RaggedFeature(tf.int64)})
assert np.array_equal(parsed["image"], np.load("images.npy"))
assert parsed["tokens"].to_list() == [list(range(i)) for i in range(50)]
assert parsed["text"].numpy().tolist() == [f"é{i}".encode() for i in range(50)]
"""


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_what_tensorflow_writes_packs(tool, run_python, compression):
    run_python(f"compression = {compression!r}" + WRITE)
    assert rows(tool.pack("a.tfrecord")) == [
        {"id": -i, "ragged": list(range(i % 4)), "file": bytes(i), "steps": [[step, i] for step in range(i % 3 + 1)]}
        | ({"score": i / 4} if i % 2 else {})
        for i in range(3000)
    ]


@pytest.mark.parametrize(("name", "compression"), [("a.tfrecord", ""), ("a.tfrecord.gz", "GZIP")])
def test_tensorflow_reads_an_export(tool, run_python, name, compression):
    images = np.random.default_rng(0).random((50, 4, 3), "f4")
    np.save("images.npy", images)
    tokens = [np.arange(i, dtype="u2") for i in range(50)]
    stoker.write("data", {"image": images, "tokens": tokens, "text": [f"é{i}" for i in range(50)]})
    tool("export", "data", "-o", name)
    run_python(f"name, compression = {name!r}, {compression!r}" + READ)
