"""The real fast-plaid opens our indexes, and we open and import its. Run by `make test-full`, since
it needs PyTorch. fast-plaid prints its failures instead of raising them, so the ids are what count.
"""

import contextlib
import datetime
import inspect

import numpy as np
import pytest
import torch
from checkmill import FileChangedError, compat, plaid
from fast_plaid import filtering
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


# ---- Collections ----


def small_documents(rng, count):
    return [
        unit(rng.standard_normal((length, 32))).astype("f4") for length in rng.integers(5, 9, count)
    ]


def best(results):
    return [hits[0][0] for hits in results]


def rows_for(numbers):
    day = datetime.datetime(2024, 2, 29, 12, 30)
    return [
        {"n": n, "day": day.date(), "at": day} | ({"odd": n / 2} if n % 2 else {}) for n in numbers
    ]


def assert_same_vectors(ours, theirs):
    for our_rows, their_rows in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(our_rows, their_rows, atol=2e-3)  # it has float16


@pytest.mark.parametrize("history", ["new", "changed", "compress_only"])
def test_we_import_its_index(tmp_path, rng, history):
    documents, numbers = small_documents(rng, 50), list(range(40))
    peer = FastPlaid(str(tmp_path / "index"), device="cpu").create(
        tensors(documents[:40]),
        metadata=rows_for(numbers),
        start_from_scratch=0,
        compress_only=history == "compress_only",
    )
    if history == "changed":
        peer.delete([0, 7])
        peer.update(tensors(documents[40:]), rows_for(range(40, 50)), start_from_scratch=0)
        numbers = [n for n in range(50) if n not in (0, 7)]
    collection = plaid.Collection.from_index(peer.index, tmp_path / "collection", device="cpu")
    ids = list(range(len(numbers)))
    assert collection.ids() == best(collection.search([documents[n] for n in numbers])) == ids
    assert_same_vectors(collection.get(ids), peer.get_embeddings(ids))
    assert [row["n"] for row in collection.metadata(ids)] == numbers
    assert collection.ids("odd > ?", [9]) == filtering.where(peer.index, "odd > ?", [9]) != []
    collection.verify()


@pytest.mark.parametrize("count", [30, 400])
def test_it_searches_what_a_collection_exports(tmp_path, rng, count):
    documents = make_documents(rng, rng.integers(40, 50, count))
    collection = plaid.Collection(tmp_path / "collection", device="cpu")
    for first, end in (0, count - 5), (count - 5, count):
        collection.add(range(first, end), documents[first:end])
    collection.delete([0, 7])
    info = collection.info()
    assert (info.raw_tokens < info.tokens) == (info.tokens > 16_384) == (count == 400)
    ids, sources = collection.export(tmp_path / "index"), [1, 8, count // 2, count - 1]
    peer = FastPlaid(str(tmp_path / "index"), device="cpu")
    results = peer.search(tensors(documents[i] for i in sources), 1, show_progress=False)
    assert [ids[position] for position in best(results)] == sources


def test_it_refuses_a_collection_and_leaves_it_whole(tmp_path, rng, capsys):
    documents, folder = small_documents(rng, 5), tmp_path / "collection"
    collection = plaid.Collection(folder, device="cpu")
    collection.add(list("abcde"), documents)
    peer = FastPlaid(str(folder), device="cpu")
    assert "Error loading index" in capsys.readouterr().out
    with pytest.raises(RuntimeError, match="could not be loaded"):
        peer.search(tensors(documents), show_progress=False)
    with pytest.raises(AttributeError):  # A collection's metadata.json is not an object.
        peer.update(tensors(documents))
    assert not list(folder.glob("*.npy"))
    collection.verify()
    assert best(plaid.Collection(folder, device="cpu").search(documents)) == list("abcde")


# ---- The adapters ----


@pytest.mark.parametrize(
    ("ours", "theirs"), [(compat.FastPlaid, FastPlaid), (compat.filtering, filtering)]
)
def test_the_adapters_have_its_parameters(ours, theirs):
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.default) for each in parameters if each.name[0] != "_"]

    for name, function in inspect.getmembers(theirs, inspect.isfunction):
        if name == "__init__" or name[0] != "_":
            assert described(getattr(ours, name)) == described(function), name


def test_the_adapter_takes_over_its_folder(tmp_path, rng, monkeypatch):
    documents, path = tensors(small_documents(rng, 42)), str(tmp_path)
    monkeypatch.setenv("FAST_PLAID_KEEP_SHARDS", "1")
    peer = FastPlaid(path, device="cpu")
    peer.create(documents[:40], metadata=rows_for(range(40)), start_from_scratch=0)
    ours = compat.FastPlaid(path, device="cuda")
    assert best(ours.search(documents[:40])) == list(range(40))
    peer.delete([3])
    assert compat.filtering.get(path) == filtering.get(path)
    assert best(ours.search(documents[4:5])) == [3]

    ours.update(documents[40:41], rows_for([40]))
    assert compat.filtering.get(path, subset=[39, 0]) == [
        filtering.get(path, subset=[0])[0] | {"_subset_": 39, "n": 40},
        *filtering.get(path, subset=[0]),
    ]
    # It rearranges its files when it opens them, and that must not count as a change.
    monkeypatch.delenv("FAST_PLAID_KEEP_SHARDS")
    peer = FastPlaid(path, device="cpu")
    assert best(peer.search(documents[4:5], show_progress=False)) == [3]
    assert not (tmp_path / "0.codes.npy").exists()
    assert best(ours.search(documents[40:41])) == [39]
    peer.update(documents[41:], start_from_scratch=0)
    with pytest.raises(FileChangedError):
        ours.search(documents[:1])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_the_adapter_takes_and_gives_tensors(tmp_path, rng, dtype):
    batch = torch.tensor(rng.standard_normal((6, 5, 32)), dtype=dtype, requires_grad=True)
    padded = torch.nn.functional.pad(batch, (0, 0, 0, 2))
    index = compat.FastPlaid(tmp_path, device=torch.device("cpu"))
    index.create(padded[:3]).update(list(padded[3:, None]))
    expected = torch.nn.functional.normalize(batch.detach().float(), dim=2)
    torch.testing.assert_close(torch.stack(index.get_embeddings(torch.arange(6))), expected)
    (((document, _, matrix),),) = index.search_token_scores(
        padded[4], 1, subset=list(torch.arange(5))
    )
    assert document == 4
    torch.testing.assert_close(matrix, batch[4].detach().float() @ expected[4].T)
