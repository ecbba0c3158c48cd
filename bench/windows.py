"""Measures each CPU kernel of the build for Windows, under Wine, beside the build for Linux."""

import ctypes
import json
import os
import statistics
import subprocess
from collections import defaultdict

from harness import BUILD, checkmill, print_table, shown

TURNS, SECONDS = 21, 0.15
LARGE_TURNS, LARGE_ROWS = 5, 2**22
SCRIPTS = BUILD.parent / "scripts"
LINUX = [str(BUILD / "checkmill")]
WINDOWS = [str(SCRIPTS / "wine"), str(BUILD / "windows" / "checkmill.exe")]
WORKLOADS = "webcash", "ergo --rows 65536", "bittensor", "integrate", "plaid"


def rates(command: list[str], workload: str, isa: str, threads: int = 1) -> dict[str, float]:
    words = f"bench {workload} --seconds {SECONDS} --device cpu --threads {threads} --json --quiet"
    output = subprocess.check_output(
        [*command, *words.split()], env=os.environ | {"CHECKMILL_ISA": isa}
    )
    return {each["workload"]: each["rate"] for each in json.loads(output)["results"]}


def compare(workload: str, isa: str) -> list[list[str]]:
    """Runs the two builds in turn, so that a time when the machine is busy affects both."""
    pairs = defaultdict(list)
    for _ in range(TURNS):
        linux, windows = rates(LINUX, workload, isa), rates(WINDOWS, workload, isa)
        for kernel, rate in linux.items():
            pairs[kernel].append((rate, windows[kernel]))
    return [
        [
            kernel,
            isa,
            shown(statistics.median(linux for linux, _ in turns)),
            f"{statistics.median(windows / linux for linux, windows in turns):.0%}",
        ]
        for kernel, turns in pairs.items()
    ]


def large_table_rates(isa: str) -> list[float]:
    """Scans a table that is far larger than the caches, where the size of the pages matters."""
    set_huge_pages_off, found = 41, []  # PR_SET_THP_DISABLE, which children inherit
    for command, is_off in (LINUX, False), (LINUX, True), (WINDOWS, False):
        ctypes.CDLL(None).prctl(set_huge_pages_off, *map(ctypes.c_ulong, (is_off, 0, 0, 0)))
        found.append(rates(command, f"ergo --rows {LARGE_ROWS}", isa, threads=2)["ergo-scan"])
    return found


def main() -> None:
    subprocess.run([SCRIPTS / "build-windows"], check=True)
    best = checkmill(("devices",))["devices"][0]["isa"]
    print_table(
        f"Windows under Wine beside Linux, on one thread; medians of {TURNS} pairs of runs",
        ["Kernel", "Instructions", "Linux, a second", "Windows"],
        (
            row
            for isa in ([best, "avx2"] if best == "avx512" else [best])
            for workload in WORKLOADS
            for row in compare(workload, isa)
        ),
    )
    turns = [large_table_rates(best) for _ in range(LARGE_TURNS)]
    print_table(
        f"Ergo's scan of {LARGE_ROWS} rows on two threads; medians of {LARGE_TURNS} turns",
        ["Linux", "Linux without huge pages", "Windows"],
        [[shown(statistics.median(column)) for column in zip(*turns, strict=True)]],
    )
