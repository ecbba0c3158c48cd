"""Turns the x of `integral`, and the limits and lengths along it, into plain numbers."""

import re
from datetime import datetime
from typing import Any

import numpy as np

from ._integrate_operands import Samples, from_time_objects, operand
from ._integrate_options import TimeUnit, seconds_in
from ._integrate_ticks import numpy_time


def as_x(given: Any) -> Samples:
    """Returns x as an array of numbers or of NumPy's times."""
    x = operand("x", given)
    if x.mask is not None:
        raise ValueError("x has masked elements; every sample needs an x")
    if x.tick is None:
        return np.asarray(x.values)
    kind = getattr(getattr(given, "dtype", None), "kind", "O")
    if kind == "O":
        kind = from_time_objects("x", np.asarray(given, object).ravel()[:1]).dtype.kind
    unit, count = np.datetime_data(x.tick.dtype)
    times = x.values.astype(f"{kind}8[{count}{unit}]")
    # Months and years have no one length, so they are counted in days.
    return times.astype("M8[D]") if kind == "M" and unit in ("Y", "M") else times


def zone_of(x: Any) -> Any:
    """Returns the time zone of pandas', Arrow's or Python's times, or None."""
    if isinstance(x, list | tuple) or getattr(x, "dtype", None) == np.dtype(object):
        return getattr(next(iter(x), None), "tzinfo", None)
    return getattr(getattr(x, "dtype", None) or getattr(x, "type", None), "tz", None)


class Axis:
    """The scale of x. Times count from the first of them, in the unit that was asked for."""

    def __init__(
        self, first_x: Samples | None, dx: Any, time_unit: TimeUnit, zone: Any, has_limits: bool
    ) -> None:
        """`first_x` is a result of `as_x` that begins with the first x, or None for a step."""
        if first_x is not None and first_x.size == 0:
            raise ValueError("there are no samples to integrate; give at least one")
        self.unit = np.timedelta64(seconds_in(time_unit) or 1, "s")
        self.origin: Any = None
        if first_x is not None and first_x.dtype.kind in "mM":
            self.origin = first_x.flat[0]
        self.zone = zone
        # float64 cannot hold a limit on large integers, so those too count from the first.
        is_whole = has_limits and first_x is not None and first_x.dtype.kind in "iu"
        first = int(first_x.flat[0]) if is_whole and first_x is not None else 0
        self.offset = first if abs(first) >= 2**53 else 0
        self.has_times = self.origin is not None or numpy_time(dx) is not None
        if time_unit is not None and not self.has_times:
            raise ValueError("time_unit needs an x or a dx of times; scale numbers yourself")

    def convert(self, given: Any) -> Samples:
        """Converts all of x, or a block of it."""
        x = as_x(given)
        if self.offset:
            return np.asarray(x - x.dtype.type(self.offset)).astype(np.int64)
        return x if self.origin is None else np.asarray((x - self.origin) / self.unit)

    def length(self, name: str, given: Any) -> float | None:
        """Converts the keyword `name`, which is a number, a duration or None."""
        duration = numpy_time(given)
        if duration is None:
            return None if given is None else float(given)
        if not self.has_times or not isinstance(duration, np.timedelta64):
            raise TypeError(f"{name} is {given!r}; give a number, or a duration if x holds times")
        return float(duration / self.unit)

    def place(self, name: str, given: Any) -> float | None:
        """Converts a limit, which may also be a time like those of x."""
        if self.offset and given is not None:
            return float(int(given) - self.offset)
        if isinstance(given, str) and re.search(r":\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$", given):
            given = datetime.fromisoformat(given.replace("Z", "+00:00"))
        if self.origin is not None:
            time = np.datetime64(given) if isinstance(given, str) else numpy_time(given)
            if time is not None and time.dtype.kind == self.origin.dtype.kind:
                self.check_zone(name, getattr(given, "tzinfo", None) is not None)
                return float((time - self.origin) / self.unit)
        return self.length(name, given)

    def check_zone(self, name: str, has_zone: bool) -> None:
        """A limit with no zone would be taken for UTC, which is right only if x is in UTC."""
        if has_zone and self.zone is None:
            raise ValueError(f"{name} has a time zone, but x has none; give both or neither one")
        if not has_zone and self.zone is not None and str(self.zone) != "UTC":
            raise ValueError(f"x is in the time zone {self.zone}; give {name} a zone or an offset")
