"""Searches of a collection by the words of its metadata."""

import math

import numpy as np
import pytest
from checkmill import plaid

METADATA = {
    "a": {"title": "Tides", "body": {"lines": ["the moon", "pulls"]}, "year": 2021},
    "b": {"title": "Bread and yeast", "year": 2024},
    "c": {"title": "tides tides", "year": 2025},
    "d": None,
    "e": {"title": "Café"},
}


@pytest.fixture
def collection(tmp_path):
    with plaid.Collection(tmp_path / "collection") as made:
        made.add(list(METADATA), np.eye(8)[:5, None], list(METADATA.values()))
        yield made


def found(collection, text, **options):
    return [hit.id for hit in collection.search_keywords(text, **options)]


def test_it_needs_an_index(collection):
    with pytest.raises((ValueError, FileNotFoundError), match="keywords"):
        collection.search_keywords("tides")
    with pytest.raises(ValueError, match="trigram"):
        collection.index_keywords("porter); DROP TABLE documents")
    collection.index_keywords("trigram")
    assert found(collection, "eas") == ["b"]
    collection.index_keywords()
    assert found(collection, "eas") == []
    collection.index_keywords(None)
    with pytest.raises((ValueError, FileNotFoundError), match="keywords"):
        collection.search_keywords("tides")


def test_values_are_searched_and_keys_are_not(collection):
    collection.index_keywords()
    assert collection.metadata_keys() == ["title", "body", "year"]
    assert found(collection, "moon") == ["a"]
    assert found(collection, "2024") == ["b"]
    assert found(collection, "CAFE") == ["e"]
    assert found(collection, "title") == []
    assert found(collection, "tides NOT moon") == ["c"]
    assert found(collection, 'moon: "tides') == ["a"]
    with pytest.raises(ValueError, match="4096"):
        collection.search_keywords("a " * 3000)
    for text in "a " * 257, "a* " * 17:
        with pytest.raises(ValueError, match="at most 256 keywords, and 16 stars"):
            collection.search_keywords(text)


def test_scores_are_bm25_and_filters_come_before_top_k(collection):
    collection.index_keywords()

    def bm25(count, length):
        return math.log(3.5 / 2.5) * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / 2.6))

    hits = collection.search_keywords("tides")
    assert hits == [("c", pytest.approx(bm25(2, 3))), ("a", pytest.approx(bm25(1, 5)))]
    assert found(collection, "tides", top_k=1, where="year < ?", parameters=[2025]) == ["a"]
    assert found(collection, "tides", top_k=1, subset=["a", "b"]) == ["a"]
    assert found(collection, "tides", subset=[]) == []


def test_the_index_follows_every_change(collection, tmp_path):
    collection.index_keywords()
    collection.delete(["c"])
    collection.update_metadata(["b"], [{"note": "tides"}])
    collection.upsert(["a"], np.eye(8)[:1, None], [{"title": "calm"}])
    assert found(collection, "tides") == found(collection, "yeast") == ["b"]
    collection.compact()
    collection.verify()
    assert found(plaid.Collection(tmp_path / "collection"), "calm") == ["a"]
    assert all(b"pulls" not in path.read_bytes() for path in (tmp_path / "collection").iterdir())
    collection.clear()
    collection.add([1], np.eye(8)[:1, None], [{"title": "tides"}])
    assert found(collection, "tides") == [1]
