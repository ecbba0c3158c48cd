"""SciPy's integrals of samples."""

import importlib
import math
import operator
import struct
from ctypes import byref
from types import EllipsisType
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native as c
from ._calls import ProgressFunction, long_call, warn
from ._context import DeviceChoice, context_for
from ._errors import BadRowError
from ._values import address, as_array, element_type

Samples = NDArray[Any]


class ForSciPy(Exception):
    """The input is of a kind that only SciPy takes. Its argument is the error to raise without."""


def readable(name: str, array: Samples) -> Samples:
    if type(array) is not np.ndarray and not isinstance(array, np.memmap):
        raise ForSciPy(TypeError(f"{name} is a {type(array).__name__}; give a plain array"))
    if element_type(array.dtype):
        return array
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.isnative:
        raise ForSciPy(TypeError(f"{name} is of {array.dtype}; give integers or floats"))
    return readable(name, array.astype(array.dtype.newbyteorder("=")))


def described(array: Samples) -> Any:
    words = f"{array.ndim}q"
    return c.Array(
        data=address(array),
        type=element_type(array.dtype),
        dimensions=array.ndim,
        shape=struct.pack(words, *array.shape),
        strides=struct.pack(words, *array.strides),
    )


def integrate_reals(
    rule: str,
    is_running: bool,
    y: Samples,
    x: Samples | None,
    step: float,
    axis: int,
    device: DeviceChoice,
    progress: ProgressFunction | None,
) -> Samples:
    result = np.empty(y.shape if is_running else y.shape[:axis] + y.shape[axis + 1 :])
    context = context_for(device, auto="cpu")
    try:
        long_call(
            c.library.cmill_integrate,
            context,
            byref(c.IntegralJob(rule=c.RULES.index(rule), axis=axis, dx=step)),
            byref(described(y)),
            None if x is None else byref(described(x)),
            byref(c.IntegralBuffers(**{"running" if is_running else "values": address(result)})),
            byref(c.Integral()),
            progress=progress,
        )
    except BadRowError as error:  # an x that is not finite, or that the rule cannot take
        raise ForSciPy(error) from None
    return result


def spacing(
    y: Samples, x: ArrayLike | None, dx: ArrayLike, axis: int, is_running: bool
) -> tuple[Samples | None, float, Samples | None]:
    """The library's x and step, and a factor for its result if it does not take this `dx`."""
    if x is not None:
        places = readable("x", as_array(x))
        if places.ndim > 1 and places.shape != y.shape:
            spreads = places.ndim == y.ndim and all(
                ours == theirs or (ours == 1 and i != axis)
                for i, (ours, theirs) in enumerate(zip(places.shape, y.shape, strict=True))
            )
            if not spreads:
                message = f"x has shape {places.shape}; give it 1-D or like y's, {y.shape}"
                raise ForSciPy(ValueError(message))
            places = np.broadcast_to(places, y.shape)
        return places, 0, None
    if isinstance(dx, float | int) and dx != 0 and math.isfinite(dx):
        return None, dx, None
    if hasattr(dx, "units"):
        raise ForSciPy(TypeError("dx has units; give a number"))
    steps = readable("dx", as_array(dx))
    if steps.ndim == 0:
        return (None, float(steps), None) if steps != 0 and np.isfinite(steps) else (None, 1, steps)
    if is_running and steps.shape == one_along(y.shape, axis):
        return None, 1, steps
    raise ForSciPy(ValueError(f"dx has shape {steps.shape}; give a number, or x"))


def one_along(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return (*shape[:axis], 1, *shape[axis + 1 :])


def integrate(
    rule: str,
    is_running: bool,
    y: ArrayLike,
    x: ArrayLike | None,
    dx: ArrayLike,
    axis: int,
    device: DeviceChoice,
    progress: ProgressFunction | None,
) -> Samples:
    """Running integrals start at 0."""
    samples, axis = as_array(y), operator.index(axis)
    if not -samples.ndim <= axis < samples.ndim:
        raise np.exceptions.AxisError(axis, samples.ndim)
    axis %= samples.ndim
    is_complex = samples.dtype.kind == "c"
    reals = readable("y", samples.real if is_complex else samples)
    places, step, factor = spacing(samples, x, dx, axis, is_running)
    if samples.shape[axis] == 0 and rule == "trapezoid" and not is_running:
        return np.zeros(samples.shape[:axis] + samples.shape[axis + 1 :])
    job = places, step, axis, device, progress
    result = integrate_reals(rule, is_running, reals, *job)
    if is_complex:
        result = result.astype(np.complex128)
        result.imag = integrate_reals(rule, is_running, readable("y", samples.imag), *job)
    if factor is not None:
        result[past_first(axis) if is_running else ...] *= factor
    return result


def past_first(axis: int) -> tuple[slice | EllipsisType, ...]:
    rest = slice(1, None)
    return (*[slice(None)] * axis, rest) if axis >= 0 else (..., rest, *[slice(None)] * ~axis)


def by_scipy(handover: ForSciPy, function: str, y: ArrayLike, **arguments: object) -> Any:
    reason = handover.args[0]
    try:
        scipy_integrate = importlib.import_module("scipy.integrate")
    except ImportError:
        reason.args = (f"{reason} (SciPy would be tried, but is not installed)",)
        raise reason from None
    result = getattr(scipy_integrate, function)(y, **arguments)
    if reason.__traceback__:  # the library itself refused
        warn(f"{reason}; going on with SciPy")
    return result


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
        x: Their places, 1-D or shaped like `y`. They are taken in the order given, with a warning
            if that repeats or turns back.
        dx: Their step, if there is no `x`.
        axis: The axis to integrate along.

    Returns:
        A number, or an array shaped like `y` without the axis.
    """
    try:
        return integrate("trapezoid", False, y, x, dx, axis, device, progress)[()]
    except ForSciPy as handover:
        return by_scipy(handover, "trapezoid", y, x=x, dx=dx, axis=axis)


def simpson(
    y: ArrayLike,
    x: ArrayLike | None = None,
    *,
    dx: ArrayLike = 1.0,
    axis: int = -1,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Any:
    """Integrates `y` along an axis by Simpson's rule; otherwise as `trapezoid`.

    An even number of samples ends with a parabola through the last three. `x` should rise or fall
    throughout.
    """
    try:
        return integrate("simpson", False, y, x, dx, axis, device, progress)[()]
    except ForSciPy as handover:
        return by_scipy(handover, "simpson", y, x=x, dx=dx, axis=axis)


def romb(
    y: ArrayLike,
    dx: ArrayLike = 1.0,
    axis: int = -1,
    show: bool = False,
    *,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Any:
    """Integrates 2**k + 1 evenly spaced samples by Romberg's rule; otherwise as `trapezoid`.

    `show` has SciPy do it, and print its table of extrapolations.
    """
    try:
        if show:
            raise ForSciPy(ValueError("checkmill keeps no table to show"))
        return integrate("romberg", False, y, None, dx, axis, device, progress)[()]
    except ForSciPy as handover:
        return by_scipy(handover, "romb", y, dx=dx, axis=axis, show=show)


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
    """The running integrals of `trapezoid`, one fewer along the axis than the samples.

    With `initial=0` they start at 0, and are shaped like `y`.
    """
    if initial is not None and (np.ndim(initial) != 0 or initial != 0):
        raise ValueError(f"initial is {initial!r}; give None or 0")
    try:
        running = integrate("trapezoid", True, y, x, dx, axis, device, progress)
    except ForSciPy as handover:
        return cast(
            Samples,
            by_scipy(handover, "cumulative_trapezoid", y, x=x, dx=dx, axis=axis, initial=initial),
        )
    return running[past_first(axis)] if initial is None else running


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
    """The running integrals of `simpson`, one fewer along the axis than the samples.

    With `initial` they start at that, and are shaped like `y`. It and `dx` are each a number, or
    shaped like `y` but for a length of 1 along the axis.
    """
    try:
        running = integrate("simpson", True, y, x, dx, axis, device, progress)
    except ForSciPy as handover:
        return cast(
            Samples,
            by_scipy(handover, "cumulative_simpson", y, x=x, dx=dx, axis=axis, initial=initial),
        )
    if initial is None:
        return running[past_first(axis)]
    start, shape = as_array(initial), one_along(running.shape, axis % running.ndim)
    if start.shape not in ((), shape):
        raise ValueError(f"initial has shape {start.shape}; give a number, or the shape {shape}")
    if start.any():
        running += start
    return running
