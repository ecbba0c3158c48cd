"""`checkmill.integrate.integral`, which has the command's abilities for arrays and Arrow tables."""

from collections.abc import Sequence
from ctypes import c_double, pointer
from typing import Any

from . import _native as c
from ._calls import ProgressFunction
from ._context import DeviceChoice
from ._float_mode import DefaultFloatMode
from ._integrate_axis import Axis, zone_of
from ._integrate_blocks import package_of
from ._integrate_options import Baseline, Integral, Missing, Rule, TimeUnit, check_step, make_job
from ._integrate_scipy import ForSciPy
from ._integrate_sources import ArraySource, TableSource
from ._values import Path


def integral(
    y: Any,
    x: Any = None,
    *,
    dx: Any = None,
    axis: int = -1,
    columns: str | Sequence[str] | None = None,
    rule: Rule = "simpson",
    missing: Missing = None,
    max_gap: Any = None,
    from_: Any = None,
    to: Any = None,
    baseline: Baseline = None,
    time_unit: TimeUnit = None,
    cumulative: bool = False,
    plot: Path | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Integral:
    """Integrates real samples that may have gaps, between limits and above a baseline.

    The keywords mean what the options of `checkmill integrate` do. Large arrays of h5py, zarr, dask
    and xarray, and Arrow's data, are read a block at a time. For a plot, and for running integrals
    by more than a plain "simpson" or "trapezoid", the blocks pass through temporary files.

    Args:
        y: The samples: an array, or an Arrow table, batch reader, dataset or Parquet file. A masked
            or null element counts as NaN.
        x: Numbers or times, 1-D or shaped like `y`. For a table, it is the name of a column.
        dx: The step if there is no `x`, as a number or a duration. It is 1 by default.
        axis: The axis of an array to integrate along.
        columns: The column of a table to integrate, or a list of them. By default, every column of
            numbers but `x`.
        rule: How to integrate. "left" suits a log that is written whenever its value changes.
        missing: What to do about a NaN: "bridge" joins its neighbours, and "omit" leaves out the
            two intervals that touch it.
        max_gap: Intervals longer than this number or duration are left out.
        from_: The x to start at. Where x holds times it is a time, or counts from the first one.
        to: The x to end at. The limits must lie within the data, and be in its order.
        baseline: "linear" subtracts the straight line between the two ends.
        time_unit: The unit that times become, which is seconds by default.
        cumulative: Whether to give the running integrals, which start at 0.
        plot: An SVG file for a picture of what was integrated, for up to 128 lines.
    """
    if x is not None and dx is not None:
        raise ValueError("give only one of x and dx")
    is_table = package_of(y) == "pyarrow" and hasattr(y, "schema")
    if columns is not None and not is_table:
        raise ValueError("columns is for Arrow's tables; for a DataFrame, use `labelled`")
    with DefaultFloatMode() as mode:
        progress = mode.in_callers_mode(progress) if callable(progress) else progress
        try:
            source = TableSource(y, x, columns) if is_table else ArraySource(y, x, axis)
            zone = zone_of(getattr(y, "schema_arrow", y.schema).field(x) if is_table and x else x)
            scale = Axis(source.first_x, dx, time_unit, zone, from_ is not None or to is not None)
            step, gap = scale.length("dx", dx), scale.length("max_gap", max_gap)
            check_step(step)
            job = make_job(rule, 0, 0 if x is not None else step or 1, missing, gap, baseline)
            job.flags = c.INTEGRAL_WARN_OF_GAP
            start, end = scale.place("from_", from_), scale.place("to", to)
            job.from_x, job.to_x = (
                None if v is None else pointer(c_double(v)) for v in (start, end)
            )
            sums = source.integrate(job, scale, cumulative, plot, device, progress)
        except ForSciPy as refusal:
            raise refusal.args[0] from None
        ends = (0, (source.samples - 1) * job.dx) if x is None else source.ends_of_x()
    span = None
    if scale.origin is None:
        span = (
            float(ends[0] if start is None else start + scale.offset),
            float(ends[1] if end is None else end + scale.offset),
        )
    values, estimates, omitted = (each[()] for each in sums[:3])
    return Integral(values, estimates, source.samples, source.names, span, omitted, sums.running)
