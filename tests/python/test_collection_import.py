"""Indexes become collections with their vectors, ids and metadata, and collections indexes."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from checkmill import CheckmillWarning, DamagedFileError, plaid
from collection_data import random_documents, run_sql
from indexes import contents, read_index


@pytest.fixture
def index(rng, tmp_path):
    """It has three documents, and lies where PyLate keeps its index."""
    folder = tmp_path / "pylate" / "fast_plaid_index"
    folder.parent.mkdir()
    plaid.build_index(folder, random_documents(rng, [3, 1, 2])).close()
    return folder


def refusal(source, kind=DamagedFileError):
    """Returns the message of an import that must fail, and leave nothing."""
    parent = source.parent / "imports"
    with pytest.raises(kind) as caught:
        plaid.Collection.from_index(source, parent / "c")
    assert not parent.exists() or not list(parent.iterdir())
    return str(caught.value)


@pytest.mark.parametrize("nbits", [1, 2, 4, 8])
def test_an_index_goes_in_and_out_with_the_same_codes(rng, tmp_path, nbits):
    documents = random_documents(rng, rng.integers(0, 9, 300), 16)
    built = plaid.build_index(tmp_path / "index", documents, nbits=nbits, num_centroids=40)
    before, index = contents(tmp_path / "index"), read_index(tmp_path / "index")
    collection = plaid.Collection.from_index(tmp_path / "index", f"{tmp_path}/new/c/")
    collection.verify()
    assert contents(tmp_path / "index") == before
    assert (collection.info().nbits, collection.info().raw_tokens) == (nbits, 0)
    assert np.allclose(np.concatenate(collection.get(range(300))), index.decoded, 0, 1e-6)
    query = np.concatenate(documents)[:6]
    assert [hit.id for hit in collection.search(query)] == built.search(query).ids.tolist()
    assert collection.export(tmp_path / "exported") == list(range(300))
    exported = read_index(tmp_path / "exported")
    for name in "centroids", "bucket_weights", "codes", "buckets", "lengths", "ivf", "ivf_lengths":
        assert np.array_equal(getattr(exported, name), getattr(index, name)), name


def test_an_export_has_the_live_documents_of_every_segment(rng, index, tmp_path):
    collection = plaid.Collection.from_index(index, tmp_path / "c")
    collection.add(["a", "b"], random_documents(rng, [8200] * 2))
    collection.add(["c", "d", "e"], random_documents(rng, [4, 0, 2]))
    collection.delete([1, "a", "e"])
    ids = collection.export(tmp_path / "exported")
    assert ids == [0, 2, "b", "c", "d"]
    exported = read_index(tmp_path / "exported")
    assert exported.lengths.tolist() == [3, 2, 8200, 4, 0]
    assert (exported.decoded * np.concatenate(collection.get(ids))).sum(1).min() > 0.8
    pairs = np.unique(exported.codes * len(ids) + exported.owners)
    assert np.array_equal(exported.ivf, pairs % len(ids))
    assert plaid.Index(tmp_path / "exported").search(collection.get(["c"])[0]).ids[0] == 3


# ---- metadata.db ----

ROWS = """(2, 'ç.py', NULL, NULL), (0, 'a.py', 9007199254740993, '["x"]'), (1, NULL, 0.1, '')"""
LAYOUTS = [
    f"""CREATE TABLE METADATA(_subset_ INTEGER PRIMARY KEY, file TEXT, size, tags TEXT);
        INSERT INTO METADATA VALUES {ROWS};""",
    f"""CREATE TABLE METADATA(_subset_ INTEGER NOT NULL, file TEXT, size, tags TEXT);
        CREATE INDEX idx_metadata_subset ON METADATA(_subset_);
        INSERT INTO METADATA VALUES {ROWS};
        PRAGMA user_version = 1; PRAGMA journal_mode = WAL;""",
    """CREATE TABLE METADATA(_subset_ INTEGER NOT NULL, _content_id_ INTEGER, file TEXT);
        CREATE TABLE METADATA_CONTENT(_content_id_ INTEGER PRIMARY KEY, size, tags TEXT);
        CREATE TABLE METADATA_FTS_CONTENT(_fts_content_ TEXT);
        INSERT INTO METADATA VALUES (2, 1, 'ç.py'), (0, 9, 'a.py'), (1, 0, NULL);
        INSERT INTO METADATA_CONTENT VALUES (9, 9007199254740993, '["x"]'), (0, 0.1, '');
        PRAGMA user_version = 2; PRAGMA journal_mode = WAL;""",
]


@pytest.mark.parametrize("layout", [0, 1, 2])
def test_the_metadata_of_each_layout_comes_along(index, tmp_path, layout):
    run_sql(index / "metadata.db", LAYOUTS[layout])
    before = contents(index)
    collection = plaid.Collection.from_index(index, tmp_path / "c")
    assert collection.metadata(range(3)) == [
        {"file": "a.py", "size": 2**53 + 1, "tags": '["x"]'},
        {"size": 0.1, "tags": ""},
        {"file": "ç.py"},
    ]
    assert collection.ids("contains(tags, ?) OR size < 1", ["x"]) == [0, 1]
    assert contents(index) == before


@pytest.mark.parametrize(
    ("layout", "change", "words"),
    [
        (0, "DELETE FROM METADATA WHERE _subset_ = 1", "not one for each"),
        (0, "UPDATE METADATA SET _subset_ = 3 WHERE _subset_ = 0", "not one for each"),
        (1, "UPDATE METADATA SET _subset_ = 1 WHERE _subset_ = 2", "not one for each"),
        (
            2,
            "ALTER TABLE METADATA_CONTENT RENAME TO old;"
            "CREATE TABLE METADATA_CONTENT AS SELECT * FROM old UNION ALL SELECT * FROM old",
            "not one for each",
        ),
        (0, "UPDATE METADATA SET size = x'00' WHERE _subset_ = 2", "'size' has bytes"),
        (0, "UPDATE METADATA SET size = 1e999", "'size' has bytes or an infinity"),
        (0, "UPDATE METADATA SET file = CAST(x'ff' AS TEXT)", "'file' has bytes"),
    ],
)
def test_metadata_that_does_not_fit_is_refused(index, layout, change, words):
    run_sql(index / "metadata.db", LAYOUTS[layout] + change)
    assert words in refusal(index, ValueError)


def test_a_damaged_or_absent_source_is_refused(index):
    (index / "metadata.db").write_bytes(b"?" * 5000)
    assert "metadata.db" in refusal(index)
    (index / "metadata.db").unlink()
    (index / "0.codes.npy").write_bytes((index / "0.codes.npy").read_bytes()[:-1])
    assert "0.codes.npy" in refusal(index)
    shutil.rmtree(index)
    assert str(index) in refusal(index, FileNotFoundError)


# ---- PyLate's pickles ----


def save_ids(index, ids, protocol=4):
    path = index.parent / "plaid_ids_to_documents_ids.pkl"
    path.write_bytes(pickle.dumps(ids if isinstance(ids, dict) else dict(enumerate(ids)), protocol))
    return path


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize(
    "ids",
    [
        ["", "é\0😀", "x" * 300],
        [0, "0", -1],
        [300, 70000, -(2**63)],
        [2**31, 2**63 - 1, 255],
        list(np.array([5, -6, 2**40])),
        [np.uint8(200), np.int32(-1), np.uint64(2**63 - 1)],
        list(np.array(["", "é😀", "x" * 300])),
    ],
    ids=lambda ids: type(ids[0]).__name__,
)
def test_pylates_ids_are_kept(index, tmp_path, ids, protocol):
    save_ids(index, {2: ids[2], np.int64(0): ids[0], 1: ids[1]}, protocol)
    run_sql(index / "metadata.db", LAYOUTS[0])
    collection = plaid.Collection.from_index(index.parent, tmp_path / "c")
    assert collection.ids() == ids
    assert collection.ids("file = 'a.py'") == ids[:1]
    assert [len(rows) for rows in collection.get(ids)] == [3, 1, 2]


@pytest.mark.parametrize("protocol", [3, 5])
def test_a_long_pickle_with_repeated_ids_keeps_the_later_documents(rng, index, tmp_path, protocol):
    """Python writes a dict in batches of 1,000, and a repeated str as a reference to the first."""
    lengths = [1] * 2000 + [2] * 500
    plaid.build_index(index, random_documents(rng, lengths), num_centroids=4, force=True).close()
    names = [f"document {i}".ljust(40) for i in range(2000)]
    save_ids(index, names + names[::4], protocol)
    with pytest.warns(CheckmillWarning, match="500 of PyLate's documents"):
        collection = plaid.Collection.from_index(index.parent, tmp_path / "c")
    collection.verify()
    assert collection.ids() == [name for i, name in enumerate(names) if i % 4] + names[::4]
    assert [len(rows) for rows in collection.get(names[:5])] == [2, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("ids", "words"),
    [
        (["a", "b"], "2 ids, but the index has 3"),
        (["a", "b", "c", "d"], "id for document 3"),
        ({0: "a", 1: "b", -1: "c"}, "id for document -1"),
        ({"a": 0, "b": 1, "c": 2}, "neither a str nor an int"),
        *[
            (["a", "b", id], "neither a str nor an int")
            for id in (None, True, 1.5, b"c", (1, 2), 2**63, np.uint64(2**63), np.float64(1))
        ],
        (["a", "b", "\udc80"], "not UTF-8"),
        (["a", "b", "c" * 4097], "at most 4096"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ids_that_do_not_fit_are_refused(index, ids, words):
    save_ids(index, ids)
    assert words in refusal(index.parent, ValueError)


def test_a_pickle_that_is_cut_short_or_absent_is_refused(index):
    path = save_ids(index, ["a", np.int64(1), np.str_("c")])
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert path.name in refusal(index.parent)
    path.unlink()
    assert path.name in refusal(index.parent, FileNotFoundError)


@pytest.mark.parametrize("protocol", [0, 3, 5])
def test_a_pickle_is_never_run(index, tmp_path, protocol):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    path = save_ids(index, ["a", "b", Toucher()], protocol)
    assert path.name in refusal(index.parent)
    assert not (tmp_path / "touched").exists()
    pickle.loads(path.read_bytes())
    assert (tmp_path / "touched").exists()
