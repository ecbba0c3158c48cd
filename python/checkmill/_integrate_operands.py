"""Converts an integral's y, x and dx to arrays of plain numbers.

A mask is separated from its values. Times become integer counts of their unit, called a tick.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._integrate_ticks import numpy_time, plain
from ._values import as_array

Samples = NDArray[Any]


class Operand(NamedTuple):
    """The y, x or dx of an integral."""

    values: Samples
    mask: NDArray[np.bool_] | None = None
    """None unless some element is masked."""
    came_masked: bool = False
    """Whether it was a masked array, even one with nothing masked."""
    tick: np.timedelta64 | None = None
    """If the values were times, the duration that 1 stands for."""


def first_position(flags: Samples) -> list[int]:
    """Returns the index of the first true element."""
    return [int(index) for index in np.unravel_index(np.argmax(flags), flags.shape)]


def with_inner_masks(value: Any, array: Samples) -> Samples:
    """Restores the masks that NumPy drops when it makes `array` from a list of masked arrays."""
    if array.ndim < 2 or not isinstance(value, list | tuple):
        return array
    if array.ndim == 2 and not any(np.ma.isMaskedArray(row) for row in value):
        return array
    parts = [with_inner_masks(part, np.asanyarray(part)) for part in value]
    return np.ma.stack(parts) if any(map(np.ma.isMaskedArray, parts)) else array


def from_time_objects(name: str, array: Samples) -> Samples:
    """Converts an array of objects to NumPy's times, if all of them are times or durations."""
    times = [numpy_time(item) for item in array.flat]
    if not times or any(time is None for time in times):
        return array
    # `item == item` skips NaT, which has no zone and is the only time that differs from itself.
    if len({getattr(item, "tzinfo", None) is None for item in array.flat if item == item}) > 1:
        raise TypeError(f"{name} has times with a zone and times without; give one kind")
    return np.array(times).reshape(array.shape)


def as_ticks(name: str, times: Samples, mask: Samples | None) -> Samples:
    """Returns times as integer counts of their own unit, so that steps between them are exact."""
    ticks = times.view(np.dtype(np.int64).newbyteorder(times.dtype.byteorder))
    missing = np.isnat(times) if mask is None else np.isnat(times) & ~mask
    if not missing.any():
        return ticks
    if name == "y":
        return np.where(missing, np.nan, ticks)
    place = f" at {first_position(missing)}" if times.ndim else ""
    raise ValueError(f"{name} is NaT{place}; every sample needs a time")


def operand(name: str, value: Any) -> Operand:
    """Converts one argument to an Operand. `name` is "y", "x" or "dx"."""
    given_type: Any = getattr(value, "dtype", None)
    if getattr(given_type, "tz", None) is not None:
        # When asked for a plain dtype, pandas converts to UTC instead of making an object for each
        # time.
        value = np.asarray(value, f"datetime64[{given_type.unit}]")
    values, mask, came_masked = with_inner_masks(value, as_array(plain(value))), None, False
    if type(values) is not np.ndarray and np.ma.isMaskedArray(values):
        mask = np.ma.getmaskarray(values) if np.ma.is_masked(values) else None
        values, came_masked = np.ma.getdata(values), True
    if values.dtype.kind == "O" and name != "y":
        values = from_time_objects(name, values)
    if values.dtype.kind not in ("mM" if name == "x" else "m"):
        return Operand(values, mask, came_masked)
    unit: Any = np.datetime_data(values.dtype)
    tick = np.timedelta64(1, unit)
    return Operand(as_ticks(name, values, mask), mask, came_masked, tick)
