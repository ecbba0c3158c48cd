"""Tests `webcash mine` and `webcash export` against a server on loopback."""

import re
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from loopback import (
    BAD_REPLIES,
    OK,
    Miner,
    closed_port,
    endless,
    instead,
    lose_reply,
    lose_request,
    make_certificate,
    mine,
    wait_until,
)
from webcash_server import WebcashServer


@pytest.fixture
def server():
    with WebcashServer().running() as running:
        yield running


def query(checkmill, sql):
    with (
        closing(sqlite3.connect(checkmill.folder / "state" / "webcash.sqlite")) as journal,
        journal,
    ):
        return journal.execute(sql).fetchall()


def hold(server, route):
    """Makes the next request to a route wait until the returned event is set."""
    release = threading.Event()
    server.once(route, lambda usual: release.wait(60) and usual())
    return release


def test_each_report_is_followed_by_its_replacement(checkmill, server):
    out, err = checkmill.run(*server.command("--solutions", 3), umask=0)
    assert server.requests == ["target"] + ["mining_report", "replace"] * 3
    server.check_all_are_private(checkmill)
    assert len(server.secrets) == 9
    assert not any(secret[:16] in out + err for secret in server.secrets)
    state = checkmill.folder / "state"
    assert not any(path.stat().st_mode & 0o077 for path in (state, *state.iterdir()))


@pytest.mark.parametrize(
    ("difficulty", "reward", "subsidy", "kept"),
    [
        (0, "0.00000001", "0", "e0.00000001"),
        (1, 200000, 10000, "e190000"),
        (9, 0.3, 2e-07, "e0.2999998"),
    ],
)
def test_amounts_are_exact(checkmill, server, difficulty, reward, subsidy, kept):
    server.difficulty, server.reward, server.subsidy = difficulty, str(reward), str(subsidy)
    amounts = {"mining_amount": reward, "mining_subsidy_amount": subsidy}
    server.once("target", instead(200, {"difficulty_target_bits": difficulty, **amounts}))
    mine(checkmill, *server.command("--solutions", 1))
    assert server.export(checkmill)[0].split(":")[0] == kept


def late_gateway_error(usual):
    usual()
    return 504, b"<html>"


def too_late(usual):
    time.sleep(1.3)
    return usual()


@pytest.mark.parametrize("route", ["mining_report", "replace"])
@pytest.mark.parametrize(
    "mishap",
    [
        lose_request,
        lose_reply,
        late_gateway_error,
        too_late,
        instead(200, {}),
        instead(500, {"error": "sql error"}),
    ],
)
def test_no_coin_is_lost_with_a_reply(checkmill, server, route, mishap):
    server.once(route, mishap)
    server.once("health_check", lose_request)
    miner = mine(checkmill, *server.command("--solutions", 2, "--timeout", 0.3))
    assert [event["find"] for event in miner.named("replaced")] == [1, 2]
    assert len(server.reports) == 2
    server.check_all_are_private(checkmill)


def test_a_report_that_lands_after_the_question_is_still_found(checkmill, server):
    late = []
    server.once("mining_report", lambda usual: late.append(usual) or ())
    server.once("health_check", lambda usual: (usual(), late[0]())[0])
    mine(checkmill, *server.command("--solutions", 1))
    assert server.refusals == ["Didn't use a new secret value."]
    server.check_all_are_private(checkmill)


def test_a_refusal_is_not_believed_while_an_earlier_try_may_land(checkmill, server):
    late = []
    refuse = instead(400, {"error": "Busy"})
    server.once("mining_report", lambda usual: late.append(usual) or (504, b""), refuse, refuse)
    server.once("health_check", *[lambda usual: usual()] * 2, lambda usual: (late[0](), usual())[1])
    assert not mine(checkmill, *server.command("--solutions", 1)).named("rejected")
    server.check_all_are_private(checkmill)


def test_a_coin_that_was_given_up_for_lost_is_taken_up_again(checkmill, server):
    late = []
    server.once("mining_report", lambda usual: late.append(usual) or (400, {"error": "No"}))
    mine(checkmill, *server.command("--solutions", 1))
    late[0]()
    assert mine(checkmill, *server.command("--solutions", 1)).named("replaced")[0]["find"] == 1
    server.check_all_are_private(checkmill)


def test_a_report_that_stays_unanswered_is_left_for_the_next_run(checkmill, server):
    server.once("mining_report", *[late_gateway_error] * 99)
    for route in "health_check", "replace":
        server.once(route, *[lose_request] * 999)
    with Miner(checkmill, *server.command("--timeout", 0.5)) as miner:
        miner.awaits("server_error", "reporting")
        assert miner.stop().named("unsettled")[0]["unanswered"] == len(server.reports)
    assert server.export(checkmill) == []
    codes = server.export(checkmill, "--unsettled")
    assert len(codes) == 2 * len(server.reports)
    server.check_nothing_is_lost(codes[::2])


def test_a_replacement_is_tried_until_it_succeeds(checkmill, server):
    server.once("replace", *[instead(500, {"error": "sql error"})] * 7)
    with Miner(checkmill, *server.command()) as miner:
        miner.awaits("accepted")
        miner.stop()
    assert len(server.reports) == 1
    server.check_all_are_private(checkmill)


def test_a_coin_that_the_server_forgets_does_not_hold_up_the_rest(checkmill, server):
    server.once("replace", lambda usual: server.live.clear() or usual())
    with Miner(checkmill, *server.command()) as miner:
        miner.awaits("rejected", "no longer knows")
        miner.awaits("replaced")


def test_young_finds_go_first(checkmill, server):
    mine(checkmill, *server.command("--solutions", 1))
    server.clock_error = 1000
    columns = "difficulty, reward, subsidy, timestamp, preimage, revealed_code, private_code"
    copy = f"INSERT INTO finds (state, {columns}) SELECT 'found', {columns} FROM finds LIMIT 1"
    for _ in range(3):
        query(checkmill, copy)
    # The miner must ask the server about this find first.
    query(checkmill, "UPDATE finds SET state = 'sent' WHERE id = 1")
    release = hold(server, "health_check")
    with Miner(checkmill, *server.command("--solutions", 3)) as miner:
        miner.awaits("found", count=3)
        release.set()
        miner.end()
    assert (len(server.reports), server.refusals) == (3, [])


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (500, 6)])
def test_a_refusal_is_quoted_without_secrets_and_mining_goes_on(checkmill, server, status, tries):
    def refuse(usual):
        preimage, code = query(checkmill, "SELECT preimage, revealed_code FROM finds")[0]
        return status, {"error": f"no\x1b[2J {code} in {preimage}"}

    def refuse_the_first(body, usual=server.mining_report):
        if [(body["preimage"],)] != query(checkmill, "SELECT preimage FROM finds WHERE id = 1"):
            return usual(body)
        refused.append(body)
        return refuse(usual)

    refused, server.mining_report = [], refuse_the_first
    with Miner(checkmill, *server.command("--timeout", 0.5)) as miner:
        miner.awaits("rejected")
        miner.awaits("replaced")
    assert len(refused) == tries
    (rejected,) = miner.named("rejected")
    assert rejected["reason"] == "'no\\x1b[2J e185.546875:secret:[hidden] in [hidden]=='"
    assert miner.named("replaced")[0]["find"] == 2
    assert query(checkmill, "SELECT state FROM finds WHERE id = 1") == [("refused",)]


@pytest.mark.parametrize("told", [True, False])
def test_a_rise_in_difficulty_voids_waiting_finds(checkmill, server, told):
    def rise(usual):
        wait_until(lambda: len(query(checkmill, "SELECT 1 FROM finds")) > 3)
        status, reply = usual()
        server.difficulty = 18
        return status, reply | ({"difficulty_target": 18} if told else {})

    server.once("mining_report", rise)
    miner = mine(checkmill, *server.command("--solutions", 3))
    assert [work["difficulty"] for work in server.reports] == [16, 18, 18]
    assert server.refusals == ([] if told else ["Too easy"])
    assert miner.named("stopped")[0]["stale"] >= 3


@pytest.mark.parametrize("error", [-86400, 9000])
def test_timestamps_follow_the_servers_clock(checkmill, server, error):
    server.clock_error = error
    assert "clock" in mine(checkmill, *server.command("--solutions", 1)).errors
    assert not server.refusals


def test_hashing_and_export_go_on_during_a_report_and_a_stop_waits_for_it(checkmill, server):
    release = hold(server, "mining_report")
    with Miner(checkmill, *server.command()) as miner:
        wait_until(lambda: "mining_report" in server.requests)
        miner.awaits("warning", "hashing waits")
        assert sum(event["count"] for event in miner.named("found")) < 60
        assert server.export(checkmill) == []
        assert "in use" in checkmill.refuses(*server.command())
        miner.process.send_signal(signal.SIGINT)
        miner.awaits("stopping")
        release.set()
        miner.end()
    assert len(server.reports) == 1
    server.check_all_are_private(checkmill)


def test_a_second_signal_does_not_wait(checkmill, server):
    release = hold(server, "replace")
    with Miner(checkmill, *server.command()) as miner:
        miner.awaits("accepted")
        miner.process.send_signal(signal.SIGINT)
        miner.awaits("stopping")
        miner.stop(143)
    server.check_nothing_is_lost(server.export(checkmill))
    release.set()


def test_a_coin_that_cannot_be_replaced_is_exit_3_and_is_settled_first_next_time(checkmill, server):
    server.once("replace", *[lose_request] * 99)
    with Miner(checkmill, *server.command("--timeout", 0.5)) as miner:
        miner.awaits("accepted")
        assert "run this again" in miner.stop(3).errors
    server.check_nothing_is_lost(server.export(checkmill))
    server.mishaps.clear()
    mine(checkmill, *server.command("--solutions", 1))
    assert len(server.reports) == 1
    server.check_all_are_private(checkmill)


def test_a_coin_spent_by_another_is_not_counted(checkmill, server):
    server.once("replace", lambda usual: server.spend(server.reports[0]["webcash"][0]) or usual())
    assert mine(checkmill, *server.command("--solutions", 1), status=1).named("taken")
    assert server.export(checkmill) == []
    assert len(server.reports) == 1


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        *BAD_REPLIES.values(),
        (endless(OK, b"A: b\r\n" * 999), "1 MiB|[Tt]oo (large|many)"),
        (instead(200, {"difficulty_target_bits": 257}), "no difficulty"),
        (instead(200, {"difficulty_target_bits": 1, "mining_amount": "1e-9"}), "no reward"),
    ],
)
def test_a_bad_reply_costs_one_request(checkmill, server, mishap, words):
    server.once("target", mishap)
    assert re.search(
        words, mine(checkmill, *server.command("--solutions", 1, "--timeout", 1)).errors
    )


def test_a_server_that_is_down_is_retried_ever_less_often(checkmill, server):
    with closed_port() as address:
        server.url = f"http://user:sesame@{address}"
        with Miner(checkmill, *server.command("--solutions", 1)) as miner:
            miner.awaits("server_error", count=3)
            miner.stop(1)
    first, second, third, *_ = (event["retry_seconds"] for event in miner.named("server_error"))
    assert 1.5 * first < second < third / 1.5
    assert "sesame" not in str(miner.events)


@pytest.mark.parametrize(
    ("host", "trusted"), [("IP:127.0.0.1", False), ("DNS:other.invalid", True)]
)
def test_a_bad_certificate_is_sent_nothing(checkmill, tmp_path, host, trusted):
    authority, tls = make_certificate(tmp_path, host)
    trust = ("--ca-file", authority) if trusted else ()
    with WebcashServer().running(tls) as server, Miner(checkmill, *server.command(*trust)) as miner:
        miner.awaits("server_error", "certificate is not trusted")
    assert server.requests == []


def test_a_good_certificate(checkmill, tmp_path):
    authority, tls = make_certificate(tmp_path)
    with WebcashServer().running(tls) as server:
        mine(checkmill, *server.command("--solutions", 1, "--ca-file", authority))
        checkmill.env["SSL_CERT_FILE"] = str(authority)
        server.check_nothing_is_lost(server.export(checkmill, "--server", server.url))


def test_export_asks_which_coins_are_left_and_changes_nothing(checkmill, server):
    mine(checkmill, *server.command("--solutions", 27))
    files = {path: path.read_bytes() for path in (checkmill.folder / "state").iterdir()}
    codes = server.export(checkmill)
    server.spend(codes[3])
    assert server.export(checkmill, "--server", server.url.upper() + "/") == codes[:3] + codes[4:]
    assert checkmill.json("webcash", "export", "--state", "state")["codes"] == codes
    server.once("health_check", lose_request)
    assert len(server.export(checkmill, "--server", server.url)) == 26
    server.once("health_check", *[instead(200, {"results": {}})] * 4)
    export = "webcash", "export", "--state", "state", "--server"
    assert "leaves out" in checkmill.refuses(*export, server.url, status=3)
    assert "belong to" in checkmill.refuses(*export, server.url + "/other")
    assert files == {path: path.read_bytes() for path in (checkmill.folder / "state").iterdir()}


def test_a_backup_exports_the_coins_of_finds_that_it_had_not_reported(checkmill, server):
    path = checkmill.folder / "state" / "webcash.sqlite"
    release = hold(server, "replace")
    with Miner(checkmill, *server.command("--solutions", 1)) as miner:
        miner.awaits("found", count=3)
        release.set()
        miner.end()
    backup = path.read_bytes()
    mine(checkmill, *server.command("--solutions", 2))
    path.write_bytes(backup)
    server.check_nothing_is_lost(server.export(checkmill, "--server", server.url))


def test_a_state_folder_belongs_to_the_server_of_its_finds(checkmill, server):
    url, server.url = server.url, server.url + "/mistyped"
    server.once("target", instead(404, b""))
    mine(checkmill, *server.command("--seconds", 0.01))
    server.mishaps.clear()
    server.url = url
    mine(checkmill, *server.command("--solutions", 1))
    server.url += "/other"
    assert f"belong to the server {url}," in checkmill.refuses(*server.command())


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("PRAGMA user_version = 3", "later checkmill"),
        ("PRAGMA application_id = 5", "not a journal"),
        (lambda content: content[:-5000], "damaged"),
        (lambda content: b"e1:secret:a\n" * 99, "damaged"),
    ],
)
def test_a_journal_that_cannot_be_read_is_left_alone(checkmill, server, damage, words):
    mine(checkmill, *server.command("--solutions", 1))
    path = checkmill.folder / "state" / "webcash.sqlite"
    if callable(damage):
        path.write_bytes(damage(path.read_bytes()))
    else:
        query(checkmill, damage)
    content = path.read_bytes()
    assert words in checkmill.refuses(*server.command())
    assert words in checkmill.refuses("webcash", "export", "--state", "state")
    assert path.read_bytes() == content


def test_nothing_happens_without_the_terms_or_a_journal(checkmill, server):
    words = [word for word in server.command() if word != "--accept-terms"]
    assert f"{server.url}/terms/text" in checkmill.refuses(*words)
    assert "no shell has expanded" in checkmill.refuses("webcash", "export", "--state=~/coins")
    assert "check the path" in checkmill.refuses("webcash", "export", "--state", "state")
    assert server.requests == []
