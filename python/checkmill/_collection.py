"""Collections, and the transactions that group several calls on one."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from . import _native as c
from ._calls import ProgressFunction, long_call
from ._collection_calls import NativeTransaction
from ._collection_handles import open_collection
from ._collection_methods import Documents
from ._context import DeviceChoice, context_for, snapshot_device
from ._handles import Handle, Resource
from ._values import Path, c_string, checked_int


class Writing(threading.local):
    """The folders on which this thread has a `Collection.transaction` open for writing."""

    def __init__(self) -> None:
        self.folders: set[bytes] = set()


writing = Writing()


class Transaction(Documents):
    """Sees a collection at one moment, with its own changes. `Collection.transaction` gives one."""

    def __init__(self, native: NativeTransaction, folder: bytes) -> None:
        self._native: NativeTransaction | None = native
        self._folder, self._lock = folder, threading.Lock()
        self._handle_of_context = native.context

    def _context(self) -> Handle:
        return self._handle_of_context

    @contextmanager
    def _begin(
        self, writes: bool, progress: ProgressFunction | None = None
    ) -> Iterator[NativeTransaction]:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("another call is using this Transaction; open one for each thread")
        try:
            if self._native is None or self._native.pid != os.getpid():
                raise ValueError("this Transaction has ended")
            if writes and not self._native.writes:
                raise ValueError("this Transaction only reads; open one with write=True")
            self._native.progress = progress
            yield self._native
        finally:
            self._lock.release()

    def _end(self) -> None:
        with self._lock:
            self._native = None


class Collection(Resource, Documents):
    """A folder of documents that can be added to, deleted from, filtered and searched.

    Each change happens whole or not at all, and is on the disk when its call returns. Any number of
    threads and processes may use a collection. Writers take turns, and readers never wait for them.
    Each call sees every change that returned before it began.

    Args:
        folder: The collection. A new one needs a folder that is absent or empty.
        nbits: For a new collection, the bits for each element of a residual: 1, 2, 4 or 8. One that
            exists keeps its own.
        create: Makes the collection and its parents if it is not there. Without this, that is a
            FileNotFoundError.
        device: Where added tokens are assigned to centroids. Searches run on the CPU.
    """

    def __init__(
        self, folder: Path, nbits: int = 4, *, create: bool = True, device: DeviceChoice = None
    ) -> None:
        path, bits = c_string("folder", folder), checked_int("nbits", nbits, 1, 8)
        self._device = snapshot_device(device)
        self._handle = open_collection(context_for(self._device), path, bits, create, None)
        self._folder = os.path.realpath(path)

    @classmethod
    def from_index(
        cls,
        source: Path,
        folder: Path,
        *,
        device: DeviceChoice = None,
        progress: ProgressFunction | None = None,
    ) -> "Collection":
        """Makes a collection from an index, without encoding its tokens again, and opens it.

        Args:
            source: An index of checkmill, fast-plaid or next-plaid, whose documents' numbers become
                their ids. Or the folder of a PyLate index, whose ids are kept; its pickle is read
                but not run. The metadata comes along, and the source is not changed.
            folder: Where to put the collection. It must be absent or empty.
        """
        paths = c_string("source", source), c_string("folder", folder)
        long_call(c.library.cmill_collection_import, context_for(device), *paths, progress=progress)
        return cls(folder, create=False, device=device)

    def _make(self) -> Handle:
        return open_collection(context_for(self._device), self._folder, 0, False, None)

    def _context(self) -> Handle:
        return self._get().context

    def _get_for_writing(self) -> Handle:
        if self._folder in writing.folders:
            raise RuntimeError(
                "this thread has a transaction open on the collection, and would wait for itself; "
                "make the change through that transaction"
            )
        return self._get()

    def _begin(self, writes: bool, progress: ProgressFunction | None = None) -> NativeTransaction:
        return NativeTransaction(
            self._get_for_writing() if writes else self._get(), writes, progress
        )

    def __repr__(self) -> str:
        return f"<Collection in {os.fsdecode(self._folder)!r}>"

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Transaction]:
        """Gives a `Transaction` for a `with` block, whose calls all see one moment.

        With `write`, other writers wait meanwhile. The block's changes are then made together at
        its end, or not at all if an exception ends it.
        """
        with self._begin(write) as native:
            # Another thread may end the block, and must then change this thread's set.
            transaction, folders = Transaction(native, self._folder), writing.folders
            try:
                if write:
                    folders.add(self._folder)
                yield transaction
            finally:
                transaction._end()
                if write:
                    folders.discard(self._folder)

    def compact(self, *, progress: ProgressFunction | None = None) -> None:
        """Merges the segments, and frees the space of deleted documents. No vector changes."""
        long_call(c.library.cmill_collection_compact, self._get_for_writing(), progress=progress)

    def verify(self, *, progress: ProgressFunction | None = None) -> None:
        """Reads all of the collection. Any damage raises `DamagedFileError`, a ValueError."""
        long_call(c.library.cmill_collection_verify, self._get(), progress=progress)
