"""Races the Webcash GPU kernel against hashcat on the first OpenCL device."""

import json
import subprocess
import sys
from functools import partial

import hashcat
from harness import BUILD, best_turns, checkmill, print_table, shown


def our_rate() -> float:
    command = [
        str(BUILD / "checkmill"),
        "bench",
        "webcash",
        "--device=opencl:0",
        "--json",
        "--quiet",
    ]
    return float(json.loads(subprocess.check_output(command))["results"][0]["rate"])


def main() -> None:
    names = [d["name"] for d in checkmill(("devices",))["devices"] if d["id"] == "opencl:0"]
    first = hashcat.run(hashcat.GPUS_AND_CPUS, "--backend-info").partition("Device ID #2")[0]
    if not names or names[0] not in first:
        sys.exit("opencl:0 is absent, or is not hashcat's first device")
    theirs = partial(hashcat.rate, hashcat.GPUS_AND_CPUS, "--backend-devices=1")
    best = best_turns({"ours": our_rate, "hashcat": theirs}, turns=3)
    columns = ["Device", "Webcash hashes/s", f"hashcat {hashcat.run('--version').strip()}", "Ratio"]
    row = [
        names[0],
        shown(best["ours"]),
        shown(best["hashcat"]),
        f"{best['ours'] / best['hashcat']:.2f}",
    ]
    print_table("OpenCL", columns, [row])
