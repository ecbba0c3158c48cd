"""Writes that meet each other, searches, other processes, a full disk, and a kill."""

import http.client
import itertools
import json
import resource
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import numpy as np
import pytest
from running_server import as_rows, document, head, serving, serving_documents, wait_until


@contextmanager
def another_writer(server):
    """Holds the lock that a writer in another process would hold."""
    with closing(sqlite3.connect(server.folder / "docs" / "collection.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def start_in_order(server, pool, calls):
    """Starts each write once all those before it are in the server's queue."""
    futures = []
    for call in calls:
        futures.append(pool.submit(call))
        wait_until(lambda: server.metric("checkmill_writes_pending") == len(futures))
    return futures


def test_waiting_writes_share_a_commit_and_hold_up_no_search(checkmill):
    with serving_documents(checkmill, count=2) as server, ThreadPoolExecutor(8) as pool:
        commits = server.metric("checkmill_commits_total")
        narrow = [as_rows(document(0, width=8))]
        calls = [
            lambda: server.add([2]),
            lambda: server.add([3, 4]),
            lambda: server.add([5]),
            lambda: server.post("/update", 400, documents=narrow),
            lambda: server.delete("n % 2 = 1"),
            lambda: server.delete("n = (", status=400),
            lambda: server.add([7]),
        ]
        with another_writer(server):
            futures = start_in_order(server, pool, calls)
            assert server.search(1)["document_ids"] == [1, 0]
            assert not any(future.done() for future in futures)
        for future in futures:
            future.result()
        assert server.numbers() == [0, 2, 4, 7]
        assert server.metric("checkmill_commits_total") - commits <= 2


def test_requests_past_the_limit_get_503(checkmill):
    with serving_documents(checkmill, "--max-requests", 2) as server, ThreadPoolExecutor() as pool:
        with another_writer(server):
            futures = start_in_order(server, pool, [lambda: server.add([20])] * 2)
            assert server.status("GET", "/indices") == 503
            assert server.status("GET", "/health") == 200
        for future in futures:
            future.result()
        assert len(server.numbers()) == 14


def test_a_write_is_confirmed_even_if_memory_has_run_out_meanwhile(checkmill):
    options = "--max-body", "2M", "--max-request-memory", "3M"
    with (
        serving_documents(checkmill, *options) as server,
        ThreadPoolExecutor() as pool,
        ExitStack() as others,
    ):
        with another_writer(server):
            (write,) = start_in_order(server, pool, [lambda: server.add([20], tokens=3000)])
            for _ in range(30):
                others.enter_context(server.connect(head(200_000) + b" " * 150_000))
            wait_until(lambda: server.metric("checkmill_request_memory_bytes") > 3.5e6)
        write.result()


def test_a_deletion_that_waits_holds_up_no_other_index(checkmill):
    with serving_documents(checkmill) as server, ThreadPoolExecutor() as pool:
        with another_writer(server):
            (deletion,) = start_in_order(
                server, pool, [lambda: server.ask("DELETE", "/indices/docs")]
            )
            server.create("other")
            server.ask("DELETE", "/indices/other")
        deletion.result()


def test_a_search_sees_one_moment_and_a_kill_loses_nothing(checkmill):
    """The writers add enough tokens for centroids to be trained and segments to be merged."""
    added, deleted, tried, searches = set(), set(), set(), []
    numbers = itertools.count(12)

    def write(server):
        for number in numbers:
            server.add([number], tokens=200)
            added.add(number)
            if number % 3 == 0:
                tried.add(number)
                server.delete("n = ?", number)
                deleted.add(number)

    def search(server):
        while True:
            number = max(added.copy() - tried.copy(), default=0)
            hits = server.search(number, 3)
            assert [row["_subset_"] for row in hits["metadata"]] == hits["document_ids"]
            assert hits["metadata"][0]["n"] == number or number in tried
            searches.append(number)

    killed = threading.Event()

    def until_killed(work, server):
        with suppress(OSError, http.client.HTTPException):
            work(server)
        assert killed.is_set()

    with serving_documents(checkmill) as server, ThreadPoolExecutor(5) as pool:
        futures = [pool.submit(until_killed, work, server) for work in [write] * 3 + [search] * 2]
        try:
            wait_until(lambda: len(added) > 200 or any(future.done() for future in futures))
        finally:
            killed.set()
            server.kill()
        for future in futures:
            future.result()
    with serving(checkmill) as server:
        kept = server.numbers()
        assert server.ask("GET", "/indices/docs")["num_partitions"] > 1
    assert len(set(searches)) > 10
    assert len(kept) == len(set(kept))
    assert added - tried <= set(kept)
    assert deleted.isdisjoint(kept)
    assert checkmill.json("collection", "verify", "root/docs")["valid"]


def test_an_index_is_deleted_and_made_again_under_load(checkmill):
    with serving_documents(checkmill) as server, ThreadPoolExecutor(3) as pool:
        done = threading.Event()

        def keep_asking(path, key):
            statuses = set()
            while not done.is_set():
                body = {key: [as_rows(document(1))]}
                statuses.add(server.status("POST", "/indices/docs" + path, body))
            return statuses

        futures = [pool.submit(keep_asking, "/update", "documents") for _ in range(2)]
        futures.append(pool.submit(keep_asking, "/search", "queries"))
        try:
            for _ in range(15):
                server.ask("DELETE", "/indices/docs")
                server.create()
                server.add([0])
        finally:
            done.set()
        assert set().union(*(future.result() for future in futures)) <= {200, 202, 404}
    assert checkmill.json("collection", "verify", "root/docs")["valid"]


def add_by_command(checkmill, name, number):
    checkmill.run(
        *("collection", "add", "root/docs", checkmill.save("vectors.npy", document(number))),
        *("--lengths", checkmill.save("lengths.npy", np.array([4]))),
        *("--ids", checkmill.save("ids.txt", name.encode())),
        *("--metadata", checkmill.save("m.jsonl", json.dumps({"n": number, "by": name}).encode())),
    )


def test_the_command_uses_the_same_collections(checkmill):
    with serving(checkmill) as server:
        add_by_command(checkmill, "first", 1)
        assert server.search(text_query=["first"])["ids"] == ["first"]
        server.add([2])
        add_by_command(checkmill, "third", 3)
        checkmill.run("collection", "compact", "root/docs")
        assert server.search(text_query=["third"])["ids"] == server.search(3, 1)["ids"] == ["third"]
        assert checkmill.json("collection", "info", "root/docs")["documents"] == 3

        shutil.rmtree(server.folder / "docs")
        add_by_command(checkmill, "afresh", 4)
        server.add([5])
        assert server.numbers() == [4, 5]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_write_that_the_disk_refuses_is_not_acknowledged(checkmill):
    with serving_documents(checkmill) as server:
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100, limits[1]))
        reply = server.post("/update", 500, documents=[as_rows(document(20))])
        assert "too large" in reply["message"]
        assert server.search(3)["document_ids"][0] == 3
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        server.add([21])
        assert server.numbers() == [*range(12), 21]
    assert any(event["event"] == "error" for event in server.events)
