"""Measures the card's limits with CuPy: copies, integer logic, random reads and tensor cores."""

from pathlib import Path
from typing import Any

from measuring import IS_SMALL, ORDINAL, import_or_skip, median_seconds, print_figure

cupy = import_or_skip("cupy")
cupyx = import_or_skip("cupyx")
np = import_or_skip("numpy")

GROUP = 256
THREADS = 2**16 if IS_SMALL else 2**22
L2_FETCH_GRANULARITY = 5  # cudaLimitMaxL2FetchGranularity, a hint that ends with this process

card = cupy.cuda.Device(ORDINAL)
card.use()
kernels = cupy.RawModule(code=Path(__file__).with_suffix(".cu").read_text())


def kernel_seconds(name: str, *arguments: Any) -> float:
    out = cupy.empty(THREADS, np.uint32)
    kernel = kernels.get_function(name)

    def launch() -> None:
        kernel((THREADS // GROUP,), (GROUP,), (out, *arguments))
        card.synchronize()

    return median_seconds(launch, 5)


def measure_copies() -> None:
    pinned = cupyx.zeros_pinned(64 * THREADS, np.uint8)
    on_card = cupy.empty_like(pinned)

    def upload() -> None:
        on_card.set(pinned)
        card.synchronize()

    print_figure("pinned upload", pinned.nbytes / median_seconds(upload), "B/s")
    seconds = median_seconds(lambda: on_card.get(out=pinned))
    print_figure("pinned download", pinned.nbytes / seconds, "B/s")


def measure_logic() -> None:
    turns = 4096
    seconds = kernel_seconds("shift_and_logic", np.int32(turns))
    print_figure("shifts and logic", THREADS * turns * 32 / seconds, "operations/s")


def measure_reads() -> None:
    """Times random reads of a table as large as Ergo's, at each size of fetch into the L2 cache."""
    rows = 2**16 if IS_SMALL else min(7 * 2**30, card.mem_info[0] * 3 // 4) // 32
    table = cupy.arange(4 * rows, dtype=np.uint64)
    runtime = cupy.cuda.runtime
    print_figure("default fetch", runtime.deviceGetLimit(L2_FETCH_GRANULARITY), "bytes")
    for size in 32, 64, 128:
        runtime.deviceSetLimit(L2_FETCH_GRANULARITY, size)
        seconds = kernel_seconds("random_reads", table, np.uint32(rows))
        print_figure(f"random reads, fetch {size}", 32 * THREADS / seconds, "rows/s")


def measure_tensor_cores() -> None:
    turns = 512
    seconds = kernel_seconds("tensor_products", np.int32(turns))
    print_figure("mma.sync", THREADS / 32 * turns * 8 * 4096 / seconds, "FLOP/s")

    # This measures the error of a product's sum, as a share of the magnitudes that went into it.
    # Elements differ in size by up to 2^10, and have one sign in half of the products so that
    # errors add up.
    count = THREADS // 32
    random = cupy.random.default_rng(1)

    def draw(*shape: int) -> Any:
        values = random.standard_normal(shape) * 2.0 ** (10 * random.random(shape) ** 8)
        values[::2] = abs(values[::2])
        return values

    a, b = draw(count, 16, 16).astype(np.float16), draw(count, 8, 16).astype(np.float16)
    sums = (100 * draw(count, 16, 8)).astype(np.float32)
    left, right = a.astype(np.float64), b.astype(np.float64).transpose(0, 2, 1)
    exact, magnitudes = left @ right + sums, abs(left) @ abs(right) + abs(sums)
    kernels.get_function("one_product")((THREADS // GROUP,), (GROUP,), (sums, a, b))
    worst = float((abs(sums - exact) / magnitudes).max())
    print_figure("worst error of a tensor-core sum", worst * 2**23, "x 2^-23")


if __name__ == "__main__":
    measure_copies()
    measure_logic()
    measure_reads()
    if int(card.compute_capability) >= 80:
        measure_tensor_cores()
