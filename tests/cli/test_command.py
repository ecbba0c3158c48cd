"""What all commands share: usage, devices, and the built products."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT

SCAN = "webcash", "scan", "--prefix", "A" * 64, "--difficulty", 0, "--count", 1


def test_every_command_has_help(checkmill):
    listing = checkmill.run("--help")[0].split("Commands:\n")[1].split("\n\n")[0]
    names = [re.split(r"\s{2,}", line.strip())[0] for line in listing.splitlines()]
    assert len(names) == 35
    for name in names:
        assert f"Usage: checkmill {name} " in checkmill.run(*name.split(), "--help")[0]
    assert "ergo verify" in checkmill.run("ergo", "-h")[0]
    assert re.fullmatch(r"checkmill \d+\.\d+\.\d+\n", checkmill.run("--version")[0])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("mill",), "unknown command 'mill'"),
        (("ergo", "dig"), "scan or verify"),
        (("integrate",), "FILE is missing"),
        (("webcash", "scan"), "--difficulty is missing"),
        ((*SCAN, "extra"), "'extra'"),
        ((*SCAN, "--fast\nline"), "'--fast\\x0aline'"),
        ((*SCAN, "--start"), "--start has no value"),
        ((*SCAN, "--json=yes"), "takes no value"),
        ((*SCAN, "--threads", 0), "--threads"),
        ((*SCAN, "--threads=1.5"), "--threads"),
        ((*SCAN, "--memory", "lots"), "--memory"),
        ((*SCAN, "--memory", 100), "least that works"),
        ((*SCAN, "--check", "some"), "sample or all"),
        ((*SCAN, "--device", "abacus"), "abacus"),
        ((*SCAN, "--device", "cuda:x"), "cuda:x"),
        ((*SCAN, "--device", "cpu,"), "unknown device"),
        ((*SCAN, "--device", "auto,cpu"), "auto alone"),
        ((*SCAN, "--device", "cpu,cpu"), "twice"),
        ((*SCAN, "--device", "cuda,cuda:0"), "twice"),
        (("bench", "chess"), "chess"),
        (("bench", "--seconds", -1), "--seconds"),
    ],
)
def test_bad_usage_is_one_line(checkmill, words, cause):
    assert cause in checkmill.refuses(*words)


@pytest.mark.parametrize("size", ["1048576", "1M", "1.5g", "2MiB", "512KB"])
def test_sizes_as_people_write_them(checkmill, size):
    assert checkmill.json(*SCAN, "--memory", size)["results"][0]["nonce"] == 0


def test_a_named_device_is_never_replaced(checkmill):
    assert "cuda:1" in checkmill.refuses(*SCAN, "--device", "cpu,cuda:1", status=3)
    checkmill.env["CHECKMILL_DEVICE"] = "metal"
    for words in (SCAN, ("selftest",), ("bench",)):
        assert "metal" in checkmill.refuses(*words, status=3)
    assert checkmill.json(*SCAN, "--device", "auto")["devices"] == ["cpu"]
    assert checkmill.json("webcash", "verify", "--preimage", "AAAA", "--difficulty", 0)["valid"]


@pytest.mark.parametrize("variable", ["CHECKMILL_DEVICE", "CHECKMILL_ISA", "CHECKMILL_TUNING"])
def test_a_bad_variable_is_named(checkmill, variable):
    checkmill.env[variable] = "abacus"
    assert variable in checkmill.refuses(*SCAN)


def test_devices_ignores_the_selection(checkmill):
    checkmill.env["CHECKMILL_ISA"] = "portable"
    got = checkmill.json("devices", "--device", "abacus", "--threads", 3)
    (cpu,) = got["devices"]
    assert (cpu["id"], cpu["isa"], cpu["threads"], cpu["software"]) == ("cpu", "portable", 3, False)
    assert cpu["name"]
    assert cpu["memory"] > 2**26
    reasons = {entry["backend"]: entry["reason"] for entry in got["unavailable"]}
    assert all(reasons[backend] for backend in ("cuda", "opencl", "webgpu", "metal"))


def test_selftest_has_a_line_for_each_device(checkmill):
    assert re.fullmatch(r"cpu +passed.*\n", checkmill.run("selftest")[0])
    assert checkmill.json("selftest") == {
        "devices": [{"id": "cpu", "passed": True}],
        "warnings": [],
    }


def test_bench_gives_a_rate_for_every_job(checkmill):
    results = checkmill.json("bench", "--seconds", 0.01)["results"]
    assert len({result["workload"] for result in results if result["rate"] > 0}) == 7
    table = checkmill.run("bench", "ergo", "--seconds", 0.01, "--rows", 2048)[0].splitlines()
    assert [line.split()[0] for line in table] == ["workload", "ergo-table", "ergo-scan"]
    assert "64 KiB" in table[2]


def test_a_result_that_cannot_be_written_is_exit_3(checkmill):
    with (checkmill.folder / checkmill.save("closed", b"")).open("rb") as unwritable:
        assert "standard output" in checkmill.refuses(*SCAN, status=3, stdout=unwritable)


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_the_libraries_export_only_what_they_should(build):
    def symbols(*options):
        listing = subprocess.check_output(["nm", "--defined-only", "-g", *options], text=True)
        return {line.split()[2] for line in listing.splitlines() if len(line.split()) == 3}

    headers = "".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))
    declared = set(re.findall(r"^CMILL_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    assert symbols("-D", build / "libcheckmill.so") == declared
    assert all(re.match(r"(__odr_asan\.)?cmill_", s) for s in symbols(build / "libcheckmill.a"))


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("webcash", r"(\d\d zeros: \w{72}fQ==\n){2}"),
        ("ergo", r"(height 1000: nonce \w{16}\n)+(height 1001: nonce \w{16}\n)+"),
        ("bittensor", r"nonce \d+ in .* s\n"),
        ("integrate", r"500000000 joules\n"),
        ("plaid", r"centroid 1, residual \(0.6, -0.2\)\ncentroid 2, residual \(0.2, 0.6\)\n"),
        ("plaid_index", r"document 1, score 0.96\ndocument 0, score 0.80\n"),
    ],
)
def test_examples_run(build, tmp_path, name, pattern):
    out = subprocess.check_output([build / "examples" / name], cwd=tmp_path, text=True)
    assert re.fullmatch(pattern, out)
