"""Opening and searching an index on disk."""

import os
from collections.abc import Iterable
from ctypes import byref
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native as c
from ._calls import ProgressFunction, call, long_call
from ._context import Context, DeviceChoice, context_for, settled
from ._handles import Handle, Resource
from ._plaid_batches import as_mask, joined, naming_bad_tokens, without_padding
from ._plaid_tokens import Tokens
from ._values import Path, c_string, copy_out, whole

HIT = np.dtype([("id", np.int64), ("score", np.float64)])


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
        mask: ArrayLike | None = None,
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
            mask: In place of a batch's lengths: True or 1 for each real token.
            top_k: How many to give, if that many documents have tokens.
            probes: The centroids looked at for each token of a query.
            candidates: The documents that are decoded and scored in full; at least `top_k`.
            normalize: Scales the queries' tokens to unit length.
        """
        index = self._get()
        is_single = lengths is None and getattr(queries, "ndim", None) == 2
        is_real = as_mask(mask, is_single)
        rows, lengths = without_padding(
            "query", [queries] if is_single else queries, lengths, is_real
        )
        if lengths is None:
            rows, lengths = joined("query", rows, self.width)
        tokens, results = Tokens("queries", rows, lengths, normalize), c.PlaidResults()
        options = c.PlaidSearchOptions(
            top_k=whole("top_k", top_k, 1),
            probes=whole("probes", probes, 1),
            candidates=whole("candidates", candidates, 1),
        )
        try:
            arguments = tokens, byref(options), byref(results)
            with naming_bad_tokens("query", tokens.lengths, is_real):
                long_call(c.library.cmill_plaid_index_search, index, *arguments, progress=progress)
            hits = copy_out(results.hits, (results.queries, results.hits_per_query), HIT)
        finally:
            c.library.cmill_free(results.hits)
        hits = hits[0] if is_single else hits
        return Hits(hits["id"].copy(), hits["score"].copy())
