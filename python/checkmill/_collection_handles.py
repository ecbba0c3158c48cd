"""Opens the C library's collections, and keeps a forked child from sharing its parent's locks."""

import os
import threading
from ctypes import byref, c_void_p

from . import _native as c
from ._calls import ProgressFunction, long_call
from ._handles import Handle, remake_locks

# This maps the address of each open cmill_collection to its folder and the process that opened it.
open_collections: dict[int, tuple[bytes, int]] = {}
# Another thread was using these folders when this process, or one of its ancestors, was forked.
unusable_folders: set[bytes] = set()


def abandon_inherited() -> None:
    """Closes the database connections that this process has inherited through fork."""
    # No thread may go on to open a collection while another is still closing one.
    with remake_locks.setdefault(os.getpid(), threading.RLock()):
        for address, (folder, pid) in list(open_collections.items()):
            if pid == os.getpid():
                continue
            if not c.library.cmill_collection_abandon(address):
                unusable_folders.add(folder)
            del open_collections[address]


def open_collection(
    context: Handle, folder: bytes, nbits: int, create: bool, progress: ProgressFunction | None
) -> Handle:
    """Returns the handle of a cmill_collection."""
    abandon_inherited()
    if os.path.realpath(folder) in unusable_folders:
        raise RuntimeError(
            f"{os.fsdecode(folder)} was in use when this process was forked, so SQLite's locks on "
            "it cannot be trusted here; start the process with 'spawn' or 'forkserver'"
        )
    # The closure keeps these, since a module's globals may be gone while Python exits.
    known, destroy_collection = open_collections, c.library.cmill_collection_destroy

    def destroy(pointer: c_void_p) -> None:
        known.pop(pointer.value or 0, None)
        destroy_collection(pointer)

    handle, options = Handle(destroy, context), c.CollectionOptions(nbits=nbits, create=create)
    arguments = folder, byref(options), handle.out
    long_call(c.library.cmill_collection_open, context, *arguments, progress=progress)
    known[handle._as_parameter_.value or 0] = os.path.realpath(folder), os.getpid()
    return handle
