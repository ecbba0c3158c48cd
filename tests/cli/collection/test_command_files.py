"""Files of ids and of metadata, as people save them, give the same result or name the line."""

import gzip
import json

import numpy as np
import pytest
from command_corpus import ADD, add_corpus, contents, json_lines, lines, save_documents

MIB = 2**20
IDS = ["café", "b, c", "€5"]
METADATA = [{"title": "naïve “x”", "size": 0.1}, {}, {"tags": ["a", 2**63 - 1, None]}]
CORPUS = list(zip(IDS, METADATA, strict=True))

SAVINGS = {
    "plain": str.encode,
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "cr cr lf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16be": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n{text}\n \n\x1a".encode(),
    "spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "joined files": lambda text: text.replace("\n", "\n\ufeff").encode(),
}


@pytest.fixture
def files(checkmill, rng):
    """Saves three documents, and returns a function that gives the words which add them."""
    save_documents(checkmill, rng, [1, 2, 1])

    def words(ids=None, metadata=None):
        checkmill.save("ids.txt", lines(IDS) if ids is None else ids)
        checkmill.save("m.jsonl", json_lines(METADATA) if metadata is None else metadata)
        return *ADD, "--ids", "ids.txt", "--metadata", "m.jsonl"

    return words


@pytest.mark.parametrize("saving", SAVINGS)
def test_each_way_of_saving_gives_the_same_documents(checkmill, files, saving):
    texts = (SAVINGS[saving](text.decode()) for text in (lines(IDS), json_lines(METADATA)))
    warnings = checkmill.json(*files(*texts))["warnings"]
    assert contents(checkmill) == CORPUS
    assert bool(warnings) == (saving in ("spaces", "joined files"))


@pytest.mark.parametrize(
    "metadata",
    [
        json.dumps(METADATA),
        json.dumps(METADATA, indent="\t"),
        "\n".join(json.dumps(each, indent=2) for each in METADATA),
        ",\n".join(json.dumps(each or None) for each in METADATA),
    ],
    ids=["array", "indented array", "indented objects", "commas and null"],
)
def test_other_layouts_of_json(checkmill, files, metadata):
    checkmill.run(*files(json.dumps(IDS).encode(), metadata.encode()), "--id-format", "json")
    assert contents(checkmill) == CORPUS
    table = checkmill.run("collection", "list", "c", "--with-metadata")[0]
    assert [json.loads(line.split("\t")[1]) for line in table.splitlines()] == METADATA


@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_in_place_of_ids_draws_a_warning(checkmill, files, separator):
    rows = [f"{id}{separator}2020" for id in "abc"]
    assert "if this is a table" in checkmill.json(*files(lines(rows)))["warnings"][0]
    assert [id for id, _ in contents(checkmill)] == rows


def test_a_named_encoding(checkmill, files):
    ids = ["один", "два", "три"]
    words = files("\n".join(ids).encode("cp1251"), b"{}\n" * 3)
    assert "ids.txt: line 1" in checkmill.refuses(*words, "--encoding", "utf-8")
    checkmill.run(*words, "--encoding", "cp1251")
    assert contents(checkmill) == [(id, {}) for id in ids]


def test_the_largest_id_and_metadata(checkmill, files):
    """The array is one line of over 2 MiB."""
    ids = ["é" * 2048, "b", "c"]
    largest = {"k": "x" * (MIB - len('{"k": ""}'))}
    checkmill.run(*files(lines(ids), json.dumps([largest, {}, largest]).encode()))
    assert contents(checkmill) == list(zip(ids, [largest, {}, largest], strict=True))


BAD_IDS = {
    "ids.txt: the number of ids is 2 (line 2 is blank)": b"a\n\nc\n",
    "the number of ids is 4 (line 1 counts, even if it is a heading)": b"id\na\nb\nc\n",
    "the number of ids is 0": b"",
    "ids.txt, line 4: the id 'a' is given twice, first in line 1": b"a\r\nb\r\n\r\na\r\n",
    "ids.txt, line 2: the id has 1048576 bytes": lines(["a", "x" * MIB, "c"]),
    "ids.txt, line 3: the id has 4097 bytes": lines(["a", "b", "x" * 4097]),
    "is a JSON array; give one id a line, or give --id-format json": b'[\n"a", "b",\n"c"]',
    "every id is in quotes": b'"a"\n"b"\n"c"\n',
    "ids.txt: line 2 has a NUL": b"aa\nb\0\nc\n",
    "ids.txt is compressed with gzip": gzip.compress(b"a\nb\nc\n"),
}
BAD_METADATA = {
    "m.jsonl: the number of objects is 2 (line 2 is blank)": b'{"a": 1}\n\n{"a": 3}\n',
    "the number of objects is 0": b"",
    "m.jsonl, line 2: this is not valid JSON": b"{}\n{'a': 1}\n{}\n",
    "m.jsonl, line 3: this is not valid JSON: invalid token near 'NaN'": b'{}\r{}\r{"a": NaN}',
    "m.jsonl, line 1: the JSON that starts here is not valid": b'{"a": 1\n{}\n{}\n',
    "m.jsonl, line 1: this is not valid JSON: duplicate": b'{"a": 1, "a": 2}\n{}\n{}\n',
    "m.jsonl, line 2: more follows the JSON value": b"{}\n{}{}\n",
    "m.jsonl, line 2: more follows the array": b"[{}]\n[{}]\n[{}]\n",
    "m.jsonl, line 3: a comma or ] must follow": b"[{},\n{},\n{}\n",
    "m.jsonl, line 2: a document's metadata must be a JSON object": b'{}\n"text"\n{}\n',
    "m.jsonl, line 3: a number does not fit": json_lines([{}, {}, {"a": 2**63}]),
    "m.jsonl, line 2: the metadata takes 1048577": json_lines([{}, {"k": "x" * (MIB - 8)}, {}]),
    "m.jsonl, line 2: this makes more than the 1000": json_lines(
        [dict.fromkeys(map(str, range(1000))), {"one more": 1}, {}]
    ),
}


@pytest.mark.parametrize("cause", BAD_IDS)
def test_bad_ids_are_named_and_make_no_collection(checkmill, files, cause):
    assert cause in checkmill.refuses(*files(ids=BAD_IDS[cause]))


@pytest.mark.parametrize("cause", BAD_METADATA)
def test_bad_metadata_is_named_and_makes_no_collection(checkmill, files, cause):
    assert cause in checkmill.refuses(*files(metadata=BAD_METADATA[cause]))


@pytest.mark.parametrize("id_format", ["integer", "json"])
def test_an_id_that_is_not_a_whole_number(checkmill, files, id_format):
    for bad in "2.0", "1e3", "1,234", "2 3", "-", str(2**63), "true":
        words = files(lines([1, bad, 3]))
        assert "ids.txt, line 2: " in checkmill.refuses(*words, "--id-format", id_format)


def test_an_npy_file_holds_only_integer_ids(checkmill, files):
    words = files()[:-4]
    checkmill.save("ids.npy", np.array([5, -1, 9], "i2"))
    assert "NPY" in checkmill.refuses(*words, "--ids", "ids.txt", "--metadata", "ids.npy")
    assert "f64" in checkmill.refuses(*words, "--ids", checkmill.save("f.npy", np.ones(3)))
    checkmill.run(*words, "--ids", "ids.npy")
    assert contents(checkmill) == [(5, {}), (-1, {}), (9, {})]


def test_a_blank_line_in_each_file_does_not_shift_an_update(checkmill, rng):
    add_corpus(checkmill, rng, IDS, METADATA)
    checkmill.save("ids.txt", lines([IDS[0], "", IDS[1], IDS[2]]))
    checkmill.save("m.jsonl", b'{"a": 0}\n{"a": 1}\n\n{"a": 3}\n')
    update = "collection", "update-metadata", "c", "--ids", "ids.txt", "--metadata", "m.jsonl"
    assert "ids.txt, line 2 and m.jsonl, line 3 are blank" in checkmill.refuses(*update)
    assert contents(checkmill) == CORPUS
