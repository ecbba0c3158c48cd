"""checkmill-mpi on one machine: the bytes of one process, and one end for all ranks."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import listed, require
from indexes import (
    BUILD,
    PRUNED,
    bunched_tokens,
    contents,
    make_corpus,
    make_padded_corpus,
    save_corpus,
    topical_tokens,
)

ASSIGN = "plaid", "assign", "x.npy", "c.npy", "--codes", "codes.npy", "--residuals", "r.npy"
LONG = *BUILD, "--force", "--centroids", 50_000, "--rounds", 1000
SETTINGS = {
    "HWLOC_PLUGINS_PATH": "/nonexistent",  # or the launcher would load the faulty driver too
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "1",
}


class Launcher:
    def __init__(self, checkmill):
        self.checkmill = checkmill
        self.binary = checkmill.binary.with_name("checkmill-mpi")

    def start(self, ranks, *words):
        """`ranks` is their number, or for each what a shell should do first."""
        command = ["mpirun"]
        for prelude in [":"] * ranks if isinstance(ranks, int) else ranks:
            command += ["-n", 1, "sh", "-c", f'{prelude}; exec "$@"', "-", self.binary, *words, ":"]
        env = SETTINGS | self.checkmill.env
        env["ASAN_OPTIONS"] = env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"  # Open MPI's
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = map(str, command[:-1])
        return subprocess.Popen(words, cwd=self.checkmill.folder, env=env, text=True, **pipes)

    def run(self, ranks, *words, status=0):
        with self.start(ranks, *words) as process:
            try:
                out, err = process.communicate(timeout=120)
            finally:
                process.terminate()
        assert process.returncode == status, err
        return out, err

    def json(self, ranks, *words):
        return json.loads(self.run(ranks, *words, "--json")[0])

    def refuses(self, ranks, *words, status=2):
        """The one message, apart from what the launcher adds."""
        before = self.checkmill.listing()
        out, err = self.run(ranks, *words, "--quiet", status=status)
        (message,) = re.findall("^checkmill: .*", err, re.MULTILINE)
        assert out == ""
        assert self.checkmill.listing() == before
        return message


@pytest.fixture
def mpi(checkmill):
    launcher = Launcher(checkmill)
    require(launcher.binary.exists() and shutil.which("mpirun"), "Open MPI", "--mpi")
    return launcher


def builds_alike(mpi, ranks, *options):
    checkmill, index = mpi.checkmill, mpi.checkmill.folder / "index"
    summary = checkmill.json(*BUILD, *options, "--force", "--device", "cpu")
    expected, names = contents(index), set(checkmill.listing())
    (index / "0.codes.npy").write_bytes(b"old")
    got = mpi.json(ranks, *BUILD, *options, "--force")
    assert contents(index) == expected
    assert set(checkmill.listing()) == names
    assert got | {"devices": ["cpu"], "checked": "none"} == summary
    return got


def test_ranks_leave_out_the_same_rows_of_zeros(mpi, rng):
    tokens, _ = make_padded_corpus(mpi.checkmill, rng)
    summary = builds_alike(mpi, 3, "--normalize", "--rounds", 1, "--centroids", 20)
    assert summary["tokens"] == len(tokens)


@pytest.mark.parametrize(("ranks", "recipe"), [(1, []), (2, []), (3, []), (3, ["--classic"])])
def test_an_index_is_that_of_one_process(mpi, rng, ranks, recipe):
    """Both samples are drawn, many clusters empty, and documents straddle the ranks' shares."""
    tokens = bunched_tokens(rng, 20_001, 16)
    tokens[rng.random(len(tokens)) < 0.5] = tokens[0]
    save_corpus(mpi.checkmill, tokens, np.diff([0, *sorted(rng.integers(0, 20_000, 400)), 20_001]))
    assert builds_alike(mpi, ranks, "--centroids", 61, *recipe)["devices"] == ["cpu"]


def test_pruned_rounds_and_fast_codes(mpi, rng):
    """The first rounds see a part of the tokens, in windows that straddle the ranks' shares."""
    save_corpus(mpi.checkmill, topical_tokens(rng, 36_001, 10), [36_001])
    builds_alike(mpi, 3, *PRUNED, "--fast-codes")


def test_over_loopback_tcp_with_chunks_and_the_least_budget(mpi, rng):
    mpi.checkmill.env["OMPI_MCA_btl"] = "self,tcp"
    save_corpus(mpi.checkmill, bunched_tokens(rng, 450_000, 2), [3] * 150_000)
    least = re.search(r"\d+K$", mpi.refuses(2, *BUILD, "--centroids", 12, "--memory", 1))[0]
    builds_alike(mpi, 3, "--centroids", 12, "--memory", least)


def test_sums_in_slices_of_fortran_rows(mpi, rng):
    tokens = np.asfortranarray(bunched_tokens(rng, 500, 1024))
    tokens[::2] = tokens[0]
    save_corpus(mpi.checkmill, tokens, [500])
    builds_alike(mpi, 2, "--centroids", 400, "--rounds", 2, "--memory", "6M")


@pytest.mark.parametrize("lengths", [[1], [0, 2, 0], [300]])
def test_more_ranks_than_documents_or_tokens(mpi, rng, lengths):
    save_corpus(mpi.checkmill, bunched_tokens(rng, sum(lengths), 8), lengths)
    builds_alike(mpi, 4)


def test_rank_0_alone_prints_and_warns(mpi, rng):
    tokens = bunched_tokens(rng, 300, 8)
    tokens[[150, 290]] = 0
    save_corpus(mpi.checkmill, tokens, [300])
    alone = mpi.checkmill.run(*BUILD, "--normalize", "--quiet")
    assert mpi.run(3, *BUILD, "--normalize", "--quiet", "--force") == alone
    assert mpi.run(2, "--version")[0] == mpi.checkmill.run("--version")[0]


@pytest.mark.parametrize(("ranks", "count"), [(1, 700), (2, 701), (3, 700), (3, 2), (2, 0)])
def test_an_assignment_is_that_of_one_process(mpi, rng, ranks, count):
    checkmill = mpi.checkmill
    checkmill.save("x.npy", bunched_tokens(rng, count, 24).astype("f2"))
    checkmill.save("c.npy", bunched_tokens(rng, 300, 24))
    summary, expected = checkmill.json(*ASSIGN), contents(checkmill.folder)
    checkmill.save("codes.npy", b"old")
    (checkmill.folder / "r.npy").unlink()
    assert mpi.json(ranks, *ASSIGN) == summary
    assert contents(checkmill.folder) == expected


def test_the_ranks_of_a_host_divide_its_gpus(mpi, rng):
    checkmill = mpi.checkmill
    checkmill.show_drivers()
    checkmill.env["POCL_DEVICES"] = "pthread pthread"
    require("opencl:1" in listed(checkmill), "PoCL")
    make_corpus(checkmill, rng)
    summary = builds_alike(mpi, 2, "--device", "opencl")
    assert (summary["devices"], summary["checked"]) == (["opencl:0", "opencl:1"], "sample")


def test_only_the_rank_that_has_a_lying_gpu_meets_it(mpi, rng, faulty):
    """Of the two cards, the first lies."""
    mpi.checkmill.env["POCL_DEVICES"] = "pthread pthread"
    make_corpus(mpi.checkmill, rng)
    faulty("WRONG_CODE 12", "launch=100")
    err = mpi.run(3, *BUILD, "--quiet")[1]  # ranks 0 and 2 share it
    senders = re.findall(r"warning: (rank \d on )?.*opencl:0 .* going on without it", err)
    assert sorted(senders) == ["", "rank 2 on "]
    expected = contents(mpi.checkmill.folder / "index")
    mpi.checkmill.run(*BUILD, "--force", "--device", "cpu")
    assert contents(mpi.checkmill.folder / "index") == expected


@pytest.fixture
def old_index(mpi, rng):
    """Beside the input of a build that would take hours. It must still be whole at the end."""
    make_corpus(mpi.checkmill, rng, documents=6)
    mpi.checkmill.run(*BUILD)
    before = contents(mpi.checkmill.folder / "index")
    yield save_corpus(mpi.checkmill, bunched_tokens(rng, 200_000, 8), [200_000])[0]
    assert contents(mpi.checkmill.folder / "index") == before


def test_bad_input_on_any_rank_ends_all(mpi, old_index):
    assert "unknown option" in mpi.refuses(2, *BUILD, "--frob")
    assert "--force" in mpi.refuses(3, *BUILD)
    assert "rank 1 on " in mpi.refuses([":", "export CHECKMILL_ISA=x"], *LONG)
    assert "differ in their options" in mpi.refuses([":", 'set -- "$@" --seed 1'], *LONG)
    assert "differ in their options" in mpi.refuses([":", 'set -- "$@" --help'], *LONG)
    mpi.checkmill.save("other.npy", old_index[::-1])
    os.utime(mpi.checkmill.folder / "other.npy", (0, 0))
    other = 'set -- "$1" plaid index other.npy $(shift 4; echo "$@")'
    assert "or input files" in mpi.refuses([":", other], *LONG)
    old_index[199_999] = np.nan
    mpi.checkmill.save("x.npy", old_index)
    assert re.match(r"checkmill: rank 2 on .*: x.npy: row 199999 ", mpi.refuses(3, *LONG))


@pytest.mark.parametrize(
    ("words", "name"),
    [(BUILD, "x.npy"), (BUILD, "n.npy"), (ASSIGN[:6], "x.npy"), (ASSIGN[:6], "c.npy")],
)
def test_the_ranks_copies_of_an_input_must_have_the_same_bytes(mpi, rng, words, name):
    """The copy that differs has the size and the time of the original."""
    folder = mpi.checkmill.folder
    save_corpus(mpi.checkmill, bunched_tokens(rng, 9000, 8), [4000, 3000, 2000])
    mpi.checkmill.save("c.npy", np.eye(8, dtype="f4"))
    (folder / "copy").mkdir()
    for each in "x.npy", "n.npy", "c.npy":
        shutil.copy2(folder / each, folder / "copy")
    words = *words[:-1], folder / words[-1]  # the output is shared
    if name == "x.npy":
        mpi.run([":", "cd copy"], *words)

    array = np.load(folder / name)
    array[[-2, -1]] = array[[-1, -2]]
    np.save(folder / "copy" / name, array)
    shutil.copystat(folder / name, folder / "copy" / name)
    assert "or input files" in mpi.refuses([":", "cd copy"], *words)


@pytest.mark.usefixtures("old_index")
def test_a_folder_that_the_ranks_do_not_share_is_refused(mpi):
    folder = mpi.checkmill.folder
    mpi.checkmill.save("c.npy", np.eye(8, dtype="f4"))
    (folder / "elsewhere").mkdir()
    for name in "x.npy", "n.npy", "c.npy":
        (folder / "elsewhere" / name).symlink_to(folder / name)
    for words in LONG, ASSIGN:
        assert "file system that they share" in mpi.refuses([":", "cd elsewhere"], *words)


@pytest.mark.parametrize("words", [(*BUILD, "--force", "--centroids", 8), ASSIGN])
@pytest.mark.usefixtures("old_index")
def test_a_full_disk_on_one_rank_ends_all(mpi, with_mishaps, words):
    mpi.checkmill.save("c.npy", np.eye(8, dtype="f4"))
    mpi.checkmill.env["ASAN_OPTIONS"] = with_mishaps["ASAN_OPTIONS"]
    failing = f"export LD_PRELOAD={with_mishaps['LD_PRELOAD']} MISHAP='fail 30'"
    assert re.search("rank 1 .* No space left", mpi.refuses([":", failing, ":"], *words, status=3))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split(") ")[1][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(("victim", "how"), [(0, "SIGKILL"), (2, "SIGKILL"), (1, "SIGINT")])
@pytest.mark.usefixtures("old_index")
def test_a_killed_or_stopped_rank_ends_all(mpi, victim, how):
    folder = mpi.checkmill.folder
    with mpi.start([f"echo $$ >pid{rank}" for rank in range(3)], *LONG) as process:
        try:
            line = process.stderr.readline()
            pids = [int((folder / f"pid{rank}").read_text()) for rank in range(3)]
            os.kill(pids[victim], getattr(signal, how))
            out, _ = process.communicate(timeout=60)
        finally:
            process.terminate()
    assert re.fullmatch(r"[\w, -]+: \d+%, [\d.]+ (k |M )?\w+/s, [\w ]+ left\n", line)
    assert (out, process.returncode) == ("", 128 + getattr(signal, how))
    deadline = time.monotonic() + 60
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
    if victim == 0:  # the next build clears what a killed root rank leaves
        assert "--force" in mpi.checkmill.run(*BUILD, status=2)[1]
    assert not list(folder.glob(".*"))


def test_the_next_assignment_clears_what_a_killed_one_left(mpi, rng, with_mishaps):
    mpi.checkmill.save("x.npy", bunched_tokens(rng, 5000, 8))
    mpi.checkmill.save("c.npy", np.eye(8, dtype="f4"))
    mpi.checkmill.save("codes.npy", b"old")
    mpi.checkmill.env["ASAN_OPTIONS"] = with_mishaps["ASAN_OPTIONS"]
    dying = f"export LD_PRELOAD={with_mishaps['LD_PRELOAD']} MISHAP='kill 12'"
    mpi.run([dying, ":"], *ASSIGN, status=128 + signal.SIGKILL)
    assert (mpi.checkmill.folder / "codes.npy").read_bytes() == b"old"
    assert len(list(mpi.checkmill.folder.glob(".checkmill-*"))) == 2
    mpi.run(2, *ASSIGN)
    assert sorted(mpi.checkmill.listing()) == ["c.npy", "codes.npy", "r.npy", "x.npy"]


def test_the_ranks_of_a_host_divide_its_cores(mpi, old_index):
    """Counted against a run with one thread each, since MPI has threads of its own."""

    def count_threads(*options):
        with mpi.start(["echo $$ >pid0", "echo $$ >pid1"], *LONG, *options) as process:
            process.stderr.readline()
            pids = [(mpi.checkmill.folder / f"pid{rank}").read_text().strip() for rank in (0, 1)]
            counts = [len(os.listdir(f"/proc/{pid}/task")) for pid in pids]
            os.kill(int(pids[0]), signal.SIGINT)
            process.communicate(timeout=60)
        return sum(counts)

    cores = mpi.checkmill.json("devices")["devices"][0]["threads"]
    extra = count_threads("--centroids", 5000) - count_threads("--threads", 1)
    assert extra == max(cores, 2) - 2
