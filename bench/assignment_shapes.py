"""Assignment beside NumPy at many shapes, and on data chosen to defeat its screens.

Both run in this process, on arrays in memory. checkmill's codebook is made beforehand, as a faiss
index would be; the last column says how long that took.
"""

import ctypes
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from harness import BUILD, best_turns, print_table, shown, timed
from jobs import Matrix, bunched, check_codes, numpy_codes

PRODUCTS_A_TURN = 2**32
Maker = Callable[[np.random.Generator, int, int], Matrix]


class Options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("devices", ctypes.c_char_p),
        ("isa", ctypes.c_char_p),
        ("memory", ctypes.c_uint64),
        ("threads", ctypes.c_uint64),
    )


class Rows(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("data", ctypes.c_void_p),
        ("rows", ctypes.c_uint64),
        ("columns", ctypes.c_uint64),
    )


def rows_of(matrix: Matrix) -> object:
    return ctypes.byref(Rows(ctypes.sizeof(Rows), matrix.ctypes.data, *matrix.shape))


@contextmanager
def assigner(centroids: Matrix) -> Iterator[Callable[[Matrix], np.ndarray]]:
    library = ctypes.CDLL(str(next(BUILD.glob("libcheckmill.[sd][oy]*"))))
    context, codebook = ctypes.c_void_p(), ctypes.c_void_p()

    def call(name: str, *arguments: object) -> None:
        if getattr(library, name)(*arguments, None) != 0:
            sys.exit(f"{name} failed")

    def assign(vectors: Matrix) -> np.ndarray:
        codes = np.empty(len(vectors), np.int64)
        call("cmill_plaid_assign", codebook, rows_of(vectors), codes.ctypes, None, None)
        return codes

    options = Options(ctypes.sizeof(Options), b"cpu", threads=1)
    call("cmill_context_create", ctypes.byref(options), ctypes.byref(context))
    call("cmill_plaid_codebook_create", context, rows_of(centroids), ctypes.byref(codebook), None)
    yield assign
    library.cmill_plaid_codebook_destroy(codebook)
    library.cmill_context_destroy(context)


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


# What is special, the centroids' count and width, their maker, and the vectors a call (0: many).
CASES: list[tuple[str, int, int, Maker, int]] = [
    *(("", count, 128, bunched, 0) for count in (64, 256, 1024, 16384, 262144)),
    *(("", count, width, bunched, 0) for width in (48, 96, 768, 4096) for count in (64, 16384)),
    *(
        (f"calls of {rows}", count, 128, bunched, rows)
        for rows in (1, 32)
        for count in (1024, 16384)
    ),
    ("2 clusters, 1e-7 wide", 16384, 128, near_duplicates(2, 1e-7), 0),
    ("50 clusters, 1e-6 wide", 16384, 128, near_duplicates(50, 1e-6), 0),
    ("200 clusters, 1e-7 wide", 16384, 128, near_duplicates(200, 1e-7), 0),
    ("200 clusters, 1e-2 wide", 16384, 128, near_duplicates(200, 1e-2), 0),
    ("80 clusters, 1e-7 wide", 1024, 128, near_duplicates(80, 1e-7), 0),
    ("8 clusters, 1e-7 wide", 64, 128, near_duplicates(8, 1e-7), 0),
    ("all times 1e30", 16384, 128, scaled(1e30), 0),
    ("all times 1e-30", 16384, 128, scaled(1e-30), 0),
    ("one centroid times -1e20", 16384, 128, scaled(-1e20, (7,)), 0),
    ("one dimension times 1,000", 16384, 128, scaled(1e3, (slice(None), 7)), 0),
]


def repeated(times: int, action: Callable[[], object]) -> None:
    for _ in range(times):
        action()


def measure(special: str, count: int, width: int, make: Maker, rows: int) -> list[str]:
    rng = np.random.default_rng(1)
    many = int(np.clip(PRODUCTS_A_TURN // (count * width), 512, 2**25 // width))
    centroids, vectors = make(rng, count, width), bunched(rng, rows or many, width)
    calls = max(1, min(many // len(vectors), 100))
    started = time.perf_counter()
    with assigner(centroids) as assign:
        preparing = time.perf_counter() - started
        check_codes(assign(vectors)[:64], vectors[:64], centroids)
        actions: dict[str, Callable[[], object]] = {
            "ours": partial(assign, vectors),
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
    columns = ["Centroids", "Width", "Special", "Vectors a second", "Times NumPy", "Codebook"]
    print_table("Assignment", columns, (measure(*case) for case in CASES))
