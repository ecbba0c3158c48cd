"""Opening and searching an index on disk."""

import os
from collections.abc import Iterable
from ctypes import byref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native as c
from ._calls import ProgressFunction, call, long_call
from ._context import Context, DeviceChoice, context_for, snapshot_device
from ._errors import FileChangedError, SpoiledIndexError, UnreadableIndexError
from ._handles import Handle, Resource
from ._plaid_batches import as_mask, joined, naming_bad_tokens, without_padding
from ._plaid_tokens import Tokens
from ._values import Path, address, as_array, c_string, checked_int, copy_out, optional_count

HIT = np.dtype([("id", np.int64), ("score", np.float64)])


def as_ids(subset: Any) -> NDArray[np.int64]:
    """Converts a subset, which is an array, a tensor or any iterable of integers."""
    if isinstance(subset, Iterable) and not hasattr(subset, "ndim"):
        subset = list(subset)
    ids = as_array(subset)
    if ids.ndim != 1 or (ids.size > 0 and ids.dtype.kind not in "iu"):
        advice = "; np.flatnonzero turns a mask into ids" if ids.dtype.kind == "b" else ""
        raise ValueError(
            f"subset is {ids.ndim}-D and holds {ids.dtype}; give a flat list of ids{advice}"
        )
    return np.ascontiguousarray(ids, np.int64)


def effort_for_library(effort: float | None) -> float:
    """The library takes 0 for its default, so it cannot refuse an effort of 0 itself."""
    if effort == 0:
        raise ValueError("the effort is 0; give one from 0.1 to 100")
    return 0 if effort is None else effort


class Hits(NamedTuple):
    """Each query's best documents, a query to a row: best first, the lower id on a tie."""

    ids: NDArray[np.int64]
    """Places among the documents that the build was given. -1 fills a row that has too few."""
    scores: NDArray[np.float64]
    """MaxSim with the decoded tokens."""


class Index(Resource):
    """An index that checkmill, fast-plaid or next-plaid wrote, for searches from any thread.

    Opening checks every code and document number, and writes nothing. Damage raises
    `DamagedFileError`, and an index from a later release `LaterFormatError`. A process that gets
    this by fork or pickle opens the folder again at its first search, and raises
    `FileChangedError` if the index there has changed.

    Args:
        folder: The index.
        mmap: Maps the large files instead of reading them into memory. A build that replaces the
            index does no harm. Once a program such as fast-plaid has written to those files,
            searches raise `FileChangedError`. One that cuts them short in the midst of a search
            kills this process with SIGBUS.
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
        self._device = snapshot_device(device) if isinstance(device, Context) else "cpu"
        self._handle, info = self._open(context_for(self._device), progress)
        self._folder = os.path.realpath(self._folder)
        self._fingerprint: int = info.fingerprint
        self.num_documents, self.num_tokens = info.documents, info.tokens
        self.num_centroids, self.width, self.nbits = info.centroids, info.width, info.nbits

    def _open(self, context: Handle, progress: ProgressFunction | None) -> tuple[Handle, Any]:
        index = Handle(c.library.cmill_plaid_index_destroy, context)
        arguments, info = (self._folder, self._flags, index.out), c.PlaidIndexInfo()
        try:
            long_call(c.library.cmill_plaid_index_open, context, *arguments, progress=progress)
        except PermissionError as error:
            raise UnreadableIndexError(*error.args) from None
        call(c.library.cmill_plaid_index_describe, index, byref(info))
        return index, info

    def _make(self) -> Handle:
        changed = f"{self!r} has changed since it was opened, so open it again"
        context = context_for(self._device)
        try:
            index, info = self._open(context, None)
        except UnreadableIndexError:
            raise
        except ValueError as error:  # the folder held a sound index when it was first opened
            raise SpoiledIndexError(f"{changed}: {error}") from error
        if info.fingerprint != self._fingerprint:
            index.destroy_now()
            raise FileChangedError(changed)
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
        subset: ArrayLike | Iterable[int] | None = None,
        effort: float | None = None,
        probes: int | None = None,
        candidates: int | None = None,
        normalize: bool = False,
        progress: ProgressFunction | None = None,
    ) -> Hits:
        """Finds each query's best documents.

        The search chooses its own effort for each query, unless `probes` or `candidates` is given.
        It then takes PLAID's fixed steps, which are several times slower.

        Args:
            queries: As the documents of `build_index`. A 2-D array without `lengths` is one query,
                and gives 1-D results.
            lengths: Each query's number of tokens.
            mask: In place of a batch's lengths: True or 1 for each real token.
            top_k: How many to give, if that many documents have tokens and are in the subset.
            subset: The ids of the only documents to search. An empty subset finds nothing.
            effort: From 0.1 to 100; scales the effort that the search chooses. The default is 1.
            probes: The centroids looked at for each token; 8 if only `candidates` is given.
            candidates: The documents that are decoded and scored in full, and at least `top_k`;
                1,024 if only `probes` is given.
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
            top_k=checked_int("top_k", top_k, 1),
            probes=optional_count("probes", probes),
            candidates=optional_count("candidates", candidates),
            effort=effort_for_library(effort),
        )
        if subset is not None:
            ids = as_ids(subset)
            options.has_subset, options.subset, options.subset_count = True, address(ids), len(ids)
        try:
            arguments = tokens, byref(options), byref(results)
            with naming_bad_tokens("query", tokens.lengths, is_real):
                long_call(c.library.cmill_plaid_index_search, index, *arguments, progress=progress)
            hits = copy_out(results.hits, (results.queries, results.hits_per_query), HIT)
        finally:
            c.library.cmill_free(results.hits)
        hits = hits[0] if is_single else hits
        return Hits(hits["id"].copy(), hits["score"].copy())
