"""Compares integrals with NumPy's and SciPy's on one thread, and measures larger files."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from checkmill import Context
from checkmill import integrate as our_integrate
from harness import Words, best_turns, checkmill, command_line, print_table, shown, timed
from numpy.typing import NDArray
from scaling import peak_mib
from scipy import integrate

Samples = NDArray[Any]
RULES = "simpson", "trapezoid"
COUNT = 2**24 + 1
MEMORY_LIMIT = 64 * 2**20


def by_module(
    module: object, function: str, y: Samples, x: Samples | None, axis: int = -1, **more: object
) -> Any:
    start = {"initial": 0} if function.startswith("cumulative_") else {}
    return getattr(module, function)(y, x=x, axis=axis, **start, **more)


by_scipy = partial(by_module, integrate)


def race(job: str, count: int, ours: Callable[[], Any], theirs: Callable[[], Any]) -> list[str]:
    if not np.allclose(ours(), theirs(), rtol=1e-9):
        sys.exit(f"{job}: the results differ")
    best = best_turns({"ours": timed(count, ours), "theirs": timed(count, theirs)})
    return [job, shown(best["ours"]), shown(best["theirs"]), f"{best['ours'] / best['theirs']:.1f}"]


def in_memory(y: Samples, x: Samples) -> Iterator[list[str]]:
    jobs: list[tuple[str, str, Samples, Samples | None, int]] = [
        (function, "uneven x" if steps is not None else "even step", y, steps, 0)
        for function in (*RULES, *(f"cumulative_{rule}" for rule in RULES))
        for steps in (x, None)
    ]
    for shape, axis in (((4096, 4096), 0), ((4096, 4096), 1), ((2**21, 8), 1), ((2**22, 4), 0)):
        jobs.append(("simpson", f"{shape}, axis {axis}", y[1:].reshape(shape), None, axis))
    ours = partial(by_module, our_integrate, device=Context("cpu", threads=1))
    for function, remark, *job in jobs:
        sides = (partial(side, function, *job) for side in (ours, by_scipy))
        yield race(f"`{function}`, {remark}", COUNT, *sides)
    yield from on_short_lines(y)


def on_short_lines(y: Samples) -> Iterator[list[str]]:
    """Yields rows for calls that have only SciPy's arguments, as a program that switched makes."""
    jobs: list[tuple[str, str, Any]] = [
        ("simpson", "101 samples", y[:101]),
        ("trapezoid", "101 samples", y[:101]),
        ("simpson", "a list of 101", y[:101].tolist()),
        ("simpson", "a (3, 11) array", y[:33].reshape(3, 11)),
        ("simpson", "a (128, 11) array", y[:1408].reshape(128, 11)),
        ("simpson", "100,001 samples", y[:100_001]),
    ]
    for function, name, given in jobs:
        calls = [given] * 100
        modules = our_integrate, integrate
        sides = (partial(on_each, getattr(module, function), calls) for module in modules)
        yield race(f"`{function}`, {name} a call", np.size(given) * len(calls), *sides)


def on_each(function: Callable[[Any], Any], lines: list[Any]) -> list[Any]:
    return [function(line) for line in lines]


def value_of(*words: object, threads: int = 1) -> Any:
    return checkmill(("integrate", *words), threads)["value"]


def scipy_on_files(function: str, x_file: str | None, out: str | None) -> Any:
    result = by_scipy(function, np.load("y.npy"), np.load(x_file) if x_file else None)
    if out is None:
        return result
    save(out, result)
    return result[-1]


def save(path: str, array: Samples) -> None:
    """Saves an array and syncs it to the disk, as checkmill does with its outputs."""
    with open(path, "wb") as file:
        np.save(file, array)
        file.flush()
        if Path(path).is_file():
            os.fsync(file.fileno())


def on_files(y: Samples, x: Samples) -> Iterator[list[str]]:
    save("y.npy", y)
    save("x.npy", x)
    for rule in RULES:
        ours = partial(value_of, "y.npy", "--rule", rule)
        theirs = partial(scipy_on_files, rule, "x.npy", None)
        yield race(f"`{rule}`, uneven x", COUNT, partial(ours, "--x-file", "x.npy"), theirs)
        for remark, out in (("discarded", "/dev/null"), ("to disk", "running.npy")):
            theirs = partial(scipy_on_files, f"cumulative_{rule}", None, out)
            job = f"`cumulative_{rule}`, {remark}"
            yield race(job, COUNT, partial(ours, "--cumulative", out), theirs)
    disk = best_turns({"disk": timed(COUNT, partial(save, "running.npy", y))})["disk"]
    yield ["Only writing the result to disk", "", shown(disk), ""]


def by_loadtxt(delimiter: str) -> Any:
    table = np.loadtxt("t.txt", delimiter=delimiter.strip() or None, ndmin=2)
    return table.sum(0) - (table[0] + table[-1]) / 2


def on_text(rng: np.random.Generator) -> Iterator[list[str]]:
    rows = 10**6
    forms = {
        "One column, `%.18e`": (1, "%.18e", " "),
        "One column, `%d`": (1, "%d", " "),
        "Two columns, `%.6f`, commas": (2, "%.6f", ","),
        "Two columns, `%.17g`, commas": (2, "%.17g", ","),
        "Five aligned columns, `%12.4f`": (5, "%12.4f", " "),
    }
    for name, (columns, form, delimiter) in forms.items():
        np.savetxt("t.txt", rng.normal(100, 1000, (rows, columns)), form, delimiter)
        os.sync()
        every = [word for column in range(columns) for word in ("--y", column + 1)]
        ours = partial(value_of, "t.txt", "--rule", "trapezoid", *every)
        one, two = (partial(ours, threads=threads) for threads in (1, 2))
        best = best_turns({"one": timed(rows * columns, one), "two": timed(rows * columns, two)})
        gain = f"{best['two'] / best['one']:.1f}"
        yield [*race(name, rows * columns, one, partial(by_loadtxt, delimiter)), gain]


def growth(rng: np.random.Generator) -> Iterator[list[str]]:
    def text(size: int) -> Words:
        rows = np.column_stack((np.arange(400_000 * size), rng.random(400_000 * size)))
        np.savetxt(f"{size}.csv", rows, "%.6f", ",")
        return f"{size}.csv", "--x", 1, "--y", 2

    def uneven(size: int) -> Words:
        np.save(f"x{size}.npy", np.cumsum(rng.uniform(1, 2, 2**23 * size)))
        return f"x{size}.npy", "--x-file", f"x{size}.npy", "--cumulative", "/dev/null"

    def columns(size: int) -> Words:
        np.save(f"{size}.npy", rng.random((2000 * size, 10_000), np.float32))
        return f"{size}.npy", "--axis", 0, "--out", "/dev/null"

    jobs = {
        "Text, 7 MB": text,
        "Running, uneven x, 64 MiB": uneven,
        "Axis 0 of 10,000 lines, 76 MiB": columns,
    }
    for name, job in jobs.items():
        small, large = ("integrate", *job(1)), ("integrate", *job(10))
        os.sync()
        best = best_turns(
            {
                "small": timed(1, partial(checkmill, small)),
                "large": timed(1, partial(checkmill, large)),
            }
        )
        yield [
            name,
            f"{best['small'] / best['large']:.1f}",
            f"{peak_mib(small):.1f} to {peak_mib(large):.1f} MiB",
        ]


def beyond_memory() -> Iterator[list[str]]:
    """Yields the table's rows for a file that is a quarter larger than the machine's memory.

    The file is sparse, so that the disk plays no part.
    """
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 5 // 4
    with open("large.f32", "wb") as file:
        file.seek(size - 12)
        file.write(np.array([0, 6, 0], np.float32).tobytes())
    jobs: dict[str, Words] = {"Total": (), "Running": ("--cumulative", "/dev/null")}
    for name, more in jobs.items():
        words = "integrate", "large.f32", "--rule", "trapezoid", *more
        limited = ["prlimit", f"--as={MEMORY_LIMIT}", *command_line(words)]
        started = time.perf_counter()
        printed = subprocess.check_output(
            ["/usr/bin/time", "--format=%M", "--output=peak", *limited]
        )
        seconds = time.perf_counter() - started
        if json.loads(printed)["value"] != 6:
            sys.exit("checkmill's integral is wrong")
        peak = int(Path("peak").read_text()) / 1024
        yield [f"{name}, {size / 2**30:.0f} GiB", f"{seconds:.0f} s", f"{peak:.1f} MiB"]


def in_chunks() -> Iterator[list[str]]:
    """Yields the row for an HDF5 dataset of 4 GiB, of which only a few chunks are on the disk."""
    with h5py.File("large.h5", "w") as file:
        file.create_dataset("y", (2**29 + 1,), "f8", chunks=(2**17,))[5 :: 2**26] = 3
    program = (
        "import h5py; from checkmill.integrate import trapezoid; "
        "print(trapezoid(h5py.File('large.h5')['y']))"
    )
    started = time.perf_counter()
    printed = subprocess.check_output(
        ["/usr/bin/time", "--format=%M", "--output=peak", sys.executable, "-c", program]
    )
    seconds = time.perf_counter() - started
    if float(printed) != 24:
        sys.exit("checkmill's integral is wrong")
    peak = int(Path("peak").read_text()) / 1024
    yield ["`trapezoid`, 4 GiB of HDF5", f"{seconds:.1f} s", f"{peak:.1f} MiB"]


def main() -> None:
    rng = np.random.default_rng(1)
    y, x = rng.random(COUNT), np.cumsum(rng.uniform(1, 2, COUNT))
    columns = ["Job", "Samples a second", "SciPy", "Ratio"]
    print_table("Integrals in memory", columns, in_memory(y, x))
    print_table("Integrals of NPY files", columns, on_files(y, x))
    print_table(
        "Text",
        ["Table", "Numbers a second", "`loadtxt`", "Ratio", "Gain on two threads"],
        on_text(rng),
    )
    print_table("Growth", ["Job", "Time at ten times the size", "Peak memory"], growth(rng))
    print_table("In blocks, from Python", ["Job", "Time", "Peak memory"], in_chunks())
    print_table("Within 64 MiB of address space", ["Job", "Time", "Peak memory"], beyond_memory())
