"""Assignment beside NumPy at many shapes, and on data chosen to defeat its screens.

Both are called from Python, on arrays in memory. The codebook is made beforehand, as a faiss index
would be; the last column says how long that took.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from checkmill import Context, plaid
from harness import best_turns, print_table, shown, timed
from jobs import Matrix, bunched, check_codes, numpy_codes

PRODUCTS_A_TURN = 2**32
Maker = Callable[[np.random.Generator, int, int], Matrix]


def near_duplicates(clusters: int, noise: float) -> Maker:
    def make(rng: np.random.Generator, count: int, width: int) -> Matrix:
        copies = bunched(rng, clusters, width)[rng.integers(clusters, size=count)]
        return (copies * (1 + noise * rng.standard_normal(copies.shape))).astype(np.float32)

    return make


def scaled(factor: float, where: tuple[slice | int, ...] = ()) -> Maker:
    def make(rng: np.random.Generator, count: int, width: int) -> Matrix:
        vectors = bunched(rng, count, width)
        vectors[where] *= np.float32(factor)
        return vectors

    return make


def one_hot(rng: np.random.Generator, count: int, width: int) -> Matrix:
    return np.eye(width, dtype=np.float32)[rng.integers(width, size=count)]


def signs(rng: np.random.Generator, count: int, width: int) -> Matrix:
    return np.sign(rng.standard_normal((count, width), np.float32))


class Case(NamedTuple):
    centroids: int
    width: int
    special: str = ""
    make_centroids: Maker = bunched
    make_vectors: Maker = bunched
    vectors_a_call: int = 0  # 0 means many


LONG_DIMENSION = scaled(1e3, (slice(None), 7))
CASES = [
    *(Case(count, 128) for count in (64, 256, 1024, 16384, 262144)),
    *(Case(count, width) for width in (48, 96, 768, 4096) for count in (64, 16384)),
    Case(1024, 128, "one vector a call", vectors_a_call=1),
    Case(16384, 128, "one vector a call", vectors_a_call=1),
    Case(1024, 128, "32 vectors a call", vectors_a_call=32),
    Case(16384, 128, "2 clusters, 1e-7 wide", near_duplicates(2, 1e-7)),
    Case(16384, 768, "50 clusters, 1e-6 wide", near_duplicates(50, 1e-6)),
    Case(16384, 128, "200 clusters, 1e-7 wide", near_duplicates(200, 1e-7)),
    Case(16384, 48, "200 clusters, 1e-2 wide", near_duplicates(200, 1e-2)),
    Case(1024, 128, "80 clusters, 1e-7 wide", near_duplicates(80, 1e-7)),
    Case(64, 128, "3 clusters, 1e-7 wide", near_duplicates(3, 1e-7)),
    Case(64, 128, "12 clusters, 1e-7 wide", near_duplicates(12, 1e-7)),
    Case(16384, 128, "centroids times 1e30", scaled(1e30)),
    Case(16384, 128, "vectors times 1e-30", bunched, scaled(1e-30)),
    Case(64, 128, "vectors times 1e30", bunched, scaled(1e30)),
    Case(16384, 128, "one centroid times -1e20", scaled(-1e20, (7,))),
    Case(16384, 128, "one dimension of both times 1,000", LONG_DIMENSION, LONG_DIMENSION),
    Case(4096, 128, "half the scores tie", signs, one_hot),
]


def repeated(times: int, action: Callable[[], object]) -> None:
    for _ in range(times):
        action()


def measure(case: Case) -> list[str]:
    count, width, special, make_centroids, make_vectors, rows = case
    rng = np.random.default_rng(1)
    many = int(np.clip(PRODUCTS_A_TURN // (count * width), 512, 2**25 // width))
    centroids, vectors = make_centroids(rng, count, width), make_vectors(rng, rows or many, width)
    calls = max(1, min(many // len(vectors), 100))
    started = time.perf_counter()
    codebook = plaid.Codebook(centroids, device=Context("cpu", threads=1))
    preparing = time.perf_counter() - started
    check_codes(plaid.assign(vectors, codebook)[:64], vectors[:64], centroids)
    actions: dict[str, Callable[[], object]] = {
        "ours": partial(plaid.assign, vectors, codebook),
        "NumPy": partial(numpy_codes, vectors, centroids),
    }
    best = best_turns(
        {
            name: timed(calls * len(vectors), partial(repeated, calls, action))
            for name, action in actions.items()
        }
    )
    ratio = f"{best['ours'] / best['NumPy']:.1f}"
    return [
        f"{count:,}",
        f"{width:,}",
        special,
        shown(best["ours"]),
        ratio,
        f"{preparing * 1e3:.1f} ms",
    ]


def main() -> None:
    columns = ["Centroids", "Width", "Special", "Vectors a second", "Ratio to NumPy", "Codebook"]
    print_table("Assignment", columns, (measure(case) for case in CASES))
