"""Reads a test collection in BEIR's layout, and the token vectors of its documents and queries."""

import csv
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import BUILD
from numpy.typing import NDArray

# Encoded tokens, exhaustive rankings and the peers' indexes are kept here between runs.
CACHE = BUILD / "bench" / "index"


@dataclass(frozen=True)
class Collection:
    """The ids and relevance judgements of a collection. Its texts stay in the files."""

    folder: Path
    document_ids: list[str]
    query_ids: list[str]  # of every query in queries.jsonl, judged or not
    judgements: dict[str, dict[str, int]]  # a query's id -> a document's id -> its relevance

    @property
    def judged_query_ids(self) -> list[str]:
        return [query for query in self.query_ids if query in self.judgements]

    def document_texts(self) -> Iterator[str]:
        for record in records(self.folder / "corpus.jsonl"):
            yield f"{record.get('title') or ''} {record['text']}".strip()

    def judged_query_texts(self) -> Iterator[str]:
        for record in records(self.folder / "queries.jsonl"):
            if str(record["_id"]) in self.judgements:
                yield record["text"]


@dataclass(frozen=True)
class TokenFiles:
    """The token vectors of some documents or queries: STEM.npy has all of the vectors, one in
    each row, and STEM_lengths.npy has the number of rows of each document or query."""

    stem: Path

    @property
    def vectors_file(self) -> Path:
        return Path(f"{self.stem}.npy")

    @property
    def lengths_file(self) -> Path:
        return Path(f"{self.stem}_lengths.npy")

    def vectors(self) -> NDArray[np.floating[Any]]:
        mapped: NDArray[np.floating[Any]] = np.load(self.vectors_file, mmap_mode="r")
        return mapped

    def lengths(self) -> NDArray[np.int64]:
        return np.asarray(np.load(self.lengths_file), np.int64)

    def split(self) -> list[NDArray[np.floating[Any]]]:
        """Returns an array of vectors for each document or query."""
        return np.split(self.vectors(), np.cumsum(self.lengths())[:-1])

    def save(self, arrays: list[NDArray[np.floating[Any]]]) -> None:
        np.save(self.vectors_file, np.concatenate(arrays))
        np.save(self.lengths_file, [len(array) for array in arrays])

    def digest(self) -> str:
        return digest_of([self.vectors_file, self.lengths_file])


def digest_of(files: Iterable[Path], text: str = "") -> str:
    """Returns a short hash of the files' contents and a text, for naming a cache entry."""
    digest = hashlib.sha256(text.encode())
    for path in files:
        with path.open("rb") as file:
            while block := file.read(2**24):
                digest.update(block)
    return digest.hexdigest()[:16]


def records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def read_judgements(path: Path) -> dict[str, dict[str, int]]:
    """Reads a qrels file, leaving out documents that were judged not to be relevant."""
    judgements: dict[str, dict[str, int]] = {}
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file, delimiter="\t")
        next(rows, None)  # the header
        for query, document, relevance in filter(None, rows):
            if int(relevance) > 0:
                judgements.setdefault(query, {})[document] = int(relevance)
    return judgements


def read_collection(folder: Path, split: str) -> Collection:
    """The judgements come from qrels/SPLIT.tsv, or from qrels.tsv if there is no qrels folder."""
    qrels = folder / "qrels" / f"{split}.tsv"
    if not qrels.parent.is_dir() and (folder / "qrels.tsv").exists():
        qrels = folder / "qrels.tsv"
    for path in folder / "corpus.jsonl", folder / "queries.jsonl", qrels:
        if not path.is_file():
            sys.exit(
                f"{path} is missing. A collection has corpus.jsonl, queries.jsonl and "
                "qrels/SPLIT.tsv, and --split chooses the last."
            )
    collection = Collection(
        folder=folder,
        document_ids=[str(record["_id"]) for record in records(folder / "corpus.jsonl")],
        query_ids=[str(record["_id"]) for record in records(folder / "queries.jsonl")],
        judgements=read_judgements(qrels),
    )
    if not collection.judged_query_ids:
        sys.exit(f"{qrels} has no relevant document for any query of queries.jsonl.")
    return collection


def encode_collection(collection: Collection) -> Path:
    """Returns a folder with the ColBERTv2 tokens of the documents and the judged queries. Only
    what is not in the cache is encoded."""
    import colbert_encoder  # It loads PyTorch, which a run with given tokens does not need here.

    texts = [collection.folder / "corpus.jsonl", collection.folder / "queries.jsonl"]
    key = digest_of(texts, repr((colbert_encoder.SETTINGS, collection.judged_query_ids)))
    folder = CACHE / f"tokens-{key}"
    queries = TokenFiles(folder / "queries")
    if not queries.lengths_file.exists():  # This file is written last.
        folder.mkdir(parents=True, exist_ok=True)
        encoder = colbert_encoder.Encoder()
        documents = TokenFiles(folder / "docs")
        lengths = encoder.encode_documents(collection.document_texts(), documents.vectors_file)
        np.save(documents.lengths_file, lengths)
        queries.save(encoder.encode_queries(collection.judged_query_texts()))
    return folder


def checked_tokens(stem: Path, counts: set[int]) -> TokenFiles:
    """Exits unless the files hold tokens for one of the expected numbers of texts."""
    tokens = TokenFiles(stem)
    for path in tokens.vectors_file, tokens.lengths_file:
        if not path.is_file():
            sys.exit(f"{path} is missing.")
    lengths = tokens.lengths()
    if len(lengths) not in counts:
        expected = " or ".join(f"{count:,}" for count in sorted(counts))
        sys.exit(f"{tokens.lengths_file} has {len(lengths):,} lengths, and should have {expected}.")
    if lengths.min() < 1 or lengths.sum() != len(tokens.vectors()):
        sys.exit(f"The lengths in {tokens.lengths_file} must be positive, and sum to the rows.")
    return tokens


def open_tokens(
    collection: Collection, folder: Path
) -> tuple[TokenFiles, dict[str, NDArray[np.floating[Any]]]]:
    """Returns the documents' tokens, and the vectors of each judged query by its id. The folder
    may hold all of the collection's queries, or only the judged ones, in the collection's order."""
    judged = collection.judged_query_ids
    documents = checked_tokens(folder / "docs", {len(collection.document_ids)})
    queries = checked_tokens(folder / "queries", {len(collection.query_ids), len(judged)}).split()
    ids = judged if len(queries) == len(judged) else collection.query_ids
    by_id = dict(zip(ids, queries, strict=True))
    return documents, {query: by_id[query] for query in judged}
