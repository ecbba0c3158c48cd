"""The functions of `checkmill.integrate` that have the same signatures as SciPy's.

In these modules, a line is one 1-D slice of `y` along the axis of integration.
"""

import contextlib
import math
import operator
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _native as c
from ._calls import ProgressFunction
from ._context import DeviceChoice
from ._errors import BadRowError
from ._float_mode import DefaultFloatMode
from ._integrate_blocks import CHUNKED_PACKAGES, fits_as_x, is_chunked, package_of, read, shape_of
from ._integrate_forms import integrate_operands, past_first, with_length
from ._integrate_library import Job
from ._integrate_operands import Operand, Samples, operand
from ._integrate_scipy import ForSciPy, by_scipy
from ._integrate_short import PLAIN_NUMBERS, short_integral
from ._integrate_stream import Stream
from ._integrate_ticks import with_tick
from ._values import as_array

# For each of SciPy's functions, the library's rule and whether the integrals are running ones.
RULES = {
    "trapezoid": ("trapezoid", False),
    "simpson": ("simpson", False),
    "romb": ("romberg", False),
    "cumulative_trapezoid": ("trapezoid", True),
    "cumulative_simpson": ("simpson", True),
}
RULE_NUMBERS = {name: (c.RULES.index(rule), running) for name, (rule, running) in RULES.items()}


def checked_axis(axis: int, dimensions: int) -> int:
    """Validates an axis, and returns it counted from 0."""
    axis = operator.index(axis)
    if not -dimensions <= axis < dimensions:
        prefix = f"`axis={axis}` is not valid for `y` with `y.ndim={dimensions}`"
        raise np.exceptions.AxisError(axis, dimensions, prefix)
    return axis % dimensions


def started_at(initial: ArrayLike | None, running: Samples, axis: int) -> Samples:
    """Applies SciPy's `initial` to running integrals. With None, their leading 0 is dropped."""
    if initial is None:
        return running[past_first(axis)]
    start, shape = as_array(initial), with_length(running.shape, axis, 1)
    if start.shape not in ((), shape):
        raise ValueError(
            f"initial has shape {start.shape}; `initial` must either be a scalar or have the shape "
            f"{shape}, which is that of `y` with one point along `axis`"
        )
    if start.any():
        running += start
    return running


def tick_of_result(job: Job, y: Operand, x: Operand | None, dx: Any) -> np.timedelta64 | None:
    """Returns the unit of time in which the result is counted, or None if it is a plain number."""
    spacing = dx if x is None else x
    step_tick = spacing.tick if isinstance(spacing, Operand) else None
    if step_tick is None:
        return y.tick
    # If x holds times, SciPy's Simpson's rule gives a plain number, and programs rely on that.
    is_plain = y.tick is not None or (x is not None and job.rule == "simpson")
    return None if is_plain else step_tick


def in_blocks(job: Job, y: Any, x: Any, dx: Any, initial: Any) -> Any:
    """Integrates an array that is stored in chunks, or raises ForSciPy if it has to be loaded."""
    shape, x_values = shape_of(y), None
    if x is not None and package_of(x) not in CHUNKED_PACKAGES:
        x_values = operand("x", x)
        x = x_values.values
    elif x is not None:
        x_values = operand("x", read(x, (slice(0, 1),) * len(shape_of(x))))
    if x_values is None:
        is_plain = type(dx) in PLAIN_NUMBERS and dx != 0 and math.isfinite(dx)
    else:
        is_plain = x_values.mask is None and fits_as_x(x, shape, job.axis)
    if not is_plain:
        raise ForSciPy(ValueError("x or dx needs the whole array"))
    whole = c.IntegralJob(rule=c.RULES.index(job.rule), dx=dx if x is None else 0)
    stream = Stream(
        whole, lambda part: operand("x", part).values, math.prod(shape), job.device, job.progress
    )
    sums = stream.integrate_array(y, x, job.axis, job.is_running)
    result = (
        sums.values[()] if sums.running is None else started_at(initial, sums.running, job.axis)
    )
    return with_tick(result, tick_of_result(job, Operand(sums.values), x_values, dx))


def integrate(
    function: str,
    y: ArrayLike,
    x: ArrayLike | None,
    dx: ArrayLike,
    axis: int,
    device: DeviceChoice,
    progress: ProgressFunction | None,
    **options: Any,
) -> Any:
    """Does the work of the SciPy function named `function`, or passes the input to SciPy.

    `options` holds the arguments that only some of those functions have: `initial` or `show`.
    """
    initial = options.get("initial")
    starts_at_zero = initial is None or (type(initial) in PLAIN_NUMBERS and initial == 0)
    if progress is None and starts_at_zero and not options.get("show"):
        rule, is_running = RULE_NUMBERS[function]
        result = short_integral(rule, is_running, y, x, dx, axis, device)
        if result is not None:
            is_cut = is_running and initial is None
            return result[past_first(axis % result.ndim)] if is_cut else result
    if isinstance(initial, np.ndarray) and np.any(getattr(initial, "mask", False)):
        raise ValueError("initial has masked elements; fill them")
    with DefaultFloatMode() as mode:
        if callable(progress):
            progress = mode.in_callers_mode(progress)
        if is_chunked(y) and not options.get("show"):
            job = Job(*RULES[function], checked_axis(axis, len(shape_of(y))), device, progress)
            with contextlib.suppress(ForSciPy, BadRowError):
                return in_blocks(job, y, x, dx, initial)
        samples = operand("y", y)
        x_values = None if x is None else operand("x", x)
        dx_needs_no_conversion = (
            x is not None or isinstance(dx, float | int) or hasattr(dx, "units")
        )
        step = dx if dx_needs_no_conversion else operand("dx", dx)
        job = Job(*RULES[function], checked_axis(axis, samples.values.ndim), device, progress)
        tick = tick_of_result(job, samples, x_values, step)
        try:
            if options.get("show"):
                raise ForSciPy(ValueError("checkmill keeps no table to show"))
            result = integrate_operands(job, samples, x_values, step)
        except ForSciPy as handover:
            result = by_scipy(handover, function, samples, x_values, step, axis=axis, **options)
            return with_tick(result, tick)
        if job.is_running:
            return with_tick(started_at(initial, result, job.axis), tick)
        if function == "trapezoid" and samples.came_masked:
            # SciPy returns a masked array here even if nothing is masked.
            result = np.ma.asarray(result)
        return with_tick(result[()], tick)


def trapezoid(
    y: ArrayLike,
    x: ArrayLike | None = None,
    dx: ArrayLike = 1.0,
    axis: int = -1,
    *,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Any:
    """Integrates `y` along an axis by the trapezoid rule.

    Args:
        y: The samples.
        x: The samples' coordinates, 1-D or shaped like `y`. They are taken in the order given,
            with a warning if they repeat or turn back. Times are counted in their own unit.
        dx: The step between samples, or one step for each interval. It is used if there is no `x`.
        axis: The axis to integrate along.

    Returns:
        A number, or an array shaped like `y` without the axis. Intervals that touch a masked
        element are left out, and an integral with no interval left is masked. An integral over
        times can be divided by a duration, such as `numpy.timedelta64(1, "h")`, to choose its unit.
    """
    return integrate("trapezoid", y, x, dx, axis, device, progress)


def simpson(
    y: ArrayLike,
    x: ArrayLike | None = None,
    *,
    dx: ArrayLike = 1.0,
    axis: int = -1,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Any:
    """Integrates `y` along an axis by Simpson's rule. The arguments are those of `trapezoid`.

    With an even number of samples, the last interval uses a parabola through the last three. `x`
    should rise or fall throughout. An integral over any masked element is masked, with a warning.
    """
    return integrate("simpson", y, x, dx, axis, device, progress)


def romb(
    y: ArrayLike,
    dx: ArrayLike = 1.0,
    axis: int = -1,
    show: bool = False,
    *,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Any:
    """Integrates 2**k + 1 evenly spaced samples by Romberg's rule, and is otherwise like `simpson`.

    With `show`, SciPy computes the integral instead, and prints its table of extrapolations.
    """
    return integrate("romb", y, None, dx, axis, device, progress, show=show)


def cumulative_trapezoid(
    y: ArrayLike,
    x: ArrayLike | None = None,
    dx: ArrayLike = 1.0,
    axis: int = -1,
    initial: float | None = None,
    *,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Samples:
    """Returns the running integrals of `y` by the trapezoid rule.

    Along the axis there is one fewer of them than there are samples. With `initial=0` they start at
    0, and have the shape of `y`.
    """
    if initial is not None and (np.ndim(initial) != 0 or initial != 0):
        raise ValueError(f"`initial` is {initial!r}; give None or 0")
    running = integrate("cumulative_trapezoid", y, x, dx, axis, device, progress, initial=initial)
    return cast(Samples, running)


def cumulative_simpson(
    y: ArrayLike,
    *,
    x: ArrayLike | None = None,
    dx: ArrayLike = 1.0,
    axis: int = -1,
    initial: ArrayLike | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Samples:
    """Returns the running integrals of `y` by Simpson's rule.

    Along the axis there is one fewer of them than there are samples. With `initial` they start at
    that value, and have the shape of `y`. `initial` and `dx` are each either a number or an array
    that has the shape of `y`, except for a length of 1 along the axis.
    """
    running = integrate("cumulative_simpson", y, x, dx, axis, device, progress, initial=initial)
    return cast(Samples, running)
