"""Corpora, and an independent reader and searcher of the index format."""

import json
from types import SimpleNamespace

import numpy as np

BUILD = "plaid", "index", "x.npy", "--lengths", "n.npy", "--out", "index"
# Just enough centroids for a build to prune its assignments.
PRUNED = "--centroids", 2100
SEARCH = "plaid", "search", "index", "q.npy", "--lengths", "qn.npy"


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def bunched_tokens(rng, count, width):
    """As a model's are: around many topics, which lie around one direction."""
    topics = np.random.default_rng(width).standard_normal((200, width))
    rows = 2 + topics[rng.integers(200, size=count)] + 0.4 * rng.standard_normal((count, width))
    return unit(rows).astype("f4")


def topical_tokens(rng, count, width):
    """Around topics of very unequal popularity and spread, as the tokens of words are."""
    topics = rng.standard_normal((1000, width))
    chosen = (1000 * rng.random(count) ** 3).astype(int)
    spread = 0.2 + chosen[:, None] / 1000
    return unit(topics[chosen] + spread * rng.standard_normal((count, width))).astype("f4")


def save_corpus(checkmill, tokens, lengths, names=("x.npy", "n.npy")):
    checkmill.save(names[0], tokens)
    checkmill.save(names[1], np.asarray(lengths))
    return tokens, np.asarray(lengths)


def make_corpus(checkmill, rng, documents=120, width=16, longest=20):
    lengths = rng.integers(1, longest + 1, documents)
    return save_corpus(checkmill, bunched_tokens(rng, lengths.sum(), width), lengths)


def make_padded_corpus(checkmill, rng):
    """Saves 70,001 rows of which many are zeros, and gives the others and their lengths."""
    rows = bunched_tokens(rng, 70_001, 8)
    is_real = rng.random(len(rows)) < 0.7
    is_real[16_000:33_000] = is_real[-3:] = False
    rows[~is_real] *= 0
    owners = np.sort(rng.integers(0, 3000, len(rows)))
    save_corpus(checkmill, rows, np.bincount(owners, minlength=3001))
    return rows[is_real], np.bincount(owners[is_real], minlength=3001)


def save_queries(checkmill, tokens, lengths):
    save_corpus(checkmill, tokens, lengths, ("q.npy", "qn.npy"))
    return np.split(tokens, np.cumsum(lengths)[:-1])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def read_index(folder):
    index = SimpleNamespace(meta=json.loads((folder / "metadata.json").read_text()))
    for path in folder.glob("[a-i]*.npy"):
        setattr(index, path.stem, np.load(path))
    chunks, nbits = range(index.meta["num_chunks"]), index.meta["nbits"]
    index.chunks = [json.loads((folder / f"doclens.{i}.json").read_text()) for i in chunks]
    index.lengths = np.concatenate(index.chunks)
    index.codes = np.concatenate([np.load(folder / f"{i}.codes.npy") for i in chunks])
    packed = np.concatenate([np.load(folder / f"{i}.residuals.npy") for i in chunks])
    bits = np.unpackbits(packed, axis=1).reshape(len(packed), -1, nbits)
    index.buckets = np.packbits(bits, axis=2, bitorder="little")[:, :, 0]
    index.decoded = index.centroids[index.codes].astype("f8") + index.bucket_weights[index.buckets]
    index.decoded /= np.maximum(np.linalg.norm(index.decoded, axis=1, keepdims=True), 1e-12)
    index.owners = np.repeat(np.arange(len(index.lengths)), index.lengths)
    return index


def check_index(folder, tokens, lengths, exact_codes=True):
    """Holds every file to the format, and to these tokens."""
    index = read_index(folder)
    count, width = index.centroids.shape
    nbits, starts = index.meta["nbits"], np.cumsum([0] + [sum(each) for each in index.chunks])
    assert abs(index.meta.pop("avg_doclen") - len(tokens) / len(lengths)) < 1e-12
    assert index.meta == {
        "checkmill_format": 1,
        "num_chunks": len(index.chunks),
        "nbits": nbits,
        "num_partitions": count,
        "num_embeddings": len(tokens),
        "num_documents": len(lengths),
        "embedding_dim": width,
        "next_plaid_compatible": True,
    }
    for i, chunk in enumerate(index.chunks):
        assert json.loads((folder / f"{i}.metadata.json").read_text()) == {
            "num_documents": len(chunk),
            "num_embeddings": sum(chunk),
            "embedding_offset": starts[i],
        }
    shapes = {"centroids": (count, width), "avg_residual": (width,), "cluster_threshold": (1,)}
    shapes |= {"bucket_cutoffs": (2**nbits - 1,), "bucket_weights": (2**nbits,)}
    for name, shape in shapes.items():
        table = getattr(index, name)
        assert (table.dtype, table.shape, np.isfinite(table).all()) == ("<f4", shape, True)
    assert np.allclose(np.linalg.norm(index.centroids, axis=1), 1, atol=1e-6)
    assert np.array_equal(index.lengths, lengths)

    tokens = tokens.astype("f4")
    if exact_codes:
        for first in range(0, len(tokens), 4096):
            scores = tokens[first : first + 4096].astype("f8") @ index.centroids.astype("f8").T
            chosen = scores[np.arange(len(scores)), index.codes[first : first + 4096]]
            assert (chosen >= scores.max(1) - 1e-12).all()
    index.residuals = tokens - index.centroids[index.codes]
    assert np.array_equal(index.buckets, np.searchsorted(index.bucket_cutoffs, index.residuals))
    pairs = np.unique(index.codes * len(lengths) + index.owners)
    assert (index.ivf.dtype, index.ivf_lengths.dtype, index.codes.dtype) == ("<i8", "<i4", "<i8")
    assert np.array_equal(index.ivf, pairs % len(lengths))
    assert np.array_equal(index.ivf_lengths, np.bincount(pairs // len(lengths), minlength=count))
    return index


def maxsim(index, query, tokens):
    """With every document; -inf for an empty one."""
    best = np.full((len(index.lengths), len(query)), -np.inf)
    np.maximum.at(best, index.owners, tokens @ query.astype("f8").T)
    return best.sum(1)


def search(index, query, top_k, probes, candidates):
    """The ids and scores that PLAID's steps give."""
    centroids = index.centroids.astype("f8")
    used = np.unique(index.codes)
    probed = used[np.argsort(-(query @ centroids[used].T), axis=1, kind="stable")[:, :probes]]
    found = np.unique(index.owners[np.isin(index.codes, probed)])
    for code in np.argsort(-(query @ centroids.T).max(0), kind="stable"):
        if len(found) < top_k:
            found = np.union1d(found, index.owners[index.codes == code])
    rough = maxsim(index, query, centroids[index.codes])[found]
    kept = np.sort(found[np.argsort(-rough, kind="stable")[:candidates]])
    exact = maxsim(index, query, index.decoded)[kept]
    order = np.argsort(-exact, kind="stable")[:top_k]
    return kept[order].tolist(), exact[order].tolist()


def ids_of(results):
    return [[hit["id"] for hit in hits] for hits in results]
