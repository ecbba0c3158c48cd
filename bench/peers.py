"""Races checkmill against its peers and the hardware's limits, one thread each.

checkmill's time is a whole command, files included. A peer's is its inner loop, on data in memory.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import ceilings
import faiss
import hashcat
import jobs
import numpy as np
import scipy.integrate
from chart import Outcome, draw_chart
from harness import BUILD, TURNS, Rate, best_turns, checkmill, print_table, reported, shown, timed

Limits = Mapping[str, float]
SLOW_TURNS = 3  # fewer turns, for races whose turns take half a minute
HASH_LIMITS = "vector-bytes", "sha-rounds"


@dataclass
class Race:
    job: str
    unit: str
    ours: Rate
    peers: dict[str, Rate]  # only the fastest is shown
    limits: tuple[str, ...]
    ceiling: Callable[[Limits], float]  # zero if it is not known
    turns: int = TURNS

    def run(self) -> Outcome:
        limits = {name: reported("hardware_limits", name) for name in self.limits}
        best = best_turns({"ours": self.ours} | self.peers | limits, self.turns)
        peer = max(self.peers, key=best.__getitem__, default="")
        return Outcome(
            self.job, self.unit, best["ours"], peer, best.get(peer, 0), self.ceiling(best)
        )


def hash_races(isa: str) -> Iterator[Race]:
    def ceiling(model: Callable[[ceilings.Costs, Limits], float]) -> Callable[[Limits], float]:
        return partial(model, ceilings.COSTS[isa]) if isa in ceilings.COSTS else lambda _: 0

    def openssl(job: str) -> dict[str, Rate]:
        return {"OpenSSL": reported("openssl_rates", job)}

    ours = timed(128e6, partial(checkmill, jobs.webcash(128)))
    webcash = HASH_LIMITS, ceiling(ceilings.webcash)
    yield Race("Webcash", "hashes", ours, openssl("webcash"), *webcash)
    yield Race(
        "Webcash", "hashes", ours, {"hashcat": hashcat.rate_on_one_thread}, *webcash, SLOW_TURNS
    )
    ours = timed(1e7, partial(checkmill, jobs.bittensor(10**7)))
    yield Race(
        "Bittensor", "hashes", ours, openssl("bittensor"), HASH_LIMITS, ceiling(ceilings.bittensor)
    )
    ours = timed(2**19, partial(checkmill, jobs.ergo_table(2**19)))
    yield Race(
        "Ergo table", "rows", ours, openssl("ergo-table"), HASH_LIMITS, ceiling(ceilings.ergo_table)
    )


def ergo_scan_race() -> Race:
    def ours() -> float:
        tries = 4_000_000
        return tries / float(checkmill(jobs.ergo(2**23 - 1, tries))["scan_seconds"])

    return Race(
        "Ergo scan",
        "hashes",
        ours,
        {},
        ("random-reads",),
        lambda limits: limits["random-reads"] / 33,
        SLOW_TURNS,
    )


def assignment_race(rng: np.random.Generator) -> Race:
    vectors, centroids = jobs.bunched(rng, 2**17), jobs.bunched(rng, 2**14)
    command = jobs.assign(vectors, centroids)
    checkmill(command)
    jobs.check_codes(np.load("codes.npy")[::128], vectors[::128], centroids)
    some, index = vectors[: 2**14], faiss.IndexFlatIP(128)
    index.add(centroids)
    peers = {
        "NumPy": timed(len(some), lambda: jobs.numpy_codes(some, centroids)),
        "faiss": timed(len(some), lambda: index.search(some, 1)),
    }
    ours = timed(len(vectors), partial(checkmill, command))
    return Race(
        "Assignment",
        "vectors",
        ours,
        peers,
        ("byte-products",),
        lambda limits: limits["byte-products"] / centroids.size,
    )


def simpson_race(rng: np.random.Generator) -> Race:
    samples = rng.random(2**28 + 1, np.float32)
    command = jobs.simpson(samples)
    if abs(checkmill(command)["value"] / scipy.integrate.simpson(samples) - 1) > 1e-5:
        sys.exit("checkmill's integral is wrong")
    ours = timed(len(samples), partial(checkmill, command))
    peers = {"SciPy": timed(len(samples), lambda: scipy.integrate.simpson(samples))}
    return Race(
        "Simpson", "samples", ours, peers, ("read-bytes",), lambda limits: limits["read-bytes"] / 4
    )


def races(isa: str) -> Iterator[Race]:
    yield from hash_races(isa)
    yield ergo_scan_race()
    rng = np.random.default_rng(1)
    yield assignment_race(rng)
    yield simpson_race(rng)


def cells(outcome: Outcome) -> list[str]:
    row = [outcome.job, f"{shown(outcome.ours)} {outcome.unit}/s"]
    row += (
        [f"{outcome.peer}, {shown(outcome.theirs)}", f"{outcome.ours / outcome.theirs:.1f}"]
        if outcome.peer
        else ["", ""]
    )
    row += (
        [shown(outcome.ceiling), f"{outcome.ours / outcome.ceiling:.0%}"]
        if outcome.ceiling
        else ["", ""]
    )
    return row


def main() -> None:
    cpu = checkmill(("devices",))["devices"][0]
    outcomes: list[Outcome] = []

    def rows() -> Iterator[list[str]]:
        for race in races(cpu["isa"]):
            outcomes.append(race.run())
            yield cells(outcomes[-1])

    print_table("One thread", ["Job", "checkmill", "Peer", "Ratio", "Limit", "Share"], rows())
    chart = BUILD / "performance.svg"
    draw_chart(outcomes, f"One thread of {cpu['name']}, {cpu['isa']}", chart)
    print(f"\nThe chart is {chart}")
