"""Tests `ergo scan` and `ergo verify`."""

import functools
import hashlib

import pytest

MSG = bytes(range(32))
JOB = "--height", 700_000, "--msg", MSG.hex()
PAD = b"".join(i.to_bytes(8, "big") for i in range(1024))


def blake(data):
    return hashlib.blake2b(data, digest_size=32).digest()


@functools.cache
def row(index):
    return blake(index.to_bytes(4, "big") + (700_000).to_bytes(4, "big") + PAD)[1:]


def hit(nonce, rows):
    work = MSG + nonce.to_bytes(8, "big")
    seed = blake(row(int.from_bytes(blake(work)[24:], "big") % rows) + work) * 2
    picks = (int.from_bytes(seed[k : k + 4], "big") % rows for k in range(32))
    return blake(sum(int.from_bytes(row(i), "big") for i in picks).to_bytes(32, "big")).hex()


@pytest.mark.parametrize(
    ("rows", "start", "count", "builds_table"),
    [(211, 2**64 - 3000, 3000, True), (2**31, 0xABC, 40, False)],
)
def test_scan_lists_every_winner_in_order(checkmill, rows, start, count, builds_table):
    target = 2**254
    hits = {nonce: hit(nonce, rows) for nonce in range(start, start + count)}
    winners = [{"nonce": f"{n:016x}", "hit": h} for n, h in hits.items() if int(h, 16) < target]
    command = "ergo", "scan", *JOB, "--rows", rows, "--target", target
    got = checkmill.json(*command, "--start", f"0X{start:X}", "--count", count, "--threads", 3)
    assert got["solutions"] == winners
    assert (got["table_seconds"] > 0) == builds_table
    assert got["scan_seconds"] > 0


def test_verify_takes_the_size_from_the_height(checkmill):
    command = "ergo", "verify", *JOB, "--nonce", "10"
    expected = hit(16, 73_987_410)
    assert checkmill.json(*command) == {"hit": expected, "rows": 73_987_410, "warnings": []}
    assert checkmill.json(*command, "--target", int(expected, 16) + 1)["valid"] is True
    assert checkmill.json(*command, "--target", "0x" + expected, status=1)["valid"] is False


SCAN = "ergo", "scan", *JOB, "--target", 1, "--start", 0, "--count", 1


def test_a_table_that_cannot_fit_is_refused_with_its_size(checkmill):
    if checkmill.json("devices")["devices"][0]["memory"] >= 2**37:
        pytest.skip("the largest table fits on this machine")
    assert "128 GiB" in checkmill.refuses(*SCAN, "--rows", 2**32 - 1, "--count", 10**12)


@pytest.mark.parametrize(
    "options",
    [
        ("--msg", "00" * 31),
        ("--msg", "0g" * 32),
        ("--target", 0),
        ("--target", 2**256),
        ("--target", "1e60"),
        ("--height", 2**32),
        ("--height", -1),
        ("--rows", 0),
        ("--start", "1" + "0" * 16),
        ("--start", "0x"),
        ("--count", 2, "--start", "f" * 16),
    ],
)
def test_bad_values_are_refused_by_name(checkmill, options):
    assert options[0] in checkmill.refuses(*SCAN, *options)
