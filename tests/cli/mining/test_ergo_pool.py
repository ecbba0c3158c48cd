"""Tests `ergo mine` against pools on loopback."""

import resource
import sqlite3
import time
from contextlib import closing

import pytest
from ergo_servers import ADDRESS, COMMAND, Job, Pool, notice
from loopback import Miner, make_certificate, mine, wait_until


@pytest.fixture
def pool():
    with Pool().running() as running:
        yield running
    assert running.bad_shares == []


@pytest.fixture
def backup():
    with Pool().running() as running:
        yield running
    assert running.bad_shares == []


def has_share(pool, name):
    return any(share[0] == name for share in pool.shares)


class JobBeforeLogin(Pool):
    """A pool that sends a job before the login is answered.

    It leaves four bytes of the nonce free, gives its version in hex, and sends a difficulty that
    must not be used.
    """

    def subscribe(self, request):
        self.prefix = "D7EB83FE".lower()
        job = self.notify(self.job)
        job["params"] = *job["params"][:5], "00000000", *job["params"][6:]
        subscriptions = [["mining.set_difficulty", "a"], ["mining.notify", "b"]]
        reply = {"id": request["id"], "result": [subscriptions, self.prefix.upper(), 4]}
        return [job, reply, notice("mining.set_difficulty", 4294967296.5)]

    def authorize(self, request):
        return [{"id": str(request["id"]), "result": True, "error": None}]


class NoPrefixOrDifficulty(Pool):
    def subscribe(self, request):
        self.prefix = ""
        return super().subscribe(request)

    def authorize(self, request):
        return super().authorize(request)[::2]


class Multiplier(Pool):
    options = ("--multiply-target",)
    factor = 2**40

    def authorize(self, request):
        reply, _, job = super().authorize(request)
        job["params"] = *job["params"][:6], str(int(self.job.target // self.factor)), "", True
        return [reply, notice("mining.set_difficulty", self.factor), job]


class Fraction(Multiplier):
    factor = 0.001


class EarlyTestnet(Pool):
    def subscribe(self, request):
        return [super().subscribe(request)[0] | {"id": "mining.subscribe"}]

    def authorize(self, request):
        reply, _, _ = super().authorize(request)
        target = notice("mining.set_target", f"{self.job.target:064x}")
        return [
            reply,
            target,
            notice("mining.notify", "0", self.job.msg.hex(), self.job.height, True),
        ]

    def nonce_of(self, params):
        _, _, suffix = params
        return self.prefix + suffix


class ByteByByte(Pool):
    def write(self, data):
        for byte in data.replace(b"\n", b"\r\n\n"):
            super().write(bytes([byte]))
            time.sleep(0.0002)


class Chatty(Pool):
    def authorize(self, request):
        move = {"id": 7, "method": "client.reconnect", "params": ["other.invalid", 1]}
        return [
            notice("client.show_message", "hi"),
            move,
            {"id": 999, "result": True},
            *super().authorize(request),
        ]


@pytest.mark.parametrize(
    "dialect",
    [
        Pool,
        JobBeforeLogin,
        NoPrefixOrDifficulty,
        Multiplier,
        Fraction,
        EarlyTestnet,
        ByteByByte,
        Chatty,
    ],
)
def test_dialects(checkmill, dialect):
    with dialect().running() as pool:
        miner = mine(checkmill, *pool.command("--solutions", 4, *getattr(pool, "options", ())))
    assert len(pool.shares) >= len(miner.named("accepted")) >= 4
    assert (pool.bad_shares, pool.connections) == ([], 1)
    assert miner.named("job")[0]["tries_per_find"] == pytest.approx(5000)


def test_tls_needs_a_trusted_certificate(checkmill, tmp_path):
    authority, tls = make_certificate(tmp_path)
    with Pool().running(tls) as pool:
        with Miner(checkmill, *pool.command()) as miner:
            miner.awaits("server_error", "certificate is not trusted")
        assert pool.heard == []
        mine(checkmill, *pool.command("--ca-file", authority, "--solutions", 3))
    assert len(pool.shares) >= 3


class BehindProxy(Pool):
    def serve(self, connection, lines):
        self.asked_for = next(lines)
        while next(lines).strip():
            pass
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        super().serve(connection, lines)


def test_a_proxy_is_tunnelled_through(checkmill):
    with BehindProxy().running() as pool:
        checkmill.env |= {
            "http_proxy": pool.url.replace("stratum+tcp", "http"),
            "no_proxy": "",
            "NO_PROXY": "",
        }
        pool.url = "stratum+tcp://pool.invalid:5555"
        mine(checkmill, *pool.command("--solutions", 1))
    assert pool.asked_for.startswith(b"CONNECT pool.invalid:5555 ")


def test_no_share_is_sent_that_the_disk_did_not_take(checkmill, pool):
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("accepted")
        resource.prlimit(miner.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        assert "disk is full" in miner.end(3).errors
    with closing(sqlite3.connect(checkmill.folder / "state" / "ergo.sqlite")) as journal:
        assert {share[1:] for share in pool.shares} <= set(
            journal.execute("SELECT nonce FROM finds")
        )


def test_a_small_range_is_searched_once_even_across_connections_and_runs(checkmill, pool):
    pool.prefix, pool.job = "ff" * 7, Job(tries=8)
    nonces = (f"{pool.prefix}{last:02x}" for last in range(256))
    winners = [("0", nonce) for nonce in nonces if pool.job.is_won_by(nonce)]
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("accepted", count=len(winners))
        miner.awaits("warning", "got the same prefix")
        assert pool.connections == 2
        assert miner.stop().named("stopped")[0]["devices"][0]["hashes"] == "256"
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("warning", "every nonce")
        miner.stop()
    assert pool.shares == winners


def test_shares_of_a_lost_connection_stay_unsent(checkmill, pool):
    def drop(request):
        time.sleep(0.3)  # while more are found than may be unanswered
        del pool.submit
        pool.prefix = "0001"
        pool.job = Job("1", msg=pool.job.msg)
        pool.hang_up()
        raise ConnectionError

    pool.submit, pool.job = drop, Job(tries=200)
    miner = mine(checkmill, *pool.command("--solutions", 3))
    assert {name for name, _ in pool.shares} == {"1"}
    assert miner.named("stale", "did not answer")
    assert miner.named("stale", "before it could be sent")


def test_a_prefix_applies_from_the_next_job_even_of_the_same_id(checkmill, pool):
    asked, pool.submit = [], lambda request: asked.append(request) or []
    pool.job = Job(tries=200)
    with Miner(checkmill, *pool.command("--extranonce-subscribe")) as miner:
        max_unanswered = 32
        wait_until(lambda: len(asked) == max_unanswered)
        del pool.submit
        pool.send(notice("mining.set_extranonce", "abcdef", 5))
        pool.send({"id": asked.pop()["id"], "result": False})
        wait_until(lambda: pool.shares)
        assert pool.shares[0][1].startswith("27ae")

        # As many shares are unanswered as may be, so none is on its way when the prefix changes.
        with pool.lock:
            pool.submit = lambda request: asked.append(request) or []
        wait_until(lambda: len(asked) == max_unanswered)
        del pool.submit
        pool.prefix, pool.shares = "abcdef", []
        pool.send(
            pool.notify(pool.job, clean=False), *({"id": r["id"], "result": False} for r in asked)
        )
        wait_until(lambda: len(pool.shares) >= 40)
        assert miner.named("stale", "before it could be sent")
    assert "mining.extranonce.subscribe" in [request["method"] for request in pool.heard]


@pytest.mark.parametrize(
    ("job", "clean", "reason"),
    [
        (Job("1", tries=200), True, "job ended"),
        (Job("1", 1_800_001, 200), False, "job ended"),
        (Job("0", tries=20_000), False, "difficulty rose"),
        (Job("1", tries=200), False, None),
    ],
)
def test_waiting_shares_are_sent_only_if_they_still_count(checkmill, pool, job, clean, reason):
    asked, pool.submit = [], lambda request: asked.append(request) or []
    pool.job = Job(tries=200)
    with Miner(checkmill, *pool.command()) as miner:
        wait_until(lambda: len(asked) == 32)
        time.sleep(0.3)
        del pool.submit
        pool.send(pool.notify(job, clean), *({"id": r["id"], "result": False} for r in asked))
        miner.awaits("accepted", count=3)
    assert pool.shares[0][0] == (job.name if reason else "0")
    assert miner.named("stale", reason) if reason else not miner.named("stale")


def test_only_the_last_of_a_burst_is_built_and_the_next_is_built_ahead(checkmill, pool):
    with Miner(checkmill, *pool.command()) as miner:
        miner.awaits("table", "1800001")
        pool.send(pool.notify(Job("next", 1_800_001)))
        miner.awaits("table", "1800002")
        pool.send(*(pool.notify(Job(f"b{height}", height)) for height in range(5, 10)))
        miner.awaits("table", "height 10 ")
        wait_until(lambda: has_share(pool, "b9"))
    built = [(event["height"], event["ahead"]) for event in miner.named("table")]
    assert built == [
        (1_800_000, False),
        (1_800_001, True),
        (1_800_002, True),
        (9, False),
        (10, True),
    ]


def test_one_table_is_enough(checkmill, pool):
    with Miner(checkmill, *pool.command("--no-build-ahead")) as miner:
        for height in range(7, 10):
            wait_until(lambda: has_share(pool, pool.job.name))
            pool.send(pool.notify(Job(str(height), height)))
        wait_until(lambda: has_share(pool, "9"))
    assert [event["ahead"] for event in miner.named("table")] == [False] * 4


def test_a_device_that_blocks_outrun_is_named(checkmill, pool):
    with Miner(checkmill, *pool.command("--rows", 8_000_000)) as miner:
        miner.awaits("job")
        for height in range(1_800_001, 1_800_004):
            time.sleep(0.5)
            pool.send(pool.notify(Job(str(height), height)))
        miner.awaits("slow_table", "cpu builds the table more slowly than blocks arrive")
        miner.stop()


def test_a_table_that_cannot_fit(checkmill, pool):
    if checkmill.json("devices")["devices"][0]["memory"] > 2**37:
        pytest.skip("the largest table may fit")
    miner = mine(checkmill, *pool.command("--rows", 2**32 - 1), status=2)
    assert "needs 128 GiB" in miner.errors


@pytest.mark.parametrize(
    ("error", "event"),
    [
        ([21, "Gone"], "stale"),
        ([23, "Gone", None], "rejected"),
        ({"code": 21, "message": "Gone"}, "stale"),
        ("Gone", "rejected"),
        (["Gone"], "rejected"),
    ],
)
def test_a_share_counts_only_on_true_with_no_error(checkmill, pool, error, event):
    pool.submit = lambda request: [{"id": request["id"], "result": True, "error": error}]
    with Miner(checkmill, *pool.command()) as miner:
        assert miner.awaits(event)["reason"] == "'Gone'"
        assert miner.stop().named("stopped")[0]["accepted"] == 0


def job_with(index, value):
    params = list(Pool().notify(Job())["params"])
    params[index] = value
    return notice("mining.notify", *params)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n", "not JSON"),
        (b"[1]\n", "not an object"),
        pytest.param(b" " * 70_000, "64 KiB", id="endless"),
        (notice("mining.notify"), "no id"),
        (job_with(1, 2**32), "height"),
        (job_with(2, "abc"), "message"),
        (job_with(6, str(2**256)), "target"),
        (notice("mining.set_extranonce", "abcd", 4), "add up to 8"),
        (notice("mining.set_extranonce", "00" * 8, 0), "0 to 7 bytes"),
    ],
)
def test_a_bad_line_costs_one_connection(checkmill, pool, message, words):
    def garble(request):
        del pool.authorize
        return [message]

    pool.authorize = garble
    assert words in mine(checkmill, *pool.command("--solutions", 1)).errors
    assert pool.connections == 2


@pytest.mark.parametrize(
    ("step", "words"), [("subscribe", "did not answer the login"), ("submit", "stopped answering")]
)
def test_a_silent_pool_is_left(checkmill, pool, step, words):
    setattr(pool, step, lambda request: [])
    with Miner(checkmill, *pool.command("--timeout", 0.3, "--solutions", 1)) as miner:
        miner.awaits("server_error", words)
        delattr(pool, step)
        miner.end()


def test_a_pool_that_talks_but_answers_no_share_is_left(checkmill, pool, backup):
    pool.submit = lambda request: [notice("mining.set_difficulty", 1)]
    miner = mine(checkmill, *pool.command("--pool", backup.url, "--timeout", 0.3, "--solutions", 1))
    assert miner.named("server_error", "stopped answering shares")


def test_a_zero_target_is_refused_aloud(checkmill, pool):
    pool.job.target = 0
    with Miner(checkmill, *pool.command("--solutions", 1)) as miner:
        miner.awaits("warning", "target of zero")
        pool.send(pool.notify(Job("1")))
        miner.end()
    assert pool.connections == 1


def test_fails_over_and_comes_back(checkmill, pool, backup):
    backup.prefix, backup.job = "99", Job("other")
    with Miner(checkmill, *pool.command("--pool", backup.url, "--password", "second")) as miner:
        miner.awaits("accepted")
        assert backup.connections == 0
        pool.is_up = False
        pool.hang_up()
        wait_until(lambda: backup.shares)
        pool.job, pool.is_up = Job("back"), True
        wait_until(lambda: has_share(pool, "back") and backup.socket is None)
        miner.stop()
    assert [event["server"] for event in miner.named("connected")] == [
        pool.url,
        backup.url,
        pool.url,
    ]
    logins = [each.heard[1]["params"] for each in (pool, backup)]
    assert logins == [[f"{ADDRESS}.rig", "x"], [f"{ADDRESS}.rig", "second"]]


def refuse(request):
    return [
        {
            "id": request["id"],
            "result": None,
            "error": [24, f"No\x1b]0;\u009b\n{request['params'][1]}"],
        }
    ]


def test_a_login_must_be_refused_by_every_pool_to_end_the_run(checkmill, pool, backup):
    command = pool.command("--password", "sesame", "--pool", backup.url, "--solutions", 1)
    pool.authorize = refuse
    mine(checkmill, *command)
    backup.authorize = refuse
    errors = mine(checkmill, *command, status=3).errors
    assert "refused the login: 'No\\x1b]0;\\xc2\\x9b\\x0a[hidden]'" in errors


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--user", ADDRESS[:-1] + "B.rig"), "checksum"),
        (("--user", ADDRESS[:-1]), "checksum"),
        (("--user", "0" + ADDRESS[1:]), "character 1"),
        (("--user", "me"), "--no-address-check"),
        (("--password", "a\udcff"), "UTF-8"),
        (("--node", "http://127.0.0.1:1"), "not both"),
        (("--pool", "stratum+tcp://127.0.0.1"), "no port"),
        (("--pool", "http://127.0.0.1:1"), "stratum+tcp://HOST:PORT"),
        (("--worker", "other"), "keep one"),
        (("-a", "kawpow"), "autolykos2"),
        (("--temp-limit", "70:80"), "HIGH:LOW"),
        (("--api-bind", "127.0.0.1:70000"), "HOST:PORT"),
        (("--tls-pin", "sha256//abc"), "44 base64"),
        (("--tls-pin", f"sha256//{'A' * 43}="), "does not use TLS"),
        (("--proxy", "ftp://127.0.0.1:1"), "socks5h://"),
        (("--log-file", "a", "--metrics-file", "a"), "also the file of --log-file"),
        (("--pool", "stratum+tcp://127.0.0.1:99999"), "bad host or port"),
        (("--ca-file", "absent.pem"), "absent.pem"),
        (("--seconds", 0), "--seconds"),
    ],
)
def test_mistakes_are_refused_before_connecting(checkmill, pool, words, cause):
    assert cause in checkmill.refuses(*pool.command(*words))
    assert pool.connections == 0


@pytest.mark.parametrize("login", [(f"solo:{ADDRESS}",), ("me.rig", "--no-address-check")])
def test_other_logins(checkmill, pool, login):
    mine(checkmill, *COMMAND, "--pool", pool.url, "--user", *login, "--solutions", 1)
    assert pool.heard[1]["params"][0] == login[0]
