"""Tests the rules of integration against exact arithmetic, and for mistakes that others make."""

from fractions import Fraction

import exact
import numpy as np
import pytest
from scipy import integrate

BOUND = Fraction(1, 10**14)
COUNTS = {
    "simpson": [1, 2, 3, 4, 5, 6, 9, 34, 35, 200],
    "simpson13": [3, 5, 7, 101],
    "simpson38": [4, 7, 13, 100],
    "trapezoid": [1, 2, 3, 18, 200],
    "romberg": [2, 3, 5, 17, 257],
}
TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def draw(rng, count, kind=None):
    kind = np.dtype(kind or rng.choice(TYPES))
    if kind.kind == "f":
        reach = {2: 3, 4: 20, 8: 100}[kind.itemsize] * rng.random()
        return (rng.standard_normal(count) * 10 ** rng.uniform(-reach, reach, count)).astype(kind)
    return rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, count, kind, endpoint=True)


def draw_x(rng, count):
    x = np.cumsum(10 ** rng.uniform(-1, rng.choice([-0.9, 2]), count)) * 10 ** rng.uniform(-30, 30)
    return x * rng.choice([-1, 1])


def assert_near(got, value, magnitude):
    assert abs(Fraction(got) - value) <= BOUND * magnitude


@pytest.mark.parametrize("lines", [1, 130])
@pytest.mark.parametrize("rule", COUNTS)
def test_an_even_step_against_exact_arithmetic(checkmill, rng, rule, lines):
    for count in COUNTS[rule]:
        y, dx = draw(rng, count), float(draw_x(rng, 1)[0])
        path = checkmill.save("y.npy", np.tile(y, (lines, 1)))
        got = checkmill.json("integrate", path, "--rule", rule, f"--dx={dx!r}")
        x, y = [i * Fraction(dx) for i in range(count)], exact.fractions(y)
        value, magnitude = exact.integral(rule, x, y)
        assert_near(got["value"][-1], value, magnitude)

        panel = {"trapezoid": 1, "romberg": 1, "simpson38": 3}.get(rule, 2)
        assert ("error_estimate" in got) == (count > 1 and (count - 1) % (2 * panel) == 0)
        if "error_estimate" in got:
            coarse, more = exact.integral(rule, x[::2], y[::2])
            divisor = {"trapezoid": 3, "romberg": 1}.get(rule, 15)
            assert_near(got["error_estimate"][-1], abs(value - coarse) / divisor, magnitude + more)


@pytest.mark.parametrize("lines", [1, 130])
def test_romberg_has_many_levels(checkmill, rng, lines):
    y = draw(rng, 2**14 + 1, "i1")
    got = checkmill.json(
        "integrate", checkmill.save("y.npy", np.tile(y, (lines, 1))), "--rule=romberg"
    )
    assert abs(got["value"][0] - integrate.romb(y.astype(float))) <= 1e-14 * 64 * len(y)


@pytest.mark.parametrize("spacing", ["even", "uneven"])
@pytest.mark.parametrize("rule", ["simpson", "trapezoid"])
def test_running_integrals_against_exact_arithmetic(checkmill, rng, rule, spacing):
    for count in COUNTS[rule] * 2:
        y, x = draw(rng, count), draw_x(rng, count)
        if spacing == "even":
            step, x = (f"--dx={float(x[0])!r}",), [i * Fraction(x[0]) for i in range(count)]
        else:
            step, x = ("--x-file", checkmill.save("x.npy", x)), exact.fractions(x)
        command = "integrate", checkmill.save("y.npy", y), "--rule", rule, *step
        got = checkmill.json(*command, "--cumulative", "running.npy")
        running = checkmill.load("running.npy")
        assert running.dtype == "f8"
        assert running[-1] == got["value"]
        for ours, truth in zip(running, exact.running(rule, x, exact.fractions(y)), strict=True):
            assert_near(ours, *truth)
        if spacing == "uneven":
            assert "error_estimate" not in got
            assert checkmill.json(*command) == got


def test_the_first_negative_weight_is_named(checkmill, rng):
    warned = 0
    for count in [3, 4, 5, 6, 7, 8] * 8:
        x = np.cumsum(rng.uniform(1, 6, count)) * rng.choice([-1, 1])
        weights = exact.weights("simpson", exact.fractions(x))
        negative = [i for i, weight in enumerate(weights) if weight * Fraction(x[0]) < 0]
        _, err = checkmill.run("integrate", checkmill.save("x.npy", x), "--x-file", "x.npy")
        assert (
            f"sample {negative[0]} (counting from 0) gets a negative" in err
            if negative
            else err == ""
        )
        warned += bool(negative)
    assert 0 < warned < 48
    assert (
        checkmill.run(
            "integrate", checkmill.save("x.npy", np.array([0, 0.3, 0.9])), "--x-file", "x.npy"
        )[1]
        == ""
    )


def test_the_estimate_is_near_the_true_error(checkmill):
    path = checkmill.save("y.npy", np.exp(np.linspace(0, 1, 25)))
    for rule in ("simpson", "simpson38", "trapezoid"):
        got = checkmill.json("integrate", path, "--rule", rule, "--dx", 1 / 24)
        assert got["error_estimate"] == pytest.approx(abs(got["value"] - np.expm1(1)), rel=0.02)


def test_a_long_float32_running_integral_does_not_stall(checkmill):
    path = checkmill.save("y.f32", np.ones(2**25 + 1, "f4").tobytes())
    got = checkmill.json("integrate", path, "--rule", "trapezoid", "--cumulative", "/dev/null")
    assert got["value"] == 2**25


def test_long_sums_lose_nothing_down_any_axis(checkmill):
    y = np.full((1_000_001, 2), 0.1, "f4")
    command = "integrate", checkmill.save("y.npy", y), "--axis", 0, "--cumulative", "running.npy"
    checkmill.run(*command)
    expected = np.arange(len(y)) * float(y[0, 0])
    np.testing.assert_allclose(checkmill.load("running.npy")[:, 1], expected, rtol=2e-15)


@pytest.mark.parametrize("kind", TYPES)
def test_the_largest_samples_neither_wrap_nor_overflow(checkmill, kind):
    largest = (np.finfo if kind[0] == "f" else np.iinfo)(kind).max
    path = checkmill.save("y.npy", np.full(5, largest, kind))
    x = checkmill.save("x.npy", np.arange(5) / 8)
    for rule in ("simpson", "trapezoid"):
        for options in (("--dx", 0.125), ("--dx", 0.125, "--cumulative", "r.npy"), ("--x-file", x)):
            got = checkmill.json("integrate", path, "--rule", rule, *options)["value"]
            assert got == pytest.approx(float(largest) / 2, rel=1e-15)
    assert (
        checkmill.json("integrate", path, "--rule=romberg", "--dx=0.125")["value"]
        == float(largest) / 2
    )


def test_int16_neighbours_do_not_wrap(checkmill):
    path = checkmill.save("y.npy", np.array([30000, 30000], "i2"))
    for rule in ("simpson", "trapezoid", "romberg"):
        assert checkmill.run("integrate", path, "--rule", rule)[0] == "30000\n"


@pytest.mark.parametrize(
    "x",
    [
        np.array([-128, 0, 127], "i1"),
        np.array([200, 100, 0], "u1"),
        np.array([1, 2, 4], "i8") + 1_700_000_000_000_000_000,
        np.array([-(2**63), 0, 2**63 - 1], ">i8"),
        np.array([2**64 - 1, 2**64 - 3, 2**64 - 6], "u8"),
    ],
    ids=lambda x: x.dtype.str,
)
def test_steps_between_integers_are_exact(checkmill, x):
    command = (
        "integrate",
        checkmill.save("y.npy", np.ones(3)),
        "--x-file",
        checkmill.save("x.npy", x),
    )
    assert checkmill.json(*command)["value"] == pytest.approx(int(x[-1]) - int(x[0]), rel=1e-15)


@pytest.mark.parametrize(
    ("x", "place"),
    [([1, 3, 2], 2), ([0, 0, 1], 1), ([5, 5], 1), ([3, 2, 1, 1], 3), ([0, 1, 2, 1, 0], 3)],
)
def test_simpson_refuses_an_unordered_x_and_trapezoid_warns(checkmill, x, place):
    y = np.arange(len(x)) ** 2.0
    command = (
        "integrate",
        checkmill.save("y.npy", y),
        "--x-file",
        checkmill.save("x.npy", np.array(x)),
    )
    for more in ((), ("--cumulative", "running.npy")):
        assert f"x.npy: sample {place} " in checkmill.refuses(*command, *more)
    out, err = checkmill.run(*command, "--rule", "trapezoid")
    assert float(out) == integrate.trapezoid(y, x)
    assert f"warning: x.npy: sample {place} " in err


@pytest.mark.parametrize("place", [511, 512, 513, 32767, 32768, 32769, 70_000])
def test_a_turn_is_found_at_any_boundary(checkmill, place):
    x = -np.abs(np.arange(70_001.0) - (place - 1))
    assert f"sample {place} " in checkmill.refuses(
        "integrate", checkmill.save("x.npy", x), "--x-file", "x.npy"
    )


@pytest.mark.parametrize("rule", ["simpson", "trapezoid"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_x_must_be_finite(checkmill, rule, bad):
    for count, place in ((1, 0), (2, 1), (5, 0), (5, 2), (6, 5)):
        x = np.arange(float(count))
        x[place] = bad
        message = checkmill.refuses(
            "integrate",
            checkmill.save("y.npy", np.ones(count)),
            "--x-file",
            checkmill.save("x.npy", x),
            "--rule",
            rule,
        )
        assert f"sample {place} (counting from 0) has an x that is NaN" in message


@pytest.mark.parametrize("more", [(), ("--cumulative", "running.npy")])
def test_a_lone_infinity_gives_an_infinity(checkmill, more):
    for count, place in [(n, i) for n in (2, 5, 6) for i in range(n)]:
        y = np.ones(count)
        y[place] = -np.inf
        out, err = checkmill.run("integrate", checkmill.save("y.npy", y), *more)
        assert out == "-inf\n"
        assert f"sample {place} " in err


@pytest.mark.parametrize("lines", [1, 130])
def test_very_uneven_steps_cost_smooth_samples_no_digits(checkmill, rng, lines):
    x = np.cumsum(10 ** rng.uniform(-7, -2, 600))
    y = 2 + np.cos(x)
    options = "--x-file", checkmill.save("x.npy", x), "--cumulative", "running.npy"
    checkmill.run("integrate", checkmill.save("y.npy", np.tile(y, (lines, 1))), *options)
    truths = exact.running("simpson", exact.fractions(x), exact.fractions(y))
    for ours, (value, _) in zip(checkmill.load("running.npy")[-1], truths, strict=True):
        assert abs(Fraction(ours) - value) <= 2e-15 * value
    y[301] = np.inf  # It is the middle of a panel, and so has a positive weight.
    options = checkmill.save("y.npy", y), "--x-file", "x.npy"
    assert checkmill.json("integrate", *options)["value"] == "inf"
