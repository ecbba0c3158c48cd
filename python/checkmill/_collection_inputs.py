"""Reads the documents and queries of a collection's calls, in any form that an index takes."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._calls import ProgressFunction
from ._collection_calls import NativeTransaction
from ._errors import BadRowError
from ._handles import Handle
from ._plaid_batches import (
    as_mask,
    flatten,
    joined,
    locate_bad_token,
    naming_bad_tokens,
    without_padding,
)
from ._plaid_index import spool
from ._plaid_tokens import Tokens, as_integers, as_rows

Batch = ArrayLike | Iterable[ArrayLike]

# A list of up to this many documents is joined in memory. Anything longer goes through a file.
MAX_JOINED_DOCUMENTS = 256


@contextmanager
def document_tokens(
    documents: Batch,
    lengths: ArrayLike | None,
    mask: ArrayLike | None,
    normalize: bool,
    context: Handle,
    folder: bytes,
    progress: ProgressFunction | None,
) -> Iterator[Tokens]:
    """Gives the documents' tokens for a `with` block. Any temporary file goes in `folder`."""
    is_real = as_mask(mask)
    is_short = isinstance(documents, Sized) and len(documents) <= MAX_JOINED_DOCUMENTS
    rows, lengths = without_padding("document", documents, lengths, is_real)
    if lengths is None and getattr(rows, "ndim", None) == 3:
        rows, lengths = flatten(rows)
    elif lengths is None and getattr(rows, "ndim", None) == 2:
        raise ValueError("a 2-D array of tokens needs lengths: how many each document has")
    elif lengths is None and is_short:
        rows, lengths = joined("document", rows, 1)
    elif lengths is None:
        # The file's mapping keeps its contents after it is closed.
        with tempfile.TemporaryFile(dir=os.fsdecode(folder), prefix=".") as file:
            rows, lengths = spool(rows, file, lambda *_: None, progress)
    tokens = Tokens("documents", rows, lengths, normalize, context)
    try:
        yield tokens
    except BadRowError as error:
        # The library's message has named the document by its id already.
        locate_bad_token(error, tokens.lengths, is_real)
        raise


class Queries:
    """Some queries, which can be given to the library together or one at a time."""

    def __init__(
        self, queries: Batch, lengths: ArrayLike | None, mask: ArrayLike | None, normalize: bool
    ) -> None:
        self.is_single = lengths is None and getattr(queries, "ndim", None) == 2
        self._is_real, self._normalize = as_mask(mask, self.is_single), normalize
        given: Any = [queries] if self.is_single else queries
        rows, lengths = without_padding("query", given, lengths, self._is_real)
        if lengths is None:
            rows, lengths = joined("query", rows, 1)
        self._rows, self._lengths = as_rows("queries", rows), as_integers("lengths", lengths)
        if self._lengths.min(initial=0) < 0 or self._lengths.sum() != len(self._rows):
            raise ValueError(
                f"the queries have {len(self._rows)} rows, so their lengths must be 0 or more and "
                f"sum to that, not to {self._lengths.sum()}"
            )
        self._starts = np.concatenate([[0], self._lengths.cumsum()])

    def __len__(self) -> int:
        return len(self._lengths)

    @contextmanager
    def tokens(
        self, transaction: NativeTransaction, first: int = 0, count: int | None = None
    ) -> Iterator[Tokens]:
        """Gives the tokens of some queries, or of all, and names a bad one by its place in all."""
        end = len(self) if count is None else first + count
        rows = self._rows[self._starts[first] : self._starts[end]]
        if len(rows) == 0:  # Queries with no tokens have no width of their own.
            rows = np.empty((0, max(transaction.describe().width, 1)), np.float32)
        with naming_bad_tokens("query", self._lengths, self._is_real):
            try:
                yield Tokens("queries", rows, self._lengths[first:end], self._normalize)
            except BadRowError as error:
                error.row += int(self._starts[first])
                raise
