"""Manages the lifetime of the C library's handles, safely across threads, forks and pickles."""

import os
import threading
import weakref
from collections.abc import Callable
from ctypes import byref, c_void_p
from types import TracebackType
from typing import Any, TypeVar

# Maps a weak reference to each Handle to its destroy function, pointer, process id and context.
# Holding the context here keeps it alive until the handle has been destroyed, in whichever order
# the garbage collector frees objects.
cleanups: dict[object, tuple[Callable[[c_void_p], None], c_void_p, int, object]] = {}


def clean_up(
    key: object, pending: dict[object, Any] = cleanups, getpid: Callable[[], int] = os.getpid
) -> None:
    """Destroys the C handle that `key` refers to.

    `pending` and `getpid` are default arguments because those stay valid while Python exits, when
    the module's globals may already be gone.
    """
    if key not in pending:  # The garbage collector got there first.
        return
    destroy, pointer, pid, _context = pending.pop(key)
    # In a forked child, `destroy` would wait for threads that do not exist there.
    if pid == getpid():
        destroy(pointer)


class Handle:
    """Owns one handle of the C library. ctypes passes this object to C as that pointer.

    The handle is destroyed when the last reference to this object goes, so never during a call.
    Pass `out` to the C function that creates it.
    """

    has_failed = False  # For a context, whether one of its named devices has failed.

    def __init__(self, destroy: Callable[[c_void_p], None], context: "Handle | None") -> None:
        self._as_parameter_, self._context, self.pid = c_void_p(), context, os.getpid()
        self.out = byref(self._as_parameter_)
        cleanups[weakref.ref(self, clean_up)] = destroy, self._as_parameter_, self.pid, context

    @property
    def context(self) -> "Handle":
        return self._context.context if self._context else self

    def destroy_now(self) -> None:
        """Destroys the handle at once. Nothing else may still refer to it.

        Leaving that to the finalizer would lose a Ctrl-C, since Python ignores exceptions there.
        """
        clean_up(weakref.ref(self))


# The lock under which a Resource makes a new handle. Each process id has its own, because a forked
# child may inherit the parent's in a locked state.
remake_locks: dict[int, "threading.RLock"] = {}

Self = TypeVar("Self", bound="Resource")


class Resource:
    """The base of the public classes that own a handle.

    After a fork or unpickling, the object makes a new handle when it is first used.
    """

    _handle: Handle | None = None
    _is_closed = False

    def _make(self) -> Handle:
        """Creates the handle. Each subclass implements this."""
        raise NotImplementedError

    def _get(self) -> Handle:
        """Returns a handle that is valid in this process, making one if necessary."""
        handle, pid = self._handle, os.getpid()
        if self._is_closed:
            raise ValueError(f"this {type(self).__name__} is closed")
        if handle is not None and handle.pid == pid:
            return handle
        with remake_locks.setdefault(pid, threading.RLock()):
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
