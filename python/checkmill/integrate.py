"""Integrals of sampled data. The functions on arrays have the signatures of `scipy.integrate`.

Samples of every type are summed in float64, and the error is at most 1e-14 times the sum of the
terms' magnitudes. Results are float64 or complex128, even for float32 samples. Arrays, memory maps
and CPU tensors are read in place, in any layout. A GPU is used only if it is named, and only for
plain integrals of evenly spaced float32 samples.

Times are counted in their own unit, so an `x` of `datetime64[s]` gives seconds. A masked element is
never integrated.

A few inputs that SciPy accepts and the library does not are passed to SciPy itself. They are other
subclasses of arrays, long doubles, objects, and a request for `romb`'s table. An `x` that is not
finite, or that repeats or turns back under Simpson's rule, also goes to SciPy, with a warning.
Narrow types are first widened to float64.
"""

from ._integrate_arrays import cumulative_simpson, cumulative_trapezoid, romb, simpson, trapezoid
from ._integrate_files import Integral, from_file

__all__ = [
    "Integral",
    "cumulative_simpson",
    "cumulative_trapezoid",
    "from_file",
    "romb",
    "simpson",
    "trapezoid",
]
