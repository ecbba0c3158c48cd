"""Gives each kind of change a mishap at each of its writes in turn, and checks what is left.

test_collection_mishaps.py runs this with tests/cli/mishaps.c preloaded, and names the plan.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from checkmill import CheckmillWarning, Context, plaid
from collection_data import check_folder, everything_in, plain_documents, random_documents

FOLDER, BEFORE = Path("c"), Path("before")
CPU = Context("cpu", threads=1)
rng = np.random.default_rng(1)
SHORT, LONG = random_documents(rng, [3, 0, 5]), plain_documents(rng, 4, 4100)


def open_collection(create=False):
    return plaid.Collection(FOLDER, 2, create=create, device=CPU)


# ---- The script. The first two changes make the collection, and the rest are given it. ----


def import_index(_):
    return plaid.Collection.from_index("index", FOLDER, device=CPU)


def create(_):
    return open_collection(create=True)


def add_raw(collection):
    collection.add(["a", "b", 7], SHORT, [{"tenant": 1}, None, {"tenant": 2}])


def merge_raw(collection):
    collection.add(["c"], [LONG[0, :300]])


def encode(collection):
    collection.add(range(4), LONG)


def upsert(collection):
    collection.upsert(["a", 0, "d"], SHORT[::-1], [{"tenant": 3}] * 3)


def delete_and_merge(collection):
    collection.delete([1, 2])


def update(collection):
    with collection.transaction(write=True) as transaction:
        transaction.update_metadata([7, 3], [{"year": 1}, {"tenant": 4}])
        transaction.delete([0])
        transaction.set_property("model", "new")


def compact(collection):
    collection.compact()


SCRIPT = import_index, create, add_raw, merge_raw, encode, upsert, delete_and_merge, update, compact
MAKERS = SCRIPT[:2]


# ---- Running a change ----


@contextmanager
def planned(plan):
    os.environ["MISHAP"] = plan
    try:
        yield
    finally:
        del os.environ["MISHAP"]
        os.fsync(sys.stdin.fileno())  # A call without a plan starts the count again.


def restore():
    for folder in FOLDER, *Path().glob(".*"):
        shutil.rmtree(folder, ignore_errors=True)
    if BEFORE.exists():
        shutil.copytree(BEFORE, FOLDER, copy_function=shutil.copyfile)


def read_state():
    """Returns None if there is no collection."""
    try:
        with open_collection() as collection:
            collection.verify()
            return everything_in(collection)
    except FileNotFoundError:
        return None


def run_in_child(change, plan, closes=True):
    """Returns whether the change was confirmed, and whether the child was then or before killed."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            collection = None if change in MAKERS else open_collection()
            os.environ["MISHAP"] = plan
            made = change(collection)
            os.write(writer, b"!")
            if closes:
                (made if change in MAKERS else collection).close()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    is_confirmed = os.read(reader, 1) == b"!"
    os.close(reader)
    return is_confirmed, status != 0


def check_next_writer(collection):
    collection.set_property("next", "writer")
    check_folder(collection, FOLDER)


def try_kill(change, number, before, after):
    """Returns whether there was such a step."""
    is_confirmed, was_killed = run_in_child(change, f"stop {number}")
    state = read_state()
    assert state == after or (state == before and not is_confirmed)
    with change(None) if state is None else open_collection() as collection:
        check_next_writer(collection)
    # An import that is killed after its rename leaves only an empty file, which was its lock.
    assert [path.name for path in Path().glob(".*/*")] in ([], [] if state is None else ["lock"])
    return was_killed


def try_full_disk(change, plan, before, after):
    """Returns whether the change failed."""
    collection, failure = None if change in MAKERS else open_collection(), None
    with warnings.catch_warnings(record=True) as caught, planned(plan):
        warnings.simplefilter("always", CheckmillWarning)
        try:
            made = change(collection)
        except OSError as error:
            failure = error.errno, str(error)
    assert all("No space left" in str(warning.message) for warning in caught), caught
    if failure:
        assert failure[0] == errno.ENOSPC, failure
        assert "No space left" in failure[1]
        assert not list(Path().glob(".*"))
        if change not in MAKERS:
            assert everything_in(collection) == before
        # A new collection may be whole, if what failed was its last sync or its opening.
        made = open_collection() if change in MAKERS and read_state() else change(collection)
    with made if change in MAKERS else collection as collection:
        assert everything_in(collection) == after
        check_next_writer(collection)
        collection.verify()
    return failure is not None


def try_each_step(change, kind, before, after, steps):
    mishaps = 0
    for number in range(1, steps + 1) if kind != "stop" else itertools.count(1):
        restore()
        try:
            if kind != "stop":
                mishaps += try_full_disk(change, f"{kind} {number}", before, after)
            elif try_kill(change, number, before, after):
                mishaps += 1
            else:
                break
        except BaseException:
            print(f"{change.__name__} with {kind} {number}", file=sys.stderr)
            raise
    print(change.__name__, mishaps)


def list_calls(change):
    """Makes the change, and returns its calls. It is left in the log, as by a killed writer."""
    restore()
    sys.stdout.flush()
    stdout = os.dup(1)
    with open("calls", "w+") as calls:
        os.dup2(calls.fileno(), 1)
        run_in_child(change, "list", closes=False)
        os.dup2(stdout, 1)
        os.close(stdout)
        calls.seek(0)
        return calls.read()


def main(kind):
    plaid.build_index("index", SHORT, device=CPU).close()
    before = None
    for change in SCRIPT:
        calls = list_calls(change)
        shutil.copytree(FOLDER, "after")
        after = read_state()
        assert (after == before) == (change is compact)
        if kind == "list":
            print(f"== {change.__name__}\n{calls}", end="")
        else:
            try_each_step(change, kind, before, after, calls.count("\n"))
        shutil.rmtree(BEFORE, ignore_errors=True)
        if change is import_index:
            shutil.rmtree("after")
        else:
            before = after
            os.rename("after", BEFORE)


if __name__ == "__main__":
    main(sys.argv[1])
