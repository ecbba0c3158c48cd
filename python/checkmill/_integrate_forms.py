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
    """Returns `shape` with its length along `axis` replaced."""
    return (*shape[:axis], length, *shape[axis + 1 :])


def past_first(axis: int) -> tuple[slice, ...]:
    """Returns the index that selects all but the first element along `axis`."""
    return (*[slice(None)] * axis, slice(1, None))


def broadcasts_to(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    pairs = zip(reversed(small), reversed(large), strict=False)
    return len(small) <= len(large) and all(ours in (1, theirs) for ours, theirs in pairs)


def broadcast(given: Operand, shape: tuple[int, ...]) -> Operand:
    mask = None if given.mask is None else np.broadcast_to(given.mask, shape)
    return Operand(np.broadcast_to(given.values, shape), mask)


def fitted_x(x: Operand, y: Samples, axis: int) -> Operand:
    """Returns `x` in a form that the library can read, either 1-D or with the shape of `y`."""
    x_values = Operand(readable("x", x.values), x.mask)
    shape = x_values.values.shape
    if shape in (y.shape, (y.shape[axis],)):
        return x_values
    if len(shape) == y.ndim and broadcasts_to(shape, y.shape) and shape[axis] == y.shape[axis]:
        return broadcast(x_values, y.shape)
    mismatch = ValueError(
        f"x has shape {shape} and y {y.shape}; the shape of `x` must be the same as `y` or 1-D "
        "with the same length as `y` along `axis`"
    )
    raise mismatch if len(shape) <= 1 else ForSciPy(mismatch)


def integrate_whole_lines(job: Job, y: Operand, x: Operand | None, step: float) -> Samples:
    """Integrates by a rule that cannot skip gaps. A line with a masked element is masked."""
    x_values = None if x is None else x.values
    masks = {"y": y.mask, "x": None if x is None else x.mask}
    if masks["y"] is None and masks["x"] is None:
        return integrate_plain(job, y.values, x_values, step)

    readable("y", y.values.real)
    is_masked = np.zeros(with_length(y.values.shape, job.axis, 1), bool)
    for mask in masks.values():
        if mask is not None:
            is_masked |= mask.any(axis=job.axis if mask.ndim > 1 else 0, keepdims=True)
    if x_values is not None and masks["x"] is not None:
        # A masked x may hold anything, so those lines get an evenly spaced one instead.
        count = y.values.shape[job.axis]
        even = np.arange(count, dtype=np.min_scalar_type(count))
        even = even.reshape(with_length((1,) * y.values.ndim, job.axis, count))
        x_values = even.ravel() if x_values.ndim == 1 else np.where(is_masked, even, x_values)
    result = integrate_plain(job, np.where(is_masked, 0, y.values), x_values, step)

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
    """Integrates with a `dx` that may be an array, masked, zero or not finite."""
    dx = Operand(readable("dx", dx.values), dx.mask)
    steps, shape = dx.values, y.values.shape
    # The shape of a dx that is the same along each line, and so only scales the result.
    each_line = with_length(shape, job.axis, 1)
    if job.rule == "trapezoid":
        intervals = with_length(shape, job.axis, shape[job.axis] - 1)
        only_scales = steps.ndim == 0 or (job.is_running and steps.shape == each_line)
        if only_scales and y.mask is None and dx.mask is None:
            return integrate_scaled(job, y, steps)
        if only_scales or broadcasts_to(steps.shape, intervals):
            return integrate_intervals(job, y, None, broadcast(dx, intervals))
    elif dx.mask is not None:
        raise ValueError("dx has masked elements; fill them, or use the trapezoid rule")
    elif job.is_running:
        if steps.shape in ((), each_line):
            return integrate_scaled(job, y, steps)
    elif broadcasts_to(steps.shape, job.result_shape(y.values)):
        return integrate_scaled(job, y, steps)
    raise ForSciPy(ValueError(f"dx has shape {steps.shape}; give a number, or x"))


def integrate_scaled(job: Job, y: Operand, steps: Samples) -> Samples:
    """Integrates with one step for all lines, or one for each line.

    The library takes only a single finite step that is not zero. For any other, this integrates
    with a step of 1 and scales the result.
    """
    if steps.ndim == 0 and steps != 0 and np.isfinite(steps):
        return integrate_whole_lines(job, y, None, float(steps))
    result = integrate_whole_lines(job, y, None, 1)
    np.asarray(result)[past_first(job.axis) if job.is_running else ...] *= steps
    return result


def integrate_operands(job: Job, y: Operand, x: Operand | None, dx: Any) -> Samples:
    """Integrates `y` by the method that suits its operands, or raises ForSciPy.

    `dx` is an Operand, a Python number, or a quantity with units. It is ignored if there is an `x`.
    """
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
