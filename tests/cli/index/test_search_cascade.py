"""The default search, which chooses its own effort, against exhaustive MaxSim."""

import re

import numpy as np
import pytest
from indexes import BUILD, SEARCH, ids_of, read_index, save_corpus, save_queries, unit


class Texts:
    """Generated tokens that are hard in the ways that a model's are.

    A token is its word's vector, plus its document's topic, plus noise. Words have synonyms and
    very unequal frequencies, and a query repeats its words. Many documents therefore come close to
    a query's best ones, and their centroids alone do not tell them apart.
    """

    def __init__(self, rng, width, common=0.0):
        self.rng = rng
        meanings = rng.standard_normal((150, width))
        self.words = meanings[rng.integers(150, size=1500)] + rng.standard_normal((1500, width))
        self.topics = rng.standard_normal((30, width))
        self.common = common * rng.standard_normal(width)

    def tokens(self, words, topics):
        noise = self.rng.standard_normal((len(words), self.words.shape[1]))
        rows = self.common + self.words[words] + 0.4 * self.topics[topics] + 0.5 * noise
        return unit(rows).astype("f4")

    def draw_words(self, count):
        return (len(self.words) * self.rng.random(count) ** 2.5).astype(int)

    def documents(self, count, longest):
        lengths = self.rng.integers(0, longest + 1, count)
        topics = np.repeat(self.rng.integers(30, size=count), lengths)
        return self.tokens(self.draw_words(lengths.sum()), topics), lengths

    def queries(self, lengths):
        words = [np.resize(self.draw_words(1 + length // 5), length) for length in lengths]
        topics = np.repeat(self.rng.integers(30, size=len(lengths)), lengths)
        return self.tokens(np.concatenate(words), topics), lengths


def prepare(checkmill, texts, documents, longest, query_lengths, *options):
    """Builds an index, saves queries, and gives each query's exact score with each document."""
    save_corpus(checkmill, *texts.documents(documents, longest))
    checkmill.run(*BUILD, "--rounds", 1, *options)
    return exhaustive(checkmill, save_queries(checkmill, *texts.queries(query_lengths)))


def exhaustive(checkmill, queries):
    index = read_index(checkmill.folder / "index")
    filled = np.flatnonzero(index.lengths)
    starts = (np.cumsum(index.lengths) - index.lengths)[filled]
    decoded = index.decoded.astype("f4")
    scores = np.full((len(queries), len(index.lengths)), -np.inf)
    for row, query in zip(scores, queries, strict=True):
        row[filled] = np.maximum.reduceat(query @ decoded.T, starts, axis=1).sum(0, "f8")
    return scores


def recall(checkmill, scores, *options, top_k=10):
    """The share of hits that belong among the best. Every hit must have its exact score."""
    results = checkmill.json(*SEARCH, "--top-k", top_k, *options)["results"]
    found = 0
    for hits, ids, exact in zip(results, ids_of(results), scores, strict=True):
        reported = [hit["score"] for hit in hits]
        assert len(set(ids)) == top_k
        assert reported == sorted(reported, reverse=True)
        assert reported == pytest.approx(exact[ids], rel=1e-5, abs=1e-5 * abs(exact.max()))
        found += (exact[ids] >= np.sort(exact)[-top_k] - 1e-6 * abs(exact.max())).sum()
    return found / (top_k * len(scores))


def test_recall_holds_where_a_careless_cut_loses_it(checkmill, rng):
    scores = prepare(checkmill, Texts(rng, 48), 8000, 24, [32] * 60, "--centroids", 2048)
    assert recall(checkmill, scores) >= 0.99
    assert recall(checkmill, scores, top_k=1) >= 0.98
    assert recall(checkmill, scores, top_k=100) >= 0.99
    assert recall(checkmill, scores, "--effort", 4) >= 0.998
    # These show that the collection is hard enough for the test to fail.
    assert recall(checkmill, scores, "--effort", 0.1) < 0.95
    assert recall(checkmill, scores, "--probes", 8, "--candidates", 32) < 0.95


def test_recall_holds_when_the_centroids_are_grouped(checkmill, rng):
    scores = prepare(checkmill, Texts(rng, 32), 5000, 12, [16] * 60, "--centroids", 12_000)
    assert np.count_nonzero(np.load(checkmill.folder / "index/ivf_lengths.npy")) > 8192
    assert recall(checkmill, scores) >= 0.99
    expected = ids_of(checkmill.json(*SEARCH, "--threads", 1)["results"])
    assert ids_of(checkmill.json(*SEARCH, "--threads", 3)["results"]) == expected


@pytest.mark.parametrize(("width", "nbits"), [(128, 1), (96, 2), (130, 4), (33, 8), (6, 4)])
def test_any_width_bits_and_length_of_query(checkmill, rng, width, nbits):
    lengths = [1, 2, 7, 16, 17, 31, 32, 33, 64, 65, 150] * 2
    options = "--nbits", nbits, "--centroids", 400
    scores = prepare(checkmill, Texts(rng, width), 1500, 12, lengths, *options)
    assert recall(checkmill, scores) >= 0.985


def test_tokens_that_all_point_one_way(checkmill, rng):
    """Some models' tokens have cosines above 0.9, so the differences between scores are small."""
    scores = prepare(checkmill, Texts(rng, 64, common=6), 3000, 16, [32] * 40, "--centroids", 512)
    assert scores.max(1).min() > 30
    assert recall(checkmill, scores) >= 0.99


@pytest.mark.parametrize("centroids", [1, 300])
def test_lists_that_say_nothing_do_not_end_the_search(checkmill, rng, centroids):
    tokens = unit(rng.standard_normal((9000, 64))).astype("f4")
    save_corpus(checkmill, tokens, [3] * 3000)
    checkmill.run(*BUILD, "--centroids", centroids)
    queries = save_queries(checkmill, rng.standard_normal((240, 64)).astype("f4"), [8] * 30)
    assert recall(checkmill, exhaustive(checkmill, queries)) >= 0.99


def test_queries_of_any_scale_and_with_rows_of_zeros(checkmill, rng):
    texts = Texts(rng, 32)
    prepare(checkmill, texts, 1500, 12, [1], "--centroids", 256)
    tokens, lengths = texts.queries([40] * 12)
    tokens *= np.repeat([1e-20, 1e-3, 1, 1e9] * 3, 40)[:, None].astype("f4")
    tokens *= rng.choice([0, 0.1, 1, 10], len(tokens))[:, None].astype("f4")
    assert (
        recall(checkmill, exhaustive(checkmill, save_queries(checkmill, tokens, lengths))) >= 0.99
    )
    save_queries(checkmill, 0 * tokens[:5], [5])
    first = np.flatnonzero(np.load(checkmill.folder / "n.npy"))[:10]
    assert checkmill.json(*SEARCH)["results"] == [[{"id": id, "score": 0} for id in first]]


def test_a_query_of_zeros_does_not_read_the_whole_index(checkmill, rng):
    """A batch may be padded with such queries. The command's own clock leaves out its start."""
    save_corpus(checkmill, *Texts(rng, 16).documents(40_000, 4))
    checkmill.run(*BUILD, "--rounds", 1, "--centroids", 16)
    save_queries(checkmill, np.zeros((40, 16), "f4"), [1] * 40)
    zeros = min(checkmill.json(*SEARCH, "--threads", 1)["search_seconds"] for _ in range(3))
    save_queries(checkmill, np.ones((40, 16), "f4"), [1] * 40)
    everything = checkmill.json(*SEARCH, "--threads", 1, "--effort", 100)["search_seconds"]
    assert zeros < everything / 10


def test_the_lowest_ids_win_among_many_equal_documents(checkmill, rng):
    kinds = rng.integers(3, size=3000)
    tokens = unit(rng.standard_normal((6, 16))).astype("f4").reshape(3, 2, 16)
    save_corpus(checkmill, tokens[kinds].reshape(-1, 16), [2] * 3000)
    checkmill.run(*BUILD, "--centroids", 6)
    save_queries(checkmill, tokens.reshape(-1, 16), [2] * 3)
    expected = [np.flatnonzero(kinds == kind)[:10].tolist() for kind in range(3)]
    assert ids_of(checkmill.json(*SEARCH)["results"]) == expected


def test_a_lone_query_gets_the_same_hits_from_any_threads_and_cpu(checkmill, rng):
    """Its pages and its lists are long enough for each step to be shared among threads."""
    texts = Texts(rng, 64)
    short, short_lengths = texts.documents(20_000, 4)
    pages = texts.tokens(texts.draw_words(30 * 1030), np.repeat(np.arange(30), 1030))
    save_corpus(checkmill, np.concatenate([short, pages]), [*short_lengths, *[1030] * 30])
    checkmill.run(*BUILD, "--centroids", 128, "--rounds", 1)
    scores = exhaustive(checkmill, save_queries(checkmill, *texts.queries([100])))
    assert recall(checkmill, scores, "--threads", 4, top_k=40) >= 0.97
    for options in (), ("--candidates", 200):
        search = *SEARCH, "--top-k", 40, *options
        expected = checkmill.json(*search, "--threads", 1)["results"]
        least = re.search(r"\d+K$", checkmill.refuses(*search, "--memory", 1))[0]
        for limits in ("--threads", 2), ("--threads", 7), ("--threads", 7, "--memory", least):
            assert checkmill.json(*search, *limits)["results"] == expected
    # At a low effort the hits depend on every estimate.
    expected = ids_of(checkmill.json(*SEARCH, "--effort", 0.1, "--top-k", 40)["results"])
    checkmill.env["CHECKMILL_ISA"] = "portable"
    assert ids_of(checkmill.json(*SEARCH, "--effort", 0.1, "--top-k", 40)["results"]) == expected


def test_scratch_does_not_grow_with_empty_space_between_documents(checkmill, rng):
    """The same documents with their ids spread 20 times as wide take no more memory."""
    tokens, lengths = Texts(rng, 16).documents(17_000, 3)
    save_queries(checkmill, tokens[:64], [32, 32])
    budgets, found = [], []
    for spacing in 1, 20:
        save_corpus(checkmill, tokens, np.kron(lengths, np.arange(spacing) == 0))
        checkmill.run(*BUILD, "--centroids", 64, "--force")
        budgets.append(re.search(r"\d+K$", checkmill.refuses(*SEARCH, "--memory", 1))[0])
        found.append(np.array(ids_of(checkmill.json(*SEARCH)["results"])))
    assert int(budgets[1][:-1]) <= 1.1 * int(budgets[0][:-1])
    assert (found[1] % 20 == 0).all()


def test_lists_in_any_order_are_searched(checkmill, rng):
    scores = prepare(checkmill, Texts(rng, 32), 1200, 12, [16] * 20, "--centroids", 128)
    index = read_index(checkmill.folder / "index")
    lists = np.split(index.ivf, np.cumsum(index.ivf_lengths)[:-1])
    np.save(checkmill.folder / "index/ivf.npy", np.concatenate([each[::-1] for each in lists]))
    assert recall(checkmill, scores) >= 0.99


@pytest.mark.parametrize("table", ["centroids", "bucket_weights"])
def test_one_huge_number_does_not_hide_the_others(checkmill, rng, table):
    """On a scale at which that number fits in a byte, all the others would be rounded to 0."""
    texts = Texts(rng, 32)
    save_corpus(checkmill, *texts.documents(3000, 8))
    checkmill.run(*BUILD, "--rounds", 1, "--centroids", 128, "--nbits", 8)
    values = checkmill.load(f"index/{table}.npy")
    values.flat[-1] = 1e6
    checkmill.save(f"index/{table}.npy", values)
    # No token is left in the last bucket, which would make that token huge too.
    packed = checkmill.load("index/0.residuals.npy")
    checkmill.save("index/0.residuals.npy", np.where(packed == 255, 127, packed).astype("u1"))
    queries = save_queries(checkmill, *texts.queries([16] * 20))
    assert recall(checkmill, exhaustive(checkmill, queries)) >= 0.97


# ---- Subsets ----


@pytest.fixture
def scores(checkmill, rng):
    return prepare(checkmill, Texts(rng, 32), 4000, 12, [20] * 30, "--centroids", 512)


def test_a_subset_never_costs_hits(checkmill, rng, scores):
    for share, least in (0.6, 0.99), (0.15, 0.99), (0.01, 1):
        allowed = rng.random(scores.shape[1]) < share
        ids = rng.permutation(np.tile(np.flatnonzero(allowed), 2))
        subset = "--subset", checkmill.save("s.npy", ids)
        within = np.where(allowed, scores, -np.inf)
        assert recall(checkmill, within, *subset) >= least
        assert recall(checkmill, within, *subset, "--candidates", 4000) == 1
        assert recall(checkmill, within, *subset, "--probes", 1, "--candidates", 10) > 0
    # The worst documents for the first query are in none of its best lists.
    worst = np.argsort(np.where(np.isfinite(scores[0]), scores[0], np.inf))[:600]
    within = np.where(np.isin(np.arange(scores.shape[1]), worst), scores, -np.inf)
    assert recall(checkmill, within, "--subset", checkmill.save("s.npy", worst)) >= 0.99


def test_small_and_empty_subsets_as_people_save_them(checkmill, scores):
    empty, filled = np.flatnonzero(np.isinf(scores[0])), np.flatnonzero(np.isfinite(scores[0]))
    few = [int(filled[-1]), int(filled[0])]
    for options in (), ("--probes", 1):
        for ids, expected in (
            (np.array([]), []),
            (empty[:3], []),
            (np.array([*few, empty[0]], ">u2"), few),
            (np.array(few, "i4"), few),
        ):
            subset = "--subset", checkmill.save("s.npy", ids)
            for found in ids_of(checkmill.json(*SEARCH, *subset, *options)["results"]):
                assert sorted(found) == sorted(expected)


def test_bad_subsets_and_efforts_are_refused(checkmill, scores):
    for ids, words in (
        ([5, 4000], "entry 1 of the subset is 4000, but the index has 4000 documents"),
        ([-1], "entry 0 of the subset is -1"),
        (np.array([2**64 - 1], "u8"), "entry 0 of the subset"),
        ([1.0], "s.npy is a 1-D array of f64"),
        ([[1], [2]], "s.npy is a 2-D array"),
        ([True, False], "s.npy"),
    ):
        subset = checkmill.save("s.npy", np.asarray(ids))
        assert words in checkmill.refuses(*SEARCH, "--subset", subset)
    assert "none.npy" in checkmill.refuses(*SEARCH, "--subset", "none.npy")
    for effort in 0, -1, 0.01, 101, "nan":
        assert "effort" in checkmill.refuses(*SEARCH, "--effort", effort)
    assert "not both" in checkmill.refuses(*SEARCH, "--effort", 2, "--probes", 4)
