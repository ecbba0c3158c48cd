"""The package gives the same bits whatever floating-point mode its caller has set."""

import ctypes
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from checkmill import Context, integrate, plaid

SOURCE = b"""
#include <fenv.h>
void set_odd_mode(int is_on) {
    fesetround(is_on ? FE_UPWARD : FE_TONEAREST);
#ifdef __SSE__
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0x8040) | (is_on ? 0x8040 : 0));
#else
    unsigned long control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"((control & ~(1UL << 24)) | (is_on ? 1UL << 24 : 0)));
#endif
}
"""
TINY = 5e-324


def is_in_odd_mode():
    return float("1") + 1e-30 > 1 and TINY * float("3") == 0


@pytest.fixture(scope="module")
def odd_mode(tmp_path_factory):
    """Rounds upward and flushes subnormals to zero."""
    path = tmp_path_factory.mktemp("mode") / "mode.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-lm", "-o", path], input=SOURCE, check=True
    )
    library = ctypes.CDLL(str(path))

    @contextmanager
    def within():
        library.set_odd_mode(1)
        try:
            yield
            assert is_in_odd_mode()
        finally:
            library.set_odd_mode(0)

    return within


def test_integrals(odd_mode, rng):
    y = rng.uniform(1, 2, 65)
    small, steps = (y * 1e-40).astype("f4"), y[1:] / 3
    masked, long = np.ma.masked_greater(small, 1.9e-40), y.astype(np.longdouble)
    jobs = [
        lambda: integrate.simpson(small),
        lambda: integrate.romb(y, dx=TINY),
        lambda: integrate.trapezoid(y, dx=small[0]),
        lambda: integrate.trapezoid(masked),
        lambda: integrate.cumulative_trapezoid(small, dx=steps),
        lambda: integrate.cumulative_simpson(y, initial=0.1),
        lambda: integrate.trapezoid(long, dx=0.1),
    ]
    with odd_mode():
        got = [job() for job in jobs]
    for result, job in zip(got, jobs, strict=True):
        assert np.array_equal(result, job())
        assert np.all(result != 0)


def test_an_index_and_its_search(odd_mode, rng, tmp_path):
    documents = rng.normal(size=(40, 8, 16))
    documents /= np.linalg.norm(documents, axis=-1, keepdims=True)

    def run(name):
        with Context("cpu", threads=2) as fresh:
            index = plaid.build_index(tmp_path / name, iter(documents), device=fresh)
            scores = index.search(documents[:5]).scores
        return scores.tobytes(), {
            file.name: file.read_bytes() for file in (tmp_path / name).iterdir()
        }

    with odd_mode():
        got = run("odd")
    assert got == run("usual")


def test_the_callers_functions_run_in_its_own_mode(odd_mode):
    seen = []
    with odd_mode():
        integrate.simpson(np.ones(9), progress=lambda _: seen.append(is_in_odd_mode()))
        with pytest.raises(ZeroDivisionError):
            integrate.simpson(np.ones(9), progress=lambda _: 1 // 0)
    assert set(seen) == {True}
