"""Builds an index on disk, from documents in any of the forms that Python callers have."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable
from ctypes import byref
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native as c
from ._calls import Progress, ProgressFunction, long_call, this_thread
from ._context import DeviceChoice, context_for
from ._plaid_batches import as_mask, each_as_rows, flatten, naming_bad_tokens, without_padding
from ._plaid_search import Index
from ._plaid_tokens import Rows, Tokens, as_float32, recipe_of
from ._values import Path, c_string

# Progress is reported at most this often while documents are read from an iterable.
PROGRESS_SECONDS = 0.01


def spool(
    documents: Iterable[ArrayLike],
    file: IO[bytes],
    check_first: Callable[[Rows, list[int]], object],
    progress: ProgressFunction | None,
) -> tuple[Rows, list[int]]:
    """Writes the documents to a file one at a time, and returns its memory map and their lengths.

    `check_first` is called with the first tokens and the lengths so far. It can raise the errors
    that a build would, before the caller has spent time on making the other documents.
    """
    lengths, width = [], 0
    started = due = time.monotonic()
    for rows in each_as_rows("document", documents):
        lengths.append(0 if rows is None else len(rows))
        if rows is not None:
            if not width:
                check_first(rows, lengths)
            width = rows.shape[1]
            file.write(as_float32(rows).data)
        if progress is not None and (now := time.monotonic()) >= due:
            progress(Progress("reading documents", "documents", len(lengths), 0, now - started))
            due = now + PROGRESS_SECONDS
    if not width:
        return np.empty((0, 1), np.float32), lengths
    file.flush()
    return np.memmap(file, np.float32, "r", shape=(sum(lengths), width)), lengths


def build_index(
    folder: Path,
    documents: ArrayLike | Iterable[ArrayLike],
    lengths: ArrayLike | None = None,
    *,
    mask: ArrayLike | None = None,
    nbits: int = 4,
    num_centroids: int | None = None,
    rounds: int = 4,
    seed: int = 42,
    fast_codes: bool = False,
    classic: bool = False,
    normalize: bool = False,
    temp: Path | None = None,
    force: bool = False,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Index:
    """Builds an index, with the same bytes as `checkmill plaid index`, and opens it.

    The folder appears only once the whole index is on disk.

    Args:
        folder: Where to put the index. It must be absent or empty, and its parent must exist.
        documents: A 2-D array of all their tokens in turn; a 3-D batch; or any iterable of a 2-D
            array for each document, which may also be shaped (1, tokens, width). An iterable is
            read once, into a temporary file of 4 bytes an element, so it may be larger than memory.
            A CUDA tensor that is 2-D, or a batch with no padding, is read on its card.
        lengths: Each document's number of tokens, which may be 0. A 2-D array needs them. In a
            batch, what follows that many is padding.
        mask: In place of a batch's lengths: True or 1 for each real token, wherever the padding
            lies, such as a tokenizer's `attention_mask`.
        nbits: The bits for each element of a residual: 1, 2, 4 or 8. A row must fill whole bytes.
        num_centroids: This, `rounds`, `seed` and `normalize` are as for `kmeans`.
        fast_codes: Builds faster, by giving some tokens a near centroid in place of the nearest.
            The bytes are still the same on every device.
        classic: Builds the same arrays as release 0.1, which is slower and less exact.
        temp: The folder for temporary files. By default they go beside the index.
        force: Replaces an index that is there. A folder that holds anything else is never replaced.
    """
    path, context = c_string("folder", folder), context_for(device)
    recipe = recipe_of(
        num_centroids=num_centroids,
        seed=seed,
        nbits=nbits,
        rounds=rounds,
        classic=classic,
        fast_codes=fast_codes,
        temp=temp,
    )

    flags, is_real = c.PLAID_REPLACE if force else 0, as_mask(mask)

    def build(rows: Any, counts: Any, watcher: ProgressFunction | None, more_flags: int = 0) -> Any:
        tokens, info = Tokens("documents", rows, counts, normalize, context), c.PlaidIndexInfo()
        arguments = tokens, recipe, path, flags | more_flags, byref(info)
        with naming_bad_tokens("document", tokens.lengths, is_real):
            long_call(c.library.cmill_plaid_index_build, context, *arguments, progress=watcher)
        return info

    def dry_run(rows: Rows, counts: list[int]) -> None:
        build(rows, counts, None, c.PLAID_DRY_RUN)

    given, lengths = without_padding("document", documents, lengths, is_real)
    if lengths is not None:
        info = build(given, lengths, progress)
    elif getattr(given, "ndim", None) == 3:
        info = build(*flatten(given), progress)
    elif getattr(given, "ndim", None) == 2:
        raise ValueError("a 2-D array of tokens needs lengths: how many each document has")
    else:
        beside = os.path.dirname(os.path.realpath(path))
        with tempfile.TemporaryFile(dir=os.fsdecode(beside if temp is None else temp)) as file:
            rows, counts = spool(given, file, dry_run, progress)
            if len(rows) == 0:
                raise ValueError("the documents have no tokens; give at least one")
            info = build(rows, counts, progress)
    # Opening the index is a call too, but the caller wants the statistics of the build.
    build_run = this_thread.last_run
    index = Index(path, device=device)
    index.mean_cosine, this_thread.last_run = info.mean_cosine, build_run
    return index
