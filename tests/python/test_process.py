"""Signals, forks, threads and exits. What could hang or crash runs in a process of its own."""

import concurrent.futures
import gc
import textwrap
import time
import weakref

import pytest
import stoker

PRELUDE = """
import gc, itertools, os, signal, sys, threading, time
import numpy as np
import stoker
data = stoker.open({path!r})
def signal_soon(number=signal.SIGINT):
    threading.Timer(0.3, os.kill, [os.getpid(), number]).start()
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
"""


@pytest.fixture
def script(run_python, data_path):
    prelude = PRELUDE.format(path=str(data_path))
    return lambda source, **options: run_python(prelude + textwrap.dedent(source), timeout=15, **options)


@pytest.mark.parametrize(
    "work",
    [
        "list(stoker.Loader(data, threads=2, stages=[lambda batch: time.sleep(60)]))",
        "list(stoker.Loader(data, threads=2, stages=[lambda batch: sum(1 for _ in itertools.count())]))",
        "list(stoker.Loader(data, threads=2, prefetch=2, stages=[slow_on_a_worker]))",
        "[time.sleep(60) for batch in stoker.Loader(data, threads=2, stages=[slow_after_the_first])]",
        "any(not batch for batch in stoker.Loader(stoker.Mixture([data], [1]), epoch_size=10**12))",
        "stoker.write('new', {'x': np.broadcast_to(np.arange(1000), (10**9, 1000))}, compress='zstd')",
    ],
)
def test_ctrl_c_ends_the_program_promptly(script, tmp_path, work):
    done = script(
        f"""
        def slow_on_a_worker(batch):
            time.sleep(0.01 if threading.current_thread() is threading.main_thread() else 60)
        def slow_after_the_first(batch):
            if batch.indices[0] > 0:
                slow_on_a_worker(batch)
        signal_soon()
        {work}
        """,
        check=False,
    )
    assert done.stderr.endswith("KeyboardInterrupt\n")
    assert not (tmp_path / "new").exists()


def test_an_interrupted_pass_goes_on_and_a_signal_handler_can_save_the_state(script):
    script("""
        go, states = threading.Event(), []
        def stage(batch):
            if 50 in batch.indices and threading.current_thread() is not threading.main_thread():
                go.wait()
        def handler(*_):
            states.append(loader.state_dict())
            go.set()
            raise KeyboardInterrupt
        signal.signal(signal.SIGTERM, handler)
        loader = stoker.Loader(data, 10, threads=2, stages=[stage])
        batches, seen = iter(loader), []
        for _ in range(5):
            seen += next(batches)["label"].tolist()
            time.sleep(0.05)  # The worker gets ahead.
        signal_soon(signal.SIGTERM)
        try:
            seen += next(batches)["label"].tolist()
            time.sleep(5)
        except KeyboardInterrupt:
            assert states == [loader.state_dict()]
        assert states and seen + [label for batch in batches for label in batch["label"]] == list(range(100))
    """)


@pytest.mark.parametrize("stages", ["[]", "[lambda batch: time.sleep(0.002)]"])
@pytest.mark.parametrize(
    "ending",
    [
        "batches = iter(loader); kept = next(batches)",
        "threading.Thread(target=lambda: [list(loader) for _ in itertools.count()], daemon=True).start()",
    ],
)
def test_the_interpreter_exits_cleanly_with_a_live_loader(script, stages, ending):
    done = script(f"""
        loader = stoker.Loader(data, 2, threads=3, prefetch=40, stages={stages})
        writer = stoker.Writer("unfinished")
        {ending}
        time.sleep(0.01)
    """)
    assert done.stderr == ""


def test_python_stages_stop_before_the_interpreter_does(script):
    done = script("""
        def stage(batch):
            os.write(1, b"(")
            time.sleep(0.1)
            os.write(1, b")")
        batches = iter(stoker.Loader(data, threads=2, prefetch=50, stages=[stage]))
        next(batches)
    """)
    assert 2 <= done.stdout.count("(") == done.stdout.count(")") < 50


@pytest.mark.parametrize("stages", ["[]", "[lambda batch: time.sleep(0.002)]"])
def test_a_forked_child_goes_on_from_what_was_delivered(script, stages):
    script(f"""
        loader = stoker.Loader(data, 5, threads=3, stages={stages})
        batches = iter(loader)
        next(batches), next(batches)
        child = os.fork()
        assert [label for batch in batches for label in batch["label"]] == list(range(10, 100))
        assert len(list(loader)) == 20
        assert child == 0 or os.waitpid(child, 0)[1] == 0
    """)


def test_collecting_loaders_from_inside_their_stages_does_not_hang(script):
    script("""
        class Trainer:
            def __init__(self):
                self.loader = stoker.Loader(data, 10, threads=3, stages=[self.stage])
                self.batches = iter(self.loader)
                self.stale, self.batches = [self.batches], iter(self.loader)
                self.stale.append(self.stale)
            def stage(self, batch):
                self.stale = None
                gc.collect(0)
        for _ in range(30):
            next(Trainer().batches)
    """)


def test_a_loader_that_its_own_stage_refers_to_is_collected(data):
    class Trainer:
        def stage(self, batch):
            pass

    trainer = Trainer()
    trainer.loader = stoker.Loader(data, 10, stages=[trainer.stage])
    trainer.batches = iter(trainer.loader)
    next(trainer.batches)
    trainer.loader.stop()
    alive = weakref.ref(trainer.loader)
    del trainer
    gc.collect()
    assert alive() is None


def test_break_leaves_no_stage_running(data):
    calls = []
    loader = stoker.Loader(data, threads=3, stages=[lambda batch: calls.append(time.sleep(0.005))])
    for _ in loader:
        break
    count = len(calls)
    time.sleep(0.05)
    assert len(calls) == count < 100


def test_loaders_run_side_by_side_and_threads_can_share_a_pass(data):
    def labels(batches):
        return [label for batch in batches for label in batch["label"]]

    loaders = [stoker.Loader(data, 3, shuffle=True, seed=seed) for seed in range(4)]
    shared = iter(stoker.Loader(data, shuffle=True))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(sorted(seen) == list(range(100)) for seen in pool.map(labels, loaders))
        assert sorted(label for seen in pool.map(labels, [shared] * 4) for label in seen) == list(range(100))


def test_waiting_for_a_batch_releases_the_gil(data):
    def stage(batch):
        time.sleep(0.01)  # It needs the GIL again while the consumer waits for it.

    assert len(list(stoker.Loader(data, 5, threads=2, stages=[stage]))) == 20


def test_an_interrupt_in_a_step_loses_no_batch(script):
    script("""
        big = stoker.write("big", {"x": np.zeros((4000, 2000), "f4")})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        interrupted = 0
        for attempt in range(20):
            loader, seen = stoker.Loader(big, 50, threads=1), []
            batches = iter(loader)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                seen.extend(batches)  # No Python runs in this loop, so the interrupt lands inside a step.
                time.sleep(5)
            except KeyboardInterrupt:
                interrupted += len(seen) < 80
            assert loader.state_dict()["position"] == 50 * len(seen)
        assert interrupted
    """)


@pytest.mark.parametrize("options", ["threads=1", "threads=1, stages=[nap]", "threads=2, stages=[nap]"])
def test_a_state_that_a_signal_handler_saves_counts_only_what_the_loop_got(script, options):
    script(f"""
        big = stoker.write("big", {{"x": np.zeros((4000, 2000), "f4")}})
        def nap(batch):
            time.sleep(0.001)
        positions = []
        signal.signal(signal.SIGALRM, lambda *_: positions.append((loader.state_dict()["position"], 50 * len(seen))))
        for attempt in range(20):
            loader, seen = stoker.Loader(big, 50, {options}), []
            batches = iter(loader)
            signal.setitimer(signal.ITIMER_REAL, 0.001)
            seen.extend(batches)
            signal.setitimer(signal.ITIMER_REAL, 0)
            assert len(seen) == 80
        assert any(got < 4000 for _, got in positions)
        assert all(saved == got for saved, got in positions), positions
    """)


def test_stop_waits_for_a_stage_that_an_interrupt_left_running(script):
    script("""
        done = []
        loader = stoker.Loader(data, 100, threads=2, stages=[lambda batch: done.append(time.sleep(1.5))])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            list(loader)
        except KeyboardInterrupt:
            assert not done
            loader.stop()
        assert done
    """)
