"""Finds, makes or imports the collection of an adapter's folder, and begins its transactions."""

import json
import os
import shutil
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from . import _compat_peer_files as peer
from . import _values
from ._collection import Collection
from ._collection_calls import NativeTransaction
from ._collection_inputs import Batch, document_tokens
from ._compat_inputs import AnyDevice, choose_device, documents_of
from ._compat_rows import Table, metadata_rows
from ._context import context_for
from ._errors import FileChangedError
from ._plaid_tokens import Tokens
from ._system import CAN_RENAME_OPEN_FOLDERS, sync_names

SUBFOLDER, DATABASE = "checkmill", "collection.sqlite"
DEFAULT_BITS = 4
# This property has the digests of the peer's files that the collection has imported or replaced. If
# it imported them, it also has the generation at which it had no changes of its own.
SOURCE = "checkmill.compat.source"
FROZEN = "checkmill.compat.frozen"


def source_of(transaction: NativeTransaction) -> tuple[peer.Digests, int | None]:
    source = json.loads(transaction.get_property(SOURCE) or '{"files": {}, "generation": 0}')
    return source["files"], source["generation"]


def set_source(transaction: NativeTransaction, files: peer.Digests, generation: int | None) -> None:
    transaction.set_property(SOURCE, json.dumps({"files": files, "generation": generation}))


def is_up_to_date(transaction: NativeTransaction, files: peer.Digests) -> bool:
    """Tells whether the collection knows all of these files. Others may have been deleted."""
    return not files or files.items() <= source_of(transaction)[0].items()


def import_files(folder: Path, files: peer.Digests, target: Path) -> None:
    """Makes a collection at `target` from a peer's files, and closes it."""
    if peer.STANFORD_CENTROIDS in files:
        raise ValueError(
            f"{folder} has an index of PyLate's Stanford back end, which cannot be imported; add "
            "the documents again, with override=True or under another name"
        )
    has_index = peer.CENTROIDS in files
    if has_index:
        rows, collection = [], Collection.from_index(folder, target, device="cpu")
    else:
        rows = metadata_rows(peer.read_rows(folder)) if peer.DATABASE in files else []
        collection = Collection(target, device="cpu")
    with collection:
        generation = collection.info().generation + 1
        with collection._begin(True) as transaction:
            table = Table(transaction)
            table.append_rows(rows)
            table.save()
            if has_index and peer.is_frozen(folder):
                transaction.set_property(FROZEN, "true")
            set_source(transaction, files, generation)


class IndexFolder:
    """The folder that an adapter was given.

    Each transaction looks at the folder afresh, so it may be deleted or replaced between calls.
    """

    def __init__(self, path: _values.Path, device: AnyDevice = "cpu") -> None:
        name = os.fsdecode(_values.c_string("the index's folder", path))
        if not name:
            raise ValueError("the index's folder has no name; give one")
        self.path, self._device = Path(os.path.realpath(name)), device
        # The open collection, after the process and the database that it was opened for.
        self._opened: tuple[object, Collection] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_opened": None}

    def close(self) -> None:
        """Releases the collection. The next transaction opens it again."""
        self._opened = None

    def make(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    # ---- The collection ----

    def _place(self) -> Path:
        return self.path if (self.path / DATABASE).exists() else self.path / SUBFOLDER

    def _identity(self) -> tuple[int, int, int] | None:
        """Returns what tells this process and this database from any other, if there is one."""
        try:
            facts = os.stat(self._place() / DATABASE)
        except FileNotFoundError:
            return None
        return os.getpid(), facts.st_dev, facts.st_ino

    def _collection(self, nbits: int | None) -> Collection:
        """Returns the open collection. If there is none, it makes one only if `nbits` is given."""
        identity, opened = self._identity(), self._opened
        if opened is not None and opened[0] == identity:
            return opened[1]
        self.close()
        if identity is None and nbits is None:
            raise FileNotFoundError(f"there is no index in {self.path}; create one first")
        bits, device = DEFAULT_BITS if nbits is None else nbits, choose_device(self._device)
        collection = Collection(self._place(), bits, create=nbits is not None, device=device)
        self._opened = identity or self._identity(), collection
        open_folders[self.path] = self
        return collection

    # ---- Importing ----

    def _check_nothing_is_lost(self, transaction: NativeTransaction, files: peer.Digests) -> None:
        known, generation = source_of(transaction)
        has_the_only_vectors = peer.CENTROIDS in known and peer.CENTROIDS not in files
        if transaction.describe().generation != generation or has_the_only_vectors:
            changed = sorted(name for name in files if files[name] != known.get(name))
            raise FileChangedError(
                f"PyLate or fast-plaid has written to {self.path} ({', '.join(changed[:3])}), but "
                f"the collection {self._place()} has contents that their files lack; move that "
                "collection away to import their files, or move their files away to keep it"
            )

    def _import(self) -> None:
        """Imports the peer's files, unless another process has done so meanwhile."""
        with peer.locked(self.path):
            files = peer.digests(self.path)
            old = self._collection(DEFAULT_BITS) if self._identity() else None
            if old is not None:
                with old._begin(False) as transaction:
                    if is_up_to_date(transaction, files):
                        return
                    self._check_nothing_is_lost(transaction, files)
            place = self._place().resolve()
            if place == self.path:
                raise FileChangedError(f"{place} has both a collection and a peer's files")
            fresh, replaced = (place.with_name(f".{place.name}.{end}") for end in ("new", "old"))
            for leftover in fresh, replaced:
                shutil.rmtree(leftover, ignore_errors=True)
            try:
                import_files(self.path, files, fresh)
                if old is not None:
                    # A change that began before the peer's may have been committed since the check.
                    with old._begin(True) as transaction:
                        self._check_nothing_is_lost(transaction, files)
                        if CAN_RENAME_OPEN_FOLDERS:
                            place.rename(replaced)
                    if not CAN_RENAME_OPEN_FOLDERS:  # It then fails if anyone else has it open.
                        self.close()
                        old.close()
                        place.rename(replaced)
                fresh.rename(place)
                sync_names(place.parent)
            finally:
                for leftover in fresh, replaced:
                    shutil.rmtree(leftover, ignore_errors=True)

    # ---- Transactions ----

    @contextmanager
    def begin(self, *, writes: bool, nbits: int | None = None) -> Iterator[NativeTransaction]:
        """Gives a transaction, after importing a peer's files if they are new.

        With `nbits`, it makes an empty collection if there is nothing else. Without, that is a
        FileNotFoundError.
        """
        for _ in range(3):
            files = peer.digests(self.path)
            try:
                transaction = self._collection(None if files else nbits)._begin(writes)
            except (FileNotFoundError, FileChangedError):
                # The files have yet to be imported, or another process is doing that.
                if not files:
                    raise
            else:
                with transaction:
                    # A writer may have waited while the peer wrote and another process imported.
                    if is_up_to_date(transaction, peer.digests(self.path) if writes else files):
                        yield transaction
                        return
            self._import()
        raise FileChangedError(f"PyLate or fast-plaid keeps changing {self.path}; stop it first")

    @contextmanager
    def begin_replacing(self, nbits: int) -> Iterator[NativeTransaction]:
        """Gives a transaction that will replace all documents, so no peer's index is imported."""
        files = peer.digests(self.path)
        if files.keys() == {peer.DATABASE} and not self._identity():
            self._import()  # These rows are waiting for their vectors.
        with (
            peer.locked(self.path) if files else nullcontext(),
            self._collection(nbits)._begin(True) as transaction,
        ):
            set_source(transaction, peer.digests(self.path), None)
            transaction.set_property(FROZEN, None)
            yield transaction

    def tokens(self, documents: Batch) -> AbstractContextManager[Tokens]:
        """Reads documents for a `with` block. Do that first, so as not to hold up other writers."""
        self.make()
        # The documents are on the host by then, so this context is not used for them.
        context, folder = context_for("cpu"), os.fsencode(self.path)
        return document_tokens(documents_of(documents), None, None, True, context, folder, None)


# The functions of `filtering` are given only a path. They borrow the collection of an adapter that
# has it open, which saves opening it for each call.
open_folders: "weakref.WeakValueDictionary[Path, IndexFolder]" = weakref.WeakValueDictionary()


def folder_at(path: _values.Path) -> IndexFolder:
    folder = IndexFolder(path)
    return open_folders.get(folder.path, folder)
