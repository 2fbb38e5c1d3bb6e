import jax
import jax.numpy as jnp
import numpy as np
import pytest
import stoker


@pytest.mark.parametrize("name", ["bool", "uint8", "int32", "float16", "bfloat16", "float32", "float8_e4m3fn"])
def test_arrays_come_back_with_their_values_and_type(write, name):
    array = (jnp.arange(24).reshape(6, 4) % 5).astype(name)
    [batch] = stoker.Loader(write({"x": array}), 6, framework="jax")
    assert isinstance(batch["x"], jax.Array)
    assert (batch["x"].dtype, batch["x"].tolist()) == (array.dtype, array.tolist())


def test_a_batch_is_not_copied_and_goes_into_jit(data, columns):
    batch = next(iter(stoker.Loader(data.select(["image", "label"]), 4, framework="jax")))
    assert batch["image"].unsafe_buffer_pointer() == batch.examples("image")[0].unsafe_buffer_pointer()
    assert jax.jit(lambda batch: batch["image"].sum() + batch["label"].sum())(batch) == columns["image"][:4].sum() + 6
    assert jax.tree.map(lambda array: array * 2, batch)["label"].tolist() == [0, 2, 4, 6]


def test_an_integer_that_jax_would_cut_short_is_an_error(write):
    with pytest.raises(stoker.Error, match=r"'id'.*jax_enable_x64"):
        list(stoker.Loader(write({"id": np.array([2**40])}), framework="jax"))
