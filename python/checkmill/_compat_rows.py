"""Shows a collection as fast-plaid's two lists, one of vectors and one of rows of metadata.

A program may change the two lists in separate calls, in either order. Here a row and its vectors
are one document, so no deletion can part them. In between the calls, the last documents lack either
their rows or their vectors. A property of the collection records which, and how many.
"""

import datetime
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ._calls import warn
from ._collection_calls import MetadataList, NativeTransaction
from ._collection_values import Filter, Ids, Metadata, as_list
from ._plaid_tokens import Tokens

POSITION_KEY = "_subset_"
PROPERTY = "checkmill.compat.rows"
MAX_REMEMBERED_DELETIONS = 100


def as_value(value: Any) -> Any:
    """Converts a value as Python's sqlite3 does: a date becomes text, and NaN becomes None."""
    if isinstance(value, float | np.floating | datetime.date) and value != value:
        return None
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, datetime.date) else value


def metadata_rows(metadata: MetadataList) -> list[Metadata]:
    """Converts the rows' values, and drops the position that a row from `filtering.get` has."""
    rows = []
    for number, row in enumerate(as_list("metadata", metadata)):
        if row is not None and not isinstance(row, Mapping):
            raise TypeError(f"item {number} of the metadata is a {type(row).__name__}; give a dict")
        items = () if row is None else row.items()
        rows.append({key: as_value(value) for key, value in items if key != POSITION_KEY})
    return rows


def digest_of(positions: Iterable[int]) -> str:
    return hashlib.sha256(repr(sorted(set(positions))).encode()).hexdigest()[:16]


def sizes_of(transaction: NativeTransaction) -> list[Any]:
    """Returns some facts that change if a program adds or deletes documents in another way."""
    info = transaction.describe()
    last = transaction.select(Filter(positions=[info.documents - 1])).ids
    return [info.documents, info.tokens, info.keys, *last]


@dataclass
class State:
    """What the property holds, beside the sizes for which it is valid."""

    columns: list[str] | None = None
    """The keys of the rows. It is None if the index has no metadata."""
    without_rows: int = 0
    without_vectors: int = 0
    """The last documents lack their rows or their vectors, so one of these two counts is 0."""
    is_filling: bool = False
    """Whether rows are being given in order from a known position, so that any number may come."""
    has_new_rows: bool = False
    """Whether rows that the vectors had were replaced, perhaps with those of the next vectors."""
    deletions: list[str] = field(default_factory=list)
    """The digests of the deletions of vectors that have not been repeated for the rows."""


def saved_state(transaction: NativeTransaction) -> State | None:
    saved = json.loads(transaction.get_property(PROPERTY) or "{}")
    return State(**saved) if saved.pop("sizes", None) == sizes_of(transaction) else None


def has_metadata(transaction: NativeTransaction) -> bool:
    state = saved_state(transaction)
    return bool(transaction.describe().keys) if state is None else state.columns is not None


def inferred_state(transaction: NativeTransaction) -> State:
    """Works out the state of a collection that was imported, or changed in another way."""
    info, state = transaction.describe(), State()
    described = 0
    if info.keys:
        rows = transaction.select(Filter(), metadata=True).metadata
        state.columns = list(dict.fromkeys(key for row in rows for key in row))
        described = max((number + 1 for number, row in enumerate(rows) if row), default=0)
    if info.width:
        state.without_rows = info.documents - described
    else:
        state.without_vectors = info.documents
    return state


class Table:
    """The two lists, within one transaction. Call `save` after changing them."""

    def __init__(self, transaction: NativeTransaction) -> None:
        self._transaction = transaction
        self._state = saved_state(transaction) or inferred_state(transaction)

    def save(self) -> None:
        saved = asdict(self._state) | {"sizes": sizes_of(self._transaction)}
        self._transaction.set_property(PROPERTY, json.dumps(saved))

    @property
    def columns(self) -> list[str]:
        return self._state.columns or []

    @property
    def _count(self) -> int:
        count: int = self._transaction.describe().documents
        return count

    @property
    def _row_count(self) -> int:
        return self._count - self._state.without_rows

    @property
    def _vector_count(self) -> int:
        return self._count - self._state.without_vectors

    def _note_columns(self, rows: list[Metadata]) -> None:
        keys = (key for row in rows for key in row)
        self._state.columns = list(dict.fromkeys([*self.columns, *keys]))

    def _set_rows(self, first: int, rows: list[Metadata]) -> None:
        ids = self._transaction.select(Filter(positions=range(first, first + len(rows)))).ids
        self._transaction.update_metadata(Ids(ids), rows, replace=True)

    def _take_rows_without_vectors(self) -> list[Metadata]:
        """Deletes the documents that have only a row, and returns those rows."""
        selection = Filter(positions=range(self._vector_count, self._count))
        rows = self._transaction.select(selection, metadata=True).metadata
        self._transaction.delete(selection)
        self._state.without_vectors = 0
        return rows

    def _add_rows_without_vectors(self, rows: list[Metadata]) -> None:
        nothing = Tokens("documents", np.empty((0, 1)), np.zeros(len(rows), np.int64), False)
        self._transaction.add(None, nothing, rows)
        self._state.without_vectors += len(rows)

    def _delete(self, positions: list[int]) -> None:
        selection = Filter(positions=positions)
        row_count, vector_count = self._row_count, self._vector_count
        for position in self._transaction.select(selection).positions:
            self._state.without_rows -= position >= row_count
            self._state.without_vectors -= position >= vector_count
        self._transaction.delete(selection)

    # ---- The calls of FastPlaid ----

    def replace_vectors(self, tokens: Tokens, rows: list[Metadata] | None, nbits: int) -> None:
        """Starts again. It keeps only rows that were stored for these vectors beforehand."""
        kept = []
        if rows is None and (self._vector_count == 0 or self._state.has_new_rows):
            selection = Filter(positions=range(self._row_count))
            kept = self._transaction.select(selection, metadata=True).metadata
            if kept and self._vector_count > 0:
                warn(
                    f"the new documents take the {len(kept)} rows that filtering.create has stored "
                    "over the old ones'; to say which rows are theirs, pass metadata to create"
                )
        self._transaction.clear(nbits)
        self._state = State()
        self.append_rows(kept)
        self.append_vectors(tokens, rows)

    def append_vectors(self, tokens: Tokens, rows: list[Metadata] | None) -> None:
        state, count = self._state, len(tokens.lengths)
        if rows is None:
            waiting = self._take_rows_without_vectors()
            missing = max(count - len(waiting), 0)
            self._transaction.add(None, tokens, waiting[:count] + [None] * missing)
            self._add_rows_without_vectors(waiting[count:])
            state.without_rows += missing
        elif state.without_vectors > 0:
            raise ValueError(
                f"the last {state.without_vectors} rows of metadata have no vectors yet, so "
                "documents cannot be added with rows of their own; first add those vectors without "
                "metadata, or remove those rows with filtering.delete"
            )
        else:
            self._transaction.add(None, tokens, rows)
            if rows:
                self._note_columns(rows)
                state.without_rows = 0
        state.is_filling = state.has_new_rows = False

    def delete_vectors(self, positions: list[int]) -> None:
        """Deletes documents, and their rows with them."""
        self._delete(positions)
        deletions = [*self._state.deletions, digest_of(positions)]
        self._state.deletions = deletions[-MAX_REMEMBERED_DELETIONS:]
        self._state.has_new_rows = False

    # ---- The calls of filtering ----

    def replace_rows(self, rows: list[Metadata]) -> None:
        has_new_rows = self._state.without_rows == 0
        self._take_rows_without_vectors()
        count = self._count
        if count == 0 and self._transaction.describe().width == 0:
            self._transaction.clear()  # This forgets the old keys.
        self._set_rows(len(rows), [{}] * (count - len(rows)))
        self._state = State(without_rows=count, is_filling=True, has_new_rows=has_new_rows)
        self.append_rows(rows)

    def append_rows(self, rows: list[Metadata]) -> None:
        """Gives rows to the documents that lack them, or else keeps them for the next documents."""
        state = self._state
        if not rows:
            return
        if state.without_rows not in (0, len(rows)) and not state.is_filling:
            raise ValueError(
                f"the last {state.without_rows} documents have no metadata, so it is not clear "
                f"which ones these {len(rows)} rows are for; give a row for each, with {{}} where "
                "there is nothing to say, or pass the metadata to FastPlaid.update"
            )
        filled = rows[: state.without_rows]
        self._set_rows(self._row_count, filled)
        state.without_rows -= len(filled)
        self._add_rows_without_vectors(rows[len(filled) :])
        self._note_columns(rows)

    def delete_rows(self, positions: list[int]) -> None:
        """Deletes rows, unless they are gone already or other documents' rows would move."""
        state = self._state
        if (digest := digest_of(positions)) in state.deletions:
            state.deletions.remove(digest)
            return
        row_count, vector_count = self._row_count, self._vector_count
        rows = sorted({position for position in positions if 0 <= position < row_count})
        attached = [position for position in rows if position < vector_count]
        if attached and (state.deletions or rows[0] + len(rows) < row_count):
            warn(
                "filtering.delete has changed nothing, since later rows would then describe the "
                "wrong documents; FastPlaid.delete removes documents together with their rows"
            )
            return
        self._delete(rows[len(attached) :])
        if attached:
            self._set_rows(attached[0], [{}] * len(attached))
            state.without_rows += len(attached)
            state.is_filling = True
