"""Reads the files that PyLate or fast-plaid, which are called the peers here, left in a folder."""

import functools
import hashlib
import json
import os
import re
from contextlib import AbstractContextManager, closing
from pathlib import Path

from . import _system
from ._collection_values import Metadata

CENTROIDS, DATABASE, STANFORD_CENTROIDS = "centroids.npy", "metadata.db", "centroids.pt"
# A change to a peer's documents, ids or metadata changes one of these files. The other files are no
# guide, since fast-plaid rewrites them when it merely opens an index.
WATCHED = re.compile(
    r"centroids\.(npy|pt)|(ivf|buffer)\.npy|doclens\.\d+\.json|metadata\.db"
    r"|plaid_ids_to_documents_ids\.pkl"
)

Digests = dict[str, str]


def index_folder(folder: Path) -> Path:
    """Returns the folder of fast-plaid's files, which PyLate keeps one level down."""
    inner = folder / "fast_plaid_index"
    return inner if inner.is_dir() else folder


@functools.lru_cache(maxsize=4096)
def digest_of(path: str, _version: tuple[int, ...]) -> str:
    """Returns the hash of a file. The cache has it read again only when its version is new."""
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:32]


def digests(folder: Path) -> Digests:
    """Maps the name of each watched file to its hash. A copy of the folder gives the same."""
    found = {}
    for place in dict.fromkeys([folder, index_folder(folder)]):
        try:
            for name in filter(WATCHED.fullmatch, os.listdir(place)):
                path = os.path.join(place, name)
                facts = os.stat(path)
                version = facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
                found[name] = digest_of(path, version)
        except FileNotFoundError:  # The folder is absent, or a peer is deleting its files.
            continue
    return found


def locked(folder: Path) -> AbstractContextManager[None]:
    """Holds the lock that fast-plaid's writers take, and waits for it if need be."""
    return _system.locked(index_folder(folder) / "plaid.lock")


def is_frozen(folder: Path) -> bool:
    """Tells whether fast-plaid's `freeze` is in force on an index."""
    settings = json.loads((index_folder(folder) / "metadata.json").read_bytes())
    return bool(settings.get("frozen") and not settings.get("mutable"))


def read_rows(folder: Path) -> list[Metadata]:
    """Returns the rows of a folder that has fast-plaid's metadata, but no index."""
    import sqlite3  # Some builds of Python lack this, and nothing else in the package needs it.

    path = index_folder(folder) / DATABASE
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            if not database.execute("PRAGMA table_info(METADATA)").fetchall():
                return []  # fast-plaid's `get` leaves an empty database where there was none.
            return list(map(dict, database.execute("SELECT * FROM METADATA ORDER BY _subset_")))
    except sqlite3.Error as error:
        raise ValueError(f"{path} cannot be read as fast-plaid's metadata: {error}") from None
