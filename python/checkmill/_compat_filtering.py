"""The functions of `fast_plaid.filtering`, for the folder of a `FastPlaid`.

Row N is the metadata of document N, and has that number under the key `_subset_`. Rows may be
stored with their vectors, before them, after them, or with none at all. Dates and datetimes are
stored and compared as ISO text, and come back as that. A NaN is stored as None.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ._collection_calls import MetadataList, NativeTransaction
from ._collection_values import Filter, Metadata, as_list
from ._compat_folder import DEFAULT_BITS, folder_at
from ._compat_inputs import positions_of
from ._compat_rows import POSITION_KEY, Table, as_value, has_metadata, metadata_rows
from ._values import Path

__all__ = ["create", "delete", "get", "update", "where"]


@contextmanager
def changing(index: Path, *, creates: bool) -> Iterator[Table]:
    nbits = DEFAULT_BITS if creates else None
    with folder_at(index).begin(writes=True, nbits=nbits) as transaction:
        table = Table(transaction)
        yield table
        table.save()


@contextmanager
def reading(index: Path) -> Iterator[NativeTransaction]:
    folder = folder_at(index)
    with folder.begin(writes=False) as transaction:
        if not has_metadata(transaction):
            raise FileNotFoundError(
                f"the index in {folder.path} has no metadata; give some to FastPlaid.create or to "
                "filtering.create"
            )
        yield transaction


def filter_for(condition: str | None, parameters: Iterable[Any]) -> Filter:
    values = map(as_value, as_list("parameters", parameters))
    return Filter(None, condition, values, position_key=POSITION_KEY)


def create(index: Path, metadata: MetadataList) -> None:
    """Replaces all of the rows, starting at that of document 0. The vectors stay as they are."""
    rows = metadata_rows(metadata)
    with changing(index, creates=True) as table:
        table.replace_rows(rows)


def update(index: Path, metadata: MetadataList) -> None:
    """Appends rows.

    If the last documents were added without metadata, these rows are theirs, and any other number
    of rows is a ValueError. Otherwise the rows go to the next documents that are added.
    """
    if rows := metadata_rows(metadata):
        with changing(index, creates=True) as table:
            table.append_rows(rows)


def delete(index: Path, subset: Iterable[int] | int) -> None:
    """Deletes rows, and closes the gaps in their numbers. It never deletes vectors.

    `FastPlaid.delete` deletes the rows too, so a later call of this with the same subset does
    nothing. If a deletion would move rows to other documents' vectors, this only warns.
    """
    if positions := positions_of(subset):
        with changing(index, creates=False) as table:
            table.delete_rows(positions)


def get(
    index: Path,
    condition: str | None = None,
    parameters: Iterable[Any] = (),
    subset: Iterable[int] | None = None,
) -> list[Metadata]:
    """Returns all rows, or those that meet a condition, or those of a subset in its order.

    Each has every key, with None where it has no value. Unknown numbers are passed over.
    """
    if condition is not None and subset is not None:
        raise ValueError("give either a condition or a subset, not both")
    wanted = None if subset is None else positions_of(subset)
    selection = filter_for(condition, parameters) if wanted is None else Filter(positions=wanted)
    with reading(index) as transaction:
        blank = dict.fromkeys(Table(transaction).columns)
        found = transaction.select(selection, metadata=True)
    rows = dict(zip(found.positions, found.metadata, strict=True))
    return [
        {POSITION_KEY: position} | blank | rows[position] | {POSITION_KEY: position}
        for position in (found.positions if wanted is None else wanted)
        if position in rows
    ]


def where(index: Path, condition: str, parameters: Iterable[Any] = ()) -> list[int]:
    """Returns the numbers of the rows that meet a condition, in order, to pass as a subset.

    The condition is as for `plaid.Collection.search`. Without metadata, it is a FileNotFoundError.
    """
    if not isinstance(condition, str):
        raise TypeError(f"condition must be a string, not {type(condition).__name__}")
    selection = filter_for(condition, parameters)
    with reading(index) as transaction:
        return transaction.select(selection).positions
