"""The adapter that takes the place of PyLate's PLAID index."""

import os
from collections.abc import Iterable
from typing import Any

from ._calls import warn
from ._collection_inputs import Batch
from ._collection_methods import lists_for_each
from ._collection_values import Filter, Id, Ids, shown
from ._compat_folder import IndexFolder
from ._compat_inputs import AnyDevice, Subset, effort_for, list_of, queries_of, search
from ._values import Path

FULL_SCORES = 8192


class PLAID:
    """Has the constructor and methods of `pylate.indexes.PLAID`, and serves its retrievers.

    An id is a str, or an int of 64 bits. The arguments that are not listed here, and any other
    keywords, are accepted and ignored.

    Args:
        index_folder: With `index_name`, the index's folder. It is made if it is not there.
        override: Starts with no documents. Files of PyLate's in the folder are left, and ignored.
        nbits: For a new index, the bits for each element of a residual: 1, 2, 4 or 8.
        n_full_scores: A multiple of the default makes a search's effort that many times its usual
            one. A value below the default changes nothing.
        device: Where added tokens are assigned to centroids. A card that is absent is passed over.
            Searches run on the CPU.
    """

    is_end_to_end_index = True
    """This tells PyLate's retrievers that a call gives the final scores."""
    use_fast: bool

    def __init__(
        self,
        index_folder: Path = "indexes",
        index_name: Path = "colbert",
        override: bool = False,
        use_fast: bool = True,
        nbits: int = 4,
        kmeans_niters: int = 4,
        max_points_per_centroid: int = 256,
        n_samples_kmeans: int | None = None,
        seed: int = 42,
        use_triton: bool | None = None,
        n_ivf_probe: int = 8,
        n_full_scores: int = FULL_SCORES,
        batch_size: int = 1 << 18,
        num_threads: int | None = None,
        show_progress: bool = True,
        device: AnyDevice = None,
        low_memory: bool = False,
        **kwargs: Any,
    ) -> None:
        path = os.path.join(os.fsdecode(index_folder), os.fsdecode(index_name))
        self._folder, self._nbits = IndexFolder(path, device), nbits
        self._effort, self.use_fast = effort_for(n_full_scores, FULL_SCORES), use_fast
        if override:
            with self._folder.begin_replacing(nbits) as transaction:
                transaction.clear(nbits)
        else:
            with self._folder.begin(writes=False, nbits=nbits):
                pass  # This has made, imported or opened the index, so any fault shows now.

    def __repr__(self) -> str:
        return f"<PLAID in {str(self._folder.path)!r}>"

    def _put(self, given: Iterable[Id] | Id, documents: Batch, *, warns: bool) -> None:
        ids = Ids(list_of("documents_ids", given))
        with (
            self._folder.tokens(documents) as tokens,
            self._folder.begin(writes=True, nbits=self._nbits) as transaction,
        ):
            info = transaction.describe()
            if info.documents == info.width == 0 and info.nbits != self._nbits:
                transaction.clear(self._nbits)  # Whoever adds the first documents chooses this.
            replaced = transaction.select(Filter(ids.values)).ids if warns else []
            transaction.add(ids, tokens, None, replace=True)
            if replaced:
                warn(
                    f"the index had {len(replaced)} of these ids already, such as "
                    f"{shown(replaced[0])}, so their documents are replaced; update_documents does "
                    "that without a warning"
                )

    def add_documents(
        self, documents_ids: Iterable[Id] | Id, documents_embeddings: Batch, **kwargs: Any
    ) -> "PLAID":
        """Adds all of the documents, or none if it fails.

        An id that the index has already gets the new document, with a warning. One that is given
        twice in the call is a ValueError.

        Args:
            documents_ids: One for each document, or a single id.
            documents_embeddings: A list of (tokens, width) or (1, tokens, width), a 3-D batch, or
                one 2-D document.
        """
        self._put(documents_ids, documents_embeddings, warns=True)
        return self

    def update_documents(
        self, documents_ids: Iterable[Id] | Id, documents_embeddings: Batch
    ) -> "PLAID":
        """Replaces the documents that have these ids, and adds the others."""
        self._put(documents_ids, documents_embeddings, warns=False)
        return self

    def remove_documents(self, documents_ids: Iterable[Id] | Id) -> "PLAID":
        """Deletes documents. Unknown ids are passed over."""
        selection = Filter(list_of("documents_ids", documents_ids))
        with self._folder.begin(writes=True, nbits=self._nbits) as transaction:
            transaction.delete(selection)
        return self

    def __call__(
        self, queries_embeddings: Batch, k: int = 10, subset: Subset = None
    ) -> list[list[dict[str, Any]]]:
        """Returns a list for each query of dicts with an `id` and a `score`, best first.

        Args:
            queries_embeddings: In any form that documents may have.
            k: How many to give, if there are that many documents in the subset.
            subset: The ids of the only documents to search, or a list of those for each query.
                Unknown ids are passed over, and an empty subset finds nothing.
        """
        queries = queries_of(queries_embeddings)
        with self._folder.begin(writes=False) as transaction:
            if transaction.describe().width == 0:
                raise ValueError(f"the index in {self._folder.path} is empty; add documents first")
            found = search(transaction, queries, k, subset, Filter, self._effort)
        return [[{"id": document, "score": score} for document, _, score in hits] for hits in found]

    def get_documents_embeddings(self, document_ids: Iterable[Any]) -> list[Any]:
        """Returns the tokens for a list of ids, or for a list of such lists, nested in that way.

        Each document is a float32 array whose rows have unit length. An unknown id is a KeyError.
        """
        flat = list_of("document_ids", document_ids)
        lists = lists_for_each("document_ids", flat, len(flat))
        with self._folder.begin(writes=False) as transaction:
            if lists is None:
                return transaction.decode(Ids(flat))
            return [transaction.decode(Ids(ids)) for ids in lists]
