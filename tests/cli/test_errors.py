"""A program can tell failures apart without reading their words."""

import fcntl
import json
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from conftest import without_privileges

BUILD = "plaid index x.npy --lengths n.npy --out"
ASSIGN = "plaid assign x.npy x.npy --codes out.npy"


def failure(checkmill, line, status=2, **how):
    command, action, *rest = line.split()
    out, err = checkmill.run(
        command, action, *rest, "--json-errors", "--quiet", status=status, **how
    )
    assert out == ""
    return json.loads(err)


@pytest.fixture
def files(checkmill):
    rows = np.eye(8)
    checkmill.save("x.npy", rows)
    checkmill.save("n.npy", np.array([8]))
    checkmill.save("shard0.npy", rows[:3])
    checkmill.save("shard1.npy", rows[:5] * [[1], [1], [2], [1], [1]])
    checkmill.save("cut.npy", (checkmill.folder / "x.npy").read_bytes()[:-1])
    checkmill.save("table.csv", b"t,y\n0,1\n1,2\n# a comment\n1,3\n3,x\n")
    checkmill.save("records", bytes(47))
    (checkmill.folder / "junk").mkdir()
    checkmill.save("junk/webcash.sqlite", b"not a database" * 100)
    (checkmill.folder / "later").mkdir()
    return checkmill.folder


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "cause", "row"),
    [
        ("plaid unknown", "argument", None),
        (f"{BUILD} new --unknown", "argument", None),
        (f"{BUILD} new --nbits 3", "argument", None),
        ("plaid index shard*.npy --lengths n.npy --out new", "bad_row", 5),
        ("integrate table.csv --y y", "bad_row", 3),
        ("integrate table.csv --y y --x t --last-line 5", "bad_row", 2),
        ("integrate absent.npy", "missing", None),
        ("plaid assign absent*.npy x.npy --codes out.npy", "missing", None),
        (f"{BUILD} junk", "exists", None),
        (f"{BUILD} records", "exists", None),
        ("plaid assign x.npy x.npy --codes x.npy", "exists", None),
        ("integrate cut.npy", "damaged", None),
        ("plaid assign x.npy table.csv --codes out.npy", "damaged", None),
        ("quin show records", "damaged", None),
        ("webcash export --state junk", "damaged", None),
    ],
)
def test_causes(checkmill, line, cause, row):
    got = failure(checkmill, line)
    assert (got["status"], got["cause"], got["row"]) == ("input", cause, row)
    assert checkmill.refuses(*line.split()) == f"checkmill: {got['error']}\n"


def test_a_message_keeps_its_quotes_and_backslashes(checkmill):
    assert 'a"é\\x01\\.npy' in failure(checkmill, 'integrate a"é\x01\\.npy')["error"]


def test_a_forbidden_file(checkmill, files):
    (files / "x.npy").chmod(0)
    assert failure(checkmill, ASSIGN, preexec_fn=without_privileges)["cause"] == "forbidden"


def test_a_busy_lock(checkmill, files):
    (files / ".new.checkmill").mkdir()
    with open(files / ".new.checkmill" / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert failure(checkmill, f"{BUILD} new")["cause"] == "busy"


def test_a_later_format(checkmill, files, request):
    journal = request.config.rootpath / "tests/promises/format1/webcash.sqlite"
    checkmill.save("later/webcash.sqlite", journal.read_bytes())
    with closing(sqlite3.connect(files / "later/webcash.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert failure(checkmill, "webcash export --state later")["cause"] == "later_format"


@pytest.mark.usefixtures("files")
def test_no_space(checkmill):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    got = failure(checkmill, ASSIGN, status=3, preexec_fn=limit)
    assert (got["status"], got["cause"]) == ("io", "no_space")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("line", ["integrate table.csv --y t", f"{BUILD} new", "selftest"])
def test_running_out_of_memory_exits_2_wherever_it_happens(checkmill, line):
    """The limit rises from where the program cannot be loaded to where the job succeeds."""
    if b"san_" in subprocess.check_output(["nm", "-D", checkmill.binary]):
        pytest.skip("a sanitizer takes terabytes of addresses")
    words, statuses = (*line.split(), "--device", "cpu", "--threads", 1, "--json-errors"), []
    for size in range(4 << 20, 64 << 20, 256 << 10):
        limit = partial(resource.setrlimit, resource.RLIMIT_AS, (size, size))
        with checkmill.start(*words, preexec_fn=limit) as process:
            err = process.communicate()[1]
        if err.startswith(b"{"):
            assert process.returncode == 2
            statuses.append(json.loads(err)["status"])
        if process.returncode == 0:
            break
    assert process.returncode == 0
    assert "memory" in statuses
