"""Passes SciPy the integrals that the library cannot take.

The inputs are widened first, since a sum in a narrow type could overflow or stop growing.
"""

import importlib
from typing import Any

import numpy as np

from ._calls import warn
from ._integrate_operands import Operand, Samples


class ForSciPy(Exception):
    """Raised for an input that only SciPy can take.

    Its argument is the exception to raise instead if SciPy is not installed.
    """


def widened_object(item: object) -> object:
    return item.item() if isinstance(item, np.number | np.bool_) else item


def widened(array: Samples) -> Samples:
    """Widens numbers to at least float64, since SciPy computes in the type that it is given.

    An instance of a subclass of ndarray keeps its class.
    """
    if array.dtype.kind == "O":
        return np.asanyarray(np.frompyfunc(widened_object, 1, 1)(array), object)
    if array.dtype.kind in "biufc":
        return array.astype(np.promote_types(array.dtype, np.float64), copy=False)
    return array


def shifted_to_zero(x: Operand) -> Operand:
    """Subtracts the minimum from an x of 64-bit integers.

    Only the steps of x matter, and converting large integers to float64 would lose them.
    """
    if x.values.dtype.kind not in "iu" or x.values.dtype.itemsize < 8 or x.values.ndim == 0:
        return x
    known = x.values if x.mask is None else x.values[~x.mask]
    # A difference that wraps around is right again as an unsigned integer.
    return x._replace(values=(x.values - known.min()).astype(np.uint64)) if known.size else x


def argument_of(given: Operand) -> Any:
    """Turns an Operand back into an argument for SciPy."""
    values = widened(given.values)
    if given.mask is not None:
        return np.ma.array(values, mask=given.mask)
    return values[()] if values.ndim == 0 and values.dtype.kind == "O" else values


def refuse_ignored_masks(function: str, reason: Exception, arguments: dict[str, Any]) -> None:
    """Raises ValueError if SciPy would ignore a mask.

    SciPy respects masks only in `trapezoid`, and even there not that of an x with several axes.
    """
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
    """Calls the function of `scipy.integrate` that is named `function`."""
    reason = handover.args[0]
    arguments = {"y": argument_of(y)}
    if x is not None:
        arguments["x"] = argument_of(shifted_to_zero(x))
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
    if reason.__traceback__:  # A traceback means that the library tried the input and refused it.
        warn(f"{reason}; going on with SciPy")
    return result
