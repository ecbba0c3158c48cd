"""How an index build scales from one MPI rank to two."""

import os
import subprocess
from functools import partial

import jobs
import numpy as np
from harness import BUILD, best_turns, command_line, print_table, timed

TOKENS, DOCUMENT_TOKENS = 300_000, 100
BUILD_WORDS = "plaid", "index", "x.npy", "--lengths", "n.npy", "--out", "index", "--force"


def build(ranks: int, transport: str = "vader") -> None:
    """With one thread a rank. No ranks is the plain command on two threads."""
    command = command_line(BUILD_WORDS, 1 if ranks else 2)
    if ranks:
        settings = (
            "pml ob1",
            f"btl self,{transport}",
            "btl_tcp_if_include lo",
            "oob_tcp_if_include lo",
        )
        launcher = ["mpirun", "--allow-run-as-root", "-n", str(ranks)]
        launcher += [word for setting in settings for word in ("--mca", *setting.split())]
        command[:1] = [*launcher, str(BUILD / "checkmill-mpi")]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    np.save("x.npy", jobs.bunched(np.random.default_rng(1), TOKENS).astype(np.float16))
    np.save("n.npy", np.full(TOKENS // DOCUMENT_TOKENS, DOCUMENT_TOKENS))
    os.sync()
    runs = {
        "One rank": partial(build, 1),
        "Two ranks": partial(build, 2),
        "Two ranks over loopback TCP": partial(build, 2, "tcp"),
        "One process, two threads": partial(build, 0),
    }
    best = best_turns({name: timed(1, run) for name, run in runs.items()})
    rows = (
        [name, f"{1 / rate:.1f} s", f"{rate / best['One rank']:.2f}"] for name, rate in best.items()
    )
    print_table("An index build under MPI", ["Processes", "Time", "Speed-up"], rows)
