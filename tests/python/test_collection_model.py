"""Random changes and reads of a collection agree with a dictionary and NumPy."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pytest
from checkmill import plaid
from collection_data import check_folder, maxsim, plain_documents, read_header, segment_files
from indexes import read_index, unit

WIDTH, STEPS = 16, 100
# The least mean cosine of a batch of encoded tokens with the originals, for each nbits.
LEAST_COSINE = {1: 0.93, 2: 0.97, 4: 0.995, 8: 0.9995}

# Each has the SQL, its test of a document's metadata, and the number of values that it takes.
CONDITIONS = [
    ("tenant = ?", lambda m, a: m.get("tenant") == a, 1),
    ("tenant != ?", lambda m, a: m.get("tenant", a) != a, 1),
    ("tenant IN (?, ?)", lambda m, a, b: m.get("tenant") in (a, b), 2),
    ("contains(tags, ?) OR tenant IS NULL", lambda m, a: a in m.get("tags", [a]), 1),
    ("tenant < ? - 100", lambda m, a: False, 1),
]


class Document(NamedTuple):
    given: np.ndarray
    metadata: dict
    stored: np.ndarray | None = None  # what `get` gave
    is_encoded: bool = False


class AbandonedError(Exception):
    pass


class Model:
    """Each step acts on `target`, which is a collection or a transaction, and on `documents`."""

    def __init__(self, rng, folder, nbits):
        self.rng, self.folder, self.nbits = rng, folder, nbits
        self.handles = [plaid.Collection(folder, nbits), plaid.Collection(folder)]
        self.target, self.documents, self.has_keys = self.handles[0], {}, False
        self.words = rng.standard_normal((300, WIDTH))
        self.last_id, self.counts = 0, Counter()

    # ---- Random input ----

    def choose(self, items):
        return items[self.rng.integers(len(items))]

    def tokens(self, lengths):
        count = sum(lengths)
        rows = self.words[self.rng.integers(len(self.words), size=count)]
        rows = unit(rows + 0.25 * self.rng.standard_normal((count, WIDTH))).astype("f4")
        return np.split(rows, np.cumsum(lengths)[:-1])

    def new_ids(self, count):
        """Each number serves as an int and as a str."""
        numbers = range(self.last_id, self.last_id + count)
        self.last_id += count
        return [str(n // 2) if n % 2 else n // 2 for n in numbers]

    def old_ids(self, count):
        ids = list(self.documents)
        return [ids[i] for i in self.rng.permutation(len(ids))[:count]]

    def new_metadata(self):
        tenant, tag = self.rng.integers(8, size=2).tolist()
        return None if tag == 0 else {"tenant": tenant, "tags": [tag, "x"], f"key{tag}": tag / 3}

    def condition(self):
        """Returns the keywords of a random condition, and the ids that meet it."""
        if not self.has_keys:
            return {}, list(self.documents)
        where, test, count = self.choose(CONDITIONS)
        values = self.rng.integers(8, size=count).tolist()
        meeting = [id for id, each in self.documents.items() if test(each.metadata, *values)]
        return {"where": where, "parameters": values}, meeting

    # ---- Changes ----

    def put(self, method, ids):
        lengths = self.rng.integers(1, 70, len(ids)) * (self.rng.random(len(ids)) > 0.05)
        documents, metadata = self.tokens(lengths), [self.new_metadata() for _ in ids]
        method(ids, documents, metadata)
        for id, rows, values in zip(ids, documents, metadata, strict=True):
            self.documents.pop(id, None)
            self.documents[id] = Document(rows, values or {})
        self.has_keys |= any(metadata)

    def add(self):
        self.put(self.target.add, self.new_ids(self.choose([1, 30, 100, 300])))

    def add_many(self):
        self.put(self.target.add, self.new_ids(600))

    def add_singly(self):
        for id in self.new_ids(9):
            self.put(self.target.add, [id])

    def upsert(self):
        self.put(self.target.upsert, self.old_ids(self.choose([1, 20, 200])) + self.new_ids(1))

    def forget(self, ids):
        for id in ids:
            del self.documents[id]

    def delete(self):
        """The oldest or the newest documents may be all that a segment has."""
        ids, count = list(self.documents), self.choose([1, 30, 500])
        ids = self.choose([self.old_ids(count), ids[:count], ids[-count:]])
        assert self.target.delete([*ids, *ids[:1], "unknown"]) == len(ids)
        self.forget(ids)

    def delete_where(self):
        (keywords, meeting), among = self.condition(), self.old_ids(600)
        ids = set(meeting) & set(among)
        assert self.target.delete(among, **keywords) == len(ids)
        self.forget(ids)
        if self.has_keys:
            ids = [id for id, each in self.documents.items() if each.metadata.get("tenant") == 7]
            assert self.target.delete(where="tenant = 7") == len(ids)
            self.forget(ids)

    def update_metadata(self):
        ids, replace = self.old_ids(20), self.choose([False, True])
        changes = [self.new_metadata() or {} for _ in ids]
        self.target.update_metadata(ids, changes, replace=replace)
        for id, change in zip(ids, changes, strict=True):
            old = self.documents[id]
            self.documents[id] = old._replace(metadata=change if replace else old.metadata | change)
        self.has_keys |= any(changes)

    def clear(self):
        self.target.clear()
        self.documents, self.has_keys = {}, False

    def fail(self):
        """Each of these fails only after it has done some of its work."""
        ids = [*self.old_ids(5), *self.new_ids(2)]
        documents, metadata = self.tokens([3000] * len(ids)), [{"fresh": 1}] * len(ids)

        def stop(progress):
            if progress.stage == "sorting the lists":
                raise AbandonedError

        with pytest.raises(ValueError, match="twice"):
            self.target.upsert([*ids[:-1], ids[0]], documents, metadata)
        with pytest.raises(KeyError):
            self.target.update_metadata(ids, metadata)
        batch = plain_documents(self.rng, len(ids), 17000 // len(ids), WIDTH)
        with pytest.raises(AbandonedError):
            self.target.upsert(ids, batch, metadata, progress=stop)
        with pytest.raises(ValueError, match="fresh"):
            self.target.ids("fresh = 1")

    def transaction(self):
        collection, before = self.target, (dict(self.documents), self.has_keys)
        is_kept = self.choose([False, True])
        with suppress(AbandonedError), collection.transaction(write=True) as self.target:
            if not is_kept and self.choose([False, True]):
                self.step(["clear"])
            for _ in range(4):
                self.step(CHANGES + READS)
            assert self.choose(self.handles).ids() == list(before[0])
            if not is_kept:
                raise AbandonedError
        self.target = collection
        if not is_kept:
            self.documents, self.has_keys = before

    def compact(self):
        self.target.compact()
        info = self.target.info()
        assert info.deleted == 0
        assert info.segments <= 2

    def reopen(self):
        self.target.close()
        self.handles[self.handles.index(self.target)] = self.target = plaid.Collection(self.folder)

    # ---- Reads ----

    def all_scores(self, query, ids):
        if not ids:
            return {}
        stored = [self.documents[id].stored for id in ids]
        starts = np.cumsum([0] + [len(rows) for rows in stored[:-1]])
        scores = np.maximum.reduceat(query @ np.concatenate(stored).T, starts, axis=1).sum(0)
        return dict(zip(ids, scores.tolist(), strict=True))

    def search_all(self):
        self.check_search({}, self.documents)

    def search(self):
        keywords, allowed = self.choose([self.condition(), ({}, list(self.documents))])
        if self.choose([False, False, True]):
            subset = self.old_ids(self.choose([0, 3, 100, 1500]))
            keywords["subset"], allowed = [*subset, "unknown"], set(subset) & set(allowed)
        self.check_search(keywords, allowed)

    def check_search(self, keywords, allowed):
        allowed = [id for id in allowed if len(self.documents[id].given)]
        queries, top_k = self.tokens([5, 0, 1]), self.choose([1, 10, 10, 20, 60])
        found = self.target.search(queries, top_k, **keywords)
        assert found[1] == []
        for query, hits in zip(queries[::2], found[::2], strict=True):
            scores, given = self.all_scores(query, allowed), [hit.score for hit in hits]
            assert len(hits) == len(dict(hits)) == min(top_k, len(allowed))
            assert np.allclose(given, [scores[hit.id] for hit in hits], rtol=0, atol=1e-4)
            assert given == sorted(given, reverse=True)
            best = sorted(scores.values())[-top_k:]
            self.counts["hits"] += len(hits)
            self.counts["misses"] += sum(score < best[0] - 1e-4 for score in given)
        encoded = sum(self.documents[id].is_encoded for id in allowed)
        self.counts["large searches"] += encoded > max(512, 24 * top_k)

    def rerank(self):
        ids, (query,) = self.old_ids(25), self.tokens([4])
        hits = self.target.rerank(query, ids + ids[:1])
        scores = {id: maxsim(query, self.documents[id].stored) for id in ids}
        assert len(hits) == len(ids)
        assert dict(hits) == pytest.approx(scores, abs=1e-4)
        assert hits == sorted(hits, key=lambda hit: -hit.score)
        for id, found in zip(ids[:3], self.target.matches(query, ids[:3]), strict=True):
            if scores[id] == -np.inf:
                assert found.tokens.tolist() == [-1] * 4
            else:
                products = query @ self.documents[id].stored.T
                assert np.allclose(products[range(4), found.tokens], products.max(1), atol=1e-5)
            assert found.scores.sum() == pytest.approx(scores[id], abs=1e-4)

    def select(self):
        keywords, meeting = self.condition()
        assert self.target.ids(**keywords) == meeting

    def export(self):
        given = [each.given for each in self.documents.values()]
        if not any(map(len, given)):
            return
        exported = self.folder.with_name("exported")
        assert self.target.export(exported, force=True) == list(self.documents)
        index = read_index(exported)
        assert index.lengths.tolist() == [len(rows) for rows in given]
        assert (index.decoded * np.concatenate(given)).sum(1).mean() > LEAST_COSINE[self.nbits]

    # ---- Checks ----

    def read_new_vectors(self, raw_tokens):
        """Reads those of documents that are new, or newly encoded. The raw ones come last."""
        changed = {}
        for id, each in reversed(self.documents.items()):
            if each.is_encoded:
                break
            is_encoded, raw_tokens = raw_tokens <= 0, raw_tokens - len(each.given)
            if each.stored is None or (is_encoded and len(each.given)):
                changed[id] = is_encoded and len(each.given) > 0
        cosines = []
        for (id, is_encoded), rows in zip(
            changed.items(), self.target.get(changed.keys()), strict=True
        ):
            each = self.documents[id]
            rows = rows.reshape(each.given.shape)
            self.documents[id] = each._replace(stored=rows, is_encoded=is_encoded)
            if is_encoded:
                cosines.append((rows * each.given).sum(1))
            else:
                assert np.abs(rows - each.given).max(initial=0) < 1e-6
        if cosines:
            assert np.concatenate(cosines).mean() > LEAST_COSINE[self.nbits]
            self.counts["encodings"] += 1

    def check_documents(self, ids):
        expected = [self.documents[id] for id in ids]
        assert self.target.metadata(ids) == [each.metadata for each in expected]
        stored = [rows.tobytes() for rows in self.target.get(ids)]
        assert stored == [each.stored.tobytes() for each in expected]

    def step(self, kinds):
        kind = self.choose(kinds)
        getattr(self, kind)()
        if kind in READS:
            return
        info = self.target.info()
        assert self.target.ids() == list(self.documents)
        assert info.documents == len(self.documents)
        assert info.tokens == sum(len(each.given) for each in self.documents.values())
        self.read_new_vectors(info.raw_tokens)
        self.check_documents(self.old_ids(10))

    def check_files(self):
        check_folder(self.target, self.folder)
        shapes = [read_header(path) for path in segment_files(self.folder)]
        assert sum(shape.tokens for shape in shapes if shape.is_raw) <= 20_000


CHANGES = ["add"] * 5 + ["add_singly", "upsert", "delete", "delete_where", "update_metadata"]
READS = ["search"] * 5 + ["rerank", "select"]
OTHERS = ["transaction", "reopen"]
# These are slow, or undo the growth that the others need, so each comes at a fixed step.
RARE = {4: "export", 6: "clear", 30: "fail", 40: "export", 70: "compact", 94: "clear"}


@pytest.mark.parametrize("nbits", [1, 2, 4, 8])
def test_random_changes_and_reads(rng, tmp_path, nbits):
    model = Model(rng.spawn(nbits)[-1], tmp_path / "c", nbits)
    for step in range(STEPS):
        model.target = model.choose(model.handles)
        if step % 30 == 29:
            model.check_documents(list(model.documents))
            model.target.verify()
        if step == 50:
            with model.target.transaction(write=True) as transaction:
                collection, model.target = model.target, transaction
                for kind in "upsert", "fail", "search":
                    model.step([kind])
            model.target = collection
        if step in (20, 45, 65, 90):
            for kind in "add_many", "search_all":
                model.step([kind])
        model.step([RARE[step]] if step in RARE else CHANGES + READS + OTHERS)
        model.check_files()
    # Any seed must reach several encodings, and searches that rank documents from the lists.
    assert model.counts["encodings"] >= 4
    assert model.counts["large searches"] >= 1
    assert model.counts["misses"] <= 0.02 * model.counts["hits"]


@pytest.mark.parametrize(("tokens", "adds", "base"), [(3, 270, 16), (16385, 18, 4)])
def test_segments_of_one_size_merge_as_a_counter_carries(rng, tmp_path, tokens, adds, base):
    collection = plaid.Collection(tmp_path)
    for count in range(1, adds + 1):
        collection.add([count], plain_documents(rng, 1, tokens))
        digits = np.base_repr(count, base)
        assert collection.info().segments == sum(int(digit, base) for digit in digits)
    check_folder(collection, tmp_path)
