"""Documents for the tests of collections, and an independent reader of a collection's folder."""

import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
from indexes import unit

# No collection keeps more raw tokens than this, not counting deleted ones.
MAX_RAW_TOKENS = 16384
SHAPE = "is_raw width nbits documents tokens bucket_sets centroids lists entries"


def random_documents(rng, lengths, width=8):
    rows = unit(rng.standard_normal((sum(lengths), width))).astype("f4")
    return np.split(rows, np.cumsum(lengths)[:-1])


def plain_documents(rng, count, length, width=8):
    """Returns a batch with few different tokens, which takes almost no time to train on."""
    axes = np.concatenate([np.eye(width), -np.eye(width)]).astype("f4")
    return axes[rng.integers(len(axes), size=(count, length))]


def maxsim(query, document):
    if len(query) == 0 or len(document) == 0:
        return -np.inf
    return (query.astype("f8") @ document.T).max(1).sum()


def everything_in(collection):
    """Returns all that a user can read, at one moment, in a form that can be compared."""
    with collection.transaction() as reading:
        ids = reading.ids()
        vectors = [rows.tobytes() for rows in reading.get(ids)]
        return ids, vectors, reading.metadata(ids), reading.get_property("model")


def segment_files(folder):
    return sorted(folder.glob("*.segment"))


def read_header(path):
    """Returns a segment's shape, and in `sections` the offset and the size of each section."""
    numbers = np.fromfile(path, "<u8", 9, offset=16).tolist()
    shape = SimpleNamespace(**dict(zip(SHAPE.split(), numbers, strict=True)))
    is_encoded = not shape.is_raw
    sizes = {
        "numbers": shape.documents * 8,
        "starts": (shape.documents + 1) * 8,
        "bucket_sets": shape.documents * is_encoded,
        "list_starts": (shape.lists + 1) * 8,
        "weights": (shape.bucket_sets << shape.nbits) * 4,
        "centroids": shape.centroids * shape.width * 4,
        "codes": shape.tokens * 4 * is_encoded,
        "rows": shape.tokens * shape.width * (shape.nbits if is_encoded else 32) // 8,
        "entries": shape.entries * 4,
    }
    shape.sections, offset = {}, 128
    for name, size in sizes.items():
        shape.sections[name] = offset, size
        offset += -(-size // 64) * 64
    assert offset == path.stat().st_size
    return shape


def check_folder(collection, folder):
    """Asserts that the folder holds only the database and the segments that are in use."""
    others = {path.name for path in folder.iterdir() if path.suffix != ".segment"}
    assert others == {"metadata.json", *(f"collection.sqlite{end}" for end in ("", "-wal", "-shm"))}
    unused = len(segment_files(folder)) - collection.info().segments
    # Windows keeps a segment for as long as another handle has it mapped.
    assert unused == 0 or (unused > 0 and sys.platform == "win32")


def run_sql(path, script):
    """Python may have its own copy of SQLite, so this process must not have the file open."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
