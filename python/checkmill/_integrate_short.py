"""Integrates a few samples through cmill_integrate_short.

On a hundred samples, converting and checking the arguments would take many times longer than the
sum. So this module takes only the plainest arguments, and leaves all others, and anything that
needs a message, to the general path.
"""

import math
import struct
from time import perf_counter
from typing import Any

import numpy as np

from . import _native as c
from ._calls import this_thread
from ._context import Context, DeviceChoice, context_for, device_list, shared
from ._values import TYPE_NUMBERS

# A cmill_short_job. Packing one is several times faster than making a ctypes struct.
JOB = struct.Struct("NQdiiiIQQQP")
PLAIN_NUMBERS = float, int, np.float64
# Copying fewer samples than this is faster than asking NumPy for their address.
COPIED_SAMPLES = 1024


def as_plain_array(value: Any) -> Any:
    """Returns a short list, a range or a pandas object of numbers as an array, or else None."""
    kind = type(value)
    if kind is list or kind is tuple or kind is range:
        if not 0 < len(value) <= c.MAX_SHORT_LINE:
            return None
        # Rows that are arrays may have masks, which NumPy would drop.
        is_flat = type(value[0]) in PLAIN_NUMBERS
        if is_flat or all(
            type(row) is list and row and type(row[0]) in PLAIN_NUMBERS for row in value
        ):
            return np.array(value)
    elif kind.__module__.partition(".")[0] == "pandas":
        # The values of pandas' own types, which may be missing, are not a plain array.
        is_short = getattr(value, "size", 0) <= c.MAX_SHORT_LINE
        return getattr(value, "values", None) if is_short else None
    return None


def short_integral(
    rule: int, is_running: bool, y: Any, x: Any, dx: Any, axis: Any, device: DeviceChoice
) -> Any:
    """Returns the integrals, or running integrals that start at 0, or None if it cannot."""
    if type(y) is not np.ndarray and type(y := as_plain_array(y)) is not np.ndarray:
        return None
    shape, size = y.shape, y.size
    if type(axis) is not int or not -len(shape) <= axis < len(shape):
        return None
    count, x_count = shape[axis], 0
    y_type = x_type = TYPE_NUMBERS.get(y.dtype)
    if x is not None:
        if type(x) is not np.ndarray and type(x := as_plain_array(x)) is not np.ndarray:
            return None
        if x.shape != shape and x.shape != (count,):
            return None
        x_type, x_count, dx = TYPE_NUMBERS.get(x.dtype), count if x.ndim == 1 else 0, 0
    if not (y_type and x_type and 0 < size <= c.MAX_SHORT_LINE and type(dx) in PLAIN_NUMBERS):
        return None
    if type(dx) is int and abs(dx) > 2**53:
        return None
    name = device._device if isinstance(device, Context) else device_list(device)
    if name not in ("auto", "cpu"):
        return None
    # The call only reads the context, so the shared one will do even after a fork.
    cpu = shared.get("cpu") if device is None else None
    context = context_for(device or "cpu", auto="cpu") if cpu is None else cpu._handle

    started = perf_counter()
    is_copied = size < COPIED_SAMPLES
    if not is_copied:
        y, x = np.ascontiguousarray(y), None if x is None else np.ascontiguousarray(x)
    running = np.empty(shape) if is_running else None
    outer, inner, values, values_address = 1, 1, None, 0
    if len(shape) > 1:
        axis %= len(shape)
        outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
        if not is_running:
            values = np.empty(shape[:axis] + shape[axis + 1 :])
            values_address = values.ctypes.data
    value = c.library.cmill_integrate_short(
        context,
        JOB.pack(
            JOB.size, count, dx, rule, y_type, x_type, 0, outer, inner, x_count, values_address
        ),
        y.tobytes() if is_copied else y.ctypes.data,
        None if x is None else x.tobytes() if is_copied else x.ctypes.data,
        None if running is None else running.ctypes.data,
    )
    if value != value:  # The library gives NaN if it has anything to say.
        return None
    this_thread.last_run = ("cpu",), "none", size, perf_counter() - started
    if running is not None:
        return running
    return np.float64(value) if values is None else values
