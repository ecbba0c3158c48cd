"""A collection takes documents in every form, and bad input changes nothing."""

import datetime
import math

import numpy as np
import pytest
from checkmill import BadRowError, plaid
from collection_data import check_folder, everything_in, random_documents

AXES = np.eye(8, dtype="f4")
PAIR = [AXES[:2], AXES[2:5]]


@pytest.fixture
def collection(tmp_path):
    with plaid.Collection(tmp_path / "c") as opened:
        opened.add(["old", 7], PAIR, [{"year": 1}, {"text": "a" * 600_000}])
        yield opened


def spoiled(value):
    rows = AXES[:3].copy()
    rows[2, 2] = value
    return [AXES[:1], rows]


@pytest.mark.parametrize(
    ("ids", "documents", "metadata", "words"),
    [
        (["old", "x"], [AXES, AXES[:, :4]], None, "document 1 has width 4"),
        (["old", "x"], [np.eye(16)] * 2, None, "width 16 but the collection has width 8"),
        (["old", "x"], spoiled(np.nan), None, "document 'x', token 2.*not finite"),
        (["old", 5], spoiled(np.inf), None, "document 5, token 2.*not finite"),
        (["old", "x"], spoiled(2), None, "document 'x', token 2.*length 2"),
        (["old", "x"], spoiled(0), None, "document 'x', token 2.*length 0"),
        (["old", "x"], AXES, None, "needs lengths"),
        (["old"], PAIR, None, "1 ids, but 2 documents"),
        ([], PAIR, None, "0 ids, but 2 documents"),
        (["old", "old"], PAIR, None, "document 'old' is given twice"),
        ("xy", PAIR, None, "ids must be a list"),
        (["old", 1.0], PAIR, None, "1.0 is a float"),
        (["old", True], PAIR, None, "True is a bool"),
        (["old", None], PAIR, None, "None is a NoneType"),
        (["old", b"x"], PAIR, None, "is a bytes"),
        (["old", 2**63], PAIR, None, "does not fit in 64 bits"),
        (["old", "\udc80"], PAIR, None, "not valid Unicode"),
        (["old", "é" * 2049], PAIR, None, "document 'é+.*4098 bytes; give at most 4096"),
        (["old", "x"], PAIR, [{}], "2 documents, but metadata for 1"),
        (["old", "x"], PAIR, {"a": 1, "b": 2}, "metadata must be a list"),
        (["old", "x"], PAIR, [{"new": 1}, [1]], "document 'x' must be a dict"),
        (["old", "x"], PAIR, [{"new": 1}, {1: 1}], "document 'x' must be a dict"),
        (["old", "x"], PAIR, [{"new": 1}, {"a": math.nan}], "document 'x' cannot be stored"),
        (["old", "x"], PAIR, [{"new": 1}, {"a": datetime.date.min}], "document 'x'.*a date"),
        (["old", "x"], PAIR, [{"new": 1}, {"a": "\udc80"}], "document 'x' cannot be stored"),
        (["old", "x"], PAIR, [{"new": 1}, {"a": [2**63]}], "document 'x'.*64 bits"),
        (["old", "x"], PAIR, [{"new": 1}, {"a\0": 1}], "document 'x'.*NUL"),
        (["old", "x"], PAIR, [{"new": 1}, {"a": "a" * 2**20}], "document 'x'.*at most 1048576"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_documents_are_named(collection, tmp_path, ids, documents, metadata, words):
    before = everything_in(collection), collection.info()
    with collection.transaction(write=True) as writing, pytest.raises(ValueError, match=words):
        writing.upsert(ids, documents, metadata)
    assert (everything_in(collection), collection.info()) == before
    check_folder(collection, tmp_path / "c")


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda c: c.add(["x", 7], PAIR), ValueError, "has document 7 already"),
        (lambda c: c.delete(), ValueError, "give the ids"),
        (lambda c: c.delete("old"), ValueError, "must be a list"),
        (lambda c: c.clear(nbits=3), ValueError, "3"),
        (lambda c: c.update_metadata([7, "7"], [{"a": 1}] * 2), KeyError, "no document '7'"),
        (lambda c: c.update_metadata([7], [{"b": "b" * 600_000}]), ValueError, "document 7.*most"),
        (lambda c: c.set_property("model", "a" * (2**20 + 1)), ValueError, "at most"),
        (lambda c: c.get(["old", 8]), KeyError, "no document 8"),
        (lambda c: c.metadata(["x"]), KeyError, "no document 'x'"),
        (lambda c: c.rerank(AXES, ["x"]), KeyError, "no document 'x'"),
        (lambda c: c.matches(AXES, ["x"]), KeyError, "no document 'x'"),
        (lambda c: c.matches(np.eye(4), [7]), ValueError, "width 4"),
        (lambda c: c.search(np.eye(4)), ValueError, "width 4"),
        (lambda c: c.search(AXES, top_k=0), ValueError, "top_k"),
        (lambda c: c.search(AXES, subset="old"), ValueError, "must be a list"),
        (lambda c: c.search(PAIR, subset=[[7]]), ValueError, "2 queries, but subset has 1"),
        (lambda c: c.search(PAIR, subset=[[7], None]), ValueError, "must be a list"),
        (lambda c: c.search(spoiled(np.nan), 1, [[7], [7]]), BadRowError, "query 1, token 2"),
    ],
)
def test_other_mistakes_are_named(collection, call, kind, words):
    before = everything_in(collection), collection.info()
    with pytest.raises(kind, match=words):
        call(collection)
    assert (everything_in(collection), collection.info()) == before


def test_a_collection_has_at_most_a_thousand_keys(tmp_path):
    collection = plaid.Collection(tmp_path)
    collection.add(["a"], [AXES], [{f"key{i}": i for i in range(1000)}])
    with pytest.raises(ValueError, match=r"document 'b'.*'more' is one more than the 1000"):
        collection.add(["b"], [AXES], [{"more": 1}])
    assert collection.ids("key999 = 999 AND key0 = 0") == ["a"]


def test_bad_settings_make_no_folder(tmp_path):
    with pytest.raises(ValueError, match="3"):
        plaid.Collection(tmp_path / "c", nbits=3)
    with pytest.raises(FileNotFoundError, match="no collection"):
        plaid.Collection(tmp_path / "c", create=False)
    with pytest.raises(FileNotFoundError, match="no collection"):
        plaid.Collection(tmp_path, create=False)
    assert not list(tmp_path.iterdir())


def test_only_a_token_that_is_stored_fixes_the_width(tmp_path):
    collection = plaid.Collection(tmp_path, nbits=1)
    assert collection.search(AXES) == []
    collection.add([], [])
    collection.add(["empty"], [[]])
    with pytest.raises(ValueError, match="12"):
        collection.add(["unpackable"], [np.eye(12)])
    with pytest.raises(BadRowError):
        collection.add(["long"], [2 * np.eye(16)])
    collection.add(["padding"], np.zeros((1, 3, 16)), mask=np.zeros((1, 3)))
    assert collection.rerank(AXES, ["padding"]) == [("padding", -math.inf)]
    with pytest.raises(ValueError, match="no tokens"):
        collection.export(tmp_path / "exported")
    assert collection.info().width == 0
    collection.add(["a"], [AXES])
    collection.compact()
    assert [rows.shape for rows in collection.get(collection.ids())] == [(0, 8), (0, 8), (8, 8)]
    assert collection.search(AXES) == [("a", 8)]


def test_ids_come_back_as_they_went_in(tmp_path):
    ids = [7, "7", "07", "7.0", "", " ", "\0", "a", "A", "a\0b", "😀", "é" * 2048]
    ids += [0, -1, 2**63 - 1, -(2**63)]
    collection = plaid.Collection(tmp_path)
    collection.add(ids, [AXES] * len(ids))
    assert collection.ids() == [hit.id for hit in collection.search(AXES, top_k=99)] == ids
    assert [other in collection for other in (np.int8(7), 7.0, "a\0", "é" * 2049)] == [1, 0, 0, 0]
    for id in ids:
        assert collection.search(AXES, subset=[id]) == [(id, 8)]


@pytest.mark.filterwarnings("ignore:.*taken for padding")
@pytest.mark.parametrize("count", [5, 300])
def test_every_form_of_documents_gives_the_same(rng, tmp_path, count):
    lengths = rng.integers(0, 5, count) + (np.arange(count) == 0)
    documents, mask = random_documents(rng, lengths), np.arange(5) < lengths[:, None]
    padded = np.zeros((count, 5, 8), "f4")
    padded[mask] = rows = np.concatenate(documents)
    collection = plaid.Collection(tmp_path)
    for given, keywords in [
        (documents, {}),
        (iter(documents), {}),
        (np.asfortranarray(rows, "f8"), {"lengths": lengths}),
        (padded, {"lengths": lengths}),
        (padded, {"mask": mask}),
        (3 * padded, {"normalize": True}),
    ]:
        collection.upsert(np.arange(count), given, **keywords)
        stored = collection.get(range(count))
        assert [len(each) for each in stored] == lengths.tolist()
        assert np.allclose(np.concatenate(stored), rows, rtol=0, atol=1e-6)
    check_folder(collection, tmp_path)


def test_each_query_may_have_a_subset_of_its_own(collection):
    found = collection.search([AXES] * 4, subset=[[7], [], ["old", 7], ["unknown"]])
    assert found == [[(7, 3)], [], [(7, 3), ("old", 2)], []]
    assert collection.search([AXES] * 2, 9, [[7], [7, "old"]], "year = 1") == [[], [("old", 2)]]
    assert collection.rerank([AXES] * 2, [[], ["old"]]) == [[], [("old", 2)]]
    assert collection.delete([]) == collection.delete([7], where="year = 1") == 0
