"""The commands that change a collection, describe it, and move it in and out of an index."""

import resource

import numpy as np
import pytest
from command_corpus import (
    ADD,
    GET,
    IDS,
    LENGTHS,
    METADATA,
    TOKENS,
    WIDTH,
    add_corpus,
    contents,
    json_lines,
    lines,
    listed_ids,
    refusal,
    save_documents,
)

DELETE = "collection", "delete", "c"
UPDATE = "collection", "update-metadata", "c"
EXPORT = "collection", "export", "c", "--out", "plain"
CORPUS = list(zip(IDS, METADATA, strict=True))


def test_add_makes_the_collection_and_its_parents(checkmill, rng):
    save_documents(checkmill, rng)
    add = "collection", "add", "new/c", *TOKENS, "--ids", "-"
    out, err = checkmill.run(*add, "--nbits", 2, feed=lines(IDS))
    assert (out, err) == ("added 6 documents; the collection has 6\n", "")
    again = checkmill.json(*add, "--nbits", 8, feed=lines("uvwxyz"))
    assert (again["added"], again["documents"]) == (6, 12)
    assert "keeps its 2" in again["warnings"][0]
    info = checkmill.json("collection", "info", "new/c")
    assert (info["documents"], info["tokens"]) == (12, 2 * sum(LENGTHS))
    assert (info["width"], info["nbits"]) == (WIDTH, 2)
    assert info["bytes"] > 4 * WIDTH * info["raw_tokens"] > 0
    text = checkmill.run("collection", "info", "new/c")[0].split()
    assert dict(zip(text[::2], map(int, text[1::2]), strict=True)) | {"warnings": []} == info


def test_several_commands_may_make_one_collection_at_once(checkmill, rng):
    """Together they have too many tokens to be kept as they are, so the last one encodes them."""
    documents = save_documents(checkmill, rng, [60] * 100)
    names = [[f"{writer}-{i}" for i in range(100)] for writer in range(4)]
    files = [checkmill.save(f"{i}.txt", lines(ids)) for i, ids in enumerate(names)]
    writers = [checkmill.start(*ADD, "--ids", file, "--quiet") for file in files]
    for writer in writers:
        assert (writer.communicate(timeout=120)[1], writer.returncode) == (b"", 0)
    assert sorted(listed_ids(checkmill)) == sorted(id for ids in names for id in ids)
    assert checkmill.json("collection", "info", "c")["centroids"] > 0
    checkmill.run(*GET, "--ids", files[2])
    assert (checkmill.load("got.npy") * np.concatenate(documents)).sum(1).min() > 0.9


def test_an_id_that_is_there_needs_replace(checkmill, rng):
    add_corpus(checkmill, rng)
    documents = save_documents(checkmill, rng, [2, 3])
    ids = "--ids", checkmill.save("ids.txt", lines(["new", "a"]))
    assert "document 'a' already" in checkmill.refuses(*ADD, *ids)
    assert contents(checkmill) == CORPUS
    done = checkmill.json(*ADD, *ids, "--replace")
    assert (done["added"], done["replaced"], done["documents"]) == (2, 1, 7)
    assert contents(checkmill) == [*CORPUS[1:], ("new", {}), ("a", {})]
    checkmill.run(*GET, *ids)
    assert np.allclose(checkmill.load("got.npy"), np.concatenate(documents), atol=1e-6)


def test_input_that_is_refused_makes_no_collection(checkmill, rng):
    rows = np.concatenate(save_documents(checkmill, rng))
    checkmill.save("ids.txt", lines(IDS))
    spoiled = rows.copy()
    spoiled[4, 2] = np.nan
    for vectors, lengths, cause in [
        (spoiled, LENGTHS, "document 'b b', token 1: bad.npy: row 4"),
        (2 * rows, LENGTHS, "normalize"),
        (rows[:-1], LENGTHS, "the lengths sum to 21"),
        (rows[:0], LENGTHS, "0 rows"),
        (np.eye(21, 21), LENGTHS, "whole bytes"),
        (rows, [*LENGTHS, 0], "the number of ids is 6, but that of documents is 7"),
    ]:
        checkmill.save("bad.npy", vectors)
        tokens = "bad.npy", "--lengths", checkmill.save("bad_n.npy", np.array(lengths))
        assert cause in checkmill.refuses("collection", "add", "new/c", *tokens, "--ids", "ids.txt")
    checkmill.save("x.npy", 2 * rows)
    assert checkmill.json(*ADD, "--ids", "ids.txt", "--normalize")["documents"] == 6


@pytest.mark.parametrize(
    "words", [("info",), ("verify",), ("compact",), ("delete", "--where", "1"), ("clear",)]
)
def test_only_add_makes_a_collection(checkmill, words):
    assert "no collection in c" in checkmill.refuses("collection", words[0], "c", *words[1:])


def test_delete_by_ids_by_condition_and_by_both(checkmill, rng):
    add_corpus(checkmill, rng)
    assert "say which" in checkmill.refuses(*DELETE)
    assert checkmill.json(*DELETE, "--ids", "-", feed=b"")["deleted"] == 0
    done = checkmill.json(*DELETE, "--ids", "-", feed=lines(["a", "nobody", "a"]))
    assert (done["deleted"], done["documents"]) == (1, 5)
    assert "line 2: the collection has no document 'nobody'" in done["warnings"][0]
    tenant = "--where", "tenant = ?", "--parameter", '"t1"'
    checkmill.run(*DELETE, *tenant, "--ids", "-", feed=lines(["b b", "café"]))
    assert listed_ids(checkmill) == IDS[2:]
    between = "--where", "year > ? AND year < ?", "--parameter", 2002, "--parameter=2005"
    assert checkmill.run(*DELETE, *between)[0] == "deleted 2 documents; the collection has 2\n"
    assert listed_ids(checkmill) == ["café", "f"]


def test_a_bad_condition_deletes_nothing(checkmill, rng):
    add_corpus(checkmill, rng)
    for words, cause in [
        (("--where", "tenant = ?", "--parameter", "t1"), """write --parameter '"t1"'"""),
        (("--where", "year = ?", "--parameter", "1,2"), "is not JSON"),
        (("--where", "year = ?"), "takes 1 value"),
        (("--parameter", 1), "add --where"),
        (("--where", ""), "empty"),
        (("--where", "year > 2004", "--where", "year > 0"), "twice"),
    ]:
        assert cause in checkmill.refuses(*DELETE, *words)
    assert refusal(checkmill, *DELETE, "--where", "yaer > 0")["cause"] == "unknown_key"
    assert listed_ids(checkmill) == IDS


def test_the_text_7_is_not_the_number_7(checkmill, rng):
    add_corpus(checkmill, rng, [7, 8, 2**63 - 1, -5, "9"], None)
    done = checkmill.json(*DELETE, "--ids", "-", feed=b"other\n7\n")
    assert done["deleted"] == 0
    assert "'7', but it has that number, which needs --id-format integer" in done["warnings"][0]
    integers = "--id-format", "integer", "--ids", "-"
    done = checkmill.json(*DELETE, *integers, feed=b"7\n-5\n9\n")
    assert done["deleted"] == 2
    assert "9, but it has that text" in done["warnings"][0]
    unknown = refusal(checkmill, *GET, "--ids", "-", feed=b"8")
    assert (unknown["cause"], "--id-format integer" in unknown["error"]) == ("unknown_id", True)
    assert listed_ids(checkmill, "--ids", checkmill.save("i.npy", np.array([2**63 - 2]))) == []
    checkmill.run(*DELETE, "--ids", checkmill.save("i.npy", np.array([2**63 - 1], ">u8")))
    assert "2^63" in checkmill.refuses(
        *DELETE, "--ids", checkmill.save("i.npy", np.array([2**63], "u8"))
    )
    save_documents(checkmill, rng, [1])
    done = checkmill.json(*ADD, "--replace", "--ids", "-", feed=b"8")
    assert "different documents" in done["warnings"][0]
    assert listed_ids(checkmill) == [8, "9", "8"]


def test_update_metadata_merges_or_replaces(checkmill, rng):
    add_corpus(checkmill, rng)
    files = "--ids", "-", "--metadata", checkmill.save("u.jsonl", json_lines([{"year": 1}] * 2))
    assert "line 2" in checkmill.refuses(*UPDATE, *files, feed=b"a\nnobody\n")
    assert contents(checkmill) == CORPUS
    assert checkmill.json(*UPDATE, *files, feed=b"a\n7\n")["updated"] == 2
    checkmill.run(*UPDATE, *files, "--replace", feed=b"7\nf\n")
    merged = "a", METADATA[0] | {"year": 1}
    assert contents(checkmill) == [
        merged,
        *CORPUS[1:3],
        ("7", {"year": 1}),
        CORPUS[4],
        ("f", {"year": 1}),
    ]


def test_what_get_writes_add_reads(checkmill, rng):
    documents = add_corpus(checkmill, rng)
    more = "--out-ids", "got.txt", "--out-metadata", "got.jsonl"
    done = checkmill.json(*GET, *more, "--ids", "-", feed=b"f\na\n")
    assert (done["documents"], done["tokens"], done["width"]) == (2, 9, WIDTH)
    assert checkmill.load("got_lengths.npy").tolist() == [6, 3]
    assert np.allclose(
        checkmill.load("got.npy"), np.vstack([documents[5], documents[0]]), atol=1e-6
    )
    checkmill.run(*GET, *more, "--where", "year > 2000")
    tokens = "got.npy", "--lengths", "got_lengths.npy"
    checkmill.run("collection", "add", "d", *tokens, "--ids", "got.txt", "--metadata", "got.jsonl")
    assert contents(checkmill, "d") == CORPUS[1:]
    checkmill.run(*GET, "--where", "year < 0")
    assert checkmill.load("got.npy").shape == (0, WIDTH)


def test_an_output_replaces_nothing_that_is_needed(checkmill, rng):
    add_corpus(checkmill, rng)
    checkmill.save("ids.txt", b"a")
    (checkmill.folder / "link").symlink_to("c")
    for words, cause in [
        (("--out-ids", "link/metadata.json"), "only its own files"),
        (("--out-ids", "./got.npy"), "two outputs"),
        (("--out-ids", "ids.txt", "--ids", "ids.txt"), "both an input and an output"),
        (("--ids", "ids.txt", "--where", "year > 0"), "not both"),
    ]:
        assert cause in checkmill.refuses(*GET, *words)
    checkmill.refuses("collection", "export", "c", "--out", "c", "--force")
    assert checkmill.run("collection", "verify", "c")[0] == "valid\n"


def test_export_gives_the_ids_in_order_and_import_numbers_them(checkmill, rng):
    add_corpus(checkmill, rng)
    checkmill.run(*DELETE, "--ids", "-", feed=b"b b")
    kept = [IDS[0], *IDS[2:]]
    assert checkmill.json(*EXPORT, "--out-ids", "order.txt")["ids"] == kept
    assert (checkmill.folder / "order.txt").read_bytes() == lines(kept)
    results = checkmill.json("plaid", "search", "plain", *TOKENS)["results"]
    assert [kept[hits[0]["id"]] for hits in results[2:]] == IDS[2:]
    assert "--force" in refusal(checkmill, *EXPORT)["error"]
    assert "own files" in refusal(checkmill, *EXPORT, "--force", "--out-ids", "plain/ids")["error"]
    assert checkmill.run(*EXPORT, "--force")[0] == "exported 16 tokens of 5 documents\n"
    done = checkmill.json("collection", "import", "d", "--from", "plain")
    assert (done["documents"], done["tokens"]) == (5, 16)
    assert contents(checkmill, "d") == [(i, {}) for i in range(5)]
    assert refusal(checkmill, "collection", "import", "c", "--from", "plain")["cause"] == "exists"
    assert "import it" in checkmill.refuses("collection", "info", "plain")


def test_compact_frees_the_space_of_deleted_documents(checkmill, rng):
    add_corpus(checkmill, rng)
    checkmill.run(*DELETE, "--ids", "-", feed=b"f")
    assert checkmill.json("collection", "info", "c")["deleted"] == 1
    done = checkmill.json("collection", "compact", "c")
    assert done["bytes"] < done["bytes_before"]
    assert checkmill.json("collection", "info", "c")["deleted"] == 0
    assert contents(checkmill) == CORPUS[:5]


def test_damage_is_the_answer_no(checkmill, rng):
    add_corpus(checkmill, rng)
    verify = "collection", "verify", "c"
    assert checkmill.json(*verify) == {"valid": True, "warnings": []}
    files = sorted((checkmill.folder / "c").iterdir())
    (segment,) = [path for path in files if "sqlite" not in path.name and path.suffix != ".json"]
    whole = segment.read_bytes()
    first_row = whole.index(checkmill.load("x.npy")[0].tobytes())
    flipped = whole[:first_row] + bytes([whole[first_row] ^ 1]) + whole[first_row + 1 :]
    for damaged in flipped, whole[:-1]:
        segment.write_bytes(damaged)
        answer = checkmill.json(*verify, status=1)
        assert (answer["valid"], segment.name in answer["reason"]) == (False, True)
    assert refusal(checkmill, "collection", "list", "c")["cause"] == "damaged"
    segment.unlink()
    assert checkmill.run(*verify, status=1)[0].startswith("invalid: ")


def test_a_full_disk_is_exit_3_and_changes_nothing(checkmill, rng):
    add_corpus(checkmill, rng)
    save_documents(checkmill, rng, [4000])

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    files = set((checkmill.folder / "c").iterdir())
    failure = refusal(checkmill, *ADD, "--ids", "-", feed=b"big", status=3, preexec_fn=limit_files)
    assert failure["cause"] == "no_space"
    assert set((checkmill.folder / "c").iterdir()) == files
    assert contents(checkmill) == CORPUS


def test_clear_keeps_the_properties(checkmill, rng):
    add_corpus(checkmill, rng)
    model = "collection", "property", "c", "model"
    assert checkmill.json(*model, status=1)["value"] is None
    checkmill.run(*model, "--set", "ColBERT v2")
    done = checkmill.json("collection", "clear", "c", "--nbits", 8)
    assert (done["deleted"], done["documents"]) == (6, 0)
    info = checkmill.json("collection", "info", "c")
    assert (info["width"], info["nbits"], info["keys"]) == (0, 8, 0)
    assert checkmill.run(*model)[0] == "ColBERT v2\n"
    assert checkmill.json(*model, "--set", "\x1b[2J")["value"] == "\x1b[2J"
    assert checkmill.run(*model)[0] == '"\\u001b[2J"\n'
    checkmill.run(*model, "--unset")
    assert checkmill.run(*model, status=1) == ("", "")


def test_an_unknown_action_is_told_all_the_others(checkmill):
    message = checkmill.refuses("collection", "remove", "c")
    assert "give add, delete, " in message
    assert message.endswith(", import or export\n")
