"""Applies the trapezoid rule to each interval separately, for masked arrays and a varying dx."""

import numpy as np

from ._integrate_library import Job, integrate_plain, readable
from ._integrate_operands import Operand, Samples


def along_last(array: Samples, axis: int) -> Samples:
    """Moves `axis` to the end. A 1-D x already lies along that axis, so it stays as it is."""
    return array if array.ndim == 1 else np.moveaxis(array, axis, -1)


def steps_between(x: Samples) -> Samples:
    """Returns the steps of `x` as float64. A step between integers is rounded only once."""
    before, after = x[..., :-1], x[..., 1:]
    if x.dtype.kind == "f":
        return np.asarray(np.subtract(after, before, dtype=np.float64))
    sizes = np.maximum(before, after).astype(np.uint64) - np.minimum(before, after).astype(
        np.uint64
    )
    return np.where(after < before, -1.0, 1.0) * sizes.astype(np.float64)


def in_float64(y: Samples) -> Samples:
    readable("y", y.real)
    return np.asarray(y, np.complex128 if y.dtype.kind == "c" else np.float64)


def add_areas(job: Job, areas: Samples, first_samples: Samples) -> Samples:
    """Has the library sum the intervals' areas.

    Their sum equals the trapezoid integral of the areas with a 0 added at each end.
    """
    padded = np.zeros((*areas.shape[:-1], areas.shape[-1] + 2), areas.dtype)
    padded[..., 1:-1] = areas
    # Each area is at the index of the sample that ends its interval, so that the library's warning
    # about a NaN or an infinity names the right sample. The first sample ends no interval. If it
    # made the first area non-finite, that area is copied to index 0 for the same reason.
    is_spoilt = ~np.isfinite(first_samples) & ~np.isfinite(padded[..., 1])
    padded[..., 0] = np.where(is_spoilt, padded[..., 1], 0)
    result = integrate_plain(job, np.moveaxis(padded, -1, job.axis), None, 1)
    if not job.is_running:
        return result
    running = np.moveaxis(result, job.axis, -1)[..., :-1]
    with np.errstate(all="ignore"):
        running[..., 1:] += 0.5 * areas  # The rule has counted only half of the latest area.
    return np.moveaxis(running, -1, job.axis)


def integrate_intervals(job: Job, y: Operand, x: Operand | None, dx: Operand | None) -> Samples:
    """Integrates by the trapezoid rule, leaving out each interval that touches a masked element.

    NumPy's `trapezoid` does the same. Exactly one of `x` and `dx` is given. `x` is 1-D or shaped
    like `y`, and `dx` has an element for each interval. An integral is masked if its line has no
    interval left. A running integral is masked at the end of each interval that was left out.
    """
    samples = along_last(in_float64(y.values), job.axis)
    masks = [along_last(o.mask, job.axis) for o in (y, x) if o is not None and o.mask is not None]
    gaps = [mask[..., :-1] | mask[..., 1:] for mask in masks]
    # NumPy's warnings are not wanted. Masked elements may hold anything, and the library itself
    # warns about the others.
    with np.errstate(all="ignore"):
        if x is not None:
            steps = steps_between(along_last(x.values, job.axis))
        else:
            assert dx is not None
            steps = along_last(dx.values, job.axis)
            if dx.mask is not None:
                gaps.append(along_last(dx.mask, job.axis))
        areas = steps * (0.5 * samples[..., :-1] + 0.5 * samples[..., 1:])
    is_left_out = np.zeros(areas.shape, bool)
    for gap in gaps:
        is_left_out |= gap
    areas[is_left_out] = 0
    result = add_areas(job, areas, samples[..., 0])
    if not gaps:
        return result
    if not job.is_running:
        return np.ma.array(result, mask=is_left_out.all(axis=-1))
    ends = np.insert(is_left_out, 0, False, axis=-1)
    return np.ma.array(result, mask=np.moveaxis(ends, -1, job.axis))
