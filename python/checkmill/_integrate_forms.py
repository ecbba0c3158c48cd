"""Chooses how to integrate each form of y, x and dx that SciPy takes."""

import math
from typing import Any

import numpy as np

from ._calls import warn
from ._integrate_intervals import integrate_intervals
from ._integrate_library import Job, integrate_plain, readable
from ._integrate_operands import Operand, Samples, first_position
from ._integrate_scipy import ForSciPy


def with_length(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])


def past_first(axis: int) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(1, None))


def spreads_to(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    pairs = zip(reversed(small), reversed(large), strict=False)
    return len(small) <= len(large) and all(ours in (1, theirs) for ours, theirs in pairs)


def spread(given: Operand, shape: tuple[int, ...]) -> Operand:
    mask = None if given.mask is None else np.broadcast_to(given.mask, shape)
    return Operand(np.broadcast_to(given.values, shape), mask)


def fitted_x(x: Operand, y: Samples, axis: int) -> Operand:
    """Readable, and 1-D or shaped like `y`."""
    places = Operand(readable("x", x.values), x.mask)
    shape = places.values.shape
    if shape in (y.shape, (y.shape[axis],)):
        return places
    if len(shape) == y.ndim and spreads_to(shape, y.shape) and shape[axis] == y.shape[axis]:
        return spread(places, y.shape)
    misfit = ValueError(
        f"x has shape {shape} and y {y.shape}; the shape of `x` must be the same as `y` or 1-D "
        "with the same length as `y` along `axis`"
    )
    raise misfit if len(shape) <= 1 else ForSciPy(misfit)


def integrate_whole_lines(job: Job, y: Operand, x: Operand | None, step: float) -> Samples:
    """For the rules whose panels cannot have gaps: a line with a masked element is masked."""
    places = None if x is None else x.values
    masks = {"y": y.mask, "x": None if x is None else x.mask}
    if masks["y"] is None and masks["x"] is None:
        return integrate_plain(job, y.values, places, step)

    readable("y", y.values.real)
    is_masked = np.zeros(with_length(y.values.shape, job.axis, 1), bool)
    for mask in masks.values():
        if mask is not None:
            is_masked |= mask.any(axis=job.axis if mask.ndim > 1 else 0, keepdims=True)
    if places is not None and masks["x"] is not None:
        count = y.values.shape[job.axis]
        even = np.arange(count, dtype=np.min_scalar_type(count))
        even = even.reshape(with_length((1,) * y.values.ndim, job.axis, count))
        places = even.ravel() if places.ndim == 1 else np.where(is_masked, even, places)
    result = integrate_plain(job, np.where(is_masked, 0, y.values), places, step)

    name, mask = next((name, mask) for name, mask in masks.items() if mask is not None)
    warn(
        f"{name} is masked at {first_position(mask)}, so the integral of each line with a masked "
        "element is masked; the trapezoid rule would leave out only the gaps"
    )
    is_masked = np.broadcast_to(
        is_masked if job.is_running else is_masked.squeeze(job.axis), result.shape
    )
    return np.ma.array(np.where(is_masked, np.nan, result), mask=is_masked.copy())


def integrate_with_dx(job: Job, y: Operand, dx: Operand) -> Samples:
    dx = Operand(readable("dx", dx.values), dx.mask)
    steps, shape = dx.values, y.values.shape
    # The shape of a dx that is the same along each line, and so only scales the result.
    each_line = with_length(shape, job.axis, 1)
    if job.rule == "trapezoid":
        intervals = with_length(shape, job.axis, shape[job.axis] - 1)
        scales = steps.ndim == 0 or (job.is_running and steps.shape == each_line)
        if scales and y.mask is None and dx.mask is None:
            return integrate_scaled(job, y, steps)
        if scales or spreads_to(steps.shape, intervals):
            return integrate_intervals(job, y, None, spread(dx, intervals))
    elif dx.mask is not None:
        raise ValueError("dx has masked elements; fill them, or use the trapezoid rule")
    elif job.is_running:
        if steps.shape in ((), each_line):
            return integrate_scaled(job, y, steps)
    elif spreads_to(steps.shape, job.result_shape(y.values)):
        return integrate_scaled(job, y, steps)
    raise ForSciPy(ValueError(f"dx has shape {steps.shape}; give a number, or x"))


def integrate_scaled(job: Job, y: Operand, steps: Samples) -> Samples:
    """With one step for each line, or one for all."""
    if steps.ndim == 0 and steps != 0 and np.isfinite(steps):
        return integrate_whole_lines(job, y, None, float(steps))
    result = integrate_whole_lines(job, y, None, 1)
    np.asarray(result)[past_first(job.axis) if job.is_running else ...] *= steps
    return result


def integrate_operands(job: Job, y: Operand, x: Operand | None, dx: Any) -> Samples:
    """`dx` is an Operand, a Python number, or a quantity with units. With `x` it is ignored."""
    if y.values.shape[job.axis] == 0:
        if job.rule != "trapezoid" or job.is_running:
            raise ValueError(
                "there are no samples to integrate. At least one point is required along `axis`."
            )
        readable("y", y.values.real)
        return np.zeros(job.result_shape(y.values))
    if x is not None:
        x = fitted_x(x, y.values, job.axis)
        if job.rule == "trapezoid" and (y.mask is not None or x.mask is not None):
            return integrate_intervals(job, y, x, None)
        return integrate_whole_lines(job, y, x, 0)
    if isinstance(dx, Operand):
        return integrate_with_dx(job, y, dx)
    if not isinstance(dx, float | int):
        raise ForSciPy(TypeError("dx has units; give a number"))
    if y.mask is None and dx != 0 and math.isfinite(dx):
        return integrate_plain(job, y.values, None, dx)
    return integrate_with_dx(job, y, Operand(np.array(float(dx))))
