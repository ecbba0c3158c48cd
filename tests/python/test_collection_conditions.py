"""Conditions select what SQL says, and can do nothing else."""

import json
import math
import sqlite3
import time

import numpy as np
import pytest
from checkmill import plaid

TOKEN = np.eye(8, dtype="f4")[:1]
METADATA = {
    "a": {"year": 2001, "name": "Ada", "tags": ["x", 1], "ok": True, "on": "2024-02-29"},
    "b": {"year": 2002.5, "name": "bøb 50%", "tags": [2.5, True], "ok": False, "in": {"n": [4]}},
    "c": {"year": "2001", "name": None, "tags": "x"},
    "d": None,
}


def collection_of(folder, metadata):
    collection = plaid.Collection(folder)
    collection.add(metadata.keys(), [TOKEN] * len(metadata), metadata.values())
    return collection


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    with collection_of(tmp_path_factory.mktemp("c"), METADATA) as opened:
        opened.set_property("secret", "kept")
        yield opened


@pytest.mark.parametrize(
    ("where", "parameters", "expected"),
    [
        ("year = ?", [2001], "a"),
        ("year = ?", [np.float32(2001)], "a"),
        ("year = ?", ["2001"], "c"),
        ("year = ?", [None], ""),
        ("year IS ?", [None], "d"),
        ("YEAR <> 2001", [], "bc"),
        ("NOT year = 2001", [], "bc"),
        ("year BETWEEN ? AND ?", [2002, 2003], "b"),
        ("year IN (?, ?) AND name IS NOT NULL", [2001, "2001"], "a"),
        ("year NOT IN (2001) OR name IS NULL", [], "bcd"),
        ("year IN ()", [], ""),
        ("year >= ?2 AND year < ?1 + ?2", [1, 2001], "a"),
        ("? AND ok", [True], "a"),
        ("ok = false -- a comment", [], "b"),
        ("1=1", [], "abcd"),
        ("name = '?' OR /* ? */ [name] = ?", ["Ada"], "a"),
        ("name = ?", ["x' OR '1'='1"], ""),
        ("name = 'ADA' COLLATE NOCASE", [], "a"),
        ("name LIKE ?", ["a_A"], "a"),
        ("name LIKE '%!%' ESCAPE '!'", [], "b"),
        ("name NOT LIKE 'a%'", [], "b"),
        ("name GLOB '[a-z]?b*'", [], "b"),
        ("instr(name, ?) = 4", [" 5"], "b"),
        ("lower(name) || upper(substr(name, 2, 1)) = 'adaD'", [], "a"),
        ("length(name) = 7 AND substring(name, 5) = '50%'", [], "b"),
        ("contains(tags, ?)", ["x"], "a"),
        ("contains(tags, ?)", [1], "ab"),
        ("contains(tags, ?)", [2.5], "b"),
        ("contains(tags, ?)", ["1"], ""),
        ("contains(?, year)", [[2001, 2002.5]], "ab"),
        ("tags = ?", [["x", 1]], "a"),
        ("json_extract(\"in\", '$.n[0]') = 4 AND json_type(`in`) = 'object'", [], "b"),
        ("iif(json_valid(tags), json_array_length(tags), 0) = 2", [], "ab"),
        ("date(\"on\", '+1 day') = '2024-03-01' AND strftime('%j', [on]) = '060'", [], "a"),
        ("julianday([on]) < julianday('now') AND time(datetime([on])) = '00:00:00'", [], "a"),
        ("typeof(year) = 'real' AND round(abs(-year)) = max(2003, min(1, 2))", [], "b"),
        ("coalesce(nullif(name, 'Ada'), ifnull(ok, 7)) = 7", [], "cd"),
        ("CASE WHEN ok THEN 0 ELSE CAST(year AS INTEGER) END = 2001", [], "c"),
        ("(year, name) = (?, ?)", [2001, "Ada"], "a"),
    ],
)
def test_a_condition_selects_what_sql_says(collection, where, parameters, expected):
    assert collection.ids(where, parameters) == list(expected)
    hits = collection.search(TOKEN, where=where, parameters=parameters)
    assert [hit.id for hit in hits] == list(expected)


DOUBLING = ", ".join(f"t{i + 1} AS (SELECT 1 FROM t{i} a, t{i} b)" for i in range(40))
SUBQUERIES = [
    "(SELECT 1)",
    "EXISTS (SELECT 1 FROM fields WHERE c2 = 'Ada')",
    "'kept' IN (SELECT value FROM properties)",
    "1 IN fields",
    "1 IN json_each(tags)",
    "1 IN pragma_page_count",
    f"(WITH t0 AS (SELECT 1), {DOUBLING} SELECT 1 FROM t40)",
    "(WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t)",
]


@pytest.mark.parametrize("subquery", SUBQUERIES, ids=lambda text: text[:20])
@pytest.mark.parametrize("form", ["? AND {}", "{} AND ?", "? OR {}", "? IS NULL AND {}"])
def test_a_subquery_is_refused_wherever_it_stands(collection, form, subquery):
    with pytest.raises(ValueError, match="no subquery"):
        collection.ids(form.format(subquery), [1])


@pytest.mark.parametrize(
    "where",
    [
        "",
        " \n",
        "-- nothing",
        "year =",
        "name = 'open",
        "1) OR (1",
        "1) UNION SELECT number FROM documents WHERE (1",
        "1)) /*",
        "1) /*",
        "1), CHECK (1",
        "1; DELETE FROM documents",
        "1)); DELETE FROM documents; SELECT ((1",
        "1); ATTACH 'other' AS other; SELECT (1",
        "year = :year",
        "year = $year",
        "rowid = 1",
        "number = 1",
        "c1 = 2001",
        "id = 'a'",
        "fields.c1 = 2001",
        "condition.year = 2001",
        '"#" = 1',
        '"##" = 1',
        "load_extension('absent')",
        "zeroblob(1000000000)",
        "printf('%*d', 1000000000, 1)",
        "random()",
        "sqlite_version()",
        "total_changes()",
        "count(*)",
        "max(year) > 1",
        "max(year) OVER () > 1",
        "RAISE(IGNORE)",
        "name REGEXP 'A'",
        "name MATCH 'A'",
        "name LIKE 'A' ESCAPE '!!'",
        "json_extract(name, '$')",
        "(" * 5000 + "1" + ")" * 5000,
        "+".join(["year"] * 5000),
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_refused_and_changes_nothing(collection, where):
    before = collection.info()
    with pytest.raises(ValueError, match="the condition") as caught:
        collection.delete(where=where)
    assert type(caught.value) is ValueError
    assert collection.info() == before


@pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 38), reason="needs SQLite 3.38")
def test_the_later_operators_and_functions(collection):
    assert collection.ids("[in] -> 'n' ->> 0 = 4 OR unixepoch([on]) > 0") == ["a", "b"]


@pytest.mark.parametrize("where", ["yaer = 1", '"yaer" IS NULL', "ok OR lower(`yaer`)"])
def test_an_unknown_key_is_named(collection, where):
    with pytest.raises(ValueError, match=r"yaer.*a key that no document has had"):
        collection.search(TOKEN, where=where)


@pytest.mark.parametrize(
    ("where", "parameters", "words"),
    [
        ("year = ?", [], "takes 1 value, but was given 0"),
        ("year = 1", [1], "takes 0 values, but was given 1"),
        (None, [1], "no condition"),
        ("name = ?", "Ada", "must be a list"),
        ("year = ?", [math.nan], "JSON"),
        ("year = ?", [2**63], "64 bits"),
        ("year = ?", [b"1"], "bytes"),
        ("year = 1\0 OR 1", [], "NUL"),
        ("1" + " " * 131072, [], "at most 131072"),
        ("year IN (?)", [1] * 32001, "at most 32000"),
        ("name LIKE ?", ["%" * 1001], "at most 1000 bytes"),
        ("? LIKE ?", ["a" * 2_000_000, "%" + "a" * 998 + "b"], "too long for so long a pattern"),
        ("name = ?", ["a" * (8 * 2**20 + 1)], "more than 8388608 bytes"),
        (" OR ".join(f"name = ?1 || {i}" for i in range(900)), ["a" * 10**6], "more than"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_wrong_values_and_the_limits_are_refused(collection, where, parameters, words):
    with pytest.raises(ValueError, match=words):
        collection.ids(where, parameters)


def test_what_is_just_within_the_limits_works(tmp_path):
    longest = {"text": "a" * (2**20 - len('{"text":"b"}')) + "b"}
    collection = collection_of(tmp_path, {"a": longest, "b": {"text": 31999}})
    assert collection.ids("text LIKE ? OR text || text = ''", ["%b"]) == ["a"]
    assert collection.ids(f"text IN ({', '.join('?' * 32000)})", range(32000)) == ["b"]
    assert collection.ids("text = 31999".ljust(131072)) == ["b"]


def test_a_condition_has_a_time_limit_and_can_be_cancelled(tmp_path):
    """The progress function stands in for slow work, so that the test takes no CPU time."""
    collection = collection_of(tmp_path, {id: {"text": "a" * 100} for id in "ab"})

    def when_filtering(action):
        return lambda progress: progress.stage == "filtering" and action()

    slow = when_filtering(lambda: time.sleep(5.01))
    with pytest.raises(ValueError, match="time limit"):
        collection.search(TOKEN, where="text LIKE 'a%'", progress=slow)
    with pytest.raises(ZeroDivisionError):
        collection.search(TOKEN, where="text LIKE 'a%'", progress=when_filtering(lambda: 1 / 0))
    assert collection.ids("text LIKE 'a%'") == ["a", "b"]


def test_values_come_back_and_are_compared_exactly(rng, tmp_path):
    floats = [value for value in rng.integers(0, 2**63, 30).view("f8").tolist() if value < math.inf]
    values = [2**63 - 1, 2**63 - 2, -(2**63), 2**53 + 1, float(2**53), 0.1, math.nextafter(0.1, 1)]
    values += [5e-324, -0.0, *floats, "", "a", "a\0", "a\0b", "é", "e\u0301", "😀", '"\\\n', "1"]
    values += [True, [], {}, [1.0, [None, {"é": "\0"}]], {"b": 1, "a": 2}, "x" * 300]
    metadata = {id: {"value": value, "list": [value]} for id, value in enumerate(values)}
    collection = collection_of(tmp_path, metadata)
    for changes in {}, {"other": None}:
        collection.update_metadata(metadata.keys(), [changes] * len(values))
        expected = [each | changes for each in metadata.values()]
        assert json.dumps(collection.metadata(metadata.keys())) == json.dumps(expected)
        for id, value in enumerate(values):
            assert collection.ids("value = ?", [value]) == [id]


def test_any_key_can_be_named(tmp_path):
    keys = ["", " ", "two words", 'a"b', "it's", "a`b", "[x]", "q?", "q?1", "q?2", "é", "É", "--"]
    keys += ["select", "rowid", "number", "c1", "id", "#", "##", "%s", "a.b", "); DROP TABLE keys"]
    collection = collection_of(tmp_path, {key: {key: 1} for key in keys})
    conditions = ['"{}" = ?'.format(key.replace('"', '""')) for key in keys]
    for key, where in zip(keys, conditions, strict=True):
        assert collection.ids(where, [1]) == [key]
    assert collection.ids(" OR ".join(conditions), [1] * len(keys)) == keys


def test_keys_that_differ_in_case_must_be_spelt_exactly(tmp_path):
    collection = collection_of(tmp_path, {key: {key: 1} for key in ("id", "ID", "valid")})
    assert collection.ids("id = 1") == ["id"]
    assert collection.ids("ID = 1 OR valid") == ["ID", "valid"]
    for where in "Id = 1", "Id = 1 OR valid", "id = ID":
        with pytest.raises(ValueError, match="differ only in case"):
            collection.ids(where)


def test_a_narrow_condition_uses_the_keys_index(tmp_path):
    """SQLite reports progress every 1,000 instructions, and so only if it reads every row."""
    collection = collection_of(tmp_path, {id: {"n": id} for id in range(2000)})
    for where, reads_all in ("n = ?", False), ("n IN (?, -1)", False), ("n + 0 = ?", True):
        reports = []
        hits = collection.search(TOKEN, where=where, parameters=[7], progress=reports.append)
        assert hits == [(7, 1)]
        assert any(report.stage == "filtering" for report in reports) == reads_all
