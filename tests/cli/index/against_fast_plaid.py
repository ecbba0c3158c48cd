"""The real fast-plaid opens our indexes, and we open its. Run by `make test-full`, since it needs
PyTorch. fast-plaid prints its failures instead of raising them, so the ids are what count."""

import contextlib

import numpy as np
import pytest
import torch
from checkmill import FileChangedError, plaid
from fast_plaid.search import FastPlaid
from indexes import BUILD, SEARCH, bunched_tokens, ids_of, save_corpus, save_queries, unit

WIDTH = 128


def make_documents(rng, lengths):
    return np.split(bunched_tokens(rng, sum(lengths), WIDTH), np.cumsum(lengths)[:-1])


def tensors(arrays):
    return [torch.from_numpy(array) for array in arrays]


def open_peer(checkmill):
    return FastPlaid(str(checkmill.folder / "index"), device="cpu")


def build(checkmill, documents, *options):
    save_corpus(checkmill, np.concatenate(documents), [len(each) for each in documents])
    checkmill.run(*BUILD, *options)


def both_find(checkmill, rng, peer, documents):
    """Each query is a noisy copy of a document. We search before the peer and after it, since it
    rearranges the files."""
    sources = [i for i, document in enumerate(documents) if len(document) > 4]
    sources = sources[:: len(sources) // 20] + sources[-1:]
    noisy = [unit(documents[i] + 0.01 * rng.standard_normal(documents[i].shape)) for i in sources]
    lengths = [len(query) for query in noisy]
    queries = save_queries(checkmill, np.concatenate(noisy).astype("f4"), lengths)
    ours = checkmill.json(*SEARCH, "--top-k", 1)["results"]
    theirs = (peer or open_peer(checkmill)).search(tensors(queries), 1, show_progress=False)
    assert [hits[0][0] for hits in theirs] == sources
    assert ids_of(ours) == [[source] for source in sources]
    scores = [hits[0]["score"] for hits in ours]
    assert [hits[0][1] for hits in theirs] == pytest.approx(scores, rel=5e-3)  # it has float16
    assert checkmill.json(*SEARCH, "--top-k", 1)["results"] == ours


@pytest.mark.parametrize("nbits", [1, 2, 4, 8])
def test_it_searches_our_index(checkmill, rng, nbits):
    documents = make_documents(rng, rng.integers(0, 30, 300))
    build(checkmill, documents, "--nbits", nbits)
    both_find(checkmill, rng, None, documents)
    build(checkmill, documents, "--force")  # it has left nothing that we do not know


def test_it_searches_our_index_of_several_chunks(checkmill, rng):
    documents = make_documents(rng, np.where(np.arange(51_000) % 499, 1, 20))
    build(checkmill, documents, "--centroids", 256)
    both_find(checkmill, rng, None, documents)


@pytest.mark.parametrize(("nbits", "count"), [(2, 300), (4, 300), (4, 21)])
@pytest.mark.parametrize("keeps_chunks", ["0", "1"])
def test_we_search_its_index(checkmill, rng, monkeypatch, nbits, count, keeps_chunks):
    """With few tokens it has more lists than centroids."""
    monkeypatch.setenv("FAST_PLAID_KEEP_SHARDS", keeps_chunks)
    documents = make_documents(rng, rng.integers(5, 30 if count > 100 else 6, count))
    peer = open_peer(checkmill).create(tensors(documents), nbits=nbits, batch_size=100)
    both_find(checkmill, rng, peer, documents)


@pytest.mark.parametrize("builder", ["ours", "theirs"])
def test_we_follow_its_updates_and_deletions(checkmill, rng, builder):
    documents = make_documents(rng, rng.integers(5, 20, 500))
    if builder == "ours":
        build(checkmill, documents[:300])
    peer = open_peer(checkmill)
    if builder == "theirs":
        peer.create(tensors(documents[:300]), start_from_scratch=0)
    for first, end in (300, 310), (310, 500):  # the second adds centroids
        peer.update(tensors(documents[first:end]), start_from_scratch=0)
        both_find(checkmill, rng, peer, documents[:end])
    peer.delete([0, 7])
    del documents[7], documents[0]
    both_find(checkmill, rng, peer.freeze(), documents)


@pytest.mark.parametrize("keeps_chunks", ["0", "1"])
@pytest.mark.parametrize("change", ["add", "add centroids", "delete"])
def test_an_open_index_never_mixes_in_its_changes(
    checkmill, rng, monkeypatch, keeps_chunks, change
):
    monkeypatch.setenv("FAST_PLAID_KEEP_SHARDS", keeps_chunks)
    documents = make_documents(rng, rng.integers(5, 20, 500))
    build(checkmill, documents[:300])
    folder, queries = checkmill.folder / "index", documents[:300]
    readers = [plaid.Index(folder)]
    peer = open_peer(checkmill)
    readers.append(plaid.Index(folder))
    expected = readers[0].search(queries).scores
    if change == "delete":
        peer.delete(list(range(0, 300, 2)))
    else:
        peer.update(tensors(documents[300 : 310 if change == "add" else 500]), start_from_scratch=0)
    for reader in readers:
        with contextlib.suppress(FileChangedError):
            assert np.array_equal(reader.search(queries).scores, expected)
    assert plaid.Index(folder).num_documents != 300
