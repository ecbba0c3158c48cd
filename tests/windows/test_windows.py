"""The command for Windows, under Wine, beside the one for this system.

scripts/test-windows runs these with `--build build/windows`, which makes `checkmill` the former.
"""

import os
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import test_interface
from conftest import ROOT, Checkmill
from ergo_servers import Job, Pool
from loopback import Miner, make_certificate, mine, wait_until
from test_rig_habits import pin_of
from webcash_server import WebcashServer

TOKENS = "x.npy", "--lengths", "n.npy"


@pytest.fixture
def windows(checkmill):
    assert (checkmill.binary.parent / "checkmill.exe").exists(), "give --build build/windows"
    return checkmill


@pytest.fixture
def linux(tmp_path):
    return Checkmill(ROOT / "build" / "checkmill", tmp_path)


@pytest.fixture(params=["to Windows", "from Windows"])
def both(request, linux, windows):
    """Gives the command that writes first, and then the other."""
    return (linux, windows) if request.param == "to Windows" else (windows, linux)


def save_tokens(command, rng, documents, name="x.npy", width=32):
    rows = rng.standard_normal((documents * 20, width), "f4")
    command.save(name, rows / np.linalg.norm(rows, axis=1, keepdims=True))
    command.save("n.npy", np.full(documents, 20))


def save_ids(command, ids):
    return "--ids", command.save("ids.txt", "".join(f"{each}\r\n" for each in ids).encode())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


# ---- Every command ----


def test_each_command_gives_the_same_fields(windows, linux, tmp_path):
    fields = []
    for name, command in {"windows": windows, "linux": linux}.items():
        command.folder = tmp_path / name
        command.folder.mkdir()
        # Wine offers the host's OpenCL devices, if it can find any.
        lines = test_interface.json_lines(command)
        fields.append([line for line in lines if not line.startswith("json devices")])
    assert fields[0] == fields[1]
    # The others run until they are stopped, and tests/windows/short.txt lists tests of them.
    listed = set(re.findall(r"^  ([a-z]\S*(?: [a-z]\S*)?)  ", windows.run("--help")[0], re.M))
    others = {"webcash mine", "ergo mine", "bittensor mine", "serve"}
    assert listed == set(test_interface.JSON_RUNS) | others


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512"])
def test_the_self_test_passes_with_each_instruction_set(windows, isa):
    windows.env["CHECKMILL_ISA"] = isa
    assert "passed" in windows.run("selftest", "--device", "cpu")[0]


def test_no_instruction_needs_a_stack_that_is_aligned_for_wide_vectors(build):
    code = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-d", build / "checkmill.exe"])
    on_stack = re.findall(rb"\t(vmov\w+) +(?=.*%[yz]mm).*\(%r[sb]p", code)
    assert on_stack
    assert not {name for name in on_stack if re.match(rb"vmov(dqa|ap)", name)}


# ---- Files that pass between the systems ----


@pytest.mark.parametrize("nbits", [2, 4])
def test_an_index_has_the_same_bytes_and_hits(linux, windows, rng, tmp_path, nbits):
    save_tokens(linux, rng, 200)
    for name, command in {"a": linux, "b": windows}.items():
        command.run("plaid", "index", *TOKENS, "--nbits", nbits, "--out", name)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    found = linux.run("plaid", "search", "b", *TOKENS)[0]
    assert found.count("\n") >= 200
    assert windows.run("plaid", "search", "a", *TOKENS)[0] == found


def test_a_collection_takes_changes_from_both(both, rng):
    first, second = both
    save_tokens(first, rng, 850)  # This is enough to be encoded.
    first.run("collection", "add", "c", *TOKENS, *save_ids(first, range(850)))
    save_tokens(first, rng, 3)
    second.run("collection", "add", "c", *TOKENS, *save_ids(first, ["é", "中", "z"]))
    second.run("collection", "delete", "c", *save_ids(first, range(100)))
    first.run("collection", "compact", "c")
    found = [command.json("collection", "search", "c", *TOKENS)["results"] for command in both]
    assert found[0] == found[1]
    assert [hits[0]["id"] for hits in found[0]] == ["é", "中", "z"]
    assert second.json("collection", "info", "c")["documents"] == 753
    assert second.run("collection", "verify", "c")[0] == "valid\n"


def test_a_webcash_journal_is_carried_on(both):
    with WebcashServer().running() as server:
        for command in both:
            mine(command, *server.command("--solutions", 1))
        assert len(server.reports) >= 2
        for command in both:
            server.check_all_are_private(command)


def test_an_ergo_journal_keeps_shares_from_being_sent_twice(both):
    pool = Pool()
    pool.prefix, pool.job = "27ae27ae27ae01", Job(tries=40)
    with pool.running():
        for number, command in enumerate(both):
            with Miner(command, *pool.command()) as miner:
                miner.awaits("warning", "got the same prefix")
                # Shares go out in order, so one for a later job shows that no more are coming.
                later = f"later{number}"
                pool.send(pool.notify(Job(later, tries=40), clean=False))
                wait_until(lambda job=later: job in dict(pool.shares))
                miner.stop()
    sent = [share for share in pool.shares if share[0] == "0"]
    assert len(sent) == len(set(sent)) == 8


def test_quin_records_run_on_the_other(both, tmp_path):
    first, second = both
    first.save("y.f32", np.arange(7, dtype="f4").tobytes())
    first.run("quin", "new", "--id", 1, "--opcode", "0x50", "--offset", 0, "--dx", 1, "--out", "q")
    for name, command in {"a": first, "b": second}.items():
        command.run("quin", "run", "q", "--data", "y.f32", "--out", name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert first.json("quin", "show", "b")["records"][0]["result"] == 18


# ---- Paths, patterns and streams ----


def test_paths_may_be_long_and_in_any_script(windows, rng, tmp_path):
    deep = "/".join(["данные 测试 😀" + "x" * 60] * 5)
    (tmp_path / deep).mkdir(parents=True)
    save_tokens(windows, rng, 2, f"{deep}/é.npy")
    folder = deep.replace("/", "\\")
    tokens = f"{folder}\\é.npy", "--lengths", "n.npy"
    windows.run("plaid", "index", *tokens, "--out", f"{folder}\\索引")
    assert (tmp_path / deep / "索引" / "metadata.json").exists()
    collection = "Z:" + str(tmp_path / deep / "new" / "ç").replace("/", "\\")
    windows.run("collection", "add", collection, *tokens, *save_ids(windows, "αβ"))
    assert windows.run("collection", "list", collection)[0] == "α\nβ\n"  # noqa: RUF001
    with WebcashServer().running() as server:
        words = "--server", server.url, "--accept-terms", "--solutions", 1
        files = "--state", f"{folder}\\état", "--log-file", f"{folder}\\журнал.txt"
        mine(windows, "webcash", "mine", *words, *files)
    assert "accepted" in (tmp_path / deep / "журнал.txt").read_text()
    assert "ñ.csv" in windows.refuses("integrate", "ñ.csv")


@pytest.mark.parametrize("pattern", ["run[1]\\E_*.NPY", "r*\\e_[0-9]*.npy", "Z:{}\\run*/e_*.npy"])
def test_patterns_are_expanded_in_natural_order(windows, tmp_path, pattern):
    (tmp_path / "run[1]").mkdir()
    rows = np.eye(3, dtype="f4")
    for number, row in zip((1, 2, 10), rows, strict=True):
        windows.save(f"run[1]/e_{number}.npy", row[None])
    windows.save("run[1]/e_3.npyold", b"This must not match.")
    centroids = windows.save("c.npy", rows)
    windows.run("plaid", "assign", pattern.format(tmp_path), centroids, "--codes", "codes.npy")
    assert windows.load("codes.npy").tolist() == [0, 1, 2]


def test_the_standard_streams_are_binary(windows):
    samples = b"\r\n\x1a\r\n"
    words = "integrate", "-", "--dtype", "u8", "--rule", "left"
    assert windows.run(*words, feed=samples)[0] == f"{sum(samples[:-1])}\n"


def test_a_reader_that_leaves_ends_the_command_quietly(windows):
    reader, writer = os.pipe()
    os.close(reader)
    assert windows.run("devices", stdout=writer, status=141) == ("", "")
    os.close(writer)


# ---- Miners and writers ----


def test_the_state_folder_is_among_the_local_application_data(windows):
    (local,) = Path(os.environ["WINEPREFIX"]).glob("drive_c/users/*/AppData/Local")
    shutil.rmtree(local / "checkmill", ignore_errors=True)
    with WebcashServer().running() as server:
        words = "webcash", "mine", "--server", server.url, "--accept-terms", "--seconds", 0.01
        mine(windows, *words)
    assert (local / "checkmill" / "webcash" / "webcash.sqlite").exists()


def test_nobody_else_can_read_a_journal_or_its_pending_changes(windows, tmp_path):
    (tmp_path / "state").mkdir()  # The user's own folder is open to others.
    with WebcashServer().running() as server:
        mine(windows, *server.command("--solutions", 1))
    # Wine turns a file's list into a Unix mode, in which the user's own group counts as the user.
    modes = {path.name: path.stat().st_mode & 0o007 for path in (tmp_path / "state").iterdir()}
    assert modes == dict.fromkeys(["webcash.lock", "webcash.sqlite", "webcash.sqlite-journal"], 0)


def test_a_pin_trusts_one_key(windows, tmp_path):
    certificate, tls = make_certificate(tmp_path, "DNS:other.invalid")
    wrong = pin_of(make_certificate(tmp_path)[0])
    with Pool().running(tls) as pool:
        for trust in ("--tls-pin", wrong), ("--ca-file", certificate):
            with Miner(windows, *pool.command(*trust)) as miner:
                assert re.search("is not (one|trusted)", miner.awaits("server_error")["reason"])
        assert pool.heard == []
        mine(windows, *pool.command("--tls-pin", pin_of(certificate), "--solutions", 1))


def test_a_restart_keeps_the_arguments_the_id_and_the_exit_status(build):
    command = ROOT / "scripts" / "wine", build / "restarter.exe", 'é "x" \\'
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    runs = [line.split(" ", 2) for line in done.stdout.splitlines()]
    assert (done.returncode, runs) == (7, [[n, runs[0][1], command[2]] for n in "012"])


def test_a_miner_that_is_killed_again_and_again_loses_no_coin(windows, rng):
    with WebcashServer().running() as server:
        for _ in range(20 if "CHECKMILL_FULL" in os.environ else 2):
            with Miner(windows, *server.command()) as miner:
                miner.awaits("accepted")
                time.sleep(rng.uniform(0, 0.1))
                assert len(miner.process.family()) == 2
            wait_until(lambda: not miner.process.family())  # Its child goes with it.
        mine(windows, *server.command("--solutions", 1))
        server.check_all_are_private(windows)


def test_a_writer_that_is_killed_adds_all_or_nothing(windows, linux, rng, tmp_path):
    save_tokens(windows, rng, 300)
    add = "collection", "add", "c", *TOKENS
    linux.run(*add, *save_ids(linux, range(300)))
    count, kills = 300, 0
    for turn in range(1, 41 if "CHECKMILL_FULL" in os.environ else 5):
        before = set((tmp_path / "c").glob("*.segment"))
        with windows.start(*add, *save_ids(linux, range(turn * 300, turn * 300 + 300))) as writer:
            while writer.poll() is None and set((tmp_path / "c").glob("*.segment")) <= before:
                time.sleep(0.0005)
            time.sleep(rng.uniform(0, 0.02) * (turn % 2))
            writer.kill()
        kills += writer.returncode < 0
        assert windows.run("collection", "verify", "c")[0] == "valid\n"
        now = windows.json("collection", "info", "c")["documents"]
        assert now in ([count + 300] if writer.returncode == 0 else [count, count + 300])
        count = now
    assert kills > 0
    with closing(sqlite3.connect(tmp_path / "c" / "collection.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
