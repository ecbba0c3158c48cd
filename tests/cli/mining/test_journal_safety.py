"""Nothing that a miner writes replaces what it depends on, and no damaged code is exported."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from conftest import ROOT
from ergo_servers import Pool
from loopback import mine
from webcash_server import WebcashServer

EXPORT = "webcash", "export", "--state", "state"


@pytest.fixture
def server(checkmill):
    """It has two coins of the journal in "state"."""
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


@pytest.mark.parametrize("size", [0, 1])
def test_a_journal_that_was_cut_to_nothing_is_noticed(checkmill, server, size):
    path = checkmill.folder / "state/webcash.sqlite"
    path.write_bytes(path.read_bytes()[:size])
    assert "is empty" in checkmill.refuses(*EXPORT)
    out = checkmill.run(*server.command("--seconds", 0.01, "--json"))[0]
    events = [json.loads(line) for line in out.splitlines()]
    assert any(event["event"] == "warning" and "is empty" in event["message"] for event in events)
    assert "is empty" not in checkmill.run(*server.command("--seconds", 0.01))[1]
