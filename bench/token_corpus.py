"""Token vectors of real text, for the index benchmark: a small encoder reads the docstrings of the
installed packages. They are kept under build/, since encoding takes minutes."""

import ast
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import BUILD
from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
FOLDER = BUILD / "bench" / "tokens"
TOKENS, WIDTH, LONGEST_DOCUMENT = 1_000_000, 128, 180
QUERIES, QUERY_TOKENS = 200, 32

Vectors = NDArray[np.float16]


def docstrings(source: Path) -> Iterator[str]:
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            yield ast.get_docstring(node) or ""


def passages() -> Iterator[str]:
    """Distinct runs of 30 to 120 words, without the docstrings' sample code."""
    seen = set()
    for root in sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"):
        for source in sorted(Path(root).rglob("*.py")):
            for text in docstrings(source):
                words = re.findall(r"[A-Za-z][A-Za-z',.]*", text.split(">>>")[0])
                for first in range(0, len(words) - 30, 120):
                    passage = " ".join(words[first : first + 120])
                    if passage not in seen:
                        seen.add(passage)
                        yield passage


class Encoder:
    """As in ColBERT, a linear map narrows each token's output, which is then made unit length."""

    def __init__(self) -> None:
        from huggingface_hub import hf_hub_download
        from onnxruntime import InferenceSession
        from tokenizers import Tokenizer

        self.session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.narrowing = np.linalg.qr(np.random.default_rng(0).standard_normal((384, WIDTH)))[0]

    def encode(self, text: str, most_tokens: int) -> Vectors:
        self.tokenizer.enable_truncation(most_tokens)
        ids = np.array([self.tokenizer.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vectors = self.session.run(None, feed)[0][0] @ self.narrowing
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float16)


def save(name: str, documents: list[Vectors]) -> None:
    np.save(FOLDER / f"{name}.npy", np.concatenate(documents))
    np.save(FOLDER / f"{name}_lengths.npy", [len(document) for document in documents])


def make_corpus() -> Path:
    """A folder with documents.npy and queries.npy, and the lengths of each. A query is the second
    half of a document's words, shuffled."""
    if (FOLDER / "queries_lengths.npy").exists():
        return FOLDER
    FOLDER.mkdir(parents=True, exist_ok=True)
    encoder, rng = Encoder(), np.random.default_rng(1)
    texts, documents, tokens = [], [], 0
    for text in passages():
        texts.append(text)
        documents.append(encoder.encode(text, LONGEST_DOCUMENT))
        tokens += len(documents[-1])
        if tokens >= TOKENS:
            break
    save("documents", documents)
    chosen = (texts[i].split() for i in rng.choice(len(texts), QUERIES, replace=False))
    queries = (" ".join(rng.permutation(words[len(words) // 2 :])) for words in chosen)
    save("queries", [encoder.encode(query, QUERY_TOKENS) for query in queries])
    return FOLDER
