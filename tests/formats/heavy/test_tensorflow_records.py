import numpy as np
import pytest
import stoker
import tensorflow as tf
from tool_runner import rows


def ints(*values):
    return {"int64_list": {"value": values}}


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_what_tensorflow_writes_packs(tool, compression):
    with tf.io.TFRecordWriter("a.tfrecord", compression) as writer:
        for i in range(3000):
            context = {"id": ints(-i), "ragged": ints(*range(i % 4)), "file": {"bytes_list": {"value": [bytes(i)]}}}
            context |= {"score": {"float_list": {"value": [i / 4]}} if i % 2 else {}}
            steps = {"steps": {"feature": [ints(step, i) for step in range(i % 3 + 1)]}}
            example = tf.train.SequenceExample(context={"feature": context}, feature_lists={"feature_list": steps})
            writer.write(example.SerializeToString())
    assert rows(tool.pack("a.tfrecord")) == [
        {"id": -i, "ragged": list(range(i % 4)), "file": bytes(i), "steps": [[step, i] for step in range(i % 3 + 1)]}
        | ({"score": i / 4} if i % 2 else {})
        for i in range(3000)
    ]


@pytest.mark.parametrize(("name", "compression"), [("a.tfrecord", ""), ("a.tfrecord.gz", "GZIP")])
def test_tensorflow_reads_an_export(tool, name, compression):
    images = np.random.default_rng(0).random((50, 4, 3), "f4")
    tokens = [np.arange(i, dtype="u2") for i in range(50)]
    stoker.write("data", {"image": images, "tokens": tokens, "text": [f"é{i}" for i in range(50)]})
    tool("export", "data", "-o", name)
    features = {"image": tf.io.FixedLenFeature([4, 3], tf.float32), "text": tf.io.FixedLenFeature([], tf.string)}
    [records] = tf.data.TFRecordDataset(name, compression).batch(64)
    parsed = tf.io.parse_example(records, features | {"tokens": tf.io.RaggedFeature(tf.int64)})
    assert np.array_equal(parsed["image"], images)
    assert parsed["tokens"].to_list() == [each.tolist() for each in tokens]
    assert parsed["text"].numpy().tolist() == [f"é{i}".encode() for i in range(50)]
