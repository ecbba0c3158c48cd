"""Reads documents or queries that come as a padded batch, or as a separate array for each.

One document or query is called an item here.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import BadRowError
from ._plaid_tokens import Rows, as_integers, as_rows, plain_array
from ._values import as_array, is_on_cuda

Mask = NDArray[np.bool_]


def as_mask(mask: ArrayLike | None, is_single: bool = False) -> Mask | None:
    """Returns booleans shaped (items, tokens). A single item's may lack the first axis."""
    if mask is None:
        return None
    given = plain_array("mask", mask, "biuf", "True and False, or 1 and 0")
    if is_single and given.ndim == 1:
        given = given[None]
    if given.ndim == 3 and given.shape[2] == 1:
        given = given[:, :, 0]
    if given.ndim != 2:
        raise ValueError(f"mask has shape {given.shape}; give a row of it for each item of a batch")
    is_real: Mask = given == 1
    if np.count_nonzero(is_real) != np.count_nonzero(given):
        other = given[~is_real & (given != 0)][0]
        raise ValueError(f"mask holds {other}; give 1 for each real token and 0 for padding")
    return is_real


def flatten(batch: Any) -> tuple[Any, NDArray[np.int64]]:
    """Returns the rows and lengths of a batch without padding. The rows stay on their device."""
    array = batch if is_on_cuda(batch) else as_array(batch)
    count, length, width = array.shape
    return array.reshape(count * length, width), np.full(count, length, np.int64)


def each_as_array(noun: str, items: Iterable[ArrayLike]) -> Iterator[NDArray[Any]]:
    """Yields each item as an array.

    An item shaped (1, tokens, width), as a model gives for one text, loses its first axis.
    """
    if isinstance(items, str | bytes | os.PathLike):
        raise TypeError(f"each {noun} must be an array; map vectors in files with numpy.load")
    for array in map(as_array, items):
        yield array[0] if array.ndim == 3 and len(array) == 1 else array


def cut_to_lengths(batch: ArrayLike, lengths: ArrayLike) -> Iterator[Rows]:
    """Yields each item of a batch without the padding that follows its tokens."""
    array, counts = as_array(batch), as_integers("lengths", lengths)
    if len(counts) != len(array) or not all(0 <= count <= array.shape[1] for count in counts):
        raise ValueError(
            f"a batch of shape {array.shape} needs {len(array)} lengths of 0 to {array.shape[1]}"
        )
    return (item[:count] for item, count in zip(array, counts, strict=True))


def cut_to_mask(noun: str, items: Iterable[ArrayLike], mask: Mask) -> Iterator[Rows]:
    """Yields each item without the tokens that the mask marks as padding."""
    count = 0
    for array in each_as_array(noun, items):
        if count == len(mask) or array.shape[:-1] != mask.shape[1:]:
            raise ValueError(
                f"mask has shape {mask.shape}, which does not fit {noun} {count} of shape "
                f"{array.shape}"
            )
        yield array[mask[count]]
        count += 1
    if count < len(mask):
        raise ValueError(f"mask has shape {mask.shape}, but there is no {noun} {count}")


def without_padding(
    noun: str, given: Any, lengths: ArrayLike | None, mask: Mask | None
) -> tuple[Any, ArrayLike | None]:
    """Turns a padded batch into an iterable of its items, which then needs no lengths.

    It returns the items and their lengths. Any other form of input is returned unchanged.
    """
    dimensions = getattr(given, "ndim", None)
    if mask is None:
        if lengths is not None and dimensions == 3:
            return cut_to_lengths(given, lengths), None
        return given, lengths
    if lengths is not None:
        raise ValueError("give either lengths or a mask, not both")
    if dimensions in (2, 3):
        given = as_array(given)
        if given.ndim != 3 or given.shape[:2] != mask.shape:
            raise ValueError(
                f"mask has shape {mask.shape}, so the batch must be of "
                f"({mask.shape[0]}, {mask.shape[1]}, width), not {given.shape}"
            )
    return cut_to_mask(noun, given, mask), None


def each_as_rows(noun: str, items: Iterable[ArrayLike]) -> Iterator[Rows | None]:
    """Yields each item's rows, or None if it has no tokens, and checks that the widths agree.

    The iterable may refill one buffer, so use or copy each before asking for the next.
    """
    width = None
    for number, array in enumerate(each_as_array(noun, items)):
        if array.shape[:1] == (0,):
            yield None
            continue
        rows = as_rows(f"{noun} {number}", array)
        if width not in (None, rows.shape[1]):
            raise ValueError(
                f"{noun} {number} has width {rows.shape[1]}, but those before have {width}"
            )
        width = rows.shape[1]
        yield rows


def joined(noun: str, items: Iterable[ArrayLike], width: int) -> tuple[Rows, list[int]]:
    """Returns a copy of all the items' rows, and their lengths. With no rows, `width` is used."""
    copies = [None if rows is None else rows.copy() for rows in each_as_rows(noun, items)]
    filled = [rows for rows in copies if rows is not None]
    lengths = [0 if rows is None else len(rows) for rows in copies]
    return np.concatenate(filled) if filled else np.empty((0, width)), lengths


def locate_bad_token(error: BadRowError, lengths: NDArray[np.int64], mask: Mask | None) -> None:
    """Sets the item and the token of an error that has only the row's number among all."""
    error.item = int(np.searchsorted(lengths.cumsum(), error.row, "right"))
    error.token = error.row - int(lengths[: error.item].sum())
    if mask is not None:
        error.token = int(np.flatnonzero(mask[error.item])[error.token])


@contextmanager
def naming_bad_tokens(noun: str, lengths: NDArray[np.int64], mask: Mask | None) -> Iterator[None]:
    """Adds the item and the token to a BadRowError, and to its message."""
    try:
        yield
    except BadRowError as error:
        locate_bad_token(error, lengths, mask)
        error.args = (f"{noun} {error.item}, token {error.token}: {error}",)
        raise
