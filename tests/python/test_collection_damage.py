"""Damage to a collection's folder is found, crashes nothing, and costs nothing more."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from checkmill import (
    CheckmillWarning,
    DamagedFileError,
    FileChangedError,
    LaterFormatError,
    OutputExistsError,
    plaid,
)
from collection_data import (
    everything_in,
    plain_documents,
    random_documents,
    read_header,
    run_sql,
    segment_files,
)
from conftest import without_privileges
from indexes import contents

QUERY = np.eye(8, dtype="f4")[:3]


def make_collection(rng, folder, lengths):
    """Makes a closed collection that has an encoded segment, and then a raw one."""
    source = folder.with_name("index")
    plaid.build_index(source, random_documents(rng, lengths), num_centroids=5, nbits=2).close()
    with plaid.Collection.from_index(source, folder) as collection:
        collection.add(["a", "b"], random_documents(rng, [2, 1]), [{"year": 1}, {"year": 2}])
    return folder


@pytest.fixture
def folder(rng, tmp_path):
    return make_collection(rng, tmp_path / "c", [3, 0, 4, 2])


@contextmanager
def flipped(path, offset, bits):
    def flip():
        with path.open("r+b") as file:
            file.seek(offset)
            byte = file.read(1)[0]
            file.seek(offset)
            file.write(bytes([byte ^ bits]))

    flip()
    yield
    flip()


def test_verify_finds_a_flipped_bit_in_any_byte(rng, folder):
    collection = plaid.Collection(folder)
    everything_in(collection)  # The files that it now has open must not hide the damage.
    assert [read_header(path).is_raw for path in segment_files(folder)] == [0, 1]
    for path in [*segment_files(folder), folder / "metadata.json"]:
        for offset in range(path.stat().st_size):
            with (
                flipped(path, offset, 1 << int(rng.integers(8))),
                pytest.raises(DamagedFileError, match=path.name),
            ):
                collection.verify()
    collection.verify()


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("damage", ["empty", "header", "short", "long", "missing", "swapped"])
def test_a_segment_that_is_not_whole_is_named(folder, which, damage):
    path, other = segment_files(folder)[which], segment_files(folder)[1 - which]
    data = path.read_bytes()
    if damage == "missing":
        path.unlink()
    else:
        kinds = {"empty": b"", "header": data[:128], "short": data[:-1], "long": data + b"\0"}
        path.write_bytes(kinds.get(damage, other.read_bytes()))
    before = segment_files(folder)
    with plaid.Collection(folder) as collection:
        for call in collection.verify, collection.compact, lambda: collection.search(QUERY):
            with pytest.raises(DamagedFileError, match=path.name):
                call()
    assert segment_files(folder) == before


def test_no_bytes_in_a_mapped_segment_crash_a_reader(rng, tmp_path):
    """There are enough documents for the search to use the lists."""
    folder = make_collection(rng, tmp_path / "c", [2] * 700)
    for path in segment_files(folder):
        sound = path.read_bytes()
        for offset, size in [(0, 128), *read_header(path).sections.values()]:
            for junk in b"\xff" * size, rng.bytes(size):
                with plaid.Collection(folder) as early, plaid.Collection(folder) as late:
                    assert len(early) == 702
                    with path.open("r+b", buffering=0) as file:
                        file.seek(offset)
                        file.write(junk)
                        for collection in early, late:
                            read_without_leaks(collection)
                        file.seek(0)
                        file.write(sound)


def read_without_leaks(collection):
    with suppress(DamagedFileError):
        for subset in [*range(0, 600), "a"], [3, "b"]:
            assert {hit.id for hit in collection.search(QUERY, subset=subset)} <= set(subset)
        assert {hit.id for hit in collection.rerank(QUERY, [5, "a"])} <= {5, "a"}
        assert [len(rows) for rows in collection.get([5, "a"])] == [2, 2]
        assert collection.matches(QUERY, [5])[0].tokens.max() < 2


@pytest.mark.parametrize("section", ["centroids", "weights", "codes", "rows"])
def test_damage_is_not_copied_under_a_good_checksum(rng, folder, section):
    collection, path = plaid.Collection(folder), segment_files(folder)[0]
    collection.delete([3])
    with flipped(path, read_header(path).sections[section][0], 1):
        with pytest.raises(DamagedFileError, match=path.name):
            collection.compact()
        if section in ("codes", "rows"):  # The others were copied into memory while still sound.
            with pytest.raises(DamagedFileError, match=path.name):
                collection.export(folder.with_name("exported"))
        with pytest.warns(CheckmillWarning, match=f"could not be merged.*{path.name}"):
            assert collection.delete([2]) == 1
        with pytest.raises(DamagedFileError, match=path.name):
            collection.verify()
    collection.compact()
    collection.verify()
    assert collection.ids() == [0, 1, "a", "b"]


def test_damaged_raw_tokens_are_not_encoded(rng, folder):
    collection, path = plaid.Collection(folder), segment_files(folder)[1]
    before = everything_in(collection)
    with (
        flipped(path, read_header(path).sections["rows"][0], 1),
        pytest.raises(DamagedFileError, match=path.name),
    ):
        collection.add(["c"], plain_documents(rng, 1, 17000))
    assert everything_in(collection) == before


def test_deleting_its_documents_gets_rid_of_a_damaged_segment(folder):
    collection, path = plaid.Collection(folder), segment_files(folder)[0]
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    assert collection.delete(range(4)) == 4
    collection.verify()


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM documents WHERE id = 'a'",
        "DELETE FROM fields WHERE number = 2",
        "INSERT INTO deletions VALUES (2, 1)",
        "INSERT INTO deletions VALUES (99, 1)",
        "DELETE FROM segments WHERE first_number = 0",
        "UPDATE segments SET name = '../index/centroids.npy'",
        "UPDATE segments SET first_number = -first_number",
        "UPDATE state SET width = 16",
        "UPDATE state SET nbits = 3",
        "UPDATE state SET next_number = 5",
        "DELETE FROM state",
        "ALTER TABLE keys RENAME TO old; DROP TABLE deletions",
        "DROP TABLE state; CREATE VIEW state AS WITH RECURSIVE endless(generation, nbits, width,"
        " next_number, codebook) AS (VALUES (1, 1, 1, 1, 1) UNION ALL SELECT * FROM endless)"
        " SELECT * FROM endless WHERE width = 0",
        "PRAGMA application_id = 1",
    ],
)
def test_verify_finds_a_database_that_does_not_fit(folder, script):
    run_sql(folder / "collection.sqlite", script)
    with pytest.raises(DamagedFileError, match=r"collection\.sqlite"):
        plaid.Collection(folder).verify()


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("loss", ["deleted", "emptied", "overwritten"])
def test_a_lost_database_costs_no_segment(folder, loss, create):
    for path in folder.glob("collection.sqlite*"):
        path.unlink()
    if loss != "deleted":
        (folder / "collection.sqlite").write_bytes(b"" if loss == "emptied" else b"?" * 5000)
    before = [path.read_bytes() for path in segment_files(folder)]
    for _ in range(2):
        with pytest.raises(DamagedFileError, match=r"collection\.sqlite"):
            plaid.Collection(folder, create=create)
    assert [path.read_bytes() for path in segment_files(folder)] == before


def test_verify_finds_that_the_log_was_left_out_of_a_copy(rng, folder):
    with plaid.Collection(folder) as collection:
        for id in "cd":
            collection.add([id], random_documents(rng, [1]))
        copy = folder.with_name("copy")
        subprocess.run(["cp", "-r", folder, copy], check=True)
    (copy / "collection.sqlite-wal").unlink()
    with pytest.raises(DamagedFileError, match="-wal"):
        plaid.Collection(copy).verify()


@pytest.mark.parametrize("change", ["", "DROP TABLE state"])
def test_a_later_format_is_refused(rng, folder, python, change):
    collection = plaid.Collection(folder)
    assert len(collection) == 6
    python(f"""
        import sqlite3
        database = sqlite3.connect("c/collection.sqlite")
        database.executescript("PRAGMA user_version = 2; {change}")
        database.close()
    """)
    before = segment_files(folder)
    for call in (
        lambda: plaid.Collection(folder),
        lambda: collection.search(QUERY),
        lambda: collection.add(["c"], [QUERY]),
        collection.compact,
        collection.verify,
    ):
        with pytest.raises(LaterFormatError, match=r"format 2.*later checkmill"):
            call()
    assert segment_files(folder) == before


READ_ONLY = """
import numpy as np, pytest
from checkmill import plaid
collection = plaid.Collection("c")
collection.verify()
print(*(hit.id for hit in collection.search(np.eye(8), where="year > ?", parameters=[1])))
for change in lambda: collection.add(["c"], [np.eye(8)]), lambda: collection.delete([0]):
    with pytest.raises(PermissionError):
        change()
print(len(collection))
"""


@pytest.mark.parametrize("log", ["kept", "deleted", "in use"])
def test_a_folder_that_is_read_only_can_be_read(folder, checkmill, log):
    if log == "deleted":
        for path in folder.glob("collection.sqlite-*"):
            path.unlink()
    if log == "in use":
        writer = plaid.Collection(folder)
        writer.delete([1])
    for path in folder, *folder.iterdir():
        path.chmod(0o555)
    how = {"cwd": checkmill.folder, "env": checkmill.env, "preexec_fn": without_privileges}
    printed = subprocess.check_output([sys.executable, "-c", READ_ONLY], timeout=60, **how)
    folder.chmod(0o755)
    assert printed.split() == [b"b", b"5" if log == "in use" else b"6"]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_handle_outlives_its_folder_without_harm(rng, folder, is_replaced):
    """While a transaction has the old connection, other calls would open new ones."""
    old = plaid.Collection(folder)
    before = everything_in(old)
    with old.transaction() as reading:
        writing = old.transaction(write=True)
        writing.__enter__().set_property("model", "lost")
        shutil.rmtree(folder)
        if is_replaced:
            new = plaid.Collection(folder)
            with ThreadPoolExecutor() as pool:
                for id in "xy":
                    pool.submit(new.add, [id], [QUERY]).result()
        with pytest.raises(FileChangedError, match="open it again"):
            writing.__exit__(None, None, None)
        assert [rows.tobytes() for rows in reading.get(reading.ids())] == before[1]
        for call in old.ids, old.verify, old.compact, lambda: old.add(["c"], [QUERY]):
            with pytest.raises(FileChangedError, match="open it again"):
                call()
    assert folder.exists() == is_replaced
    if is_replaced:
        new.verify()
        assert new.ids() == ["x", "y"]


def test_a_collection_and_an_index_never_replace_each_other(folder):
    index = folder.with_name("index")
    before = contents(index), segment_files(folder)
    collection = plaid.Collection(folder)
    for call in (
        lambda: plaid.build_index(folder, [QUERY], force=True),
        lambda: collection.export(folder, force=True),
        lambda: plaid.Collection.from_index(index, folder),
        lambda: plaid.Collection.from_index(index, index),
        lambda: plaid.Collection(index),
        lambda: plaid.Collection(folder.parent),
    ):
        with pytest.raises(OutputExistsError):
            call()
    with pytest.raises(ValueError, match="collection"):
        plaid.Index(folder)
    assert (contents(index), segment_files(folder)) == before
    collection.verify()
