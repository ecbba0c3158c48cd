"""Tests the command's gaps, limits and baseline, and the files that show its work."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest

XY = "--x", "x", "--y", "y"
PEAK = b"x,y\n0,1\n1,2\n2,7\n3,4\n4,5\n"
SVG = "{http://www.w3.org/2000/svg}"


def test_decimal_steps_are_not_taken_for_gaps_or_for_beyond_the_end(checkmill):
    table = "x,y\n" + "".join(f"{i / 10},1\n" for i in range(100))
    got = checkmill.json("integrate", "-", *XY, "--max-gap", 0.1, feed=table.encode())
    assert (got["value"], got["omitted"]) == (pytest.approx(9.9), 0)
    got = checkmill.json("integrate", "-", "--dx", 0.7, "--to", 2.1, feed=b"1\n1\n1\n1\n")
    assert got["value"] == pytest.approx(2.1)


def test_limits_on_nanosecond_timestamps_are_exact(checkmill):
    start = 1_700_000_000_000_000_001
    table = "x,y\n" + "".join(f"{start + 10 * i},2\n" for i in range(5))
    limits = "--from", start + 3, "--to", start + 40, "--cumulative-csv", "r.csv"
    assert checkmill.json("integrate", "-", *XY, *limits, feed=table.encode())["value"] == 74
    assert f"\n{start + 10},14\n" in (checkmill.folder / "r.csv").read_text()


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (PEAK, ("--to", 4.5), "the limit 4.5 is outside the data, whose x runs from 0 to 4"),
        (PEAK, ("--from", -1, "--plot", "p.svg", "--cumulative-csv", "r.csv"), "outside the data"),
        (PEAK, ("--from", 3, "--to", 1), "swap --from and --to"),
        (b"x,y\n2,1\n1,1\n0,1\n", ("--from", 0.5, "--to", 1.5), "swap --from and --to"),
        (PEAK, ("--from", "1,5"), "give a number"),
        (PEAK, ("--max-gap", -1), "above 0"),
        (PEAK, ("--time-unit", "h"), "--time-format %s"),
        (PEAK, ("--rule", "simpson13", "--to", 2), "does not allow limits"),
        (PEAK, ("--plot", "t.csv"), "t.csv"),
        (PEAK, ("--plot", "a", "--cumulative-csv", "a"), "both outputs"),
        (b"x,y\n0,1\n2,1\n1,1\n", ("--rule", "left", "--to", 1), "line 4 is where x turns back"),
        (b"x,y\n0,1\n1,>100\n2,1\n", ("--missing", "omit"), "line 3"),
        (b"x,y\n0,1\n,1\n2,1\n", ("--missing", "omit"), "line 3"),
    ],
)
def test_a_job_that_has_no_answer_is_refused(checkmill, text, options, words):
    assert words in checkmill.refuses("integrate", checkmill.save("t.csv", text), *XY, *options)


@pytest.mark.parametrize("options", [(), ("--from", 1), ("--cumulative", "r.npy")])
def test_a_value_that_is_far_out_needs_a_rule(checkmill, options):
    table = checkmill.save("t.csv", b"x,y\n0,0\n1,0\n2,0\n2.001,10\n3,10\n")
    message = checkmill.refuses("integrate", table, *XY, *options)
    chosen = checkmill.json("integrate", table, *XY, *options, "--rule", "simpson")
    for said in message, chosen["warnings"][0]:
        assert f"Simpson's rule gives {chosen['value']:.10g} and the trapezoid rule 9.995" in said
    assert "--rule" in message
    smooth = checkmill.save("s.csv", b"x,y\n0,0\n1,1\n2,2\n2.001,2.001\n3,3\n")
    assert "negative weight" in checkmill.json("integrate", smooth, *XY)["warnings"][0]


@pytest.mark.parametrize("shape", [(40_001,), (40_001, 2), (2, 40_001)])
def test_arrays_that_are_far_out_need_a_rule_too(checkmill, shape):
    x, y, axis = np.arange(40_001.0), np.zeros(shape), int(np.argmax(shape))
    x[39_001] -= 0.999
    np.moveaxis(y, axis, -1).reshape(-1, 40_001)[-1, 39_001] = 2
    job = checkmill.save("y.npy", y), "--x-file", checkmill.save("x.npy", x), "--axis", axis
    assert "and the trapezoid rule 2, so choose" in checkmill.refuses("integrate", *job)


def test_a_gap_is_warned_of_unless_it_is_dealt_with(checkmill):
    def warnings(x, *options):
        table = "x,y\n" + "".join(f"{each},1\n" for each in x)
        job = "integrate", "-", *XY, "--rule", "trapezoid", *options
        return checkmill.json(*job, feed=table.encode())["warnings"]

    outages = 0, 1, 101, 102, 302, 303
    assert "a gap of 200, where the usual step is 1, ends at line 6" in warnings(outages)[0]
    assert warnings(outages, "--max-gap", 5) == warnings(outages, "--from", 302) == []
    late = [i + 50 * (i > 9000) for i in range(10_000)]
    assert "a gap of 51, where the usual step is 1, ends at line 9003" in warnings(late)[0]
    assert (
        "a gap of 142, where the usual step is 1, ends at line 10"
        in warnings([*range(7), 18, 160, 161])[0]
    )
    assert warnings([10**i for i in range(8)]) == []


def test_an_empty_row_keeps_its_place_if_samples_may_be_missing(checkmill):
    def result(text, missing):
        got = checkmill.json("integrate", "-", "--missing", missing, feed=text)
        return got["value"], got["samples"], got["omitted"]

    assert result(b'W\n2\n2\n""\n\n2\n2\n\n', "omit") == (4, 6, 3)
    assert result(b"W\n2\n2\n\n2\n", "bridge") == (6, 4, 0)
    assert result(b"W\r\r\n2\r\r\n2\r\r\n", "bridge") == (2, 2, 0)


def test_names_stay_text_in_a_spreadsheet_and_in_the_picture(checkmill):
    names = ["=1+1", '<b a="1">&amp;', "@x,y", "\ufffe\x07]]>"]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in ["-t", *names])
    table = checkmill.save("t.csv", f"{header}\n0,1,1,1,1\n2,1,1,1,1\n".encode())
    outputs = "--cumulative-csv", "r.csv", "--plot", "p.svg"
    checkmill.run("integrate", table, "--x", 1, "--y", "all", *outputs)
    rows = list(csv.reader((checkmill.folder / "r.csv").read_text().splitlines()))
    assert rows[0] == ["'-t", "'=1+1", names[1], "'@x,y", "\ufffe ]]>"]
    assert rows[1:] == [["0"] * 5, ["2"] * 5]
    picture = ElementTree.parse(checkmill.folder / "p.svg")
    assert [each.text for each in picture.iter(f"{SVG}tspan")] == [*names[:3], " ]]>"]


def test_a_large_plot_is_small_and_keeps_a_lone_peak(checkmill):
    y = np.zeros(1_000_001, np.float32)
    y[250_001], y[500_000:600_000] = 1, np.nan
    options = "--missing", "omit", "--to", 900_000, "--baseline", "linear", "--plot", "p.svg"
    checkmill.run("integrate", checkmill.save("y.f32", y.tobytes()), *options)
    assert (checkmill.folder / "p.svg").stat().st_size < 100_000
    shapes = {}
    for each in ElementTree.parse(checkmill.folder / "p.svg").iter():
        shapes.setdefault(each.get("class"), []).append(each)
    frame = shapes["tick"][-1]

    def share(x):
        return round((int(x) - int(frame.get("x"))) / int(frame.get("width")), 2)

    steps = shapes["samples"][0].get("d").replace("M", "L").replace("h0", "").split("L")[1:]
    assert share(min((step.split() for step in steps), key=lambda p: int(p[1]))[0]) == 0.25
    assert sorted(share(each.get("x")) for each in shapes["omitted"]) == [0.5, 0.9]
    assert len(shapes["baseline"]) == len(shapes["area"]) == 1


def test_limits_and_gaps_suit_the_type_of_x(checkmill):
    def value(x, *options):
        files = checkmill.save("y.npy", np.ones(len(x))), "--x-file", checkmill.save("x.npy", x)
        return checkmill.json("integrate", *files, "--rule", "trapezoid", *options)["value"]

    first = 1_700_000_000_000_000_077
    assert value(first + np.arange(5), "--from", first + 1, "--to", first + 3) == 2
    tenths = np.arange(8, dtype=np.float32) / 10
    assert value(tenths, "--max-gap", 0.1, "--to", 0.7) == pytest.approx(0.7)


def test_a_baseline_does_not_hide_a_value_that_is_far_out(checkmill):
    table = checkmill.save("t.csv", b"x,y\n0,1000\n0.1,1010\n2,1000\n3,1000\n4,1000\n")
    assert "--rule" in checkmill.refuses("integrate", table, *XY, "--baseline", "linear")
