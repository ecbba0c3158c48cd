"""An index appears whole or not at all, and replacing one loses nothing."""

import itertools
import resource
import select
import shutil
import signal
import stat

import numpy as np
import pytest
from indexes import BUILD, bunched_tokens, contents, make_corpus, save_corpus


@pytest.fixture
def index(checkmill, rng):
    make_corpus(checkmill, rng, documents=6)
    checkmill.run(*BUILD)
    return checkmill.folder / "index"


def names(checkmill):
    return sorted(checkmill.listing())


def test_an_index_is_replaced_only_with_force_and_with_its_caches(checkmill, index):
    expected = contents(index)
    assert "--force" in checkmill.refuses(*BUILD)
    for name in "merged_codes.npy", "merged_codes.manifest.json", "plaid.lock", "17.codes.npy":
        (index / name).write_bytes(b"stale")
    np.save(index / "embeddings.npy", np.array([None]))
    for name in "buffer.npy", "buffer_lengths.json":
        (index / name).write_bytes(b"next-plaid's")
    (index / "metadata.json").write_text('{"num_ch')
    index.chmod(0o750)
    checkmill.run(*BUILD, "--force")
    assert contents(index) == expected
    assert stat.S_IMODE(index.stat().st_mode) == 0o750
    assert names(checkmill) == ["index", "n.npy", "x.npy"]


@pytest.mark.parametrize(
    "files", [["notes.txt"], ["metadata.json"], ["metadata.json", "centroids.npy"], [".git"]]
)
def test_another_folder_is_never_replaced(checkmill, rng, files):
    make_corpus(checkmill, rng, documents=6)
    (checkmill.folder / "index").mkdir()
    for name in files:
        checkmill.save(f"index/{name}", b"{}")
    assert "is not an index" in checkmill.refuses(*BUILD, "--force")
    assert contents(checkmill.folder / "index") == dict.fromkeys(files, b"{}")


@pytest.mark.parametrize(
    "name", ["notes.txt", "metadata.db", "0.codes.npy.bak", "01.codes.npy", "embeddings.npy"]
)
def test_an_index_that_holds_other_files_is_not_replaced(checkmill, index, name):
    (index / name).write_bytes(b"precious")
    before = contents(index)
    assert f"'{name}', which is not part" in checkmill.refuses(*BUILD, "--force")
    assert contents(index) == before


def test_an_index_that_holds_its_input_is_not_replaced(checkmill, index):
    (checkmill.folder / "x.npy").rename(index / "embeddings.npy")
    words = "plaid", "index", "index/embeddings.npy", *BUILD[3:], "--force"
    assert "which is an input" in checkmill.refuses(*words)


def test_an_empty_folder_and_a_link_are_taken_but_a_file_is_not(checkmill, index):
    (checkmill.folder / "empty").mkdir()
    (checkmill.folder / "link").symlink_to("empty")
    for options in (), ("--force",):
        checkmill.run(*BUILD, "--out", "link", *options)
    assert (checkmill.folder / "link").is_symlink()
    assert contents(checkmill.folder / "empty") == contents(index)
    assert "is a file" in checkmill.refuses(*BUILD, "--out", "x.npy", "--force")


def test_the_current_folder_is_not_replaced(checkmill, index):
    checkmill.folder = index
    words = "plaid", "index", "../x.npy", "--lengths", "../n.npy", "--out", ".", "--force"
    assert "current folder" in checkmill.refuses(*words)


def test_an_index_moved_aside_is_kept_if_its_place_is_taken(checkmill, index):
    before, work = contents(index), checkmill.folder / ".index.checkmill"
    (work / "new").mkdir(parents=True)
    index.rename(work / "old")
    (index / "notes").mkdir(parents=True)
    for _ in range(2):
        assert "moved aside" in checkmill.run(*BUILD, "--force", status=2)[1]
    assert contents(work / "old") == before


@pytest.fixture
def long_build(checkmill, rng, index):
    """A replacement that has been at work for a second."""
    save_corpus(checkmill, bunched_tokens(rng, 200_000, 8), [200_000])
    index.chmod(0o700)
    words = *BUILD, "--force", "--threads", 1, "--centroids", 50_000, "--rounds", 1000
    with checkmill.start(*words) as process:
        assert select.select([process.stderr], [], [], 60)[0]
        yield process
        process.kill()


def test_ctrl_c_keeps_the_old_index_and_a_second_build_must_wait(checkmill, index, long_build):
    before = contents(index)
    assert b" left\n" in long_build.stderr.readline()
    assert "another process is writing" in checkmill.refuses(*BUILD, "--force")
    assert stat.S_IMODE((checkmill.folder / ".index.checkmill/new").stat().st_mode) == 0o700
    long_build.send_signal(signal.SIGINT)
    assert long_build.wait(60) == 130
    assert contents(index) == before
    assert names(checkmill) == ["index", "n.npy", "x.npy"]


def test_vectors_that_are_written_to_meanwhile_are_an_error(checkmill, index, long_build):
    before = contents(index)
    with (checkmill.folder / "x.npy").open("r+b") as file:
        file.seek(1024)
        file.write(b"\xff" * 1024)
    assert b"x.npy changed while it was read" in long_build.communicate(timeout=60)[1]
    assert long_build.returncode == 3
    assert contents(index) == before


def test_a_lack_of_room_shows_before_the_work(checkmill, rng, index):
    before = contents(index)
    tokens = bunched_tokens(rng, 50_000, 8)
    tokens[0] = np.nan  # not reached
    save_corpus(checkmill, tokens, [50_000])
    message = checkmill.refuses(
        *BUILD,
        "--force",
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert "index/0.codes.npy" in message
    assert contents(index) == before


@pytest.mark.parametrize("mishap", ["kill", "fail"])
@pytest.mark.parametrize("start", ["new", "replacing", "replacing without exchange"])
def test_a_mishap_at_any_step_leaves_one_whole_index(checkmill, index, with_mishaps, mishap, start):
    old = contents(index)
    shutil.copytree(index, checkmill.folder / "old")
    words = *BUILD, "--force", "--nbits", 2, "--threads", 1
    checkmill.run(*words)
    new = contents(index)
    plain_env = checkmill.env
    for step in itertools.count(1):
        shutil.rmtree(index, ignore_errors=True)
        if start != "new":
            shutil.copytree(checkmill.folder / "old", index)
        checkmill.env = with_mishaps | {"MISHAP": f"{mishap} {step}"}
        if "without" in start:
            checkmill.env["NO_EXCHANGE"] = "1"
        with checkmill.start(*words) as process:
            err = process.communicate(timeout=60)[1]
        checkmill.env = plain_env
        if process.returncode == 0:
            break
        assert process.returncode == (3 if mishap == "fail" else -signal.SIGKILL), err
        if mishap == "kill" and "without" in start and not index.exists():
            assert "--force" in checkmill.run(*BUILD, status=2)[1]  # the old one is put back first
        allowed = [None if start == "new" else old] + [new] * (mishap == "kill")
        assert (contents(index) if index.exists() else None) in allowed
        if mishap == "fail":
            assert b"No space left" in err
            assert not list(checkmill.folder.glob(".*"))
    assert step > 25
    assert contents(index) == new
    assert names(checkmill) == ["index", "n.npy", "old", "x.npy"]
