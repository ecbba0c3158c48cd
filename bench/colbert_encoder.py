"""Turns documents and queries into token vectors with the ColBERTv2 model.

The model is BERT followed by a linear map to width 128, and each token's vector is scaled to unit
length. Hugging Face's client downloads it at the first use, and keeps it in its own cache.
"""

import string
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open
from transformers import AutoTokenizer, BertModel
from transformers.utils import logging

MODEL = "colbert-ir/colbertv2.0"
# These are the lengths that ColBERTv2's authors use for BEIR. They include the special tokens.
QUERY_TOKENS = 32
MAX_DOCUMENT_TOKENS = 300
# Cached tokens are reused only while these stay the same.
SETTINGS = MODEL, QUERY_TOKENS, MAX_DOCUMENT_TOKENS

BATCH_SIZE = 32

TokenIds = NDArray[np.int32]


class Encoder:
    """The model, on a CUDA card if there is one and otherwise on the CPU. It computes in float32,
    and the vectors are rounded to float16."""

    def __init__(self) -> None:
        logging.set_verbosity_error()  # It would warn that BERT does not use the linear map.
        logging.disable_progress_bar()
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.bert = BertModel.from_pretrained(MODEL, add_pooling_layer=False).to(self.device).eval()
        with safe_open(hf_hub_download(MODEL, "model.safetensors"), "pt") as weights:
            self.linear_map = weights.get_tensor("linear.weight").to(self.device)

    def tokenize(self, text: str, marker: str, max_tokens: int) -> TokenIds:
        """Returns [CLS], the marker that tells a query from a document, the text, and [SEP]."""
        ids = self.tokenizer.encode(text, truncation=True, max_length=max_tokens - 1)
        ids.insert(1, self.tokenizer.convert_tokens_to_ids(marker))
        return np.array(ids, np.int32)

    def run_model(self, texts: list[TokenIds], length: int, padding: int) -> NDArray[np.float16]:
        """Pads each text to `length`, and returns a vector for every position. The padding gets
        vectors too, but no token attends to it."""
        ids = np.full((len(texts), length), padding, np.int64)
        attended = np.zeros(ids.shape, np.int64)
        for row, text in enumerate(texts):
            ids[row, : len(text)] = text
            attended[row, : len(text)] = 1
        with torch.inference_mode():
            hidden = self.bert(
                input_ids=torch.from_numpy(ids).to(self.device),
                attention_mask=torch.from_numpy(attended).to(self.device),
            ).last_hidden_state
            vectors = torch.nn.functional.normalize(hidden @ self.linear_map.T, dim=-1)
        return np.asarray(vectors.cpu().numpy(), np.float16)

    def encode_queries(self, texts: Iterable[str]) -> list[NDArray[np.floating[Any]]]:
        """ColBERT pads a query with [MASK] tokens, and searches with their vectors too."""
        queries = [self.tokenize(text, "[unused0]", QUERY_TOKENS) for text in texts]
        vectors: list[NDArray[np.floating[Any]]] = []
        for first in range(0, len(queries), BATCH_SIZE):
            batch = queries[first : first + BATCH_SIZE]
            vectors.extend(self.run_model(batch, QUERY_TOKENS, self.tokenizer.mask_token_id))
        return vectors

    def encode_documents(self, texts: Iterable[str], path: Path) -> NDArray[np.int64]:
        """Writes the documents' vectors to an NPY file, and returns how many each document has.
        The vectors of punctuation are left out, as in ColBERT."""
        documents = [self.tokenize(text, "[unused1]", MAX_DOCUMENT_TOKENS) for text in texts]
        is_kept = np.ones(len(self.tokenizer), bool)
        is_kept[self.tokenizer.convert_tokens_to_ids(list(string.punctuation))] = False
        lengths = np.array([is_kept[ids].sum() for ids in documents], np.int64)
        ends = np.cumsum(lengths)
        shape = int(ends[-1]), len(self.linear_map)
        output = np.lib.format.open_memmap(path, "w+", np.float16, shape)

        # A batch of documents of about the same length needs little padding.
        order = np.argsort([len(ids) for ids in documents], kind="stable")
        for first in range(0, len(order), BATCH_SIZE):
            if first % (32 * BATCH_SIZE) == 0:
                print(f"Encoded {first:,} of {len(order):,} documents", file=sys.stderr)
            numbers = order[first : first + BATCH_SIZE]
            batch = [documents[number] for number in numbers]
            encoded = self.run_model(batch, len(batch[-1]), self.tokenizer.pad_token_id)
            for number, ids, vectors in zip(numbers, batch, encoded, strict=True):
                end = ends[number]
                output[end - lengths[number] : end] = vectors[: len(ids)][is_kept[ids]]
        output.flush()
        return lengths
