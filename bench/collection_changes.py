"""Times changes to a collection, and searches of one that has been changed, on one thread.

Each figure stands beside another from the same run: fast-plaid's, a smaller collection's, or that
of an index that was built at once. Run it by

    make bench-collection COLLECTION=FOLDER [OPTIONS="..."]
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from checkmill import Context, plaid
from harness import best_turns, print_table, timed
from numpy.typing import NDArray
from search_quality import TOP_K, exhaustive_rankings, recall
from token_corpus import CACHE, TokenFiles, encode_collection, open_tokens, read_collection

Texts = Sequence[NDArray[Any]]

ONE_THREAD = Context("cpu", threads=1)
BATCH = 10
# These are enough changes for several tiers of merges. fast-plaid's are enough to fill its buffer.
CHANGES, PEER_CHANGES = 300, 12
TENANTS = 100


def data_parser(description: str) -> argparse.ArgumentParser:
    """Returns a parser with the options that choose the documents and the queries."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("collection", type=Path, help="a folder in BEIR's layout")
    parser.add_argument("--split", default="test", help="use qrels/SPLIT.tsv (default: test)")
    parser.add_argument(
        "--tokens", type=Path, help="a folder of encoded tokens, as for bench-index"
    )
    return parser


def parse_options() -> argparse.Namespace:
    parser = data_parser(__doc__)
    parser.add_argument("--no-peer", action="store_true", help="leave fast-plaid out")
    return parser.parse_args()


def variants(documents: Texts, count: int, seed: int) -> Iterator[NDArray[np.float32]]:
    """Yields `count` of the documents, over and over, each with a little noise."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        rows = documents[number % len(documents)]
        rows = rows + 0.03 * rng.standard_normal(rows.shape, np.float32)
        yield rows / np.linalg.norm(rows, axis=1, keepdims=True)


def mean_milliseconds(change: Callable[[int], object], count: int) -> float:
    """Makes `count` changes. Each is given the number of its first document."""
    os.sync()
    started = time.perf_counter()
    for first in range(0, count * BATCH, BATCH):
        change(first)
    return 1000 * (time.perf_counter() - started) / count


def time_changes(index: Path, folder: Path, new: Texts) -> tuple[float, float]:
    """Returns the mean milliseconds of an add and of a delete, with the merges that they cause."""
    with plaid.Collection.from_index(index, folder, device=ONE_THREAD) as collection:
        victims = np.resize(np.random.default_rng(0).permutation(len(collection)), len(new))

        def add(first: int) -> None:
            numbers = range(first, first + BATCH)
            metadata = [{"tenant": number % TENANTS} for number in numbers]
            collection.add([f"new-{n}" for n in numbers], new[first : first + BATCH], metadata)

        def delete(first: int) -> None:
            collection.delete(victims[first : first + BATCH])

        return mean_milliseconds(add, CHANGES), mean_milliseconds(delete, CHANGES)


def time_peer_changes(index: Path, folder: Path, new: Texts) -> tuple[float, float]:
    """Does the same for fast-plaid, on a copy of our index."""
    import torch
    from fast_plaid.search import FastPlaid

    torch.set_num_threads(1)
    peer = FastPlaid(str(shutil.copytree(index, folder)), device="cpu")
    tensors = [torch.from_numpy(rows) for rows in new[: PEER_CHANGES * BATCH]]
    return (
        mean_milliseconds(lambda first: peer.update(tensors[first : first + BATCH]), PEER_CHANGES),
        mean_milliseconds(lambda first: peer.delete(list(range(first, first + BATCH))), 3),
    )


def compare_changes(documents: Texts, scratch: Path, with_peer: bool) -> None:
    new = list(variants(documents, CHANGES * BATCH, 1))
    plaid.build_index(
        scratch / "large", variants(documents, 10 * len(documents), 2), fast_codes=True
    )
    times = {
        "checkmill": time_changes(scratch / "index", scratch / "changed", new),
        "checkmill, ten times the size": time_changes(scratch / "large", scratch / "larger", new),
    }
    if with_peer:
        times["fast-plaid"] = time_peer_changes(scratch / "index", scratch / "peer", new)
    ours = times["checkmill"]
    print_table(
        f"Changes of {BATCH} documents, in milliseconds and as a multiple of checkmill's time",
        ["", "Add", "", "Delete", ""],
        (
            [name, f"{add:.3g}", f"{add / ours[0]:.3g}", f"{delete:.3g}", f"{delete / ours[1]:.3g}"]
            for name, (add, delete) in times.items()
        ),
    )


def grow(folder: Path, documents: Texts, order: NDArray[np.int64], adds: int) -> plaid.Collection:
    collection = plaid.Collection(folder, device=ONE_THREAD)
    for numbers in np.array_split(order, adds):
        metadata = [{"tenant": number % TENANTS} for number in numbers]
        collection.add(numbers, [documents[number] for number in numbers], metadata)
    return collection


def compare_recall(files: TokenFiles, query_files: TokenFiles, scratch: Path) -> None:
    documents, queries = files.split(), query_files.split()
    means = np.array([rows.mean(axis=0, dtype=np.float32) for rows in documents])
    means -= means.mean(axis=0)
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    by_topic = np.argsort(plaid.assign(means, plaid.kmeans(means, 100, rounds=10)), kind="stable")
    collection, index = (
        grow(scratch / "topics", documents, by_topic, 100),
        plaid.Index(scratch / "index"),
    )
    exhaustive = exhaustive_rankings(files, query_files)
    grown = [[hit.id for hit in hits] for hits in collection.search(queries, TOP_K)]
    built = index.search(queries, top_k=TOP_K).ids.tolist()
    print_table(
        "Recall against exhaustive MaxSim on the original vectors",
        ["", f"Recall@{TOP_K}", "Centroids"],
        [
            ["An index", f"{recall(built, exhaustive):.3f}", f"{index.num_centroids:,}"],
            [
                "100 adds in order of topic",
                f"{recall(grown, exhaustive):.3f}",
                f"{collection.info().centroids:,}",
            ],
        ],
    )


def compare_searches(documents: Texts, queries: Texts, scratch: Path) -> None:
    collection = grow(scratch / "grown", documents, np.arange(len(documents)), 1000)
    collection.delete(np.random.default_rng(3).permutation(len(documents))[: len(documents) // 5])
    kept = [documents[int(number)] for number in collection.ids()]
    index = plaid.build_index(scratch / "fresh", kept, device=ONE_THREAD)
    searches: dict[str, Callable[[int, Any], object]] = {
        "A fresh index": lambda _, query: index.search(query),
        "1,000 adds, and 20% deleted": lambda _, query: collection.search(query),
        "The same, under a filter that keeps 1%": lambda number, query: collection.search(
            query, where="tenant = ?", parameters=[number % TENANTS]
        ),
    }

    def one_by_one(search: Callable[[int, Any], object]) -> Callable[[], float]:
        return timed(len(queries), lambda: [search(*each) for each in enumerate(queries)])

    rates = best_turns({name: one_by_one(search) for name, search in searches.items()})
    fresh = rates["A fresh index"]
    print_table(
        "Searches, with a call from Python for each query",
        ["", "ms a query", "Of the index's time"],
        ([name, f"{1000 / rate:.3g}", f"{fresh / rate:.2f}"] for name, rate in rates.items()),
    )


def main() -> None:
    options = parse_options()
    collection = read_collection(options.collection, options.split)
    files, by_id = open_tokens(collection, options.tokens or encode_collection(collection))
    documents, queries = files.split(), [rows.astype(np.float32) for rows in by_id.values()]
    print(f"{len(documents):,} documents with {len(files.vectors()):,} tokens")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:  # /tmp may be held in memory.
        scratch = Path(name)
        query_files = TokenFiles(scratch / "queries")
        query_files.save(queries)
        plaid.build_index(scratch / "index", documents)
        compare_recall(files, query_files, scratch)
        compare_searches(documents, queries, scratch)
        compare_changes(documents, scratch, not options.no_peer)


if __name__ == "__main__":
    main()
