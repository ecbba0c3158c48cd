"""Tests `integrate` on NPY files: their layouts, axes and columns, pipes, outputs and damage."""

import io
import json
import os
import resource
import signal
import struct
import time

import numpy as np
import pytest
from scipy import integrate


def npy_bytes(array, version=(1, 0)):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version, allow_pickle=True)
    return file.getvalue()


def running_of(rule, y, **how):
    return getattr(integrate, f"cumulative_{rule}")(y.astype(float), initial=0, **how)


def assert_close(got, expected):
    assert np.shape(got) == np.shape(expected)
    np.testing.assert_allclose(got, expected, rtol=1e-11, atol=1e-11)


def test_versions_byte_orders_and_alignments_change_no_bit(checkmill, rng):
    y = rng.standard_normal((3, 40_001)).astype("f4")
    header = b'{"shape":(3L,40001L),"fortran_order":False,"descr":"<f4"}\n'
    odd = b"\x93NUMPY\1\0" + struct.pack("<H", len(header) + 1) + header + b" " + y.tobytes()
    files = [npy_bytes(y, (version, 0)) for version in (1, 2, 3)]
    files += [odd, npy_bytes(y.astype(">f4")), npy_bytes(np.asfortranarray(y.astype(">f8")))]
    for more in ((), ("--cumulative", "/dev/null")):
        printed = {checkmill.run("integrate", checkmill.save("y", f), *more)[0] for f in files}
        printed |= {checkmill.run("integrate", "-", *more, feed=f)[0] for f in files}
        assert len(printed) == 1
        assert_close(np.loadtxt(printed.pop().splitlines()), integrate.simpson(y.astype(float)))


# These shapes are read in batches of whole lines, of rows, and of parts of a row.
@pytest.mark.parametrize(
    "shape", [(4, 5, 6), (2, 1, 3, 1, 7), (3000, 6, 3), (3, 40_000), (4, 270_000)], ids=str
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_axis_agrees_with_scipy(checkmill, rng, shape, order):
    y = np.array(rng.integers(-999, 999, shape), "i2", order=order)
    checkmill.save("y.npy", y)
    for axis in range(len(shape)):
        rule = ("simpson", "trapezoid")[(axis + (order == "F")) % 2]
        like = np.cumsum(rng.uniform(1, 2, shape), axis)
        line = np.cumsum(rng.uniform(1, 2, shape[axis]))
        for x in (None, line, like, np.asfortranarray(like)):
            step = ("--dx", 0.5) if x is None else ("--x-file", checkmill.save("x.npy", x))
            command = "integrate", "y.npy", "--rule", rule, "--axis", axis - len(shape), *step
            checkmill.run(*command, "--out", "out.npy", "--cumulative", "running.npy")
            running, expected = (
                checkmill.load("running.npy"),
                running_of(rule, y / 999, x=x, dx=0.5, axis=axis),
            )
            assert running.flags[f"{order}_CONTIGUOUS"]
            np.testing.assert_allclose(running / 999, expected, rtol=1e-9, atol=1e-9)
            assert np.array_equal(checkmill.load("out.npy"), running.take(-1, axis))
            if y.size < 200_000:
                assert_close(
                    np.array(checkmill.json(*command)["value"]) / 999, running.take(-1, axis) / 999
                )


@pytest.mark.parametrize("shape", [(7,), (3, 8), (2, 40_000), (40_000, 2)], ids=str)
def test_x_may_be_text_or_a_pipe(checkmill, rng, shape):
    y = rng.random(shape)
    for order in "CF":
        checkmill.save("y.npy", np.array(y, order=order))
        for axis in range(len(shape)):
            like = np.cumsum(rng.uniform(1, 2, shape), axis)
            for x in [np.cumsum(rng.uniform(1, 2, shape[axis]))] + [like] * (shape[-1] < 100):
                command = "integrate", "y.npy", "--axis", axis, "--x-file"
                expected = checkmill.run(*command, checkmill.save("x.npy", x))
                np.savetxt(checkmill.folder / "x.txt", x)
                assert checkmill.run(*command, "x.txt") == expected
                assert checkmill.run(*command, "-", feed=npy_bytes(x)) == expected


@pytest.mark.parametrize("order", ["C", "F"])
def test_columns_of_an_array(checkmill, rng, order):
    table = np.array(np.cumsum(rng.uniform(1, 2, (50_000, 4)), 0), order=order)
    options = "--x", 2, "--y", 4, "--y", 1, "--cumulative", "running.npy"
    got = checkmill.json("integrate", checkmill.save("t.npy", table), *options)
    assert_close(
        checkmill.load("running.npy"),
        running_of("simpson", table[:, [3, 0]], x=table[:, 1], axis=0),
    )
    assert checkmill.json("integrate", "-", *options, feed=npy_bytes(table)) == got
    assert checkmill.json("integrate", "t.npy", "--x", 2, "--y", 1)["value"] == got["value"][1]
    table[7, 3] = np.nan
    assert (
        "sample [7, 3] " in checkmill.run("integrate", checkmill.save("t.npy", table), *options)[1]
    )


def test_arrays_are_printed_nested_or_in_rows(checkmill):
    y = np.arange(8.0).reshape(2, 2, 2)
    y[1, 1, 0] = np.nan
    path = checkmill.save("y.npy", np.asfortranarray(y))
    out, err = checkmill.run("integrate", path)
    assert out == "0.5 2.5\n4.5 nan\n"
    assert "y.npy: sample [1, 1, 0] " in err
    assert checkmill.json("integrate", path)["value"] == [[0.5, 2.5], [4.5, "nan"]]
    assert checkmill.json("integrate", checkmill.save("y.npy", np.ones((1, 1, 2))))["value"] == [
        [1]
    ]
    got = checkmill.json("integrate", checkmill.save("y.npy", np.arange(5) ** 4), "--out", "v.npy")
    assert "value" not in got
    assert got["error_estimate"] == pytest.approx(checkmill.load("v.npy")[()] - 4**5 / 5)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy_bytes(np.array([None, 1])), "pickled"),
        (npy_bytes(np.zeros(3, "f4,f4")), "structured"),
        (npy_bytes(np.zeros(3, complex)), "complex"),
        (npy_bytes(np.zeros(3, "M8[s]")), "times"),
        (npy_bytes(np.zeros(0)), "no samples"),
        (npy_bytes(np.zeros((0, 4))), "no samples"),
        (npy_bytes(np.zeros(())), "single number"),
        (npy_bytes(np.zeros(9))[:-1], "cut short"),
        (npy_bytes(np.zeros(9))[:40], "cut short"),
        (npy_bytes(np.zeros(9)) * 2, "follow the array"),
        (b"\x93NUMPY\2\0\xff\xff\xff\x7f", "limit"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (b"PK\3\4", ".npz"),
        (np.arange(100.0).tobytes(), "--dtype"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_what_is_not_an_array_of_samples_is_refused_by_name(checkmill, content, words):
    options = "--cumulative", "running.npy"
    assert words in checkmill.refuses("integrate", checkmill.save("y.npy", content), *options)
    assert words in checkmill.refuses("integrate", "-", *options, feed=content)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--axis", 2), "no axis 2"),
        (("--axis", "last"), "--axis"),
        (("--x-file", "three.npy"), "(3)"),
        (("--x-file", "three.txt"), "fewer"),
        (("--x-file", "three.txt", "--axis", 0), "more"),
        (("--x-file", "y.npy", "--dx", 1), "only one"),
        (("--x-file", "y.npy", "--rule", "romberg"), "evenly"),
        (("--rule", "romberg"), "2^k + 1"),
        (("--rule", "simpson38", "--cumulative", "r.npy"), "running"),
        (("--y", 5), "from 1 to 4"),
        (("--x", 1), "--y"),
        (("--offset", 8), "raw"),
        (("--first-line", 2), "not text"),
        (("--out", "y.npy"), "both an input and an output"),
        (("--x-file", "three.txt", "--cumulative", "three.txt"), "both an input and an output"),
        (("--out", "r.npy", "--cumulative", "./r.npy"), "both outputs"),
        (("--out", "-"), "standard output"),
        (("--cumulative", "r.npy", "--memory", "1K"), "least that works"),
    ],
)
def test_bad_options_are_refused(checkmill, options, words):
    checkmill.save("three.npy", np.arange(3))
    checkmill.save("three.txt", b"1\n2\n3\n")
    assert words in checkmill.refuses(
        "integrate", checkmill.save("y.npy", np.ones((2, 4))), *options
    )


def test_a_full_disk_leaves_the_old_output(checkmill):
    checkmill.save("running.npy", b"precious")
    command = "integrate", checkmill.save("y.u8", bytes(10**6)), "--cumulative", "running.npy"
    message = checkmill.refuses(
        *command,
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )
    assert "running.npy" in message


def test_a_named_pipe_is_waited_for_and_can_be_interrupted(checkmill):
    os.mkfifo(checkmill.folder / "pipe")
    with checkmill.start("integrate", "pipe") as process:
        time.sleep(0.1)
        checkmill.save("pipe", b"0\n1\n4\n")
        assert float(process.communicate(timeout=60)[0]) == 8 / 3
    with (
        checkmill.start("integrate", "pipe", "--dtype", "u8", "--cumulative", "r.npy") as process,
        (checkmill.folder / "pipe").open("wb") as pipe,
    ):
        pipe.write(bytes(10**6))
        pipe.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert list(checkmill.listing()) == ["pipe"]


def peak_kib(checkmill, chunks, *options):
    """Returns the peak memory of a run that has been piped all of `chunks`."""
    with checkmill.start("integrate", "-", "--json", "--quiet", *options) as process:
        for chunk in chunks[:-1]:
            process.stdin.write(chunk)
        process.stdin.flush()
        with open(f"/proc/{process.pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        assert json.loads(process.communicate(chunks[-1], 120)[0])["samples"] > 1
    return peak


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="needs Linux")
def test_memory_follows_the_lines_under_way_and_not_the_size(checkmill):
    def header(shape):
        file = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            file, {"descr": "u1", "fortran_order": False, "shape": shape}
        )
        return [file.getvalue()]

    running, megabyte = ("--cumulative", "/dev/null", "--out", "/dev/null"), bytes(10**6)
    assert peak_kib(checkmill, [b"0.12345678901234567\n" * 50_000] * 100, *running) < 64 * 1024
    assert peak_kib(checkmill, header((4 * 10**6, 5)) + [megabyte] * 20, *running) < 64 * 1024
    wide = header((13, 10**6)) + [megabyte] * 13
    allowed = 64 * 1024 + 128 * 10**6 // 1024
    assert peak_kib(checkmill, wide, "--axis=0", "--rule=simpson38", "--out=/dev/null") < allowed
