"""An index on disk."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable
from ctypes import byref
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native as c
from ._calls import Progress, ProgressFunction, call, long_call, this_thread
from ._context import Context, DeviceChoice, context_for, settled
from ._handles import Handle, Resource
from ._plaid_tokens import Rows, Tokens, each_as_rows, flatten, recipe_of, without_padding
from ._values import Path, c_string, copy_out, whole

HIT = np.dtype([("id", np.int64), ("score", np.float64)])
PROGRESS_SECONDS = 0.01


class Hits(NamedTuple):
    """Each query's best documents, a query to a row: best first, the lower id on a tie."""

    ids: NDArray[np.int64]
    """Places among the documents that the build was given. -1 fills a row that has too few."""
    scores: NDArray[np.float64]
    """MaxSim with the decoded tokens."""


class Index(Resource):
    """An index that checkmill, fast-plaid or next-plaid wrote, for searches from any thread.

    Opening checks every code and document number, and writes nothing; damage raises ValueError.
    A process that gets it by fork or pickle opens the folder again at its first search, and raises
    OSError if the index there has changed.

    Args:
        folder: The index.
        mmap: Maps the large files instead of reading them into memory. A build that replaces the
            index does no harm, but a program that cuts its files short kills this one with SIGBUS.
        device: Searches run on the CPU, so only a `Context`'s threads and memory count.
    """

    num_documents: int
    num_tokens: int
    num_centroids: int
    width: int
    nbits: int
    mean_cosine: float | None = None
    """Between a token and its decoded form, if this came from `build_index`."""

    def __init__(
        self,
        folder: Path,
        *,
        mmap: bool = True,
        device: DeviceChoice = None,
        progress: ProgressFunction | None = None,
    ) -> None:
        self._folder = c_string("folder", folder)
        self._flags = c.PLAID_MAP if mmap else 0
        self._device = settled(device) if isinstance(device, Context) else "cpu"
        self._written: int | None = None
        self._handle = self._make(progress)
        self._folder = os.path.realpath(self._folder)

    def _make(self, progress: ProgressFunction | None = None) -> Handle:
        index = Handle(c.library.cmill_plaid_index_destroy, context_for(self._device))
        arguments = self._folder, self._flags, index.out
        long_call(c.library.cmill_plaid_index_open, index.context, *arguments, progress=progress)
        written = os.stat(os.path.join(self._folder, b"metadata.json")).st_mtime_ns
        if self._written not in (None, written):
            raise OSError(f"{self!r} has changed since it was opened; open it again")
        self._written, info = written, c.PlaidIndexInfo()
        call(c.library.cmill_plaid_index_describe, index, byref(info))
        self.num_documents, self.num_tokens = info.documents, info.tokens
        self.num_centroids, self.width, self.nbits = info.centroids, info.width, info.nbits
        return index

    def __repr__(self) -> str:
        return f"<Index of {self.num_documents} documents in {os.fsdecode(self._folder)!r}>"

    def search(
        self,
        queries: ArrayLike | Iterable[ArrayLike],
        lengths: ArrayLike | None = None,
        *,
        top_k: int = 10,
        probes: int = 8,
        candidates: int = 1024,
        normalize: bool = False,
        progress: ProgressFunction | None = None,
    ) -> Hits:
        """Finds each query's best documents, a query to a thread.

        Args:
            queries: As the documents of `build_index`. A 2-D array without `lengths` is one query,
                and gives 1-D results.
            lengths: Each query's number of tokens.
            top_k: How many to give, if that many documents have tokens.
            probes: The centroids looked at for each token of a query.
            candidates: The documents that are decoded and scored in full; at least `top_k`.
            normalize: Scales the queries' tokens to unit length.
        """
        index = self._get()
        is_single = lengths is None and getattr(queries, "ndim", None) == 2
        rows: Any = queries
        if lengths is not None and getattr(rows, "ndim", None) == 3:
            rows, lengths = without_padding(rows, lengths), None
        if lengths is None:
            each = list(each_as_rows("query", [rows] if is_single else rows))
            lengths = [0 if query is None else len(query) for query in each]
            filled = [query for query in each if query is not None]
            rows = np.concatenate(filled) if filled else np.empty((0, self.width))
        tokens, results = Tokens("queries", rows, lengths, normalize), c.PlaidResults()
        options = c.PlaidSearchOptions(
            top_k=whole("top_k", top_k, 1),
            probes=whole("probes", probes, 1),
            candidates=whole("candidates", candidates, 1),
        )
        try:
            arguments = tokens, byref(options), byref(results)
            long_call(c.library.cmill_plaid_index_search, index, *arguments, progress=progress)
            hits = copy_out(results.hits, (results.queries, results.hits_per_query), HIT)
        finally:
            c.library.cmill_free(results.hits)
        hits = hits[0] if is_single else hits
        return Hits(hits["id"].copy(), hits["score"].copy())


Builder = Callable[[Any, Any, ProgressFunction | None], Any]


def naming_the_document(error: ValueError, lengths: NDArray[np.int64]) -> ValueError:
    """The library names a row among all the tokens."""
    if found := re.match(r"vectors: row (\d+) ", str(error)):
        row = int(found[1])
        document = int(np.searchsorted(lengths.cumsum(), row, "right"))
        error.args = (f"document {document}, token {row - lengths[:document].sum()}: {error}",)
    return error


def rehearse(build: Builder, first: Rows, empty_before: int) -> None:
    """Raises what a build would, before the other documents are made in vain.

    A last row of NaN, which is refused after all else, makes sure that nothing is built.
    """
    rows = np.vstack([first, np.full(first.shape[1], np.nan, first.dtype)])
    try:
        build(rows, [0] * empty_before + [len(rows)], None)
    except ValueError as error:
        if f"row {len(first)} is not finite" not in str(error):
            raise


def spool(
    documents: Iterable[ArrayLike],
    file: IO[bytes],
    build: Builder,
    progress: ProgressFunction | None,
) -> tuple[Rows, list[int]]:
    """Writes the documents to a file one at a time, and gives a map of it and their lengths."""
    lengths, width = [], 0
    started = due = time.monotonic()
    for rows in each_as_rows("document", documents):
        lengths.append(0 if rows is None else len(rows))
        if rows is not None:
            if not width:
                rehearse(build, rows, len(lengths) - 1)
            width = rows.shape[1]
            file.write(np.ascontiguousarray(rows, np.float32).data)
        if progress is not None and (now := time.monotonic()) >= due:
            progress(Progress("reading documents", "documents", len(lengths), 0, now - started))
            due = now + PROGRESS_SECONDS
    if not width:
        raise ValueError("the documents have no tokens; give at least one")
    file.flush()
    return np.memmap(file, np.float32, "r", shape=(sum(lengths), width)), lengths


def build_index(
    folder: Path,
    documents: ArrayLike | Iterable[ArrayLike],
    lengths: ArrayLike | None = None,
    *,
    nbits: int = 4,
    num_centroids: int | None = None,
    rounds: int = 4,
    seed: int = 42,
    normalize: bool = False,
    temp: Path | None = None,
    force: bool = False,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Index:
    """Builds an index, with the same bytes as `checkmill plaid index`, and opens it.

    It appears whole, and only once it is on disk.

    Args:
        folder: Absent or empty, in a folder that exists.
        documents: A 2-D array of all their tokens in turn; a 3-D batch; or any iterable of a 2-D
            array for each document. An iterable is read once, into a nameless file of 4 bytes an
            element, so it may be larger than memory.
        lengths: Each document's number of tokens, which may be 0. A 2-D array needs them. In a
            batch, what follows that many is padding.
        nbits: For each element of a residual: 1, 2, 4 or 8. A row must fill whole bytes.
        num_centroids: This, `rounds`, `seed` and `normalize` are as for `kmeans`.
        temp: The folder for that file and all else that is spilled. By default, beside the index.
        force: Replaces an index that is there. A folder that holds anything else never is.
    """
    path, context = c_string("folder", folder), context_for(device)
    recipe = recipe_of(
        num_centroids=num_centroids, seed=seed, nbits=nbits, rounds=rounds, temp=temp
    )

    def build(rows: Any, counts: Any, watcher: ProgressFunction | None) -> Any:
        tokens, info = Tokens("documents", rows, counts, normalize), c.PlaidIndexInfo()
        arguments = tokens, recipe, path, c.PLAID_REPLACE if force else 0, byref(info)
        try:
            long_call(c.library.cmill_plaid_index_build, context, *arguments, progress=watcher)
        except ValueError as error:
            raise naming_the_document(error, tokens.lengths) from None
        return info

    given: Any = documents
    if lengths is not None and getattr(given, "ndim", None) == 3:
        given, lengths = without_padding(given, lengths), None
    if lengths is not None:
        info = build(given, lengths, progress)
    elif getattr(given, "ndim", None) == 3:
        info = build(*flatten(given), progress)
    elif getattr(given, "ndim", None) == 2:
        raise ValueError("a 2-D array of tokens needs lengths: how many each document has")
    else:
        beside = os.path.dirname(os.path.realpath(path))
        with tempfile.TemporaryFile(dir=os.fsdecode(beside if temp is None else temp)) as file:
            info = build(*spool(given, file, build, progress), progress)
    account = this_thread.account
    index = Index(path, device=device)
    index.mean_cosine, this_thread.account = info.mean_cosine, account
    return index
