"""Implements the interface of the native miner that Bittensor's official SDK calls."""

import functools
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypedDict

from ._bittensor import prepare, scan, verify
from ._context import (
    Context,
    Device,
    as_device,
    context_for,
    describe_all,
    device_list,
    gpus_are_usable,
)
from ._errors import DeviceError
from ._values import checked_int

MAX_ATTEMPTS = 2**20
MAX_GPUS = 32


class PowDevice(TypedDict):
    """A GPU as the SDK knows it."""

    id: int
    name: str
    vendor: str


def find_gpus() -> list[Device]:
    """Returns the GPUs that `pow_gpu_devices` lists, in its order."""
    named = device_list(None)
    if named == "cpu" or not gpus_are_usable():
        return []
    context = context_for(named)
    gpus = describe_all(context)[1:]
    if named != "auto":
        return [as_device(gpu) for gpu in gpus if gpu.selected]
    gpus.sort(key=lambda gpu: gpu.runtime_order)
    return [as_device(gpu) for gpu in gpus if gpu.id.startswith(b"opencl:") and not gpu.software]


def listed(gpus: Iterable[tuple[int, Device]]) -> list[PowDevice]:
    return [{"id": number, "name": gpu.name, "vendor": gpu.vendor} for number, gpu in gpus]


def pow_gpu_devices() -> list[PowDevice]:
    """Lists the OpenCL GPUs, numbered from 0 in order of platform and then of device.

    If CHECKMILL_DEVICE names devices, such as "cuda", the GPUs that it names are listed instead.
    """
    return listed(enumerate(find_gpus()))


def mine_batch(
    context: Context, prefix: bytes, difficulty: int, start: int, attempts: int, devices: int
) -> tuple[int, bytes] | None:
    """Tries `attempts` nonces for each of `devices` devices, and returns the first winner."""
    verify(prefix, 1, nonce=0)  # This reports a bad prefix before any other bad argument.
    count = devices * checked_int("attempts", attempts, 1, MAX_ATTEMPTS)
    find = scan(prefix, difficulty, start=start, count=count, device=context)
    return None if find is None else (find.nonce, find.seal)


@functools.cache
def single_thread_context() -> Context:
    return Context("cpu", threads=1)


def pow_mine_cpu(
    prefix: bytes, difficulty: int, start: int, attempts: int
) -> tuple[int, bytes] | None:
    """Tries `attempts` nonces, from 1 to 2**20, and returns the first winner or None.

    A winner is a tuple (nonce, seal). Only the calling thread is used, since the SDK starts threads
    of its own. Bad input raises ValueError.
    """
    return mine_batch(single_thread_context(), prefix, difficulty, start, attempts, 1)


@contextmanager
def failures_as_runtime_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, MemoryError) as error:
        raise RuntimeError(*error.args) from None


class PowGpuMiner:
    """Mines on the GPUs with the given ids from `pow_gpu_devices`, or by default on all of them.

    There must be 1 to 32 distinct ids. Each GPU must pass its self-test when the miner is created,
    and the CPU never takes the place of one that fails. Every failure raises RuntimeError,
    including bad arguments to `mine`.
    """

    def __init__(self, device_ids: list[int] | None = None) -> None:
        with failures_as_runtime_errors():
            gpus = find_gpus()
        if not gpus:
            raise DeviceError("there is no GPU (checkmill devices says why); mine on the CPU")
        ids = list(range(len(gpus)) if device_ids is None else device_ids)
        self._gpus = [(number, gpu) for number, gpu in enumerate(gpus) if number in ids]
        if not 1 <= len(ids) <= MAX_GPUS or len(self._gpus) != len(ids):
            raise RuntimeError(
                f"cannot mine on the GPUs {ids}; choose 1 to {MAX_GPUS} distinct ids "
                f"from 0 to {len(gpus) - 1}"
            )
        self._context = Context(",".join(gpu.id for _, gpu in self._gpus))
        # The library tests every named device before a context's first job.
        self.mine(prepare(1, b"\1" * 32, hotkey=b"\2" * 32, coldkey=b"\3" * 32), 1, 0, 1)

    def devices(self) -> list[PowDevice]:
        """Lists the chosen GPUs, in the order of `pow_gpu_devices`."""
        return listed(self._gpus)

    def mine(
        self, prefix: bytes, difficulty: int, start: int, attempts_per_device: int
    ) -> tuple[int, bytes] | None:
        """Does the same as `pow_mine_cpu`, but tries `attempts_per_device` nonces for each GPU."""
        with failures_as_runtime_errors():
            return mine_batch(
                self._context, prefix, difficulty, start, attempts_per_device, len(self._gpus)
            )


def patch_sdk() -> None:
    """Makes the official SDK mine with checkmill for the rest of this process.

    It replaces `pow_gpu_devices`, `pow_mine_cpu` and `PowGpuMiner` in `bittensor_core`, and
    nothing else. It raises ImportError if the SDK is not installed.
    """
    core = importlib.import_module("bittensor_core")
    for replacement in pow_gpu_devices, pow_mine_cpu, PowGpuMiner:
        setattr(core, replacement.__name__, replacement)
