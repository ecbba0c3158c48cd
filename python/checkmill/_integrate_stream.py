"""Integrates samples that arrive in blocks, through the library's integrator."""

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
from ._integrate_blocks import MAX_TILE_LINES, block_shape, blocks, shape_of, tiles
from ._integrate_library import described, readable
from ._integrate_operands import Samples
from ._values import address

MAX_ROMBERG_LINES = 128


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
    """

    def __init__(
        self,
        job: Any,
        convert_x: Callable[[Any], Samples],
        total: int,
        device: DeviceChoice,
        progress: ProgressFunction | None,
    ) -> None:
        self.job, self.convert_x, self.total, self.progress = job, convert_x, total, progress
        self.context = context_for(device, auto="cpu")
        self.done, self.started = 0, time.perf_counter()

    def advance(self, samples: int) -> None:
        self.done += samples
        seconds = time.perf_counter() - self.started
        this_thread.last_run = ("cpu",), "none", self.done, seconds
        if self.progress is not None:
            self.progress(Progress("integrating", "samples", self.done, self.total, seconds))

    def push(self, integrator: Handle, y: Samples, x: Any, running: Samples | None) -> int:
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
        self.advance(y.size)
        return rows.value

    def integrate(
        self, parts: Iterable[tuple[Samples, Any]], lines: int, running: Samples | None, where: str
    ) -> Sums:
        """Integrates blocks that have a column for each of `lines` lines.

        `running` gets the running integrals unless it is None. `where` begins each warning.
        """
        integrator = Handle(c.library.cmill_integrator_destroy, self.context)
        create = c.library.cmill_integrator_create
        call(create, self.context, byref(self.job), lines, running is not None, integrator.out)
        sums, rows = Sums.empty((lines,), None), 0
        try:
            for y, x in parts:
                rows += self.push(integrator, y, x, None if running is None else running[rows:])
            result = c.library.cmill_integrator_result
            call(result, integrator, byref(sums.buffers()), byref(c.Integral()))
            for message in tuple(this_thread.warnings):
                warn(where + message.decode())
        finally:
            this_thread.warnings.clear()
        if running is not None:
            running[rows:] = sums.values  # Simpson's rule may have held the last row back.
        return sums

    def integrate_array(self, y: Any, x: Any, axis: int, is_running: bool) -> Sums:
        """Integrates an array that is stored in chunks. `x` is None, 1-D or shaped like `y`."""
        shape = shape_of(y)
        sums = Sums.empty(shape[:axis] + shape[axis + 1 :], shape if is_running else None)
        is_romberg = c.RULES[self.job.rule] == "romberg"
        block = block_shape(y, axis, MAX_ROMBERG_LINES if is_romberg else MAX_TILE_LINES)
        for tile in tiles(shape, block, axis):
            others = tile[:axis] + tile[axis + 1 :]
            extents = [each.stop - each.start for each in others]
            lines = math.prod(extents)
            running = np.empty((shape[axis], lines)) if is_running else None
            ranges = ", ".join(f"{each.start}:{each.stop}" for each in tile)
            where = f"in y[{ranges}], as rows along the axis: " if others else ""
            part = self.integrate(blocks(y, x, tile, block[axis], axis), lines, running, where)
            for whole, some in zip(sums[:3], part[:3], strict=True):
                whole[others] = some.reshape(extents)
            if sums.running is not None and running is not None:
                sums.running[tile] = np.moveaxis(running.reshape(-1, *extents), 0, axis)
        return sums
