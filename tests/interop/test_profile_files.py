"""What the profile writes, against Graphviz and TensorBoard."""

import time
from xml.etree import ElementTree

import numpy as np
import pytest
import stoker


@pytest.fixture
def path(tmp_path):
    stoker.write(tmp_path / "data", {"x": np.zeros((64, 100), np.uint8)})
    return tmp_path / "data"


def texts_in(svg):
    return [text.text for text in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_bench_draws_its_profile_through_graphviz(stoker_command, path, tmp_path):
    stoker_command("bench", path, "--profile", tmp_path / "a b;$(c).svg")
    assert {"disk", "fetch", "collate", "wait", "consumer"} <= set(texts_in(tmp_path / "a b;$(c).svg"))


def test_a_slow_python_stage_is_named_and_its_name_stays_text(path, tmp_path):
    def stage(batch):
        time.sleep(0.02)
        return batch

    stage.__name__ = stage.__qualname__ = r'<b>"&lt; \N é</b>'
    loader = stoker.Loader(stoker.open(path), batch_size=8, stages=[stage])
    assert len(list(loader)) == 8
    assert loader.profile().bottleneck == stage.__name__
    loader.profile().save(tmp_path / "profile.svg")
    assert stage.__name__ in texts_in(tmp_path / "profile.svg")


@pytest.mark.parametrize("name", ["a.txt", "a.pb", "a.dot", "a.svg"])
def test_a_profile_replaces_only_a_profile(stoker_command, path, tmp_path, name):
    file = tmp_path / name
    file.touch()
    profile = stoker.Loader(stoker.open(path)).profile()
    profile.save(file)
    first = file.read_bytes()
    stoker_command("bench", path, "--profile", file)
    assert file.read_bytes() != first
    profile.save(file)
    assert file.read_bytes() == first

    for other in [b"x", b"digraph profile {}", b"\x0a\x03\x0a\x01a", f"{profile}\nMy notes\n".encode()]:
        file.write_bytes(other)
        with pytest.raises(stoker.Error, match="not a profile"):
            profile.save(file)
        assert "not a profile" in stoker_command("bench", path, "--profile", file, check=False).stderr
        assert file.read_bytes() == other


@pytest.mark.slow
def test_tensorboard_parses_the_profile_and_every_edge_resolves(stoker_command, path, tmp_path):
    from tensorboard.compat.proto.cost_graph_pb2 import CostGraphDef

    stoker_command("bench", path, "--profile", tmp_path / "bench.pb")
    loader = stoker.Loader(stoker.open(path), batch_size=8, stages=[stoker.stages.cast("x", "float32")])
    for _ in loader:
        time.sleep(0.02)
    assert loader.profile().bottleneck == "consumer"
    loader.profile().save(tmp_path / "loader.pb")

    for file in ["bench.pb", "loader.pb"]:
        nodes = CostGraphDef.FromString((tmp_path / file).read_bytes()).node
        by_id = {node.id: node for node in nodes}
        edges = [edge for node in nodes for edge in node.input_info]
        assert len(edges) >= len(nodes) == len(by_id) >= 7
        for edge in edges:
            assert by_id[edge.preceding_node].output_info[edge.preceding_port].alias_input_port == -1
    by_name = {node.name: node for node in nodes}
    assert by_name["cast"].output_info[0].size == 64 * 100 * 4
    assert by_name["consumer"].compute_cost >= 140_000
    assert by_name["consumer"].is_final
