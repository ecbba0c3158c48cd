"""Builds or searches an index with fast-plaid on the CPU, in a process of its own so that its peak
memory can be measured. Prints JSON. Its defaults are left as they are."""

import json
import sys
import time

import numpy as np
import torch
from fast_plaid.search import FastPlaid


def load(name: str) -> list[torch.Tensor]:
    vectors, lengths = np.load(f"{name}.npy"), np.load(f"{name}_lengths.npy")
    return list(torch.from_numpy(vectors).split(lengths.tolist()))


def main(action: str, folder: str, name: str, threads: str) -> None:
    torch.set_num_threads(int(threads))
    tensors, index = load(name), FastPlaid(folder, device="cpu")
    if action == "index":
        started = time.perf_counter()
        index.create(tensors)
        print(json.dumps({"seconds": time.perf_counter() - started}))
        return
    index.search(tensors[:1], show_progress=False)  # it loads the index at the first search
    best = float("inf")
    # It can thread within a query or across queries; the faster counts.
    for within, across in (int(threads), 1), (1, int(threads)):
        torch.set_num_threads(within)
        started = time.perf_counter()
        hits = index.search(tensors, show_progress=False, n_processes=across)
        best = min(best, time.perf_counter() - started)
    results = [[{"id": hit[0]} for hit in each] for each in hits]
    print(json.dumps({"search_seconds": best, "results": results}))


if __name__ == "__main__":
    main(*sys.argv[1:])
