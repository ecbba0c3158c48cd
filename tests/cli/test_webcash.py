"""Tests `webcash scan` and `webcash verify`."""

import base64
import hashlib

import pytest

PREFIXES = [base64.b64encode(bytes([i]) * 48 * (1 + i % 2)).decode() for i in range(3)]
SCAN = "webcash", "scan", "--difficulty", 3, "--start", 990, "--count", 40


def best_of(prefix, difficulty, nonces):
    finds = []
    for nonce in nonces:
        tail = base64.b64encode(b"%06d}" % nonce).decode()
        digest = hashlib.sha256((prefix + tail).encode()).hexdigest()
        zeros = 256 - int(digest, 16).bit_length()
        if zeros >= difficulty:
            finds.append({"nonce": nonce, "zeros": zeros, "hash": digest, "tail": tail})
    return max(finds, key=lambda find: (find["zeros"], find["nonce"]), default=None)


EXPECTED = [best_of(prefix, 3, range(990, 1030)) for prefix in PREFIXES]


def test_a_find_verifies_at_its_difficulty_and_no_higher(checkmill):
    got = checkmill.json("webcash", "scan", "--prefix", PREFIXES[0], "--difficulty", 0)
    find = got["results"][0]
    assert find == best_of(PREFIXES[0], 12, range(10**6))
    assert (got["devices"], got["checked"]) == (["cpu"], "all")
    verify = "webcash", "verify", "--preimage", PREFIXES[0] + find["tail"], "--difficulty"
    expected = {"hash": find["hash"], "zeros": find["zeros"], "valid": True, "warnings": []}
    assert checkmill.json(*verify, find["zeros"]) == expected
    assert checkmill.run(*verify, find["zeros"] + 1, status=1)[0].endswith("  invalid\n")


def test_nothing_found_is_exit_1_with_a_result(checkmill):
    command = "webcash", "scan", "--prefix", PREFIXES[0], "--difficulty", 256, "--start", 999_999
    assert checkmill.json(*command, status=1)["results"] == [None]
    assert checkmill.run(*command, status=1)[0] == "nothing found\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \t\n\n"])
def test_prefix_files_as_people_save_them(checkmill, encoding, line_end):
    path = checkmill.save("units.txt", line_end.join(PREFIXES).encode(encoding))
    assert checkmill.json(*SCAN, "--prefix-file", path)["results"] == EXPECTED


def test_joined_files_through_a_pipe(checkmill):
    joined = b"".join(f"{prefix}\r\n".encode("utf-8-sig") for prefix in PREFIXES)
    assert checkmill.json(*SCAN, "--prefix-file", "-", feed=joined)["results"] == EXPECTED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no prefixes"),
        (b"A" * 64 + b"\r\n\r\n" + b"A" * 60, "line 3: the prefix has 60 characters"),
        (b"A" * 63 + b"=", "padding"),
        (b"A" * 10 + b"\x1b" + b"A" * 53, "character 11 of the prefix ('\\x1b')"),
        (b"A" * (2**20 + 64), "1 MiB"),
    ],
    ids=["empty", "short", "padded", "escape", "endless"],
)
def test_a_bad_prefix_file_is_refused_by_place(checkmill, content, words):
    message = checkmill.refuses(*SCAN, "--prefix-file", checkmill.save("units.txt", content))
    assert "units.txt" in message
    assert words in message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "--prefix"),
        (("--prefix", "A" * 64, "--prefix-file", "x"), "not both"),
        (("--prefix", "A" * 64, "--prefix", "B" * 64), "twice"),
        (("--prefix", ""), "--prefix"),
        (("--prefix", "A" * 64, "--count", 0), "--count"),
        (("--prefix", "A" * 64, "--start", 999_961), "from 1 to 39"),
        (("--prefix-file", "absent.txt"), "absent.txt"),
        (("--prefix-file", "."), "folder"),
    ],
)
def test_bad_scans_are_refused(checkmill, options, words):
    assert words in checkmill.refuses(*SCAN, *options)


@pytest.mark.parametrize("preimage", ["", "AAAAfQ", "AA=A", "A===", '{"a"'])
def test_a_preimage_must_be_base64(checkmill, preimage):
    command = "webcash", "verify", "--difficulty", 0, "--preimage", preimage
    assert "--preimage" in checkmill.refuses(*command)
