"""Integrals of plain arrays, which the library reads in place."""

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
    rule: str
    is_running: bool
    """Running integrals are shaped like the samples, and start at 0."""
    axis: int
    """It counts from 0."""
    device: DeviceChoice
    progress: ProgressFunction | None

    def result_shape(self, y: Samples) -> tuple[int, ...]:
        return y.shape if self.is_running else y.shape[: self.axis] + y.shape[self.axis + 1 :]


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
    except BadRowError as error:  # an x that is not finite, or that the rule cannot take
        raise ForSciPy(error) from None
    return result


def integrate_plain(job: Job, y: Samples, x: Samples | None, step: float) -> Samples:
    """`x` is readable, and 1-D or shaped like `y`. With it, `step` is 0."""
    if y.dtype.kind != "c":
        return integrate_reals(job, readable("y", y), x, step)
    result = integrate_reals(job, readable("y", y.real), x, step).astype(np.complex128)
    result.imag = integrate_reals(job, readable("y", y.imag), x, step)
    return result
