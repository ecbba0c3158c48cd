"""Compares checkmill.integrate with SciPy, on the inputs that SciPy takes."""

import inspect
import sys
import tracemalloc
from decimal import Decimal
from functools import partial

import numpy as np
import pytest
import scipy.integrate
from checkmill import CheckmillWarning, integrate

WITH_X = "simpson", "trapezoid", "cumulative_simpson", "cumulative_trapezoid"
ALL = (*WITH_X, "romb")
pytestmark = pytest.mark.filterwarnings("ignore:.*negative weight")


@pytest.fixture
def agrees(monkeypatch):
    """Returns a function that compares our result with SciPy's.

    SciPy cannot be imported while ours runs, so the package must compute the result itself.
    """

    def check(name, y, **arguments):
        theirs = partial(getattr(scipy.integrate, name), **arguments)
        # The cumulative_simpson of SciPy 1.15 drops the imaginary part.
        expected = theirs(y.real) + 1j * theirs(y.imag) if np.iscomplexobj(y) else theirs(y)
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "scipy.integrate", None)
            got = getattr(integrate, name)(y, **arguments)
        assert np.shape(got) == np.shape(expected)
        assert isinstance(got, np.ndarray) == (np.ndim(expected) > 0)
        assert got.dtype == (np.complex128 if np.iscomplexobj(expected) else np.float64)
        np.testing.assert_allclose(got, expected, rtol=1e-11, atol=1e-11)

    return check


@pytest.mark.parametrize("name", ALL)
def test_the_signature_is_scipys_and_two_keywords(name):
    ours, theirs = (
        [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(module, name)).parameters.values()
        ]
        for module in (integrate, scipy.integrate)
    )
    keyword = inspect.Parameter.KEYWORD_ONLY
    assert ours == [*theirs, ("device", keyword, None), ("progress", keyword, None)]


@pytest.mark.parametrize("name", WITH_X)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 6, 101, 1000])
def test_every_axis_and_spacing(agrees, rng, name, count):
    for shape, axis in ((count,), 0), ((3, count), -1), ((count, 130), 0), ((2, count, 3), -2):
        y, x = rng.normal(size=shape), rng.uniform(1, 1.5, shape).cumsum(axis)
        agrees(name, y, axis=axis)
        agrees(name, y, dx=-0.3, axis=axis)
        agrees(name, y, x=x, dx=7, axis=axis)
        agrees(name, y, x=list(np.arange(count) ** 1.2), axis=axis)


@pytest.mark.parametrize("name", ALL)
def test_every_kind_of_array(agrees, rng, name):
    y = rng.normal(size=(9, 17))
    unaligned = np.frombuffer(b"." + y.tobytes(), offset=1).reshape(y.shape)
    for form in (
        *(y.T, y[::-1, ::-2], unaligned, y.astype(">f8"), y + 1j * y[::-1], y.tolist()),
        *((y * 100).astype(np.int64), np.broadcast_to(y[0], y.shape), range(9), y[:0]),
    ):
        agrees(name, form)
        agrees(name, form, dx=np.int16(2))
        agrees(name, form, dx=0)


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "u2", "?", "c8"])
def test_narrow_types_are_summed_in_float64(rng, dtype):
    y = rng.uniform(0, 120, 1001).astype(dtype)
    wide = y.astype(np.result_type(y, np.float64))
    assert integrate.trapezoid(y) == pytest.approx(scipy.integrate.trapezoid(wide), rel=1e-14)


def test_the_arguments_of_one_function_alone(agrees, rng):
    y, column = rng.normal(size=(4, 7)), rng.uniform(1, 2, (4, 1))
    agrees("trapezoid", np.empty((3, 0)))
    agrees("trapezoid", [])
    agrees("trapezoid", y, x=np.arange(7)[None] ** 2)
    agrees("simpson", y, x=-np.arange(7))
    agrees("cumulative_trapezoid", y, axis=0, initial=0)
    for initial in 0, 2.5, column:
        agrees("cumulative_simpson", y, initial=initial)
        agrees("cumulative_simpson", y, dx=column, initial=initial)
    agrees("cumulative_simpson", y.T, axis=0, dx=column.T, initial=column.T)


def test_doubtful_input_is_warned_of_at_the_callers_line(agrees):
    with pytest.warns(CheckmillWarning, match="2") as heard:
        agrees("simpson", [1, 2, np.nan])
    assert heard[0].filename == __file__
    with pytest.warns(CheckmillWarning):
        agrees("trapezoid", [0, 1, 0, -1, 0], x=[1, 0, -1, 0, 1])


FOR_SCIPY = [
    ("trapezoid", np.ma.masked_greater(np.longdouble([1, 2, 90, 4, 5]), 10), {}),
    ("simpson", np.arange(5, dtype=np.longdouble) ** 2, {}),
    ("trapezoid", [1, 2, 4], {"dx": [[1, 3], [2, 5]]}),
    ("trapezoid", [1j, 2, 4], {"x": [0, 1j, 1 + 1j]}),
    ("cumulative_trapezoid", np.array([1.0, 2, 4], object), {}),
    ("simpson", np.ones((1, 3)), {"x": [[0, 1, 2], [0, 2, 4]]}),
    ("romb", [1, 2, 4], {"show": True}),
]


@pytest.mark.parametrize(("name", "y", "arguments"), FOR_SCIPY)
def test_scipy_gets_what_the_library_cannot_take(monkeypatch, name, y, arguments):
    ours, theirs = (getattr(module, name) for module in (integrate, scipy.integrate))
    assert np.array_equal(ours(y, **arguments), theirs(y, **arguments))
    monkeypatch.setitem(sys.modules, "scipy.integrate", None)
    with pytest.raises((TypeError, ValueError), match="not installed"):
        ours(y, **arguments)


@pytest.mark.parametrize("x", [[0, 1, 1, 2, 3], [0, 2, 1, 3, 4], [0, 1, np.nan, 3, 4]])
def test_an_x_that_the_library_refuses_goes_to_scipy_with_its_reason(x):
    y = [1, 2, 3, 5, 8]
    with pytest.warns(CheckmillWarning, match="2.*SciPy"):
        np.testing.assert_equal(integrate.simpson(y, x), scipy.integrate.simpson(y, x=x))


@pytest.mark.parametrize(
    ("name", "y", "arguments", "words"),
    [
        ("simpson", [], {}, "no samples"),
        ("simpson", 3.0, {}, "axis"),
        ("simpson", [1, 2], {"axis": 1}, "axis 1"),
        ("simpson", [1, 2, 3], {"x": [0, 1]}, "x"),
        ("simpson", np.ones((2, 3)), {"x": np.ones((3, 3))}, "shape"),
        ("cumulative_trapezoid", np.ones((3, 4)), {"x": np.ones((3, 1))}, "length of x"),
        ("simpson", [1, 2, 3], {"x": [0, 0, 0], "device": "gpu"}, "gpu"),
        ("cumulative_trapezoid", [], {}, "At least one point is required"),
        (
            "cumulative_simpson",
            [1, 2],
            {"axis": 4},
            "`axis=4` is not valid for `y` with `y.ndim=1`",
        ),
        ("cumulative_simpson", [1, 2], {"x": [1]}, "shape of `x` must be the same as `y` or 1-D"),
        ("romb", [1, 2, 3, 4], {}, "2\\^k"),
        ("cumulative_trapezoid", [1, 2], {"initial": 1}, "`initial`"),
        ("cumulative_simpson", [1, 2, 3], {"initial": [1, 2]}, "`initial` must either be a scalar"),
        ("cumulative_simpson", [1, 2, 3], {"x": [0, 1, 1]}, "increasing"),
    ],
)
def test_bad_input(name, y, arguments, words):
    with pytest.raises(ValueError, match=words):
        getattr(integrate, name)(y, **arguments)


def test_what_is_no_number_is_refused():
    for y in ["a", "b", "c"], [Decimal(1), Decimal(2), Decimal(3)], [None] * 3:
        with pytest.raises(TypeError):
            integrate.trapezoid(y)


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **how):
        return self.array.__dlpack__(**how)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_samples_are_not_copied(tmp_path):
    y = np.ones((1025, 1025), np.float32)
    np.save(tmp_path / "y.npy", y)
    mapped = np.load(tmp_path / "y.npy", mmap_mode="r")
    for form in y, y.T, y[::-1], mapped, memoryview(y), OnlyDLPack(y), y.astype("c8"):
        tracemalloc.start()
        values = integrate.simpson(form)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < y.nbytes / 20
        assert (values == 1024).all()
