"""Scores a search's results: recall against exhaustive MaxSim, and nDCG against judgements."""

import math
from collections.abc import Iterable

import numpy as np
from token_corpus import TokenFiles

TOP_K = 10
# One block of scores is about 100 MB at ColBERT's lengths.
DOCUMENTS_PER_BLOCK = 256
QUERIES_PER_BLOCK = 16

# For each query, the numbers of its best documents, with the best first.
Rankings = list[list[int]]


def exhaustive_rankings(documents: TokenFiles, queries: TokenFiles) -> Rankings:
    """Scores every document by MaxSim on its uncompressed vectors, in float32. Of two documents
    with the same score, the one with the lower number comes first."""
    vectors = documents.vectors()
    bounds = np.concatenate([[0], np.cumsum(documents.lengths())])
    query_vectors = np.asarray(queries.vectors(), np.float32)
    query_bounds = np.concatenate([[0], np.cumsum(queries.lengths())])
    query_count = len(query_bounds) - 1
    best_scores = np.empty((query_count, 0), np.float32)
    best_documents = np.empty((query_count, 0), np.int64)

    for first in range(0, len(bounds) - 1, DOCUMENTS_PER_BLOCK):
        edges = bounds[first : first + DOCUMENTS_PER_BLOCK + 1]
        block = np.asarray(vectors[edges[0] : edges[-1]], np.float32)
        new_scores = []
        for first_query in range(0, query_count, QUERIES_PER_BLOCK):
            query_edges = query_bounds[first_query : first_query + QUERIES_PER_BLOCK + 1]
            products = query_vectors[query_edges[0] : query_edges[-1]] @ block.T
            maxima = np.maximum.reduceat(products, edges[:-1] - edges[0], axis=1)
            new_scores.append(np.add.reduceat(maxima, query_edges[:-1] - query_edges[0], axis=0))
        new_documents = np.tile(np.arange(first, first + len(edges) - 1), (query_count, 1))
        scores = np.hstack([best_scores, np.vstack(new_scores)])
        order = np.argsort(-scores, axis=1, kind="stable")[:, :TOP_K]
        best_scores = np.take_along_axis(scores, order, axis=1)
        best_documents = np.take_along_axis(np.hstack([best_documents, new_documents]), order, 1)
    return [[int(number) for number in row] for row in best_documents]


def recall(found: Rankings, exhaustive: Rankings) -> float:
    """Returns the share of the exhaustive search's best documents that were found."""
    shared = sum(len(set(a) & set(b)) for a, b in zip(found, exhaustive, strict=True))
    return shared / sum(map(len, exhaustive))


def discounted_gain(relevances: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(relevances, start=1))


def ndcg(found: Rankings, document_ids: list[str], judgements: list[dict[str, int]]) -> float:
    """Returns the mean nDCG, given each query's judgements. As in trec_eval, a document's gain is
    its relevance, and a document that was not judged has none."""
    total = 0.0
    for ranking, relevance in zip(found, judgements, strict=True):
        gained = discounted_gain(relevance.get(document_ids[number], 0) for number in ranking)
        total += gained / discounted_gain(sorted(relevance.values(), reverse=True)[:TOP_K])
    return total / len(found)
