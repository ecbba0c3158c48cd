"""Tests the package with devices, progress, signals, threads and forks."""

import json
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import checkmill as cm
import numpy as np
import pytest

PREFIX = cm.bittensor.prepare(1, bytes(32), hotkey=bytes(32), coldkey=bytes(32))
NEVER = 2**64 - 1
PRELUDE = f"""
        import os, signal, threading, time, pytest, numpy as np, checkmill as cm
        PREFIX, NEVER = {PREFIX}, {NEVER}
"""


def test_devices_are_those_of_the_command(checkmill, python, two_cards):
    script = "import checkmill, json; print(json.dumps([vars(d) for d in checkmill.devices()]))"
    for ours, theirs in zip(
        json.loads(python(script)), checkmill.json("devices")["devices"], strict=True
    ):
        assert ours == {name: theirs.get(name) for name in ours}


def test_a_named_device_is_used_and_never_replaced(python, two_cards):
    two_cards("WRONG_SUM 0")
    script = """
        y = np.ones(100_001, np.float32)
        assert cm.integrate.simpson(y, device=cm.Context("opencl:1", check="all")) == 100_000
        assert (cm.last_run().devices, cm.last_run().checked) == (("opencl:1",), "all")
        for device in "opencl:0", "opencl:7":
            with pytest.raises(cm.DeviceError, match=device):
                cm.integrate.simpson(y, device=device)
    """
    python(PRELUDE + script)


def test_a_named_device_that_has_failed_is_tested_again(python, faulty):
    faulty("EMPTY_LIST 0 once")
    script = """
        card = cm.devices()[1]
        pytest.raises(cm.DeviceError, cm.bittensor.scan, PREFIX, 10, device=card)
        assert cm.bittensor.scan(PREFIX, 10, device=card)
    """
    python(PRELUDE + script)


def test_auto_warns_and_goes_on(python, two_cards):
    two_cards("EMPTY_LIST 0")
    script = """
        with pytest.warns(cm.CheckmillWarning, match="opencl:0.*broken"):
            find = cm.bittensor.scan(PREFIX, 50_000)
        assert cm.last_run().devices == ("opencl:1",)
        assert find == cm.bittensor.scan(PREFIX, 50_000, device="cpu")
    """
    python(PRELUDE + script)


def test_the_environment_is_the_default_device(monkeypatch):
    monkeypatch.setenv("CHECKMILL_DEVICE", "abacus")
    with pytest.raises(ValueError, match="abacus"):
        cm.integrate.simpson([1, 2])
    assert cm.integrate.simpson([1, 2], device="cpu") == 1.5


def test_progress_comes_on_the_calling_thread_and_may_stop_the_call():
    heard = []

    def watch(progress):
        heard.append((threading.get_ident(), progress))
        if progress.done:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        cm.bittensor.scan(PREFIX, NEVER, count=2**60, device="cpu", progress=watch)
    assert {thread for thread, _ in heard} == {threading.get_ident()}
    assert (heard[0][1].done, heard[-1][1].total) == (0, 2**60)
    assert [progress.done > 0 for _, progress in heard].count(True) == 1
    assert cm.last_run().done > 0
    assert cm.bittensor.scan(PREFIX, 1, progress=lambda _: False)


@pytest.mark.parametrize("kind", [GeneratorExit, StopIteration, SystemExit])
def test_any_exception_of_progress_comes_back_as_it_is(tmp_path, kind):
    def stop(_):
        raise exception

    exception, rows = kind(), np.eye(8)
    for job in (
        lambda: cm.bittensor.scan(PREFIX, NEVER, count=10, progress=stop),
        lambda: cm.plaid.assign(rows, rows, progress=stop),
        lambda: cm.plaid.build_index(tmp_path / "index", [rows], progress=stop),
        lambda: cm.plaid.build_index(tmp_path / "index", rows, [8], progress=stop),
    ):
        with pytest.raises(kind) as raised:
            job()
        assert raised.value is exception
    assert not list(tmp_path.iterdir())


ENDLESS = [
    "cm.bittensor.scan(PREFIX, NEVER)",
    "cm.bittensor.scan(PREFIX, NEVER, progress=lambda _: None)",
    "cm.ergo.scan(1, bytes(32), 1, count=2**60, rows=9)",
    "cm.integrate.simpson(np.broadcast_to(1.0, 2**50))",
    "os.mkfifo('pipe.f32'), cm.integrate.from_file('pipe.f32')",
]


@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c_from_a_thread_that_could_not_run_if_the_gil_were_held(python, job):
    script = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            {job}
        print(cm.integrate.simpson([1, 2]))
    """
    assert python(PRELUDE + script) == "1.5\n"


def test_no_signal_is_swallowed_wherever_it_lands(python):
    script = """
        import warnings
        warnings.simplefilter("ignore")
        def interrupt(*_):
            raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        def work(delay):
            signal.setitimer(signal.ITIMER_REAL, delay)
            while True:
                cm.integrate.simpson([1, np.nan, 3])
                cm.plaid.assign([[1.0]], [[1.0]])
        cm.integrate.simpson([1]), cm.plaid.assign([[1.0]], [[1.0]])  # they make the contexts
        for delay in np.linspace(1e-5, 1e-3, 1500):
            try:
                work(delay)
            except KeyboardInterrupt:
                pass
    """
    python(PRELUDE + script)


def every_workload(codebook, table, index, seed):
    vectors = np.random.default_rng(seed).normal(size=(2000, 8))
    return [
        cm.plaid.assign(vectors, codebook).tolist(),
        table.scan(bytes(32), 2**250, start=seed, count=2000),
        index.search(vectors[:8].reshape(4, 2, 8)).ids.tolist(),
        cm.integrate.simpson(np.tile(vectors[0], 50_000)),
        cm.webcash.scan("A" * 64, 0, start=seed, count=20_000),
        cm.bittensor.pow_mine_cpu(PREFIX, 3000, seed * 10**6, 10**5),
    ]


def make_handles(folder):
    vectors = np.random.default_rng(1).normal(size=(50, 4, 8))
    with cm.Context("cpu", threads=3) as device:
        return (
            cm.plaid.Codebook(vectors[:, 0], device=device),
            cm.ergo.Table(1, rows=30),
            cm.plaid.build_index(folder, vectors, normalize=True, device=device),
        )


def test_threads_share_everything(tmp_path):
    handles = make_handles(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda seed: every_workload(*handles, seed), range(32)))
    assert results == [every_workload(*handles, seed) for seed in range(32)]


def test_a_warning_goes_to_the_thread_that_earned_it():
    def warns(samples):
        try:
            cm.integrate.trapezoid(samples)
        except cm.CheckmillWarning:
            return True
        return False

    with warnings.catch_warnings(), ThreadPoolExecutor(4) as pool:
        warnings.simplefilter("error")
        assert list(pool.map(warns, [[1, 2], [1, np.inf]] * 500)) == [False, True] * 500


def test_closing_waits_for_the_calls_under_way():
    context = cm.Context("cpu")
    table = cm.ergo.Table(1, rows=30, device=context)
    expected = table.scan(bytes(32), 2**245, count=50_000)

    def close_all(_):
        table.close()
        context.close()

    assert table.scan(bytes(32), 2**245, count=50_000, progress=close_all) == expected


def test_handles_survive_a_pickle(tmp_path):
    handles = make_handles(tmp_path)
    assert every_workload(*pickle.loads(pickle.dumps(handles)), 1) == every_workload(*handles, 1)
    assert b"checkmill._" not in pickle.dumps(handles)


def test_an_index_that_has_changed_is_not_opened_in_its_place(tmp_path):
    stored = pickle.dumps(make_handles(tmp_path)[2])
    cm.plaid.build_index(tmp_path, [np.eye(8)], force=True)
    with pytest.raises(OSError, match="changed"):
        pickle.loads(stored).search(np.eye(8))


def test_threads_make_a_table_again_only_once():
    table, makes = pickle.loads(pickle.dumps(cm.ergo.Table(1, rows=20_000))), []
    make = table._make
    table._make = lambda: (makes.append(1), make())[1]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: table.scan(bytes(32), 1, count=1), range(4)))
    assert makes == [1]


def test_a_fork_amid_calls_goes_on_with_the_parents_objects(python):
    script = f"""
        import runpy, sys, warnings
        warnings.filterwarnings("ignore", ".*fork")
        tests = runpy.run_path({__file__!r})
        handles, work = tests["make_handles"]("index"), tests["every_workload"]
        expected = work(*handles, 1)
        def keep_busy():
            while True:
                work(*handles, 2)
        threading.Thread(target=keep_busy, daemon=True).start()
        os.chdir("/")
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(60)
                sys.exit(work(*handles, 1) != expected)
            assert os.wait()[1] == 0
    """
    python(PRELUDE + script)


def test_a_fork_leaves_the_parents_gpus_alone(python, two_cards):
    script = """
        import sys, warnings
        warnings.filterwarnings("ignore", ".*fork")
        find = cm.bittensor.scan(PREFIX, 50_000)
        assert "cpu" not in cm.last_run().devices
        if os.fork() == 0:
            assert cm.bittensor.scan(PREFIX, 50_000) == find
            assert cm.last_run().devices == tuple(device.id for device in cm.devices()) == ("cpu",)
            with pytest.raises(cm.DeviceError, match="spawn"):
                cm.bittensor.scan(PREFIX, 1, device="opencl")
            sys.stdout.flush()
            os._exit(0)
        assert os.wait()[1] == 0
        assert cm.bittensor.scan(PREFIX, 50_000, device="opencl") == find
    """
    python(PRELUDE + script)


def test_what_is_dropped_gives_back_its_threads(python):
    script = """
        def threads():
            return len(os.listdir("/proc/self/task"))
        import gc
        before, context = threads(), cm.Context("cpu", threads=4)
        cycle = [context, cm.ergo.Table(1, rows=5000, device=context)]
        cycle.append(cycle)
        assert threads() > before
        del context, cycle
        gc.collect()
        while threads() > before:
            time.sleep(0.01)
    """
    python(PRELUDE + script)


@pytest.mark.usefixtures("faulty_vulkan")
def test_a_webgpu_device_that_is_known_to_be_lost_does_not_end_the_process(checkmill, python):
    checkmill.env["FAULTY_VULKAN"] = "lost_at_build"
    script = """
        import checkmill
        context = checkmill.Context("webgpu")
        try:
            checkmill.webcash.scan(b"A" * 64, difficulty=4, count=100, device=context)
        except checkmill.DeviceError as error:
            context.close()
            print(error)
    """
    assert "device is lost" in python(script)
