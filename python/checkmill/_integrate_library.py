"""Passes plain NumPy arrays to the C library's cmill_integrate, which reads them in place."""

import struct
from ctypes import byref
from typing import Any, NamedTuple

import numpy as np

from . import _native as c
from ._calls import ProgressFunction, long_call
from ._context import DeviceChoice, context_for
from ._errors import BadRowError
from ._integrate_operands import Samples
from ._integrate_scipy import ForSciPy
from ._values import address, element_type


class Job(NamedTuple):
    """The settings of one integration, apart from its arrays."""

    rule: str
    is_running: bool
    """Whether running integrals are wanted. They have the shape of the samples, and start at 0."""
    axis: int
    """The axis of integration, which is never negative."""
    device: DeviceChoice
    progress: ProgressFunction | None

    def result_shape(self, y: Samples) -> tuple[int, ...]:
        return y.shape if self.is_running else y.shape[: self.axis] + y.shape[self.axis + 1 :]


def readable(name: str, array: Samples) -> Samples:
    """Returns an array in a form that the library can read, or raises ForSciPy if it has none."""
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
    """Returns a cmill_array that refers to the array's memory."""
    words = f"{array.ndim}q"
    return c.Array(
        data=address(array),
        type=element_type(array.dtype),
        dimensions=array.ndim,
        shape=struct.pack(words, *array.shape),
        strides=struct.pack(words, *array.strides),
    )


def integrate_reals(job: Job, y: Samples, x: Samples | None, step: float) -> Samples:
    result = np.empty(job.result_shape(y))
    buffer = "running" if job.is_running else "values"
    context = context_for(job.device, auto="cpu")
    try:
        long_call(
            c.library.cmill_integrate,
            context,
            byref(c.IntegralJob(rule=c.RULES.index(job.rule), axis=job.axis, dx=step)),
            byref(described(y)),
            None if x is None else byref(described(x)),
            byref(c.IntegralBuffers(**{buffer: address(result)})),
            byref(c.Integral()),
            progress=job.progress,
        )
    except BadRowError as error:  # x is not finite, or the rule cannot take its order.
        raise ForSciPy(error) from None
    return result


def integrate_plain(job: Job, y: Samples, x: Samples | None, step: float) -> Samples:
    """Integrates real or complex samples that have no mask.

    `x` must have passed through `readable`, and be 1-D or shaped like `y`. If it is given, `step`
    must be 0.
    """
    if y.dtype.kind != "c":
        return integrate_reals(job, readable("y", y), x, step)
    result = integrate_reals(job, readable("y", y.real), x, step).astype(np.complex128)
    result.imag = integrate_reals(job, readable("y", y.imag), x, step)
    return result
