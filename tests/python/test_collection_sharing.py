"""Threads and processes share a collection, and each reader sees only whole changes."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checkmill import plaid

AXES = np.eye(8, dtype="f4")

# `start` forks a child that runs a function, and `finish` asserts that all of those succeeded.
PRELUDE = """
        import contextlib, os, select, threading, traceback, warnings
        import numpy as np, pytest
        from checkmill import plaid
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        AXES = np.eye(8, dtype="f4")
        def start(work, *arguments):
            if child := os.fork():
                return child
            try:
                work(*arguments)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        def finish(*children):
            assert [os.waitpid(child, 0)[1] for child in children] == [0] * len(children)
"""


def test_readers_beside_a_writer_that_merges_see_whole_changes(python):
    """Each change replaces three documents, whose vectors and metadata all tell its number."""
    script = """
        CHANGES = 80
        def change(collection, number):
            length = 6000 if number % 8 == 7 else 2
            documents = [np.tile(AXES[number % 8], (length, 1))] * 3
            with collection.transaction(write=True) as writing:
                writing.delete(["a"])
                writing.upsert([*"abc"], documents, [{"change": number}] * 3)
                writing.add([number], [AXES[:1]])
        def read(collection, reopens):
            seen, number = set(), 0
            while number < CHANGES:
                collection = plaid.Collection("c") if reopens else collection
                with collection.transaction() as reading:
                    number = len(reading) - 4
                    assert number >= max(seen, default=0)
                    where = {"where": "change = ?", "parameters": [number]}
                    hits = reading.search(AXES[None, number % 8], **where)
                    assert sorted(hit.id for hit in hits if hit.score > 0.99) == [*"abc"]
                seen.add(number)
                if reopens:
                    collection.verify()
                os.write(has_read, b"!")
        collection = plaid.Collection("c")
        change(collection, 0)
        reads, has_read = os.pipe()
        children = [start(read, collection, reopens) for reopens in (False, True)]
        threads = [threading.Thread(target=read, args=(collection, i)) for i in (False, True)]
        for thread in threads:
            thread.start()
        for number in range(1, CHANGES + 1):
            assert select.select([reads], [], [], 60)[0]  # Some reader has made another pass.
            os.read(reads, 1 << 16)
            change(collection, number)
            if number % 20 == 10:
                collection.compact()
        for thread in threads:
            thread.join()
        finish(*children)
        print(len(collection))
    """
    assert python(PRELUDE + script) == "84\n"


def test_processes_that_create_and_write_at_once_lose_nothing(python):
    script = """
        def write(folder, name, gate):
            os.read(gate, 1)
            collection = plaid.Collection(folder)
            for _ in range(3):
                with collection.transaction(write=True) as writing:
                    writing.add([len(writing)], [AXES], [{name: 1}])
        for folder in range(6):
            gate, opener = os.pipe()
            children = [start(write, f"{folder}/new/c", name, gate) for name in "abc"]
            os.write(opener, b"!!!")
            finish(*children)
            with plaid.Collection(f"{folder}/new/c") as collection:
                collection.verify()
                print(collection.ids("coalesce(a, b, c)") == list(range(9)))
    """
    assert python(PRELUDE + script) == "True\n" * 6


def test_a_child_has_locks_of_its_own(python):
    """If the child held none, its parent would take itself for the last user, and empty the log."""
    script = """
        collection = plaid.Collection("c")
        collection.add(["parent"], [AXES])
        (has_written, tell_parent), (has_closed, tell_child) = os.pipe(), os.pipe()
        def write():
            collection.add(["first"], [AXES])
            os.write(tell_parent, b"!")
            os.read(has_closed, 1)
            collection.add(["second"], [AXES])
        child = start(write)
        os.close(tell_parent)
        os.read(has_written, 1)
        collection.close()
        assert os.path.getsize("c/collection.sqlite-wal") > 0
        os.write(tell_child, b"!")
        finish(child)
        print(*plaid.Collection("c").ids())
    """
    assert python(PRELUDE + script) == "parent first second\n"


def test_a_child_leaves_its_parents_transaction_alone(python):
    script = """
        collection = plaid.Collection("c")
        with contextlib.suppress(ZeroDivisionError), collection.transaction(write=True) as writing:
            writing.add(["abandoned"], [AXES])
            if child := os.fork():
                finish(child)
                assert len(writing.get(["abandoned"])[0]) == 8
                1 / 0
            with pytest.raises(ValueError, match="has ended"):
                writing.ids()
            with pytest.raises(RuntimeError, match="spawn"):
                collection.ids()
        if child == 0:
            os._exit(0)
        print(collection.ids())
    """
    assert python(PRELUDE + script) == "[]\n"


def test_a_pickled_collection_opens_the_same_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    collection = plaid.Collection("c ?%#\n")
    monkeypatch.chdir("/")
    pickle.loads(pickle.dumps(collection)).add(["a"], [AXES])
    assert collection.ids() == ["a"]


def test_a_transaction_sees_one_moment_even_after_its_files_are_deleted(tmp_path):
    collection = plaid.Collection(tmp_path)
    collection.add(["a"], [AXES], [{"year": 1}])
    with collection.transaction() as reading:
        collection.clear()
        collection.add(["b"], [np.eye(16)], [{"other": 1}])
        collection.compact()
        collection.close()
        assert reading.search(AXES, where="year = 1") == [("a", 8)]
        with pytest.raises(ValueError, match="only reads"):
            reading.delete(["a"])
    with pytest.raises(ValueError, match="has ended"):
        reading.ids()


def test_a_wait_for_a_writer_can_be_cancelled_and_otherwise_ends_with_it(tmp_path):
    collection, is_waiting = plaid.Collection(tmp_path), threading.Event()

    def cancel(progress):
        if progress.stage == "waiting for another writer":
            raise KeyboardInterrupt

    def tell(progress):
        if progress.stage == "waiting for another writer":
            is_waiting.set()

    with ThreadPoolExecutor() as pool:
        with collection.transaction(write=True) as writing:
            writing.add(["first"], [AXES])
            cancelled = pool.submit(collection.add, ["cancelled"], [AXES], progress=cancel)
            assert isinstance(cancelled.exception(60), KeyboardInterrupt)
            patient = pool.submit(collection.add, ["second"], [AXES], progress=tell)
            assert is_waiting.wait(60)
            assert pool.submit(collection.ids).result(60) == []
        patient.result(60)
    assert collection.ids() == ["first", "second"]


def test_a_thread_never_waits_for_itself(tmp_path):
    collection, other = plaid.Collection(tmp_path), plaid.Collection(tmp_path / ".")
    block = collection.transaction(write=True)
    block.__enter__().add(["a"], [AXES])
    for change in other.compact, other.clear, collection.clear:
        with pytest.raises(RuntimeError, match="wait for itself"):
            change()
    with ThreadPoolExecutor() as pool:
        pool.submit(block.__exit__, None, None, None).result(60)
    collection.add(["b"], [AXES], ({"deleted": other.delete(["a"])} for _ in "b"))
    assert collection.ids("deleted = 1") == ["b"]
