"""An open `Index`: stopping its searches, and what it does when its folder changes."""

import fcntl
import os
import pickle
import shutil

import numpy as np
import pytest
from checkmill import DamagedFileError, FileChangedError, LaterFormatError, plaid
from indexes import bunched_tokens

MAPPED = "0.codes.npy", "0.residuals.npy", "ivf.npy"


def test_a_search_can_be_stopped_within_one_long_document(tmp_path, rng):
    """Scoring it takes 10^11 multiply-adds, which is time for far more than ten reports."""
    tokens = bunched_tokens(rng, 80_000, 16)
    index = plaid.build_index(tmp_path, [tokens], num_centroids=2, device="cpu")
    reports = []

    def stop_at_the_tenth(progress):
        if progress.stage == "searching":
            reports.append(progress.done)
        if len(reports) == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.search(tokens, progress=stop_at_the_tenth)
    assert reports == [0] * 10


@pytest.fixture
def corpora(rng):
    """Two of one shape, so that their indexes have files of like sizes."""
    return bunched_tokens(rng, 2 * 60 * 8, 16).reshape(2, 60, 8, 16)


@pytest.fixture
def live(tmp_path, corpora):
    """The index of the first corpus. That of the second is beside it, as `other`."""
    build(tmp_path / "live", corpora[0])
    build(tmp_path / "other", corpora[1])
    return tmp_path / "live"


def build(folder, documents):
    return plaid.build_index(folder, documents, num_centroids=16, force=True, device="cpu")


def answer(index):
    ids, scores = index.search(np.eye(16, dtype="f4")[:4])
    return ids.tolist(), scores.tolist()


def write_in_place(path, content, keeps_time=False):
    before = path.stat()
    with path.open("r+b") as file:
        file.write(content)
    # A file system's clock may be too coarse to tell this write from the build's.
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + (0 if keeps_time else 10**9)))


def overwrite_with_other(live, keeps_times=False):
    for path in live.with_name("other").iterdir():
        write_in_place(live / path.name, path.read_bytes(), keeps_times)


def wait_for_the_clock(path):
    """Returns once a change to `path` would move its status change time."""
    probe = path.parent.with_name("probe")
    probe.touch()
    while probe.stat().st_ctime_ns <= path.stat().st_ctime_ns:
        probe.touch()


def at_stage(stage, action, times=1):
    """A progress function that acts at the first few reports of a stage."""
    turns = iter(range(times))
    return lambda progress: progress.stage == stage and next(turns, None) is not None and action()


@pytest.mark.parametrize("name", MAPPED)
@pytest.mark.parametrize("keeps_time", [False, True])
@pytest.mark.parametrize("then", ["nothing", "delete", "rename the folder"])
def test_a_file_written_in_place_is_noticed(live, name, keeps_time, then):
    index = plaid.Index(live)
    wait_for_the_clock(live / name)
    write_in_place(live / name, (live / name).read_bytes()[:-8] + b"\1" * 8, keeps_time)
    if then == "delete":
        (live / name).unlink()
    if then == "rename the folder":
        live.rename(live.with_name("moved"))
    for _ in range(2):
        with pytest.raises(FileChangedError, match=f"has changed.*{name} was written to"):
            answer(index)


def test_a_large_file_written_in_place_is_noticed(tmp_path, rng):
    """Only a sample of a file of this size is digested."""
    index = build(tmp_path / "live", bunched_tokens(rng, 140_000, 16).reshape(-1, 1000, 16))
    expected, stored = answer(index), pickle.dumps(index)
    path = tmp_path / "live" / "0.residuals.npy"
    assert path.stat().st_size > 2**20
    path.chmod(0o600)
    assert answer(index) == answer(pickle.loads(stored)) == expected
    wait_for_the_clock(path)
    write_in_place(path, path.read_bytes()[:-1000] + bytes(1000), keeps_time=True)
    for reader in index, pickle.loads(stored):
        with pytest.raises(FileChangedError):
            answer(reader)


def test_a_write_during_a_search_withholds_the_answer(live, corpora):
    index = plaid.Index(live)
    with pytest.raises(FileChangedError):
        index.search(corpora[0], progress=at_stage("searching", lambda: overwrite_with_other(live)))


def test_a_file_cut_short_does_not_kill_the_process(python, live):
    """It is cut between searches, and then while the index is being opened."""
    script = f"""
        import os, shutil, numpy as np, pytest
        from checkmill import DamagedFileError, FileChangedError, plaid
        for name in {MAPPED}:
            def cut(progress=None):
                if progress is None or progress.stage == "checking the index":
                    os.truncate(f"copy/{{name}}", 0)
            shutil.copytree({str(live)!r}, "copy", dirs_exist_ok=True)
            index = plaid.Index("copy")
            cut()
            with pytest.raises(FileChangedError, match=name + " was cut short"):
                index.search(np.eye(16))
            shutil.copytree({str(live)!r}, "copy", dirs_exist_ok=True)
            with pytest.raises(DamagedFileError, match=name):
                plaid.Index("copy", progress=cut)
    """
    python(script)


def test_what_leaves_the_contents_alone_is_no_change(live, corpora):
    index = plaid.Index(live)
    expected = answer(index)
    for name in MAPPED:
        (live / name).chmod(0o444)
        os.link(live / name, live.with_name(name))
    assert answer(index) == expected
    assert answer(build(live, corpora[1])) != expected
    assert answer(index) == expected
    shutil.rmtree(live)
    assert answer(index) == expected


def test_an_index_in_memory_outlasts_any_change(live):
    index = plaid.Index(live, mmap=False)
    expected = answer(index)
    overwrite_with_other(live)
    assert answer(index) == expected


def test_indexes_leave_half_of_the_descriptors_free(python, live):
    script = f"""
        import gc, os, resource, numpy as np, pytest
        from checkmill import FileChangedError, plaid
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        os.chdir({str(live.parent)!r})
        indexes = [plaid.Index("live") for _ in range(30)]
        def open_files(count):
            for descriptor in [os.open(os.devnull, os.O_RDONLY) for _ in range(count)]:
                os.close(descriptor)
        open_files(20)
        os.chdir("/")
        assert len({{index.search(np.eye(16)).scores.tobytes() for index in indexes}}) == 1
        os.truncate({str(live / "ivf.npy")!r}, 0)
        for index in indexes:
            with pytest.raises(FileChangedError, match="cut short"):
                index.search(np.eye(16))
        os.unlink({str(live / "ivf.npy")!r})
        with pytest.raises(FileChangedError, match="deleted"):
            indexes[-1].search(np.eye(16))
        for index in indexes:
            index.close()
        gc.collect()
        open_files(33)
    """
    python(script)


@pytest.mark.parametrize("mmap", [True, False])
@pytest.mark.parametrize("stage", ["reading lengths", "checking the index"])
@pytest.mark.parametrize("how", ["rebuild", "rebuild twice", "in place"])
def test_an_open_that_meets_a_writer_tries_again(live, corpora, mmap, stage, how):
    """After two rebuilds, the folder often has its first inode number again."""

    def change():
        if how == "in place":
            overwrite_with_other(live)
        for _ in range({"rebuild": 1, "rebuild twice": 2}.get(how, 0)):
            build(live, corpora[1])

    index = plaid.Index(live, mmap=mmap, progress=at_stage(stage, change))
    assert answer(index) == answer(plaid.Index(live.with_name("other")))


def test_an_open_takes_all_its_files_from_one_folder(live):
    """A link to the index leads to another for a while, and then back."""
    link, expected = live.with_name("current"), answer(plaid.Index(live))
    targets = iter(["other", "live"])

    def switch(_):
        link.unlink()
        link.symlink_to(next(targets, "live"))

    link.symlink_to("live")
    assert answer(plaid.Index(link, progress=switch)) == expected


def test_an_open_gives_up_on_a_writer_that_never_stops(live):
    writer = at_stage("reading lengths", lambda: overwrite_with_other(live), times=1000)
    with pytest.raises(FileChangedError, match="was being changed"):
        plaid.Index(live, progress=writer)


def test_an_open_waits_between_the_two_renames_of_a_rebuild(live):
    """That is how a rebuild ends on a file system that cannot exchange names."""
    other = live.with_name("other")
    expected = answer(plaid.Index(other))
    live.with_name(".live.checkmill").mkdir()
    live.rename(live.with_name(".live.checkmill") / "old")
    finish = at_stage("waiting for a writer", lambda: other.rename(live))
    assert answer(plaid.Index(live, progress=finish)) == expected


def test_an_index_that_fast_plaid_is_changing_is_not_called_damaged(live):
    (live / "ivf.npy").write_bytes(b"")
    with (live / "plaid.lock").open("w") as lock:
        with pytest.raises(DamagedFileError):
            plaid.Index(live)
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(FileChangedError):
            plaid.Index(live)


@pytest.mark.parametrize("mmap", [True, False])
@pytest.mark.parametrize(
    "name", [*MAPPED, "centroids.npy", "bucket_weights.npy", "ivf_lengths.npy", "doclens.0.json"]
)
def test_a_pickle_knows_its_index_by_the_contents(live, mmap, name):
    """One file has two of its items exchanged, and keeps its size and time."""
    build(live, [np.eye(16)[[i % 16] * (1 + i % 3)] + 0.001 * i / 40 for i in range(40)])
    index = plaid.Index(live, mmap=mmap)
    stored, path = pickle.dumps(index), live / name
    if name.endswith("json"):
        content = path.read_bytes().replace(b"1,2", b"2,1", 1)
    else:
        items = np.load(path)
        other = next(i for i in range(len(items)) if np.any(items[i] != items[0]))
        items[[0, other]] = items[[other, 0]]
        content = path.read_bytes()[: -items.nbytes] + items.tobytes()
    write_in_place(path, content, keeps_time=True)
    plaid.Index(live)  # it is still sound
    with pytest.raises(FileChangedError, match="has changed"):
        answer(pickle.loads(stored))


def test_a_pickle_takes_a_copy_of_its_index_but_not_a_damaged_one(live, corpora):
    index = plaid.Index(live)
    stored = pickle.dumps(index)
    build(live, corpora[0])
    assert answer(pickle.loads(stored)) == answer(index)
    os.truncate(live / "ivf.npy", 200)
    with pytest.raises(FileChangedError, match=r"has changed.*ivf\.npy"):
        answer(pickle.loads(stored))


def test_a_later_format_has_an_exception_of_its_own(live, corpora):
    (live / "metadata.json").write_text('{"checkmill_format": 2}')
    with pytest.raises(LaterFormatError, match="format 2"):
        plaid.Index(live)
    with pytest.raises(LaterFormatError, match="format 2"):
        build(live, corpora[0])


@pytest.mark.parametrize("name", [".", "metadata.json", "doclens.0.json", "centroids.npy", *MAPPED])
def test_an_unreadable_index_is_not_called_damaged(live, monkeypatch, name):
    monkeypatch.chdir(live.parent)
    live.parent.chmod(0o755)
    live.chmod(0o111)  # it need not be listed
    user = os.geteuid()
    path, mode = live / name, (live / name).stat().st_mode

    def open_without_privilege():
        os.seteuid(user or 65534)
        try:
            return plaid.Index("live")
        finally:
            os.seteuid(user)

    try:
        assert open_without_privilege().num_documents == 60
        path.chmod(0)
        with pytest.raises(PermissionError, match="permissions") as raised:
            open_without_privilege()
        assert "damaged" not in str(raised.value)
        assert isinstance(raised.value, ValueError)  # Release 0.1 raised one.
    finally:
        path.chmod(mode)
        live.chmod(0o755)


def test_a_pickled_index_that_is_now_damaged_still_raises_a_value_error(live):
    pickled = pickle.dumps(plaid.Index(live))
    (live / "metadata.json").write_text("{")
    with pytest.raises(FileChangedError) as raised:
        pickle.loads(pickled).search([])
    assert isinstance(raised.value, ValueError)
