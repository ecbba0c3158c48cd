"""Building and searching an index, beside fast-plaid and at ten times the size. Run it by
`make bench-index`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from harness import BUILD, Words, checkmill, command_line, print_table
from token_corpus import WIDTH, make_corpus

THREADS = 2
TOP = 10
# Added to every token, this gives their mean the length that a ColBERT model's has: 0.91.
BUNCHING = 2.2
PEER = Path(__file__).resolve().with_name("fast_plaid_peer.py")


@dataclass
class Outcome:
    answer: Any
    seconds: float
    peak: str


def measure(command: list[str]) -> Outcome:
    started = time.perf_counter()
    answer = subprocess.check_output(["/usr/bin/time", "--format=%M", "--output=peak", *command])
    seconds = time.perf_counter() - started
    return Outcome(json.loads(answer), seconds, f"{int(Path('peak').read_text()) / 1024:,.0f} MiB")


def ours(*words: object) -> Outcome:
    return measure(command_line(("plaid", *words), THREADS))


def theirs(*words: str) -> Outcome:
    return measure([sys.executable, str(PEER), *words, str(THREADS)])


def save_tokens(corpus: Path, kind: str, name: str, bunching: float, variant: int = 0) -> None:
    """Each variant but the first has its dimensions shuffled: other tokens, clustered alike."""
    vectors = np.load(corpus / f"{kind}.npy").astype(np.float32)
    if variant:
        vectors = vectors[:, np.random.default_rng(variant).permutation(WIDTH)]
    common = np.random.default_rng(0).standard_normal(WIDTH)
    vectors += bunching * common / np.linalg.norm(common)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.save(name, vectors.astype(np.float16, order="C"))
    np.save(f"{name}_lengths", np.load(corpus / f"{kind}_lengths.npy"))


def exhaustive_best() -> list[set[int]]:
    """By MaxSim with the vectors as they were given."""
    tokens, lengths = np.load("documents.npy").astype(np.float32), np.load("documents_lengths.npy")
    starts, best = np.cumsum(lengths) - lengths, []
    for query in np.split(np.load("queries.npy"), np.cumsum(np.load("queries_lengths.npy"))[:-1]):
        scores = np.maximum.reduceat(query.astype(np.float32) @ tokens.T, starts, axis=1).sum(0)
        best.append(set(np.argsort(-scores)[:TOP].tolist()))
    return best


def build_words(documents: str, folder: str) -> Words:
    return "index", f"{documents}.npy", "--lengths", f"{documents}_lengths.npy", "--out", folder


def our_search(folder: str) -> Outcome:
    words = "search", folder, "queries.npy", "--lengths", "queries_lengths.npy"
    return min((ours(*words) for _ in range(3)), key=lambda each: each.answer["search_seconds"])


def query_rate(search: Outcome) -> float:
    return float(len(search.answer["results"]) / search.answer["search_seconds"])


def compare(corpus: Path, bunching: float) -> Iterator[list[str]]:
    for kind in "documents", "queries":
        save_tokens(corpus, kind, kind, bunching)
    truth = exhaustive_best()

    def recall(search: Outcome) -> str:
        found = ({hit["id"] for hit in hits} for hits in search.answer["results"])
        return f"{np.mean([len(a & b) for a, b in zip(found, truth, strict=True)]) / TOP:.3f}"

    mine, peer = ours(*build_words("documents", "ours")), theirs("index", "theirs", "documents")
    seconds = peer.answer["seconds"]
    yield ["Build", f"{mine.seconds:.1f} s", f"{seconds:.0f} s", f"{seconds / mine.seconds:.1f}x"]
    yield ["Peak memory of the build", mine.peak, peer.peak, ""]
    mine, peer = our_search("ours"), theirs("search", "theirs", "queries")
    rates = query_rate(mine), query_rate(peer)
    yield ["Queries a second", *(f"{rate:.3g}" for rate in rates), f"{rates[0] / rates[1]:.1f}x"]
    yield ["Peak memory of the search", mine.peak, peer.peak, ""]
    yield [f"Recall@{TOP}", recall(mine), recall(peer), ""]
    yield [f"Recall@{TOP} of our search on its index", recall(our_search("theirs")), "", ""]


def grow(corpus: Path) -> Iterator[list[str]]:
    save_tokens(corpus, "queries", "queries", BUNCHING)
    for variant in range(10):
        save_tokens(corpus, "documents", f"part{variant}", BUNCHING, variant)
    for parts in "part0", "part[0-9]":
        build = ours(*build_words(parts, "index"), "--force", "--memory", "256M")
        search = our_search("index")
        counts = (f"{build.answer[key]:,}" for key in ("tokens", "centroids"))
        yield [
            *counts,
            f"{build.seconds:.0f} s",
            build.peak,
            f"{query_rate(search):.3g}",
            search.peak,
        ]


def run_part(part: str, corpus: Path) -> None:
    if part == "growth":
        columns = ["Tokens", "Centroids", "Build", "Its peak", "Queries a second", "Their peak"]
        print_table("With --memory 256M for the build", columns, grow(corpus))
    else:
        rows = compare(corpus, BUNCHING if part == "bunched" else 0)
        print_table(f"{part.title()} tokens", ["", "checkmill", "fast-plaid", "Ratio"], rows)


def main() -> None:
    known = ["bunched", "spread", "growth"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(known), help="default: all")
    parts = parser.parse_args().parts or known
    if unknown := set(parts) - set(known):
        parser.error(f"unknown part {unknown.pop()}")
    cpu = checkmill(("devices",))["devices"][0]
    print(f"{cpu['name']}, {cpu['isa']}, {THREADS} threads")
    print(", ".join(f"{name} {version(name)}" for name in ("fast-plaid", "torch")))
    corpus = make_corpus()
    for part in parts:
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:  # /tmp may be memory
            os.chdir(folder)
            run_part(part, corpus)


if __name__ == "__main__":
    main()
