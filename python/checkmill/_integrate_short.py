"""Integrates one short line through cmill_integrate_short.

On a hundred samples, converting and checking the arguments would take many times longer than the
sum. So this module takes only the plainest arguments, and leaves all others, and anything that
needs a message, to the general path.
"""

import struct
from time import perf_counter
from typing import Any

import numpy as np

from . import _native as c
from ._calls import this_thread
from ._context import Context, DeviceChoice, context_for, device_list, shared
from ._values import TYPE_NUMBERS

# A cmill_short_job. Packing one is several times faster than making a ctypes struct.
JOB = struct.Struct("NQdiiiI")
PLAIN_NUMBERS = float, int, np.float64
# Copying fewer samples than this is faster than asking NumPy for their address.
COPIED_SAMPLES = 1024


def short_integral(
    rule: int, is_running: bool, y: Any, x: Any, dx: Any, axis: Any, device: DeviceChoice
) -> Any:
    """Returns the integral, or running integrals that start at 0, or None if it cannot."""
    if type(y) is not np.ndarray or y.ndim != 1 or type(axis) is not int or not -1 <= axis <= 0:
        return None
    count = len(y)
    y_type = x_type = TYPE_NUMBERS.get(y.dtype)
    if x is not None:
        if type(x) is not np.ndarray or x.shape != y.shape:
            return None
        x_type, dx = TYPE_NUMBERS.get(x.dtype), 0
    if not (y_type and x_type and count <= c.MAX_SHORT_LINE and type(dx) in PLAIN_NUMBERS):
        return None
    if type(dx) is int and abs(dx) > 2**53:
        return None
    # Only float32 can go to a GPU, so for other types the environment need not be looked at.
    if device is not None or y_type == c.F32:
        name = device._device if isinstance(device, Context) else device_list(device)
        if name not in ("auto", "cpu"):
            return None
    # The call only reads the context, so the shared one will do even after a fork.
    cpu = shared.get("cpu") if device is None else None
    context = context_for(device or "cpu", auto="cpu") if cpu is None else cpu._handle

    started = perf_counter()
    is_copied = count < COPIED_SAMPLES
    if not is_copied:
        y, x = np.ascontiguousarray(y), None if x is None else np.ascontiguousarray(x)
    running = np.empty(count) if is_running else None
    value = c.library.cmill_integrate_short(
        context,
        JOB.pack(JOB.size, count, dx, rule, y_type, x_type, 0),
        y.tobytes() if is_copied else y.ctypes.data,
        None if x is None else x.tobytes() if is_copied else x.ctypes.data,
        None if running is None else running.ctypes.data,
    )
    if value != value:  # The library gives NaN if it has anything to say.
        return None
    this_thread.last_run = ("cpu",), "none", count, perf_counter() - started
    return np.float64(value) if running is None else running
