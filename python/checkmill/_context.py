"""Contexts, and the devices that they can use."""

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

# The first process of this line of forks that may have loaded a GPU runtime.
gpu_owner: int | None = None


def gpus_are_usable() -> bool:
    return gpu_owner in (None, os.getpid())


@dataclass(frozen=True)
class Device:
    """The CPU, or a GPU as one back end sees it."""

    id: str
    """As `device=` takes it, such as "cpu" or "cuda:0"."""
    name: str
    vendor: str
    memory: int
    """In bytes."""
    software: bool
    """A GPU runtime that computes on the CPU, which "auto" skips."""
    pci: str | None
    isa: str | None
    """The CPU's instruction set in use."""


def device_list(device: str | Device | None) -> str:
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
    """Devices with limits of their own, to pass as `device=`. It owns their threads and buffers.

    Args:
        device: "auto", "cpu", back ends or ids. A named device that is absent fails the first job.
        threads: CPU threads. By default, as many as affinity and cgroup quotas allow.
        memory: Bytes of working buffers that one call may use on each device, an Ergo table aside.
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

# A GPU takes far longer to start than to use, so a list of devices keeps its context.
shared: dict[str, Context] = {}
atexit.register(shared.clear)  # a driver that is still open may crash the exit


def context_for(device: DeviceChoice, *, auto: str = "auto") -> Handle:
    """`auto` is "cpu" for a job that the library would never give to an unnamed GPU."""
    if isinstance(device, Context):
        return device._get()
    name = device_list(device)
    name = auto if name == "auto" else name
    handle = (shared.get(name) or shared.setdefault(name, Context(name)))._get()
    if handle.has_failed and name != "cpu":  # a new context tests its GPUs afresh
        shared[name] = fresh = Context(name)
        return fresh._get()
    return handle


def snapshot_device(device: DeviceChoice) -> str | Context:
    """For an object to keep, whatever becomes of the environment or of the caller's context."""
    if not isinstance(device, Context):
        return device_list(device)
    twin = copy.copy(device)
    twin._handle = device._get()
    return twin


def describe_all(context: Handle) -> list[Any]:
    count = c.library.cmill_device_count(context) if gpus_are_usable() else 1
    return [describe_device(context, number) for number in range(count)]


def as_device(info: Any) -> Device:
    name, vendor = (text.decode(errors="replace") for text in (info.name, info.vendor))
    pci, isa = (text and text.decode() for text in (info.pci, info.isa))
    return Device(info.id.decode(), name, vendor, info.memory, info.software, pci, isa)


def devices() -> list[Device]:
    """Every device, the CPU first. `checkmill devices` also says why a back end offers none."""
    context = context_for("auto")
    return [as_device(info) for info in describe_all(context)]
