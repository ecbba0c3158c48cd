"""Hands SciPy the integrals that only it takes, in types that cannot overflow or stall."""

import importlib
from typing import Any

import numpy as np

from ._calls import warn
from ._integrate_operands import Operand, Samples


class ForSciPy(Exception):
    """The input is of a kind that only SciPy takes. Its argument is the error to raise without."""


def widened_object(item: object) -> object:
    return item.item() if isinstance(item, np.number | np.bool_) else item


def widened(array: Samples) -> Samples:
    """SciPy computes in the type that it is given. A subclass stays what it is."""
    if array.dtype.kind == "O":
        return np.asanyarray(np.frompyfunc(widened_object, 1, 1)(array), object)
    if array.dtype.kind in "biufc":
        return array.astype(np.promote_types(array.dtype, np.float64), copy=False)
    return array


def from_least(x: Operand) -> Operand:
    """Only the steps of x count, and in float64 those between large integers would be lost."""
    if x.values.dtype.kind not in "iu" or x.values.dtype.itemsize < 8 or x.values.ndim == 0:
        return x
    known = x.values if x.mask is None else x.values[~x.mask]
    # A difference that wraps around is right again as an unsigned integer.
    return x._replace(values=(x.values - known.min()).astype(np.uint64)) if known.size else x


def argument_of(given: Operand) -> Any:
    values = widened(given.values)
    if given.mask is not None:
        return np.ma.array(values, mask=given.mask)
    return values[()] if values.ndim == 0 and values.dtype.kind == "O" else values


def refuse_ignored_masks(function: str, reason: Exception, arguments: dict[str, Any]) -> None:
    """SciPy heeds a mask only in `trapezoid`, and there not that of an x with several axes."""
    for name, value in arguments.items():
        is_heeded = function == "trapezoid" and (name != "x" or np.ndim(value) == 1)
        if not is_heeded and isinstance(value, np.ndarray) and np.any(getattr(value, "mask", 0)):
            raise ValueError(
                f"{name} has masked elements, which SciPy would integrate, "
                f"and only SciPy takes this input: {reason}"
            )


def by_scipy(
    handover: ForSciPy, function: str, y: Operand, x: Operand | None, dx: Any, **options: object
) -> Any:
    reason = handover.args[0]
    arguments = {"y": argument_of(y)}
    if x is not None:
        arguments["x"] = argument_of(from_least(x))
    else:
        arguments["dx"] = argument_of(dx) if isinstance(dx, Operand) else dx
    refuse_ignored_masks(function, reason, arguments)
    if function == "romb" and np.iscomplexobj(arguments["dx"]):
        raise reason  # SciPy would drop the imaginary part.
    # SciPy's trapezoid sums in the type of y, which would drop the imaginary part of a complex x.
    types = [value.dtype for value in arguments.values() if isinstance(value, np.ndarray)]
    if all(each.kind in "fc" for each in types):
        arguments["y"] = arguments["y"].astype(np.result_type(*types), copy=False)
    try:
        scipy_integrate = importlib.import_module("scipy.integrate")
    except ImportError:
        reason.args = (f"{reason} (SciPy would be tried, but is not installed)",)
        raise reason from None
    result = getattr(scipy_integrate, function)(**arguments, **options)
    if reason.__traceback__:  # the library itself refused
        warn(f"{reason}; going on with SciPy")
    return result
