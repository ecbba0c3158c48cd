"""Tests `webcash mine` against a server that half works, and on a disk that stalls."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
from loopback import STATUS_PORT, Miner, instead, lose_reply, lose_request, mine, wait_until
from webcash_server import WebcashServer


@pytest.fixture
def server():
    with WebcashServer().running() as running:
        yield running


def break_health_checks(server):
    server.health_check = lambda body: (500, {"error": "sql error"})


def spoil_first(server, route, reply):
    """Gives this reply to the first request to a route, and to every repeat of it."""
    usual, bodies = getattr(server, route), []

    def answer(body):
        bodies.append(body)
        return reply if body == bodies[0] else usual(body)

    setattr(server, route, answer)


def test_a_replacement_proves_a_report_when_no_health_check_can(checkmill, server):
    break_health_checks(server)
    server.once("mining_report", lose_reply)
    mine(checkmill, *server.command("--solutions", 2))
    assert len(server.reports) == 2
    server.check_all_are_private(checkmill)


@pytest.mark.parametrize(("route", "reply"), [("mining_report", (500, b"<html>")), ("replace", ())])
def test_one_find_does_not_hold_up_the_others(checkmill, server, route, reply):
    spoil_first(server, route, reply)
    break_health_checks(server)
    with Miner(checkmill, *server.command("--timeout", 0.1)) as miner:
        miner.awaits("set_aside", "find 1 ")
        miner.awaits("replaced", count=3)
        assert miner.stop(3 if route == "replace" else None).named("postponed", "find 1 ")
    held = server.export(checkmill, "--unsettled")
    server.check_nothing_is_lost([code for code in held if server.is_live(code)])


def leave_unanswered_finds(checkmill, server):
    """Leaves finds that count as sent but never reached the server, and returns their preimages."""
    server.once("mining_report", *[lose_request] * 999)
    with Miner(checkmill, *server.command()) as miner:
        wait_until(lambda: sum(event["count"] for event in miner.named("found")) >= 6)
    with (
        closing(sqlite3.connect(checkmill.folder / "state" / "webcash.sqlite")) as journal,
        journal,
    ):
        journal.execute("DELETE FROM finds WHERE id > 6")
        journal.execute("UPDATE finds SET state = 'sent', was_sent = 1")
        return {preimage for (preimage,) in journal.execute("SELECT preimage FROM finds")}


def test_stale_unanswered_finds_make_way_and_are_closed_without_a_health_check(checkmill, server):
    def note(body, usual=server.mining_report):
        reported.add(body["preimage"])
        return usual(body)

    old, reported = leave_unanswered_finds(checkmill, server), set()
    break_health_checks(server)
    server.mishaps["mining_report"], server.mining_report, server.difficulty = [], note, 17
    with Miner(checkmill, *server.command("--timeout", 0.1)) as miner:
        miner.awaits("stale", "refuses to replace", count=len(old))
        miner.stop(None)
    assert miner.named("replaced")
    assert not old & reported
    until_aside = miner.events[: miner.events.index(miner.named("set_aside")[len(old) - 1])]
    assert sum("reporting find" in event["message"] for event in until_aside) == 1
    assert len(server.export(checkmill, "--unsettled")) >= len(server.reports) + 2 * len(old)


def test_a_stale_find_stays_open_while_every_replacement_fails(checkmill, server):
    def rise(usual):
        usual()
        server.difficulty = 60
        return ()

    break_health_checks(server)
    server.once("mining_report", rise)
    server.replace = server.health_check
    with Miner(checkmill, *server.command("--timeout", 0.05)) as miner:
        miner.awaits("server_error", "find 1: it is stale", count=12)
        del server.replace
        miner.awaits("replaced", "find 1 ")


def test_a_lost_reply_to_a_replacement_names_the_way_to_the_coin(checkmill, server):
    break_health_checks(server)
    server.once("replace", lose_reply)
    with Miner(checkmill, *server.command("--timeout", 0.2)) as miner:
        miner.awaits("server_error", "replacing")
        assert "export --unsettled" in miner.stop(3).errors
    held = server.export(checkmill, "--unsettled")
    server.check_nothing_is_lost([code for code in held if server.is_live(code)])


@pytest.mark.parametrize(
    ("route", "wrong"),
    [
        ("mining_report", {"difficulty_target": 60}),
        ("target", {"difficulty_target_bits": 60}),
        ("target", {"mining_amount": "100"}),
    ],
)
def test_one_wrong_target_voids_nothing(checkmill, server, route, wrong):
    """The finds of an earlier run wait when the wrong reply comes."""
    old = leave_unanswered_finds(checkmill, server)
    with (
        closing(sqlite3.connect(checkmill.folder / "state" / "webcash.sqlite")) as journal,
        journal,
    ):
        journal.execute("UPDATE finds SET state = 'found', was_sent = 0")
    server.mishaps.clear()
    server.once(route, lambda usual: (200, usual()[1] | wrong))
    miner = mine(checkmill, *server.command("--solutions", len(old)))
    assert len(miner.named("job")) > 1
    assert [event["find"] for event in miner.named("replaced")] == [1, 2, 3, 4, 5, 6]


def test_a_refusal_in_html_is_believed_in_the_end(checkmill, server):
    spoil_first(server, "mining_report", (500, b"<html>"))
    with Miner(checkmill, *server.command("--timeout", 0.1)) as miner:
        assert miner.awaits("rejected", "status 500")["find"] == 1


@pytest.mark.parametrize("wrong_reply", [0, 1])
def test_one_wrong_date_voids_nothing(checkmill, server, wrong_reply):
    def wrong_date(usual):
        body = json.dumps(usual()[1]).encode()
        return [b"HTTP/1.0 200 OK\r\nDate: Thu, 01 Jan 2004 00:00:00 GMT\r\n\r\n" + body]

    server.once("target", *[lambda usual: usual()] * wrong_reply, wrong_date)
    with Miner(checkmill, *server.command("--timeout", 0.2)) as miner:
        wait_until(lambda: server.requests.count("target") >= wrong_reply + 2)
        miner.awaits("replaced", count=len(miner.named("replaced")) + 3)
        assert not miner.stop(None).named("stale") + miner.named("warning", "clock")
    assert "Bad timestamp" not in server.refusals


def test_retry_after_is_obeyed(checkmill, server):
    times = []

    def busy(usual):
        times.append(time.monotonic())
        return [b"HTTP/1.0 429 -\r\nRetry-After: 1\r\n\r\n"]

    server.once("mining_report", busy)
    server.once("health_check", lambda usual: times.append(time.monotonic()) or usual())
    mine(checkmill, *server.command("--solutions", 1))
    assert times[1] - times[0] >= 1


def test_a_server_that_wants_its_exact_difficulty_refuses_one_find(checkmill, server):
    def exactly(body, work, usual=server.fault_of):
        return usual(body, work) or (work["difficulty"] != server.difficulty and "Wrong difficulty")

    def fall(usual):
        wait_until(lambda: miners)[0].awaits("warning", "hashing waits")
        server.difficulty = 15
        return usual()

    miners, server.fault_of = [], exactly
    server.once("mining_report", fall)
    with Miner(checkmill, *server.command("--solutions", 2)) as miner:
        miners.append(miner)
        miner.end()
    assert server.refusals == ["Wrong difficulty"]


def test_hashing_goes_on_while_the_disk_stalls(checkmill, server, with_mishaps):
    checkmill.env = with_mishaps | {"MISHAP": "hold 1"}
    server.difficulty = 60
    with Miner(checkmill, *server.command(*STATUS_PORT, "--timeout", 0.2)) as miner:
        miner.awaits("job")
        (checkmill.folder / "hold").touch()
        server.difficulty = 18
        wait_until(lambda: (checkmill.folder / "state" / "webcash.sqlite-journal").exists())
        before = int(miner.status()["devices"][0]["hashes"])
        wait_until(
            lambda: (
                int(miner.status()["devices"][0]["hashes"]) > before
                or miner.named("warning", "hashing waits")
            )
        )
        assert not miner.named("found")
        (checkmill.folder / "hold").unlink()
        miner.awaits("replaced")


def test_the_status_has_the_balance_and_the_queue(checkmill, server):
    mine(checkmill, *server.command("--solutions", 2))
    server.once("mining_report", lambda usual: usual(), *[lose_request] * 999)
    with Miner(checkmill, *server.command(*STATUS_PORT)) as miner:
        miner.awaits("server_error")
        wait_until(lambda: miner.status()["queue"] >= 5)
        assert (miner.status()["balance"], miner.status()["unsettled"] > 0) == ("556.640625", True)
        assert miner.metrics()["checkmill_balance", "webcash"] == 3 * 185.546875


def test_the_protocol_log_has_no_secret(checkmill, server):
    server.once("replace", instead(200, {"status": "odd"}))
    mine(checkmill, *server.command("--solutions", 1, "--log-protocol", "--log-file", "log"))
    log = (checkmill.folder / "log").read_text()
    assert 'POST /api/v1/replace {"webcashes": ["e185.546875:secret:[hidden]"]' in log
    assert '"preimage": "[hidden]' in log
    assert not any(secret[:16] in log for secret in server.secrets)
