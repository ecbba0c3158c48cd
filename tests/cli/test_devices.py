"""Tests the command with GPU runtimes that are missing, that work, and that are faulty."""

import re
import select
import signal
import subprocess

import numpy as np
import pytest
from conftest import listed, require

SCAN = "webcash", "scan", "--prefix", "A" * 64, "--difficulty", 4, "--count", 5000
ASSIGN = "plaid", "assign", "x.npy", "c.npy", "--codes", "codes.npy", "--residuals", "r.npy"


def reasons(checkmill):
    return {each["backend"]: each["reason"] for each in checkmill.json("devices")["unavailable"]}


@pytest.fixture(params=["opencl:0", "webgpu:0"])
def device(request, checkmill):
    checkmill.show_drivers()
    require(request.param in listed(checkmill), request.param)
    return request.param


@pytest.fixture
def arrays(checkmill, rng):
    checkmill.save("x.npy", np.asfortranarray(rng.standard_normal((900, 40)) + 1, "f2"))
    checkmill.save("c.npy", rng.standard_normal((300, 40), "f4") + 1)


def outputs(checkmill):
    return [(checkmill.folder / name).read_bytes() for name in ("codes.npy", "r.npy")]


@pytest.mark.parametrize("types", ["<f2 <f2 <f2", "<f2 >f2 <f2", "<f4 <f2 <f2", "<f2 <f2 <f8"])
def test_shards_of_any_types_give_the_cpus_results(checkmill, device, rng, types):
    """Only the first list of types is uploaded as float16.

    The parts that its threads copy cross the ends of the files.
    """
    checkmill.save("c.npy", rng.standard_normal((30, 41), "f4"))
    for number, (rows, kind) in enumerate(zip((4001, 1, 9000), types.split(), strict=True)):
        checkmill.save(f"x{number}.npy", rng.standard_normal((rows, 41)).astype(kind))
    command = "plaid", "assign", "x*.npy", *ASSIGN[3:], "--threads", 3
    checkmill.run(*command, "--device", "cpu")
    expected = outputs(checkmill)
    checkmill.run(*command, "--device", device)
    assert outputs(checkmill) == expected


@pytest.fixture
def stand_in(checkmill, build):
    require((build / "stand-in" / "libcuda.so.1").exists(), "nvcc")
    del checkmill.env["CUDA_VISIBLE_DEVICES"]
    checkmill.env["LD_LIBRARY_PATH"] = str(build / "stand-in")


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize(
    ("setting", "words", "warns"),
    [
        ("init_result=34", "the toolkit's stub", False),
        ("init_result=100", "no device", False),
        ("init_result=803", "differ in version", True),
        ("init_result=999", "cuInit gave error 999 (CUDA_ERROR_UNKNOWN)", True),
        ("driver_version=10020", "has CUDA 10.2", True),
        ("capability=61", "older than compute capability 7.5", True),
    ],
)
def test_a_cuda_driver_that_cannot_serve_gives_its_reason(checkmill, setting, words, warns):
    checkmill.env |= {"STAND_IN": setting, "CHECKMILL_TUNING": "start_ms=0"}
    assert words in reasons(checkmill)["cuda"]
    assert words in checkmill.refuses(*SCAN, "--device", "cuda", status=3)
    assert (words in checkmill.run(*SCAN)[1]) == warns


@pytest.mark.usefixtures("stand_in")
def test_a_cuda_library_that_lacks_a_function_gives_its_reason(checkmill, build):
    (checkmill.folder / "libcuda.so.1").symlink_to(build / "libcheckmill.so")
    checkmill.env["LD_LIBRARY_PATH"] = str(checkmill.folder)
    assert "lacks cuDriverGetVersion" in reasons(checkmill)["cuda"]


@pytest.mark.usefixtures("stand_in")
def test_bench_shows_the_ring_and_ordinary_launches(checkmill):
    command = "bench", "webcash", "--device", "cuda:0", "--seconds", 0.01
    results = checkmill.json(*command)["results"]
    assert [result["job"].split(", ")[1] for result in results] == ["ring", "ordinary launches"]
    checkmill.env["STAND_IN"] = "watchdog=1"
    assert len(checkmill.json(*command)["results"]) == 1


def test_no_runtime_is_linked(build):
    for product in ("checkmill", "libcheckmill.so"):
        if (build / product).exists():
            symbols = subprocess.check_output(["nm", "-u", build / product], text=True)
            assert "dlopen" in symbols
            assert not re.search(r"\b_?(c[lu][A-Z]|cublas|wgpu|vk[A-Z])", symbols)


def test_a_wrong_wgpu_library_is_explained(checkmill):
    require("this build" not in reasons(checkmill)["webgpu"], "wgpu-native")
    checkmill.env["CHECKMILL_WGPU_LIBRARY"] = "absent.so"
    assert "absent.so" in reasons(checkmill)["webgpu"]
    checkmill.env["CHECKMILL_WGPU_LIBRARY"] = str(checkmill.binary.parent / "libcheckmill.so")
    assert "lacks wgpuGetVersion" in checkmill.refuses(*SCAN, "--device", "webgpu", status=3)


@pytest.mark.usefixtures("faulty_vulkan")
def test_a_table_must_fit_in_vulkans_memory_budget(checkmill):
    scan = "ergo", "scan", "--height", 1, "--msg", "00" * 32, "--target", 1, "--start", 0
    checkmill.env["FAULTY_VULKAN"] = "crowded"
    message = checkmill.refuses(*scan, "--count", 1, "--rows", 65536, "--device", "webgpu")
    assert "has no room: the table needs 2 MiB of memory but at most 1" in message


def test_auto_leaves_software_devices_alone(checkmill, device):
    checkmill.env["CHECKMILL_TUNING"] = "start_ms=0"
    software = {name for name, facts in listed(checkmill).items() if facts["software"]}
    assert not software & set(checkmill.json(*SCAN)["devices"])
    named = checkmill.json(*SCAN, "--device", device)
    assert named == checkmill.json(*SCAN, "--device", "cpu") | {"devices": [device]}


@pytest.mark.usefixtures("arrays")
def test_files_are_assigned_alike_within_the_least_budget(checkmill, device):
    checkmill.run(*ASSIGN, "--device", "cpu")
    expected = outputs(checkmill)
    refusal = checkmill.refuses(*ASSIGN, "--device", device, "--memory", 1)
    min_budget = re.search(r"\d+K$", refusal)[0]
    for check in ("sample", "all"):
        got = checkmill.json(*ASSIGN, "--device", device, "--memory", min_budget, "--check", check)
        assert got == {"vectors": 900, "devices": [device], "checked": check, "warnings": []}
        assert outputs(checkmill) == expected


def test_the_least_budget_named_for_a_search_works(checkmill, device):
    command = *SCAN, "--device", f"cpu,{device}", "--memory"
    checkmill.run(*command, re.search(r"\d+K$", checkmill.refuses(*command, 1))[0])


def test_only_float32_samples_go_to_a_device(checkmill, device, rng):
    y = rng.random(500_003, "f4")
    command = "integrate", checkmill.save("y.f32", y.tobytes()), "--offset", 8, "--memory", "400K"
    got = checkmill.json(*command, "--device", device)
    assert (got["devices"], got["checked"]) == ([device], "sample")
    assert got["value"] == pytest.approx(checkmill.json(*command)["value"], rel=1e-6)
    assert checkmill.json(*command, "--dtype", "i32", "--device", device)["devices"] == ["cpu"]


def test_a_device_takes_each_line_of_an_array_in_either_byte_order(checkmill, device, rng):
    y = rng.random((3, 30_001), "f4")
    y[2, -2] = np.inf
    command = "integrate", checkmill.save("y.npy", y.astype(">f4"))
    got, expected = checkmill.json(*command, "--device", device), checkmill.json(*command)
    assert got["devices"] == [device]
    assert got["value"] == [*(pytest.approx(v, rel=1e-6) for v in expected["value"][:2]), "inf"]
    assert "error_estimate" in expected
    assert "error_estimate" not in got


def test_a_table_too_large_for_the_only_device_is_exit_2(checkmill, device):
    scan = "ergo", "scan", "--height", 1, "--msg", "00" * 32, "--target", 1, "--start", 0
    checkmill.env["CHECKMILL_TUNING"] = "shard=1048576"
    message = checkmill.refuses(*scan, "--count", 1, "--device", device)
    assert re.search(f"{device} .* has no room: the table needs 2 GiB", message)


def test_bench_and_selftest_cover_a_named_device(checkmill, device):
    results = checkmill.json("bench", "--seconds", 0.01, "--device", device)["results"]
    assert [(r["device"], r["rate"] > 0) for r in results] == [(device, True)] * 6
    lines = checkmill.run("selftest", "--device", f"cpu,{device}")[0].splitlines()
    assert [line.split()[:2] for line in lines] == [["cpu", "passed:"], [device, "passed:"]]


@pytest.mark.parametrize(
    ("fault", "tuning", "words"),
    [
        ("EMPTY_LIST 1", "", "missed a planted winner"),
        ("ENDLESS_CALL", "timeout_ms=3000", "no answer for 3 s"),
        ("BROKEN_LOADER", "", "clGetPlatformIDs gave error -6"),
        ("ENDLESS_LISTING", "timeout_ms=2000", "hung while it listed"),
    ],
)
def test_a_bad_driver_costs_one_line_or_if_named_exit_3(checkmill, faulty, fault, tuning, words):
    expected = checkmill.run(*SCAN, "--device", "cpu")[0]
    checkmill.run(*SCAN, "--device", "opencl")  # fills the driver's cache of kernels
    faulty(fault, tuning)
    out, err = checkmill.run(*SCAN)
    assert out == expected
    assert re.fullmatch(f"checkmill: warning: opencl.*{words}.*; going on without it\n", err)
    assert words in checkmill.refuses(*SCAN, "--device", "cpu,opencl", status=3)


@pytest.mark.usefixtures("arrays")
def test_wrong_codes_never_reach_a_file(checkmill, faulty):
    checkmill.run(*ASSIGN, "--device", "cpu")
    expected = outputs(checkmill)
    faulty("WRONG_CODE 5", "launch=100")
    assert "wrong code" in checkmill.refuses(*ASSIGN, "--device", "opencl", status=3)
    out, err = checkmill.run(*ASSIGN, "--json")
    assert '"devices": ["cpu"]' in out  # the launches that it got right were redone too
    assert "wrong code; going on without it" in err
    assert outputs(checkmill) == expected


def test_selftest_names_the_card_that_fails_and_those_that_pass(checkmill, faulty):
    checkmill.env["POCL_DEVICES"] = "pthread pthread"
    faulty("WRONG_SUM")
    message = checkmill.refuses("selftest", status=3)
    assert re.search(r"opencl:0 .* failed: integrate self-test: .*; passed: cpu, opencl:1", message)


@pytest.mark.usefixtures("arrays")
def test_ctrl_c_does_not_wait_for_a_hung_card(checkmill, faulty):
    before = checkmill.listing()
    faulty("ENDLESS_CALL 20", "launch=50,timeout_ms=1000000")
    with checkmill.start(*ASSIGN) as process:
        try:
            assert select.select([process.stderr], [], [], 60)[0]  # the first progress
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert checkmill.listing() == before
