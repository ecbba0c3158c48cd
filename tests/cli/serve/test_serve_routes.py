"""What each of the server's routes answers, and what it refuses."""

import json

import numpy as np
import pytest
from running_server import as_base64, as_rows, document, maxsim, serving, serving_documents

INDEX = "/indices/docs"
TEXTS = ["the moon pulls tides", "bread and yeast", "tides, tides and tides", "Café 東京", "wind"]


@pytest.fixture
def server(checkmill):
    with serving_documents(checkmill) as running:
        yield running


def found(hits):
    return [row["n"] for row in hits["metadata"]]


def add_texts(server, **config):
    server.create(**config)
    server.add(range(5), [{"n": n, "text": text} for n, text in enumerate(TEXTS)])


def test_the_life_of_an_index(checkmill):
    with serving(checkmill) as server:
        assert server.ask("GET", INDEX, status=404)["code"] == "INDEX_NOT_FOUND"
        server.post("/update", 404, documents=[as_rows(document(0))])
        assert server.create(nbits=2)["config"]["nbits"] == 2
        assert (
            server.ask("POST", "/indices", {"name": "docs"}, 409)["code"] == "INDEX_ALREADY_EXISTS"
        )
        assert server.ask("GET", "/indices") == []
        server.add(range(3))
        info = server.ask("GET", INDEX)
        keys = "num_documents", "num_embeddings", "dimension", "nbits", "avg_doclen"
        assert [info[key] for key in keys] == [3, 12, 16, 2, 4]
        assert server.ask("GET", "/indices") == ["docs"]
        assert server.ask("GET", "/health")["indices"] == [info]
        assert server.ask("DELETE", INDEX)["deleted"]
        assert list((checkmill.folder / "root").iterdir()) == []
        server.ask("GET", INDEX, status=404)
        server.create()
        server.add([7])
        assert server.numbers() == [7]


def test_scores_are_maxsim_in_either_spelling(server):
    queries = [document(3), 2 * document(100, 7)]
    for spell in as_rows, as_base64:
        reply = server.post("/search", queries=[spell(q) for q in queries], params={"top_k": 5})
        assert reply["num_queries"] == 2
        for query, hits in zip(queries, reply["results"], strict=True):
            scores = np.array([maxsim(query, document(number)) for number in range(12)])
            best = np.argsort(-scores)[:5].tolist()
            assert hits["document_ids"] == found(hits) == best
            assert hits["scores"] == pytest.approx(scores[best], abs=1e-5)


def test_json_as_other_clients_write_it(server):
    query = np.ones((1, 16), np.float32) * np.float32(-0.1240234375)
    query[0, 1] = np.frombuffer(b"\xff\xff\x7f\x3f", "<f4")[0]
    plain = {"queries": [as_base64(query)], "subset": None, "unknown": {"embeddings": "x"}}
    assert "/" in json.dumps(plain)
    spellings = [
        json.dumps(plain).replace("/", "\\/").replace("=", "\\u003d"),
        "\ufeff" + json.dumps({"queries": [as_rows(query)]}, indent="\t").replace("\n", "\r\n"),
        json.dumps({"queries": [as_rows(query)]}).replace("-0.1240234375", "-1240234375E-10"),
        json.dumps({"queries": [{"embeddings": None} | as_base64(query)]}),
    ]
    expected = server.ask("POST", INDEX + "/search", plain)
    for text in spellings:
        assert server.ask("POST", INDEX + "/search", text.encode()) == expected


def test_positions_close_up_and_ids_stay(server):
    server.delete("n IN (?, ?)", 0, 5)
    hits = server.search(7, 1)
    assert (hits["document_ids"], hits["ids"]) == ([5], [7])
    assert hits["metadata"] == [{"n": 7, "_subset_": 5}]
    assert found(server.search(7, subset=[0, 99, -1])) == [1]
    server.delete("_subset_ = ?", 0)
    assert server.numbers()[:2] == [2, 3]


def test_an_empty_selection_finds_nothing(server):
    assert found(server.search(0, subset=[])) == []
    assert found(server.search(0, filter_condition="n > 99")) == []
    assert found(server.search(0, filter_condition="n > 2", subset=[1, 2, 3])) == [3]
    assert found(server.search(text_query=["1"], subset=[])) == []
    assert "No documents" in server.delete("n > 99")
    assert "typo" in server.delete("typo = 1")
    assert len(server.numbers()) == 12


def test_metadata(server):
    odd = {"n": 12, "tags": ["a", {"b": 1}], "text": '<script>"\\\u0000}', "big": 2**62, "on": True}
    server.add([12], [odd])
    rows = server.post("/metadata/get", document_ids=[12, 99, 1])["metadata"]
    assert rows == [odd | {"_subset_": 12}, dict.fromkeys(odd) | {"n": 1, "_subset_": 1}]
    assert server.post("/metadata/get", condition="n > ?", parameters=[3], limit=2)["count"] == 2
    assert server.post("/metadata/query", condition="n % 5 = 0")["document_ids"] == [0, 5, 10]
    presence = server.post("/metadata/check", document_ids=[13, 2])
    assert (presence["existing_ids"], presence["missing_ids"]) == ([2], [13])
    assert server.ask("GET", INDEX + "/metadata/count")["count"] == 13
    change = {"condition": "n < ?", "parameters": [2], "updates": {"text": "new"}}
    assert server.post("/metadata/update", **change) == {"updated": 2}
    assert server.post("/metadata/query", condition="text = 'new'")["document_ids"] == [0, 1]


def test_many_hits_each_have_their_own_row(server):
    server.add(range(12, 40))
    hits = server.search(3, 40)
    assert found(hits) == hits["document_ids"]
    assert sorted(found(hits)) == server.numbers() == list(range(40))


def test_keywords_follow_every_change(checkmill):
    with serving(checkmill) as server:
        add_texts(server)
        for text, numbers in [
            ("tides", [2, 0]),
            ("cafe", [3]),
            ("moon OR yeast", [0, 1]),
            ('"pulls tides"', [0]),
            ("moon, (tides", [0]),
            ("", []),
        ]:
            hits = server.search(text_query=[text])
            assert sorted(found(hits)) == sorted(numbers), text
            assert all(score > 0 for score in hits["scores"])
        assert found(server.search(text_query=["tides"])) == [2, 0]
        assert found(server.search(text_query=["tides"], filter_condition="n < 2")) == [0]
        server.delete("n = 2")
        server.post("/metadata/update", condition="n = 0", updates={"text": "calm"})
        server.add([5], [{"n": 5, "text": "spring tides"}])
        assert found(server.search(text_query=["tides"])) == [5]
        assert found(server.search(text_query=["calm"])) == [0]


def test_trigrams_find_part_of_a_word(checkmill):
    with serving(checkmill) as server:
        add_texts(server, fts_tokenizer="trigram")
        assert found(server.search(text_query=["eas"])) == [1]


@pytest.mark.parametrize("fusion", ["rrf", "relative_score"])
def test_hybrid_scores(checkmill, fusion):
    with serving(checkmill) as server:
        add_texts(server)
        expected = dict.fromkeys(range(5), 0)
        for weight, hits in (0.3, server.search(4)), (0.7, server.search(text_query=["tides"])):
            scores = np.array(hits["scores"])
            shares = (scores - scores.min()) / np.ptp(scores)
            if fusion == "rrf":
                shares = 1 / (61 + np.arange(len(scores)))
            for number, share in zip(found(hits), shares, strict=True):
                expected[number] += weight * share
        hits = server.search(4, text_query=["tides"], alpha=0.3, fusion=fusion)
        assert dict(zip(found(hits), hits["scores"], strict=True)) == pytest.approx(expected)
        assert hits["scores"] == sorted(hits["scores"], reverse=True)


def test_the_limit_deletes_the_oldest(server):
    assert (
        server.ask("PUT", INDEX + "/config", {"max_documents": 3})["config"]["max_documents"] == 3
    )
    assert len(server.numbers()) == 12
    server.add([20])
    assert server.numbers() == [10, 11, 20]
    server.ask("PUT", INDEX + "/config", {"max_documents": None})
    server.add([21])
    assert server.numbers() == [10, 11, 20, 21]


def test_rerank_takes_vectors_as_they_are(server):
    query, documents = document(1, 3, 21), [n * document(n, n, 21) for n in range(1, 6)]
    body = {"query": query.tolist(), "documents": [as_base64(rows) for rows in documents]}
    results = server.ask("POST", "/rerank", body)["results"]
    scores = np.array([maxsim(query, rows) for rows in documents])
    assert [each["index"] for each in results] == np.argsort(-scores).tolist()
    assert [each["score"] for each in results] == pytest.approx(np.sort(scores)[::-1], abs=1e-5)


def bad_requests():
    good, narrow = as_rows(document(0)), as_rows(document(0, width=8))
    nan = as_base64(np.full((1, 16), np.nan))
    for items, words in [
        ([good, nan], "documents[1]: a number is not finite"),
        ([{"embeddings": [[1e39] * 16]}], "not finite"),
        ([narrow], "dimension 8"),
        ([good, narrow], "documents[1]: the width is 8"),
        ([{"embeddings": [[1, 2], [3]]}], "row 1"),
        ([{"embeddings": [["1"]]}], "list of rows"),
        ([{"embeddings": []}], "empty"),
        ([as_base64(document(0)) | {"shape": [4, 15]}], "shape"),
        ([{"embeddings_b64": "?!", "shape": [1, 1]}], "base64"),
        ([{}], "give the vectors"),
        ([], "no documents"),
    ]:
        yield "/update", {"documents": items}, words
    yield "/update", {"documents": [good], "metadata": [{}, {}]}, "metadata for 2"
    yield "/update", {"documents": [good], "metadata": [7]}, "metadata[0]"
    yield "/update", {"documents": [good], "metadata": [{"x": "x" * 2**20}]}, "at most 1048576"
    yield "/search", {"queries": [narrow]}, "dimension 8"
    yield "/search", {"queries": [good], "params": {"top_k": 10_001}}, "top_k"
    yield "/search", {"queries": [good], "params": {"top_k": -1}}, "top_k"
    yield "/search", {"queries": [{"embeddings": [[1]] * 8193}]}, "at most 8192"
    yield "/search", {"text_query": ["a"] * 1025}, "at most 1024"
    yield "/search", {"queries": [good], "text_query": ["a"], "alpha": 2}, "alpha"
    yield "/search", {"queries": [good], "text_query": ["a"], "fusion": "sum"}, "rrf"
    yield "/search", {"queries": [good], "subset": ["1"]}, "subset"
    yield "/search", {}, "give queries"
    yield "/search/filtered", {"queries": [good]}, "filter_condition"
    yield "/metadata/query", {"condition": "typo = 1"}, "typo"
    yield "/metadata/query", {"condition": "n = ?"}, "takes 1 value"
    yield "/metadata/query", {"condition": "1; DROP TABLE documents"}, "condition"
    yield "/metadata/query", {"condition": "n IN (SELECT 1)"}, "condition"
    yield "/metadata/update", {"condition": "n = 1", "updates": {"typo": 1}}, "typo"
    yield "/metadata/update", {"updates": {"n": 1}}, "condition"
    yield "/search", b"", "no body"
    yield "/search", b"[]", "object"
    yield "/search", b'{"queries": [', "not valid JSON"
    yield "/search", b'{"text_query": ["\xff"]}', "not valid JSON"
    yield "/search", b'{"a":' + b"[" * 100_000, "nested more than 64"
    yield "/search", b'{"a":[' + b"0," * 1_000_000 + b"0]}", "more than 1000000 values"


def test_a_bad_request_is_named_and_changes_nothing(server):
    for path, body, words in bad_requests():
        assert words in server.ask("POST", INDEX + path, body, 400)["message"], words
    for config in {"nbits": 3}, {"fts_tokenizer": "porter"}, {"max_documents": "9"}:
        server.ask("POST", "/indices", {"name": "other", "config": config}, 400)
    server.ask("DELETE", INDEX + "/documents", {}, 400)
    assert server.numbers() == list(range(12))
    assert [path.name for path in server.folder.iterdir()] == ["docs"]


def test_routes_that_are_not_there(server):
    for path in "/encode", "/rerank_with_encoding", INDEX + "/search_with_encoding":
        assert server.ask("POST", path, {"texts": ["a"]}, 400)["code"] == "MODEL_NOT_LOADED"
    server.ask("GET", "/elsewhere", status=404)
    response, _ = server.send("PUT", INDEX)
    assert (response.status, response.headers["Allow"]) == (405, "GET, DELETE")
