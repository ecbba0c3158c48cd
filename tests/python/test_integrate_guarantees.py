"""Tests that unusual inputs keep the guarantees of plain arrays.

Those inputs are times, masked arrays, arrays for dx, and the ones that are passed to SciPy.
"""

import copy
import pickle
import sys
from datetime import date, datetime, timedelta, timezone, tzinfo
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.integrate
from checkmill import CheckmillWarning, integrate

WITH_X = "simpson", "trapezoid", "cumulative_simpson", "cumulative_trapezoid"
ALL = (*WITH_X, "romb")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def without_scipy(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.integrate", None)


def total(name, y, **arguments):
    """The integral over the whole of the last axis."""
    result = getattr(integrate, name)(y, **arguments)
    return result[..., -1] if name.startswith("cumulative") else result


class Zoned:
    """Imitates a pandas Series of times with a zone, as far as the package uses one."""

    dtype = SimpleNamespace(tz="Europe/Paris", unit="s")

    def __array__(self, dtype=None, copy=None):
        assert dtype is not None, "pandas would make an object of each time"
        return np.arange(0, 15, 3).astype(dtype)


def timestamp(seconds, zone=timezone.utc):
    """Imitates a pandas Timestamp, as far as the package uses one."""
    return SimpleNamespace(tzinfo=zone, to_datetime64=lambda: np.datetime64(seconds, "s"))


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("name", WITH_X)
def test_times_count_in_their_own_unit(name):
    y, ticks = np.full(5, 2.4), np.arange(0, 15, 3)
    late = (ticks + 2**62).astype("M8[ns]")
    forms = (
        late,
        ticks.astype(">M8[D]"),
        ticks.astype("m8[h]"),
        Zoned(),
        [*map(timestamp, ticks.tolist())],
    )
    for x in forms:
        assert total(name, y, x=x) == pytest.approx(28.8, rel=1e-15)
    assert total(name, y, dx=np.timedelta64(3, "m")) == pytest.approx(28.8, rel=1e-15)
    assert total(name, np.full(5, 3, "m8[s]"), dx=0.1) == pytest.approx(1.2, rel=1e-15)
    hours = np.arange(25).astype("M8[h]").astype("M8[ns]")
    assert total(name, np.full(25, 250_000), x=hours) == pytest.approx(250_000 * 86_400e9)
    late[2] = "NaT"
    with pytest.raises(ValueError, match=r"NaT at \[2\]"):
        total(name, y, x=late)
    with pytest.raises(TypeError, match="zone"):
        total(name, y[:2], x=[timestamp(0), timestamp(1, None)])


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("name", WITH_X)
def test_pythons_own_times_count_microseconds_or_days(name):
    y, steps = np.full(5, 2.4), [timedelta(seconds=count) for count in range(5)]
    for x in steps, [datetime(2024, 3, 1) + step for step in steps]:
        assert total(name, y, x=x) == pytest.approx(9.6e6)
    assert total(name, y, dx=steps[1]) == pytest.approx(9.6e6)
    assert total(name, y, x=[date(2024, 3, day) for day in range(1, 6)]) == pytest.approx(9.6)


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_an_integral_over_times_serves_where_scipys_timedelta_did(unit):
    hour, start = np.timedelta64(1, "h"), np.datetime64("2024-03-01T00", unit)
    y, x = np.full(5, 2.5), start + np.arange(5) * hour
    uses = (
        lambda result: result / hour,
        lambda result: hour / result,
        lambda result: result // (3 * hour),
        lambda result: -abs(2 * result / 100) / hour,
        lambda result: (result + result - hour) / hour,
        lambda result: (hour + result) / hour,
        lambda result: sum([result, result]) / hour,
        lambda result: result.astype("m8[m]").astype(float),
        lambda result: result.astype(float),
        lambda result: (result > 9 * hour) & (11 * hour > result) & (result == 10 * hour),
        lambda result: (start + result - start) / hour,
        lambda result: pickle.loads(pickle.dumps(result)) / hour,
        lambda result: copy.deepcopy(result) / hour,
    )
    for name, arguments in (
        ("trapezoid", {"y": y, "x": x}),
        ("trapezoid", {"y": np.stack([y, 2 * y]), "x": x - start}),
        ("trapezoid", {"y": y, "dx": np.diff(x)}),
        ("cumulative_trapezoid", {"y": y, "x": x}),
        ("simpson", {"y": y, "dx": x[1] - start}),
        ("romb", {"y": x - start}),
    ):
        ours, theirs = (getattr(each, name)(**arguments) for each in (integrate, scipy.integrate))
        for use in uses:
            np.testing.assert_allclose(use(ours), use(theirs), rtol=1e-14)
            assert np.shape(use(ours)) == np.shape(use(theirs))


def test_an_integral_over_times_keeps_what_a_timedelta_would_lose():
    hour, y = np.timedelta64(1, "h"), np.full(5, 2.4)
    running = integrate.cumulative_trapezoid(y, np.arange(5).astype("M8[h]"))
    assert [each.total_seconds() for each in running[2:]] == pytest.approx([25_920, 34_560])
    assert running[-1] / timedelta(minutes=1) == pytest.approx(576)
    assert running.sum() / hour == pytest.approx(24)
    assert type(running / hour) is np.ndarray
    assert integrate.trapezoid(running) == pytest.approx(18)
    running *= 10
    assert (running / hour).tolist() == pytest.approx([24, 48, 72, 96])
    large = integrate.trapezoid(y * 1e9, np.arange(5).astype("M8[h]").astype("M8[ns]"))
    assert large / hour == pytest.approx(9.6e9)
    assert (large + running[0]) / hour == pytest.approx(9.6e9 + 24, abs=1e-3)
    with pytest.raises(OverflowError):
        large.astype("m8[ns]")
    assert type(integrate.simpson(y, np.arange(5).astype("M8[h]"))) is np.float64


def test_pythons_own_times_follow_a_change_of_the_clocks():
    class GoesForward(tzinfo):
        def utcoffset(self, time):
            return timedelta(hours=time.hour >= 3)

    zone = GoesForward()
    x = [datetime(2024, 3, 31, hour, tzinfo=zone) for hour in (1, 3)]
    assert integrate.cumulative_trapezoid([1, 1], x)[0] == timedelta(hours=1)


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("name", ALL)
def test_an_empty_mask_changes_nothing(name):
    y = np.full((2, 9), 20_000, "i2")
    for masked in np.ma.array(y), np.ma.array(y, mask=False):
        assert total(name, masked, dx=np.ma.array(2)).tolist() == [320_000] * 2


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("kind", ["i2", "f4", "c16"])
def test_the_trapezoid_rule_leaves_out_what_touches_a_mask(rng, axis, kind):
    shape = 5, 6, 7
    y = np.ma.array(rng.uniform(2e4, 3e4, shape).astype(kind), mask=rng.random(shape) < 0.3)
    if kind != "i2":
        y.data[y.mask] = np.nan
    wide = y.astype(np.result_type(y, np.float64))
    x = np.ma.array(rng.integers(1, 30, shape).cumsum(axis), mask=rng.random(shape) < 0.1)
    line = np.ma.masked_equal(np.arange(shape[axis])[::-1] ** 2, 4)
    for spacing in {"dx": 0.3}, {"x": x}, {"x": line}, {"x": x.data}:
        expected = np.trapezoid(wide, axis=axis, **spacing)
        if "x" in spacing:  # Their steps are exact although float64 cannot hold them.
            spacing = {"x": spacing["x"].astype("u8") + np.uint64(2**63)}
        got = integrate.trapezoid(y, axis=axis, **spacing)
        assert got.mask.tolist() == expected.mask.tolist()
        np.testing.assert_allclose(got.compressed(), expected.compressed(), rtol=1e-14)
        running = integrate.cumulative_trapezoid(y, axis=axis, **spacing)
        np.testing.assert_allclose(running.data.take(-1, axis), got.filled(0), rtol=1e-14)


def test_a_running_integral_is_masked_across_a_gap():
    y = np.ma.masked_equal([3, 3, -9999, 3, 3], -9999)
    assert integrate.cumulative_trapezoid(y, initial=0).tolist() == [0, 3, None, None, 6]
    assert integrate.trapezoid([y, y]).tolist() == [6, 6]
    assert integrate.trapezoid([[y], [y]]).tolist() == [[6], [6]]
    assert integrate.trapezoid(y[1:4]) is np.ma.masked
    assert integrate.trapezoid([1, 1, 1], dx=np.ma.masked_equal([2, 7], 7)) == 2
    x = np.ma.masked_invalid(np.array([0, 1, "NaT", 5, 7], "M8[s]"))
    assert integrate.trapezoid(np.ones(5), x) == 3


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("name", ["simpson", "cumulative_simpson", "romb"])
def test_the_other_rules_mask_a_line_with_a_gap(name):
    y = np.ma.masked_equal([[3, 3, 3, 3, 3], [3, 3, -9999, 3, 3]], -9999)
    x = np.ma.masked_equal([[0, 1, 2, 3, 4], [0, 1, -1, 3, 4]], -1)
    cases = [(y, {}), (y, {"dx": np.ones((2, 1) if "cumulative" in name else 2)})]
    for samples, spacing in cases + [(np.full((2, 5), 3), {"x": x})] * (name != "romb"):
        with pytest.warns(CheckmillWarning, match=r"masked at \[1, 2\]"):
            got = total(name, samples, **spacing)
        assert got.tolist() == [pytest.approx(12), None]
        assert np.isnan(got.data[1])
    with pytest.warns(CheckmillWarning, match="masked"):
        assert np.ma.is_masked(total(name, y[1]))


def test_a_mask_that_nothing_would_heed_is_refused():
    y = np.ma.masked_equal([3, 3, -9999, 3, 3], -9999)
    for call in (
        lambda: integrate.simpson(y.astype(np.longdouble)),
        lambda: integrate.romb(y, show=True),
        lambda: integrate.simpson(y.data, dx=np.ma.masked),
        lambda: integrate.cumulative_simpson(y.data, initial=np.ma.masked),
        lambda: integrate.trapezoid(np.ones((1, 5), np.longdouble), y[None]),
    ):
        with pytest.raises(ValueError, match="masked"):
            call()


@pytest.mark.parametrize("kind", ["i2", "f4"])
@pytest.mark.parametrize(
    ("name", "axis", "shape"),
    [
        *[("trapezoid", -1, shape) for shape in ((8,), (3, 1), (3, 8))],
        *[("cumulative_trapezoid", 0, shape) for shape in ((9,), (2, 1), (1, 9))],
        ("simpson", -1, (3,)),
        ("romb", 0, (9,)),
    ],
)
def test_an_array_for_dx_is_ours(monkeypatch, rng, name, axis, shape, kind):
    y, dx = (rng.uniform(2e4, 3e4, size).astype(kind) for size in ((3, 9), shape))
    expected = getattr(scipy.integrate, name)(y.astype("f8"), dx=dx.astype("f8"), axis=axis)
    monkeypatch.setitem(sys.modules, "scipy.integrate", None)
    got = getattr(integrate, name)(y, dx=dx, axis=axis)
    assert type(got) is np.ndarray
    np.testing.assert_allclose(got, expected, rtol=1e-14)


def test_a_long_running_integral_with_an_array_for_dx_does_not_drift():
    y = np.full(200_001, 0.1, "f4")
    running = integrate.cumulative_trapezoid(y, dx=np.full(200_000, 0.1))
    np.testing.assert_allclose(running, np.arange(1, 200_001) * (0.1 * float(y[0])), rtol=1e-14)


@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_bad_sample_is_named_with_an_array_for_dx(place):
    y = np.where(np.arange(4) == place, np.inf, 1)
    with pytest.warns(CheckmillWarning, match=f"sample {place} "):
        running = integrate.cumulative_trapezoid(y, dx=[1, 2, 3], initial=0)
    assert (running[0], running[-1]) == (0, np.inf)


class Subclass(np.ndarray):
    pass


def test_what_goes_to_scipy_is_widened_first(capsys):
    y = np.full(5, 20_000, "i2")
    assert integrate.trapezoid(y.view(Subclass)) == 80_000
    assert integrate.trapezoid(np.array(list(y), object)) == 80_000
    assert integrate.trapezoid(y, dx=np.full((2, 4), 2, "i2")).tolist() == [160_000] * 2
    assert integrate.trapezoid(y, np.arange(5) * 1j) == 80_000j
    assert integrate.romb(y, show=True) == 80_000
    assert "80000" in capsys.readouterr().out
    stalls = np.array([2**25, 0, 1, 1, 1], "f4").view(Subclass)
    assert integrate.cumulative_trapezoid(stalls)[-1] == 2**24 + 2.5
    steps = np.array([0, 2, 1, 3, 4])
    for x in steps.astype("u1"), steps + 2**62, (steps + 2**62).astype("M8[ns]"):
        with pytest.warns(CheckmillWarning, match="SciPy"):
            assert integrate.simpson(y, x) == pytest.approx(80_000)


def test_rombergs_rule_refuses_a_complex_step():
    with pytest.raises(TypeError, match="complex"):
        integrate.romb(np.ones(5), dx=1j)
