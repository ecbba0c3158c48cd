"""Tests `ergo mine` against pools and nodes that half work."""

import itertools

import pytest
from ergo_servers import ADDRESS, Job, Node, Pool, notice
from loopback import Miner, instead, mine, wait_until


@pytest.fixture
def pools():
    with Pool().running() as first, Pool().running() as second:
        second.prefix = "99"
        yield first, second
    assert first.bad_shares == second.bad_shares == []


def refusing(error):
    return lambda request: [{"id": request["id"], "result": None, "error": error}]


@pytest.mark.parametrize("error", [[25, "Not subscribed"], [-1, "No"], [21, "Stale"]], ids=str)
def test_a_pool_that_refuses_every_share_gets_a_new_login_and_is_then_left(checkmill, pools, error):
    pool, backup = pools
    pool.submit = refusing(error)
    with Miner(checkmill, *pool.command("--pool", backup.url)) as miner:
        assert miner.awaits("server_error", count=2)["retry_seconds"] > 100
        miner.awaits("accepted", count=len(miner.named("accepted")) + 3)
    assert pool.connections == 2


def test_a_pool_that_was_left_is_used_again_if_no_other_works(checkmill, pools):
    pool, backup = pools
    pool.submit, backup.is_up = refusing([25, "Not subscribed"]), False
    with Miner(checkmill, *pool.command("--pool", backup.url, "--solutions", 1)) as miner:
        miner.awaits("server_error", "forgotten", count=2)
        del pool.submit
        miner.end()


def test_a_login_that_has_worked_is_tried_again(checkmill, pools):
    pool, _ = pools

    def refuse_once(request):
        del pool.authorize
        return refusing([24, "Authorization failed"])(request)

    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("accepted")
        pool.authorize = refuse_once
        pool.hang_up()
        miner.awaits("server_error", "refused the login")
        miner.awaits("connected", count=2)


def test_a_job_whose_table_cannot_fit_fails_only_its_pool(checkmill, pools):
    if checkmill.json("devices")["devices"][0]["memory"] > 2**35:
        pytest.skip("the largest table may fit")
    pool, backup = pools
    pool.job, backup.job = Job(height=2**31), Job(height=1, tries=2**60)
    words = "ergo", "mine", "--state", "state", "--threads", 1, "-u", ADDRESS
    with Miner(checkmill, *words, "-o", pool.url, "-o", backup.url) as miner:
        miner.awaits("server_error", "63.9 GiB, which fits on no device")
        assert miner.awaits("connected", count=2)["server"] == backup.url
        assert not miner.named("device_failed")


def test_a_spent_range_brings_a_new_prefix(checkmill):
    class Counting(Pool):
        def subscribe(self, request):
            self.prefix = f"{self.connections:014x}"
            return super().subscribe(request)

    with Counting().running() as pool:
        pool.job = Job(tries=32)
        with Miner(checkmill, *pool.command()) as miner:
            wait_until(lambda: pool.connections >= 3)
            assert not miner.named("stale") + miner.named("server_error")
    nonces = (f"{prefix:014x}{last:02x}" for prefix in (1, 2) for last in range(256))
    winners = [("0", nonce) for nonce in nonces if pool.job.is_won_by(nonce)]
    assert (pool.shares[: len(winners)], pool.bad_shares) == (winners, [])


def test_refusals_are_counted_across_new_prefixes(checkmill, pools):
    """Each prefix has one winner, so no connection alone reaches the limit."""
    pool, _ = pools
    pool.job = Job(tries=256)

    def has_one_winner(prefix):
        return sum(pool.job.is_won_by(f"{prefix}{last:02x}") for last in range(256)) == 1

    def subscribe(request, usual=pool.subscribe):
        pool.prefix = next(prefixes)
        return usual(request)

    prefixes = filter(has_one_winner, (f"{number:014x}" for number in itertools.count()))
    pool.subscribe, pool.submit = subscribe, refusing([23, "Low difficulty"])
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("server_error", "refuses share after share")


def test_a_pool_that_alternates_spent_prefixes_is_not_asked_again_and_again(checkmill):
    class Alternating(Pool):
        def subscribe(self, request):
            self.prefix = f"{self.connections % 2:014x}"
            return super().subscribe(request)

    with Alternating().running() as pool, Miner(checkmill, *pool.command()) as miner:
        miner.awaits("warning", "the devices are idle")
        assert pool.connections == 3


def test_a_reconnect_is_followed_only_to_the_same_host(checkmill, pools):
    pool, other = pools
    port = other.url.rsplit(":", 1)[1]
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("accepted")
        pool.send(notice("client.reconnect", "localhost", int(port), 0))
        miner.awaits("warning", f"'localhost', port {port}, which is not followed")
        assert other.connections == 0
        pool.send(notice("client.reconnect", "127.0.0.1", port, 0))
        wait_until(lambda: other.shares)
        other.hang_up()
        wait_until(lambda: pool.connections == 2)


def test_a_ping_is_answered_and_an_unused_difficulty_is_explained_once(checkmill, pools):
    pool, _ = pools
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("accepted")
        pool.send(*[notice("mining.set_difficulty", 32)] * 2, {"id": 77, "method": "mining.ping"})
        wait_until(lambda: {"id": 77, "result": "pong", "error": None} in pool.heard)
        assert len(miner.stop().named("warning", "--multiply-target")) == 1


def test_a_stale_share_is_known_by_its_words(checkmill, pools):
    pool, _ = pools
    pool.submit = refusing([-1, "Job not found"])
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("stale", "Job not found")
        assert not miner.named("rejected")


def test_a_pool_that_pays_for_a_job_after_its_end_is_sent_those_shares(checkmill, pools):
    pool, _ = pools
    asked, pool.submit = [], lambda request: asked.append(request) or []
    pool.job = Job(tries=200)
    with Miner(checkmill, *pool.command()) as miner:
        wait_until(lambda: len(asked) == 32)
        del pool.submit
        pool.send(
            pool.notify(Job("1", tries=200)), *({"id": r["id"], "result": True} for r in asked)
        )
        wait_until(lambda: any(name == "1" for name, _ in pool.shares))
        assert not miner.named("stale", "job ended")


def test_the_watchdog_warns_and_then_reconnects(checkmill, pools):
    """The pool answers shares in pairs, and accepts one of eight, so no other limit is reached."""
    pool, _ = pools

    def pay_for_few(request):
        asked.append(request["id"])
        if len(asked) % 2:
            return []
        return [
            {"id": asked[-2], "result": False},
            {"id": asked[-1], "result": len(asked) % 8 == 0},
        ]

    asked, pool.submit, pool.job = [], pay_for_few, Job(tries=200)
    with Miner(checkmill, *pool.command("--timeout", 0.2)) as miner:
        miner.awaits("server_error", "credits far less")
    periods = miner.named("watchdog")
    assert not periods[0]["reconnects"]
    assert any(period["reconnects"] for period in periods)
    assert all(period["accepted"] < period["expected"] / 5 for period in periods)
    assert sum(period["accepted"] for period in periods) > 0


def test_a_block_that_the_node_was_too_busy_for_is_sent_again(checkmill):
    with Node().running() as node:
        node.once("solution", instead(500, {"error": 500, "detail": "Ask timed out on [Actor]"}))
        assert not mine(checkmill, *node.command("--solutions", 1)).named("rejected")
    assert node.requests.count("solution") == 2


def test_a_node_that_takes_no_blocks_stops_the_miner_and_the_block_is_kept(checkmill):
    with Node().running() as node:
        node.once("solution", instead(500, {"detail": "External miner support is inactive"}))
        assert "useExternalMiner" in mine(checkmill, *node.command(), status=3).errors
        (block,) = mine(checkmill, *node.command("--solutions", 1)).named("accepted")
    assert "device" not in block


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (instead(404, b"The requested resource could not be found."), "mining = true"),
        (instead(200, {"msg": "00" * 32, "b": 1, "height": 5}), "stratum proxy"),
        (instead(403, {"error": 403, "reason": "bad key sesame"}), "'bad key [hidden]'"),
    ],
)
def test_a_nodes_fault_is_explained_and_is_not_the_end(checkmill, mishap, words):
    with Node().running() as node:
        node.once("candidate", lambda usual: usual(), mishap)
        command = node.command("--solutions", 2, "--api-key", "sesame", "--log-protocol")
        miner = mine(checkmill, *command)
    assert words in miner.errors
    assert "sesame" not in str(miner.events)
