"""How fast the host alone can feed a GPU, measured with a device that answers at once."""

import os
import subprocess

from harness import BUILD


def main() -> None:
    most = len(os.sched_getaffinity(0))
    counts = sorted({most, *(2**power for power in range(most.bit_length()))})
    print("\nRows a second that the host can feed a GPU\n", flush=True)
    subprocess.run([BUILD / "bench" / "feeding_rates", *map(str, counts)], check=True)
