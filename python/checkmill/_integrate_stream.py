"""Integrates samples that arrive in blocks, through the library's integrator."""

import contextlib
import math
import time
from collections.abc import Callable, Iterable
from ctypes import byref, c_uint64
from typing import Any, NamedTuple

import numpy as np

from . import _native as c
from ._calls import Progress, ProgressFunction, call, this_thread, warn
from ._context import DeviceChoice, context_for
from ._handles import Handle
from ._integrate_blocks import (
    BLOCK_SAMPLES,
    MAX_TILE_LINES,
    block_of_all_lines,
    block_shape,
    blocks,
    shape_of,
    tiles,
)
from ._integrate_library import described, readable
from ._integrate_operands import Samples
from ._integrate_spool import Spool, temporary_spool
from ._values import Path, address

MAX_ROMBERG_LINES = 128

Parts = Iterable[tuple[Samples, Any]]


class Sums(NamedTuple):
    """The results of an integration. The first three have an element for each line."""

    values: Samples
    error_estimates: Samples
    omitted: Samples
    running: Samples | None

    @staticmethod
    def empty(shape: tuple[int, ...], running_shape: tuple[int, ...] | None) -> "Sums":
        running = None if running_shape is None else np.empty(running_shape)
        return Sums(np.empty(shape), np.empty(shape), np.empty(shape), running)

    def buffers(self) -> Any:
        """Returns a cmill_integral_buffers for all but the running integrals."""
        return c.IntegralBuffers(
            values=address(self.values),
            error_estimates=address(self.error_estimates),
            omitted=address(self.omitted),
        )


class Stream:
    """One integration of blocks.

    Args:
        job: A cmill_integral_job whose axis is 0.
        convert_x: Turns the x of a block into plain numbers.
        total: The samples in all the blocks, or 0 if that is not known.
        plot: An SVG file to draw the lines in, or None.
    """

    def __init__(
        self,
        job: Any,
        convert_x: Callable[[Any], Samples],
        total: int,
        device: DeviceChoice,
        progress: ProgressFunction | None,
        plot: Path | None = None,
    ) -> None:
        self.job, self.convert_x, self.total, self.progress = job, convert_x, total, progress
        self.context = context_for(device, auto="cpu")
        self.plot = plot
        self.done, self.started = 0, time.perf_counter()

    def advance(self, samples: int) -> None:
        self.done += samples
        seconds = time.perf_counter() - self.started
        this_thread.last_run = ("cpu",), "none", self.done, seconds
        if self.progress is not None:
            self.progress(Progress("integrating", "samples", self.done, self.total, seconds))

    def push(
        self, integrator: Handle, y: Samples, x: Any, running: Samples | None, spool: Spool | None
    ) -> int:
        """Adds a block, and returns how many rows of running integrals that has given."""
        y, rows = readable("y", y), c_uint64()
        x = None if x is None else readable("x", self.convert_x(x))
        call(
            c.library.cmill_integrator_push,
            integrator,
            byref(described(y)),
            None if x is None else byref(described(x)),
            None if running is None else address(running),
            byref(rows),
        )
        if spool is not None:
            spool.add(y, x)
        self.advance(y.size)
        return rows.value

    def sum_parts(
        self, parts: Parts, lines: int, running: Samples | None, spool: Spool | None, where: str
    ) -> Sums:
        """Pushes all the blocks. `running` gets the running integrals unless it is None."""
        integrator = Handle(c.library.cmill_integrator_destroy, self.context)
        create = c.library.cmill_integrator_create
        call(create, self.context, byref(self.job), lines, running is not None, integrator.out)
        self.job.flags = 0  # Only the very first line is searched for a gap.
        sums, rows = Sums.empty((lines,), None), 0
        try:
            for y, x in parts:
                rows += self.push(
                    integrator, y, x, None if running is None else running[rows:], spool
                )
            result = c.library.cmill_integrator_result
            call(result, integrator, byref(sums.buffers()), byref(c.Integral()))
            for message in tuple(this_thread.warnings):
                warn(where + message.decode())
        finally:
            this_thread.warnings.clear()
        if running is not None:
            running[rows:] = sums.values  # Simpson's rule may have held the last row back.
        return sums._replace(running=running)

    def can_push_running(self) -> bool:
        """Tells whether the library's integrator gives running integrals for this job."""
        job = self.job
        has_options = job.missing or job.baseline or job.max_gap or job.from_x or job.to_x
        return not has_options and c.RULES[job.rule] not in ("left", "right")

    def integrate(
        self, parts: Parts, rows: int | None, lines: int, is_running: bool, where: str = ""
    ) -> Sums:
        """Integrates blocks that have a column for each of `lines` lines.

        `rows` is the length of a line, if it is known. `where` begins each warning.
        """
        is_pushed = is_running and rows is not None and self.can_push_running()
        is_spooled = is_running and not is_pushed
        running = np.empty((rows or 0, lines)) if is_pushed else None
        needs_spool = is_spooled or self.plot is not None
        with temporary_spool() if needs_spool else contextlib.nullcontext() as spool:
            sums = self.sum_parts(parts, lines, running, spool, where)
            traced = (
                None
                if spool is None
                else spool.trace(self.context, self.job, is_spooled, self.plot)
            )
        return sums._replace(running=traced) if is_spooled else sums

    def choose_block(self, y: Any, axis: int, is_running: bool) -> list[int]:
        if self.plot is not None:
            return block_of_all_lines(y, axis)
        if c.RULES[self.job.rule] == "romberg":
            return block_shape(y, axis, MAX_ROMBERG_LINES)
        if not is_running or self.can_push_running():
            return block_shape(y, axis, MAX_TILE_LINES)
        # A spool takes any number of lines only if together they are no larger than a block.
        return block_shape(y, axis, max(BLOCK_SAMPLES // shape_of(y)[axis], c.MAX_Y_COLUMNS))

    def integrate_array(self, y: Any, x: Any, axis: int, is_running: bool) -> Sums:
        """Integrates an array a block at a time. `x` is None, 1-D or shaped like `y`."""
        shape = shape_of(y)
        sums = Sums.empty(shape[:axis] + shape[axis + 1 :], shape if is_running else None)
        block = self.choose_block(y, axis, is_running)
        for tile in tiles(shape, block, axis):
            others = tile[:axis] + tile[axis + 1 :]
            extents = [each.stop - each.start for each in others]
            ranges = ", ".join(f"{each.start}:{each.stop}" for each in tile)
            where = f"in y[{ranges}], as rows along the axis: " if others else ""
            parts = blocks(y, x, tile, block[axis], axis)
            part = self.integrate(parts, shape[axis], math.prod(extents), is_running, where)
            for whole, some in zip(sums[:3], part[:3], strict=True):
                whole[others] = some.reshape(extents)
            if sums.running is not None and part.running is not None:
                running = np.moveaxis(part.running.reshape(-1, *extents), 0, axis)
                if running.shape == shape and running.flags.c_contiguous:
                    return sums._replace(running=running)
                sums.running[tile] = running
        return sums
