"""Integrals of sampled data.

Five functions have the names and signatures of `scipy.integrate`'s. `integral` adds gaps, limits, a
baseline and units of time, `labelled` keeps the labels of pandas and xarray, and `from_file` reads
files. Large arrays of h5py, zarr, dask and Arrow are read a block at a time.

Samples of every type are summed in float64, and the error is at most 1e-14 times the sum of the
terms' magnitudes. Results are float64 or complex128, even for float32 samples. Arrays, memory maps
and CPU tensors are read in place, in any layout. A GPU is used only if it is named, and only for
plain integrals of evenly spaced float32 samples.

In SciPy's five, times are counted in their own unit, so an `x` of `datetime64[s]` gives seconds. A
masked element is never integrated.

A few inputs that SciPy accepts and the library does not are passed to SciPy itself. They are other
subclasses of arrays, long doubles, objects, and a request for `romb`'s table. An `x` that is not
finite, or that repeats or turns back under Simpson's rule, also goes to SciPy, with a warning.
Narrow types are first widened to float64.
"""

from ._integrate_arrays import cumulative_simpson, cumulative_trapezoid, romb, simpson, trapezoid
from ._integrate_files import from_file
from ._integrate_labels import labelled
from ._integrate_logs import integral
from ._integrate_options import Integral

__all__ = [
    "Integral",
    "cumulative_simpson",
    "cumulative_trapezoid",
    "from_file",
    "integral",
    "labelled",
    "romb",
    "simpson",
    "trapezoid",
]
