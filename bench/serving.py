"""Measures `checkmill serve` on loopback: its rate beside the library's, its latency with and
without a writer, and its memory under a long mixed load that ends in a kill. Run it by

    make bench-serve COLLECTION=FOLDER [OPTIONS="..."]
"""

import argparse
import http.client
import itertools
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from checkmill import plaid
from collection_changes import BATCH, TENANTS, data_parser, variants
from harness import print_table, timed
from http_load import Server, as_base64, latencies, posting, serving
from numpy.typing import NDArray
from token_corpus import CACHE, encode_collection, open_tokens, read_collection

Texts = Sequence[NDArray[Any]]

INDEX = "/indices/docs"
CLIENTS = 16
TURNS, SECONDS = 9, 1.0
WRITER_PAUSE = 0.1


def parse_options() -> argparse.Namespace:
    parser = data_parser(__doc__)
    parser.add_argument("--minutes", type=int, default=10, help="of mixed load (default: 10)")
    parser.add_argument("--only-load", action="store_true", help="leave the rates out")
    return parser.parse_args()


def metadata_of(number: int) -> dict[str, object]:
    return {"n": number, "tenant": number % TENANTS, "title": f"document number {number}"}


class Writer:
    """Adds ten documents and deletes the ten oldest, over and over, and notes what is confirmed."""

    def __init__(self, server: Server, documents: Texts) -> None:
        self.server, self.new = server, variants(documents, sys.maxsize, 1)
        self.oldest, self.next = 0, len(documents)
        self.should_stop = threading.Event()

    def run(self) -> None:
        while not self.should_stop.wait(WRITER_PAUSE):
            documents = [as_base64(rows) for rows in itertools.islice(self.new, BATCH)]
            metadata = [metadata_of(self.next + i) for i in range(BATCH)]
            self.server.ask(
                "POST", INDEX + "/update", {"documents": documents, "metadata": metadata}
            )
            self.next += BATCH
            oldest = {"condition": "n < ?", "parameters": [self.oldest + BATCH]}
            self.server.ask("DELETE", INDEX + "/documents", oldest)
            self.oldest += BATCH


def compare_rates(server: Server, root: Path, queries: Texts, writer: Writer) -> None:
    packed = [posting(INDEX + "/search", {"queries": [as_base64(rows)]}) for rows in queries]
    plain = [posting(INDEX + "/search", {"queries": [{"embeddings": q.tolist()}]}) for q in queries]

    def served(requests: Sequence[bytes]) -> float:
        started = time.perf_counter()
        return len(latencies(server, requests, CLIENTS, SECONDS)) / (time.perf_counter() - started)

    with plaid.Collection(root / "docs", device="cpu") as collection:
        batch = list(queries) * 15

        def one_by_one() -> None:
            with ThreadPoolExecutor(CLIENTS) as threads:
                list(threads.map(collection.search, batch))

        runners = {
            "The library, in one call on all cores": timed(
                len(batch), lambda: collection.search(batch)
            ),
            "The server, with vectors in base64": lambda: served(packed),
            "The server, with vectors as JSON numbers": lambda: served(plain),
            "The library from Python, in a call for each query": timed(len(batch), one_by_one),
        }
        rates = np.array([[rate() for rate in runners.values()] for _ in range(TURNS)])
    # A shared machine's speed drifts, so each rate is compared with the library's of the same turn.
    medians = zip(runners, np.median(rates, 0), np.median(rates / rates[:, :1], 0), strict=True)
    print_table(
        f"Searches for 10 hits; the server has {CLIENTS} clients, and gives metadata too",
        ["", "Queries a second", "Of the first"],
        ([name, f"{rate:.0f}", f"{ratio:.2f}"] for name, rate, ratio in medians),
    )

    def row(clients: int, writing: str) -> list[str]:
        times = np.percentile(latencies(server, packed, clients, 4 * SECONDS), [50, 99])
        return [str(clients), writing, *(f"{1000 * seconds:.3g}" for seconds in times)]

    rows = [row(1, "no"), row(CLIENTS, "no")]
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(writer.run)
        try:
            rows += [row(1, "yes"), row(CLIENTS, "yes")]
        finally:
            writer.should_stop.set()
        writing.result()
    writer.should_stop.clear()
    print_table(
        "Latency, in milliseconds", ["Clients", "A writer", "Median", "99th percentile"], rows
    )


def mixed_searches(queries: Texts) -> list[bytes]:
    kinds: list[dict[str, object]] = [
        {},
        {"filter_condition": "tenant = ?", "filter_parameters": [7]},
        {"text_query": ["42 OR 4242"]},
    ]
    return [
        posting(INDEX + "/search", {"queries": [as_base64(q)]} | k) for q in queries for k in kinds
    ]


def watch_memory(server: Server, queries: Texts, writer: Writer, minutes: int) -> None:
    """Each second, 16 new clients search for a tenth of it. The server is killed at the end."""
    requests, searches, rows = mixed_searches(queries), 0, []
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(writer.run)
        try:
            for minute in range(1, minutes + 1):
                sizes, end = [], time.monotonic() + 60
                while time.monotonic() < end and not writing.done():
                    turn = searches % len(requests)
                    searches += len(
                        latencies(server, requests[turn:] + requests[:turn], CLIENTS, 0.1)
                    )
                    sizes.append(server.megabytes())
                    time.sleep(0.9)
                if writing.done():
                    raise RuntimeError("the writer failed") from writing.exception()
                counts = f"{searches:,}", f"{writer.oldest:,}"
                rows.append([str(minute), *counts, f"{np.median(sizes):.0f}", f"{max(sizes):.0f}"])
        finally:
            server.process.kill()
        with suppress(OSError, http.client.HTTPException):
            writing.result()
    print_table(
        "Memory under mixed load, not counting mapped files",
        ["Minute", "Searches", "Documents replaced", "Median MiB", "Most MiB"],
        rows,
    )


def check_writes(root: Path, writer: Writer) -> None:
    """A write that had not been answered at the kill may have been made, but only as a whole."""
    with serving(root) as server:
        kept = [row["n"] for row in server.ask("GET", INDEX + "/metadata")["metadata"]]
    allowed = (0, 0), (0, BATCH), (BATCH, 0)
    if all(kept != list(range(writer.oldest + a, writer.next + b)) for a, b in allowed):
        sys.exit("A confirmed write was lost.")
    with plaid.Collection(root / "docs") as collection:
        collection.verify()
    print(f"\nAfter kill -9, all {2 * writer.oldest // BATCH:,} confirmed writes had been kept.")


def main() -> None:
    options = parse_options()
    collection = read_collection(options.collection, options.split)
    files, by_id = open_tokens(collection, options.tokens or encode_collection(collection))
    documents, queries = files.split(), [rows.astype(np.float32) for rows in by_id.values()]
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:  # /tmp may be held in memory.
        root, numbers = Path(name), range(len(documents))
        with plaid.Collection(root / "docs") as made:
            made.add(numbers, documents, [metadata_of(number) for number in numbers])
            made.index_keywords()
        with serving(root) as server:
            writer = Writer(server, documents)
            if not options.only_load:
                compare_rates(server, root, queries, writer)
            if options.minutes:
                watch_memory(server, queries, writer, options.minutes)
        check_writes(root, writer)


if __name__ == "__main__":
    main()
