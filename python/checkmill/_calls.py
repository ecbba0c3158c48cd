"""Calls the C library, and passes its errors, warnings, progress and statistics on to Python."""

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
    """How far a call has got in its current stage. Stage names may change between versions."""

    stage: str
    unit: str
    done: int
    total: int
    """0 if it is not known."""
    seconds: float


@dataclass(frozen=True)
class Run:
    """The statistics of a long call."""

    devices: tuple[str, ...]
    """The ids of the devices that did the work."""
    checked: str
    """How much of the result the CPU recomputed: "all", "sample" or "none"."""
    done: int
    """The number of nonces, rows or samples that were finished."""
    seconds: float


ProgressFunction = Callable[[Progress], object]


class PerThread(threading.local):
    """Each thread's pending warnings, and the statistics of its last long call.

    The object is also the library's warning callback: calling it appends the message to the current
    thread's list. `__call__` is built only from functions that are written in C. If it ran any
    Python code, Ctrl-C could be raised there, and ctypes would swallow the exception.
    """

    __call__ = property(operator.attrgetter("warnings.append"))

    def __init__(self) -> None:
        self.warnings: list[bytes] = []
        self.last_run: tuple[tuple[str, ...], str, int, float] | None = None


this_thread = PerThread()
keep_warning = c.WARNING_FN(this_thread)


def last_run() -> Run | None:
    """Returns the statistics of this thread's last long call, even if it failed or was stopped."""
    return None if this_thread.last_run is None else Run(*this_thread.last_run)


def warn(message: str) -> None:
    """Issues a CheckmillWarning, attributed to the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CheckmillWarning, stacklevel=level)


def pass_warnings_on() -> None:
    """Issues the warnings that the library has given to this thread so far."""
    pending = this_thread.warnings
    while pending:
        warn(pending.pop(0).decode())


def call(function: Callable[..., int], *arguments: object) -> None:
    """Calls a C function whose last parameter is an error, and raises an exception if it fails."""
    error = c.Error()
    raise_failure(function(*arguments, byref(error)), error)


def describe_device(context: Handle, number: int) -> Any:
    """Returns a device's cmill_device_info, whose strings last as long as the context."""
    info = c.DeviceInfo()
    call(c.library.cmill_device_describe, context, number, byref(info))
    return info


def pass_report_on(
    now: Any, progress: ProgressFunction | None, raised: list[BaseException]
) -> None:
    """Issues any pending warnings, and gives one progress report to the caller's function."""
    try:
        pass_warnings_on()
        if progress is not None:
            stage, unit = now.stage.decode(), now.unit.decode()
            progress(Progress(stage, unit, now.done, now.total, now.seconds))
    except GeneratorExit as exception:
        # If this propagated, `relay` would mistake it for its own closing.
        raised.append(exception)


def relay(
    progress: ProgressFunction | None, raised: list[BaseException]
) -> Generator[bool, Any, None]:
    """A generator whose `send` method is the library's progress callback.

    It collects exceptions in `raised`. Once there is one, it yields False, which cancels the call.

    It is a generator because Python runs a pending signal handler as soon as a callback starts. In
    a plain function that would be before any `try`, and ctypes would swallow the KeyboardInterrupt.
    A generator resumes inside its `try`.
    """
    while True:
        try:
            # Python may raise a signal's exception just before the head of a loop. If the inner
            # loop were the first statement here, that point would lie outside the `try`.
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
    """Returns the ids of the devices whose numbers are the set bits of `bits`."""
    if bits == 1:
        return ("cpu",)
    numbers = (number for number in range(bits.bit_length()) if bits >> number & 1)
    return tuple(describe_device(context, number).id.decode() for number in numbers)


def long_call(
    function: Callable[..., int],
    subject: Handle,
    *arguments: object,
    progress: ProgressFunction | None,
    keeps_run: bool = False,
    is_quiet: bool = False,
) -> None:
    """Calls a C function that takes a context or a handle first, and a run and an error last.

    It reports progress, lets Ctrl-C stop the call, and raises an exception if the call fails. It
    records the statistics for `last_run` unless `keeps_run` is set, and passes on the warnings that
    end the call unless `is_quiet` is.
    """
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not {type(progress).__name__}")
    run, error, context = c.Run(), c.Error(), subject.context
    raised: list[BaseException] = []
    callback = relay(progress, raised)
    try:
        # A callback has to wait for the GIL, so set one only if it is needed: for progress, or to
        # notice signals, which only the main thread gets.
        if progress is not None or threading.get_ident() == threading.main_thread().ident:
            next(callback)
            run.progress = c.PROGRESS_FN(callback.send)
        status = c.CANCELLED if raised else function(subject, *arguments, byref(run), byref(error))
        if not keeps_run:
            ids = device_ids(context, run.devices)
            this_thread.last_run = ids, c.CHECKED[run.checked], run.done, run.seconds
        if raised:
            # If the exception stayed in the list, it and this frame would form a reference cycle.
            raise raised.pop()
        if status == c.ERROR_DEVICE:
            context.has_failed = True
        if not is_quiet:
            pass_warnings_on()
    finally:
        this_thread.warnings.clear()
        callback.close()
    raise_failure(status, error)
