"""An integral's y, x and dx as arrays of numbers. Masks are set apart, and times are ticks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._integrate_ticks import numpy_time, plain
from ._values import as_array

Samples = NDArray[Any]


class Operand(NamedTuple):
    values: Samples
    mask: NDArray[np.bool_] | None = None
    """None unless some element is masked."""
    came_masked: bool = False
    """Whether it was a masked array, even one with nothing masked."""
    tick: np.timedelta64 | None = None
    """If the values were times, the duration that 1 stands for."""


def first_position(flags: Samples) -> list[int]:
    return [int(index) for index in np.unravel_index(np.argmax(flags), flags.shape)]


def with_inner_masks(value: Any, array: Samples) -> Samples:
    """NumPy drops the masks of masked arrays that it finds within a list."""
    if array.ndim < 2 or not isinstance(value, list | tuple):
        return array
    if array.ndim == 2 and not any(np.ma.isMaskedArray(row) for row in value):
        return array
    parts = [with_inner_masks(part, np.asanyarray(part)) for part in value]
    return np.ma.stack(parts) if any(map(np.ma.isMaskedArray, parts)) else array


def from_time_objects(name: str, array: Samples) -> Samples:
    """An array of objects as one of NumPy's times, if that is what they all are."""
    times = [numpy_time(item) for item in array.flat]
    if not times or any(time is None for time in times):
        return array
    # NaT has no zone, and is the one time that differs from itself.
    if len({getattr(item, "tzinfo", None) is None for item in array.flat if item == item}) > 1:
        raise TypeError(f"{name} has times with a zone and times without; give one kind")
    return np.array(times).reshape(array.shape)


def as_ticks(name: str, times: Samples, mask: Samples | None) -> Samples:
    """The integers that count the times' own unit, so that steps between them are exact."""
    ticks = times.view(np.dtype(np.int64).newbyteorder(times.dtype.byteorder))
    missing = np.isnat(times) if mask is None else np.isnat(times) & ~mask
    if not missing.any():
        return ticks
    if name == "y":
        return np.where(missing, np.nan, ticks)
    place = f" at {first_position(missing)}" if times.ndim else ""
    raise ValueError(f"{name} is NaT{place}; every sample needs a time")


def operand(name: str, value: Any) -> Operand:
    """`name` is "y", "x" or "dx"."""
    given_type: Any = getattr(value, "dtype", None)
    if getattr(given_type, "tz", None) is not None:
        # Asked for a plain type, pandas gives UTC, and does not make an object of each time.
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
