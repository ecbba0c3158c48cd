"""Tests the `quin` commands, which write, show and run QualiaDB's records of jobs."""

import json
import re
import struct
from functools import reduce
from operator import xor

import numpy as np
import pytest

PREDICATE = 0x484FB1FA46EDA900


def record(opcode=0x50, offset=0, step=0.5, metadata=0, parity=5):
    """Returns the bytes of a record. `parity` is how many words its parity word covers."""
    words = [7, PREDICATE | opcode, offset, int(np.float32(step).view("u4")), metadata]
    return struct.pack("<6Q", *words, reduce(xor, words[:parity], 0))


def test_a_new_record_has_the_published_layout(checkmill):
    options = "--id", 12345, "--opcode", "0x50", "--offset", 4096, "--dx", 0.001
    checkmill.run("quin", "new", *options, "--out", "job")
    words = 12345, PREDICATE | 0x50, 4096, 0x3A83126F, 0, 0x484FB1FA7C6E9B06
    assert (checkmill.folder / "job").read_bytes() == struct.pack("<6Q", *words)
    names = "subject", "predicate", "object", "context", "metadata", "parity"
    expected = {name: f"{word:016x}" for name, word in zip(names, words, strict=True)}
    assert checkmill.json("quin", "show", "job") == {
        "records": [expected | {"result": 0, "parity_rule": "five"}],
        "warnings": [],
    }
    assert checkmill.run("quin", "show", "job")[0].split()[8:] == [*expected.values(), "five", "0"]


def test_show_tells_which_parity_holds(checkmill):
    infinity = 0x7FF << 52
    records = b"".join(record(metadata=infinity, parity=words) for words in (5, 4, 0, 3))
    shown = checkmill.json("quin", "show", checkmill.save("jobs", records))["records"]
    assert [each["parity_rule"] for each in shown] == ["five", "four", "unset", "bad"]
    assert shown[0]["result"] == "inf"
    assert checkmill.json("quin", "show", checkmill.save("none", b"")) == {
        "records": [],
        "warnings": [],
    }
    assert "48-byte" in checkmill.refuses("quin", "show", checkmill.save("cut", records[:-1]))


def test_run_stores_each_result_even_in_place(checkmill):
    data = checkmill.save("samples.bin", (np.arange(9, dtype="f4") ** 2).tobytes())
    jobs = record() + record(0x51, 28, parity=0) + record(0x54, 8, -1, metadata=1, parity=4)
    checkmill.run(
        "quin", "run", checkmill.save("jobs", jobs * 400), "--data", data, "--out", "jobs"
    )
    shown = checkmill.json("quin", "show", "jobs")["records"]
    assert [each["result"] for each in shown] == [256 / 3, 28.25, -168] * 400
    assert {each["parity_rule"] for each in shown} == {"five"}
    checkmill.run(
        "quin",
        "run",
        checkmill.save("job", record(offset=4)),
        "--data",
        data,
        "--out",
        "done",
        "--size",
        12,
    )
    assert checkmill.json("quin", "show", "done")["records"][0]["result"] == 13 / 3


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (record(parity=3), "parity"),
        (record(0x52), "opcode 0x52"),
        (record(offset=4), "odd"),
        (record(offset=2), "offset 2"),
        (record(offset=400), "past the end"),
        (record(step=0), "step"),
        (struct.pack("<6Q", 1, PREDICATE | 0x50, 0, 0x3F000000 << 32 | 1, 0, 0), "high half"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_one_bad_job_leaves_everything_as_it_was(checkmill, job, words):
    data, jobs = checkmill.save("y.f32", bytes(12)), checkmill.save("jobs", record() + job)
    message = checkmill.refuses("quin", "run", jobs, "--data", data, "--out", jobs)
    assert "record 1 " in message
    assert words in message


def test_bad_options_are_refused(checkmill):
    data, jobs = checkmill.save("y.f32", bytes(12)), checkmill.save("jobs", record())
    assert "both" in checkmill.refuses("quin", "run", jobs, "--data", data, "--out", data)
    assert "absent" in checkmill.refuses("quin", "run", jobs, "--data", "absent", "--out", "done")
    assert "take f32" in checkmill.refuses(
        "quin", "run", jobs, "--data", checkmill.save("y.f64", bytes(24)), "--out", "done"
    )
    new = "quin", "new", "--id", 1, "--offset", 0, "--out", "job"
    assert "--opcode" in checkmill.refuses(*new, "--opcode", 256, "--dx", 1)
    for step in (1e-60, 1e60):
        assert "float32" in checkmill.refuses(*new, "--opcode", 80, "--dx", step)


def test_one_warning_speaks_for_all_the_jobs_with_a_bad_sample(checkmill):
    data = checkmill.save("y.f32", np.array([1] * 50 + [np.nan, 1, 1], "f4").tobytes())
    jobs = record(0x51, 204) + b"".join(record(0x51, 4 * first) for first in range(40))
    run = "quin", "run", checkmill.save("jobs", jobs), "--data", data, "--out", "done", "--json"
    out, err = checkmill.run(*run, "--quiet")
    (warning,) = json.loads(out)["warnings"]
    assert err == f"checkmill: warning: {warning}\n"
    assert re.search("sample 50 .* NaN .* record 1; 40 jobs", warning)
