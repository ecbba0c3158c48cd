"""Tests `integrate` on files and pipes of raw samples."""

import math

import numpy as np
import pytest
from scipy import integrate

TYPES = ["f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]


def numpy_type(name):
    return np.dtype(f"<{name[0]}{int(name[1:]) // 8}")


@pytest.mark.parametrize("name", TYPES)
def test_every_type_is_summed_in_float64(checkmill, rng, name):
    kind, count = numpy_type(name), 100_001
    if kind.kind == "f":
        y = rng.standard_normal(count).astype(kind)
    else:
        y = rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, count, kind, endpoint=True)
    terms = y.astype("f8") * np.r_[1, np.tile([4, 2], count // 2)[:-1], 1]
    got = checkmill.json("integrate", checkmill.save(f"y.{name}", y.tobytes()), "--dx", 3)
    assert abs(got["value"] - math.fsum(terms)) <= 1e-14 * np.abs(terms).sum()
    assert (got["samples"], got["rule"], got["checked"]) == (count, "simpson", "none")


@pytest.mark.parametrize("rule", ["simpson", "trapezoid"])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 6, 1000])
def test_rules_agree_with_scipy(checkmill, rng, rule, count):
    y = rng.random(count)
    path = checkmill.save("y.F64", y.tobytes())
    got = checkmill.json("integrate", path, "--rule", rule, "--dx", -0.3)["value"]
    assert got == pytest.approx(getattr(integrate, rule)(y, dx=-0.3), rel=1e-14, abs=0)


def test_a_range_past_4_gib(checkmill):
    with (checkmill.folder / "capture.bin").open("wb") as file:
        file.seek(2**32 + 4)
        file.write(np.array([9, 0, 1, 8, 27, 9], "f4").tobytes())
    options = "--dtype", "f32", "--offset", 2**32 + 8, "--size", "0x10", "--rule", "simpson38"
    assert checkmill.run("integrate", "capture.bin", *options) == ("20.25\n", "")


def test_threads_budget_and_instruction_set_change_no_bit(checkmill, rng):
    y = rng.standard_normal(7_000_001, "f4") * 10 ** rng.uniform(-9, 9, 7_000_001).astype("f4")
    command = "integrate", checkmill.save("y.f32", y.tobytes())
    values = {checkmill.run(*command, "--threads", n)[0] for n in (1, 2, 7)}
    for isa in ("portable", "avx2", "neon"):
        checkmill.env["CHECKMILL_ISA"] = isa
        values.add(checkmill.run(*command, "--memory", "300K")[0])
    assert len(values) == 1


@pytest.mark.parametrize(
    "text", ["0", "100", "0.1", "-0.30000000000000004", "1e+16", "1e-05", "5e-324", "1234.5"]
)
def test_a_value_is_printed_in_its_shortest_form(checkmill, text):
    path = checkmill.save("y.f64", np.full(2, float(text)).tobytes())
    assert checkmill.run("integrate", path)[0] == text + "\n"


@pytest.mark.parametrize("text", ["nan", "inf", "-inf"])
def test_nonfinite_samples_carry_through_with_a_warning(checkmill, text):
    y = np.ones(50_001, "f4")
    y[[30_000, 40_000]] = float(text)
    path = checkmill.save("y.f32", y.tobytes())
    out, err = checkmill.run("integrate", path)
    assert out == text + "\n"
    assert "warning: y.f32: sample 30000 " in err
    assert checkmill.json("integrate", path)["value"] == text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--rule", "simpson13"), "odd"),
        (("--rule", "simpson38"), "3k + 1"),
        (("--rule", "midpoint"), "romberg, left or right"),
        (("--dx", 0), "--dx"),
        (("--dx", "inf"), "--dx"),
        (("--dx", "0,5"), "--dx"),
        (("--dtype", "float"), "f16 f32"),
        (("--offset", 2), "offset 2"),
        (("--size", 22), "size 22"),
        (("--size", 0), "--size"),
        (("--offset", 24), "no samples"),
        (("--offset", 28), "offset 28 is past the end"),
        (("--offset", 8, "--size", 20), "24 bytes"),
    ],
)
def test_bad_options_are_refused(checkmill, options, words):
    assert words in checkmill.refuses("integrate", checkmill.save("y.f32", bytes(24)), *options)
    assert words in checkmill.refuses("integrate", "-", "--dtype=f32", *options, feed=bytes(24))


@pytest.mark.parametrize("count", [1, 4, 12_290, 12_291, 12_292, 32_768, 100_001])
def test_a_pipe_gives_the_bits_of_a_file(checkmill, rng, count):
    data = rng.standard_normal(count + 2000, "f4").tobytes()
    for part in (("--offset", 8000), ("--offset", 4, "--size", 4 * count)):
        expected = checkmill.json("integrate", checkmill.save("y.f32", data), *part)
        assert checkmill.json("integrate", "-", "--dtype=f32", *part, feed=data) == expected
    assert "whole number" in checkmill.refuses("integrate", "-", "--dtype=f32", feed=data[1:])


def test_files_that_are_not_raw_samples_are_refused(checkmill):
    array = checkmill.save("y.npy", np.ones(3, "f4"))
    assert "absent.f32" in checkmill.refuses("integrate", "absent.f32")
    assert "whole number" in checkmill.refuses("integrate", checkmill.save("y.f32", bytes(13)))
    assert "--dtype" in checkmill.refuses("integrate", checkmill.save("y.bin", bytes(16)))
    assert "NPY" in checkmill.refuses("integrate", array, "--dtype", "f32")
    assert "--offset 128" in checkmill.refuses("integrate", array, "--dtype", "f32", "--offset", 64)
    assert checkmill.run("integrate", array, "--dtype", "f32", "--offset", 128)[0] == "2\n"
