"""The adapter that takes the place of fast-plaid's class."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ._collection_calls import MetadataList, NativeTransaction
from ._collection_inputs import Batch
from ._collection_values import Filter, Id, Ids
from ._compat_folder import DEFAULT_BITS, FROZEN, IndexFolder
from ._compat_inputs import (
    AnyDevice,
    Subset,
    as_tensor,
    effort_for,
    positions_of,
    queries_of,
    search,
)
from ._compat_rows import Table, metadata_rows
from ._plaid_tokens import Rows, as_float32
from ._values import Path

FULL_SCORES = 4096


def find_hits(
    transaction: NativeTransaction, queries: list[Rows], top_k: int, subset: Subset, scores: int
) -> list[list[tuple[Id, int, float]]]:
    def filter_for(chosen: list[Any]) -> Filter:
        return Filter(positions=positions_of(chosen))

    return search(transaction, queries, top_k, subset, filter_for, effort_for(scores, FULL_SCORES))


class FastPlaid:
    """Has the constructor and methods of `fast_plaid.search.FastPlaid`.

    A document's id is its position, from 0, so deleting one lowers the ids of later ones. Methods
    that give tensors there give them here if the program has imported PyTorch, and otherwise give
    arrays. Arguments that a method's text does not mention are accepted and ignored.

    Args:
        index: The folder. It is made if it is not there.
        device: Where added tokens are assigned to centroids. A card that is absent is passed over.
            Searches run on the CPU.
    """

    index: Path

    def __init__(
        self,
        index: Path,
        device: AnyDevice = None,
        index_gpu_memory: object = "auto",
        index_memory_fraction: float = 0.7,
        search_memory_fraction: float = 0.5,
        **kwargs: Any,
    ) -> None:
        self.index, self._folder = index, IndexFolder(index, device)
        self._folder.make()

    def __repr__(self) -> str:
        return f"<FastPlaid in {str(self._folder.path)!r}>"

    def close(self) -> None:
        """Releases the index's files and memory. A later call opens it again."""
        self._folder.close()

    def __enter__(self) -> "FastPlaid":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _existing(self, *, writes: bool) -> Iterator[NativeTransaction]:
        with self._folder.begin(writes=writes) as transaction:
            if transaction.describe().width == 0:
                raise FileNotFoundError(
                    f"the index in {self._folder.path} has no vectors yet; call create first"
                )
            yield transaction

    @contextmanager
    def _changing(self, *, creates: bool) -> Iterator[Table]:
        nbits = DEFAULT_BITS if creates else None
        with self._folder.begin(writes=True, nbits=nbits) as transaction:
            if transaction.get_property(FROZEN):
                raise RuntimeError(f"the index in {self._folder.path} is frozen; call unfreeze")
            table = Table(transaction)
            yield table
            table.save()

    # ---- Writing ----

    def create(
        self,
        documents_embeddings: Batch,
        kmeans_niters: int = 4,
        max_points_per_centroid: int = 256,
        nbits: int = 4,
        n_samples_kmeans: int | None = None,
        batch_size: int = 25_000,
        seed: int = 42,
        use_triton_kmeans: bool | None = None,
        metadata: MetadataList | None = None,
        start_from_scratch: int = 1000,
        compress_only: bool = False,
    ) -> "FastPlaid":
        """Replaces the index and its metadata. If it fails, the old ones stay.

        Args:
            documents_embeddings: A list of (tokens, width) or (1, tokens, width), or a 3-D batch.
            nbits: The bits for each element of a residual: 1, 2, 4 or 8.
            metadata: A dict for each document. Without it, the documents take the rows that
                `filtering.create` has just stored, if any.
        """
        rows = None if metadata is None else metadata_rows(metadata)
        with (
            self._folder.tokens(documents_embeddings) as tokens,
            self._folder.begin_replacing(nbits) as transaction,
        ):
            table = Table(transaction)
            table.replace_vectors(tokens, rows, nbits)
            table.save()
        return self

    def update(
        self,
        documents_embeddings: Batch,
        metadata: MetadataList | None = None,
        batch_size: int = 25_000,
        kmeans_niters: int = 4,
        max_points_per_centroid: int = 256,
        n_samples_kmeans: int | None = None,
        seed: int = 42,
        start_from_scratch: int = 999,
        buffer_size: int = 100,
        use_triton_kmeans: bool | None = False,
    ) -> "FastPlaid":
        """Appends documents, with their `metadata` if it is given. It needs no `create` first."""
        rows = None if metadata is None else metadata_rows(metadata)
        with (
            self._folder.tokens(documents_embeddings) as tokens,
            self._changing(creates=True) as table,
        ):
            table.append_vectors(tokens, rows)
        return self

    def delete(self, subset: Iterable[int] | int) -> "FastPlaid":
        """Deletes documents and their metadata. Ids may be in any order, or past the end."""
        if positions := positions_of(subset):
            with self._changing(creates=False) as table:
                table.delete_vectors(positions)
        return self

    def freeze(self) -> "FastPlaid":
        """Makes `update` and `delete` raise RuntimeError, in every process, until `unfreeze`."""
        with self._existing(writes=True) as transaction:
            if not transaction.get_property(FROZEN):
                transaction.set_property(FROZEN, "true")
        return self

    def unfreeze(self) -> "FastPlaid":
        """Allows `update` and `delete` again."""
        with self._existing(writes=True) as transaction:
            if transaction.get_property(FROZEN):
                transaction.set_property(FROZEN, None)
        return self

    # ---- Reading ----

    def search(
        self,
        queries_embeddings: Batch,
        top_k: int = 10,
        batch_size: int | str = "auto",
        n_full_scores: int = FULL_SCORES,
        n_ivf_probe: int = 8,
        show_progress: bool = True,
        subset: Subset = None,
        n_processes: int | None = None,
    ) -> list[list[tuple[int, float]]]:
        """Returns a list of (id, score) for each query, best first.

        Args:
            queries_embeddings: In any form that documents may have, or one 2-D query.
            top_k: How many to give, if there are that many documents in the subset.
            n_full_scores: A multiple of the default makes the search's effort that many times its
                usual one. A value below the default changes nothing.
            subset: The ids of the only documents to search, or a list of those for each query.
                Unknown ids are passed over, and an empty subset finds nothing.
        """
        queries = queries_of(queries_embeddings)
        with self._existing(writes=False) as transaction:
            found = find_hits(transaction, queries, top_k, subset, n_full_scores)
        return [[(position, score) for _, position, score in hits] for hits in found]

    def search_token_scores(
        self,
        queries_embeddings: Batch,
        top_k: int = 10,
        batch_size: int | str = "auto",
        n_full_scores: int = FULL_SCORES,
        n_ivf_probe: int = 8,
        show_progress: bool = True,
        subset: Subset = None,
        n_processes: int | None = None,
    ) -> list[list[tuple[int, float, Any]]]:
        """Works like `search`, but each hit also has the float32 products of the two's tokens.

        That matrix has a row for each token of the query, and a column for each of the document.
        """
        queries, results = queries_of(queries_embeddings), []
        with self._existing(writes=False) as transaction:
            found = find_hits(transaction, queries, top_k, subset, n_full_scores)
            for query, hits in zip(map(as_float32, queries), found, strict=True):
                documents = transaction.decode(Ids([document for document, _, _ in hits]))
                results.append(
                    [
                        (position, score, as_tensor(query @ rows.T))
                        for (_, position, score), rows in zip(hits, documents, strict=True)
                    ]
                )
        return results

    def get_embeddings(self, subset: Iterable[int] | int) -> list[Any]:
        """Returns each document's tokens, at unit length. An unknown id is an IndexError."""
        positions = positions_of(subset)
        if not positions:
            return []
        with self._existing(writes=False) as transaction:
            found = transaction.select(Filter(positions=positions))
            ids = dict(zip(found.positions, found.ids, strict=True))
            if unknown := [position for position in positions if position not in ids]:
                count = transaction.describe().documents
                raise IndexError(f"there is no document {unknown[0]}; the index has {count}")
            documents = transaction.decode(Ids([ids[position] for position in positions]))
        return list(map(as_tensor, documents))
