"""Tests `ergo mine` against a node on loopback."""

import sqlite3
from contextlib import closing

import pytest
from ergo_servers import Job, Node
from loopback import BAD_REPLIES, Miner, instead, lose_reply, lose_request, mine


@pytest.fixture
def node():
    with Node().running() as running:
        yield running
    assert running.bad_nonces == []


def test_one_nonce_is_sent_for_each_block(checkmill, node):
    mine(checkmill, *node.command("--solutions", 4, "--api-key", "sesame"))
    assert len(node.blocks) == 4
    assert node.headers["api_key"] == "sesame"


def test_rigs_start_apart(checkmill, node):
    for _ in range(2):
        mine(checkmill, *node.command("--solutions", 1))
    first, second = (int(nonce, 16) for nonce in node.blocks)
    assert abs(first - second) > 2**32


@pytest.mark.parametrize("mishap", [lose_request, instead(503, b"")])
def test_a_block_is_sent_again_until_the_node_answers(checkmill, node, mishap):
    sent = []
    node.reply = lambda path, body, usual=node.reply: (
        body and sent.append(body["n"]),
        usual(path, body),
    )[1]
    node.once("solution", mishap, mishap)
    mine(checkmill, *node.command("--solutions", 1))
    assert sent == node.blocks * 3


def test_a_block_that_was_taken_unanswered_is_not_sent_again(checkmill, node):
    node.once("solution", lose_reply)
    assert mine(checkmill, *node.command("--solutions", 1)).named("stale", "perhaps by taking it")
    assert len(node.blocks) == 2


def test_a_block_is_sent_while_no_candidate_can_be_had(checkmill, node):
    """A find takes half a second on average, in a slow build too, so the outage begins first."""
    bench = "bench", "ergo", "--device", "cpu", "--threads", 1, "--rows", 67, "--seconds", 0.1
    node.job = Job(tries=int(checkmill.json(*bench)["results"][-1]["rate"] / 2))
    node.once("candidate", lambda usual: usual(), *[instead(503, b"")] * 999)
    mine(checkmill, *node.command("--solutions", 1))
    assert len(node.blocks) == 1


def test_a_block_outlives_kill_9(checkmill, node):
    node.once("solution", *[lose_request] * 99)
    with Miner(checkmill, *node.command()) as miner:
        miner.awaits("server_error")
    node.mishaps.clear()
    first = mine(checkmill, *node.command("--solutions", 1)).named("accepted")[0]
    with closing(sqlite3.connect(checkmill.folder / "state" / "ergo.sqlite")) as journal:
        assert journal.execute("SELECT nonce, state FROM finds").fetchall() == [
            (first["nonce"], "accepted")
        ]


@pytest.mark.parametrize("status", [400, 500])
def test_a_refusal_is_followed_by_a_fresh_candidate(checkmill, node, status):
    def refuse(usual):
        node.job = Job("fresh")
        return status, {"error": status, "reason": "bad.request", "detail": "Too high"}

    node.once("solution", refuse)
    assert mine(checkmill, *node.command("--solutions", 1)).named("rejected", "'Too high'")


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        BAD_REPLIES["slow"],
        (instead(500, {"error": 500, "reason": "not ready", "detail": None}), "'not ready'"),
        (instead(200, {"msg": "00" * 32, "b": 1}), "no height"),
        (instead(200, {"msg": "00" * 32, "b": 1e70, "h": 1}), "no target"),
    ],
)
def test_a_bad_candidate_is_asked_for_again(checkmill, node, mishap, words):
    node.once("candidate", mishap)
    assert words in mine(checkmill, *node.command("--solutions", 1, "--timeout", 0.5)).errors


def test_a_wrong_key_ends_the_run(checkmill, node):
    node.once("candidate", instead(403, {"error": 403, "reason": "invalid.api-key"}))
    assert "--api-key" in mine(checkmill, *node.command(), status=3).errors
