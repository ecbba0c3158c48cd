"""Searching and reranking with the command, and the forms in which it prints ids and hits."""

import json
import re

import numpy as np
import pytest
from command_corpus import (
    GET,
    IDS,
    METADATA,
    RERANK,
    SEARCH,
    TOKENS,
    add_corpus,
    json_lines,
    lines,
    listed_ids,
    save_documents,
)


def check_hits(results, queries, documents, allowed):
    """Compares each query's hits with NumPy's MaxSim over the ids that it is allowed."""
    by_id = dict(zip(IDS, documents, strict=True))
    for hits, query, ids in zip(results, queries, allowed, strict=True):
        scores = {id: (query @ by_id[id].T).max(1).sum() for id in ids}
        assert [hit["id"] for hit in hits] == sorted(ids, key=scores.get, reverse=True)
        assert {hit["id"]: hit["score"] for hit in hits} == pytest.approx(scores, abs=1e-5)


def test_search_with_each_kind_of_filter(checkmill, rng):
    documents = add_corpus(checkmill, rng)
    queries = save_documents(checkmill, rng, [4, 2, 3])
    subset = "--subset", checkmill.save("s.txt", lines(["a", "7", "f", "nobody"]))
    tenant = "--where", "tenant = ?", "--parameter", '"t1"'
    for options, ids in [
        (("--effort", 2), IDS),
        (tenant, IDS[1::2]),
        (subset, ["a", "7", "f"]),
        ((*subset, *tenant), ["7", "f"]),
        (("--subset", checkmill.save("empty.txt", b"")), []),
        (("--where", "tenant = ?", "--parameter", "\"t1' OR '1'='1\""), []),
    ]:
        check_hits(checkmill.json(*SEARCH, *options)["results"], queries, documents, [ids] * 3)
    lists = "--per-query", "--subset", checkmill.save("l.jsonl", json_lines([IDS[:4], [], ["f"]]))
    results = checkmill.json(*SEARCH, *lists, *tenant)["results"]
    check_hits(results, queries, documents, [["b b", "7"], [], ["f"]])


def test_rerank_gives_all_of_its_ids(checkmill, rng):
    documents = add_corpus(checkmill, rng)
    queries = save_documents(checkmill, rng, [4, 2, 3])
    results = checkmill.json(*RERANK, "--ids", "-", feed=lines(IDS[1:]))["results"]
    check_hits(results, queries, documents, [IDS[1:]] * 3)
    best = checkmill.json(*RERANK, "--ids", "-", "--top-k", 2, feed=lines(IDS[1:]))["results"]
    assert best == [hits[:2] for hits in results]
    lists = [IDS[:2], [], IDS[2:]]
    checkmill.save("x.npy", 3 * np.concatenate(queries).astype("f8"))
    per_query = *RERANK, "--ids", "-", "--per-query", "--normalize"
    for text in json_lines(lists), json.dumps(lists, indent=2).encode():
        check_hits(checkmill.json(*per_query, feed=text)["results"], queries, documents, lists)
    for text, cause in [
        (json_lines(lists[:2]), "the number of lists is 2, but that of queries is 3"),
        (json_lines([["a"], ["nobody"], []]), "line 2: the collection has no document 'nobody'"),
        (json_lines(IDS[:3]), "line 1: --per-query takes a JSON array"),
    ]:
        assert cause in checkmill.refuses(*per_query, feed=text)
    checkmill.save("x.npy", np.concatenate(queries) * np.nan)
    assert "x.npy: row 0" in checkmill.refuses(*per_query, feed=json_lines([[]] * 3))


def test_a_query_without_tokens(checkmill, rng):
    add_corpus(checkmill, rng)
    save_documents(checkmill, rng, [0, 1])
    assert [*map(len, checkmill.json(*SEARCH, "--top-k", 2)["results"])] == [0, 2]
    results = checkmill.json(*RERANK, "--ids", "-", "--with-matches", feed=b"a")["results"]
    assert results[0] == [{"id": "a", "score": "-inf", "matches": []}]


def test_hits_with_metadata_and_matches(checkmill, rng):
    documents = add_corpus(checkmill, rng)
    queries = save_documents(checkmill, rng, [4, 2])
    search = *SEARCH, "--with-metadata", "--with-matches", "--top-k", 3
    results = checkmill.json(*search)["results"]
    heading, *rows = (line.split("\t") for line in checkmill.run(*search)[0].splitlines())
    assert heading == ["query", "rank", "id", "score", "matches", "metadata"]
    assert len(rows) == 6
    for query, rank, id, score, tokens, metadata in rows:
        hit = results[int(query)][int(rank) - 1]
        products = queries[int(query)] @ documents[IDS.index(id)].T
        assert (hit["id"], hit["score"]) == (id, pytest.approx(float(score)))
        assert hit["metadata"] == json.loads(metadata) == METADATA[IDS.index(id)]
        assert [each["token"] for each in hit["matches"]] == json.loads(tokens)
        assert json.loads(tokens) == products.argmax(1).tolist()
        assert np.allclose([each["score"] for each in hit["matches"]], products.max(1), atol=1e-5)


@pytest.mark.parametrize("family", ["collection", "plaid"])
def test_a_trec_run(checkmill, rng, family):
    if family == "plaid":
        save_documents(checkmill, rng)
        checkmill.run("plaid", "index", *TOKENS, "--out", "c")
    else:
        add_corpus(checkmill, rng, list("abcdef"))
    save_documents(checkmill, rng, [4, 2])
    search = family, "search", "c", *TOKENS, "--top-k", 3
    names = "--query-ids", checkmill.save("q.txt", b"q7\r\nq9\r\n")
    results = checkmill.json(*search)["results"]
    for options, queries in ((), "01"), (names, ["q7", "q9"]):
        assert checkmill.run(*search, "--trec", "run-1", *options)[0].splitlines() == [
            f"{query} Q0 {hit['id']} {rank} {hit['score']:.9g} run-1"
            for query, hits in zip(queries, results, strict=True)
            for rank, hit in enumerate(hits, 1)
        ]
    assert checkmill.run(*search, *names)[0].splitlines()[4].startswith("q9\t1\t")
    assert "one word" in checkmill.refuses(*search, "--trec", "my run")
    assert "not both" in checkmill.refuses(*search, "--trec", "run", "--json")
    assert "that of queries is 2" in checkmill.refuses(*search, "--query-ids", "-", feed=b"q")
    assert "twice" in checkmill.refuses(*search, "--query-ids", "-", feed=b"q\nq")


PLAIN = ["C:\\new\\table", "-Xy_9", "@name", "日本語", 12]
HARMFUL = [
    *("", " a", "a\tb", "a\n0 Q0 forged 1 9 run", "a\rb", "a\0b", '"quoted', "\x1b]0;title\x07"),
    *("\x9b2J", "a\x7f", "a\u2028b", "\u202egpj.exe", "a\xa0", "=1+1", "-2+cmd|x", "@SUM(A1)"),
]
UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e]")


def test_outside_text_stays_text(checkmill, rng):
    ids = [*PLAIN, *HARMFUL]
    metadata = [{"=\x1b\x9b": id} for id in ids]
    add_corpus(checkmill, rng, ids, metadata)
    save_documents(checkmill, rng, [2])
    search = *SEARCH, "--top-k", 99
    out = checkmill.run(*search, "--with-metadata", "--json")[0]
    (hits,) = json.loads(out)["results"]
    assert not UNPRINTABLE.search(out)
    assert {hit["id"] for hit in hits} == set(ids)

    out = checkmill.run(*search, "--with-metadata")[0]
    assert not UNPRINTABLE.search(out)
    for line, hit in zip(out.splitlines()[1:], hits, strict=True):
        _, _, cell, _, shown = line.split("\t")
        assert json.loads(shown) == metadata[ids.index(hit["id"])]
        if hit["id"] in PLAIN:
            assert cell == str(hit["id"])
        else:
            assert json.loads(cell) == hit["id"]
            assert cell[1] not in "=+-@"

    out, err = checkmill.run(*search, "--trec", "run")
    assert not UNPRINTABLE.search(out)
    assert "written as JSON strings" in err
    for line, hit in zip(out.splitlines(), hits, strict=True):
        _, _, field, _, _, _ = line.split()
        assert field == str(hit["id"]) or json.loads(field) == hit["id"]

    out, err = checkmill.run("collection", "list", "c")
    assert not UNPRINTABLE.search(out)
    assert (len(out.splitlines()), "--id-format json" in err) == (len(ids), True)
    out = checkmill.run("collection", "list", "c", "--id-format", "json")[0]
    checkmill.save("listed.jsonl", out.encode())
    assert listed_ids(checkmill, "--id-format", "json", "--ids", "listed.jsonl") == ids


@pytest.mark.parametrize("ids", [["a", 7], ["a", "b\nc"]])
def test_a_file_of_ids_is_written_only_if_it_can_be_read_back(checkmill, rng, ids):
    add_corpus(checkmill, rng, ids, None)
    for words in GET, ("collection", "export", "c", "--out", "plain"):
        assert "--id-format json" in checkmill.refuses(*words, "--out-ids", "out.txt")
        checkmill.run(*words, "--out-ids", "out.txt", "--id-format", "json")
        assert (checkmill.folder / "out.txt").read_bytes() == json_lines(ids)
        (checkmill.folder / "out.txt").unlink()
