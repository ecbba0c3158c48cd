"""Measures how whole commands scale: to two threads, to ten times the size, and to tiny jobs."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jobs
import numpy as np
from harness import BUILD, Words, best_turns, checkmill, command_line, print_table, timed

# A job returns the command's words for a size, which is 1 or 10.
Job = Callable[[int], Words]


def peak_mib(words: Words) -> float:
    """Returns a command's peak memory.

    GNU time starts it, since a child of this process would count this process's size as its own.
    """
    command = ["/usr/bin/time", "--quiet", "--format=%M", "--output=peak", *command_line(words)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
    return int(Path("peak").read_text()) / 1024


def grow(name: str, job: Job) -> list[str]:
    small, large = job(1), job(10)
    runs = {"small": (small, 1), "large": (large, 1), "two threads": (large, 2)}
    best = best_turns({run: timed(1, partial(checkmill, *how)) for run, how in runs.items()})
    return [
        name,
        f"{best['two threads'] / best['large']:.2f}",
        f"{best['small'] / best['large']:.1f}",
        f"{peak_mib(small):.1f} to {peak_mib(large):.1f} MiB",
    ]


def start(name: str, words: Words) -> list[str]:
    """Returns a table row with the median time of a tiny job, with every option at its default."""
    command = [str(word) for word in (BUILD / "checkmill", *words)]
    run = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=False)
    seconds = [1 / timed(1, run)() for _ in range(51)]
    return [name, f"{np.median(seconds) * 1e3:.1f} ms"]


def main() -> None:
    rng = np.random.default_rng(1)
    centroids = jobs.bunched(rng, 2**14)
    sized: dict[str, Job] = {
        "Webcash": lambda size: jobs.webcash(25 * size),
        "Bittensor": lambda size: jobs.bittensor(1_500_000 * size),
        "Ergo table": lambda size: jobs.ergo_table(2**16 * size),
        "Assignment": lambda size: jobs.assign(jobs.bunched(rng, 2**14 * size), centroids),
        "Simpson": lambda size: jobs.simpson(rng.random(2**25 * size + 1, np.float32)),
    }
    columns = ["Job", "Two threads", "Time at ten times the size", "Peak memory"]
    print_table("Scaling", columns, (grow(name, job) for name, job in sized.items()))

    small: dict[str, Words] = {
        "`--version`": ("--version",),
        "Webcash, 1,000 nonces": (*jobs.webcash(1), "--count", 1000),
        "Bittensor, 1,000 nonces": jobs.bittensor(1000),
        "Ergo, 100 nonces of 100 rows": jobs.ergo(100, 100),
        "Assignment, 32 vectors to 1,024": jobs.assign(centroids[-32:], centroids[:1024]),
        "Simpson, 1,001 samples": jobs.simpson(np.ones(1001, np.float32)),
    }
    print_table("Small jobs", ["Command", "Median time"], (start(*job) for job in small.items()))
