"""Builds or searches an index with fast-plaid or xtr-warp-rs, on one thread of the CPU.

index_systems.py runs this as a process of its own, so that the peer's memory can be measured. The
arguments are PEER build|search INDEX TOKENS SETTINGS ANSWER. TOKENS is the stem of the documents'
or the queries' files, SETTINGS is a JSON list with the keyword arguments of each search to time,
and ANSWER is the file that gets the results as JSON, since the peers print messages of their own.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from index_systems import Search, best_search
from search_quality import TOP_K
from token_corpus import TokenFiles

# For each query, pairs of a document's number and its score.
Hits = list[list[tuple[int, float]]]


class FastPlaidPeer:
    """fast-plaid, which converts whatever it is given to float16."""

    dtype = np.float16

    def __init__(self, folder: str) -> None:
        from fast_plaid.search import FastPlaid

        self.index = FastPlaid(folder, device="cpu")

    def build(self, documents: list[torch.Tensor]) -> None:
        self.index.create(documents)

    def load(self) -> None:
        """fast-plaid loads its index by itself, at the latest in the first search."""

    def search(self, queries: list[torch.Tensor], setting: dict[str, Any]) -> Hits:
        hits: Hits = self.index.search(
            queries, top_k=TOP_K, n_processes=1, show_progress=False, **setting
        )
        return hits


class WarpPeer:
    """xtr-warp-rs, which computes in float32 on the CPU."""

    dtype = np.float32

    def __init__(self, folder: str) -> None:
        from xtr_warp import XTRWarp

        self.index = XTRWarp(folder)

    def build(self, documents: list[torch.Tensor]) -> None:
        self.index.create(documents, device="cpu", sample_workers=1, show_progress=False)

    def load(self) -> None:
        self.index.load("cpu")

    def search(self, queries: list[torch.Tensor], setting: dict[str, Any]) -> Hits:
        hits: Hits = self.index.search(
            queries, top_k=TOP_K, num_threads=1, show_progress=False, **setting
        )
        return hits


Peer = FastPlaidPeer | WarpPeer
PEERS: dict[str, type[Peer]] = {"fast-plaid": FastPlaidPeer, "xtr-warp-rs": WarpPeer}


def time_build(peer: Peer, documents: list[torch.Tensor]) -> float:
    started = time.process_time()
    peer.build(documents)
    return time.process_time() - started


def time_search(peer: Peer, queries: list[torch.Tensor], setting: dict[str, Any]) -> Search:
    def one_turn() -> Search:
        started = time.perf_counter()
        hits = peer.search(queries, setting)
        seconds = time.perf_counter() - started
        # xtr-warp-rs may fill a short list with the number -1.
        return Search([[number for number, _ in each if number >= 0] for each in hits], seconds)

    peer.search(queries[:1], setting)  # The first search may do work that later ones reuse.
    return best_search(one_turn)


def main(name: str, action: str, folder: str, stem: str, settings: str, answer_file: str) -> None:
    torch.set_num_threads(1)
    torch.set_num_interop_threads(1)
    peer = PEERS[name](folder)
    tokens = TokenFiles(Path(stem))
    vectors = torch.from_numpy(np.array(tokens.vectors(), peer.dtype))
    tensors = list(vectors.split(tokens.lengths().tolist()))
    answer: object
    if action == "build":
        answer = time_build(peer, tensors)
    else:
        peer.load()
        answer = [vars(time_search(peer, tensors, setting)) for setting in json.loads(settings)]
    Path(answer_file).write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
