"""The commands that the benchmarks time. Each writes its input files to the current folder."""

import base64
import os
import sys
from pathlib import Path

import numpy as np
from harness import Words
from numpy.typing import NDArray

KEY = "01" * 32
Matrix = NDArray[np.float32]


def webcash(units: int) -> Words:
    name = f"units-{units}"
    Path(name).write_bytes(b"\n".join(base64.b64encode(os.urandom(384)) for _ in range(units)))
    return "webcash", "scan", "--prefix-file", name, "--difficulty", 28


def bittensor(tries: int) -> Words:
    challenge = "--netuid", 1, "--block-hash", KEY, "--hotkey", KEY, "--coldkey", KEY
    return "bittensor", "scan", *challenge, "--difficulty", 2**60, "--start", 0, "--count", tries


def ergo(rows: int, tries: int) -> Words:
    work = "--height", 1, "--msg", KEY, "--target", 1, "--rows", rows
    return "ergo", "scan", *work, "--start", 0, "--count", tries


def ergo_table(rows: int) -> Words:
    return ergo(rows, rows // 32)  # just enough tries to pay for a table


def bunched(rng: np.random.Generator, count: int, width: int = 128) -> Matrix:
    """Returns unit vectors whose mean has length 0.92, like ColBERT's token vectors."""
    vectors = rng.standard_normal((count, width), np.float32) + np.float32(2.35)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def assign(vectors: Matrix, centroids: Matrix) -> Words:
    names = f"vectors-{len(vectors)}.npy", f"centroids-{len(centroids)}.npy"
    np.save(names[0], vectors)
    np.save(names[1], centroids)
    os.sync()  # so that the disk is idle during the measurement
    return "plaid", "assign", *names, "--codes", "codes.npy"


def numpy_codes(vectors: Matrix, centroids: Matrix) -> list[NDArray[np.intp]]:
    """Finds the codes with NumPy.

    It scores a tile of rows at a time, so that the scores fit the cache, which is faster than
    scoring all at once.
    """
    rows = max(256, 2**17 // len(centroids))
    return [
        (vectors[at : at + rows] @ centroids.T).argmax(1) for at in range(0, len(vectors), rows)
    ]


def check_codes(codes: NDArray[np.int64], vectors: Matrix, centroids: Matrix) -> None:
    if not np.array_equal(codes, (vectors.astype(float) @ centroids.astype(float).T).argmax(1)):
        sys.exit("checkmill's codes are wrong")


def simpson(samples: NDArray[np.float32]) -> Words:
    name = f"samples-{len(samples)}.f32"
    samples.tofile(name)
    os.sync()
    return "integrate", name, "--rule", "simpson13"
