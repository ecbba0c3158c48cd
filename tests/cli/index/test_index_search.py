"""`plaid search`, on sound, foreign and damaged indexes."""

import json
import os
import re

import numpy as np
import pytest
from indexes import (
    BUILD,
    SEARCH,
    bunched_tokens,
    contents,
    ids_of,
    make_corpus,
    maxsim,
    read_index,
    save_corpus,
    save_queries,
    search,
)


@pytest.fixture
def index(checkmill, rng):
    make_corpus(checkmill, rng)
    checkmill.run(*BUILD)
    save_queries(checkmill, bunched_tokens(rng, 30, 16), [10, 20])
    return checkmill.folder / "index"


@pytest.mark.parametrize(("width", "nbits"), [(128, 4), (24, 4), (40, 1), (20, 2), (33, 8)])
def test_each_step_is_that_of_plaid(checkmill, rng, width, nbits):
    make_corpus(checkmill, rng, documents=300, width=width)
    checkmill.run(*BUILD, "--nbits", nbits, "--centroids", 101)
    index = read_index(checkmill.folder / "index")
    lengths = [1, 7, 16, 32, 33, 64, 65, 150]
    queries = save_queries(checkmill, 3 * bunched_tokens(rng, sum(lengths), width), lengths)
    for top_k, probes, candidates in (
        (3, 1, 1024),
        (10, 8, 25),
        (12, 3, 1),
        (60, 1, 70),
        (300, 500, 300),
    ):
        options = "--top-k", top_k, "--probes", probes, "--candidates", candidates
        results = checkmill.json(*SEARCH, *options)["results"]
        for hits, query in zip(results, queries, strict=True):
            _, scores = search(index, query, top_k, probes, max(candidates, top_k))
            exact = maxsim(index, query, index.decoded)
            assert len({hit["id"] for hit in hits}) == top_k
            assert [hit["score"] for hit in hits] == pytest.approx(exact[ids_of([hits])[0]], 1e-5)
            assert [hit["score"] for hit in hits] == pytest.approx(scores, 1e-5)


def test_centroids_without_documents_take_no_probe(checkmill, rng):
    """With few distinct tokens, most centroids are unused copies of one that is used."""
    words = bunched_tokens(rng, 12, 16)
    save_corpus(checkmill, words[rng.integers(12, size=900)], [3] * 300)
    checkmill.run(*BUILD)
    index = read_index(checkmill.folder / "index")
    assert np.count_nonzero(index.ivf_lengths) == 12 < len(index.centroids) / 10
    # A mixture of words is nearest to one of them, but the best documents have others too.
    mixtures = words[rng.integers(12, size=(80, 3))].sum(1)
    queries = save_queries(checkmill, mixtures, [2] * 40)
    results = checkmill.json(*SEARCH, "--probes", 12, "--top-k", 100)["results"]
    for hits, query in zip(results, queries, strict=True):
        best = np.sort(maxsim(index, query, index.decoded))[::-1][:100]
        assert [hit["score"] for hit in hits] == pytest.approx(best, 1e-5)


def test_a_long_document_is_scored_whole(checkmill, rng):
    """A long query meets it in several steps."""
    tokens, _ = save_corpus(checkmill, bunched_tokens(rng, 2003, 64), [2000, 3])
    checkmill.run(*BUILD, "--centroids", 16)
    index = read_index(checkmill.folder / "index")
    (query,) = save_queries(checkmill, tokens[:2000], [2000])
    (hits,) = checkmill.json(*SEARCH)["results"]
    expected = maxsim(index, query, index.decoded)
    assert [hit["score"] for hit in hits] == pytest.approx(expected, 1e-5)


def test_ties_empty_documents_and_empty_queries(checkmill, rng):
    lengths = np.zeros(100_010, int)
    lengths[[3, 5, 100_004, 100_008]] = 2
    tokens = bunched_tokens(rng, 4, 16)[[0, 1, 2, 3, 2, 3, 0, 1]]
    save_corpus(checkmill, tokens, lengths)
    checkmill.run(*BUILD)
    save_queries(checkmill, tokens[[2, 0]], [1, 0, 1])
    results = checkmill.json(*SEARCH, "--probes", 1, "--top-k", 2**63)["results"]
    assert ids_of(results) == [[5, 100_004, 3, 100_008], [], [3, 100_008, 5, 100_004]]
    out, _ = checkmill.run(*SEARCH, "--top-k", 1)
    assert re.fullmatch(r"query\trank\tid\tscore\n0\t1\t5\t[\d.]+\n2\t1\t3\t[\d.]+\n", out)
    save_queries(checkmill, tokens[:0], np.zeros(0, int))
    assert checkmill.json(*SEARCH)["results"] == []


def test_threads_and_budget_change_nothing_and_nothing_is_written(checkmill, rng, index):
    save_queries(checkmill, bunched_tokens(rng, 2000, 16), [20] * 100)
    before = contents(index)
    index.chmod(0o555)
    expected = checkmill.json(*SEARCH, "--threads", 1)["results"]
    least = re.search(r"\d+K$", checkmill.refuses(*SEARCH, "--memory", 1))[0]
    assert checkmill.json(*SEARCH, "--threads", 5)["results"] == expected
    assert checkmill.json(*SEARCH, "--memory", least)["results"] == expected
    assert contents(index) == before


def edit_array(path, change):
    np.save(path, change(np.load(path)))


def edit_json(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def misalign(path):
    """As next-plaid's converter leaves a file."""
    data = path.read_bytes()
    path.write_bytes(data[:8] + bytes([data[8] + 1]) + data[9:127] + b" " + data[127:])


def merge_chunks(index, padding=3):
    """As fast-plaid does when it opens an index."""
    for name in "codes", "residuals":
        rows = np.load(index / f"0.{name}.npy")
        np.save(index / f"merged_{name}.npy", np.concatenate([rows, np.zeros_like(rows[:padding])]))
        (index / f"0.{name}.npy").unlink()


def test_the_habits_of_other_writers_and_editors(checkmill, index):
    edit_array(index / "centroids.npy", lambda rows: rows.astype("f2").astype("f4"))
    expected = checkmill.json(*SEARCH)["results"]
    edit_array(index / "centroids.npy", lambda rows: rows.astype("f2"))
    edit_array(index / "ivf_lengths.npy", lambda lengths: np.pad(lengths, (0, 512)).astype("i8"))
    metadata = {"more": {"nbits": [1, '"}', None]}, "nbits": 4, "num_chunks": 1, "frozen": True}
    metadata |= {"num_partitions": 1024, "num_documents": 0, "compress_only": False}
    text = json.dumps(metadata, indent="\t").replace("\n", "\r\n")
    (index / "metadata.json").write_text(text, "utf-16")
    lengths = index / "doclens.0.json"
    lengths.write_text(lengths.read_text().replace(",", " " * 20_000 + ",\n"), "utf-8-sig")
    for path in index.glob("*.npy"):
        misalign(path)
    assert checkmill.json(*SEARCH)["results"] == expected
    merge_chunks(index)
    assert checkmill.json(*SEARCH)["results"] == expected


def setting(place, value):
    def change(array):
        array[place] = value
        return array

    return change


NEEDED = "metadata.json doclens.0.json centroids.npy bucket_weights.npy ivf.npy ivf_lengths.npy"


@pytest.mark.parametrize("name", [*NEEDED.split(), "0.codes.npy", "0.residuals.npy"])
def test_a_cut_or_missing_file_is_named(checkmill, index, name):
    for size in (index / name).stat().st_size - 2, 20, 0:
        os.truncate(index / name, size)
        assert re.search(f"index/{name}: the file is (cut short|empty)", checkmill.refuses(*SEARCH))
    (index / name).unlink()
    assert name in checkmill.refuses(*SEARCH)
    os.mkfifo(index / name)
    assert name in checkmill.refuses(*SEARCH)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("0.codes.npy", setting(-1, 512), "the code 512, but there are 512 centroids"),
        ("0.codes.npy", setting(0, -1), "the code -1"),
        ("0.codes.npy", lambda codes: codes[1:], "but the lengths of its documents sum to"),
        ("0.codes.npy", lambda codes: codes.astype(">i8"), "little-endian i64"),
        ("0.residuals.npy", lambda rows: rows[:, 1:], "7 bytes a token"),
        ("0.residuals.npy", np.asfortranarray, "in C order"),
        ("ivf.npy", setting(-1, 120), "the document 120, but there are 120 documents"),
        ("ivf.npy", setting(slice(100, 200), 0), "the document 0 twice in one list"),
        ("ivf_lengths.npy", np.zeros_like, "too few entries"),
        ("ivf.npy", lambda ids: ids[1:], "but the lengths of the lists sum to"),
        ("ivf_lengths.npy", setting(3, -1), "list 3 the impossible length -1"),
        ("ivf_lengths.npy", lambda lengths: lengths[1:], "511 lists, but there are 512"),
        ("centroids.npy", setting((5, 5), np.nan), "not finite"),
        ("centroids.npy", lambda rows: rows[:0], "no rows"),
        ("bucket_weights.npy", setting(0, -np.inf), "not finite"),
        ("bucket_weights.npy", lambda weights: weights[:4], "the 16 little-endian floats"),
        ("doclens.0.json", lambda lengths: lengths[1:], "num_documents 120, but"),
        ("doclens.0.json", setting(0, 99), "num_embeddings"),
        ("doclens.0.json", setting(0, -1), "not a JSON list of whole numbers"),
        ("doclens.0.json", setting(0, 10**17), "so many"),
        ("metadata.json", setting("nbits", 3), "nbits is 3"),
        ("metadata.json", setting("nbits", "4"), '"nbits" is not a whole number'),
        ("metadata.json", setting("nbits", True), '"nbits" is not a whole number'),
        ("metadata.json", setting("nbits", None), '"nbits" is missing'),
        ("metadata.json", setting("num_chunks", 0), "num_chunks 0"),
        ("metadata.json", setting("num_chunks", 10**17), "cannot open"),
    ],
)
def test_damage_is_a_clear_error(checkmill, index, name, change, words):
    (edit_array if name.endswith("npy") else edit_json)(index / name, change)
    message = checkmill.refuses(*SEARCH)
    assert "damaged or incomplete" in message
    assert words in message


def with_member(index, text):
    """Adds a member to the metadata, exactly as it is written here."""
    metadata = json.loads((index / "metadata.json").read_text())
    del metadata["checkmill_format"]
    (index / "metadata.json").write_bytes(json.dumps(metadata).encode()[:-1] + b", " + text + b"}")


@pytest.mark.parametrize(
    ("metadata", "number"),
    [
        ('{"checkmill_format": 2, "nbits": 4, "num_chunks": 1}', 2),
        ('{"nbits": [4, 2], "compress_only": "no", "checkmill_format": 99}', 99),
        ('{"checkmill\\u005fformat": 31415}', 31415),
    ],
)
def test_a_later_format_is_neither_read_nor_replaced(checkmill, index, metadata, number):
    (index / "metadata.json").write_text(metadata)
    before = contents(index)
    for words in SEARCH, BUILD, (*BUILD, "--force"):
        message = checkmill.refuses(*words)
        assert f"index is an index of format {number}," in message
        assert "damaged" not in message
    assert contents(index) == before


def test_malformed_json_is_refused_and_any_other_is_read(checkmill, index):
    sound, expected = (index / "metadata.json").read_bytes(), checkmill.json(*SEARCH)["results"]
    malformed = rb"""
        tru nul NaN -Infinity word 'a' 01 -01 - +1 1. .5 1e 1e+ 0x10 1.2.3 [1,] [,1] [1:2] [1} {]
        {1:2} {"a"} {"a":} {"a":1,} {"a":1"b":2} ["a""b"] [[] []] "\x" "\u12" "\u12g4" 1,
    """.split()
    malformed += [
        b"",
        b"[1 2]",
        b'"a\nb"',
        b'"\xe9"',
        b'"\xc0\x80"',
        b'"\xed\xa0\x80"',
        b"[" * 9999,
    ]
    members = [b'"more": ' + value for value in malformed] + [b'"nbits": 4', b'"compress_only": 0']
    members += [b'"checkmill_format": ' + v for v in b'0 -1 1.5 01 "2" true null [2]'.split()]
    for member in members:
        (index / "metadata.json").write_bytes(sound)
        with_member(index, member)
        assert "damaged or incomplete: index/metadata.json" in checkmill.refuses(*SEARCH), member

    value = r"""[-0, 0.5e-7, 1E+400, 123456789012345678901234567890, true, false, null, [], {},
        {"a": {"b": [[], {}], "": ""}}, "\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00 é € 😀"]"""
    (index / "metadata.json").write_bytes(sound)
    with_member(index, b'"more": ' + value.encode())
    assert checkmill.json(*SEARCH)["results"] == expected


def test_an_index_without_lists_is_refused(checkmill, index):
    edit_json(index / "metadata.json", setting("compress_only", True))
    assert checkmill.refuses(*SEARCH).startswith("checkmill: index was built with compress_only")


@pytest.mark.parametrize("place", [8191, 8192, 65535, 65536])
def test_a_repeated_entry_is_found_where_two_reads_meet(checkmill, rng, place):
    save_corpus(checkmill, bunched_tokens(rng, 70_000, 8), [1] * 70_000)
    checkmill.run(*BUILD, "--centroids", 1)
    save_queries(checkmill, bunched_tokens(rng, 1, 8), [1])
    edit_array(checkmill.folder / "index/ivf.npy", setting(place, place - 1))
    assert f"the document {place - 1} twice" in checkmill.refuses(*SEARCH)


def test_a_stale_merged_file_is_refused(checkmill, index):
    merge_chunks(index, padding=100)
    assert "merged_residuals.npy has" in checkmill.refuses(*SEARCH)


def test_bad_queries_are_refused(checkmill, rng, index):
    assert "is not an index" in checkmill.refuses("plaid", "search", ".", *SEARCH[3:])
    assert "--top-k" in checkmill.refuses(*SEARCH, "--top-k", 0)
    tokens = bunched_tokens(rng, 9, 16)
    for rows, lengths, words in (
        (tokens[:, :8], [9], "width 8 but the index has width 16"),
        (tokens, [4, 4], "sum to 8"),
        (setting(6, np.nan)(tokens.copy()), [9], "q.npy: row 6 is not finite"),
        (setting(2, 3e38)(tokens.copy()), [9], "q.npy: row 2 has length"),
    ):
        save_queries(checkmill, rows, lengths)
        assert words in checkmill.refuses(*SEARCH)
