"""What the benchmarks share: running the command, taking turns, and printing tables."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"
TURNS = 5

Rate = Callable[[], float]
Words = tuple[object, ...]


def command_line(words: Words, threads: int = 1) -> list[str]:
    options = "--device", "cpu", "--threads", threads, "--json", "--quiet"
    return [str(word) for word in (BUILD / "checkmill", *words, *options)]


def checkmill(words: Words, threads: int = 1) -> Any:
    done = subprocess.run(command_line(words, threads), stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"checkmill {words[0]} failed")
    return json.loads(done.stdout)


def timed(amount: float, action: Callable[[], object]) -> Rate:
    def rate() -> float:
        started = time.perf_counter()
        action()
        return amount / (time.perf_counter() - started)

    return rate


def reported(program: str, what: str) -> Rate:
    """Returns a function that runs one of the benchmark's C programs and reads its rate."""
    return lambda: float(subprocess.check_output([BUILD / "bench" / program, what]))


def best_turns(runners: Mapping[str, Rate], turns: int = TURNS) -> dict[str, float]:
    """Returns each runner's best rate.

    The runners take turns, so that a time when the machine is busy affects them all.
    """
    rates = [{name: rate() for name, rate in runners.items()} for _ in range(turns)]
    return {name: max(turn[name] for turn in rates) for name in runners}


def shown(rate: float) -> str:
    scale, prefix = next(
        p for p in ((1e9, " G"), (1e6, " M"), (1e3, " k"), (1, "")) if rate >= p[0] or p[0] == 1
    )
    return f"{rate / scale:.3g}{prefix}"


def print_table(title: str, columns: list[str], rows: Iterable[Iterable[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
