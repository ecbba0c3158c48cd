"""The result types for integrals over times: floats that remember their unit of time, or tick.

SciPy returns a `timedelta64`, which drops the fraction and can overflow. But programs divide that
result by a duration to choose a unit, and they must keep working. These floats therefore act as
durations in any arithmetic with a time or a duration.
"""

from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from typing import Any

import numpy as np

# The results of these ufuncs have the same unit as their operands.
KEEPS_UNIT = {np.add, np.subtract, np.negative, np.positive, np.absolute, np.maximum, np.minimum}
# These keep the unit only if they scale a duration by a plain number.
SCALES = {np.multiply, np.divide, np.floor_divide}


def numpy_time(item: Any) -> np.datetime64 | np.timedelta64 | None:
    """Returns a time or a duration in NumPy's type, in UTC if it has a zone, or else None."""
    for method in "to_datetime64", "to_timedelta64":  # pandas has these.
        if hasattr(item, method):
            item = getattr(item, method)()
    if isinstance(item, datetime) and item.utcoffset() is not None:
        item = item.astimezone(timezone.utc).replace(tzinfo=None)
    if isinstance(item, date):
        return np.datetime64(item)
    if isinstance(item, timedelta):
        return np.timedelta64(item)
    return item if isinstance(item, np.datetime64 | np.timedelta64) else None


def with_tick(numbers: Any, tick: np.timedelta64 | None) -> Any:
    """Attaches a unit to float64 numbers. `tick` is the duration that 1 stands for.

    Values of any other type are returned unchanged, as are all values if `tick` is None.
    """
    if tick is not None and type(numbers) is np.float64:
        return Ticks(numbers, tick)
    if tick is not None and type(numbers) is np.ndarray and numbers.dtype == np.float64:
        array = numbers.view(TickArray)
        array.tick = tick
        return array
    return numbers


def tick_of(value: Any) -> np.timedelta64 | None:
    return value.tick if isinstance(value, Ticks | TickArray) else None


def plain(value: Any) -> Any:
    """Returns a value without its unit of time."""
    return np.asarray(value)[()] if isinstance(value, Ticks | TickArray) else value


def as_numpy(value: Any) -> Any:
    time = numpy_time(value)
    return plain(value) if time is None else time


def kind_of(value: Any) -> str:
    return str(getattr(getattr(value, "dtype", None), "kind", ""))


def as_durations(value: Any, tick: np.timedelta64) -> Any:
    """Converts a value to `timedelta64`, rounding it to whole ticks."""
    numbers = np.rint(plain(value))
    if np.any(np.abs(numbers) >= 2.0**63):
        raise OverflowError(f"the integral is too large for a {tick.dtype}; divide it by one")
    return numbers.astype(tick.dtype)


def apply(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Runs a ufunc on inputs of which some have a unit, and gives the result the right unit."""
    values, ticks = [as_numpy(each) for each in inputs], [tick_of(each) for each in inputs]
    tick = next((each for each in ticks if each is not None), None)
    has_date = any(kind_of(value) == "M" for value in values)
    # Bring all durations to one unit, or to `timedelta64` if they meet a date. A product of two
    # durations would be meaningless, so in a product the floats count as plain numbers.
    if tick is not None and ufunc is not np.multiply:
        for i, (value, own_tick) in enumerate(zip(values, ticks, strict=True)):
            if own_tick is not None:
                values[i] = as_durations(value, own_tick) if has_date else value * (own_tick / tick)
            elif kind_of(value) == "m":
                values[i], ticks[i] = value / tick, tick
    is_timed = [each is not None for each in ticks]
    is_scaled = sum(is_timed) == 1 and (is_timed[0] or ufunc is np.multiply)
    if not (ufunc in KEEPS_UNIT or (ufunc in SCALES and is_scaled)):
        tick = None

    outputs = options.get("out", ())
    if outputs:
        options = options | {"out": tuple(np.asarray(each) for each in outputs)}
    result = getattr(ufunc, method)(*values, **options)
    if len(outputs) != 1:
        return with_tick(result, tick)
    if isinstance(outputs[0], TickArray):
        outputs[0].tick = tick
    return outputs[0]


def converted(value: Any, dtype: Any, *more: Any, **options: Any) -> Any:
    """Implements `astype` for both classes. A conversion to `timedelta64` respects the unit."""
    is_duration = value.tick is not None and np.dtype(dtype).kind == "m"
    source = as_durations(value, value.tick) if is_duration else plain(value)
    return source.astype(dtype, *more, **options)


def operator_of(ufunc: np.ufunc, name: str) -> Callable[[Any, Any], Any]:
    """Returns the operator method `name` for Ticks.

    Ticks needs its own operators because NumPy's scalars do not consult `__array_ufunc__`.
    """

    def operate(self: Any, other: Any) -> Any:
        if kind_of(as_numpy(other)) == "" and not isinstance(other, float | int):
            return getattr(plain(self), name)(other)
        return ufunc(other, self) if name.startswith("__r") else ufunc(self, other)

    return operate


class Ticks(np.float64):
    """A count of some unit of time. `result / numpy.timedelta64(1, "h")` converts it to hours."""

    tick: np.timedelta64
    """The duration that 1 stands for."""

    def __new__(cls, value: float, tick: np.timedelta64) -> "Ticks":
        self = super().__new__(cls, value)
        self.tick = tick
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Ticks, (float(self), self.tick)

    def __deepcopy__(self, memo: object = None) -> "Ticks":
        return self

    __copy__ = __deepcopy__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return apply(ufunc, method, inputs, options)

    def __neg__(self) -> "Ticks":
        return Ticks(-float(self), self.tick)

    def __abs__(self) -> "Ticks":
        return Ticks(abs(float(self)), self.tick)

    def total_seconds(self) -> float:
        return float(self / np.timedelta64(1, "s"))

    astype = converted
    __hash__ = np.float64.__hash__
    __add__, __radd__ = operator_of(np.add, "__add__"), operator_of(np.add, "__radd__")
    __sub__, __rsub__ = operator_of(np.subtract, "__sub__"), operator_of(np.subtract, "__rsub__")
    __mul__, __rmul__ = operator_of(np.multiply, "__mul__"), operator_of(np.multiply, "__rmul__")
    __truediv__ = operator_of(np.divide, "__truediv__")
    __rtruediv__ = operator_of(np.divide, "__rtruediv__")
    __floordiv__ = operator_of(np.floor_divide, "__floordiv__")
    __eq__, __ne__ = operator_of(np.equal, "__eq__"), operator_of(np.not_equal, "__ne__")
    __lt__, __le__ = operator_of(np.less, "__lt__"), operator_of(np.less_equal, "__le__")
    __gt__, __ge__ = operator_of(np.greater, "__gt__"), operator_of(np.greater_equal, "__ge__")


class TickArray(np.ndarray[Any, np.dtype[np.float64]]):
    """An array of `Ticks`."""

    tick: np.timedelta64 | None = None

    def __array_finalize__(self, source: Any) -> None:
        self.tick = tick_of(source) if self.dtype == np.float64 else None

    def __getitem__(self, index: Any) -> Any:
        return with_tick(np.asarray(self)[index], self.tick)

    def __reduce__(self) -> tuple[Any, ...]:
        return with_tick, (np.asarray(self), self.tick)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return apply(ufunc, method, inputs, options)

    astype = converted
