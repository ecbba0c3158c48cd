"""The real PyLate, from texts to hits, with `compat.PLAID` as its index.

`make test-full` runs this in PyLate's own environment. It downloads the ColBERTv2 model.
"""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from checkmill import compat, plaid
from pylate import indexes, models, rank, retrieve

TEXTS = {
    "bees": "Honey bees tell each other where flowers are by dancing inside the hive.",
    "bread": "Sourdough bread rises because wild yeast ferments the flour overnight.",
    "tides": "The gravity of the moon pulls on the oceans and causes two tides a day.",
    "chess": "In chess a pawn that reaches the last rank is promoted, usually to a queen.",
    "lava": "A volcano erupts when magma and gas build up pressure under the crust.",
    "violin": "A violin has four strings, which are tuned in fifths and played with a bow.",
}
QUESTIONS = {
    "tides": "why does the sea rise and fall?",
    "bread": "what makes dough rise?",
    "violin": "how many strings does a fiddle have?",
}


@pytest.fixture(scope="module")
def model():
    return models.ColBERT("colbert-ir/colbertv2.0", device="cpu")


@pytest.fixture(scope="module")
def documents(model):
    return model.encode(list(TEXTS.values()), is_query=False)


@pytest.fixture(scope="module")
def queries(model):
    return model.encode(list(QUESTIONS.values()), is_query=True)


def ids_of(results):
    return [[hit["id"] for hit in hits] for hits in results]


def best(results):
    return [hits[0]["id"] for hits in results]


def assert_same_hits(ours, theirs, tolerance):
    for our_hits, their_hits in zip(ours, theirs, strict=True):
        expected = {hit["id"]: hit["score"] for hit in their_hits}
        assert {hit["id"]: hit["score"] for hit in our_hits} == pytest.approx(
            expected, abs=tolerance
        )


@pytest.mark.parametrize(
    "options", [{}, {"pool_factor": 2}, {"padding": True}, {"convert_to_tensor": True}], ids=str
)
def test_from_texts_to_filtered_hits(tmp_path, model, queries, options):
    documents = model.encode(list(TEXTS.values()), is_query=False, **options)
    index = compat.PLAID(index_folder=str(tmp_path), index_name="texts", override=True)
    retriever = retrieve.ColBERT(index=index.add_documents(list(TEXTS), documents))
    assert best(retriever.retrieve(queries_embeddings=queries, k=3)) == list(QUESTIONS)
    subsets = [["lava"], ["bread", "bees", "unknown"], []]
    assert ids_of(retriever.retrieve(queries, subset=subsets)) == [["lava"], ["bread", "bees"], []]
    assert retriever.retrieve(queries, subset=["unknown"]) == [[], [], []]
    lengths = np.linalg.norm(np.vstack(index.get_documents_embeddings(list(TEXTS))), axis=1)
    np.testing.assert_allclose(lengths, 1, atol=1e-5)


def test_its_reranker_gives_our_scores(tmp_path, documents, queries):
    index = compat.PLAID(str(tmp_path)).add_documents(list(TEXTS), documents)
    # Its reranker pads documents with zeros, which can raise a score, so each is scored alone.
    for name, document in zip(TEXTS, documents, strict=True):
        ids = [[name]] * len(queries)
        for vectors in [[document]] * len(queries), index.get_documents_embeddings(ids):
            assert_same_hits(index(queries, subset=ids), rank.rerank(ids, queries, vectors), 1e-3)


def test_we_take_over_its_folder(tmp_path, documents, queries):
    ids = [*list(TEXTS)[:-1], 6]
    theirs = indexes.PLAID(str(tmp_path), device="cpu", show_progress=False)
    theirs.add_documents(ids[:4], documents[:4]).add_documents(ids[4:], documents[4:])
    expected = theirs.remove_documents(["bees"])(queries)
    collection = plaid.Collection.from_index(tmp_path / "colbert", tmp_path / "imported")
    assert collection.ids() == ids[1:]

    ours = compat.PLAID(str(tmp_path))
    # It misses some documents even in so small an index, and it computes in float16.
    assert [len(hits) for hits in ours(queries)] == [5, 5, 5]
    assert_same_hits(ours(queries, subset=ids_of(expected)), expected, 0.05)
    ours.remove_documents(["tides"]).add_documents("moon", documents[2])
    assert best(indexes.PLAID(str(tmp_path), device="cpu")(queries)) == ["tides", "bread", 6]
    assert best(compat.PLAID(str(tmp_path))(queries)) == ["moon", "bread", 6]


def test_we_take_over_its_folder_when_it_has_no_documents(tmp_path, documents, queries):
    theirs = indexes.PLAID(str(tmp_path), device="cpu")
    ours = compat.PLAID(str(tmp_path))
    theirs.add_documents(list(TEXTS), documents).remove_documents(list(TEXTS))
    assert ours(queries) == [[], [], []]
    assert best(ours.add_documents(list(TEXTS), documents)(queries)) == list(QUESTIONS)


def test_the_adapter_has_its_parameters():
    def described(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    for name, function in inspect.getmembers(indexes.PLAID, inspect.isfunction):
        assert described(getattr(compat.PLAID, name)) == described(function), name


@pytest.mark.parametrize("page", ["collections.md", "adapters.md"])
def test_the_manuals_example(page, tmp_path, monkeypatch, capsys):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    example = re.search(r"against_pylate.*?```python\n(.*?)```\n\n```text\n(.*?)```", text, re.S)
    monkeypatch.chdir(tmp_path)
    exec(example[1], {})
    assert capsys.readouterr().out == example[2]
