"""Holds gaps, limits, the baseline and the left and right rules to exact rational arithmetic."""

import os
from fractions import Fraction

import exact
import numpy as np
import pytest
from checkmill.integrate import from_file, integral

ROUNDS = 2000 if os.environ.get("CHECKMILL_FULL") else 60


def draw_job(rng):
    """Returns x, y and keywords. All x are multiples of 1/8, so that no step is rounded."""
    count, is_even = int(rng.integers(1, 14)), rng.random() < 0.3
    direction = rng.choice([-1, 1])
    steps = np.full(count, 0.75) if is_even else rng.choice([0.5, 0.75, 1, 1, 4], count)
    x = direction * (np.cumsum(steps) - steps[0]) + (0 if is_even else rng.integers(-9, 9))
    y, options = rng.standard_normal((count, 2)), {}
    if rng.random() < 0.6:
        options["missing"] = str(rng.choice(["bridge", "omit"]))
        y[rng.random(y.shape) < 0.25] = np.nan
    if rng.random() < 0.4:
        options["max_gap"] = float(rng.choice([1, 1.5, 4]))
    if rng.random() < 0.4:
        options["baseline"] = "linear"
    limits = x[0] + np.sort(rng.integers(0, 8 * abs(x[-1] - x[0]) + 1, 2)) * direction / 8
    options |= {
        k: float(v) for k, v in zip(("from_", "to"), limits, strict=True) if rng.random() < 0.5
    }
    return x, y, direction * 0.75 if is_even else None, options


def expected_of(rule, x, y, options):
    limits = (Fraction(options[key]) if key in options else None for key in ("from_", "to"))
    settings = options.get("missing"), options.get("max_gap"), *limits, "baseline" in options
    columns = [[None if np.isnan(v) else Fraction(v) for v in line] for line in y.T]
    lines = [exact.logged(rule, exact.fractions(x), line, *settings) for line in columns]
    running, omitted = zip(*lines, strict=True)
    return np.array(running, float).T, np.array(omitted, float)


@pytest.mark.filterwarnings("ignore:.*(negative weight|every interval|a gap of)")
@pytest.mark.parametrize("rule", ["simpson", "trapezoid", "left", "right"])
def test_arrays_and_files_give_the_exact_value(rule, rng, tmp_path):
    table, saved = tmp_path / "t.csv", tmp_path / "running.npy"
    for turn in range(ROUNDS):
        x, y, dx, options = draw_job(rng)
        running, omitted = expected_of(rule, x, y, options)
        how = {"rule": rule, "dx": dx, **options}
        got = integral(y, None if dx else x, axis=0, cumulative=True, **how)
        np.testing.assert_allclose(got.running, running, rtol=0, atol=1e-13, err_msg=str(how))
        np.testing.assert_allclose(got.value, running[-1], rtol=0, atol=1e-13)
        # With an even step, a limit is divided by the step, which rounds it.
        rounding = 2e-16 * abs(x[-1]) if dx and options.keys() & {"from_", "to"} else 0
        np.testing.assert_allclose(got.omitted, omitted, rtol=1e-15, atol=rounding)
        assert got.span == (options.get("from_", x[0]), options.get("to", x[-1]))

        rows = [",".join(map(repr, row)) for row in np.column_stack((x, y)).tolist()]
        table.write_text("\n".join(["x,a,b", *rows]).replace("nan", rng.choice(["", "n/a", "NaN"])))
        output = saved if turn % 5 == 0 else None
        read = from_file(table, x=None if dx else "x", y=["a", "b"], cumulative=output, **how)
        np.testing.assert_allclose(read.value, got.value, rtol=0, atol=1e-14)
        assert (read.omitted.tolist(), read.span) == (got.omitted.tolist(), got.span)
        assert output is None or np.array_equal(np.load(saved), got.running)


def test_long_columns_with_different_holes_stay_in_step(checkmill, rng):
    y = rng.random((40_000, 2))
    y[100:20_001, 0] = y[rng.random(40_000) < 0.1, 1] = np.nan
    y[0] = 1
    options = "--missing", "omit", "--baseline", "linear", "--from", 10.5
    outputs = "--cumulative", "r.npy", "--cumulative-csv", "r.csv"
    got = checkmill.json("integrate", checkmill.save("y.npy", y), "--y", "all", *options, *outputs)
    same = integral(y, axis=0, missing="omit", baseline="linear", from_=10.5, cumulative=True)
    assert np.array_equal(checkmill.load("r.npy"), same.running)
    text = np.loadtxt(checkmill.folder / "r.csv", delimiter=",", skiprows=1)
    assert text[0].tolist() == [10.5, 0, 0]
    assert np.array_equal(text[1:, 1:], same.running[11:])
    assert text[-1, 1:].tolist() == got["value"]
