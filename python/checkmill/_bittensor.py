"""Implements `prepare`, `scan` and `verify` of `checkmill.bittensor`."""

from ctypes import byref, c_bool, c_uint8
from dataclasses import dataclass
from typing import Any

from . import _native as c
from ._calls import ProgressFunction, call, long_call
from ._context import DeviceChoice, context_for
from ._values import U64, c_string, checked_int, fixed_bytes


@dataclass(frozen=True)
class Find:
    """A winning nonce and its seal, which the chain calls the work.

    The plain reference implementation has recomputed it.
    """

    nonce: int
    seal: bytes


@dataclass(frozen=True)
class Verdict:
    """A nonce's seal, and whether it is valid. The object is true only if it is."""

    seal: bytes
    valid: bool

    def __bool__(self) -> bool:
        return self.valid


def account_id(name: str, key: str | bytes) -> bytes:
    """Returns the 32-byte account id for an SS58 address, hex digits or bytes."""
    if not isinstance(key, str):
        return fixed_bytes(name, key, 32)
    account = c.Bytes32()
    try:
        call(c.library.cmill_bittensor_parse_key, c_string("it", key), account)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return bytes(account)


def prepare(
    netuid: int, block_hash: bytes | str, *, hotkey: str | bytes, coldkey: str | bytes
) -> bytes:
    """Returns the 123-byte prefix of a challenge.

    Args:
        netuid: The subnet, which is not 0.
        block_hash: The hash of the block that the work is for, as 32 bytes or their hex.
        hotkey: An SS58 address, or an account id as 32 bytes or their hex.
        coldkey: The account that will sign the registration, in any of the same forms.
    """
    prefix = (c_uint8 * c.BITTENSOR_PREFIX_SIZE)()
    call(
        c.library.cmill_bittensor_prepare,
        checked_int("netuid", netuid, maximum=2**16 - 1),
        fixed_bytes("block_hash", block_hash, 32),
        account_id("hotkey", hotkey),
        account_id("coldkey", coldkey),
        prefix,
    )
    return bytes(prefix)


def job_of(prefix: bytes, difficulty: int) -> Any:
    return c.BittensorJob(
        prefix=fixed_bytes("prefix", prefix, c.BITTENSOR_PREFIX_SIZE),
        difficulty=checked_int("difficulty", difficulty, 1),
    )


def scan(
    prefix: bytes,
    difficulty: int,
    *,
    start: int = 0,
    count: int | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Find | None:
    """Returns the first winning nonce from `start` on, wrapping at 2**64, or None if none wins.

    Args:
        prefix: The challenge, from `prepare` or from the official SDK.
        difficulty: The number of nonces that it takes to win, on average.
        start: The first nonce.
        count: How many nonces to try. By default the scan goes on until one wins.
    """
    job, find = job_of(prefix, difficulty), c.BittensorFind()
    job.start = checked_int("start", start)
    job.count = U64 if count is None else checked_int("count", count, 1)
    context = context_for(device)
    long_call(c.library.cmill_bittensor_scan, context, byref(job), byref(find), progress=progress)
    return Find(find.nonce, bytes(find.seal)) if find.found else None


def verify(prefix: bytes, difficulty: int, *, nonce: int) -> Verdict:
    """Computes one nonce's seal with the plain reference implementation, and tests it."""
    job, seal, valid = job_of(prefix, difficulty), c.Bytes32(), c_bool()
    call(
        c.library.cmill_bittensor_verify,
        byref(job),
        checked_int("nonce", nonce),
        seal,
        byref(valid),
    )
    return Verdict(bytes(seal), valid.value)
