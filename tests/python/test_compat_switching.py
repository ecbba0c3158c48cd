"""The adapters on a folder that already has an index of PyLate or fast-plaid, or a collection.

The folders here are laid out as theirs. `make test-full` tries ones that they have really written.
"""

import fcntl
import json
import pickle
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from checkmill import DamagedFileError, FileChangedError, plaid
from checkmill.compat import PLAID, FastPlaid, filtering
from indexes import unit

DOCUMENTS = unit(np.random.default_rng(0).standard_normal((40, 32))).reshape(10, 4, 32)


def write_rows(folder, labels):
    (folder / "metadata.db").unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "metadata.db")) as database, database:
        database.execute("CREATE TABLE METADATA(_subset_ INTEGER PRIMARY KEY, label INTEGER)")
        database.executemany("INSERT INTO METADATA VALUES (?, ?)", enumerate(labels))


def write_index(folder, labels):
    """Writes over any files that are there, as fast-plaid does."""
    built = folder.with_name("built")
    plaid.build_index(built, DOCUMENTS[labels], device="cpu").close()
    shutil.copytree(built, folder, dirs_exist_ok=True)
    shutil.rmtree(built)
    write_rows(folder, labels)


def their_files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "plaid.lock")
    return {path: path.read_bytes() for path in paths if path.parent.name != "checkmill"}


def labels_of(index):
    """Returns the label in each row, after checking that the row's vectors are that label's."""
    labels = [row["label"] for row in filtering.get(index.index)]
    assert [hits[0][0] for hits in index.search(DOCUMENTS[labels])] == list(range(len(labels)))
    return labels


@pytest.fixture
def folder(tmp_path):
    write_index(tmp_path / "index", [0, 1, 2])
    return tmp_path / "index"


@pytest.fixture
def index(folder):
    return FastPlaid(folder, "cpu")


@pytest.fixture
def pylate_folder(tmp_path):
    (tmp_path / "colbert").mkdir()
    write_index(tmp_path / "colbert/fast_plaid_index", [0, 1, 2])
    ids = pickle.dumps({0: "a", 1: "b", 2: "c"})
    (tmp_path / "colbert/plaid_ids_to_documents_ids.pkl").write_bytes(ids)
    return tmp_path / "colbert"


def test_their_index_is_imported_and_left_as_it_is(folder, index):
    before = their_files(folder)
    assert filtering.where(folder, "label > ?", [0]) == [1, 2]
    index.delete([0]).update(DOCUMENTS[5:6])
    filtering.update(folder, [{"label": 5}])
    assert labels_of(FastPlaid(folder, "cpu")) == [1, 2, 5]
    assert their_files(folder) == before
    assert len(plaid.Collection(folder / "checkmill", create=False)) == 3
    for path in before:
        path.unlink()
        assert labels_of(index) == [1, 2, 5]


def test_pylates_ids_come_along_and_override_does_not_bring_them_back(tmp_path, pylate_folder):
    before = their_files(pylate_folder)
    assert [hits[0]["id"] for hits in PLAID(tmp_path, device="cpu")(DOCUMENTS[:3])] == [*"abc"]
    for _ in "after an import", "with no import":
        PLAID(tmp_path, override=True, device="cpu").add_documents("new", DOCUMENTS[7])
        assert [hit["id"] for hit in PLAID(tmp_path, device="cpu")(DOCUMENTS[0])[0]] == ["new"]
        shutil.rmtree(pylate_folder / "checkmill")
    assert their_files(pylate_folder) == before


def test_an_index_of_the_stanford_back_end_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "centroids.pt").write_bytes(b"PK")
    with pytest.raises(ValueError, match="Stanford"):
        PLAID(tmp_path, ".", device="cpu")
    index = PLAID(tmp_path, ".", override=True, device="cpu").add_documents("a", DOCUMENTS[0])
    assert index(DOCUMENTS[0])[0][0]["id"] == "a"


def test_create_needs_no_import_and_a_failed_one_hides_nothing(folder, index):
    with pytest.raises(ValueError, match=r"finite|NaN"):
        index.create(DOCUMENTS * np.nan)
    assert labels_of(index) == [0, 1, 2]
    write_rows(folder, [0, 1])
    with pytest.raises(DamagedFileError, match="has 2 rows"):
        index.search(DOCUMENTS)
    assert not list(folder.glob(".*"))
    assert labels_of(index.create(DOCUMENTS[8:9], metadata=[{"label": 8}])) == [8]


def test_their_later_changes_are_followed_while_we_have_made_none(folder, index):
    other = FastPlaid(folder, "cpu")
    assert labels_of(index) == labels_of(other) == [0, 1, 2]
    write_index(folder, [0, 1, 7])  # The files keep their sizes.
    assert labels_of(index) == labels_of(other) == [0, 1, 7]
    assert not list(folder.glob(".*"))


def test_changes_on_both_sides_are_refused_and_both_are_kept(folder, index):
    index.delete([0])
    write_index(folder, [5, 6])
    for call in lambda: index.search(DOCUMENTS), lambda: filtering.get(folder):
        with pytest.raises(FileChangedError, match="move that collection away"):
            call()
    (folder / "checkmill").rename(folder.with_name("ours"))
    assert labels_of(index) == [5, 6]
    assert labels_of(FastPlaid(folder.with_name("ours"), "cpu")) == [1, 2]


def test_new_rows_of_theirs_do_not_replace_the_only_copy_of_the_vectors(folder, index):
    assert labels_of(index) == [0, 1, 2]
    for path in folder.glob("*.npy"):
        path.unlink()
    write_rows(folder, [9])
    with pytest.raises(FileChangedError, match=r"metadata\.db"):
        filtering.get(folder)
    (folder / "metadata.db").unlink()
    assert labels_of(index) == [0, 1, 2]


def test_a_copy_of_the_folder_is_not_a_change(folder, index):
    index.delete([0]).close()
    copy = shutil.copytree(folder, folder.with_name("copy"), copy_function=shutil.copy)
    assert labels_of(FastPlaid(copy, "cpu")) == [1, 2]


def test_their_freeze_stays_in_force(folder, index):
    settings = json.loads((folder / "metadata.json").read_text()) | {"frozen": True}
    (folder / "metadata.json").write_text(json.dumps(settings))
    with pytest.raises(RuntimeError, match="frozen"):
        index.delete([0])
    assert labels_of(index.unfreeze().delete([0])) == [1, 2]


@pytest.mark.parametrize("first_call", ["filtering", "create"])
def test_their_rows_without_an_index_wait_for_vectors(tmp_path, first_call):
    write_rows(tmp_path, [4, 5])
    if first_call == "filtering":
        assert filtering.where(tmp_path, "label = 5") == [1]
    assert labels_of(FastPlaid(tmp_path, "cpu").create(DOCUMENTS[4:6])) == [4, 5]


def test_a_collection_is_used_where_it_is(tmp_path):
    collection = plaid.Collection(tmp_path, device="cpu")
    collection.add(["x", "y"], DOCUMENTS[:2], [{"label": 0}, {"label": 1}])
    assert labels_of(FastPlaid(tmp_path, "cpu").delete([0])) == [1]
    assert PLAID(tmp_path, ".", device="cpu")(DOCUMENTS[0])[0][0]["id"] == "y"
    assert collection.ids() == ["y"]


def test_an_import_waits_for_their_writer_and_clears_what_a_killed_one_left(folder, index):
    (folder / ".checkmill.new").mkdir()
    (folder / ".checkmill.new/collection.sqlite").write_text("half")
    with ThreadPoolExecutor(1) as pool, open(folder / "plaid.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        labels = pool.submit(labels_of, index)
        write_index(folder, [3, 4])
        assert not (folder / "checkmill").exists()
    assert labels.result() == [3, 4]


ADDS_ONE = """
import sys, numpy as np
from checkmill.compat import FastPlaid
print(flush=True)
sys.stdin.read()
FastPlaid(sys.argv[1], "cpu").update(np.eye(32), [{"label": int(sys.argv[2])}])
"""


def test_processes_that_start_together_import_once(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = [
        subprocess.Popen([sys.executable, "-c", ADDS_ONE, folder, n], **pipes) for n in "789"
    ]
    for worker in workers:
        with worker.stdout:
            worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait(60) for worker in workers] == [0, 0, 0]
    assert sorted(row["label"] for row in filtering.get(folder)) == [0, 1, 2, 7, 8, 9]
