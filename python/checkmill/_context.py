"""Defines `Context` and `Device`, and turns a `device=` argument into a C context."""

import atexit
import copy
import os
from ctypes import byref
from dataclasses import dataclass
from typing import Any, Literal

from . import _native as c
from ._calls import call, describe_device, keep_warning
from ._errors import DeviceError
from ._handles import Handle, Resource
from ._values import c_string, choice, optional_count

# The id of the process that may have loaded a GPU runtime: this one, or one that it was forked
# from. GPU drivers do not survive a fork, so only that process may use them.
gpu_owner: int | None = None


def gpus_are_usable() -> bool:
    return gpu_owner in (None, os.getpid())


@dataclass(frozen=True)
class Device:
    """The CPU, or a GPU as one back end sees it."""

    id: str
    """The id to pass as `device=`, such as "cpu" or "cuda:0"."""
    name: str
    vendor: str
    memory: int
    """The size of its memory, in bytes."""
    software: bool
    """Whether this is a GPU runtime that computes on the CPU, which "auto" skips."""
    pci: str | None
    isa: str | None
    """The instruction set in use if this is the CPU, and otherwise None."""


def device_list(device: str | Device | None) -> str:
    """Returns a `device=` argument as the string that the library takes."""
    if isinstance(device, Device):
        return device.id
    if device is None:
        return os.environ.get("CHECKMILL_DEVICE") or "auto"
    if not isinstance(device, str):
        raise TypeError(
            f"device must be a string, a Device or a Context, not {type(device).__name__}"
        )
    return device


class Context(Resource):
    """A choice of devices and limits, to pass as `device=`. It owns their threads and buffers.

    Args:
        device: "auto", "cpu", back ends or ids. A named device that is absent fails the first job.
        threads: The number of CPU threads. By default, as many as affinity and cgroup quotas allow.
        memory: The bytes of working buffers that one call may use on each device, not counting an
            Ergo table.
        check: How much of a GPU's integrals and codes the CPU recomputes.
    """

    def __init__(
        self,
        device: str | Device | None = None,
        *,
        threads: int | None = None,
        memory: int | None = None,
        check: Literal["sample", "all"] = "sample",
    ) -> None:
        self._device = device_list(device)
        self._settings = {
            "threads": optional_count("threads", threads),
            "memory": optional_count("memory", memory),
            "check": 1 + choice("check", check, c.CHECKED[1:]),
        }
        self._get()

    def _make(self) -> Handle:
        global gpu_owner
        device = "cpu" if self._device == "auto" and not gpus_are_usable() else self._device
        options = c.Options(devices=c_string("device", device), warn=keep_warning, **self._settings)
        handle = Handle(c.library.cmill_context_destroy, None)
        call(c.library.cmill_context_create, byref(options), handle.out)
        if device != "cpu":
            if not gpus_are_usable():
                raise DeviceError(
                    f"{device} cannot be used after a fork of a process that may have loaded a "
                    "GPU's driver; start workers by the method 'spawn', or use the CPU"
                )
            gpu_owner = os.getpid()
        return handle


DeviceChoice = str | Device | Context | None

# Starting a GPU takes far longer than most jobs, so each device string keeps one context that all
# calls share.
shared: dict[str, Context] = {}
atexit.register(shared.clear)  # A driver that is still open may crash the process as it exits.


def context_for(device: DeviceChoice, *, auto: str = "auto") -> Handle:
    """Returns the library's context for a `device=` argument.

    `auto` is the string to use in place of "auto". Pass "cpu" for a job that the library gives to a
    GPU only if that GPU is named.
    """
    if isinstance(device, Context):
        return device._get()
    name = device_list(device)
    if name == "auto":
        name = auto
    handle = (shared.get(name) or shared.setdefault(name, Context(name)))._get()
    if handle.has_failed and name != "cpu":  # A new context tests its GPUs again.
        shared[name] = fresh = Context(name)
        return fresh._get()
    return handle


def snapshot_device(device: DeviceChoice) -> str | Context:
    """Returns a copy of a `device=` argument for an object to keep.

    The copy is not affected if the environment changes, or if the caller closes its own context.
    """
    if not isinstance(device, Context):
        return device_list(device)
    duplicate = copy.copy(device)
    duplicate._handle = device._get()
    return duplicate


def describe_all(context: Handle) -> list[Any]:
    """Returns the cmill_device_info of every device that this process can use, the CPU first."""
    count = c.library.cmill_device_count(context) if gpus_are_usable() else 1
    return [describe_device(context, number) for number in range(count)]


def as_device(info: Any) -> Device:
    name, vendor = (text.decode(errors="replace") for text in (info.name, info.vendor))
    pci, isa = (text and text.decode() for text in (info.pci, info.isa))
    return Device(info.id.decode(), name, vendor, info.memory, info.software, pci, isa)


def devices() -> list[Device]:
    """Lists every device, the CPU first. `checkmill devices` also says why a back end has none."""
    context = context_for("auto")
    return [as_device(info) for info in describe_all(context)]
