"""Puts each miner before a server that misbehaves at random, and then recovers.

CHECKMILL_SEED chooses the faults. With `TIMEOUT`, no pause of a miner's is longer than 20 s, and
work must be credited again within `RECOVERY_SECONDS`. `make test-full` has ten times the faults.
"""

import json
import os
import random
import sqlite3
import time
from contextlib import ExitStack, closing, suppress

import pytest
from ergo_servers import Node, Pool, notice
from loopback import BAD_REPLIES, Miner, instead, lose_reply, mine, wait_until
from subtensor_node import SubtensorNode
from test_bittensor_mine import NEVER, check_proof
from webcash_server import WebcashServer

TIMEOUT = "--timeout", 0.1
RECOVERY_SECONDS = 30
IS_FULL = bool(os.environ.get("CHECKMILL_FULL"))


@pytest.fixture
def chance():
    return random.Random(int(os.environ.get("CHECKMILL_SEED", "1")))


def shuffled(chance, faults):
    """Returns every fault five times in a random order, or half of them once in a quick run."""
    if IS_FULL:
        return chance.sample(faults * 5, len(faults) * 5)
    return chance.sample(faults, len(faults) // 2)


def late(usual):
    time.sleep(0.4)
    return usual()


def wrong_date(usual):
    status, body = usual()
    head = f"HTTP/1.0 {status} -\r\nDate: Thu, 01 Jan 2004 00:00:00 GMT\r\n\r\n".encode()
    return [head + (body if isinstance(body, bytes) else json.dumps(body).encode())]


WEB_FAULTS = [
    *(mishap for mishap, _ in BAD_REPLIES.values()),
    lose_reply,
    late,
    wrong_date,
    instead(500, b"<html>"),
    instead(500, {"error": "sql error"}),
    instead(400, {"error": "No"}),
    instead(200, {}),
    lambda usual: [b"HTTP/1.0 429 -\r\nRetry-After: 86400\r\n\r\n"],
]


def misbehave(server, chance, faults):
    """Has the faults answer most of the server's requests, and returns those that are left.

    Every third fault also answers the next three requests to its route.
    """
    left, honest = shuffled(chance, faults), server.reply

    def reply(path, body):
        route = server.route(path, body)
        with suppress(IndexError):
            if not server.mishaps.get(route) and chance.random() < 0.6:
                server.once(route, *[left.pop()] * (1 if len(left) % 3 else 4))
        return honest(path, body)

    server.reply = reply
    return left


def run_sql(checkmill, name, sql):
    with (
        closing(sqlite3.connect(checkmill.folder / "state" / f"{name}.sqlite")) as journal,
        journal,
    ):
        return journal.execute(sql).fetchall()


@pytest.fixture
def forgetful_journal(checkmill):
    """Makes an Ergo journal that keeps no find, since it would hide a nonce that is tried twice."""
    with Node().running() as node:
        mine(checkmill, *node.command("--solutions", 1))
    forget = "CREATE TRIGGER forget AFTER INSERT ON finds BEGIN DELETE FROM finds; END"
    run_sql(checkmill, "ergo", forget)


def check_no_nonce_repeats(miner):
    """Each find gets one verdict, whether or not it was sent."""
    verdicts = miner.named("accepted") + miner.named("rejected") + miner.named("stale")
    finds = [(event["height"], event["nonce"]) for event in verdicts]
    assert len(set(finds)) == len(finds)


def outlast(miner, left):
    """Waits until the server has used up its faults."""
    while count := len(left):
        wait_until(lambda count=count: len(left) < count or miner.process.poll() is not None)
        assert miner.process.poll() is None


def check_recovery(is_credited):
    recovered = time.monotonic()
    wait_until(is_credited)
    assert time.monotonic() - recovered < RECOVERY_SECONDS


def test_webcash(checkmill, chance):
    with WebcashServer().running() as server:
        with Miner(checkmill, *server.command(*TIMEOUT)) as miner:
            outlast(miner, misbehave(server, chance, WEB_FAULTS))
            before = len(miner.named("replaced"))
            check_recovery(lambda: len(miner.named("replaced")) >= before + 3)
            miner.stop(None)
        server.mishaps.clear()
        server.check_nothing_is_lost(server.export(checkmill, "--server", server.url))
        # No new work can be found now, so a second run only settles what the first left.
        server.difficulty = 60
        with Miner(checkmill, *server.command()) as miner:
            miner.awaits("job")
            wait_until(lambda: len(server.export(checkmill)) == len(server.reports))
            miner.stop()
        server.check_all_are_private(checkmill)
    finds = run_sql(checkmill, "webcash", "SELECT revealed_code, private_code FROM finds")
    assert len({code for find in finds for code in find}) == 2 * len(finds)


@pytest.mark.usefixtures("forgetful_journal")
def test_ergo_node(checkmill, chance):
    busy = instead(500, {"error": 500, "detail": "Ask timed out"})
    forbidden = instead(403, {"error": 403, "reason": "invalid.api-key"})
    with Node().running() as node, Miner(checkmill, *node.command(*TIMEOUT)) as miner:
        miner.awaits("accepted")
        # A refusal leaves the job as it was, so the miner has to go on with other nonces.
        node.once("solution", *[instead(400, {"error": 400, "detail": "No"})] * 3)
        miner.awaits("rejected", count=3)
        outlast(miner, misbehave(node, chance, [*WEB_FAULTS, busy, forbidden]))
        before = len(node.blocks)
        check_recovery(lambda: len(node.blocks) >= before + 2)
    check_no_nonce_repeats(miner)


def test_bittensor(checkmill, chance):
    with SubtensorNode().running() as node:
        node.storage["Difficulty"] = NEVER
        with Miner(checkmill, *node.command(*TIMEOUT)) as miner:
            miner.awaits("job")
            # Every request fails, so that the miner does not wait for its next poll in between.
            left = shuffled(chance, [*WEB_FAULTS[:8], *WEB_FAULTS[11:15]])
            node.mishaps["chain_getHeader"] = left
            outlast(miner, left)
            node.head, node.storage["Difficulty"] = node.head + 1, 3000
            check_recovery(lambda: miner.named("solution"))
            check_proof(checkmill, miner.end(), node, node.head)


class FicklePool(Pool):
    """A pool that has the next of its faults on each connection, until they run out."""

    def __init__(self, faults):
        super().__init__()
        self.faults, self.fault = faults, None

    def subscribe(self, request):
        self.fault = self.faults.pop() if self.faults else None
        self.prefix = f"{self.connections:014x}" if self.fault == "long prefix" else "27ae"
        return [] if self.fault == "silent" else super().subscribe(request)

    def authorize(self, request):
        if self.fault == "refused login":
            return [{"id": request["id"], "result": False, "error": [24, "Authorization failed"]}]
        return super().authorize(request)

    def submit(self, request):
        if isinstance(self.fault, int):
            return [{"id": request["id"], "result": None, "error": [self.fault, "No"]}]
        if self.fault == "hang-up":
            self.hang_up()
        replies = {
            "hang-up": [],
            "no verdict": [{"id": 5, "method": "mining.ping"}],
            "garbage": [b"<html>\n"],
            "reconnect": [notice("client.reconnect")],
        }
        return replies[self.fault] if self.fault in replies else super().submit(request)


@pytest.mark.parametrize("count", [1, 2] if IS_FULL else [2])
@pytest.mark.usefixtures("forgetful_journal")
def test_ergo_pools(checkmill, chance, count):
    faults = ["silent", "refused login", "long prefix", "hang-up", "no verdict", "garbage"]
    left = shuffled(chance, [*faults, "reconnect", 21, 23, 25])
    with ExitStack() as stack:
        pools = [stack.enter_context(FicklePool([]).running()) for _ in range(count)]
        more = [word for pool in pools[1:] for word in ("--pool", pool.url)]
        with Miner(checkmill, *pools[0].command(*more, *TIMEOUT)) as miner:
            miner.awaits("accepted")
            for pool in pools:
                pool.faults = left
            pools[0].hang_up()
            outlast(miner, left)
            wait_until(lambda: any(pool.fault is None and pool.socket for pool in pools))
            before = len(miner.named("accepted"))
            check_recovery(lambda: len(miner.named("accepted")) >= before + 10)
    check_no_nonce_repeats(miner)
