"""A writer is killed, and its disk is filled, at every write, sync and rename in turn."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def run_script(with_mishaps, tmp_path):
    def run(plan):
        here = Path(__file__).parent
        env = with_mishaps | {"OPENBLAS_NUM_THREADS": "1"}
        env["PYTHONPATH"] += f":{here.parent / 'cli' / 'index'}"
        command = sys.executable, here / "collection_mishaps.py", plan
        done = subprocess.run(
            command, cwd=tmp_path, env=env, input="", capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("plan", ["stop", "lack", "fill"])
def test_no_change_is_lost_or_seen_in_part(run_script, plan):
    mishaps = dict(line.split() for line in run_script(plan).splitlines())
    assert len(mishaps) == 9
    assert min(map(int, mishaps.values())) >= 10


def test_what_a_commit_lists_is_on_the_disk_before_it(run_script):
    """A kill loses nothing that has been written, so the order shows what a power cut would."""
    listed = dict(part.split("\n", 1) for part in run_script("list").split("== ")[1:])
    segments_written, segments_deleted = {}, {}
    for change, text in listed.items():
        unsynced, written, deleted = set(), set(), 0
        calls = [line.split(" ", 1) for line in text.splitlines()]
        for call, path in ((call, Path(name)) for call, name in calls):
            is_segment, is_log = path.suffix == ".segment", path.name.endswith("-wal")
            if call == "write" and is_segment:
                unsynced |= {path, path.parent}
                written.add(path)
            elif call == "write" and is_log:
                assert unsynced <= {path}, change
                unsynced.add(path)
            elif call == "sync":
                unsynced.discard(path)
            elif call == "rename" or (call == "unlink" and is_segment):
                assert not unsynced, change
                deleted += is_segment
        assert not unsynced, change
        assert any(call == "sync" and name.endswith("-wal") for call, name in calls)
        segments_written[change], segments_deleted[change] = len(written), deleted
    # The script does what the names of its changes say.
    assert list(segments_written.values()) == [1, 0, 1, 2, 1, 1, 1, 0, 2]
    assert list(segments_deleted.values()) == [0, 0, 0, 2, 1, 0, 1, 0, 2]
