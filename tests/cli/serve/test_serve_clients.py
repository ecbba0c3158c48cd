"""The server, through next-plaid's own Python client and through LangChain."""

import zlib

import pytest
from langchain_plaid import NextPlaidVectorStore
from next_plaid_client import IndexConfig, NextPlaidClient, SearchParams, exceptions
from running_server import as_rows, document, serving


@pytest.fixture
def server(checkmill, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(checkmill) as running:
        yield running


def test_next_plaid_client(server):
    matrices = [as_rows(document(number)) for number in range(8)]
    with NextPlaidClient(server.url) as client:
        client.create_index("docs", IndexConfig(nbits=2))
        client.add("docs", matrices, [{"n": n, "text": f"word{n}"} for n in range(8)])
        client.delete("docs", "n < ?", [2])
        assert client.health().indices[0].num_documents == 6
        assert client.list_indices() == ["docs"]
        assert client.get_index("docs").dimension == 16
        (hits,) = client.search("docs", [matrices[5]], SearchParams(top_k=2)).results
        assert (hits.document_ids[0], hits.metadata[0]["n"]) == (3, 5)
        assert hits.scores[0] == pytest.approx(4)
        (hits,) = client.search("docs", [matrices[5]], None, "n > ?", [6]).results
        assert hits.document_ids == [5]
        (hits,) = client.search("docs", [matrices[5]], text_query=["word7"], alpha=0.1).results
        assert [row["n"] for row in hits.metadata[:2]] == [7, 5]
        assert client.update_metadata("docs", "n = ?", {"text": "changed"}, [4])["updated"] == 1
        assert client.keyword_search("docs", "changed").results[0].document_ids == [2]
        assert client.check_metadata("docs", [5, 6]).missing_ids == [6]
        assert client.get_metadata_by_ids("docs", [0]).metadata[0]["n"] == 2
        assert client.rerank(matrices[3]["embeddings"], matrices).results[0].index == 3
        with pytest.raises(exceptions.IndexExistsError):
            client.create_index("docs")
        with pytest.raises(exceptions.ValidationError, match="No model"):
            client.search("docs", ["a text"])
        client.delete_index("docs")
        with pytest.raises(exceptions.IndexNotFoundError):
            client.get_index("docs")


class WordVectors:
    """Stands in for a model. Each word has a random vector of its own."""

    def embed_query(self, text):
        return [document(zlib.crc32(word.encode()), 1)[0].tolist() for word in text.split()]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def test_langchain(server):
    store = NextPlaidVectorStore(server.url, "notes", WordVectors())
    assert store.similarity_search("moon") == []
    texts = ["moon pulls tides", "yeast lifts bread", "moon over bread"]
    store.add_texts(texts, [{"topic": "sea"}, {"topic": "food"}, {}], ids=["a", "b", "c"])
    (best,) = store.similarity_search("tides", k=1)
    assert (best.id, best.page_content, best.metadata) == ("a", texts[0], {"topic": "sea"})
    assert [each.id for each in store.similarity_search("moon", filter={"topic": "food"})] == ["b"]

    again = NextPlaidVectorStore(server.url, "notes", WordVectors(), write_timeout=30)
    again.add_texts(["wind makes waves"], ids=["a"])
    again.delete(["b"])
    kept = {each.id: each.page_content for each in store.get_by_ids(["a", "b", "c"])}
    assert kept == {"a": "wind makes waves", "c": texts[2]}
