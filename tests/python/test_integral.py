"""Tests `integral` and `labelled`, and the reading of arrays that are stored in chunks."""

import itertools
import tracemalloc
from datetime import datetime, timedelta
from functools import partial

import dask.array
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xarray as xr
import zarr
from checkmill import CheckmillWarning, _integrate_arrays, _integrate_blocks, integrate
from checkmill.integrate import integral, labelled

pytestmark = pytest.mark.filterwarnings("error::checkmill.CheckmillWarning")
HOURS = pd.date_range("2024-03-31", periods=5, freq="h", tz="UTC")
FIVE = "trapezoid", "simpson", "romb", "cumulative_trapezoid", "cumulative_simpson"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(_integrate_blocks, "BLOCK_SAMPLES", 200)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 101, 1025, 5000])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_a_short_call_has_the_bits_of_the_general_one(rng, count, dtype):
    y = (rng.standard_normal(2 * count) * 100).astype(dtype)[::2]
    spacings = {"dx": 0.3}, {"x": np.cumsum(rng.uniform(1, 2, count))}, {"x": np.arange(count)}
    for function in (getattr(integrate, name) for name in FIVE if name != "romb"):
        for spacing in spacings:
            short, general = function(y, **spacing), function(y, **spacing, progress=id)
            assert type(short) is type(general)
            assert np.array_equal(short, general)


@pytest.mark.parametrize("shape", [(3, 11), (1, 2), (130, 5), (2, 5, 3), (4, 400)])
def test_a_small_array_takes_the_short_call_along_any_axis(rng, monkeypatch, shape):
    y = rng.standard_normal(shape)
    for axis in range(-1, len(shape)):
        x = np.cumsum(rng.uniform(1, 2, shape), axis)
        spacings = {"dx": 0.3}, {"x": x}, {"x": range(shape[axis])}
        for name, spacing in itertools.product(set(FIVE) - {"romb"}, spacings):
            function = partial(getattr(integrate, name), **spacing, axis=axis)
            general = function(y, progress=id)
            forms = [y.tolist(), pd.DataFrame(y)] if y.ndim == 2 else []
            with monkeypatch.context() as patch:
                patch.delattr(_integrate_arrays, "operand")  # The general path needs it.
                for form in y, np.asfortranarray(y), *forms:
                    assert np.array_equal(function(form), general)


def test_a_short_call_leaves_masks_and_bad_samples_to_the_general_one():
    assert integrate.trapezoid([[1, 1, 1], np.ma.array([1, 1, 9], mask=[0, 0, 1])])[1] == 1
    for y in [[1, 1], [1, np.nan], [1, 1]], pd.Series([1, None], dtype="Float64"):
        with pytest.warns(CheckmillWarning, match="NaN"):
            assert np.isnan(integrate.trapezoid(y)).sum() == 1


@pytest.mark.parametrize("kind", ["f8", "f4", "i8"])
@pytest.mark.parametrize("row", [1, 40, 1500, 4999])
@pytest.mark.usefixtures("small_blocks")
def test_a_gap_is_warned_of_once(tmp_path, kind, row):
    x, y = (np.arange(5000) + 99 * (np.arange(5000) >= row)).astype(kind), np.ones((5000, 2))
    how = {"axis": 0, "rule": "trapezoid"}
    words = f"^[^/]*a gap of 100, where the usual step is 1, ends at sample {row} "
    for source, more in (
        (y, {}),
        (y, {"plot": tmp_path / "p"}),
        (zarr.array(y, chunks=(999, 1)), {}),
    ):
        with pytest.warns(CheckmillWarning, match=words) as caught:
            assert integral(source, x, **how, **more).value.tolist() == [5098] * 2
        assert len(caught) == 1
    assert integral(y, x, max_gap=5, **how).value[0] == 4998
    assert (
        integral(y, x, **how, **({"to": 30} if row > 1 else {"from_": 101, "to": 131})).value[0]
        == 30
    )
    assert integrate.trapezoid(y, x, axis=0)[0] == 5098


@pytest.mark.parametrize(
    "x",
    [
        HOURS,
        HOURS.tz_localize(None).to_numpy().astype("M8[m]"),
        pd.Series(HOURS - HOURS[0]),
        [datetime(2024, 3, 31, hour) for hour in range(5)],
    ],
)
def test_times_of_any_kind_become_the_unit(x):
    watts = [2, 2, np.nan, 4, 4]
    got = integral(watts, x, rule="left", missing="bridge", time_unit="h", from_=0.5, to=x[4])
    assert (got.value, got.span) == (9, None)
    got = integral(watts, x, missing="bridge", max_gap=timedelta(minutes=90))
    assert (got.value, got.omitted) == (6 * 3600, 7200)


def test_a_mask_is_missing_and_bad_arguments_are_named(tmp_path):
    y = np.ma.array([1, 1, 9, 1], mask=[0, 0, 1, 0])
    got = integral(y, dx=timedelta(minutes=2), time_unit="min", missing="omit", plot=tmp_path / "p")
    assert got.value == 2
    assert "integral 2," in (tmp_path / "p").read_text()
    with pytest.warns(CheckmillWarning, match="sample 2"):
        assert np.isnan(integral(y).value)
    bad = {"time_unit": "h"}, {"dx": 0}, {"max_gap": 0}, {"missing": "skip"}, {"to": 7}
    for options, words in zip(
        bad, ["time_unit", "dx", "max_gap", "bridge", "outside"], strict=True
    ):
        with pytest.raises(ValueError, match=words):
            integral([1, 2], **options)


def test_the_warning_of_a_negative_weight_gives_both_values():
    y, x = np.array([[0, 1, 2], [0, 0, 10]]), np.array([[0, 1, 2], [0, 1, 1.001]])
    with pytest.warns(CheckmillWarning, match="trapezoid rule 0.005,") as caught:
        values = integrate.simpson(y, x)
    assert f"Simpson's rule gives {values[1]:.10g}" in str(caught[0].message)


def test_pandas_objects_keep_their_labels():
    frame = pd.DataFrame({"a": 1.0, "note": "x", "b": pd.array([2, None, 2, 2, 2])}, HOURS)
    how = {"time_unit": "h", "missing": "omit"}
    assert labelled(frame, **how).to_dict() == {"a": 4, "b": 4}
    assert labelled(frame.reset_index(names="t"), "t", **how).to_dict() == {"a": 4, "b": 4}
    assert labelled(frame["b"], **how) == 4
    running = labelled(frame["a"], cumulative=True, **how)
    pd.testing.assert_series_equal(running, pd.Series(np.arange(5.0), HOURS, name="a"))
    assert labelled(frame, cumulative=True, **how)["b"].tolist() == [0, 0, 0, 2, 4]


def test_xarray_objects_keep_their_labels(rng):
    coordinates = {"site": ["a", "b"], "depth": ("level", [0.0, 1, 3])}
    array = xr.DataArray(rng.random((3, 2)), coordinates, ("level", "site"), "salt")
    xr.testing.assert_allclose(labelled(array, "depth", rule="trapezoid"), array.integrate("depth"))
    running = labelled(array.to_dataset(), "depth", rule="trapezoid", cumulative=True)
    xr.testing.assert_allclose(running["salt"], array.cumulative_integrate("depth"))
    with pytest.raises(ValueError, match="over"):
        labelled(array)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_chunked_arrays_give_the_values_of_loaded_ones(rng, tmp_path, axis):
    y, chunks = rng.random((5, 17, 9)), (3, 8, 9)
    x = np.cumsum(rng.uniform(1, 2, y.shape), axis)
    with h5py.File(tmp_path / "y.h5", "w") as file:
        stored = file.create_dataset("y", data=y, chunks=chunks)
        for source in stored, zarr.array(y, chunks=chunks), dask.array.from_array(y, chunks):
            got = integrate.simpson(source, x, axis=axis)
            np.testing.assert_allclose(got, integrate.simpson(y, x, axis=axis), rtol=1e-14)
        for function in (getattr(integrate, name) for name in FIVE):
            np.testing.assert_allclose(function(stored, axis=axis), function(y, axis=axis), 1e-14)
        how = {"axis": axis, "rule": "right", "max_gap": 1.8, "baseline": "linear"}
        got, expected = (
            integral(stored, file.create_dataset("x", data=x), **how),
            integral(y, x, **how),
        )
    assert np.array_equal(got.value, expected.value)
    assert np.array_equal(got.omitted, expected.omitted)
    assert got.span == expected.span


def test_a_large_dataset_is_never_loaded_whole(tmp_path):
    with h5py.File(tmp_path / "y.h5", "w") as file:
        stored = file.create_dataset("y", (2**25 + 1,), "f8", chunks=(2**17,), fillvalue=0.5)
        tracemalloc.start()
        try:
            assert integrate.simpson(stored) == integral(stored).value == 2**24
            assert tracemalloc.get_traced_memory()[1] < stored.nbytes / 4
        finally:
            tracemalloc.stop()


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("shape", "chunks", "axis"),
    [((900,), (70,), 0), ((300, 3), (50, 3), 0), ((3, 300), (1, 80), 1), ((400, 9), (200, 4), 1)],
)
def test_plots_and_running_integrals_read_only_blocks(
    rng, tmp_path, monkeypatch, shape, chunks, axis
):
    y, x = rng.random(shape), np.cumsum(rng.uniform(1, 2, shape), axis)
    y[rng.random(shape) < 0.03] = np.nan
    how = {
        "axis": axis,
        "missing": "omit",
        "baseline": "linear",
        "from_": 2.5,
        "cumulative": True,
    }
    expected = integral(y, x, **how)
    plots = [tmp_path / "whole.svg", tmp_path / "blocks.svg"] if len(y) < 400 or axis == 0 else []
    monkeypatch.setattr(zarr.Array, "__array__", None)  # Loading it whole would fail.
    stored = zarr.array(y, chunks=chunks), zarr.array(x, chunks=chunks)
    for plot in None, *plots[1:]:
        got = integral(*stored, **how, plot=plot)
        assert np.array_equal(got.running, expected.running)
        assert np.array_equal(got.value, expected.value)
    if plots:
        integral(y, x, **how, plot=plots[0])
        assert plots[0].read_text() == plots[1].read_text()
    else:
        with pytest.raises(ValueError, match="up to 128 lines"):
            integral(*stored, **how, plot=tmp_path / "p")


@pytest.mark.usefixtures("small_blocks")
def test_arrow_data_are_read_in_batches(tmp_path):
    times = np.arange(1001).astype("M8[s]")
    table = pa.table({"t": times, "W": [2] * 500 + [None] + [2] * 500, "id": ["a"] * 1001})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet", row_group_size=300)
    for source in table, table.to_reader(77), pyarrow.parquet.ParquetFile(tmp_path / "t.parquet"):
        got = integral(source, "t", missing="omit")
        assert (got.columns, got.value.tolist(), got.samples) == (("W",), [1996], 1001)
    assert integral(table, columns="W", missing="bridge").value == 2000
    assert integral(
        table["W"], table["t"], missing="bridge", time_unit="min"
    ).value == pytest.approx(2000 / 60)
    got = integral(
        table.to_reader(77), "t", columns="W", missing="omit", cumulative=True, plot=tmp_path / "p"
    )
    assert got.running.tolist() == [*range(0, 1000, 2), 998, *range(998, 1998, 2)]
    assert "integral 1996," in (tmp_path / "p").read_text()
    assert integrate.trapezoid(pa.chunked_array([[1.0] * 300] * 3)) == 899


def test_a_limit_and_x_must_agree_in_having_a_zone():
    hours = pd.date_range("2024-05-01", periods=25, freq="h", tz="Europe/Berlin")
    series, options = pd.Series(np.arange(25.0), hours), {"rule": "trapezoid", "time_unit": "h"}
    assert labelled(series, from_="2024-05-01 08:00+02:00", to=hours[10], **options) == 18
    table = pa.table({"t": pa.array(hours), "y": series.to_numpy()})
    for y, x in (series, hours), (series, list(hours.to_pydatetime())), (table, "t"):
        with pytest.raises(ValueError, match="Europe/Berlin"):
            integral(y, x, from_="2024-05-01 08:00", **options)
    with pytest.raises(ValueError, match="x has none"):
        labelled(series.tz_localize(None), from_=hours[8], **options)


@pytest.mark.parametrize("kind", [np.int64, np.uint64])
def test_limits_on_large_integers_are_exact(kind):
    first = 1_700_000_000_000_000_077
    x = (first + np.arange(5)).astype(kind)
    assert integral(np.ones(5), x, from_=first + 1, to=first + 3).value == 2
    assert integral(np.ones(5), x[::-1], to=first + 3).value == -1
