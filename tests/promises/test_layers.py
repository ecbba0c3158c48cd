"""The inside keeps to the table at the top of docs/architecture.md."""

import posixpath
import re

from conftest import ROOT

TABLE = (ROOT / "docs" / "architecture.md").read_text().split("\n## ")[0]
ROWS = [
    re.findall(r"`(\S+/)`", row.split("|")[1]) for row in TABLE.splitlines() if row[:3] == "| `"
]
RANKS = {folder: rank for rank, folders in enumerate(ROWS) for folder in folders}
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for top in ("include", "src", "cli")
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".gpu")
}
WORKLOADS = "webcash|ergo|autolykos|bittensor|quadrature|simpson|plaid|centroid"
# Beside the public API, for the command's own input, output and protocols.
FOR_THE_COMMAND = "include/", "src/base/", "src/format/", "src/hash/", "cli/"


def layer_of(path):
    return max((folder for folder in RANKS if path.startswith(folder)), key=len, default=path)


def includes(path, text):
    for mark, name in re.findall(r'^\s*#\s*include (["<])(.+?)[">]', text, re.M):
        folders = path.rpartition("/")[0], "include", "src", "cli"
        candidates = (posixpath.normpath(f"{folder}/{name}") for folder in folders)
        found = [candidate for candidate in candidates if candidate in SOURCES]
        assert found or mark == "<", f"{path} includes {name}"
        yield from found[:1]


def breaches(path, text):
    ours = layer_of(path)
    for included in includes(path, text):
        theirs = layer_of(included)
        allowed = theirs == ours or RANKS[theirs] < RANKS[ours]
        if ours.startswith("cli/") and ours != "cli/mpi/":
            allowed &= theirs.startswith(FOR_THE_COMMAND)
        if not allowed:
            yield f"{path} includes {included}"


def test_every_folder_is_in_the_table():
    assert {layer_of(path) for path in SOURCES} == set(RANKS) - {"python/"}


def test_each_folder_uses_only_those_above_it():
    assert [breach for path, text in SOURCES.items() for breach in breaches(path, text)] == []


def test_the_check_sees_each_kind_of_breach():
    for path, name in [
        ("src/os/pool.c", "call/call.h"),
        ("src/ergo/scan.c", "webcash/scan.h"),
        ("cli/framework/output.c", "call/context.h"),
        ("cli/framework/output.c", "mine/run.h"),
    ]:
        assert list(breaches(path, f'#include "{name}"'))
        assert list(breaches(path, f"#include <{name}>"))


def test_no_back_end_nor_the_scheduler_names_a_workload():
    shared = ("src/base/", "src/format/", "src/device/", "src/search/")
    for path, text in SOURCES.items():
        if path.startswith(shared):
            assert not re.findall(f"(?<![a-z])(?:{WORKLOADS})|checkmill\\.h", text, re.I), path


def test_no_workload_asks_which_runtime_it_has():
    (workloads,) = (folders for folders in ROWS if "src/ergo/" in folders)
    for path, text in SOURCES.items():
        if path.startswith((*workloads, "src/index/", "src/search/")):
            code = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
            assert not re.findall("cuda|opencl|webgpu|metal", code, re.I), path
