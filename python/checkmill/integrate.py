"""Integrals of sampled data. The functions on arrays have the signatures of `scipy.integrate`.

Every type is summed in float64, to within 1e-14 x sum|terms|, and results are float64 or
complex128 even for float32 samples. Arrays, memory maps and CPU tensors are read in place, in any
layout. A GPU is used only if it is named, for plain integrals of evenly spaced float32 samples.

Times count in their own unit, so an `x` of `datetime64[s]` gives seconds. No masked element is ever
integrated.

SciPy itself is called for the little that it takes and the library does not: other subclasses of
arrays, long doubles and objects, `romb`'s table, and, with a warning, an `x` that is not finite or,
for Simpson's rule, repeats or turns back. Narrow types are first widened to float64.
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
