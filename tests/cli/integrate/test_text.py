"""Tests `integrate` on tables of text, in the forms in which people save them."""

import json
import os
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from scipy import integrate

NAMED = "--x", "t", "--y", "y"
NUMBERED = "--x", "1", "--y", "2"


def run(checkmill, text, *options):
    data = text if isinstance(text, bytes) else text.encode()
    out, err = checkmill.run("integrate", checkmill.save("t.csv", data), "--json", *options)
    return json.loads(out), err


def refusal(checkmill, text, *options):
    data = text if isinstance(text, bytes) else text.encode()
    return checkmill.refuses("integrate", checkmill.save("t.csv", data), *options)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def write_table(rng, columns):
    """Returns a file that holds these columns and some others, in a form drawn at random."""
    delimiter, mark = pick(rng, ",", ", ", ";", "; ", "\t", " ", "   ", "|"), pick(rng, ".", ",")
    quoted = rng.random() < 0.2 or (mark == "," and "," in delimiter)
    spell = pick(rng, repr, "{:.17e}".format, lambda v: f"{v:+.17E}".replace("E", "D"))
    cells = {
        name: [spell(v).replace(".", mark) for v in values] for name, values in columns.items()
    }
    count = len(cells["t"])
    if rng.random() < 0.5:
        notes = ["ok", "café", "x7"] + ["a, b; c", 'say ""hi""', "two\nlines", ""] * quoted
        cells["note"] = [pick(rng, *notes) for _ in range(count)]
    if rng.random() < 0.3:
        cells["index"] = [str(i) for i in range(count)]
    names = list(rng.permutation(list(cells)))
    end = delimiter.strip() if rng.random() < 0.2 else ""

    def line(row):
        return delimiter.join(f'"{cell}"' if quoted else cell for cell in row) + end

    case = pick(rng, str, str.upper, str.title)
    lines = [line(row) for row in zip(*(cells[name] for name in names), strict=True)]
    for _ in range(rng.integers(3)):
        filler = pick(rng, "", "  ", "# checked", "% 5 V supply", delimiter * (len(names) - 1))
        lines.insert(rng.integers(len(lines) + 1), filler)
    above = pick(
        rng, [], ["Bench run 7"], ["Bench run 7", ""], ["# exported", "Rate: 1000 Hz", "By: me"]
    )
    text = pick(rng, "\n", "\r\n", "\r").join(
        [*above, line(map(case, names)), *lines] + [""] * rng.integers(3)
    )
    return text.encode(pick(rng, "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"))


@pytest.mark.parametrize("count", [2, 3, 10, 300])
def test_every_form_gives_the_bits_of_the_array(checkmill, rng, count):
    t, y = np.cumsum(rng.uniform(1, 2, count)), rng.standard_normal(count) * 1e3
    expected = checkmill.json(
        "integrate", checkmill.save("y.npy", y), "--x-file", checkmill.save("t.npy", t)
    )
    for _ in range(int(os.environ.get("CHECKMILL_TABLES", "60"))):
        text = write_table(rng, {"t": t.tolist(), "Stärke": y.tolist()})
        got, _ = run(checkmill, text, "--x", "t", "--y", "stärke")
        assert [name.lower() for name in got.pop("columns")] == ["stärke"]
        assert all("is an empty row between samples" in each for each in got["warnings"]), text
        assert got | {"warnings": []} == expected, text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0,0\n0.5,0.25\n1,1\n", NUMBERED),
        ("0,0 0,0\n0,5 0,25\n1,0 1,0\n", NUMBERED),
        ("t\t\ty\n0\t\t0\n0.5\t0.25\n1\t\t1\n", NUMBERED),
        ("0\t\t0\n0.5\t0.25\n1\t\t1\n", (*NUMBERED, "--delimiter", "space")),
        ("Run 7\n\n0 0\n0.5 0.25\n1 1\n", NUMBERED),
        ("Bench run 7,\n,\ntime,power\n0,0\n0.5,0.25\n1,1\n", NUMBERED),
        ("Channel 1,Channel 2\n0,0\n0.5,0.25\n1,1\n", NUMBERED),
        ("# t y\n0,0\n0.5,0.25\n1,1\n", NAMED),
        ("# made today\n## t,y\n0 0\n0.5 0.25\n1 1\n", NAMED),
        ("sep=;\nt;y\n0;0\n0,5;0,25\n1;1\n\x1a", NAMED),
        ("Rate,1000\nOperator,me\nt,y\n0,0\n0.5,0.25\n1,1\n", NAMED),
        ("t,y\n0,0 # start, at rest\n0.5,0.25\n1,1\n", NAMED),
        ("t y\n0 0 # start\n0.5 0.25\n1 1\n", NAMED),
        ("t y what\n0 0 at rest\n0.5 0.25\n1 1 full on now\n", NAMED),
        ('t,y,note\n0,0\n0.5,0.25,5" disk\n1,1\n', NAMED),
        ("t,other,y\n0,,0\n0.5,n/a,0.25\n1,3,1\n", NAMED),
        ("'t','y'\n'0','0'\n\xa00.5 ,0.25\xa0\n1,1\n", NAMED),
        ('"t" "y"\n"1" 0 0\n"2" 0.5 0.25\n"3" 1 1\n', NAMED),
        (",t,y\n0,0,0\n1,0.5,0.25\n2,1,1\n", NAMED),
        (
            "site      t    y\nNew York  0    0\nOslo      0.5  0.25\nRome      1    1\n",
            NAMED,
        ),
        ("t y\n2024-01-01 10:00:00 0\n2024-01-01 10:00:00.5 0.25\n2024-01-01 10:00:01 1\n", NAMED),
        ("t,y\n23:59:58,0\n23:59:58.5,0.25\n23:59:59,1\n", NAMED),
        ("Time (s) Power (W)\n0 0\n0.5 0.25\n1 1\n", ("--x", "time (s)", "--y", "Power (W)")),
        ("ВРЕМЯ,µA\n0,0\n0.5,0.25\n1,1\n", ("--x", "время", "--y", "\u03bca")),
        ("t,Y,y\n0,9,0\n0.5,9,0.25\n1,9,1\n", NAMED),
        ("t,400,500\n0,9,0\n0.5,9,0.25\n1,9,1\n", ("--x", "t", "--y", "500")),
        ("t,3,2\n0,0,9\n0.5,0.25,9\n1,1,9\n", ("--x", "t", "--y", "#2")),
        ("#\tt\ty\tz\n0\t0\t9\n0.5\t0.25\t9\n1\t1\t9\n", NAMED),
        ("# Columns: t y\n0 0\n0.5 0.25\n1 1\n", NAMED),
        ('"id"\t"t"\t"y"\n"1"\t"a"\t0\t0\n"2"\t"b"\t0.5\t0.25\n"3"\t"c"\t1\t1\n', NAMED),
        (
            "at y z ok\n" + "".join(f"2024-01-01 10:00:00 {y} 9 y\n" for y in (0, 0.25, 1)),
            ("--y", "y", "--dx", 0.5),
        ),
        ('t,y,note\n0,0,ok\n0.5,0.25,"range; 10; V"\n1,1,"range; 10; V"\n', NUMBERED),
        ("t,y,flags\n0,0,3;4\n0.5,0.25,3;4\n1,1,3;4\n", NUMBERED),
        ("t\ty\tflags\n0\t0\t3|4\n0.5\t0.25\t3|4\n1\t1\t3|4\n", NUMBERED),
        ("1/1/24,OFF,0,OFF\n1/2/24,2,0.25,1\n1/3/24,1,1,1\n", ("--y", 3, "--dx", 0.5)),
        ("#-----\nt,y\n#=====\n0,0\n#0.2,0.1\n0.5,0.25\n#next\n1,1\n#####\n", NAMED),
        ("Run 7, morning\n\ny\n0,0\n0,25\n1,0\n", ("--y", "y", "--dx", 0.5)),
        ("Operator: me\nRate: 2 Hz\n\n0\n0.25\n1\n", ("--dx", 0.5)),
        ("Bench run 7\nid t y\na 0 0\nb 0.5 0.25\nc 1 1\n", ("--x", 2, "--y", 3)),
        ("########\n# y\n########\n0\n0.25\n1\n", ("--dx", 0.5)),
        ("0\n0.25\n1", ("--dx", 0.5)),
        ("Bench run\n\npower;\n0;\n0,25;\n1;\n", ("--dx", 0.5)),
        ("y\n0,00\n0,25\n1,00\n", ("--dx", 0.5, "--y", "y")),
        ("0\n0,25\n1\n", ("--dx", 0.5)),
        ("0,000\n0,250\n1,000\n", ("--dx", 0.5, "--decimal", "comma")),
        ("t:y\n0:0\n0.5:0.25\n1:1\n", (*NAMED, "--delimiter", ":")),
        ("id,t,y\n#1,0,0\n#2,0.5,0.25\n#3,1,1\n", (*NAMED, "--comment", "none")),
        ("t,y\n0,0\n; paused\n0.5,0.25\n1,1\n", (*NAMED, "--comment", ";")),
        ("t,y\n7,7\n0,0\n0.5,0.25\n1,1\nEnd: 3 rows", (*NAMED, "--first-line=3", "--last-line=5")),
    ],
)
def test_ordinary_tables_are_read_without_a_word(checkmill, text, options):
    got, err = run(checkmill, text, *options)
    assert (got["value"], got["samples"], err) == (pytest.approx(1 / 3, rel=1e-15), 3, "")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("t,y\n(s),mV\n0,0\n0.5,0.25\n1,1\n", NAMED, "line 2 is taken as units"),
        ("t,y\ns,V\n0,0\n0.5,0.25\n1,1\n", NUMBERED, "line 2 is taken as units"),
        ("5,6\n7,8\nt,y\n0,0\n0.5,0.25\n1,1\n", NAMED, "line 1 has numbers"),
        ("Bench run\npower\n0\n0.25\n1\n", ("--dx", 0.5), "line 1 is taken as a title"),
        ("0\n1.125\n1\n", ("--dx", 2 / 11), "'1.125' is taken as a fraction"),
        ("t   y\n--- ---\n0 0\n0.5 0.25\n1 1\n", NAMED, "line 2 is taken as units or an underline"),
        ("0,0.0\nRate,0.25\n2,1.0\n", ("--y", 2, "--dx", 0.5), "line 2 is taken as data"),
        ("0,1\n0.5,0.0\n1.0,1.0\n", NUMBERED, "may number the columns"),
        ("#1,5\nb,0\nc,0.25\nd,1\n", ("--y", 2, "--dx", 0.5), "line 1 has numbers"),
        ("t,y\noops,oops\n0,0\n0.5,0.25\n1,1\n", NAMED, "line 2 is taken as units"),
        ("3\n0,0\n0.5,0.25\n1,1\n", NUMBERED, "line 1 has numbers"),
        ("t,y\n0,0\n0.5,0.25\n1,1\nTotal,3\n", ("--y", "y", "--dx", 0.5), "line 5 might be data"),
        ("power\n0,00\n0,25\n1,00\n", ("--dx", 0.5), "is taken as one number"),
        ("Rate,1000\n0,0\n1,0.25\n2,1\n", ("--y", 2, "--dx", 0.5), "line 1 has numbers"),
        ("t,400\n0,0\n1,0.25\n2,1\n", ("--y", 2, "--dx", 0.5), "line 1 has numbers"),
        ("Key,Value\nRate,9\n\n0,0\n1,0.25\n2,1\n", ("--y", 2, "--dx", 0.5), "line 2 has numbers"),
        ("t,y\nRate,9\n0,0\n0.5,0.25\n1,1\n", NAMED, "line 2 has numbers"),
        ("t,y\nblank,0\n1,0.25\n2,1\n", ("--y", "y", "--dx", 0.5), "line 2 is taken as data"),
        ("t,y\nblank,0\n1,0.25\n2,1\n", ("--y", 2, "--dx", 0.5), "line 2 is taken as data"),
    ],
)
def test_a_judgement_is_told(checkmill, text, options, words):
    got, err = run(checkmill, text, *options)
    assert got["value"] == pytest.approx(1 / 3, rel=1e-15)
    assert words in err


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("1,234\n2,345\n3,456\n", (), "--decimal"),
        ("1,5\n2,5\n3,5\n", ("--y", 1), "--delimiter"),
        ("y\n1,234\n2,345\n", ("--y", "y"), "--decimal"),
        ("t;y\n0;1,234\n1;2,345\n", NAMED, "--decimal"),
        ("t;y\n0;950\n1;1.234\n", NAMED, "--decimal"),
        ('t,y\n0,"1,234"\n1,"950"\n', NAMED, "--decimal"),
        ("t\ty\n0.5\t0.5\n1\t1,234\n", NAMED, "line 3"),
        ("t;y\n0;0,5\n1;0.25\n", NAMED, "line 3"),
        ("t,y\n0,1,5\n1,2,5\n", NUMBERED, "line 2 has 3 cells, but the header on line 1 has 2"),
        ("t,y\n0,1\n1,2,5\n2,3\n", NAMED, "line 3"),
        ("t,y,\n0,1,\n1,2,5\n2,3,\n", NAMED, "line 3"),
        ("t,a,y,note\n0,1,2,x\n1,2,x\n2,1,2,x\n", ("--y", "a"), "line 3"),
        ("t a y\n0 1 2\n1   2\n2 1 2\n", ("--y", "a"), "line 3"),
        ("t,y\n0,1\n1,\n2,3\n", NAMED, "line 3, column 2: '' is empty"),
        ("t,y\n0,1\n1,2\n2", NAMED, "line 4"),
        ("t,y\n0,1\n#N/A,2\n2,3\n", NAMED, "line 3"),
        ("1\n#DIV/0!\n3\n", (), "line 2"),
        ("t,y\n0,oops\n1,2\n2,3\n", NAMED, "line 2"),
        ("t,y\nn/a,n/a\n1,2\n2,3\n", NUMBERED, "line 2"),
        ("y\noops\n2\n3\n", (), "line 2"),
        ("Power (W)\nabout 1\n2\n3\n", (), "line 2"),
        ("t\ty\n0\t950\n1\t1.250\n", NAMED, "--decimal"),
        ("t\ty\tg\n1\t0\t10\ta\n2\t1\t20\tb\n", NAMED, "header on line 1 has 3"),
        ("   t   y  g\n0  0  10  a\n1  1  20  b\n", NAMED, "header on line 1 has 3"),
        ("Sample t y z ok\n0 10 100 ok\n1 20 200 ok\n", NAMED, "header on line 1 has 5"),
        ("t,y,w,ok\n0,1,5,7,ok\n1,2,5,7,ok\n", NAMED, "header on line 1 has 4"),
        ("d,v\n1/1/24,NA\n1/2/24,ERR\n1/4/24,20\n1/5/24,20\n", ("--y", 2), "line 2"),
        ("d,v,w\n1/1/24,1,NA\nd,v,w\n1/3/24,10,1\n1/4/24,20,1\n", ("--y", 2), "line 3"),
        ("1/1/2024,ERR\n1/2/2024,1\n1/3/2024,2\n", ("--y", 2), "line 1"),
        ("Gain = 2.5\na 0 4\nb 1 2\n", ("--y", 3), "line 1 could be data"),
        ("A,\nB,1\nC,2\n", ("--y", 2), "line 1"),
        ("New York 1 2\nParis 2 3\nRome 3 4\nOslo 4 5\n", ("--y", 2), "line 1"),
        ("Voltage\nNA\nOFF\n1\n2\n", (), "line 2"),
        ("<0.01\n1\n2\n", (), "line 1"),
        ("12.5 mV\n1\n2\n", (), "line 1"),
        ("id,v\nA,<LOD\nB,1\nC,2\n", ("--y", 2), "line 2"),
        ("id,y\nA,(1.5)\nB,1\nC,2\n", ("--y", "y"), "line 2"),
        ("-1.0,NA\r\r\n0,2\r\r\n1,3\r\r\n", ("--y", 2), "line 1"),
        ("  1.0 ****\n\n  2.0 2\n\n  3.0 3\n", ("--y", 2), "line 1"),
        ("v\n1\n########\n3\n", (), "line 3"),
        ("t y\n0 1\n######## 5\n2 3\n", NAMED, "line 3"),
        ("t;y\n0;1\n#¡VALOR!;5\n2;1\n", NAMED, "line 3"),
        ("t,v\n0,10\n1,20\n", ("--y", "t,v"), "no column"),
        ("1,5\n2,5\n3,5\n4", (), "--delimiter"),
        ("t,y,note\n0,900,\n1,1,200,\n2,950,\n3,950,\n", NAMED, "line 3"),
        ("t\ta\tb\n0\t10\n1\t\t200\n2\t30\n3\t30\n", ("--y", 2), "line 3"),
        ("t,y\n0,1\n", (*NAMED, "--first-line", 30), "no line 30"),
        ("0\t10\n1\t\t200\n2\t30\n", NUMBERED, "--delimiter tab"),
        ("n/a\n2\n3\n", (), "line 1"),
        ("1.2.3\n2\n3\n", (), "line 1"),
        ("0,oops\n1,2\n2,3\n", NUMBERED, "line 1"),
        ("t,y\n0\n1,2.5\n2,3.5\n", NUMBERED, "line 2"),
        (",0,1\n0,1.5,2\n1,2.5,3\n", ("--y", 2), "--first-line"),
        ("t,y\n0,1\n1,2\nt,y\n2,3\n", NAMED, "line 4"),
        ("t,y\n0,1\n1,2\nTotal,3\n2,4\n", ("--y", "y"), "--last-line 3"),
        ("id,y\na,1\n#2,2\nb,3\n", ("--y", "y"), "--comment"),
        ('t,y,n\n0,1,"a\n1,2,b\n2,3,c\n', NAMED, "line 2: a quote"),
        ('t,y,n\n0,1,a\n1,2,"\n2,3,"\n3,4,b\n', NAMED, "line 3: a quote"),
        ('t,y,n\r\n0,1,"a\r\nb"\r\n\r\n1,x,c\r\n', NAMED, "line 5"),
        ("y\n1\n2\0\0\x005\n" + "3\n" * 99, (), "line 3"),
        ("t,y\n1,1\n3,3\n# \n2,2\n", NAMED, "line 5 is where x repeats or turns back"),
        ("t,y\n01/02/2024,1\n02/02/2024,2\n", NAMED, "--time-format"),
        ("t,y\n2024-01-01T00:00Z,1\n2024-01-01T01:00,2\n", NAMED, "line 3"),
        ("t,y\n0,1\n1,2\n", (), "1 't', 2 'y'"),
        ("t,y\n0,1\n1,2\n", ("--x", "t"), "--y"),
        ("t,y\n0,1\n1,2\n", ("--y", "z"), "1 't', 2 'y'"),
        ("t,y,y\n0,1,2\n", NAMED, "2 columns are named"),
        ("t,Ab,aB\n0,1,2\n", ("--y", "ab"), "2 columns are named"),
        ("t,3,2\n0,1,2\n1,2,3\n", ("--x", "t", "--y", 2), "both the number"),
        ("t,\x1b[2Jy\n0,1\n", (), "\\x1b[2Jy"),
        ("t,y\n", NAMED, "no samples"),
        ("", (), "no samples"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(checkmill, text, options, words):
    assert words in refusal(checkmill, text, *options)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (("1,234.5", "2,000", "999.5"), ()),
        (("1.234,5", "2.000", "999,5"), ()),
        (("1\xa0234,5", "2\u202f000", "999,5"), ()),
        (("1 234,5", "2 000", "999,5"), ()),
        (("1,117", "2,000", "1,117"), ("--decimal", "point")),
    ],
)
def test_thousands_are_read_when_there_is_no_doubt(checkmill, cells, options):
    text = "t;y\n" + "".join(f"{t};{y}\n" for t, y in enumerate(cells))
    assert run(checkmill, text, *NAMED, "--rule=trapezoid", *options)[0]["value"] == 3117


def test_times_and_large_integers_lose_no_digit(checkmill, rng):
    micros, y = np.cumsum(rng.integers(10, 20, 50)), rng.random(50)
    start = datetime(2024, 2, 29, 23, 59, 59, 999_900, UTC)
    zones = [timezone(timedelta(minutes=int(m))) for m in rng.integers(-700, 700, 50)]
    times = [
        (start + timedelta(microseconds=int(m))).astimezone(zone).isoformat()
        for m, zone in zip(micros, zones, strict=True)
    ]
    for x, scale in ((times, 1e-6), (micros + 1_700_000_000_000_000_000, 1)):
        text = "t,y\n" + "".join(f"{a},{b!r}\n" for a, b in zip(x, y.tolist(), strict=True))
        expected = integrate.simpson(y, x=micros * scale)
        assert run(checkmill, text, *NAMED)[0]["value"] == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_table_is_streamed_with_its_lines_counted(checkmill, rng, encoding):
    y = rng.standard_normal((60_001, 2))
    y[55_000, 1] = np.inf
    rows = [f'{a!r};"😀;\r\n";{b!r}\r\n' for a, b in y.tolist()]
    options = "--y", "a", "--y", "b"
    text = "a;note;b\r\n" + "".join(rows)
    expected = checkmill.json("integrate", checkmill.save("y.npy", y), "--axis", 0)
    got, err = run(checkmill, text.encode(encoding), *options)
    assert "line 110002" in got.pop("warnings")[0]
    assert "[55000, 1]" in expected.pop("warnings")[0]
    assert got == expected | {"columns": ["a", "b"]}
    assert "line 110002 is the first that is NaN or infinite" in err
    checkmill.run("integrate", "-", *options, "--cumulative", "r.npy", feed=text.encode(encoding))
    assert checkmill.load("r.npy").shape == y.shape
    for late in ("1,5;x;2", "1,234;x;2", "1,x,2", "1;x;2;3"):
        assert "line 120004" in refusal(checkmill, (text + late).encode(encoding), *options)


def test_rows_can_be_chosen_far_down(checkmill):
    text = "t,y\n" + "".join(f"{i},1\n" for i in range(300_000))
    for first in (100_000, 140_000, 250_000):
        got, _ = run(checkmill, text, *NAMED, "--first-line", first, "--last-line", 290_000)
        assert got["value"] == 290_000 - first


@pytest.mark.parametrize("start", [b"", b"1\n2\n", b"1\n" * 600_000, b'y\n1\n"\n'], ids=len)
def test_an_endless_line_is_refused_quickly(checkmill, start):
    with checkmill.start("integrate", "-", "--quiet", bufsize=0) as process:
        with pytest.raises(BrokenPipeError):
            process.stdin.writelines([start] + [b"1" * 2**16] * 48)
        assert process.wait(60) == 2
        assert (b"quote" if b'"' in start else b"limit of 1 MiB") in process.stderr.read()


@pytest.mark.parametrize("delimiter", ",;\t |")
def test_the_limit_on_columns_is_named(checkmill, delimiter):
    def table(columns, above=""):
        return checkmill.save(
            "t.csv", (above + (delimiter.join("1" * columns) + "\n") * 3).encode()
        )

    assert checkmill.json("integrate", table(65_536), "--y", 65_536)["value"] == 2
    assert "line 3: it has more than the limit of 65536" in checkmill.refuses(
        "integrate", table(65_537), "--y", 2
    )
    for options in (), ("--delimiter", delimiter):
        assert "65536" in checkmill.refuses("integrate", table(65_537, "rate 1000\n"), *options)
