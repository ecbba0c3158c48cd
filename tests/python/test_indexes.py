"""Building and searching indexes from Python, and the single steps of a build."""

import pickle
import tracemalloc

import numpy as np
import pytest
from checkmill import BadRowError, CheckmillWarning, last_run, plaid
from indexes import BUILD, SEARCH, bunched_tokens, contents, save_corpus, save_queries

LENGTHS = [9, 0, 30, 1, 17] * 12


@pytest.fixture
def tokens(rng):
    return bunched_tokens(rng, sum(LENGTHS), 16).astype(np.float32)


def split(tokens, lengths=LENGTHS):
    return np.split(tokens, np.cumsum(lengths)[:-1])


def test_assign_takes_any_layout(rng):
    vectors, centroids = rng.integers(-9, 9, (2, 200, 12)).astype(np.float32)
    for form in (
        *(vectors, np.asfortranarray(vectors), vectors[::-2, ::-1], vectors[:0], vectors.tolist()),
        *(vectors.astype(dtype) for dtype in ("f2", "f8", ">f4", "i1")),
        *(np.broadcast_to(vectors[0], (5, 12)), np.broadcast_to(vectors[:, :1], (200, 12))),
    ):
        plain = np.array(form, np.float32)
        codes, residuals = plaid.assign(form, centroids, return_residuals=True)
        assert (codes.dtype, residuals.dtype) == (np.int64, np.float32)
        assert np.array_equal(codes, (plain @ centroids.T).argmax(1))
        assert np.array_equal(residuals, plain - centroids[codes])
        assert np.array_equal(plaid.assign(form, centroids), codes)


def test_a_codebook_has_its_own_copy(tokens):
    centroids = tokens[:20].copy()
    expected = plaid.assign(tokens, centroids)
    with plaid.Codebook(centroids) as codebook:
        centroids[:] = 0
        assert np.array_equal(plaid.assign(tokens, codebook), expected)
        with pytest.raises(ValueError, match="its own device"):
            plaid.assign(tokens, codebook, device="cpu")
    with pytest.raises(ValueError, match="closed"):
        plaid.assign(tokens, codebook)


def test_every_form_of_documents_gives_the_commands_index(checkmill, tokens):
    save_corpus(checkmill, tokens, LENGTHS)
    summary = checkmill.json(*BUILD)
    expected = contents(checkmill.folder / "index")
    mapped = np.load(checkmill.folder / "x.npy", mmap_mode="r")
    lists = (document.tolist() for document in split(tokens))
    for form in (mapped, np.uint8(LENGTHS)), (split(tokens),), (lists,):
        index = plaid.build_index(checkmill.folder / "ours", *form, force=True)
        assert last_run().done == len(tokens)
        assert contents(checkmill.folder / "ours") == expected
        for name in "num_documents", "num_tokens", "num_centroids", "width", "nbits", "mean_cosine":
            assert getattr(index, name) == summary[name.removeprefix("num_")]
        index.close()  # Windows does not replace an index that is mapped.
    assert set(checkmill.listing()) == {"x.npy", "n.npy", "index", "ours"}


def test_a_batch_is_its_documents(tmp_path, tokens):
    batch, recipe = tokens[:600].reshape(60, 10, 16), {"nbits": 2, "num_centroids": 9, "seed": 0}
    assert plaid.build_index(tmp_path / "a", batch, **recipe).num_centroids == 9
    assert plaid.build_index(tmp_path / "b", list(batch), **recipe).nbits == 2
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_lengths_cut_a_batchs_padding_off(tmp_path, tokens):
    documents, batch = split(tokens), np.zeros((len(LENGTHS), 30, 16), np.float32)
    for padded, document in zip(batch, documents, strict=True):
        padded[: len(document)] = document
    plaid.build_index(tmp_path / "a", documents)
    index = plaid.build_index(tmp_path / "b", batch, LENGTHS)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert np.array_equal(index.search(batch, LENGTHS).ids, index.search(documents).ids)


def scattered(documents, rng):
    """A batch with NaN before, between and after the tokens, and its mask."""
    batch = np.full((len(documents), 40, 16), np.nan, np.float32)
    for padded, document in zip(batch, documents, strict=True):
        padded[np.sort(rng.choice(40, len(document), replace=False))] = document
    return batch, ~np.isnan(batch[:, :, 0])


def test_a_mask_cuts_padding_off_wherever_it_lies(tmp_path, tokens, rng):
    documents = split(tokens)
    batch, mask = scattered(documents, rng)
    expected = plaid.build_index(tmp_path / "a", documents).search(documents)
    for items, marks in (
        (batch, mask),
        (batch, mask.astype(int).tolist()),
        (list(batch[:, None]), mask[:, :, None].astype("f2")),
    ):
        index = plaid.build_index(tmp_path / "b", items, mask=marks, force=True)
        assert contents(tmp_path / "b") == contents(tmp_path / "a")
        assert np.array_equal(index.search(items, mask=marks), expected)
        assert np.array_equal(index.search(batch[2], mask=mask[2]).scores, expected.scores[2])
        index.close()  # Windows does not replace an index that is mapped.


def test_items_may_refill_one_buffer_and_be_batches_of_one(tmp_path, tokens):
    def refilled():
        buffer = np.empty((1, 30, 16), np.float32)
        for document in split(tokens):
            buffer[0, : len(document)] = document
            yield buffer[:, : len(document)]

    expected = plaid.build_index(tmp_path / "a", tokens, LENGTHS).search(tokens, LENGTHS)
    index = plaid.build_index(tmp_path / "b", refilled())
    assert contents(tmp_path / "b") == contents(tmp_path / "a")
    assert np.array_equal(index.search(refilled()), expected)


def test_a_bad_token_is_named_by_its_row_and_its_place(tmp_path, tokens, rng):
    index = plaid.build_index(tmp_path / "a", tokens, LENGTHS)
    tokens[2] = 0  # is left out, but still counts as a row
    tokens[9 + 30 + 1 + 5, 3] = np.inf
    batch, mask = scattered(split(tokens), rng)
    place = np.isinf(batch[4]).any(1).argmax()
    for action, words, token in (
        (lambda: plaid.build_index(tmp_path / "b", tokens, LENGTHS, normalize=True), "document", 5),
        (
            lambda: plaid.build_index(tmp_path / "b", batch, mask=mask, normalize=True),
            "document",
            place,
        ),
        (lambda: index.search(batch, mask=mask), "query", place),
    ):
        with pytest.raises(BadRowError, match=f"{words} 4, token {token}: ") as raised:
            action()
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.row, error.item, error.token) == (45, 4, token)


@pytest.mark.parametrize("recipe", ["default", "classic", "fast codes"])
def test_the_steps_give_a_builds_bytes(tmp_path, rng, tokens, recipe):
    classic, fast, lengths, count = recipe == "classic", recipe == "fast codes", LENGTHS, None
    if fast:  # Codes are pruned only if there are many centroids.
        tokens, lengths, count = rng.standard_normal((5000, 16), "f4"), [5000], 2100
        tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
    index = plaid.build_index(
        tmp_path,
        tokens,
        lengths,
        nbits=2,
        num_centroids=count,
        rounds=3,
        classic=classic,
        fast_codes=fast,
    )
    centroids = plaid.kmeans(tokens, count, lengths=lengths, rounds=3, classic=classic)
    buckets = plaid.calibrate(tokens, centroids, nbits=2, classic=classic)
    codes, packed = plaid.encode(tokens, centroids, buckets, fast_codes=fast)
    assert (codes != plaid.assign(tokens, centroids)).any() == fast
    files = "centroids", "bucket_cutoffs", "bucket_weights", "0.codes", "0.residuals"
    for name, array in zip(files, (centroids, *buckets, codes, packed), strict=True):
        stored = np.load(tmp_path / f"{name}.npy")
        assert (array.dtype, array.tolist()) == (stored.dtype, stored.tolist())
    decoded = plaid.decode(codes, packed, plaid.Codebook(centroids), buckets)
    assert (decoded * tokens).sum(1).mean() == pytest.approx(index.mean_cosine, abs=1e-5)


@pytest.mark.parametrize("mmap", [True, False])
def test_search_agrees_with_the_command(checkmill, tokens, mmap):
    plaid.build_index(checkmill.folder / "index", tokens, LENGTHS)
    queries, lengths = tokens[100:112], [4, 8, 0]
    save_queries(checkmill, queries, lengths)
    expected = checkmill.json(*SEARCH, "--top-k", 3, "--probes", 2)["results"]
    index = plaid.Index(checkmill.folder / "index", mmap=mmap)
    for form in (queries, lengths), (split(queries, lengths),):
        ids, scores = index.search(*form, top_k=3, probes=2)
        assert ids.tolist() == [[hit["id"] for hit in hits] or [-1] * 3 for hits in expected]
        assert scores[1] == pytest.approx([hit["score"] for hit in expected[1]])
    assert index.search(queries[:4], top_k=3, probes=2).ids.tolist() == ids[0].tolist()
    assert index.search(queries.reshape(3, 4, 16), top_k=1000).ids.shape == (3, 48)
    assert index.search([]).ids.shape == (0, 10)


def test_a_subset_in_any_form_and_the_effort(tmp_path, tokens):
    index = plaid.build_index(tmp_path / "index", tokens, LENGTHS)
    query = tokens[100:108]
    everything = index.search(query, top_k=60, effort=3)
    expected = [id for id in everything.ids if id in (2, 40, 59)]
    for subset in [40, 2, 59, 2, 1], {2, 40, 59}, iter([2, 40, 59]), np.array([59, 40, 2], "u1"):
        assert index.search(query, subset=subset).ids.tolist() == expected
    assert index.search(query, subset=np.arange(60)[::-29], top_k=1).ids.tolist()[0] in (30, 59)
    for empty in [], (), set(), range(0), np.zeros(0), [1]:
        assert index.search([query, query], subset=empty).ids.shape == (2, 0)
    for options, words in (
        ({"subset": [60]}, "entry 0 of the subset is 60"),
        ({"subset": np.ones(60, bool)}, "flatnonzero"),
        ({"subset": [[1], [2]]}, "2-D"),
        ({"subset": [1.5]}, "float64"),
        ({"subset": 3}, "0-D"),
        ({"effort": 0}, "the effort is 0"),
        ({"effort": 1, "candidates": 9}, "not both"),
    ):
        with pytest.raises(ValueError, match=words):
            index.search(query, **options)


def test_vectors_are_neither_copied_nor_gathered(tmp_path, rng):
    vectors = bunched_tokens(rng, 40_000, 64).astype(np.float16)
    np.save(tmp_path / "x.npy", vectors)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    tracemalloc.start()
    plaid.assign(mapped[::-1], vectors[:4])
    plaid.build_index(tmp_path / "a", mapped, [100] * 400, num_centroids=4)
    plaid.build_index(tmp_path / "b", iter(vectors.reshape(400, 100, 64)), num_centroids=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 8


@pytest.mark.parametrize(
    ("folder", "settings", "scale", "words"),
    [
        ("old", {}, 1, "force"),
        ("notes", {"force": True}, 1, "notes"),
        ("new", {"nbits": 3}, 1, "nbits"),
        ("new", {}, 2, "normalize"),
        ("old", {"force": True}, np.nan, "document 0, token 0: "),
    ],
)
def test_an_iterable_is_not_spent_on_a_build_that_must_fail(
    tmp_path, tokens, folder, settings, scale, words
):
    plaid.build_index(tmp_path / "old", tokens, LENGTHS)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "todo").write_text("keep")
    before, documents = contents(tmp_path / "old"), iter(split(tokens * scale))
    with pytest.raises(ValueError, match=words):
        plaid.build_index(tmp_path / folder, documents, **settings)
    assert len(list(documents)) == len(LENGTHS) - 1
    assert contents(tmp_path / "old") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes", "old"]


def test_a_build_that_is_stopped_keeps_the_old_index(tmp_path, tokens):
    def stop_at_last(progress):
        if progress.stage == "saving":
            raise TimeoutError

    def failing_documents():
        yield tokens
        raise TimeoutError

    plaid.build_index(tmp_path / "old", tokens, LENGTHS, seed=1)
    before = contents(tmp_path / "old")
    for documents in [tokens], failing_documents():
        with pytest.raises(TimeoutError):
            plaid.build_index(tmp_path / "old", documents, force=True, progress=stop_at_last)
    assert contents(tmp_path / "old") == before
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_padding_is_warned_of_once(tmp_path, tokens):
    tokens[3] = 0
    with pytest.warns(CheckmillWarning, match="row 3") as heard:
        plaid.build_index(tmp_path, split(tokens * 5), normalize=True)
    assert len(heard) == 1


def test_rows_of_zeros_reach_neither_the_index_nor_its_training(tmp_path, tokens):
    """The first document is nothing but padding, which the check of it alone must let pass."""
    documents = [document * 2 for document in split(tokens, [0, *LENGTHS])]
    padded = [np.pad(document, ((7, 2), (0, 0))) for document in documents]
    plaid.build_index(tmp_path / "a", documents, normalize=True)
    with pytest.warns(CheckmillWarning, match=f"row 0 .* {9 * len(padded)} such rows"):
        assert plaid.build_index(tmp_path / "b", padded, normalize=True).num_tokens == len(tokens)
    assert contents(tmp_path / "b") == contents(tmp_path / "a")

    rows, lengths = np.concatenate(padded), [len(document) for document in padded]
    with pytest.warns(CheckmillWarning, match="left out"):
        centroids = plaid.kmeans(rows, lengths=lengths, normalize=True)
    assert np.array_equal(centroids, np.load(tmp_path / "a" / "centroids.npy"))
    with pytest.warns(CheckmillWarning, match="left out"):
        buckets = plaid.calibrate(rows, centroids, normalize=True)
    assert np.array_equal(buckets.weights, np.load(tmp_path / "a" / "bucket_weights.npy"))
    with pytest.warns(CheckmillWarning, match="all zeros"):
        assert len(plaid.encode(rows, centroids, buckets, normalize=True).codes) == len(rows)


@pytest.mark.filterwarnings("error")
def test_a_warning_that_is_an_error_stops_the_build(tmp_path, tokens):
    tokens[3] = 0
    with pytest.raises(CheckmillWarning):
        plaid.build_index(tmp_path / "index", tokens, LENGTHS, normalize=True)
    assert not list(tmp_path.iterdir())


BUCKETS = plaid.Buckets(np.zeros(15), np.zeros(16))


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda x: plaid.assign(x[0], x), "2-D"),
        (lambda x: plaid.assign(x[:, 1:], x), "width"),
        (lambda x: plaid.assign(x, x[:0]), "centroids"),
        (lambda x: plaid.assign(np.ma.masked_less(x, 0), x), "masked"),
        (lambda x: plaid.kmeans(x, 0), "centroids is 0"),
        (lambda x: plaid.encode(x[:, :8], x, BUCKETS), "width"),
        (lambda x: plaid.encode(x, x, plaid.Buckets(np.zeros(7), np.zeros(8))), "weights"),
        (lambda x: plaid.decode([0], np.zeros((1, 7), np.uint8), x, BUCKETS), "shape"),
        (lambda x: plaid.decode([-1], np.zeros((1, 8), np.uint8), x, BUCKETS), "code 0"),
        (lambda x: plaid.build_index("i", x), "needs lengths"),
        (lambda x: plaid.build_index("i", x, [5]), "sum"),
        (lambda x: plaid.build_index("i", x, [len(x) + 1, -1]), "length"),
        (lambda x: plaid.build_index("i", [x, x[:, :8]]), "document 1 has width 8"),
        (lambda x: plaid.build_index("i", [x, x[0]]), "document 1 has shape"),
        (lambda x: plaid.build_index("i", [x, [], x[:3] * [[1], [1], [2]]]), "document 2, token 2"),
        (lambda x: plaid.build_index("i", x[None, :5], [6]), "0 to 5"),
        (lambda x: plaid.build_index("i", [[], []]), "no tokens"),
        (lambda x: plaid.build_index("i", [x * 0], normalize=True), "only rows of zeros"),
        (lambda x: plaid.build_index("i", [np.stack([x, x])]), "document 0 has shape"),
        (lambda x: plaid.build_index("i", x[None, :2], [2], mask=[[1, 1]]), "not both"),
        (lambda x: plaid.build_index("i", x[None, :2], mask=[[0, -np.inf]]), "holds -inf"),
        (lambda x: plaid.build_index("i", x[None, :2], mask=[1, 1]), "mask has shape"),
        (lambda x: plaid.build_index("i", x[None, :2], mask=[[1], [1]]), "mask has shape"),
        (lambda x: plaid.build_index("i", x[:1], mask=[[1] * 16]), "mask has shape"),
        (lambda x: plaid.build_index("i", [x[:2], x[:2]], mask=[[1, 1]]), "fit document 1"),
        (lambda x: plaid.build_index("i", [x[:2], x[:3]], mask=[[1, 1]] * 2), "fit document 1"),
        (lambda x: plaid.build_index("i", [x[:2]], mask=[[1, 1]] * 2), "no document 1"),
        (lambda x: plaid.Index("."), "not an index"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, tokens, action, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=words):
        action(tokens)
    assert not list(tmp_path.iterdir())


def test_other_kinds_of_failure(tmp_path, tokens):
    with pytest.raises(FileNotFoundError):
        plaid.Index(tmp_path / "absent")
    with pytest.raises(TypeError, match="integers"):
        plaid.build_index(tmp_path, tokens, np.float64(LENGTHS))
    with pytest.raises(TypeError, match="real"):
        plaid.assign(tokens * 1j, tokens)
    with pytest.raises(TypeError, match="vectors in files"):
        plaid.build_index(tmp_path, "emb_*.npy")
