"""Kills the miner, or fills its disk, at every step from an empty folder to a replaced coin.

tests/cli/mishaps.c causes the mishaps.
"""

import itertools
import shutil
import sqlite3
from contextlib import closing

import pytest
from loopback import mine
from webcash_server import WebcashServer


class WaryServer(WebcashServer):
    """A server that checks that the miner has synced each secret before it sends it."""

    def __init__(self, folder):
        super().__init__(difficulty=12)
        self.folder = folder

    def synced(self, sql, *values):
        with closing(sqlite3.connect(f"file:{self.folder}/synced?immutable=1", uri=True)) as copy:
            return copy.execute(f"SELECT 1 FROM finds WHERE {sql}", values).fetchall()

    def mining_report(self, body):
        assert self.synced("preimage = ? AND was_sent", body["preimage"])
        return super().mining_report(body)

    def replace(self, body):
        assert self.synced("private_code = ?", *body["new_webcashes"])
        return super().replace(body)


@pytest.fixture
def suffer(checkmill, with_mishaps):
    checkmill.env = with_mishaps

    def each_step(mishap, status):
        """Causes a mishap at each step in turn.

        It yields the server and the miner of each run that meets the mishap, and then checks the
        recovery.
        """
        for step in itertools.count(1):
            shutil.rmtree(checkmill.folder / "state", ignore_errors=True)
            with WaryServer(checkmill.folder).running() as server:
                command = server.command("--solutions", 1)
                checkmill.env["MISHAP"] = f"{mishap} {step}"
                miner = mine(checkmill, *command, status=None)
                del checkmill.env["MISHAP"]
                if miner.process.returncode == 0:
                    return
                assert miner.process.returncode == status
                yield server, miner
                if server.requests:
                    server.check_nothing_is_lost(server.export(checkmill, "--server", server.url))
                mine(checkmill, *command)
                server.check_all_are_private(checkmill)

    return each_step


def progress(server):
    return len(server.reports), len(server.spent)


def test_no_kill_loses_a_coin(suffer):
    stages = [progress(server) for server, _ in suffer("kill", -9)]
    assert min(stages.count(stage) for stage in [(0, 0), (1, 0), (1, 1)]) >= 4


def test_a_full_disk_stops_the_miner_and_loses_no_coin(suffer):
    stages = set()
    for server, miner in suffer("full", 3):
        assert "disk is full" in miner.errors
        stages.add(progress(server))
    assert stages == {(0, 0), (1, 1)}
