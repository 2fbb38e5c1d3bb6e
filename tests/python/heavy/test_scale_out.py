"""Real torchrun and Ray jobs, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import stoker

# Runs the example as it is, notes the rows of each step, and holds still at one of them.
WATCHED = """
import os, pathlib, runpy, sys, time
import stoker
log, stop_at, *sys.argv = sys.argv[1:]
original = stoker.Loader.__iter__
def watched(loader):
    for step, batch in enumerate(original(loader)):
        with open(f"{log}.{loader.rank}", "a") as file:
            print(batch.indices.tolist(), file=file)
        if step == int(stop_at):
            open(f"pid.{os.getpid()}", "x").close()
            time.sleep(120)
        yield batch
stoker.Loader.__iter__ = watched
runpy.run_path(sys.argv[0], run_name="__main__")
# One that is left aborts the exit now and then.
assert not any("gloo_runloop" in name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm"))
"""


def torchrun(processes, *words):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    addresses = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", *addresses, f"--nproc-per-node={processes}", *words]


def test_a_killed_torchrun_job_resumes_with_three_processes_and_sees_each_row_once(
    root, run_command, tmp_path, monkeypatch
):
    rows = 5003
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    stoker.write("data", {"image": np.zeros((rows, 28, 28), np.uint8), "label": np.arange(rows) % 10})
    (tmp_path / "watched.py").write_text(WATCHED)
    example = [root / "examples/train_distributed.py", "data", "checkpoint.pt", "--save-every=10"]

    with subprocess.Popen(torchrun(2, "watched.py", "before", "23", *example)) as job:
        while len(workers := list(tmp_path.glob("pid.*"))) < 2:
            assert job.poll() is None
            time.sleep(0.1)
        job.kill()
        for worker in workers:
            os.kill(int(worker.suffix[1:]), signal.SIGKILL)
    run_command(torchrun(3, "watched.py", "after", "-1", *example))

    def steps(name):
        return [list(map(json.loads, log.read_text().splitlines())) for log in tmp_path.glob(f"{name}.*")]

    before, after = steps("before"), steps("after")
    assert [len(rank) for rank in before + after] == [24, 24, 13, 13, 13]
    kept = [rank[:20] for rank in before]  # The model lost the steps after its last checkpoint too.
    assert sorted(row for rank in kept + after for step in rank for row in step) == list(range(rows))


def test_a_ray_cluster_packs_in_parallel_merges_and_reads_it_all_back(root, run_command, tmp_path):
    values = np.arange(4000 * 8).reshape(4000, 8)
    files = [tmp_path / f"{number}.npz" for number in range(4)]
    for file, part in zip(files, np.split(values, 4), strict=True):
        np.savez(file, x=part)
    # Without this file Ray asks the clouds' metadata services where it runs, even with usage statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    on_loopback = {
        "HOME": str(tmp_path),
        "RAY_ADDRESS": "local",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this keeps Ray to 127.0.0.1.
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    command = [sys.executable, root / "examples/pack_with_ray.py", *files, "-o", tmp_path / "data", "--readers=3"]
    done = run_command(command, env=on_loopback)
    assert "packed 4000 rows; the workers read 4000, of which 4000 differ" in done.stdout
    assert np.array_equal(stoker.open(tmp_path / "data")["x"], values)
