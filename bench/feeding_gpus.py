"""Measures how fast the host alone can feed a GPU, with a device that answers at once."""

import os
import subprocess

from harness import BUILD


def main() -> None:
    cpus = len(os.sched_getaffinity(0))
    counts = sorted({cpus, *(2**power for power in range(cpus.bit_length()))})
    print("\nRows a second that the host can feed a GPU\n", flush=True)
    subprocess.run([BUILD / "bench" / "feeding_rates", *map(str, counts)], check=True)
