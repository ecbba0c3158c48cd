"""Implements the functions and classes of `checkmill.ergo`."""

from ctypes import POINTER, byref, c_bool, c_size_t
from dataclasses import dataclass
from typing import Any

from . import _native as c
from ._calls import ProgressFunction, call, long_call
from ._context import DeviceChoice, context_for, snapshot_device
from ._handles import Handle, Resource
from ._values import U32, checked_int, fixed_bytes, optional_count


@dataclass(frozen=True)
class Solution:
    """A winning nonce and its hit, which the plain reference implementation has recomputed."""

    nonce: int
    hit: int


@dataclass(frozen=True)
class Verdict:
    """A nonce's hit, and whether it is valid. The object is true only if it is."""

    hit: int
    valid: bool

    def __bool__(self) -> bool:
        return self.valid


def _job(height: int, msg: bytes | str, target: int, rows: int | None) -> Any:
    return c.ErgoJob(
        height=checked_int("height", height, maximum=U32),
        rows=optional_count("rows", rows, U32),
        msg=c.Bytes32(*fixed_bytes("msg", msg, 32)),
        target=c.Bytes32(*checked_int("target", target, 1, 2**256 - 1).to_bytes(32, "big")),
    )


def _scan(
    context: Handle,
    table: Handle | None,
    job: Any,
    start: int,
    count: int,
    progress: ProgressFunction | None,
) -> list[Solution]:
    job.start, job.count = checked_int("start", start), checked_int("count", count, 1)
    found, length = POINTER(c.ErgoSolution)(), c_size_t()
    try:
        arguments = table, byref(job), byref(found), byref(length)
        long_call(c.library.cmill_ergo_scan, context, *arguments, progress=progress)
        return [
            Solution(found[i].nonce, int.from_bytes(found[i].hit, "big"))
            for i in range(length.value)
        ]
    finally:
        c.library.cmill_free(found)


def scan(
    height: int,
    msg: bytes | str,
    target: int,
    *,
    start: int = 0,
    count: int,
    rows: int | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> list[Solution]:
    """Returns every winner among `count` nonces from `start` on, in ascending order.

    The range may not pass 2**64. The call builds a temporary table, unless the range is so short
    that doing without one is faster. To scan a height more than once, use a `Table`.
    """
    return _scan(context_for(device), None, _job(height, msg, target, rows), start, count, progress)


class Table(Resource):
    """The table for one height, which any number of scans may use, from any thread.

    It takes 32 bytes for each row on each device, which is about 7 GiB on mainnet. If it fits on no
    device, MemoryError is raised. A process that gets the table by fork or pickle builds its own
    copy at its first scan.
    """

    def __init__(
        self,
        height: int,
        *,
        rows: int | None = None,
        device: DeviceChoice = None,
        progress: ProgressFunction | None = None,
    ) -> None:
        self._height = checked_int("height", height, maximum=U32)
        self._rows: int = optional_count("rows", rows, U32) or c.library.cmill_ergo_rows(height)
        self._device = snapshot_device(device)
        self._handle = self._make(progress)

    def _make(self, progress: ProgressFunction | None = None) -> Handle:
        table = Handle(c.library.cmill_ergo_table_destroy, context_for(self._device))
        call(c.library.cmill_ergo_table_create, table.context, table.out)
        build = c.library.cmill_ergo_table_build
        long_call(build, table, self._height, self._rows, progress=progress)
        return table

    @property
    def height(self) -> int:
        """The block height that it serves."""
        return self._height

    @property
    def rows(self) -> int:
        """How many rows it has."""
        return self._rows

    def scan(
        self,
        msg: bytes | str,
        target: int,
        *,
        start: int = 0,
        count: int,
        progress: ProgressFunction | None = None,
    ) -> list[Solution]:
        """Does the same as the function `scan`, with this table and on its devices."""
        job, table = _job(self._height, msg, target, self._rows), self._get()
        return _scan(table.context, table, job, start, count, progress)


def verify(
    height: int, msg: bytes | str, target: int, *, nonce: int, rows: int | None = None
) -> Verdict:
    """Computes one nonce's hit with the plain reference implementation, which needs no table."""
    job, hit, valid = _job(height, msg, target, rows), c.Bytes32(), c_bool()
    call(c.library.cmill_ergo_verify, byref(job), checked_int("nonce", nonce), hit, byref(valid))
    return Verdict(int.from_bytes(hit, "big"), valid.value)
