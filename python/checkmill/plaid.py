"""PLAID indexes for ColBERT, in the format of fast-plaid and next-plaid.

A `Collection` has documents with ids and metadata, which can be added, deleted, filtered and
searched at any time. An index is built once and does not change.

`build_index` builds an index, and `Index` opens and searches one. The steps of a build are also
available separately, and give the same bytes: `kmeans`, `calibrate`, and then `encode` and
`decode`. `assign` finds the best centroid for vectors of any length, among any centroids.

Vectors are the rows of an array, a memory map or a CPU tensor, and are converted to float32. Rows
of float16, float32 and float64 are read in place. Results do not depend on the device.
"""

from ._collection import Collection, Transaction
from ._collection_methods import CollectionInfo, Hit, Matches
from ._plaid_index import build_index
from ._plaid_search import Hits, Index
from ._plaid_steps import Buckets, Codebook, Encoded, assign, calibrate, decode, encode, kmeans

__all__ = [
    "Buckets",
    "Codebook",
    "Collection",
    "CollectionInfo",
    "Encoded",
    "Hit",
    "Hits",
    "Index",
    "Matches",
    "Transaction",
    "assign",
    "build_index",
    "calibrate",
    "decode",
    "encode",
    "kmeans",
]
