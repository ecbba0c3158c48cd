"""Runs the built command and the Python package as a user would, in a scratch folder."""

import ctypes
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import under_wine

ROOT = Path(__file__).resolve().parents[1]
# Tests see no GPU unless they ask for one.
NO_DRIVERS = {
    "OCL_ICD_VENDORS": "/nonexistent",
    "VK_ICD_FILENAMES": "/nonexistent",
    "CUDA_VISIBLE_DEVICES": "",
}


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build", type=Path, help="the build folder to test")


def needs_wine(build):
    return sys.platform != "win32" and (build / "checkmill.exe").exists()


def pytest_configure(config):
    build = config.getoption("--build").resolve()
    # Under Wine, only the command is tested, and the tests take the usual build's package.
    package = str((ROOT / "build" if needs_wine(build) else build) / "python")
    sys.path.insert(0, package)
    os.environ["PYTHONPATH"] = package


class Checkmill:
    def __init__(self, binary, folder):
        self.binary, self.folder = binary, folder
        unwanted = "CHECKMILL_DEVICE", "CHECKMILL_TUNING"
        self.env = {k: v for k, v in os.environ.items() if k not in unwanted} | NO_DRIVERS

    def show_drivers(self):
        self.env = {k: v for k, v in self.env.items() if k not in NO_DRIVERS}
        self.env |= {k: os.environ[k] for k in NO_DRIVERS if k in os.environ}

    def start(self, *words, **how):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [str(word) for word in (self.binary, *words)]
        start = under_wine.Process if needs_wine(Path(self.binary).parent) else subprocess.Popen
        return start(command, cwd=self.folder, env=self.env, **pipes | how)

    def run(self, *words, status=0, feed=b"", **how):
        with self.start(*words, **how) as process:
            try:
                out, err = process.communicate(feed, timeout=120)
            finally:
                process.kill()
        assert process.returncode == status, err.decode(errors="replace")
        return (out or b"").decode(), err.decode()

    def json(self, *words, **how):
        return json.loads(self.run(*words, "--json", **how)[0])

    def refuses(self, *words, status=2, **how):
        """Returns the message of a run that must print one line, no result, and leave no file."""
        before = self.listing()
        out, err = self.run(*words, "--quiet", status=status, **how)
        assert out == ""
        assert err.startswith("checkmill: ")
        assert err.count("\n") == 1
        assert self.listing() == before
        return err

    def listing(self):
        return {path.name: path.lstat().st_mtime_ns for path in self.folder.iterdir()}

    def save(self, name, content):
        if isinstance(content, np.ndarray):
            np.save(self.folder / name, content)
        else:
            (self.folder / name).write_bytes(content)
        return name

    def load(self, name):
        return np.load(self.folder / name)


def require(present, what, option="--runtimes"):
    if not present:
        give_up = pytest.fail if "CHECKMILL_REQUIRE_RUNTIMES" in os.environ else pytest.skip
        give_up(f"needs {what}: scripts/setup {option}")


def without_privileges():
    """As a `preexec_fn`, makes the permissions of files bind the program even if root runs it."""
    drop_capability, override_permissions, read_anything = 24, 1, 2  # Linux's numbers
    if os.geteuid() == 0:
        for capability in override_permissions, read_anything:
            assert ctypes.CDLL(None).prctl(drop_capability, ctypes.c_ulong(capability)) == 0


def listed(checkmill):
    return {device["id"]: device for device in checkmill.json("devices")["devices"]}


@pytest.fixture
def build(request):
    return request.config.getoption("--build").resolve()


@pytest.fixture
def checkmill(build, tmp_path):
    return Checkmill(build / "checkmill", tmp_path)


@pytest.fixture
def python(checkmill):
    """Runs a script in a fresh interpreter, in the command's folder and environment."""

    def run(script):
        command = sys.executable, "-W", "error", "-c", textwrap.dedent(script)
        done = subprocess.run(
            command, cwd=checkmill.folder, env=checkmill.env, capture_output=True, timeout=120
        )
        assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
        return done.stdout.decode()

    return run


@pytest.fixture
def faulty(checkmill, build):
    """Sets a fault of tests/gpu/faulty/plan.h on a card that auto uses for any job."""
    del checkmill.env["OCL_ICD_VENDORS"]
    checkmill.env |= {
        "LD_LIBRARY_PATH": str(build / "tests" / "faulty"),
        "CHECKMILL_TUNING": "start_ms=0",
    }
    require(listed(checkmill).get("opencl:0", {}).get("pci") == "0000:0a:00.0", "PoCL")

    def set_fault(fault, tuning=""):
        checkmill.env["FAULTY_DRIVER"] = fault
        checkmill.env["CHECKMILL_TUNING"] += f",{tuning}"

    return set_fault


@pytest.fixture
def two_cards(checkmill, faulty):
    """Does the same as `faulty`, and adds a second card that works properly."""
    checkmill.env["POCL_DEVICES"] = "pthread pthread"
    return faulty


@pytest.fixture
def faulty_vulkan(checkmill, build):
    """Puts the driver of tests/gpu/faulty/vulkan.c under WebGPU."""
    library = build / "tests" / "faulty" / "libfaulty_vulkan.so"
    require(library.exists(), "wgpu-native and lavapipe")
    driver = {"library_path": str(library), "api_version": "1.3.0"}
    manifest = json.dumps({"file_format_version": "1.0.0", "ICD": driver})
    checkmill.env["VK_ICD_FILENAMES"] = str(
        checkmill.folder / checkmill.save("driver.json", manifest.encode())
    )


@pytest.fixture
def with_mishaps(checkmill, build):
    """Returns an environment in which the command preloads mishaps.c."""
    library = build / "tests" / "libmishaps.so"
    if not library.exists():
        pytest.skip("needs Linux")
    options = checkmill.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return checkmill.env | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": options}


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("CHECKMILL_SEED", "1")))
