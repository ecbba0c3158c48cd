"""What the three miners share: options from a file, output, metrics and failing devices."""

import fcntl
import os
import pty
import re
import signal
import struct
import termios

import pyte
import pytest
from ergo_servers import ADDRESS, COMMAND, Job, Pool
from loopback import Miner, mine, wait_until
from prometheus_client.parser import text_string_to_metric_families
from webcash_server import WebcashServer


@pytest.fixture
def pool():
    with Pool().running() as running:
        yield running
    assert running.bad_shares == []


SAVED_FILES = {
    "utf-8": "pool = {url}\nuser = {user}\npassword = é#=1\nsolutions = 1\n",
    "utf-16": "# rig\r\n\r\n--pool {url} # main\r\nUSER:{user}\r\n"
    "\tpassword='é#=1' #\r\n--solutions=1",
    "utf-8-sig": 'password\xa0=\xa0"é#=1"\rpool\t{url}\ruser {user} ; me\rsolutions=1\r'
    "no_build_ahead\rquiet=No",
}


@pytest.mark.parametrize(("encoding", "text"), SAVED_FILES.items())
def test_options_come_from_a_file(checkmill, pool, text, encoding):
    checkmill.save("rig.conf", text.format(url=pool.url, user=ADDRESS).encode(encoding))
    mine(checkmill, *COMMAND, "--config", "rig.conf")
    assert pool.heard[1]["params"] == [ADDRESS, "é#=1"]


def test_the_command_line_overrides_the_file(checkmill, pool):
    other = "stratum+tcp://127.0.0.1:1"
    checkmill.save("a.conf", f"pool={other}\nuser=me\npassword=sesame\nseconds=0.001".encode())
    mine(checkmill, *pool.command("--config", "a.conf", "--seconds", 60, "--solutions", 1))
    assert pool.heard[1]["params"] == [f"{ADDRESS}.rig", "sesame"]
    checkmill.save("b.conf", f"pool={pool.url}\nuser=me\npool={other}\nuser=you".encode())
    mine(checkmill, *COMMAND, "--config", "b.conf", "--user", ADDRESS, "--solutions", 1)
    assert [r["params"] for r in pool.heard if r["method"] == "mining.authorize"][1] == [
        ADDRESS,
        "x",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nsesame", "line 2: the line does not start with an option"),
        ('{"password": "sesame"}', "NAME = VALUE"),
        ("password", "has no value"),
        ('password = "sesame', "quotes"),
        ("password = “sesame”", "curly"),
        ("password = #sesame", "comment"),
        ("no-build-ahead = sesame", "switch"),
        ("timeout = 1\ntimeout = 2", "twice"),
        ("config = rig.conf", "does not start"),
        ("password = a\npassword = sesame", "several logins"),
        pytest.param("password = " + "sesame" * 999, "4096 bytes", id="long"),
        pytest.param("#\n" * 1001, "1000 lines", id="many"),
    ],
)
def test_a_bad_file_is_refused_without_its_values(checkmill, pool, text, cause):
    message = checkmill.refuses(
        *pool.command("--config", checkmill.save("rig.conf", text.encode()))
    )
    assert cause in message
    assert "sesame" not in message


def test_lines_have_timestamps_and_quiet_keeps_the_results(checkmill, pool):
    out, err = checkmill.run(*pool.command("--solutions", 1))
    assert "accepted" in out
    assert "connected to" in err
    assert all(
        re.match(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z \w", line) for line in (out + err).splitlines()
    )
    out, err = checkmill.run(*pool.command("--solutions", 1, "--quiet"))
    assert ("accepted" in out, err) == (True, "")


def test_metrics_parse_and_agree_with_the_events(checkmill, pool):
    pool.job = Job('"}\n\x1b')
    miner = mine(checkmill, *pool.command("--solutions", 3, "--metrics-file", "rig.prom"))
    families = text_string_to_metric_families((checkmill.folder / "rig.prom").read_text())
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    (stopped,) = miner.named("stopped")
    assert samples["checkmill_finds_total", "ergo", "accepted"] == stopped["accepted"] >= 3
    assert (
        samples["checkmill_hashes_total", "ergo", "cpu"] == int(stopped["devices"][0]["hashes"]) > 0
    )
    assert samples["checkmill_running", "ergo"] == 0
    assert miner.named("job")[0]["id"] == '"}\\x0a\\x1b'
    assert (
        "--metrics-file"
        in mine(checkmill, *pool.command("--metrics-file", "absent/rig.prom"), status=2).errors
    )


@pytest.mark.parametrize("columns", [120, 70])
def test_the_panel_stays_under_the_log_and_leaves_no_trace(checkmill, pool, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    screen = pyte.Screen(columns, 50)
    terminal = pyte.ByteStream(screen)
    checkmill.env["TERM"] = "xterm"
    pool.job = Job("\x1b[2J", tries=2**50)

    def shows(pattern):
        terminal.feed(os.read(ours, 65536))
        return re.search(pattern, "\n".join(screen.display), re.MULTILINE)

    with checkmill.start(*pool.command(), stdout=theirs, stderr=theirs) as process:
        try:
            device = r"cpu +[1-9].*H/s +0/0/0  hashing"
            job = "latency -; difficulty 1.13P; height 1800000; none accepted yet"
            wait_until(lambda: shows(rf"0 stale; .*H/s; time to a f.*\n.*\n{device}.*\n{job}"))
            assert sum(line.startswith("ergo, up ") for line in screen.display) == 1
            process.send_signal(signal.SIGINT)
            wait_until(lambda: shows("stopped after"))
            assert process.wait(60) == 0
        finally:
            process.kill()
    text = "\n".join(screen.display)
    assert "mines ergo" in text
    assert "ergo, up" not in text
    os.close(ours)
    os.close(theirs)


def test_an_unread_pipe_does_not_stall_mining_and_a_closed_one_stops_it(checkmill):
    with WebcashServer().running() as server, checkmill.start(*server.command("--json")) as process:
        try:
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
            wait_until(lambda: len(server.reports) > 40)
            process.stdout.close()
            assert process.wait(60) == 3
        finally:
            process.kill()
        server.check_all_are_private(checkmill)


def test_a_miner_with_no_device_left_exits_3(checkmill, pool, faulty):
    faulty("FALSE_WINNER 0")
    miner = mine(checkmill, *pool.command("--device", "opencl:0"), status=3)
    first, second, _ = (event["retry_seconds"] for event in miner.named("device_failed"))
    assert second > 1.5 * first
    assert "every device has failed" in miner.errors
    assert "cuda" in checkmill.refuses(*pool.command("--device", "cuda"), status=3)


@pytest.mark.parametrize("devices", ["auto", "opencl:0,cpu"])
def test_the_cpu_mines_on_while_a_card_is_down(checkmill, pool, faulty, devices):
    faulty("FAILED_LAUNCH 0")
    checkmill.env["POCL_DEVICES"] = "pthread"
    with Miner(checkmill, *pool.command("--device", devices)) as miner:
        miner.awaits("device_failed", count=2)
        miner.awaits("accepted")
        states = {each["id"]: each for each in miner.stop().named("stopped")[0]["devices"]}
    assert (states["opencl:0"]["state"], states["opencl:0"]["hashes"]) == ("failed", "0")


def test_a_card_that_recovers_is_used_again(checkmill, faulty):
    faulty("FAILED_LAUNCH 40 once")
    with (
        WebcashServer().running() as server,
        Miner(checkmill, *server.command("--device", "opencl:0")) as miner,
    ):
        miner.awaits("device_back")
        miner.awaits("found", count=len(miner.named("found")) + 1)
        assert len(miner.stop().named("device_failed")) == 1
        server.check_all_are_private(checkmill)


def test_two_cards_share_a_job(checkmill, pool, faulty):
    faulty("HONEST")
    checkmill.env["POCL_DEVICES"] = "pthread pthread"
    with Miner(checkmill, *pool.command("--device", "opencl")) as miner:
        miner.awaits("table", "ahead", count=2)
        miner.awaits("accepted", count=len(miner.named("accepted")) + 100)
        devices = miner.stop().named("stopped")[0]["devices"]
    assert [int(device["hashes"]) > 0 for device in devices] == [True, True]
