"""The methods that a collection and a transaction on one have in common."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._calls import ProgressFunction
from ._collection_calls import MetadataList, NativeTransaction
from ._collection_inputs import Batch, Queries, document_tokens
from ._collection_values import Filter, Found, Id, Ids, Metadata, as_list
from ._handles import Handle
from ._values import Path


class Hit(NamedTuple):
    """A document that a search has found."""

    id: Id
    score: float
    """MaxSim with the vectors that `get` gives, or BM25 in a search by keyword."""


class Matches(NamedTuple):
    """For each token of a query, the token of one document that it matches best."""

    tokens: NDArray[np.int64]
    """Places among the document's tokens, or -1 if it has none."""
    scores: NDArray[np.float64]
    """The products, whose sum is the document's score."""


@dataclass(frozen=True)
class CollectionInfo:
    """The sizes of a collection."""

    documents: int
    tokens: int
    deleted: int
    """The documents that are deleted, but take up room until their segment is merged."""
    raw_tokens: int
    """The tokens that are kept as float32, until there are enough to encode."""
    segments: int
    centroids: int
    keys: int
    """The different keys that the metadata has ever had."""
    bytes: int
    generation: int
    """A number that rises with every change."""
    width: int
    """0 until the first token is added."""
    nbits: int


def hits_by_query(found: Found) -> list[list[Hit]]:
    hits: list[list[Hit]] = [[] for _ in range(found.query_count)]
    for query, document, score in zip(found.queries, found.ids, found.scores, strict=True):
        hits[query].append(Hit(document, score))
    return hits


def lists_for_each(name: str, items: list[Any], count: int) -> list[list[Any]] | None:
    """Returns a list of ids for each of `count` queries, or None if `items` is one flat list."""
    if not any(isinstance(item, Iterable) and not isinstance(item, str | bytes) for item in items):
        return None
    if len(items) != count:
        raise ValueError(f"there are {count} queries, but {name} has {len(items)} lists")
    return [as_list(f"each item of {name}", item) for item in items]


class Documents:
    """The base of `Collection` and `Transaction`. An id is a str, or an int of 64 bits."""

    _folder: bytes

    def _begin(
        self, writes: bool, progress: ProgressFunction | None = None
    ) -> AbstractContextManager[NativeTransaction]:
        """Gives the transaction for one call. Each subclass implements this."""
        raise NotImplementedError

    def _context(self) -> Handle:
        raise NotImplementedError

    # ---- Writing ----

    def _put(
        self,
        ids: Iterable[Id],
        given: tuple[Batch, ArrayLike | None, ArrayLike | None, bool],
        metadata: MetadataList | None,
        replace: bool,
        progress: ProgressFunction | None,
    ) -> None:
        checked = Ids(ids)
        # The input may take long to make, so it is read before other writers are held up.
        metadata = None if metadata is None else as_list("metadata", metadata)
        with (
            document_tokens(*given, self._context(), self._folder, progress) as tokens,
            self._begin(True, progress) as transaction,
        ):
            transaction.add(checked, tokens, metadata, replace)

    def add(
        self,
        ids: Iterable[Id],
        documents: Batch,
        metadata: MetadataList | None = None,
        *,
        lengths: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        normalize: bool = False,
        progress: ProgressFunction | None = None,
    ) -> None:
        """Adds all of the documents, or none if it fails.

        Args:
            ids: One for each document. One that is there already, or is repeated, is a ValueError.
            documents: This, `lengths`, `mask` and `normalize` are as for `build_index`.
            metadata: For each document, a dict of JSON's values, or None.
        """
        self._put(ids, (documents, lengths, mask, normalize), metadata, False, progress)

    def upsert(
        self,
        ids: Iterable[Id],
        documents: Batch,
        metadata: MetadataList | None = None,
        *,
        lengths: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        normalize: bool = False,
        progress: ProgressFunction | None = None,
    ) -> None:
        """Works like `add`, but first deletes any documents with these ids, and their metadata."""
        self._put(ids, (documents, lengths, mask, normalize), metadata, True, progress)

    def delete(
        self,
        ids: Iterable[Id] | None = None,
        *,
        where: str | None = None,
        parameters: Iterable[Any] = (),
    ) -> int:
        """Deletes the documents that have these ids and meet the condition, and returns how many.

        At least one of the two must be given. Unknown ids are passed over.
        """
        if ids is None and where is None:
            raise ValueError("give the ids to delete, or a condition")
        selection = Filter(ids, where, parameters)
        with self._begin(True) as transaction:
            return transaction.delete(selection)

    def update_metadata(
        self, ids: Iterable[Id], changes: MetadataList, *, replace: bool = False
    ) -> None:
        """Updates each document's metadata with a dict, or with `replace` puts that in its place.

        An unknown id is a KeyError, and nothing is changed.
        """
        checked, changes = Ids(ids), as_list("changes", changes)
        with self._begin(True) as transaction:
            transaction.update_metadata(checked, changes, replace)

    def clear(self, *, nbits: int | None = None) -> None:
        """Removes all documents, and forgets their width, centroids and keys."""
        with self._begin(True) as transaction:
            transaction.clear(nbits)

    def set_property(self, name: str, value: str | None) -> None:
        """Keeps a text with the collection, such as its model's name. None removes it."""
        with self._begin(True) as transaction:
            transaction.set_property(name, value)

    def index_keywords(self, tokenizer: str | None = "unicode61") -> None:
        """Indexes the words of the metadata from now on, for `search_keywords`.

        Args:
            tokenizer: "unicode61" finds words, and "trigram" any part of a text. None removes the
                index.
        """
        with self._begin(True) as transaction:
            transaction.index_keywords(tokenizer)

    # ---- Reading ----

    def metadata_keys(self) -> list[str]:
        """Returns the keys that the metadata has ever had, which are those a condition may name."""
        with self._begin(False) as transaction:
            return transaction.list_keys()

    def search_keywords(
        self,
        text: str,
        top_k: int = 10,
        subset: Iterable[Id] | None = None,
        where: str | None = None,
        parameters: Iterable[Any] = (),
    ) -> list[Hit]:
        """Finds documents by the words of their metadata, and scores them by BM25.

        It needs `index_keywords` to have been called once. `text` is a query of SQLite's FTS5, or
        else is taken for words that must all be there. The filters are as for `search`.
        """
        selection = Filter(subset, where, parameters)
        with self._begin(False) as transaction:
            return hits_by_query(transaction.search_keywords(text, top_k, selection))[0]

    def get_property(self, name: str) -> str | None:
        """Returns what `set_property` has stored, or None."""
        with self._begin(False) as transaction:
            return transaction.get_property(name)

    def info(self) -> CollectionInfo:
        """Returns the collection's sizes."""
        with self._begin(False) as transaction:
            info = transaction.describe()
        return CollectionInfo(*(getattr(info, field.name) for field in fields(CollectionInfo)))

    def __len__(self) -> int:
        return self.info().documents

    def __contains__(self, document: object) -> bool:
        ids: list[Any] = [document]
        try:
            selection = Filter(ids)
        except ValueError:  # No document has an id that cannot be stored.
            return False
        with self._begin(False) as transaction:
            return bool(transaction.select(selection).ids)

    def ids(self, where: str | None = None, parameters: Iterable[Any] = ()) -> list[Id]:
        """Returns all the ids, or those that meet a condition, in the order of adding."""
        selection = Filter(None, where, parameters)
        with self._begin(False) as transaction:
            return transaction.select(selection).ids

    def get(self, ids: Iterable[Id]) -> list[NDArray[np.float32]]:
        """Returns each document's tokens, at unit length. An unknown id is a KeyError."""
        checked = Ids(ids)
        with self._begin(False) as transaction:
            return transaction.decode(checked)

    def metadata(self, ids: Iterable[Id]) -> list[Metadata]:
        """Returns each document's metadata, or {} if it has none. An unknown id is a KeyError."""
        checked = Ids(ids)
        with self._begin(False) as transaction:
            return transaction.find(checked, metadata=True).metadata

    def search(
        self,
        queries: Batch,
        top_k: int = 10,
        subset: Iterable[Id] | Iterable[Iterable[Id]] | None = None,
        where: str | None = None,
        parameters: Iterable[Any] = (),
        *,
        lengths: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        effort: float | None = None,
        normalize: bool = False,
        progress: ProgressFunction | None = None,
    ) -> Any:
        """Returns a list of `Hit` for each query, best first. One 2-D query gives one such list.

        Args:
            queries: This, `lengths`, `mask`, `effort` and `normalize` are as for `Index.search`.
            top_k: How many to give, if that many documents have tokens and pass the filters.
            subset: The ids of the only documents to search, or a list of those for each query.
                Unknown ids are passed over, and an empty subset finds nothing.
            where: An SQL condition on the metadata's keys, with ? for each value.
            parameters: Those values.
        """
        batch = Queries(queries, lengths, mask, normalize)
        values = as_list("parameters", () if parameters is None else parameters)
        flat = None if subset is None else as_list("subset", subset)
        subsets = None if flat is None else lists_for_each("subset", flat, len(batch))
        hits: list[list[Hit]] = []
        with self._begin(False, progress) as transaction:
            for number, ids in enumerate([flat] if subsets is None else subsets):
                with batch.tokens(transaction, number, None if subsets is None else 1) as tokens:
                    found = transaction.search(tokens, top_k, Filter(ids, where, values), effort)
                hits += hits_by_query(found)
        return hits[0] if batch.is_single else hits

    def rerank(
        self,
        queries: Batch,
        candidates: Iterable[Iterable[Id]] | Iterable[Id],
        *,
        lengths: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        normalize: bool = False,
        progress: ProgressFunction | None = None,
    ) -> Any:
        """Scores each query's candidates, and returns all of them in the form that `search` does.

        `candidates` has a list of ids for each query, or is one list for all. An unknown id is a
        KeyError, and a repeated one comes back once. A document with no tokens scores -inf.
        """
        batch, flat = Queries(queries, lengths, mask, normalize), as_list("candidates", candidates)
        lists = lists_for_each("candidates", flat, len(batch))
        hits: list[list[Hit]] = []
        with self._begin(False, progress) as transaction:
            for number, ids in enumerate([flat] if lists is None else lists):
                with batch.tokens(transaction, number, None if lists is None else 1) as tokens:
                    hits += hits_by_query(transaction.rerank(tokens, Ids(ids, "candidates")))
        return hits[0] if batch.is_single else hits

    def matches(
        self, query: ArrayLike, ids: Iterable[Id], *, normalize: bool = False
    ) -> list[Matches]:
        """Finds, in each document, the token that each token of one 2-D query matches best."""
        batch, checked = Queries([query], None, None, normalize), Ids(ids)
        with self._begin(False) as transaction, batch.tokens(transaction) as tokens:
            found = [transaction.match(tokens, document) for document in checked.values]
        return [Matches(each["token"].copy(), each["score"].copy()) for each in found]

    def export(
        self, folder: Path, *, force: bool = False, progress: ProgressFunction | None = None
    ) -> list[Id]:
        """Writes a plain index, which fast-plaid opens, and returns its documents' ids in order.

        Args:
            folder: This and `force` are as for `build_index`. The metadata is not written.
        """
        with self._begin(False, progress) as transaction:
            transaction.export(folder, force)
            return transaction.select(Filter()).ids
