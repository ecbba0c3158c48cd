"""Calling the library: its warnings, progress and account, as Python has them."""

import operator
import sys
import threading
import warnings
from collections.abc import Callable, Generator
from ctypes import byref
from dataclasses import dataclass
from typing import Any

from . import _native as c
from ._errors import raise_failure
from ._handles import Handle


class CheckmillWarning(UserWarning):
    """The input is doubtful, or a job went on without one of its devices."""


@dataclass(frozen=True)
class Progress:
    """How far a call is in one of its stages, whose names may change between versions."""

    stage: str
    unit: str
    done: int
    total: int
    """0 if it is not known."""
    seconds: float


@dataclass(frozen=True)
class Run:
    """The account of a long call."""

    devices: tuple[str, ...]
    """The ids of those that did the work."""
    checked: str
    """How much of the result the CPU recomputed: "all", "sample" or "none"."""
    done: int
    """Tries, rows or samples."""
    seconds: float


ProgressFunction = Callable[[Progress], object]


class PerThread(threading.local):
    """Calling it keeps a warning for the thread.

    That runs no Python code, where Ctrl-C could be raised and then swallowed by ctypes.
    """

    __call__ = property(operator.attrgetter("warnings.append"))

    def __init__(self) -> None:
        self.warnings: list[bytes] = []
        self.last_run: tuple[tuple[str, ...], str, int, float] | None = None


this_thread = PerThread()
keep_warning = c.WARNING_FN(this_thread)


def last_run() -> Run | None:
    """The account of the last job that this thread gave the library, however it ended."""
    return None if this_thread.last_run is None else Run(*this_thread.last_run)


def warn(message: str) -> None:
    """Blames the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CheckmillWarning, stacklevel=level)


def pass_warnings_on() -> None:
    pending = this_thread.warnings
    while pending:
        warn(pending.pop(0).decode())


def call(function: Callable[..., int], *arguments: object) -> None:
    """Of a function that takes an error last."""
    error = c.Error()
    raise_failure(function(*arguments, byref(error)), error)


def describe_device(context: Handle, number: int) -> Any:
    """Its strings last as long as the context."""
    info = c.DeviceInfo()
    call(c.library.cmill_device_describe, context, number, byref(info))
    return info


def pass_report_on(
    now: Any, progress: ProgressFunction | None, raised: list[BaseException]
) -> None:
    try:
        pass_warnings_on()
        if progress is not None:
            stage, unit = now.stage.decode(), now.unit.decode()
            progress(Progress(stage, unit, now.done, now.total, now.seconds))
    except GeneratorExit as exception:
        raised.append(exception)  # `relay` would take it for its own end


def relay(
    progress: ProgressFunction | None, raised: list[BaseException]
) -> Generator[bool, Any, None]:
    """Its `send` is the library's callback, and gives False once anything has been raised.

    Python runs a pending signal handler as soon as a callback starts. In a plain function that
    is before any `try`, and ctypes would swallow the KeyboardInterrupt; a generator resumes
    inside one.
    """
    while True:
        try:
            # Python may raise a signal's exception just before the head of a loop, so this one
            # does not start the `try`.
            report = yield not raised
            while True:
                if not raised:
                    pass_report_on(report.contents, progress, raised)
                report = yield not raised
        except GeneratorExit:
            return
        except BaseException as exception:
            raised.append(exception)


def device_ids(context: Handle, bits: int) -> tuple[str, ...]:
    if bits == 1:
        return ("cpu",)
    numbers = (number for number in range(bits.bit_length()) if bits >> number & 1)
    return tuple(describe_device(context, number).id.decode() for number in numbers)


def long_call(
    function: Callable[..., int],
    subject: Handle,
    *arguments: object,
    progress: ProgressFunction | None,
) -> None:
    """Of a function that takes a context or a handle first, and a run and an error last."""
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not {type(progress).__name__}")
    run, error, context = c.Run(), c.Error(), subject.context
    raised: list[BaseException] = []
    callback = relay(progress, raised)
    try:
        # Only the main thread gets signals, and a callback has to wait for the GIL.
        if progress is not None or threading.get_ident() == threading.main_thread().ident:
            next(callback)
            run.progress = c.PROGRESS_FN(callback.send)
        status = c.CANCELLED if raised else function(subject, *arguments, byref(run), byref(error))
        ids = device_ids(context, run.devices)
        this_thread.last_run = ids, c.CHECKED[run.checked], run.done, run.seconds
        if raised:
            raise raised.pop()  # kept in the list, it and this frame would hold each other
        context.has_failed |= status == c.ERROR_DEVICE
        pass_warnings_on()
    finally:
        this_thread.warnings.clear()
        callback.close()
    raise_failure(status, error)
