"""Tests a miner whose CUDA card meets an error that only a new process cures, on the stand-in."""

import os
import time
from pathlib import Path

import pytest
from conftest import require
from ergo_servers import Pool
from loopback import Miner, lose_request, mine
from webcash_server import WebcashServer


@pytest.fixture(autouse=True)
def fault(checkmill, build):
    """A function that gives cuda:0 error 700 until the miner's process is replaced."""
    require((build / "stand-in" / "libcuda.so.1").exists(), "nvcc")
    del checkmill.env["CUDA_VISIBLE_DEVICES"]
    trigger = checkmill.folder / "fault"
    checkmill.env |= {
        "LD_LIBRARY_PATH": str(build / "stand-in"),
        "STAND_IN_FAULT_FILE": str(trigger),
    }
    return trigger.touch


@pytest.fixture
def server():
    with WebcashServer().running() as running:
        yield running


def names_of(miner, *wanted):
    return [event["event"] for event in miner.events if event["event"] in wanted]


def test_a_miner_restarts_and_finds_only_the_solutions_that_are_left(checkmill, server, fault):
    with Miner(checkmill, *server.command("--device", "cuda:0", "--solutions", 150)) as miner:
        miner.awaits("replaced")
        server.difficulty = 60
        miner.awaits("job", count=2)
        fault()
        assert "until the process is restarted" in miner.awaits("device_failed")["reason"]
        assert miner.awaits("restarting")["device"] == "cuda:0"
        before = len(miner.named("replaced"))
        server.difficulty = 16
        miner.end()
    steps = "started", "device_failed", "restarting", "stopped"
    assert names_of(miner, *steps) == [*steps[:3], "started", "stopped"]
    assert 0 < before < len(miner.named("replaced")) == 150
    server.check_all_are_private(checkmill)


def test_a_find_that_the_server_has_not_replaced_outlives_a_restart(checkmill, server, fault):
    server.once("replace", *[lose_request] * 99)
    with Miner(checkmill, *server.command("--device", "cuda:0", "--timeout", 0.5)) as miner:
        miner.awaits("accepted")
        server.difficulty = 60
        fault()
        miner.awaits("restarting")
        server.mishaps.clear()
        miner.awaits("replaced")
        miner.stop()
    server.check_all_are_private(checkmill)


def test_a_restart_keeps_the_deadline_and_the_files_that_were_handed_down(checkmill, fault):
    with (
        Pool().running() as pool,
        (checkmill.folder / "lock").open("w") as lock,
        Miner(
            checkmill,
            *pool.command("--device", "cuda:0", "--seconds", 10),
            pass_fds=[lock.fileno()],
        ) as miner,
    ):
        miner.awaits("started")
        time.sleep(2)
        fault()
        miner.awaits("started", count=2)
        if Path("/proc/self").exists():
            assert Path(f"/proc/{miner.process.pid}/fd/{lock.fileno()}").resolve().name == "lock"
        (stopped,) = miner.end().named("stopped")
    assert miner.named("restarting")[0]["seconds"] + stopped["seconds"] < 11.5
    assert int(stopped["devices"][0]["hashes"]) > 0
    assert pool.bad_shares == []


def test_a_card_that_always_faults_is_given_up_and_the_other_goes_on(checkmill, server):
    checkmill.env["STAND_IN"] = "fatal_error=719"
    with Miner(checkmill, *server.command("--device", "cuda")) as miner:
        assert miner.awaits("device_lost", "restarting has not helped")["device"] == "cuda:0"
        miner.awaits("found", count=len(miner.named("found")) + 1)
        (stopped,) = miner.stop().named("stopped")
    first, second, third = (event["retry_seconds"] for event in miner.named("device_failed"))
    assert third > 1.5 * second > 1.5 * 1.5 * first
    assert len(miner.named("restarting")) == 3
    assert [each["state"] == "failed" for each in stopped["devices"]] == [True, False]
    server.check_all_are_private(checkmill)


def test_a_signal_during_the_pause_stops_the_miner_for_good(checkmill, server):
    checkmill.env["STAND_IN"] = "fatal_error=700"
    with Miner(checkmill, *server.command("--device", "cuda")) as miner:
        miner.awaits("device_failed", count=3)
        miner.stop()
    assert names_of(miner, "restarting", "stopped") == ["restarting", "restarting", "stopped"]


def test_options_from_a_pipe_rule_a_restart_out(checkmill, server):
    checkmill.env["STAND_IN"] = "fatal_error=700"
    reading, writing = os.pipe()
    os.write(writing, b"device = cuda:0\n")
    os.close(writing)
    command = server.command("--config", f"/dev/fd/{reading}")
    miner = mine(checkmill, *command, status=3, pass_fds=[reading])
    os.close(reading)
    assert miner.named("device_lost", "could not read --config again")
    assert "every device has failed" in miner.errors
    assert not miner.named("restarting")
