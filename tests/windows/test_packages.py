"""The zip and the wheel for Windows, unpacked away from the build and run under Wine."""

import gzip
import os
import re
import shutil
import subprocess
import zipfile

import pytest
from conftest import ROOT
from webcash_server import WebcashServer

# One worker runs them all, so that the packages are made once.
pytestmark = pytest.mark.xdist_group("packages")

WINE = ROOT / "scripts" / "wine"
PYTHON = ROOT / ".deps" / "windows-python" / "python.exe"
OF_WINDOWS = re.compile(
    r"(api-ms-win-crt-.*|advapi32|bcrypt|crypt32|iphlpapi|kernel32|ntdll|secur32|user32|wldap32"
    r"|ws2_32)\.dll"
)


def run(*words, cwd, **variables):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    clean.pop("CHECKMILL_REQUIRE_RUNTIMES", None)
    command = [str(word) for word in words]
    how = {"input": "", "capture_output": True, "text": True, "timeout": 900}
    done = subprocess.run(command, cwd=cwd, env=clean | variables, **how)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "scripts" / "package", folder, "zip", "win-wheel", cwd=folder)
    return folder


def unpack(dist, pattern, folder):
    (archive,) = dist.glob(pattern)
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)


@pytest.mark.parametrize("pattern", ["*-windows-x86_64.zip", "*-py3-none-win_amd64.whl"])
def test_each_dll_that_is_needed_is_part_of_windows_or_lies_beside(dist, pattern, tmp_path):
    """Wine has DLLs that a fresh Windows lacks, such as vcruntime140.dll, so a run cannot tell."""
    unpack(dist, pattern, tmp_path)
    programs = [*tmp_path.rglob("*.dll"), *tmp_path.rglob("*.exe")]
    assert len(programs) > 10
    for program in programs:
        facts = run("x86_64-w64-mingw32-objdump", "-p", program, cwd=tmp_path)
        for name in re.findall(r"DLL Name: (\S+)", facts):
            assert OF_WINDOWS.fullmatch(name.lower()) or program.with_name(name.lower()).exists()


def test_the_zip_runs_where_it_is_unpacked(dist, tmp_path):
    unpack(dist, "*.zip", tmp_path / "Программы и данные")
    (folder,) = tmp_path.glob("*/checkmill-*")
    command = WINE, folder / "checkmill.exe"
    (tmp_path / "y.csv.gz").write_bytes(gzip.compress("µ\n1\n2\n3\n".encode("utf-16")))
    assert run(*command, "integrate", "y.csv.gz", cwd=tmp_path) == "4\n"
    with WebcashServer().running() as server:
        run(*command, *server.command("--solutions", 1), cwd=tmp_path)
        assert server.reports

    program = folder / "selftest.exe"
    source, libraries = ROOT / "tests" / "run_selftest.c", ("-Llib", "-lcheckmill")
    run("x86_64-w64-mingw32-gcc-win32", "-Iinclude", source, *libraries, "-o", program, cwd=folder)
    run(WINE, program, cwd=tmp_path)


def test_the_dll_exports_just_what_the_shared_library_does(build):
    facts = run("x86_64-w64-mingw32-objdump", "-p", build / "libcheckmill.dll", cwd=build)
    exported = re.findall(r"^\t\[ *\d+\] (\w+)$", facts, re.M)
    listed = run("nm", "-D", "--defined-only", ROOT / "build" / "libcheckmill.so", cwd=build)
    assert sorted(exported) == sorted(re.findall(r" T (\w+)", listed))


@pytest.mark.skipif("CHECKMILL_FULL" not in os.environ, reason="is part of make test-full")
def test_the_wheel_under_a_python_for_windows(dist, tmp_path):
    (wheel,) = dist.glob("*.whl")
    install = "-m", "pip", "install", "--no-index", "--no-deps", "--prefix", "site", wheel
    run(WINE, PYTHON, *install, cwd=tmp_path)
    assert "passed" in run(WINE, "site/Scripts/checkmill.exe", "selftest", cwd=tmp_path)
    # The tests look for the command in a build folder, and for the package in its python/.
    package = (tmp_path / "site/Lib/site-packages").rename(tmp_path / "site/python")
    shutil.copytree(tmp_path / "site/Scripts", tmp_path / "site", dirs_exist_ok=True)
    variables = {"PYTHONPATH": str(package), "PYTHONUTF8": "1"}
    run(WINE, PYTHON, ROOT / "examples" / "five_workloads.py", cwd=tmp_path, **variables)
    left_out = (ROOT / "tests/windows/python_left_out.txt").read_text().splitlines()
    options = "-q", "-p", "no:cacheprovider", "--build", tmp_path / "site"
    options += tuple(line for line in left_out if line.startswith("--"))
    run(WINE, PYTHON, "-m", "pytest", *options, "tests/python", cwd=ROOT, **variables)
