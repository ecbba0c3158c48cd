"""Compares checkmill's indexes with those of xtr-warp-rs and fast-plaid, on a test collection.

It encodes the collection with ColBERTv2, builds an index with each system, and searches each index
at several settings, all on one thread. It prints the build times, and each search's recall and
nDCG beside its time, and draws them as a chart. Run it by

    make bench-index COLLECTION=FOLDER [OPTIONS="..."]

Encoded tokens and the peers' indexes are cached under build/bench/index.
"""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from blas_kernels import report_kernels
from chart import SearchPoint, draw_search_chart
from harness import BUILD, TURNS, checkmill, print_table
from index_systems import REPEAT_SECONDS, SYSTEMS, Build, Checkmill, Peer, Setting, System
from search_quality import TOP_K, Rankings, exhaustive_rankings, ndcg, recall
from token_corpus import CACHE, TokenFiles, encode_collection, open_tokens, read_collection


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "collection",
        type=Path,
        metavar="COLLECTION",
        help="a folder in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/",
    )
    parser.add_argument("--split", default="test", help="use qrels/SPLIT.tsv (default: test)")
    parser.add_argument(
        "--tokens",
        type=Path,
        metavar="FOLDER",
        help="do not encode, but take docs.npy, docs_lengths.npy, queries.npy and "
        "queries_lengths.npy from this folder; they must be in the collection's order",
    )
    parser.add_argument(
        "--systems",
        nargs="+",
        choices=list(SYSTEMS),
        default=list(SYSTEMS),
        metavar="NAME",
        help=f"run only some of: {', '.join(SYSTEMS)}",
    )
    parser.add_argument(
        "--queries", type=positive, metavar="N", help="use only the first N judged queries"
    )
    parser.add_argument(
        "--jobs",
        type=positive,
        default=1,
        metavar="N",
        help="run N builds at a time, each on one thread (default: 1); searches always run alone",
    )
    parser.add_argument(
        "--rebuild", action="store_true", help="build the peers' indexes even if they are cached"
    )
    parser.add_argument(
        "--chart",
        type=Path,
        default=BUILD / "index-search.svg",
        metavar="FILE",
        help="where to draw the chart (default: build/index-search.svg)",
    )
    return parser.parse_args()


def cached_exhaustive_rankings(documents: TokenFiles, queries: TokenFiles, key: str) -> Rankings:
    """`key` must identify the documents."""
    path = CACHE / f"exhaustive-{key}-{queries.digest()}.json"
    if not path.exists():
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(exhaustive_rankings(documents, queries)))
        unfinished.replace(path)
    rankings: Rankings = json.loads(path.read_text())
    return rankings


def print_builds(builds: list[tuple[System, Build]], jobs: int) -> None:
    rows = [
        [
            system.name,
            f"{build.cpu_seconds:.1f}{' (cached)' if build.is_cached else ''}",
            f"{build.peak_bytes / 2**20:,.0f}",
            f"{build.index_bytes / 1e6:,.1f}",
        ]
        for system, build in builds
    ]
    print_table(
        f"Builds with default settings, {jobs} at a time",
        ["System", "CPU seconds", "Peak memory, MiB", "Index, MB"],
        rows,
    )
    print(
        "\ncheckmill's time is that of the whole command. A peer's is that of `create` on tensors"
        "\nin memory, and its peak memory includes those tensors and PyTorch."
    )


def describe(setting: Setting) -> str:
    return ", ".join(f"{name} {value}" for name, value in setting.items()) or "default"


def print_searches(points: list[SearchPoint], exhaustive_ndcg: float) -> None:
    rows = [
        [
            point.system,
            point.setting,
            f"{point.milliseconds:.3g}",
            f"{point.recall:.3f}",
            f"{point.ndcg:.3f}",
            str(point.turns),
        ]
        for point in points
    ]
    rows.append(["Exhaustive MaxSim", "", "", "1.000", f"{exhaustive_ndcg:.3f}", ""])
    columns = ["System", "Setting", "ms a query", f"Recall@{TOP_K}", f"nDCG@{TOP_K}", "Turns"]
    print_table("Searches", columns, rows)
    print(
        "\nEvery system answers the same queries in one call, with its index open. The time is the"
        f"\nbest of {TURNS} turns, or of fewer once they have taken {REPEAT_SECONDS} s. Recall is"
        " against exhaustive MaxSim\non the uncompressed vectors."
    )


def run_benchmark(options: argparse.Namespace, scratch: Path) -> None:
    collection = read_collection(options.collection, options.split)
    documents, query_vectors = open_tokens(
        collection, options.tokens or encode_collection(collection)
    )
    query_ids = list(query_vectors)[: options.queries]
    queries = TokenFiles(scratch / "queries")
    queries.save([query_vectors[query] for query in query_ids])
    judgements = [collection.judgements[query] for query in query_ids]

    cpu = checkmill(("devices",))["devices"][0]
    title = f"{options.collection.resolve().name} on one thread of {cpu['name']}, {cpu['isa']}"
    print(title)
    print(
        f"{len(collection.document_ids):,} documents with {len(documents.vectors()):,} tokens; "
        f"{len(query_ids):,} of the {len(query_vectors):,} judged queries"
    )
    systems = [system for name, system in SYSTEMS.items() if name in options.systems]
    warnings = []
    if peers := [system.name for system in systems if isinstance(system, Peer)]:
        print(", ".join(f"{name} {version(name)}" for name in [*peers, "torch"]))
        warnings = report_kernels(cpu["isa"])
    for warning in warnings:
        print(f"Warning: {warning}", flush=True)

    documents_key = documents.digest()
    exhaustive = cached_exhaustive_rankings(documents, queries, documents_key)

    def build_index(system: System) -> tuple[System, Build]:
        if isinstance(system, Checkmill):
            return system, system.build(documents, scratch)
        cache_key = f"{documents_key} {cpu['name']} {cpu['isa']}"
        return system, system.build(documents, cache_key, options.rebuild)

    with ThreadPoolExecutor(options.jobs) as pool:
        builds = list(pool.map(build_index, systems))
    builds.reverse()  # The tables start with checkmill.
    print_builds(builds, options.jobs)

    points = [
        SearchPoint(
            system=system.name,
            setting=describe(setting),
            is_default=not setting,
            milliseconds=1000 * search.seconds / len(query_ids),
            recall=recall(search.rankings, exhaustive),
            ndcg=ndcg(search.rankings, collection.document_ids, judgements),
            turns=search.turns,
        )
        for system, build in builds
        for setting, search in zip(
            system.settings, system.search(build.folder, queries), strict=True
        )
    ]
    exhaustive_ndcg = ndcg(exhaustive, collection.document_ids, judgements)
    print_searches(points, exhaustive_ndcg)
    if points:
        options.chart.parent.mkdir(parents=True, exist_ok=True)
        draw_search_chart(points, exhaustive_ndcg, title, options.chart)
        print(f"\nThe chart is {options.chart}")


def main() -> None:
    options = parse_options()
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:  # /tmp may be held in memory.
        run_benchmark(options, Path(scratch))


if __name__ == "__main__":
    main()
