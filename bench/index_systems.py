"""The systems that the index benchmark compares, and how each is built and searched."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness import TURNS, Words, command_line
from search_quality import TOP_K, Rankings
from token_corpus import CACHE, TokenFiles, digest_of

# A search is not repeated once its turns have taken this long in all.
REPEAT_SECONDS = 4

# A search's options by name. The empty setting is the system's default.
Setting = dict[str, float]


@dataclass(frozen=True)
class Build:
    folder: Path
    cpu_seconds: float
    peak_bytes: int
    index_bytes: int
    is_cached: bool = False


@dataclass(frozen=True)
class Search:
    rankings: Rankings
    seconds: float  # for all of the queries, in the best turn
    turns: int = 1


@dataclass(frozen=True)
class Finished:
    """A process that has run to its end."""

    output: str
    cpu_seconds: float
    peak_bytes: int


def best_search(one_turn: Callable[[], Search]) -> Search:
    """Repeats a search, and returns its fastest turn. A slow search gets only one turn."""
    turns = [one_turn()]
    while len(turns) < TURNS and sum(turn.seconds for turn in turns) < REPEAT_SECONDS:
        turns.append(one_turn())
    return replace(min(turns, key=lambda turn: turn.seconds), turns=len(turns))


def one_thread_environment() -> dict[str, str]:
    """Returns variables that hold the peers' libraries to one thread of the CPU, and that let
    OpenBLAS choose its own kernel."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    for library in "OMP", "MKL", "OPENBLAS", "RAYON":
        variables[f"{library}_NUM_THREADS"] = "1"
    return variables | {"CUDA_VISIBLE_DEVICES": ""}


def run_measured(name: str, command: list[str]) -> Finished:
    """Runs a command under GNU time, and exits with its messages if it fails. A direct child would
    report this process's memory as its own peak."""
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "--format=%U %S %M", f"--output={usage.name}", *command],
            env=one_thread_environment(),
            capture_output=True,
            text=True,
            check=False,
        )
        elapsed = time.perf_counter() - started
        if done.returncode != 0:
            sys.exit(f"{name} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        user, system, peak_kib = map(float, usage.read().split())
    if user + system > 1.1 * elapsed + 0.1:
        print(f"Warning: {name} used {(user + system) / elapsed:.1f} cores, and not one.")
    return Finished(done.stdout, user + system, int(peak_kib) * 1024)


def folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def token_arguments(tokens: TokenFiles) -> Words:
    return tokens.vectors_file, "--lengths", tokens.lengths_file


@dataclass(frozen=True)
class Checkmill:
    """The command in build/. Its indexes are never cached, since it is what is being worked on."""

    settings: list[Setting]
    build_flags: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return " ".join(["checkmill", *self.build_flags])

    def build(self, documents: TokenFiles, scratch: Path) -> Build:
        folder = scratch / self.name.replace(" ", "")
        words = "plaid", "index", *token_arguments(documents), "--out", folder, *self.build_flags
        done = run_measured(self.name, command_line(words))
        return Build(
            folder=folder,
            cpu_seconds=done.cpu_seconds,
            peak_bytes=done.peak_bytes,
            index_bytes=folder_size(folder),
        )

    def search(self, index: Path, queries: TokenFiles) -> list[Search]:
        return [self.search_with(index, queries, setting) for setting in self.settings]

    def search_with(self, index: Path, queries: TokenFiles, setting: Setting) -> Search:
        options = [f"--{name}={value}" for name, value in setting.items()]
        words = "plaid", "search", index, *token_arguments(queries), "--top-k", TOP_K, *options

        def one_turn() -> Search:
            answer = json.loads(run_measured(self.name, command_line(words)).output)
            rankings = [[hit["id"] for hit in hits] for hits in answer["results"]]
            return Search(rankings, answer["search_seconds"])

        return best_search(one_turn)


@dataclass(frozen=True)
class Peer:
    """Another program, which index_peer.py runs. Its builds take minutes, so they are cached."""

    name: str  # that of its Python distribution
    settings: list[Setting]

    def run(self, action: str, index: Path, tokens: TokenFiles) -> tuple[Any, Finished]:
        script = Path(__file__).with_name("index_peer.py")
        with tempfile.NamedTemporaryFile("r") as answer:
            words = script, self.name, action, index, tokens.stem, json.dumps(self.settings)
            done = run_measured(self.name, [sys.executable, *map(str, words), answer.name])
            return json.load(answer), done

    def build(self, documents: TokenFiles, cache_key: str, rebuild: bool) -> Build:
        """`cache_key` must identify the documents and the CPU, on which the time depends."""
        key = digest_of([], f"{cache_key} {version(self.name)} {version('torch')}")
        entry = CACHE / f"{self.name}-{key}"
        folder = entry / "index"
        record = entry / "build.json"  # It is written last, so it shows that the index is whole.
        is_cached = record.exists() and not rebuild
        if not is_cached:
            shutil.rmtree(entry, ignore_errors=True)
            entry.mkdir(parents=True)
            cpu_seconds, done = self.run("build", folder, documents)
            figures = {
                "cpu_seconds": cpu_seconds,
                "peak_bytes": done.peak_bytes,
                "index_bytes": folder_size(folder),
            }
            record.write_text(json.dumps(figures))
        return Build(folder=folder, is_cached=is_cached, **json.loads(record.read_text()))

    def search(self, index: Path, queries: TokenFiles) -> list[Search]:
        answers, done = self.run("search", index, queries)
        searches = [Search(**answer) for answer in answers]
        # fast-plaid prints some of its failures and returns no hits, instead of raising them.
        if not all(any(search.rankings) for search in searches):
            sys.exit(f"{self.name} found nothing:\n{done.output[-2000:]}")
        return searches


def checkmill_setting(probes: int, candidates: int) -> Setting:
    return {"probes": probes, "candidates": candidates}


def warp_setting(nprobe: int, bound: int, t_prime: int) -> Setting:
    """The default threshold on centroids' scores costs much recall with ColBERTv2, so it is off."""
    return {"nprobe": nprobe, "bound": bound, "t_prime": t_prime, "centroid_score_threshold": 0}


def fast_plaid_setting(n_ivf_probe: int, n_full_scores: int) -> Setting:
    return {"n_ivf_probe": n_ivf_probe, "n_full_scores": n_full_scores}


System = Checkmill | Peer

# The keys are the names that --systems takes. Each list of settings starts with the default, and
# goes on from the least effort to the most. The slowest build is first, so that it starts first.
SYSTEMS: dict[str, System] = {
    "fast-plaid": Peer("fast-plaid", [{}, fast_plaid_setting(2, 256), fast_plaid_setting(4, 1024)]),
    "xtr-warp-rs": Peer(
        "xtr-warp-rs",
        [{}, warp_setting(8, 64, 2500), warp_setting(16, 64, 3000), warp_setting(64, 96, 5000)],
    ),
    "classic": Checkmill(
        [{}, checkmill_setting(2, 64), checkmill_setting(8, 256), checkmill_setting(8, 1024)],
        ("--classic",),
    ),
    "fast-codes": Checkmill([{}], ("--fast-codes",)),
    "checkmill": Checkmill([{}, {"effort": 0.25}, {"effort": 0.5}, {"effort": 2}]),
}
