import os
import subprocess
import sys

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


def test_a_batch_follows_the_parameters_to_their_device(tmp_path):
    program = """if True:
        import jax, numpy as np, stoker
        [batch] = stoker.Loader(stoker.write("data", {"x": np.arange(4, dtype=np.float32)}), 4, framework="jax")
        weight = jax.device_put(2.0, jax.devices("cpu")[1])
        result = jax.jit(lambda weight, batch: weight * batch["x"])(weight, batch)
        assert (result.tolist(), result.devices()) == ([0, 2, 4, 6], weight.devices())
    """
    environment = {**os.environ, "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


def test_a_batch_that_jax_refuses_does_not_count_and_comes_again(write):
    loader = stoker.Loader(write({"id": np.array([0, 1, 2**40, 3, 4])}), 2, framework="jax")
    batches = iter(loader)
    next(batches)
    with pytest.raises(stoker.Error, match="jax_enable_x64"):
        next(batches)
    assert loader.state_dict()["position"] == 2
    with jax.enable_x64(True):
        assert [batch["id"].tolist() for batch in batches] == [[2**40, 3], [4]]


def test_a_precision_that_only_the_loop_has_is_refused_where_stages_run_on_other_threads(write):
    data = write({"x": np.full(4, 1 + 1e-12)})
    options = {"framework": "jax", "stages": [lambda batch: {"x": batch["x"] * 1}]}
    with jax.enable_x64(True):
        assert [batch["x"].item() for batch in stoker.Loader(data, threads=1, **options)] == [1 + 1e-12] * 4
        with pytest.raises(stoker.Error, match="does not reach"):
            iter(stoker.Loader(data, threads=2, **options))
    assert len(list(stoker.Loader(data, threads=2, **options))) == 4


def test_batches_go_to_the_default_device_where_jax_has_no_backend_named_cpu(run_python):
    run_python(
        """
        import jax, numpy as np, pytest, stoker
        from jax._src import xla_bridge
        xla_bridge.register_backend_factory("only", xla_bridge.make_cpu_client)
        with pytest.raises(RuntimeError, match="Unknown backend"):
            jax.devices("cpu")
        [batch] = stoker.Loader(stoker.write("data", {"x": np.arange(4)}), 4, framework="jax")
        assert (batch["x"].tolist(), batch["x"].devices()) == ([0, 1, 2, 3], {jax.devices()[0]})
        """,
        env={"JAX_PLATFORMS": "only"},
    )


def test_the_processes_of_a_jax_job_share_the_rows(run_python, data_path):
    run_python(
        f"""
        import multiprocessing, socket

        def work(rank, address):
            import jax, pytest, stoker
            jax.config.update("jax_cpu_collectives_implementation", None)
            jax.distributed.initialize(
                address, 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
            )
            data = stoker.open({str(data_path)!r})
            with pytest.raises(stoker.Error, match="jax.distributed has 2 ranks"):
                stoker.Loader(data, 10)
            rows = [row for batch in stoker.Loader(data, 10, distributed=True) for row in batch.indices.tolist()]
            jax.distributed.shutdown()
            return rows

        if __name__ == "__main__":
            with socket.create_server(("127.0.0.1", 0)) as free:
                address = f"127.0.0.1:{{free.getsockname()[1]}}"
            with multiprocessing.get_context("spawn").Pool(2) as pool:
                shares = pool.starmap(work, [(0, address), (1, address)])
            assert shares == [list(range(0, 100, 2)), list(range(1, 100, 2))]
        """
    )
