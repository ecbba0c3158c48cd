"""The lives of the library's handles, across threads, forks and pickles."""

import os
import threading
import weakref
from collections.abc import Callable
from ctypes import byref, c_void_p
from types import TracebackType
from typing import Any, TypeVar

# Holds each handle's context until the handle is destroyed, whatever order the collector takes.
cleanups: dict[object, tuple[Callable[[c_void_p], None], c_void_p, int, object]] = {}


def clean_up(
    key: object, pending: dict[object, Any] = cleanups, getpid: Callable[[], int] = os.getpid
) -> None:
    """The defaults outlast the module's globals when Python exits."""
    destroy, pointer, pid, _context = pending.pop(key)
    if pid == getpid():  # after a fork, the threads that it would wait for are not there
        destroy(pointer)


class Handle:
    """Destroyed with its last reference, so never during a call. ctypes passes it as a pointer."""

    has_failed = False  # of a context: one of its named devices

    def __init__(self, destroy: Callable[[c_void_p], None], context: "Handle | None") -> None:
        self._as_parameter_, self._context, self.pid = c_void_p(), context, os.getpid()
        self.out = byref(self._as_parameter_)
        cleanups[weakref.ref(self, clean_up)] = destroy, self._as_parameter_, self.pid, context

    @property
    def context(self) -> "Handle":
        return self._context or self

    def destroy_now(self) -> None:
        """For one that nothing else has. In a finalizer, Python would swallow a Ctrl-C."""
        clean_up(weakref.ref(self))


# For each process, since a fork may leave the parent's locked.
remaking: dict[int, "threading.RLock"] = {}

Self = TypeVar("Self", bound="Resource")


class Resource:
    """Has a handle, and makes another when it finds itself in a new process."""

    _handle: Handle | None = None
    _is_closed = False

    def _make(self) -> Handle:
        raise NotImplementedError

    def _get(self) -> Handle:
        handle, pid = self._handle, os.getpid()
        if self._is_closed:
            raise ValueError(f"this {type(self).__name__} is closed")
        if handle is not None and handle.pid == pid:
            return handle
        with remaking.setdefault(pid, threading.RLock()):
            if self._handle is handle:
                self._handle = self._make()
        return self._get()

    def close(self) -> None:
        """Releases its memory, threads and devices, once the calls that use them have ended."""
        self._is_closed, self._handle = True, None

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_handle": None}
