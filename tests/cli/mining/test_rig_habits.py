"""What the operator of a rig expects: familiar options, a status port, logs, pins and proxies."""

import base64
import fcntl
import hashlib
import os
import socket
import subprocess
import urllib.error

import pytest
from ergo_servers import ADDRESS, COMMAND, ROWS, Pool, notice
from loopback import STATUS_PORT, Miner, closed_port, make_certificate, mine, wait_until
from webcash_server import WebcashServer


@pytest.fixture
def pool():
    with Pool().running() as running:
        yield running
    assert running.bad_shares == []


@pytest.mark.parametrize(
    ("line", "login"),
    [
        ("-a autolykos2 -o stratum+tcp://{0} -u {1}.rig -p y", ["{1}.rig", "y"]),
        ("--algo AUTOLYKOS2 --pool {0} --user {1}/rig --pass y", ["{1}/rig", "y"]),
        ("--url tcp://{0} --wallet {1} --worker rig", ["{1}.rig", "x"]),
        ("--pool {0} --pool {2} --user {1} --password y", ["{1}", "y"]),
        ("--pool {0} -p z --pool {2} --user {1} --password y", ["{1}", "z"]),
    ],
)
def test_a_pasted_command(checkmill, pool, line, login):
    with closed_port() as other:
        parts = pool.url.split("//")[1], ADDRESS, other
        mine(checkmill, *COMMAND, *line.format(*parts).split(), "--solutions", 1)
    assert pool.heard[1]["params"] == [word.format(*parts) for word in login]


@pytest.mark.parametrize(("base", "folder"), [("{}/x", "x"), ("relative", ".local/state")])
def test_the_state_folder_has_a_default(checkmill, base, folder):
    home = checkmill.folder
    checkmill.env |= {"HOME": str(home), "XDG_STATE_HOME": base.format(home)}
    with WebcashServer().running() as server:
        words = "webcash", "mine", "--server", server.url, "--accept-terms", "--solutions", 1
        first = mine(checkmill, *words).events[0]
    assert first["state"] == str(home / folder / "checkmill" / "webcash")
    assert first["state"] in first["message"]
    server.check_nothing_is_lost(checkmill.run("webcash", "export")[0].split())


def test_the_status_port(checkmill, pool):
    with Miner(checkmill, *pool.command(*STATUS_PORT, "--api-allow-host", "rig7")) as miner:
        assert miner.awaits("accepted")["device"] == "cpu"
        status, metrics = miner.status(), miner.metrics()
        (device,) = status["devices"]
        assert (status["event"], status["server"], status["height"]) == (
            "status",
            pool.url,
            1_800_000,
        )
        assert (device["accepted"], device["rejected"], device["stale"]) == (
            status["accepted"],
            0,
            0,
        )
        assert status["tries_per_find"] == pytest.approx(5000)
        assert min(status["latency_seconds"], status["last_accepted_seconds"]) > 0
        assert (
            metrics["checkmill_device_finds_total", "ergo", "cpu", "accepted"]
            >= device["accepted"]
            > 0
        )
        assert miner.fetch("/metrics", headers={"Host": "rig7:80"})
        for path, how, code in [
            ("/other", {}, 404),
            ("/status", {"method": "POST"}, 405),
            ("/status", {"headers": {"Host": "other.example"}}, 403),
        ]:
            with pytest.raises(urllib.error.HTTPError) as refusal:
                miner.fetch(path, **how)
            with refusal.value as reply:
                assert reply.code == code
        taken = miner.awaits("listening")["url"].removeprefix("http://")
        second = "ergo", "mine", "--state", "other", "--rows", ROWS, "-o", pool.url, "-u", ADDRESS
        assert "--api-bind" in mine(checkmill, *second, "--api-bind", taken, status=None).errors
        miner.stop()


@pytest.mark.parametrize("password", ["q7", 'sé"same'])
def test_the_logs_have_the_messages_but_no_password(checkmill, pool, password):
    def repeat(request, usual=pool.authorize):
        said = [notice("client.show_message", f"hello {password}")] * (len(password) > 3)
        return [*said, *usual(request)]

    pool.authorize = repeat
    (checkmill.folder / "rig.log").write_text("older\n")
    logs = "--log-file", "rig.log", "--log-protocol", "--quiet"
    out, err = checkmill.run(*pool.command("-p", password, "--solutions", 1, *logs))
    log = (checkmill.folder / "rig.log").read_text()
    assert log.startswith("older\n")
    assert set(out.splitlines()) < set(log.splitlines())
    assert f'"params":["{ADDRESS}.rig","[hidden]"]' in log
    assert ("mining.notify" in log, "connected to" in log, err) == (True, True, "")
    assert "q7" not in log.replace(ADDRESS, "").replace(str(checkmill.folder), "")
    assert "same" not in log


def test_a_log_file_is_never_the_journal_and_a_full_one_costs_a_warning(checkmill, pool):
    for _ in "before it exists", "afterwards":
        miner = mine(checkmill, *pool.command("--log-file", "state/ergo.sqlite"), status=2)
        assert "journal" in miner.errors
    if os.path.exists("/dev/full"):
        with Miner(checkmill, *pool.command("--log-file", "/dev/full")) as miner:
            miner.awaits("warning", "--log-file")
            miner.awaits("accepted", count=5)
            assert len(miner.stop().named("warning")) == 1


def pin_of(certificate):
    command = "openssl", "x509", "-pubkey", "-noout", "-in", certificate
    key = base64.b64decode("".join(subprocess.check_output(command, text=True).splitlines()[1:-1]))
    return "sha256//" + base64.b64encode(hashlib.sha256(key).digest()).decode()


def test_a_pin_trusts_one_key_under_any_name(checkmill, tmp_path):
    certificate, tls = make_certificate(tmp_path, "DNS:other.invalid")
    wrong = pin_of(make_certificate(tmp_path)[0])
    with Pool().running(tls) as pool:
        pool.url = pool.url.removeprefix("stratum+")
        for trust, words in [
            (("--tls-pin", wrong), "not one that --tls-pin names"),
            (("--ca-file", certificate), "for another name"),
        ]:
            with Miner(checkmill, *pool.command(*trust)) as miner:
                assert "--ca-file" not in miner.awaits("server_error", words)["reason"]
        assert pool.heard == []
        mine(
            checkmill,
            *pool.command("--tls-pin", f"{wrong};{pin_of(certificate)}", "--solutions", 1),
        )


class BehindSocks(Pool):
    def serve(self, connection, lines):
        lines.read(lines.read(2)[1])
        connection.sendall(b"\5\0")
        head = lines.read(5)
        self.asked_for = head[3], lines.read(head[4]), int.from_bytes(lines.read(2), "big")
        connection.sendall(b"\5\0\0\1" + bytes(6))
        super().serve(connection, lines)


@pytest.mark.parametrize("scheme", ["socks5h://", ""])
def test_a_socks_proxy_looks_the_name_up(checkmill, scheme):
    checkmill.env["no_proxy"] = "*"
    with BehindSocks().running() as pool:
        proxy, pool.url = scheme + pool.url.split("//")[1], "localhost:5555"
        mine(checkmill, *pool.command("--proxy", proxy, "--solutions", 1))
    assert pool.asked_for == (3, b"localhost", 5555)


def test_a_proxy_that_fails_is_named_without_its_password(checkmill, pool):
    with closed_port() as address:
        proxy = f"http://me:sesame@{address}"
        with Miner(checkmill, *pool.command("--proxy", proxy)) as miner:
            assert "sesame" not in str(miner.awaits("server_error", f"proxy http://{address}"))
        assert pool.connections == 0
        checkmill.env |= {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}
        pool.url = "pool.invalid:5555"
        with Miner(checkmill, *pool.command()) as miner:
            assert "sesame" not in str(
                miner.awaits("server_error", f"$http_proxy names the proxy {address}")
            )


@pytest.mark.parametrize(
    "start",
    ["http://me:x#sesame", "socks5s://me:sesame", "me:x#sesame", "no://me:" + "sesame" * 60],
    ids=["syntax", "scheme", "no scheme", "cut short"],
)
def test_a_proxy_that_libcurl_cannot_parse_is_quoted_without_its_password(checkmill, pool, start):
    with closed_port() as address:
        checkmill.env |= {"http_proxy": f"{start}@{address}", "no_proxy": "", "NO_PROXY": ""}
        pool.url = address.replace("127.0.0.1", "pool.localhost")
        with Miner(checkmill, *pool.command()) as miner:
            assert "sesame" not in str(miner.awaits("server_error", f"names the proxy {address}"))


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["-psesame"], "give -p and its value as two words"),
        (["--password sesame"], "give --password and its value as two words"),
        (["--port", 5555], "--pool HOST:PORT"),
        (["--tls", "off"], "--pool ssl://HOST:PORT"),
    ],
)
def test_an_option_in_another_miners_form_gets_a_hint(checkmill, pool, words, hint):
    message = checkmill.refuses(*pool.command(*words))
    assert hint in message
    assert "sesame" not in message


def test_a_key_in_a_servers_path_is_not_shown(checkmill):
    with WebcashServer().running() as server:
        url, server.url = server.url, server.url + "/sesame"
        mine(checkmill, *server.command("--solutions", 1))
        messages = [checkmill.refuses(*(w for w in server.command() if w != "--accept-terms"))]
        for server.url in url, url + "/sesame2":
            messages.append(checkmill.refuses(*server.command()))
    assert all(f"{url}/..." in message and "sesame" not in message for message in messages)
    assert "another path" in messages[-1]


def test_a_stop_is_not_held_up_by_an_unread_output(checkmill, pool):
    with checkmill.start(*pool.command("--json", "--log-file", "log")) as process:
        try:
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
            wait_until(lambda: len(pool.shares) > 60)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert "stopped after" in (checkmill.folder / "log").read_text()


def test_a_stop_is_not_held_up_by_a_call_that_hangs_in_libcurl(checkmill, tmp_path):
    """A named pipe as --ca-file hangs the call, as a lookup does in some versions of libcurl."""
    os.mkfifo(tmp_path / "hung.pem")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        words = "-o", f"ssl://127.0.0.1:{silent.getsockname()[1]}", "-u", ADDRESS
        with (
            Miner(checkmill, *COMMAND, *words, "--ca-file", "hung.pem") as miner,
            silent.accept()[0],
        ):
            assert miner.stop().named("stopped")
