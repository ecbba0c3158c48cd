"""Tests outputs that are also inputs or streams, streams that fail, and warnings in JSON."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager

import numpy as np
import pytest

# Each of these command lines ends with the option that takes the output.
WRITERS = [
    "integrate y.f32 --out",
    "integrate y.f32 --cumulative",
    "quin new --id 1 --opcode 0x51 --offset 0 --dx 1 --out",
    "quin run jobs --data y.f32 --out",
    "plaid assign x.npy x.npy --codes",
    "plaid assign x.npy x.npy --codes /dev/null --residuals",
]
each_writer = pytest.mark.parametrize("words", [line.split() for line in WRITERS], ids=WRITERS)
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="uses the links of /dev/fd")


@pytest.fixture(autouse=True)
def inputs(checkmill):
    checkmill.save("y.f32", np.ones(5, "f4").tobytes())
    checkmill.save("nan.f32", np.array([1, np.nan, 1], "f4").tobytes())
    checkmill.save("x.npy", np.eye(2, dtype="f4"))
    checkmill.save("n.npy", np.array([2]))
    checkmill.save("jobs", np.array([1, 0x51, 0, 0x3F800000, 0, 0], "<u8").tobytes())


@contextmanager
def pipe_without_reader():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        yield pipe


@needs_proc
@each_writer
def test_a_log_is_not_replaced(checkmill, words):
    log = checkmill.folder / checkmill.save("log", b"earlier\n")
    with log.open("ab") as out:
        for name in "/dev/stdout", "log":
            assert "standard output" in checkmill.refuses(*words, name, stdout=out)
        name = f"/dev/fd/{out.fileno()}"
        assert "would be lost" in checkmill.refuses(*words, name, pass_fds=[out.fileno()])
        assert log.read_bytes() == b"earlier\n"
        with checkmill.start(*words, "/dev/stderr", stderr=out) as process:
            assert process.wait() == 2
    assert log.read_bytes().startswith(b"earlier\ncheckmill: ")


@needs_proc
def test_an_empty_standard_output_is_replaced_only_if_no_result_is_lost(checkmill):
    path, job = checkmill.folder / "out.npy", ("integrate", "y.f32")
    with path.open("ab") as log:
        assert "added to" in checkmill.refuses(*job, "--out", "/dev/stdout", stdout=log)
    with path.open("wb") as out:
        assert "lost" in checkmill.refuses(*job, "--cumulative", "/dev/stdout", stdout=out)
        assert "lost" in checkmill.refuses(*job, "--out", "out.npy", "--json", stdout=out)
        checkmill.run(*job, "--out", "/dev/stdout", stdout=out)
    assert np.load(path) == 4
    with tempfile.TemporaryFile(dir=checkmill.folder) as nameless:
        assert "no name" in checkmill.refuses(*job, "--out", "/dev/stdout", stdout=nameless)


@each_writer
def test_a_database_is_not_replaced(checkmill, words):
    with closing(sqlite3.connect(checkmill.folder / "coins.sqlite")) as database:
        database.execute("CREATE TABLE finds (code)")
    (checkmill.folder / "link").symlink_to("coins.sqlite")
    for name in "coins.sqlite", "link", "coins.sqlite-journal", "coins.lock":
        assert "journal" in checkmill.refuses(*words, name)
    checkmill.run(*words, "other.lock")


@each_writer
def test_a_failure_after_the_output_is_in_place_says_so(checkmill, words):
    with pipe_without_reader() as pipe, (checkmill.folder / "jobs").open("rb") as unwritable:
        for out in pipe, unwritable:
            checkmill.save("out", b"old")
            err = checkmill.run(*words, "out", "--json", status=3, stdout=out)[1]
            assert "out is complete" in err or "out are complete" in err
            assert "standard output" in err
            assert (checkmill.folder / "out").read_bytes() != b"old"


def test_an_index_says_so_too(checkmill):
    build = "plaid", "index", "x.npy", "--lengths", "n.npy", "--out", "index"
    with pipe_without_reader() as pipe:
        assert "the index is complete" in checkmill.run(*build, status=3, stdout=pipe)[1]
    assert (checkmill.folder / "index/metadata.json").exists()


def test_a_stop_while_the_values_are_printed_says_so_too(checkmill):
    # The output is more than a pipe holds.
    samples = checkmill.save("many.npy", np.full((50_000, 2), 1 / 3))
    with checkmill.start("integrate", samples, "--cumulative", "out.npy", "--quiet") as process:
        process.stdout.read(1)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
        assert b"out.npy is complete" in process.stderr.read()


def test_a_closed_standard_error_stops_nothing(checkmill):
    checkmill.save("zeros.npy", np.diag([1, 1, 1, 0]).astype("f4"))
    checkmill.save("n4.npy", np.array([4]))
    for job in "integrate nan.f32", "plaid index zeros.npy --lengths n4.npy --out i --normalize":
        with (
            pipe_without_reader() as pipe,
            checkmill.start(*job.split(), "--json", stderr=pipe) as process,
        ):
            assert json.load(process.stdout)["warnings"]
            assert process.wait() == 0
    assert not [name for name in checkmill.listing() if name.startswith(".")]
    with pipe_without_reader() as pipe, checkmill.start("integrate", "no", stderr=pipe) as process:
        assert process.wait() == 2


def test_a_reader_that_leaves_ends_a_mere_printer_quietly(checkmill):
    with pipe_without_reader() as pipe:
        for words in ("integrate", "y.f32"), ("quin", "show", "jobs"), ("--help",):
            assert checkmill.run(*words, status=-signal.SIGPIPE, stdout=pipe)[1] == ""


def test_json_has_the_warnings_that_standard_error_has(checkmill):
    table = checkmill.save("t\u00e9\n.csv", b't,y\n"s","V"\n0,1\n2,nan\n1,3\n')
    job = "integrate", table, "--x", "t", "--y", "y", "--rule", "trapezoid", "--json", "--quiet"
    out, err = checkmill.run(*job)
    warnings = json.loads(out)["warnings"]
    assert len(warnings) == 3
    assert err.splitlines() == [f"checkmill: warning: {text}" for text in warnings]
    assert checkmill.json("integrate", "y.f32")["warnings"] == []


@needs_proc
def test_a_warning_about_the_input_does_not_skip_the_clean_up(checkmill):
    """The loader of glibc reports each library's exit handlers, which `_exit` would pass over."""
    command = checkmill.binary, "integrate", "nan.f32"
    env = checkmill.env | {"LD_DEBUG": "files"}
    err = subprocess.run(command, cwd=checkmill.folder, env=env, capture_output=True).stderr
    assert b"NaN" in err
    assert b"calling fini" in err
