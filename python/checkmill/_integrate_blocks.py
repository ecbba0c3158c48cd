"""Reads arrays that are stored in chunks, such as h5py's, a block at a time.

None of their libraries is imported. A tile is some whole lines, and a block is some rows of a tile.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._integrate_operands import Samples

CHUNKED_PACKAGES = "h5py", "zarr", "dask", "pyarrow", "xarray"
BLOCK_SAMPLES = 2**21  # 16 MiB of float64
MAX_TILE_LINES = 2**16

Index = tuple[slice, ...]


def package_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def shape_of(value: Any) -> tuple[int, ...]:
    """Returns the shape of an array without reading it. Arrow's arrays have only a length."""
    if package_of(value) == "pyarrow":
        return (len(value),)
    return tuple(value.shape) if hasattr(value, "shape") else np.shape(value)


def is_chunked(value: Any) -> bool:
    """Tells whether `value` is an array of real numbers that is better read in blocks."""
    package = package_of(value)
    if package not in CHUNKED_PACKAGES or not hasattr(value, "__array__"):
        return False
    if package == "pyarrow":
        if not hasattr(value, "null_count"):
            return False
        dtype: Any = np.asarray(value[:0]).dtype
    else:
        dtype = getattr(value, "dtype", None)
    # A dask array whose shape is not known yet has NaN in it, and so fails the comparison.
    return (
        isinstance(dtype, np.dtype)
        and dtype.kind in "fiub"
        and dtype.itemsize <= 8
        and math.prod(shape_of(value)) > BLOCK_SAMPLES
    )


def fits_as_x(x: Any, shape: tuple[int, ...], axis: int) -> bool:
    """Tells whether `x` is None, has the samples' shape, or is 1-D and as long as the axis."""
    return x is None or shape_of(x) in (shape, (shape[axis],))


def read(value: Any, index: Index) -> Any:
    part = value[index[0] if len(index) == 1 else index]
    return np.asarray(part) if package_of(part) in CHUNKED_PACKAGES else part


def block_shape(value: Any, axis: int, max_lines: int) -> list[int]:
    """Chooses blocks that are whole chunks if they can be, so that no chunk is read twice."""
    shape = shape_of(value)
    chunks = None if package_of(value) == "pyarrow" else getattr(value, "chunks", None)
    block: list[int] = [
        max(each) if isinstance(each, tuple) else each for each in chunks or [1] * len(shape)
    ]

    def room_for_lines() -> int:
        return max_lines // (math.prod(block) // block[axis])

    for i in range(len(shape)):
        while i != axis and block[i] > 1 and room_for_lines() == 0:
            block[i] = (block[i] + 1) // 2
    # The last dimension grows first, because its elements are adjacent in storage.
    for i in reversed(range(len(shape))):
        times = BLOCK_SAMPLES // math.prod(block)
        if i != axis:
            times = min(times, room_for_lines())
        block[i] = min(shape[i], block[i] * max(times, 1))
    return block


def block_of_all_lines(value: Any, axis: int) -> list[int]:
    """Chooses blocks that make a single tile."""
    block = list(shape_of(value))
    lines = math.prod(block) // block[axis]
    block[axis] = min(block[axis], max(BLOCK_SAMPLES // lines, 1))
    return block


def tiles(shape: tuple[int, ...], block: list[int], axis: int) -> Iterator[Index]:
    """Yields the index of each tile."""
    steps = [shape[i] if i == axis else size for i, size in enumerate(block)]
    ranges = [
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(shape, steps, strict=True)
    ]
    return itertools.product(*ranges)


def as_rows(block: Samples, axis: int) -> Samples:
    """Returns a block with a row for each sample along the axis, and a column for each line."""
    return np.moveaxis(block, axis, 0).reshape(block.shape[axis], -1)


def blocks(
    y: Any, x: Any, tile: Index, rows: int, axis: int
) -> Iterator[tuple[Samples, Samples | None]]:
    """Yields the y and the x of each block of a tile. `x` is None, 1-D or shaped like `y`."""
    for start in range(0, tile[axis].stop, rows):
        along = slice(start, min(start + rows, tile[axis].stop))
        index = (*tile[:axis], along, *tile[axis + 1 :])
        if x is None:
            x_block = None
        elif len(shape_of(x)) == 1:
            x_block = read(x, (along,))
        else:
            x_block = as_rows(np.asanyarray(read(x, index)), axis)
        yield as_rows(read(y, index), axis), x_block
