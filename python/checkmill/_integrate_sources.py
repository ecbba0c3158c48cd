"""The two kinds of data that `integral` reads: arrays, and Arrow's tables."""

import itertools
import math
from collections.abc import Iterator, Sequence
from ctypes import byref
from typing import Any

import numpy as np

from . import _native as c
from ._calls import ProgressFunction, long_call
from ._context import DeviceChoice, context_for
from ._integrate_arrays import checked_axis
from ._integrate_axis import Axis, as_x
from ._integrate_blocks import CHUNKED_PACKAGES, fits_as_x, is_chunked, package_of, read, shape_of
from ._integrate_library import described, readable
from ._integrate_operands import Samples, operand
from ._integrate_stream import Stream, Sums
from ._values import Path, address


def plain_samples(y: Any) -> Samples:
    """Returns `y` as an array that the library can read. Whatever is missing becomes NaN."""
    if package_of(y) == "pandas" and y.ndim == 1 and not isinstance(y.dtype, np.dtype):
        y = y.to_numpy(np.float64, na_value=np.nan)
    samples = operand("y", y)
    values = np.asarray(samples.values)
    return readable("y", values if samples.mask is None else np.where(samples.mask, np.nan, values))


def check_lines(need: str, lines: int) -> None:
    if lines > c.MAX_Y_COLUMNS:
        raise ValueError(f"{need} up to {c.MAX_Y_COLUMNS} lines, but there are {lines}; give fewer")


class ArraySource:
    """An array in memory, or one that is read in blocks."""

    names = None

    def __init__(self, y: Any, x: Any, axis: int) -> None:
        self.is_chunked = is_chunked(y)
        self.y = y if self.is_chunked else plain_samples(y)
        self.x = (
            x if x is None or (self.is_chunked and package_of(x) in CHUNKED_PACKAGES) else as_x(x)
        )
        self.shape = shape_of(self.y)
        self.axis = checked_axis(axis, len(self.shape))
        self.samples = self.shape[self.axis]
        if not fits_as_x(self.x, self.shape, self.axis):
            raise ValueError(
                f"x has shape {shape_of(self.x)} and y {self.shape}; give an x shaped like y, or "
                "1-D and as long as the axis"
            )
        self.first_x = None if x is None else self.x_at(0)

    def x_at(self, row: int) -> Samples:
        """Returns an array that has only the first line's x at `row`."""
        index = [slice(0, 1)] * len(shape_of(self.x))
        index[self.axis if len(index) > 1 else 0] = slice(row, row + 1)
        return as_x(read(self.x, tuple(index)))

    def ends_of_x(self) -> tuple[Any, Any]:
        return self.x_at(0).flat[0], self.x_at(self.samples - 1).flat[0]

    def integrate(
        self,
        job: Any,
        scale: Axis,
        is_running: bool,
        plot: Path | None,
        device: DeviceChoice,
        progress: ProgressFunction | None,
    ) -> Sums:
        """Runs a cmill_integral_job whose axis is 0."""
        if plot is not None:
            check_lines("a plot needs", math.prod(self.shape) // max(self.samples, 1))
        if self.is_chunked or (plot is not None and math.prod(self.shape) > 0):
            stream = Stream(job, scale.convert, math.prod(self.shape), device, progress, plot)
            return stream.integrate_array(self.y, self.x, self.axis, is_running)
        y, job.axis = self.y, self.axis
        x = None if self.x is None else readable("x", scale.convert(self.x))
        lines = self.shape[: self.axis] + self.shape[self.axis + 1 :]
        sums = Sums.empty(lines, self.shape if is_running else None)
        buffers = sums.buffers()
        buffers.running = None if sums.running is None else address(sums.running)
        arrays = byref(described(y)), None if x is None else byref(described(x))
        arguments = byref(job), *arrays, byref(buffers), byref(c.Integral())
        context = context_for(device, auto="cpu")
        long_call(c.library.cmill_integrate, context, *arguments, progress=progress)
        return sums


def record_batches(table: Any, names: list[str]) -> Iterator[Any]:
    """Reads some columns of an Arrow table, reader, dataset or Parquet file, a batch at a time."""
    if hasattr(table, "iter_batches"):
        yield from table.iter_batches(columns=names)
    elif hasattr(table, "scanner"):
        yield from table.to_batches(columns=names, batch_readahead=2, fragment_readahead=1)
    elif hasattr(table, "to_batches"):
        yield from table.to_batches(max_chunksize=2**16)
    else:
        yield from [table] if hasattr(table, "num_rows") else table


def numeric_columns(table: Any, x: str | None) -> list[str]:
    schema = getattr(table, "schema_arrow", table.schema)
    kinds = "int", "uint", "halffloat", "float", "double"
    return [f.name for f in schema if f.name != x and str(f.type).rstrip("0123456789") in kinds]


class TableSource:
    """Some columns of Arrow's record batches, which may be readable only once."""

    def __init__(self, table: Any, x: Any, columns: str | Sequence[str] | None) -> None:
        if x is not None and not isinstance(x, str):
            raise TypeError(f"x is a {type(x).__name__}; for a table, give the name of a column")
        self.is_single = isinstance(columns, str)
        chosen = [columns] if isinstance(columns, str) else columns
        self.names = tuple(numeric_columns(table, x) if chosen is None else chosen)
        if not self.names:
            raise ValueError("there is no column of numbers to integrate")
        self.samples = 0
        self.last_x: Any = None
        blocks = self.read_blocks(table, x)
        first = next(blocks, None)
        if first is None:
            raise ValueError("there are no samples to integrate; give at least one")
        self.first_x = None if x is None else as_x(first[1])
        self.blocks = itertools.chain([first], blocks)

    def read_blocks(self, table: Any, x: str | None) -> Iterator[tuple[Samples, Any]]:
        names = list(dict.fromkeys(self.names if x is None else [*self.names, x]))
        for batch in filter(len, record_batches(table, names)):
            y = np.column_stack([np.asarray(batch[name]).astype(float) for name in self.names])
            self.samples += len(batch)
            self.last_x = None if x is None else np.asarray(batch[x])
            yield y, self.last_x

    def ends_of_x(self) -> tuple[Any, Any]:
        assert self.first_x is not None
        return self.first_x[0], self.last_x[-1]

    def integrate(
        self,
        job: Any,
        scale: Axis,
        is_running: bool,
        plot: Path | None,
        device: DeviceChoice,
        progress: ProgressFunction | None,
    ) -> Sums:
        """Runs a cmill_integral_job whose axis is 0."""
        if is_running or plot is not None:
            check_lines("a table's running integrals or plot need", len(self.names))
        stream = Stream(job, scale.convert, 0, device, progress, plot)
        sums = stream.integrate(self.blocks, None, len(self.names), is_running)
        if not self.is_single:
            return sums
        values, estimates, omitted = (each.reshape(()) for each in sums[:3])
        return Sums(
            values, estimates, omitted, None if sums.running is None else sums.running[:, 0]
        )
