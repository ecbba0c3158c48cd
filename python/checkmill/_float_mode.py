"""Runs the package's own NumPy arithmetic in the default floating-point mode.

The caller may have set flush-to-zero or another way of rounding, which must not change a result.
The C library protects its arithmetic in the same way.
"""

from collections.abc import Callable
from ctypes import byref
from typing import TypeVar

from . import _native as c

Argument = TypeVar("Argument")


class DefaultFloatMode:
    """Within a `with` block, this thread rounds to nearest and keeps subnormals."""

    def __enter__(self) -> "DefaultFloatMode":
        self.callers_mode = byref(c.FloatMode())
        c.library.cmill_float_mode_reset(self.callers_mode)
        return self

    def __exit__(self, *exception: object) -> None:
        c.library.cmill_float_mode_restore(self.callers_mode)

    def in_callers_mode(self, callback: Callable[[Argument], object]) -> Callable[[Argument], None]:
        """Wraps a callback, so that it runs in the caller's own mode even within the block."""

        def wrapped(argument: Argument) -> None:
            try:
                c.library.cmill_float_mode_restore(self.callers_mode)
                callback(argument)
            finally:
                c.library.cmill_float_mode_reset(self.callers_mode)

        return wrapped
