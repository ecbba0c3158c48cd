"""Fixtures that install checkmill into clean folders outside the checkout. PYTEST_DONT_REWRITE"""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import NO_DRIVERS, ROOT

CLEAN = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
CLEAN |= NO_DRIVERS


def run(*words, cwd, **variables):
    done = subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env=CLEAN | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="session")
def quick_builds(tmp_path_factory):
    """Returns variables that speed up the three builds of the same sources.

    The builds share their objects through ccache, and nvcc compiles for one kind of card.
    """
    return {
        "CC": "cc",  # pip would call it gcc, which the cache takes for another compiler
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": tmp_path_factory.mktemp("ccache"),
        "CCACHE_BASEDIR": "/",
        "CMAKE_ARGS": "-DCHECKMILL_CUDA_ARCHITECTURES=90",
    }


@pytest.fixture(scope="session")
def dist(tmp_path_factory, quick_builds):
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "scripts" / "package", folder, "sdist", "deb", cwd=folder, **quick_builds)
    return folder


@pytest.fixture(scope="session")
def portable_dist(tmp_path_factory):
    """Builds the wheel and the tarball with the options of a release. The build is incremental."""
    folder = tmp_path_factory.mktemp("portable")
    run(ROOT / "scripts" / "package", folder, "wheel", "tarball", cwd=folder, CMAKE_ARGS="")
    return folder


@pytest.fixture(scope="session")
def from_tarball(tmp_path_factory, portable_dist):
    """The folder that the tarball unpacks to."""
    (tarball,) = portable_dist.glob("checkmill-*-linux-*.tar.gz")
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "xf", tarball, cwd=folder)
    (unpacked,) = folder.iterdir()
    return unpacked


def check_command(command, folder):
    demo = ROOT / "scripts" / "demo_jobs.py", command, folder / "demo"
    assert "All five are right" in run(sys.executable, *demo, cwd=folder)
    check_collection_commands(command, folder)


def check_collection_commands(command, folder):
    """Leaves the collection `made`, in which only the document b has a year after 2020."""
    np.save(folder / "rows.npy", np.eye(2, 8))
    np.save(folder / "counts.npy", [1, 1])
    (folder / "ids.txt").write_text("a\nb\n")
    (folder / "years.jsonl").write_text('{"year": 2020}\n{"year": 2021}\n')
    tokens = "made", "rows.npy", "--lengths", "counts.npy"
    files = "--ids", "ids.txt", "--metadata", "years.jsonl"
    run(command, "collection", "add", *tokens, *files, cwd=folder)
    where = "--where", "year > ?", "--parameter", 2020
    printed = run(command, "collection", "search", *tokens, *where, "--json", cwd=folder)
    assert json.loads(printed)["results"] == [[{"id": "b", "score": score}] for score in (0, 1)]


# This program makes a collection of two documents, and prints "1 of 2: b". It is also C++.
COLLECTION_PROGRAM = r"""
#include <checkmill.h>
#include <stdio.h>
int main(void) {
    const float rows[2][8] = {{1}, {0, 1}};
    const int64_t lengths[] = {1, 1};
    const cmill_document_id ids[] = {{"a", 1}, {"b", 1}};
    const char *const metadata[] = {"{\"year\": 2020}", "{\"year\": 2021}"};
    const cmill_matrix matrix = {sizeof matrix, rows, 2, 8};
    const cmill_plaid_tokens tokens = {sizeof tokens, &matrix, NULL, 0, lengths, 2};
    const cmill_new_documents documents = {sizeof documents, &tokens, 2, ids, metadata};
    const cmill_collection_options options = {sizeof options, 0, true};
    const cmill_filter filter = {sizeof filter, NULL, 0, NULL, 0, "year > ?", "[2020]"};
    cmill_documents found = {sizeof found};
    cmill_context *context;
    cmill_collection *collection;
    cmill_transaction *change;
    cmill_error error;
    if (cmill_context_create(NULL, &context, &error) ||
        cmill_collection_open(context, "from_c", &options, &collection, NULL, &error) ||
        cmill_transaction_open(collection, CMILL_TRANSACTION_WRITE, &change, NULL, &error) ||
        cmill_transaction_add(change, &documents, 0, NULL, &error) ||
        cmill_transaction_list(change, &filter, 0, &found, NULL, &error) ||
        cmill_transaction_commit(change, NULL, &error)) {
        puts(error.message);
        return 1;
    }
    printf("%d of 2: %s\n", (int)found.count, found.items[0].id.text);
}
"""


def pip_install(folder, *what, **variables):
    """Installs into a new virtual environment, and returns the folder of its programs."""
    run(sys.executable, "-m", "venv", folder / "venv", cwd=folder)
    run(folder / "venv/bin/python", "-m", "pip", "install", *what, cwd=folder, **variables)
    return folder / "venv" / "bin"


@pytest.fixture(scope="session")
def from_wheel(tmp_path_factory, portable_dist):
    """Installs the wheel, with pandas and the part of Bittensor's SDK that the manual uses."""
    (wheel,) = portable_dist.glob("*.whl")
    return pip_install(tmp_path_factory.mktemp("wheel"), wheel, "bittensor-core<0.2", "pandas")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory, request):
    """Installs with `cmake --install`, moves the result, and returns its new folder."""
    folder, build = tmp_path_factory.mktemp("cmake"), request.config.getoption("--build").resolve()
    run("cmake", "--install", build, "--prefix", folder / "first", cwd=folder)
    return (folder / "first").rename(folder / "moved")


def finding(prefix):
    """The environment in which builds and programs find what is under a prefix."""
    (library,) = prefix.rglob("libcheckmill.so")
    return {
        "CMAKE_PREFIX_PATH": prefix,
        "PKG_CONFIG_PATH": library.parent / "pkgconfig",
        "LD_LIBRARY_PATH": library.parent,
    }
