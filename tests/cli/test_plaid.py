"""Tests `plaid assign`."""

import io
import re
import resource
import stat

import numpy as np
import pytest

ASSIGN = "plaid", "assign", "x.npy", "c.npy", "--codes", "codes.npy"


def codes_by_the_rule(x, c):
    products = x.astype("f4").astype("f8")[:, None] * c.astype("f4").astype("f8")
    return products.cumsum(axis=2)[:, :, -1].argmax(axis=1)


def npy_bytes(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


@pytest.fixture
def arrays(checkmill, rng):
    x, c = rng.standard_normal((600, 19), "f4") + 1, rng.standard_normal((50, 19), "f4") + 1
    checkmill.save("x.npy", x)
    checkmill.save("c.npy", c)
    return x, c


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8"])
def test_any_float_type_and_order(checkmill, arrays, kind, order):
    x, c = (np.asarray(a.astype("f8") / 3, kind, order) for a in arrays)
    checkmill.save("x.npy", npy_bytes(x, (2, 0)))
    checkmill.save("c.npy", npy_bytes(c, (3, 0)))
    got = checkmill.json(*ASSIGN, "--residuals", "r.npy", "--threads", 3)
    assert got == {"vectors": 600, "devices": ["cpu"], "checked": "none", "warnings": []}
    codes = codes_by_the_rule(x, c)
    assert (checkmill.folder / "codes.npy").read_bytes() == npy_bytes(codes)
    assert (checkmill.folder / "r.npy").read_bytes() == npy_bytes(
        np.ascontiguousarray(x, "f4") - c.astype("f4")[codes]
    )


def test_headers_of_other_writers(checkmill, arrays):
    x, c = arrays
    header = '{"shape":(600L,19L),"fortran_order":False,"descr":"<f4"}\n'
    checkmill.save("x.npy", with_header(header, x.tobytes()))
    checkmill.run(*ASSIGN)
    assert np.array_equal(checkmill.load("codes.npy"), codes_by_the_rule(x, c))


def test_a_pattern_reads_more_shards_than_may_be_open_in_natural_order(checkmill, arrays, rng):
    x, c = arrays
    x = x.astype("f2")
    cuts = np.sort(rng.integers(0, len(x), 120))  # some shards are empty
    for number, shard in enumerate(np.split(x, cuts)):
        checkmill.save(f"emb_{number}.npy", shard.astype(["f2", "f4", ">f8"][number % 3]))
    checkmill.run(
        *("plaid", "assign", "emb_*.npy", "c.npy", "--codes", "codes.npy", "--threads", 4),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert np.array_equal(checkmill.load("codes.npy"), codes_by_the_rule(x, c))

    checkmill.save("emb_7.npy", np.ones((1, 3)))
    assert "emb_7.npy" in checkmill.refuses("plaid", "assign", "emb_*.npy", *ASSIGN[3:])
    assert "no file matches" in checkmill.refuses("plaid", "assign", "none_*.npy", *ASSIGN[3:])
    assert "holds the centroids" in checkmill.refuses("plaid", "assign", "?.npy", *ASSIGN[3:])


@pytest.mark.usefixtures("arrays")
def test_no_vectors_give_empty_arrays(checkmill):
    checkmill.save("x.npy", np.ones((0, 19)))
    checkmill.run(*ASSIGN, "--residuals", "r.npy")
    assert (checkmill.load("codes.npy").shape, checkmill.load("r.npy").shape) == ((0,), (0, 19))


def test_the_least_budget_named_is_the_least_that_works(checkmill, arrays):
    refusal = checkmill.refuses(*ASSIGN, "--memory", 1)
    min_budget = int(re.search(r"--memory: .* (\d+)K$", refusal)[1])
    checkmill.refuses(*ASSIGN, "--memory", f"{min_budget - 1}K")
    checkmill.run(*ASSIGN, "--memory", f"{min_budget}K", "--threads", 8)
    assert np.array_equal(checkmill.load("codes.npy"), codes_by_the_rule(*arrays))


GOOD = npy_bytes(np.ones((2, 19), "f4"))
BAD_ARRAYS = {
    "empty": b"",
    "not an NPY": b"1,2,3\n",
    "zip archive": b"PK\3\4" + bytes(99),
    "inside its header": GOOD[:40],
    "147 of 152 bytes": GOOD[:-5],
    "more arrays": GOOD + GOOD,
    "version 9": GOOD[:6] + b"\x09" + GOOD[7:],
    "65536 bytes": b"\x93NUMPY\2\0\xff\xff\xff\x7f",
    "malformed": with_header(f"{{'descr':'<f4','fortran_order':False,'shape':({2**59},{2**59})}}"),
    "integers": npy_bytes(np.ones((2, 19), "i4")),
    "complex": npy_bytes(np.ones((2, 19), "c8")),
    "pickled": npy_bytes(np.ones((2, 19), object)),
    "structured": npy_bytes(np.ones(2, [("a", "f4")])),
    "1-D": npy_bytes(np.ones(19)),
    "3-D": npy_bytes(np.ones((2, 2, 19))),
    "width 18": npy_bytes(np.ones((2, 18))),
    "no rows": npy_bytes(np.ones((0, 19))),
    "width 0": npy_bytes(np.ones((2, 0))),
}


@pytest.mark.usefixtures("arrays")
@pytest.mark.parametrize("words", BAD_ARRAYS)
def test_bad_arrays_are_refused_by_name_and_cause(checkmill, words):
    checkmill.save("c.npy", BAD_ARRAYS[words])
    message = checkmill.refuses(*ASSIGN)
    assert "c.npy" in message
    assert words in message


@pytest.mark.usefixtures("arrays")
@pytest.mark.parametrize(
    ("residuals", "words"),
    [
        ("x.npy", "input"),
        ("link.npy", "input"),
        ("./codes.npy", "both codes and residuals"),
        ("absent/r.npy", "absent/r.npy"),
        (".", "folder"),
        ("", "cannot create"),
        ("-", "standard output"),
    ],
)
def test_a_bad_output_harms_nothing(checkmill, residuals, words):
    checkmill.save("codes.npy", b"precious")
    (checkmill.folder / "link.npy").symlink_to("c.npy")
    assert words in checkmill.refuses(*ASSIGN, "--residuals", residuals)


@pytest.mark.usefixtures("arrays")
def test_a_write_that_fails_is_exit_3_and_keeps_the_old_file(checkmill):
    checkmill.save("codes.npy", b"precious")
    message = checkmill.refuses(
        *(*ASSIGN, "--residuals", "r.npy"),
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert "r.npy" in message


@pytest.mark.usefixtures("arrays")
def test_replacing_keeps_links_and_permissions(checkmill):
    real = checkmill.folder / checkmill.save("real.npy", b"old")
    real.chmod(0o600)
    (checkmill.folder / "codes.npy").symlink_to("real.npy")
    checkmill.run(*ASSIGN)
    assert (checkmill.folder / "codes.npy").is_symlink()
    assert np.load(real).shape == (600,)
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
