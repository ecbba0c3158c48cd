"""A small corpus, and the command lines that put it in a collection and search it."""

import json

import numpy as np

WIDTH = 16
LENGTHS = [3, 5, 1, 4, 2, 6]
IDS = ["a", "b b", "café", "7", "doc/5", "f"]
METADATA = [{"year": 2000 + i, "tenant": f"t{i % 2}", "weight": 0.1 * i} for i in range(6)]

TOKENS = "x.npy", "--lengths", "n.npy"
ADD = "collection", "add", "c", *TOKENS
SEARCH = "collection", "search", "c", *TOKENS
RERANK = "collection", "rerank", "c", *TOKENS
GET = "collection", "get", "c", "--out", "got.npy", "--out-lengths", "got_lengths.npy"


def lines(items):
    return "".join(f"{item}\n" for item in items).encode()


def json_lines(values):
    return lines(json.dumps(value, ensure_ascii=False) for value in values)


def save_documents(checkmill, rng, lengths=LENGTHS):
    """Saves random documents as x.npy and n.npy, and returns them."""
    rows = rng.standard_normal((sum(lengths), WIDTH), "f4")
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    checkmill.save("x.npy", rows)
    checkmill.save("n.npy", np.array(lengths, "i4"))
    return np.split(rows, np.cumsum(lengths)[:-1])


def add_corpus(checkmill, rng, ids=IDS, metadata=METADATA):
    """Makes the collection c, and returns its documents' vectors."""
    documents = save_documents(checkmill, rng, np.resize(LENGTHS, len(ids)))
    files = "--ids", checkmill.save("ids.jsonl", json_lines(ids)), "--id-format", "json"
    if metadata:
        files += "--metadata", checkmill.save("m.jsonl", json_lines(metadata))
    assert checkmill.json(*ADD, *files)["added"] == len(ids)
    return documents


def listed_ids(checkmill, *options):
    return [each["id"] for each in checkmill.json("collection", "list", "c", *options)["results"]]


def contents(checkmill, folder="c"):
    """Returns each document's id with its metadata, in order."""
    found = checkmill.json("collection", "list", folder, "--with-metadata")["results"]
    return [(each["id"], each["metadata"]) for each in found]


def refusal(checkmill, *words, status=2, **how):
    """Returns the JSON of a run that must fail."""
    return json.loads(checkmill.run(*words, "--json-errors", "--quiet", status=status, **how)[1])
