"""Implements the functions and classes of `checkmill.webcash`."""

from collections.abc import Iterable
from ctypes import byref, c_uint32
from dataclasses import dataclass
from typing import overload

from . import _native as c
from ._calls import ProgressFunction, call, long_call
from ._context import DeviceChoice, context_for
from ._values import checked_int, optional_count

Text = str | bytes | bytearray


@dataclass(frozen=True)
class Find:
    """The best nonce of a prefix. The prefix and `tail` together are the preimage."""

    nonce: int
    zeros: int
    hash: bytes
    tail: str


@dataclass(frozen=True)
class Verdict:
    """A preimage's hash and its count of leading zero bits. The object is true only if valid."""

    hash: bytes
    zeros: int
    valid: bool

    def __bool__(self) -> bool:
        return self.valid


def _base64(name: str, text: Text) -> bytes:
    if not isinstance(text, Text):
        raise TypeError(f"{name} must be base64 text, not {type(text).__name__}")
    return text.encode() if isinstance(text, str) else bytes(text)


@overload
def scan(  # type: ignore[overload-overlap]  # a str is an iterable of str
    prefixes: Text,
    difficulty: int,
    *,
    start: int = 0,
    count: int | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Find | None: ...
@overload
def scan(
    prefixes: Iterable[Text],
    difficulty: int,
    *,
    start: int = 0,
    count: int | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> list[Find | None]: ...
def scan(
    prefixes: Text | Iterable[Text],
    difficulty: int,
    *,
    start: int = 0,
    count: int | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Find | list[Find | None] | None:
    """Finds the nonce with the most leading zero bits, the larger on a tie, for each prefix.

    Args:
        prefixes: One prefix or an iterable of them. Each is base64 without padding, and a multiple
            of 64 characters long. Prefixes of the same length share work, so pass many at once.
        difficulty: The number of leading zero bits that a hash needs, from 0 to 256.
        start: The first nonce.
        count: How many nonces to try, up to the last, 999,999. By default, all the rest.

    Returns:
        A `Find`, or None if no nonce reaches the difficulty. For an iterable of prefixes, a list
        with one such result for each.
    """
    is_single = isinstance(prefixes, Text)
    # Copy each prefix as it arrives, since an iterable may yield the same buffer refilled.
    given = [
        _base64("a prefix", each)
        for each in ([prefixes] if isinstance(prefixes, Text) else prefixes)
    ]
    units, finds = (c.WebcashUnit * len(given))(), (c.WebcashFind * len(given))()
    for number, text in enumerate(given):
        try:
            call(c.library.cmill_webcash_prepare, text, len(text), byref(units[number]))
        except ValueError as error:
            raise ValueError(error.args[0] if is_single else f"prefix {number}: {error}") from None
    job = c.WebcashJob(
        units=units,
        unit_count=len(given),
        difficulty=checked_int("difficulty", difficulty, maximum=256),
        start=checked_int("start", start),
        count=optional_count("count", count),
    )
    context = context_for(device)
    long_call(c.library.cmill_webcash_scan, context, byref(job), finds, progress=progress)
    results = [
        Find(find.nonce, find.zeros, bytes(find.hash), find.tail.decode()) if find.found else None
        for find in finds
    ]
    return results[0] if is_single else results


def verify(preimage: Text, difficulty: int) -> Verdict:
    """Hashes a whole base64 preimage with the plain reference implementation, and tests it."""
    text, digest, zeros = _base64("preimage", preimage), c.Bytes32(), c_uint32()
    wanted = checked_int("difficulty", difficulty, maximum=256)
    call(c.library.cmill_webcash_verify, text, len(text), digest, byref(zeros))
    return Verdict(bytes(digest), zeros.value, zeros.value >= wanted)
