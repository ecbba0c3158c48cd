"""Nothing that a miner writes replaces what it depends on, and no damaged code is exported."""

import itertools
import json
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest
from conftest import ROOT, without_privileges
from ergo_servers import Pool
from loopback import mine
from webcash_server import WebcashServer, coin

EXPORT = "webcash", "export", "--state", "state"


@pytest.fixture
def server(checkmill):
    """A server that knows two coins, which are those of the journal in "state"."""
    with WebcashServer().running() as running:
        mine(checkmill, *running.command("--solutions", 2))
        yield running


def change(checkmill, column, edit, state="replaced"):
    """Edits a column of the first find in that state, and gives its id."""
    with closing(sqlite3.connect(checkmill.folder / "state/webcash.sqlite")) as journal, journal:
        select = f"SELECT id, {column} FROM finds WHERE state = ? ORDER BY id"
        find, text = journal.execute(select, [state]).fetchone()
        journal.execute(f"UPDATE finds SET {column} = ? WHERE id = ?", [edit(text), find])
    return find


def other_last_digit(code):
    return code[:-1] + ("1" if code[-1] == "0" else "0")


def other_amount(code):
    return "e1" + code[1:]


def test_the_metrics_replace_nothing_that_the_miner_needs(checkmill, server):
    codes, command = server.export(checkmill), server.command("--seconds", 0.01, "--metrics-file")
    (checkmill.folder / "link").symlink_to("state/webcash.sqlite")
    for name in (
        "state/webcash.sqlite",
        "link",
        "state/webcash.lock",
        "state/webcash.sqlite-journal",
    ):
        assert "journal" in checkmill.refuses(*command, name)
    config = checkmill.save("miner.conf", b"metrics-file = ./miner.conf\n")
    assert "--config" in checkmill.refuses(*server.command("--seconds", 0.01, "--config", config))
    authority = checkmill.save("ca.pem", b"certificates")
    assert "--ca-file" in checkmill.refuses(*command, authority, "--ca-file", authority)
    with (checkmill.folder / "log").open("wb") as log:
        assert "standard output" in checkmill.refuses(*command, "log", stdout=log)
    with Pool().running() as pool:
        for name in "webcash.sqlite", "ergo.sqlite", "ergo.sqlite-wal", "ergo.lock":
            (checkmill.folder / "state/ergo.sqlite").unlink(missing_ok=True)
            options = "--seconds", 0.01, "--metrics-file", f"state/{name}"
            assert "journal" in checkmill.run(*pool.command(*options), status=2)[1]
    assert server.export(checkmill) == codes
    checkmill.run(*command, "state/metrics.prom")


def test_a_damaged_code_is_never_printed(checkmill, server):
    _, second = server.export(checkmill)
    path = checkmill.folder / "state/webcash.sqlite"
    whole = path.read_bytes()
    for edit in other_last_digit, lambda code: code[:-1], lambda code: "?", other_amount:
        path.write_bytes(whole)
        find = change(checkmill, "private_code", edit)
        assert f"find {find} is damaged" in checkmill.refuses(*EXPORT)
        rest = checkmill.json(*EXPORT, "--skip-damaged")
        assert rest["codes"] == [second]
        assert f"find {find} is damaged" in rest["warnings"][0]


def test_a_server_settles_whether_a_code_is_damaged(checkmill, server):
    codes = server.export(checkmill)
    change(checkmill, "private_claim", other_last_digit)
    assert "damaged" in checkmill.refuses(*EXPORT)
    assert server.export(checkmill, "--server", server.url) == codes
    change(checkmill, "private_code", other_last_digit)
    assert "damaged" in checkmill.refuses(*EXPORT, "--server", server.url)


@pytest.mark.parametrize(
    ("state", "column", "edit"),
    [
        ("accepted", "revealed_code", other_last_digit),
        ("replaced", "private_code", other_amount),
        ("replaced", "private_code", lambda code: code[:-1] + "g"),
        ("replaced", "private_code", lambda code: code[:-2]),
    ],
)
def test_damage_shows_in_a_journal_of_format_1_too(checkmill, state, column, edit):
    shutil.copytree(ROOT / "tests/promises/format1", checkmill.folder / "state")
    find = change(checkmill, column, edit, state)
    assert f"find {find} is damaged" in checkmill.refuses(*EXPORT)


def read_journal(checkmill, sql):
    with closing(sqlite3.connect(checkmill.folder / "state/webcash.sqlite")) as journal:
        return journal.execute(sql).fetchall()


@pytest.fixture
def old_server(checkmill):
    """A server that knows the two replaced coins of the journal in "state", which has format 1."""
    shutil.copytree(ROOT / "tests/promises/format1", checkmill.folder / "state")
    with WebcashServer().running() as running:
        with closing(sqlite3.connect(checkmill.folder / "state/webcash.sqlite")) as old, old:
            old.execute("UPDATE server SET url = ?", [running.url])
            old.execute("DELETE FROM finds WHERE state <> 'replaced'")
        for revealed, private in read_journal(
            checkmill, "SELECT revealed_code, private_code FROM finds"
        ):
            running.spent.add(coin(revealed)[0])
            running.live |= dict([coin(private)])
        running.difficulty = 60  # Nothing more is found.
        yield running


def test_an_export_leaves_format_1_as_it_is(checkmill, old_server):
    path = checkmill.folder / "state/webcash.sqlite"
    before = path.read_bytes()
    for mode in 0o600, 0o400:
        path.chmod(mode)
        path.parent.chmod(mode | 0o100)
        for more in (), ("--server", old_server.url):
            codes = checkmill.run(*EXPORT, *more, preexec_fn=without_privileges)[0].split()
            assert dict(map(coin, codes)) == old_server.live
    assert path.read_bytes() == before


@pytest.mark.parametrize("upgrades", [False, True])
def test_the_server_shows_a_changed_digit_in_format_1(checkmill, old_server, upgrades):
    _, second = old_server.export(checkmill)
    find = change(checkmill, "private_code", other_last_digit)
    if upgrades:
        checkmill.run(*old_server.command("--seconds", 0.01))
    asking = *EXPORT, "--server", old_server.url
    assert f"find {find} is damaged" in checkmill.refuses(*asking)
    assert checkmill.json(*asking, "--skip-damaged")["codes"] == [second]


def test_a_coin_that_the_server_has_lost_is_left_out_with_a_warning(checkmill, old_server):
    first, second = old_server.export(checkmill)
    old_server.spent.clear()
    del old_server.live[coin(first)[0]]
    got = checkmill.json(*EXPORT, "--server", old_server.url)
    assert got["codes"] == [second]
    assert "does not know the code of find 1" in got["warnings"][0]


def test_an_upgrade_gives_old_finds_their_hashes(checkmill, old_server):
    checkmill.run(*old_server.command("--seconds", 0.01))
    assert dict(map(coin, old_server.export(checkmill))) == old_server.live
    find = change(checkmill, "private_code", other_last_digit)
    assert f"find {find} is damaged" in checkmill.refuses(*EXPORT)


@pytest.mark.parametrize("mishap", ["kill", "full"])
def test_no_mishap_in_an_upgrade_loses_a_coin(checkmill, old_server, with_mishaps, mishap):
    path, command = checkmill.folder / "state/webcash.sqlite", old_server.command("--seconds", 0.01)
    before, codes, stages = path.read_bytes(), old_server.export(checkmill), set()
    for step in itertools.count(0 if mishap == "full" else 1):
        path.with_name("webcash.sqlite-journal").unlink(missing_ok=True)
        path.write_bytes(before)
        checkmill.env = with_mishaps | {"MISHAP": f"{mishap} {step}"}
        if mine(checkmill, *command, status=None).process.returncode == 0:
            break
        checkmill.env = with_mishaps
        assert old_server.export(checkmill) == codes
        ((version,),) = read_journal(checkmill, "PRAGMA user_version")
        stages.add(version)
        checkmill.run(*command)
        assert old_server.export(checkmill) == codes
        assert read_journal(checkmill, "SELECT count(private_claim) FROM finds") == [(2,)]
    assert stages == {1, 2}


@pytest.mark.parametrize("size", [0, 1])
def test_a_journal_that_was_cut_to_nothing_is_noticed(checkmill, server, size):
    path = checkmill.folder / "state/webcash.sqlite"
    path.write_bytes(path.read_bytes()[:size])
    assert "is empty" in checkmill.refuses(*EXPORT)
    out = checkmill.run(*server.command("--seconds", 0.01, "--json"))[0]
    events = [json.loads(line) for line in out.splitlines()]
    assert any(event["event"] == "warning" and "is empty" in event["message"] for event in events)
    assert "is empty" not in checkmill.run(*server.command("--seconds", 0.01))[1]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_lack_of_memory_is_blamed_on_neither_the_journal_nor_the_server(checkmill, old_server):
    """The limit falls from where the export succeeds to where libcurl cannot be loaded."""
    if b"san_" in subprocess.check_output(["nm", "-D", checkmill.binary]):
        pytest.skip("a sanitizer takes terabytes of addresses")
    check = old_server.health_check
    old_server.health_check = lambda body: (200, check(body)[1] | {"padding": ["x"] * 20_000})

    def last_line(size):
        """Exports under a limit on memory. Returns the last line of errors, or None on success."""
        limit = partial(resource.setrlimit, resource.RLIMIT_AS, (size, size))
        words = *EXPORT, "--server", old_server.url, "--json-errors"
        with checkmill.start(*words, preexec_fn=limit) as process:
            lines = process.communicate()[1].splitlines() or [b""]
        return lines[-1] if process.returncode else None

    enough = next(size for size in range(8 << 20, 256 << 20, 4 << 20) if last_line(size) is None)
    lines = (last_line(size) or b"" for size in range(enough, 8 << 20, -192 << 10))
    # The system's loader does not say why it could not map a library.
    lines = itertools.takewhile(lambda line: b"needs libcurl" not in line, lines)
    failures = [json.loads(line) for line in lines if line.startswith(b"{")]
    assert [each for each in failures if each["status"] != "memory"] == []
    assert any("reply" in each["error"] for each in failures)
