"""The GPU kit, unpacked outside the checkout and rehearsed on what this machine has."""

import json
import os
import subprocess
import sys
import time

import pytest
from conftest import NO_DRIVERS, ROOT, require
from installs import run

WORKLOADS = "webcash", "ergo", "bittensor", "integrate", "plaid"
INDEX_STEPS = [
    f"index {step} {recipe}"
    for step in ("bytes", "build")
    for recipe in ("default", "fast-codes", "classic")
]


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a kit")
    run(ROOT / "scripts" / "gpu-kit", folder, cwd=folder, CMAKE_ARGS="")
    assert (folder / "checkmill-gpu-kit.tar.gz").stat().st_size < 60 * 2**20
    run("tar", "xf", "checkmill-gpu-kit.tar.gz", cwd=folder)
    return folder / "checkmill-gpu-kit"


def without_network():
    """The words that start a program with no network, where this system allows that."""
    for words in ["unshare", "-n"], ["unshare", "-rn"]:
        if subprocess.run([*words, "true"], capture_output=True).returncode == 0:
            return words
    return []


@pytest.fixture
def rehearse(kit, tmp_path):
    """Runs the kit with only the given variables, and gives its results and what it printed."""

    def start(*options, status=0, **variables):
        command = *without_network(), kit / "run", tmp_path / "out", "--quick", *options
        variables = {name: str(value) for name, value in variables.items()}
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=500)
        assert done.returncode == status, done.stdout + done.stderr
        lines = (tmp_path / "out" / "results.jsonl").read_text().splitlines()
        return {result["step"]: result for result in map(json.loads, lines)}, done.stdout

    return start


@pytest.fixture
def stand_in(build):
    require((build / "stand-in" / "libcuda.so.1").exists(), "nvcc")
    return NO_DRIVERS | {"CUDA_VISIBLE_DEVICES": "0,1", "LD_LIBRARY_PATH": build / "stand-in"}


def assert_all_five_ran(results, printed):
    for workload in WORKLOADS:
        assert results[f"rate {workload}"]["passed"] is True
        assert all(figure["value"] > 0 for figure in results[f"rate {workload}"]["figures"])
        assert f"| rate {workload} |" in printed
    assert all(results[step]["passed"] for step in results if step.startswith("selftest"))
    for step in "ergo block", "ring soak", *INDEX_STEPS:
        assert results[step]["passed"] is True
    assert results["beside PyTorch"]["passed"] is None
    assert "No real card was tested" in printed


def test_on_the_cpu_with_an_empty_environment(rehearse, tmp_path):
    results, printed = rehearse("--device=cpu")
    assert_all_five_ran(results, printed)
    assert printed.endswith((tmp_path / "out" / "report.md").read_text())
    assert len(printed) < 12000


def test_on_pocl(rehearse):
    require(os.path.exists("/etc/OpenCL/vendors/pocl.icd"), "PoCL")
    # PoCL needs a linker, and has compiled these kernels before.
    variables = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    results, printed = rehearse("--device=opencl:0", **variables)
    assert_all_five_ran(results, printed)
    assert results["conformance"]["passed"] is True


def test_on_the_cuda_stand_in(rehearse, stand_in):
    results, printed = rehearse("--device=cuda:0", **stand_in)
    assert_all_five_ran(results, printed)
    assert [r["passed"] for r in results.values() if "conformance" in r["step"]] == [True] * 3
    assert results["ring soak"]["figures"][0]["what"] == "with the ring"
    assert "CUDA stand-in, 1.0 GiB, NOT a real card" in printed


def test_a_stand_in_is_not_taken_for_a_card(rehearse, stand_in):
    results, _ = rehearse("--only=selftest", status=1, **stand_in)
    assert "there is no real card" in results["devices"]["reason"]
    assert {result["device"] for result in results.values()} == {"", "cpu"}


def test_a_way_that_was_not_used_is_not_passed(rehearse, stand_in):
    options = "--device=cuda:0", "--only=conformance"
    results, _ = rehearse(*options, STAND_IN="no_cublas=1", **stand_in)
    assert results["conformance sgemm=1,tensor=0"]["passed"] is None
    assert results["conformance tensor=1"]["reason"] == "with the ring, with the tensor screen"


def test_a_choice_of_no_steps_is_refused(rehearse):
    rehearse("--device=cpu", "--only=slftest", status=2)


def test_an_absent_device_fails(rehearse):
    results, _ = rehearse("--device=cuda:7", status=1, **NO_DRIVERS)
    assert "there is no device 'cuda:7'" in results["devices"]["reason"]


def test_a_lying_device_fails_only_the_steps_that_it_lies_in(rehearse, checkmill, faulty):
    faulty("WRONG_CODE 0")
    options = "--device=opencl:0", "--only=selftest,conformance,index,rate plaid,rate bittensor"
    results, printed = rehearse(*options, status=1, **checkmill.env)
    for step in "selftest", "conformance", "rate plaid", *INDEX_STEPS:
        assert results[step]["passed"] is False
        assert "wrong code" in results[step]["reason"]
    assert results["rate bittensor"]["passed"] is True
    assert "| selftest | opencl:0 | FAILED |" in printed


def test_coarse_tensor_cores_fail(rehearse, stand_in):
    options = "--device=cuda:0", "--only=selftest"
    results, _ = rehearse(*options, status=1, STAND_IN="tensor_sums=3", **stand_in)
    assert "cancelling products" in results["selftest tensor=1"]["reason"]


def test_earlier_results_are_kept(kit, tmp_path):
    (tmp_path / "results.jsonl").write_text("earlier\n")
    done = subprocess.run([kit / "run", tmp_path], capture_output=True, text=True)
    assert done.returncode == 2
    assert "results.jsonl is there already" in done.stderr
    assert (tmp_path / "results.jsonl").read_text() == "earlier\n"


def test_a_step_that_hangs_crashes_or_babbles_does_not_stop_the_rest(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "kit")
    from runner import Runner, Step

    def step(name, script):
        return Step(name, "cpu", 2, lambda shell: shell.run(sys.executable, "-c", script))

    figure = {"what": "rate", "value": 1, "unit": "rows/s"}
    steps = [
        step("hangs", f"import time; print({json.dumps(figure)!r}, flush=True); time.sleep(600)"),
        step("crashes", "import os; os.kill(os.getpid(), 9)"),
        step("babbles", """print('{"what": ?}')"""),
        step("works", "pass"),
    ]
    with (tmp_path / "results").open("w") as results, (tmp_path / "log").open("wb") as log:
        runner = Runner(results, log, tmp_path, dict(os.environ), total_seconds=600)
        runner.run(steps)
        assert [result["passed"] for result in runner.results] == [False, False, False, True]
        assert runner.results[0]["reason"] == "it did not end within 2 s"
        assert runner.results[0]["figures"] == [figure]
        assert "signal 9" in runner.results[1]["reason"]

        late = time.monotonic() + 601
        monkeypatch.setattr(time, "monotonic", lambda: late)
        runner.run([steps[-1], steps[-1]._replace(is_proof=True)])
        assert [result["passed"] for result in runner.results[-2:]] == [None, False]
        assert runner.results[-1]["reason"] == "the kit's time ran out before it"
