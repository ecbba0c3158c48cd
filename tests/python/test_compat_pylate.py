"""`compat.PLAID`, and the forms of input that both adapters take. This needs no PyLate."""

import pickle

import numpy as np
import pytest
from checkmill import BadRowError, CheckmillWarning, plaid
from checkmill.compat import PLAID
from indexes import unit

IDS = ["a", "b", 7, "7", ""]


@pytest.fixture
def documents(rng):
    return [unit(rng.standard_normal((3 + i, 32))).astype("f4") for i in range(5)]


@pytest.fixture
def index(tmp_path, documents):
    return PLAID(tmp_path, "i", device="cpu").add_documents(IDS, documents)


def ids_of(results):
    return [[hit["id"] for hit in hits] for hits in results]


def padded(documents, before=0):
    return np.stack([np.pad(each, ((before, 9 - len(each)), (0, 0))) for each in documents])


def test_hits_are_dicts_with_maxsim_scores(index, documents):
    (hits,) = index(queries_embeddings=documents[2], k=30, subset=None)
    scores = [(documents[2] @ each.T).max(1).sum() for each in documents]
    assert hits == [
        {"id": IDS[i], "score": pytest.approx(scores[i], abs=1e-4)}
        for i in np.argsort(scores)[::-1]
    ]
    assert type(hits[0]["score"]) is float
    assert index.is_end_to_end_index
    assert index([]) == []


FORMS = {
    "items with a batch axis": lambda documents: [each[None] for each in documents],
    "a padded batch": padded,
    "a batch padded on the left": lambda documents: padded(documents, 2),
    "padded items": lambda documents: list(padded(documents)[:, None]),
    "a generator": iter,
    "nested lists": lambda documents: [each.tolist() for each in documents],
    "float16": lambda documents: [each.astype("f2") for each in documents],
    "pooled rows": lambda documents: [
        each * np.linspace(0.6, 9, len(each))[:, None] for each in documents
    ],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_documents(tmp_path, documents, form):
    index = PLAID(tmp_path, device="cpu").add_documents(np.arange(5), FORMS[form](documents))
    for stored, given in zip(index.get_documents_embeddings(range(5)), documents, strict=True):
        np.testing.assert_allclose(stored, given, atol=1e-3)
    assert ids_of(index(FORMS[form](documents), k=1)) == [[0], [1], [2], [3], [4]]


def test_a_single_id_is_not_taken_for_its_letters(index, documents):
    index.add_documents("ab", -documents[0])
    assert ids_of(index(documents[0], subset="ab")) == [["ab"]]
    index.remove_documents("ab").remove_documents(["unknown", 7])
    assert set(ids_of(index(documents[0]))[0]) == {"a", "b", "7", ""}


def test_subsets(index, documents):
    for nothing in [], ["unknown"], [[], ["unknown"]], np.array([], int):
        assert index(documents[:2], subset=nothing) == [[], []]
    assert ids_of(index(documents[:2], subset={"b", "unknown"})) == [["b"], ["b"]]
    assert ids_of(index(documents[:2], subset=[(7,), ["7"]])) == [[7], ["7"]]
    with pytest.raises(ValueError, match="2 queries, but subset has 1"):
        index(documents[:2], subset=[["a"]])


@pytest.mark.filterwarnings("error")
def test_an_id_never_has_two_documents(index, documents):
    with pytest.warns(CheckmillWarning, match="such as 'a'"):
        index.add_documents(["new", "a"], [-documents[0], -documents[1]])
    index.update_documents(["b", "newer"], [-documents[2], -documents[3]])
    with pytest.raises(ValueError, match="'twice' is given twice"):
        index.add_documents(["twice", "twice"], documents[:2])
    assert len(index(documents[0], k=30)[0]) == 7
    (a,), (b, seven) = index.get_documents_embeddings([["a"], ["b", 7]])
    np.testing.assert_allclose(
        np.vstack([a, b, seven]), np.vstack([-documents[1], -documents[2], documents[2]]), atol=1e-6
    )
    with pytest.raises(KeyError, match="twice"):
        index.get_documents_embeddings([["twice"]])


def test_a_failed_update_keeps_the_old_documents(index, documents):
    with pytest.raises(BadRowError, match="document 'b'"):
        index.update_documents(["a", "b"], [documents[4], documents[1] * np.nan])
    with pytest.raises(ValueError, match="2 ids, but 1 documents"):
        index.update_documents(["a", "b"], documents[:1])
    assert ids_of(index(documents, k=1)) == [[each] for each in IDS]


def test_override_empties_the_index_for_all_who_have_it_open(tmp_path, index, documents):
    assert ids_of(PLAID(tmp_path, "i", device="cpu")(documents[1], k=1)) == [["b"]]
    again = PLAID(tmp_path, "i", override=True, nbits=2, device="cpu")
    with pytest.raises(ValueError, match="is empty"):
        index(documents[0])
    again.add_documents(["narrow"], [documents[0][:, :8]])
    with plaid.Collection(tmp_path / "i/checkmill", create=False) as collection:
        assert (collection.ids(), collection.info().nbits) == (["narrow"], 2)
    assert ids_of(index(documents[0][:, :8])) == [["narrow"]]
    assert again.remove_documents(["narrow"])(documents[0][:, :8]) == [[]]


def test_the_first_documents_choose_the_bits(tmp_path, documents):
    PLAID(tmp_path, device="cpu")
    PLAID(tmp_path, nbits=2, device="cpu").add_documents(IDS, documents)
    PLAID(tmp_path, nbits=8, device="cpu").add_documents("more", documents[0])
    info = plaid.Collection(tmp_path / "colbert/checkmill").info()
    assert (info.nbits, info.documents) == (2, 6)


def test_a_pickled_index_follows_its_folder(tmp_path, documents, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = PLAID(device="cpu").add_documents(IDS, documents)
    monkeypatch.chdir("/")
    pickle.loads(pickle.dumps(index)).remove_documents(["a"])
    assert ids_of(index(documents[0], subset=["a", "b"])) == [["b"]]


def test_absent_cards_other_keywords_and_forks(python):
    python("""
        import os, sys, warnings, numpy as np
        import checkmill.compat.filtering
        from checkmill.compat.filtering import where
        from checkmill import compat as indexes
        assert where is checkmill.compat.filtering.where
        rows = np.eye(8)
        for i, device in enumerate(["cuda", "cuda:3", ["cuda:0", "cuda:1"], "mps", ["cpu"], None]):
            index = indexes.PLAID(device=device, use_fast=False, ncells=2, embedding_size=128)
            index.add_documents([i], rows[i : i + 1], batch_size=2000)
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        if os.fork() == 0:
            index.add_documents(["child"], rows[7:])
            os._exit(0)
        assert os.wait()[1] == 0
        assert [hits[0]["id"] for hits in index(rows[[0, 5, 7], None])] == [0, 5, "child"]
        assert not {"torch", "pylate", "fast_plaid"} & set(sys.modules)
    """)
