"""What a release stored opens in every later one. The files of format*/ must never be made again.

Their coins came from the tests' own server, and are worth nothing.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from checkmill import plaid
from ergo_servers import Job, Pool
from loopback import Miner, mine, wait_until
from webcash_server import WebcashServer, coin

STORED = Path(__file__).with_name("format1")
CONTENTS = json.loads((STORED / "contents.json").read_text())


@pytest.fixture(autouse=True)
def state(checkmill):
    return shutil.copytree(STORED, checkmill.folder / "state")


def test_a_webcash_journal_keeps_its_coins_and_its_unfinished_work(checkmill, state):
    settled, revealed, replacement = CONTENTS["webcash"].values()
    with WebcashServer().running() as server:
        assert server.export(checkmill) == [*settled, revealed]
        with closing(sqlite3.connect(state / "webcash.sqlite")) as journal, journal:
            journal.execute("UPDATE server SET url = ?", [server.url])  # its port differs each time
        server.live |= dict(map(coin, [*settled, revealed]))
        mine(checkmill, *server.command("--solutions", 1))
        assert server.export(checkmill, "--server", server.url) == [*settled, replacement]


@pytest.mark.parametrize(("keeps_journal", "shares"), [(True, 0), (False, 8)])
def test_an_ergo_journal_still_knows_what_was_sent(checkmill, state, keeps_journal, shares):
    if not keeps_journal:
        (state / "ergo.sqlite").unlink()
    pool = Pool()
    pool.prefix, pool.job = "27ae27ae27ae01", Job(tries=40)
    with pool.running(), Miner(checkmill, *pool.command()) as miner:
        miner.awaits("warning", "got the same prefix")
        # Shares go out in order, so one for a later job shows that no more are on their way.
        pool.send(pool.notify(Job("later", tries=40), clean=False))
        wait_until(lambda: "later" in dict(pool.shares))
    assert [job for job, _ in pool.shares].count("0") == shares


def test_an_index_gives_the_same_hits(checkmill, state):
    query, hits = CONTENTS["index"].values()
    checkmill.save("q.npy", np.array(query))
    checkmill.save("n.npy", np.array([len(query)]))
    (found,) = checkmill.json("plaid", "search", "state/index", "q.npy", "--lengths", "n.npy")[
        "results"
    ]
    assert found == [pytest.approx(hit, rel=1e-5) for hit in hits]
    assert plaid.Index(state / "index").search(np.array(query)).ids.tolist() == [
        hit["id"] for hit in hits
    ]


def test_quin_records_show_and_run(checkmill):
    for shown, stored in zip(
        checkmill.json("quin", "show", "state/jobs.quin")["records"], CONTENTS["quin"], strict=True
    ):
        assert shown.items() >= stored.items()
    checkmill.save("y.f32", np.ones(7, np.float32).tobytes())
    checkmill.run("quin", "run", "state/jobs.quin", "--data", "y.f32", "--out", "done.quin")
    assert [r["result"] for r in checkmill.json("quin", "show", "done.quin")["records"]] == [3, 8]


def test_a_webcash_journal_of_format_2_keeps_its_coins(checkmill, state):
    stored = STORED.with_name("format2")
    shutil.copy(stored / "webcash.sqlite", state)
    codes = json.loads((stored / "contents.json").read_text())["webcash"]
    assert checkmill.json("webcash", "export", "--state", state)["codes"] == codes


def test_a_collection_opens_whole_and_takes_changes(tmp_path):
    """It has two encoded segments with different buckets, a raw one, and deletions in both."""
    stored = STORED.with_name("collection1")
    contents = json.loads((stored / "contents.json").read_text())
    metadata = {each["id"]: each["metadata"] for each in contents["documents"]}
    vectors = {each["id"]: np.reshape(each["vectors"], (-1, 8)) for each in contents["documents"]}
    folder = shutil.copytree(stored / "collection", tmp_path / "c")
    collection, query = plaid.Collection(folder, create=False), np.eye(8)[:3]

    def check():
        collection.verify()
        ids = collection.ids()
        assert ids == list(metadata)
        assert collection.metadata(ids) == list(metadata.values())
        assert collection.get_property("model") == contents["model"]
        for id, rows in zip(ids, collection.get(ids), strict=True):
            assert rows == pytest.approx(vectors[id], abs=2e-6)
        scores = {id: (query @ vectors[id].T).max(1).sum() for id in ids if len(vectors[id])}
        assert dict(collection.search(query, top_k=99)) == pytest.approx(scores, abs=1e-4)
        hits = collection.search(query, where="tenant = ?", parameters=["ada"])
        assert {hit.id for hit in hits} == {id for id in ids if metadata[id].get("tenant") == "ada"}

    assert (collection.info().segments, collection.info().deleted) == (3, 2)
    check()
    collection.delete([0])
    del metadata[0]
    metadata["new"], vectors["new"] = {"tenant": "ada", "later": 1}, query
    collection.add(["new"], [query], [metadata["new"]])
    check()
    collection.compact()
    check()
    collection.add(["long"], [np.tile(query, (6000, 1))])
    collection.verify()
    assert collection.info().raw_tokens == 0
    assert collection.get(["0"])[0] == pytest.approx(vectors["0"], abs=2e-6)
