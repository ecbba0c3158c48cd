"""Tests the package's integration of files."""

import os
import sys

import numpy as np
import pytest
from checkmill import OutputExistsError, integrate


def test_columns_agree_with_the_command(checkmill):
    checkmill.save("run.csv", b"Run 7\nt;2;power\n0;1,5;4\n1;2,5;1\n2,5;4,25;0\n")
    path = checkmill.folder / "run.csv"
    expected = checkmill.json("integrate", path, "--x", "t", "--y", "#2", "--y", "power")
    got = integrate.from_file(path, x="t", y=["#2", "POWER"])
    assert (got.value.tolist(), got.samples) == (expected["value"], 3)
    assert np.isnan(got.error_estimate).all()
    assert integrate.from_file(path, x="#1", y="power").value == expected["value"][1]
    for out in None, checkmill.folder / "out.npy", os.devnull:
        one = integrate.from_file(path, x="t", y=["power"], out=out)
        assert one.value.tolist() == expected["value"][1:]
    with pytest.raises(TypeError, match="#1"):
        integrate.from_file(path, y=1)


def test_the_settings_of_text(tmp_path):
    (path := tmp_path / "y.txt").write_text("9|9\n1|1,5\n; note\n2|2,5\nTotal|4\n")
    settings = {"delimiter": "|", "decimal": "comma", "comment": ";", "first_line": 2}
    assert integrate.from_file(path, y="#2", last_line=4, dx=3, **settings).value == 6


def test_a_named_encoding(tmp_path):
    (path := tmp_path / "y.txt").write_bytes("время;мощность\n0;1\n2;3\n".encode("cp1251"))
    assert integrate.from_file(path, x="время", y="Мощность", encoding="cp1251").value == 4
    with pytest.raises(ValueError, match="line 1: the bytes at offset 0"):
        integrate.from_file(path, y="#2", encoding="utf-8")
    with pytest.raises(ValueError, match="does not know the encoding 'klingon'"):
        integrate.from_file(path, y="#2", encoding="klingon")


def test_raw_samples(tmp_path):
    y = np.arange(20, dtype=np.int16) ** 4 // 8
    y.tofile(path := tmp_path / "y")
    got = integrate.from_file(path, dtype="int16", offset=4, size=18, rule="trapezoid", dx=0.5)
    assert (got.value, got.samples) == (integrate.trapezoid(y[2:11], dx=0.5), 9)
    coarse = integrate.trapezoid(y[2:11:2])
    assert got.error_estimate == pytest.approx(abs(got.value - coarse) / 3)


def test_outputs(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y, x = rng.normal(size=(9, 2, 3)), np.arange(1, 10) ** 1.1
    np.save("y.npy", y)
    np.save("x.npy", x)
    got = integrate.from_file("y.npy", x_file="x.npy", axis=0, out="out", cumulative=b"sums.npy")
    assert np.array_equal(got.value, np.load("out"))
    assert np.allclose(got.value, integrate.simpson(y, x, axis=0))
    assert np.array_equal(got.value, integrate.from_file("y.npy", x_file="x.npy", axis=0).value)
    assert np.array_equal(
        np.load("sums.npy"), integrate.cumulative_simpson(y, x=x, axis=0, initial=0)
    )
    assert integrate.from_file("x.npy", out="one.npy").value == integrate.simpson(x)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "choose a column"),
        ({"y": []}, "empty"),
        ({"y": "b"}, "line 3"),
        ({"y": "a\0b"}, "NUL"),
        ({"y": "a", "dx": 0}, "dx"),
        ({"y": "a", "dx": 1, "x": "b"}, "only one"),
        ({"y": "a", "rule": "gauss"}, "romberg"),
        ({"y": "a", "delimiter": ",,"}, "one ASCII"),
        ({"dtype": "i8"}, "bits or bytes"),
        ({"dtype": ">f4"}, "little-endian"),
        ({"dtype": "f4", "size": 0}, "size"),
    ],
)
def test_bad_input_leaves_no_file(tmp_path, arguments, words):
    (path := tmp_path / "y.csv").write_text("a,b\n1,2\n3,x\n5,6\n")
    with pytest.raises(ValueError, match=words):
        integrate.from_file(path, out=tmp_path / "out.npy", **arguments)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_cannot_be_used_is_the_usual_exception(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.f32"):
        integrate.from_file(tmp_path / "absent.f32")
    (path := tmp_path / "y.f32").write_bytes(bytes(12))
    with pytest.raises(NotADirectoryError):
        integrate.from_file(path, out=path / "out.npy")


@pytest.mark.skipif(sys.platform != "linux", reason="uses the links of /dev/fd")
def test_an_open_file_is_replaced_only_if_it_is_empty(tmp_path):
    np.save(tmp_path / "y.npy", np.ones(5))
    with (tmp_path / "log").open("ab", buffering=0) as log, (tmp_path / "new").open("wb") as new:
        log.write(b"earlier")
        with pytest.raises(OutputExistsError, match="would be lost"):
            integrate.from_file(tmp_path / "y.npy", out=f"/dev/fd/{log.fileno()}")
        assert integrate.from_file(tmp_path / "y.npy", out=f"/dev/fd/{new.fileno()}").value == 4
    assert (tmp_path / "log").read_bytes() == b"earlier"
