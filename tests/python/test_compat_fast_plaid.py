"""`compat.FastPlaid` and `compat.filtering`, whose vectors and rows must stay together."""

import datetime
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from checkmill import BadRowError, CheckmillWarning, plaid
from checkmill.compat import FastPlaid, filtering
from indexes import unit

pytestmark = pytest.mark.filterwarnings("error")
WIDTH = 256


def documents(*labels):
    """The document with the label N has the Nth unit vector as each of its tokens."""
    return [np.eye(WIDTH)[[label] * (1 + label % 3)] for label in labels]


def rows(*labels):
    return [{"label": label} for label in labels]


def contents(index):
    """Returns, for each id, the label of its vectors and the label in its row."""
    table = filtering.get(index.index)
    assert [row["_subset_"] for row in table] == list(range(len(table)))
    vectors = [np.asarray(each) for each in index.get_embeddings(range(len(table)))]
    labels = [int(each[0].argmax()) if len(each) else None for each in vectors]
    return list(zip(labels, (row["label"] for row in table), strict=True))


def aligned(*labels):
    return [(label, label) for label in labels]


@pytest.fixture
def empty(tmp_path):
    return FastPlaid(str(tmp_path / "new/index"), device="cpu", low_memory=True)


@pytest.fixture
def index(empty):
    return empty.create(documents(0, 1, 2, 3, 4), metadata=rows(0, 1, 2, 3, 4))


# ---- Vectors ----


def test_ids_are_positions(index):
    index.delete([3, 0, 99, -1, 3]).update(documents(5), rows(5))
    assert contents(index) == aligned(1, 2, 4, 5)
    assert index.search(documents(4, 5), top_k=1) == [[(2, 2.0)], [(3, 3.0)]]
    assert [len(each) for each in index.get_embeddings([3, 0, 3])] == [3, 2, 3]
    with pytest.raises(IndexError, match="no document 4; the index has 4"):
        index.get_embeddings([0, 4])
    assert index.delete(range(4)).search(documents(1)) == [[]]


def test_subsets(index):
    queries = documents(1, 2)
    for nothing in [], [[], []], [99], filtering.where(index.index, "label > 9"):
        assert index.search(queries, subset=nothing) == [[], []]
    for one in 2, [2, 99], np.array([2]), [np.array(2)]:
        assert index.search(queries, subset=one) == [[(2, 0.0)], [(2, 3.0)]]
    assert index.search(queries, subset=np.array([[1], [0]])) == [[(1, 2.0)], [(0, 0.0)]]
    with pytest.raises(TypeError, match="integers, not bool"):
        index.delete(np.arange(5) > 3)


def test_token_scores_of_encoded_documents(empty, rng, monkeypatch):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    batch = rng.standard_normal((300, 60, 16))
    query = np.vstack([unit(batch[17, :5]), np.zeros((2, 16))])
    (hits,) = empty.create(batch, nbits=8).search_token_scores(query, 3, n_full_scores=10**9)
    assert [hit[:2] for hit in hits] == empty.search(query, 3, n_full_scores=10**9)[0]
    assert hits[0][0] == 17
    for document, score, matrix in hits:
        np.testing.assert_allclose(matrix, query[:5] @ unit(batch[document]).T, atol=0.05)
        assert matrix.max(1).sum() == pytest.approx(score, abs=1e-4)
    info = plaid.Collection(f"{empty.index}/checkmill").info()
    assert (info.nbits, info.raw_tokens) == (8, 0)


def test_results_are_tensors_once_the_program_has_torch(index, monkeypatch):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    assert type(index.get_embeddings([0])[0]) is np.ndarray
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(from_numpy=np.shape))
    assert index.get_embeddings([1]) == [(2, WIDTH)]
    assert index.search_token_scores(documents(2), 1) == [[(2, 3.0, (3, 3))]]


def test_without_an_index(empty):
    for call in (
        empty.freeze,
        lambda: empty.search(documents(0)),
        lambda: empty.delete([0]),
        lambda: filtering.get(empty.index),
    ):
        with pytest.raises(FileNotFoundError, match="no index in"):
            call()
    assert empty.update(documents(7)).search(documents(7)) == [[(0, 2.0)]]
    with pytest.raises(FileNotFoundError, match="has no metadata"):
        filtering.where(empty.index, "1")


def test_a_failed_create_keeps_the_old_index(index):
    with pytest.raises(BadRowError):
        index.create([np.full((1, 8), np.inf)])
    with pytest.raises(ValueError, match="2 documents, but metadata for 1"):
        index.create(documents(8, 9), metadata=rows(8))
    with pytest.raises(ValueError, match="3"):
        index.create(documents(8), nbits=3)
    assert contents(index) == aligned(0, 1, 2, 3, 4)


def test_freezing_binds_other_objects(index):
    other = FastPlaid(index.freeze().index, "cpu")
    for change in lambda: other.update(documents(5)), lambda: other.delete([0]):
        with pytest.raises(RuntimeError, match="frozen"):
            change()
    assert contents(other.unfreeze().delete([0])) == aligned(1, 2, 3, 4)
    other.freeze().create(documents(8), metadata=rows(8)).update(documents(9), rows(9))
    assert contents(index) == aligned(8, 9)


def test_it_outlasts_closing_and_the_deletion_of_its_folder(index):
    with index:
        assert contents(index) == aligned(0, 1, 2, 3, 4)
    assert index.search(documents(1), 1) == [[(1, 2.0)]]
    shutil.rmtree(index.index)
    with pytest.raises(FileNotFoundError):
        index.search(documents(1))
    FastPlaid(index.index, "cpu").create(documents(9), metadata=rows(9))
    assert contents(index) == aligned(9)


# ---- Rows ----


def test_rows_alone(tmp_path):
    filtering.create(tmp_path, [{"a": 0}, {"a": 1}, {"a": 2, "b": "x"}])
    filtering.delete(tmp_path, 0)
    filtering.update(tmp_path, [{"c": [1.5]}, *filtering.get(tmp_path, subset=[1, 9])])
    filtering.delete(tmp_path, [0])
    kept = {"a": 2, "b": "x", "c": None}
    table = [kept, {"a": None, "b": None, "c": [1.5]}, kept]
    table = [{"_subset_": number} | row for number, row in enumerate(table)]
    assert filtering.get(tmp_path) == table
    assert filtering.get(tmp_path, subset=[2, 1, 2]) == [table[2], table[1], table[2]]
    assert filtering.get(tmp_path, subset=[]) == []
    assert filtering.get(tmp_path, "a = ? AND _subset_ > ?", (2, 0)) == [table[2]]
    with pytest.raises(ValueError, match="not both"):
        filtering.get(tmp_path, "a = 2", subset=[0])
    with pytest.raises(FileNotFoundError, match="no vectors"):
        FastPlaid(tmp_path, "cpu").search(documents(0))
    filtering.create(tmp_path, [{"d": 1}])
    assert filtering.get(tmp_path) == [{"_subset_": 0, "d": 1}]
    with pytest.raises(ValueError, match="names a,"):
        filtering.where(tmp_path, "a = 2")


def test_dates_are_text_and_nan_is_none(tmp_path):
    day, moment = datetime.date(2023, 5, 17), datetime.datetime(2023, 5, 17, 8, 30, 0, 5)
    filtering.create(tmp_path, [{"at": at} for at in (day, moment, np.nan, np.int64(3))])
    stored = ["2023-05-17", "2023-05-17 08:30:00.000005", None, 3]
    assert [row["at"] for row in filtering.get(tmp_path)] == stored
    assert filtering.where(tmp_path, "at = ?", [day]) == [0]
    assert filtering.where(tmp_path, "at >= ?", [moment]) == [1]


def test_any_mix_of_orders_keeps_rows_with_their_vectors(index, rng):
    labels, path = [0, 1, 2, 3, 4], index.index
    for step in range(40):
        new = list(range(5 + 3 * step, 6 + 3 * step + rng.integers(3)))
        gone = rng.permutation(len(labels))[: rng.integers(3)].tolist()
        order, repeats_the_deletion = step % 3, rng.integers(2)
        if order == 0:
            index.update(documents(*new), rows(*new))
        if order == 1:
            filtering.update(path, rows(*new))
        if order != 0:
            index.update(documents(*new))
        index.delete(gone)  # This comes between the two halves of an addition, too.
        if order == 2:
            filtering.update(path, rows(*new))
        if repeats_the_deletion:
            filtering.delete(path, sorted(gone))
        labels = [label for i, label in enumerate(labels + new) if i not in gone]
        assert contents(index) == aligned(*labels)


def test_rows_may_come_in_other_batches_than_their_vectors(empty):
    filtering.create(empty.index, rows(0, 1, 2))
    assert contents(empty.create(documents(0))) == [(0, 0), (None, 1), (None, 2)]
    with pytest.raises(ValueError, match="2 rows of metadata have no vectors"):
        empty.update(documents(3), rows(3))
    assert contents(empty.update(documents(1, 2, 3))) == [*aligned(0, 1, 2), (3, None)]
    filtering.create(empty.index, rows(0))
    assert contents(empty) == [(0, 0), (1, None), (2, None), (3, None)]
    filtering.update(empty.index, rows(1))
    filtering.update(empty.index, rows(2, 3, 4))
    assert contents(empty.update(documents(4))) == aligned(0, 1, 2, 3, 4)


def test_rows_whose_documents_are_not_clear_are_refused(index):
    index.update(documents(5)).update(documents(6))
    for count in 1, 3:
        with pytest.raises(ValueError, match="last 2 documents have no metadata"):
            filtering.update(index.index, rows(6) * count)
    filtering.update(index.index, [{}, *rows(6)])
    assert contents(index)[4:] == [(4, 4), (5, None), (6, 6)]


def test_deleting_rows_first_or_alone_moves_none(index):
    filtering.delete(index.index, [3, 4])
    assert contents(index) == [*aligned(0, 1, 2), (3, None), (4, None)]
    filtering.update(index.index, rows(3))
    filtering.update(index.index, rows(4))
    with pytest.warns(CheckmillWarning, match="changed nothing"):
        filtering.delete(index.index, [1])
    assert contents(index.delete([1])) == aligned(0, 2, 3, 4)
    # This may be meant to repeat that deletion, so it must not cost the last document its row.
    with pytest.warns(CheckmillWarning, match="changed nothing"):
        filtering.delete(index.index, [3])
    assert contents(index) == aligned(0, 2, 3, 4)


def test_create_keeps_only_the_rows_that_were_stored_for_it(index):
    filtering.create(index.index, rows(7, 8))
    with pytest.warns(CheckmillWarning, match="take the 2 rows"):
        index.create(documents(7, 8))
    assert contents(index) == aligned(7, 8)
    for labels in (5, 6), (3, 4):
        index.create(documents(*labels))
        with pytest.raises(FileNotFoundError, match="has no metadata"):
            filtering.get(index.index)
        filtering.create(index.index, rows(*labels))
        assert contents(index) == aligned(*labels)


def test_changes_through_the_collection_are_noticed(index):
    index.update(documents(5))
    with plaid.Collection(f"{index.index}/checkmill", device="cpu") as collection:
        collection.upsert([2], documents(8))
    with pytest.raises(ValueError, match="last 2 documents have no metadata"):
        filtering.update(index.index, rows(5))
    filtering.update(index.index, rows(5, 8))
    assert contents(index) == aligned(0, 1, 3, 4, 5, 8)
