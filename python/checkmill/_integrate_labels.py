"""`checkmill.integrate.labelled`, which keeps the labels of pandas' and xarray's objects."""

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from ._integrate_logs import integral


def of_pandas(data: Any, over: Hashable | None, cumulative: bool, options: dict[str, Any]) -> Any:
    pandas = sys.modules["pandas"]
    x = data.index if over is None else data[over]
    x = None if options.get("dx") is not None else x
    if data.ndim == 1:
        if over is not None:
            raise ValueError("a Series is integrated over its index; leave `over` out")
        result = integral(data, x, cumulative=cumulative, **options)
        return (
            pandas.Series(result.running, data.index, name=data.name)
            if cumulative
            else result.value
        )
    others = data if over is None else data.drop(columns=[over])
    numbers = others.select_dtypes(["number", "bool"], exclude=["timedelta"])
    samples = numbers.to_numpy(np.float64, na_value=np.nan)
    result = integral(samples, x, axis=0, cumulative=cumulative, **options)
    if cumulative:
        return pandas.DataFrame(result.running, data.index, numbers.columns)
    return pandas.Series(result.value, numbers.columns)


def of_xarray(data: Any, over: Hashable | None, cumulative: bool, options: dict[str, Any]) -> Any:
    xarray = sys.modules["xarray"]
    if over is None:
        if len(data.dims) != 1:
            raise ValueError(f"choose one of the dimensions {tuple(data.dims)} with `over`")
        (over,) = data.dims
    coordinate = data[over]
    if coordinate.ndim != 1:
        raise ValueError(f"{over!r} has {coordinate.ndim} dimensions; give a coordinate with one")
    (dimension,) = coordinate.dims
    if isinstance(data, xarray.Dataset):
        arrays = {name: each for name, each in data.items() if dimension in each.dims}
        return xarray.Dataset(
            {name: of_xarray(each, over, cumulative, options) for name, each in arrays.items()}
        )
    x = coordinate.to_index() if hasattr(coordinate.dtype, "tz") else coordinate.values
    x = None if options.get("dx") is not None else x
    result = integral(data, x, axis=data.get_axis_num(dimension), cumulative=cumulative, **options)
    # Attributes are dropped, since one such as "units" is not true of the integral.
    if cumulative:
        return xarray.DataArray(result.running, data.coords, data.dims, data.name)
    kept = {name: each for name, each in data.coords.items() if dimension not in each.dims}
    dimensions = [name for name in data.dims if name != dimension]
    return xarray.DataArray(result.value, kept, dimensions, data.name)


def labelled(
    data: Any, over: Hashable | None = None, *, cumulative: bool = False, **options: Any
) -> Any:
    """Integrates a pandas or xarray object, and gives back its labels.

    Args:
        data: A Series, DataFrame, DataArray or Dataset. Of a DataFrame, every column of numbers is
            integrated. Of a Dataset, every variable that lies along the coordinate is.
        over: The column or coordinate that is x. By default it is the index, or the only dimension.
        cumulative: Whether to give the running integrals, which have all the labels of `data`.
        options: The other keywords of `integral`, such as `rule`, `missing` and `time_unit`.

    Returns:
        A number for a Series, a Series for a DataFrame, and for xarray's objects one of the same
        kind without that dimension.
    """
    for package, function in ("pandas", of_pandas), ("xarray", of_xarray):
        if any(kind.__module__.partition(".")[0] == package for kind in type(data).__mro__):
            return function(data, over, cumulative, options)
    raise TypeError(f"data is a {type(data).__name__}; for a plain array, use `integral`")
