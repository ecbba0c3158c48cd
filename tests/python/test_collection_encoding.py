"""A collection that grows encodes as well as a build does, and the same on any machine."""

import numpy as np
from checkmill import plaid
from collection_data import MAX_RAW_TOKENS, read_header, segment_files
from indexes import topical_tokens, unit


def test_the_segments_are_the_same_for_any_threads_instructions_and_budget(rng, checkmill, python):
    checkmill.save("x.npy", topical_tokens(rng, 35_000, 16).reshape(-1, 20, 16))

    def segments(name, settings):
        python(f"""
            import checkmill, numpy as np
            context, batch = checkmill.Context("cpu", {settings}), np.load("x.npy")
            collection = checkmill.plaid.Collection("{name}", device=context)
            for ids in range(100), range(100, 850), range(850, 1700), range(1700, 1750):
                collection.add(ids, batch[ids])
        """)
        return [path.read_bytes() for path in segment_files(checkmill.folder / name)]

    expected = segments("plain", "threads=1")
    assert len(expected) == 3
    assert segments("tight", "threads=3, memory=3 << 20") == expected
    checkmill.env["CHECKMILL_ISA"] = "portable"
    assert segments("portable", "threads=2") == expected


def mean_error(collection, ids, batch):
    return 1 - (np.array(collection.get(ids)) * batch).sum(2).mean(dtype="f8")


def test_a_first_batch_of_near_copies_does_not_spoil_later_ones(rng, tmp_path):
    count = MAX_RAW_TOKENS // 20 + 1
    narrow = unit(1 + 1e-3 * rng.standard_normal((count * 20, 16))).reshape(count, 20, 16)
    broad, later = (
        topical_tokens(rng, count * 20, 16).reshape(count, 20, 16),
        range(count, 2 * count),
    )
    fresh, collection = plaid.Collection(tmp_path / "fresh"), plaid.Collection(tmp_path / "c")
    fresh.add(later, broad)
    collection.add(range(count), narrow)
    collection.add(later, broad)
    assert [read_header(path).bucket_sets for path in segment_files(tmp_path / "c")] == [1, 1]
    assert mean_error(collection, later, broad) < 1.25 * mean_error(fresh, later, broad)

    # Compacting drops the first batch's buckets and centroids, and renumbers the rest.
    before, centroids = np.array(collection.get(later)), collection.info().centroids
    hits = collection.search(broad[:9])
    collection.delete(range(count))
    collection.compact()
    assert [read_header(path).bucket_sets for path in segment_files(tmp_path / "c")] == [1]
    assert collection.info().centroids < centroids
    assert np.array_equal(collection.get(later), before)
    assert [each[0] for each in collection.search(broad[:9])] == [each[0] for each in hits]


def test_grown_in_order_of_topic_it_finds_what_a_build_finds(rng, tmp_path):
    """Each of a hundred adds has documents on one of twenty topics, which share some words."""
    adds, each, length, width = 100, 35, 24, 32
    common, own = rng.standard_normal((100, width)), rng.standard_normal((20, 150, width))
    own += rng.standard_normal((20, 1, width))
    topics = np.repeat(np.arange(20), adds * each // 20)[:, None]
    shape = adds * each, length
    words = own[topics, (150 * rng.random(shape) ** 2).astype(int)]
    is_common = rng.random(shape) < 0.3
    words[is_common] = common[rng.integers(100, size=is_common.sum())]

    def tokens_of(words):
        rows = unit(
            words.reshape(-1, width) + 0.5 * rng.standard_normal((words[..., 0].size, width))
        )
        return rows.reshape(words.shape).astype("f4")

    documents, queries = tokens_of(words), tokens_of(words[::7, :6])
    by_token = np.ascontiguousarray(documents.transpose(1, 2, 0))
    scores = np.zeros((len(queries), len(documents)), "f4")
    for first in range(0, len(queries), 10):
        products = queries[first : first + 10].reshape(-1, width) @ by_token
        scores[first : first + 10] = products.max(0).reshape(10, 6, -1).sum(1)
    best = np.argpartition(-scores, 10)[:, :10].tolist()

    def recall(found):
        return np.mean([len(set(a) & set(b)) for a, b in zip(found, best, strict=True)]) / 10

    collection = plaid.Collection(tmp_path / "c", nbits=2)
    for first in range(0, len(documents), each):
        collection.add(range(first, first + each), documents[first : first + each])
    assert collection.info().raw_tokens == 0
    grown = recall([[hit.id for hit in hits] for hits in collection.search(queries)])
    index = plaid.build_index(tmp_path / "index", documents, nbits=2)
    built = recall(index.search(queries).ids.tolist())
    assert built > 0.8
    assert grown >= built - 0.01
