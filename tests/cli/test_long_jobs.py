"""Progress, and what happens when a long job is stopped."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import sys
import termios

import numpy as np
import pytest

KEY = "01" * 32
CHALLENGE = "--netuid", 1, "--block-hash", KEY, "--hotkey", KEY, "--coldkey", KEY
ENDLESS = "--start", 0, "--count", 2**60
ERGO = "ergo", "scan", "--height", 1, "--msg", KEY, "--target", 1, *ENDLESS
JOBS = {
    "webcash": ("webcash", "scan", "--prefix-file", "units.txt", "--difficulty", 99),
    "ergo-table": (*ERGO, "--rows", 2**24),
    "ergo-scan": (*ERGO, "--rows", 100),
    "bittensor": ("bittensor", "scan", *CHALLENGE, "--difficulty", 2**63, *ENDLESS),
    "integrate": ("integrate", "y.u8"),
    "plaid": ("plaid", "assign", "x.npy", "c.npy", "--codes", "codes.npy", "--residuals", "r.npy"),
}
PATIENCE = 60


@pytest.fixture
def start(checkmill, rng):
    """Starts a job, with inputs that are mostly holes in the file system."""
    checkmill.save("units.txt", (b"A" * 64 + b"\n") * 30_000)
    with (checkmill.folder / "y.u8").open("wb") as file:
        file.truncate(2**38)
    checkmill.save("c.npy", rng.standard_normal((200_000, 8), "f4"))
    x = np.lib.format.open_memmap(checkmill.folder / "x.npy", "w+", "f4", (10**7, 8))
    x[:500_000] = rng.standard_normal((500_000, 8), "f4")
    del x
    checkmill.save("codes.npy", b"precious")
    started = []

    def start_job(name, *options, **how):
        started.append(checkmill.start(*JOBS[name], "--threads", 2, *options, **how))
        return started[-1]

    yield start_job
    for process in started:
        process.kill()
        process.communicate()


def read_some(descriptor):
    assert select.select([descriptor], [], [], PATIENCE)[0]
    return os.read(descriptor, 4096).decode()


@pytest.mark.parametrize("name", JOBS)
def test_ctrl_c_stops_a_job_in_progress_and_leaves_nothing(checkmill, start, name):
    before = checkmill.listing()
    process = start(name, "--json")
    line = read_some(process.stderr.fileno())
    assert re.fullmatch(r"[a-z ]+: \d+%, [\d.]+ ([kMG] )?[a-z]+/s, [\w ]+ left\n", line)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=PATIENCE)[0] == b""
    assert process.returncode == 130
    assert checkmill.listing() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without a name")
def test_kill_9_leaves_nothing(checkmill, start):
    before = checkmill.listing()
    process = start("plaid")
    read_some(process.stderr.fileno())
    process.kill()
    process.wait()
    assert checkmill.listing() == before


@pytest.mark.parametrize(("name", "path"), [("integrate", "y.u8"), ("plaid", "x.npy")])
def test_a_file_cut_short_meanwhile_is_exit_3(checkmill, start, name, path):
    process = start(name)
    read_some(process.stderr.fileno())
    os.truncate(checkmill.folder / path, 200)
    out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out) == (3, b"")
    assert f"checkmill: {path} " in err.decode()
    assert (checkmill.folder / "codes.npy").read_bytes() == b"precious"


def test_a_terminal_gets_a_bar_that_fits_and_is_wiped(checkmill, start):
    checkmill.env["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 78, 0, 0))
    process = start("ergo-table", stderr=terminal)
    shown = ""
    while shown.count("\r") < 3:
        shown += read_some(screen)
    process.send_signal(signal.SIGINT)
    process.wait(PATIENCE)
    while not shown.endswith("\r\033[K"):
        shown += read_some(screen)
    os.close(screen)
    os.close(terminal)
    bars = shown.replace("\033[K", "").split("\r")[1:-1]
    assert all(re.fullmatch(r"building the table \[#* +\] \d+%, .* left", bar) for bar in bars)
    assert max(map(len, bars)) < 78


def test_quiet_shows_no_progress(start):
    quiet = start("bittensor", "--quiet")
    read_some(start("bittensor").stderr.fileno())  # the same job, started later, shows progress
    quiet.terminate()
    assert quiet.communicate(timeout=PATIENCE) == (b"", b"")
    assert quiet.returncode == 128 + signal.SIGTERM
