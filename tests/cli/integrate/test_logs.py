"""Tests `integrate` on the kinds of file that instruments and loggers write."""

import gzip
import io
import json
import os
import pty
import re
import wave
from datetime import datetime, timedelta

import pytest

NAMED = "--x", "t", "--y", "y"
NUMBERED = "--x", 1, "--y", 2
ROWS = (0, 1.5), (1, 2.5), (2, 5.5), (3, 10.5), (4, 17.5)  # 1.5 + t^2
VALUE = pytest.approx(6 + 64 / 3, rel=1e-14)


def rows(form, times=1):
    return "".join(form.format(*row) + "\n" for row in ROWS) * times


def result(checkmill, text, *options):
    return checkmill.json("integrate", checkmill.save("t.txt", text.encode()), *options)


def refusal(checkmill, text, *options):
    data = text if isinstance(text, bytes) else text.encode()
    out, err = checkmill.run("integrate", checkmill.save("t.txt", data), *options, status=2)
    assert out == ""
    return err.splitlines()[-1]


SETTINGS = "".join(f"Setting {i},{i}.5\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        ('@ title "a"\n@KIND xy\n@ box 0.2, 0.9\n@ size 3\n' + rows("  {}  {}"), NUMBERED, None),
        (rows("{}\t(({} 0 1) (2 3 4))"), NUMBERED, None),
        (rows("{} ( {} 0 )"), NUMBERED, None),
        (rows("[{}, {}],"), NUMBERED, None),
        (rows("({}, {})"), NUMBERED, None),
        (rows("[{}] [{}]"), NUMBERED, None),
        (rows("({}) ({})"), NUMBERED, "brackets"),
        ("t,y\n" + rows("{},{}\0") + "\0" * 600, NAMED, None),
        ("t y\n" + rows("\0\0{} {} \0"), NAMED, None),
        (">>>Start<<<\n" + rows("{};{}") + ">>>Stop<<<\n", NUMBERED, None),
        ("t,y\n" + rows("{},{}") + "\nEnd of log\nOperator: me\n", NAMED, None),
        ("t,y\n" + rows("{},{}") + "\n[Settings]\n" + SETTINGS, NAMED, None),
        ("t,y\n" + rows("{},{}") + "Rows,5\n", ("--y", "y"), "line 7 might be data"),
        ("t y\n" + rows("{} {}") + "Loop time of 0.5 on 1 core\n", NAMED, None),
        ("t,y\n" + rows("{},{}") + "5 rows were saved\n", NAMED, "line 7 might be data"),
        (rows("{1}") + "END\n", (), "line 6 might be data"),
        (SETTINGS + "t,y\n" + rows("{},{}"), NUMBERED, None),
        (SETTINGS + rows("{},{}"), NUMBERED, "line 40 has numbers"),
        (SETTINGS + "\n" + rows("{1}"), ("--dx", 1), None),
        (SETTINGS + rows("{},{},7"), NUMBERED, "line 40 has several cells"),
        ("id,7,x,1\nt,y,z\nStamp,Lux,Mode\n,Mean,Last\n" + rows("{},{},0"), NAMED, "line 3"),
        ("t,y\n-,-\n" + rows("{},{}"), NUMBERED, "line 2 is taken as units"),
        ("Rate,Count\n1000,5\nt,y\n" + rows("{},{}"), NUMBERED, "line 2 has numbers"),
        ("t,y\n" + rows("{},{}") + "\nLow,High\n1.5,17.5\n", NAMED, "line 8 might be data"),
        ("id,1/22/20,1/23/20\n" + rows("a,{},{}"), ("--x", "1/22/20", "--y", "1/23/20"), None),
        ("t,y\nRange,10\nOffset,0\n" + rows("{},{}"), NAMED, "line 2"),
        ("t,y,Start,Step,\nIndex,Volt,-1e-3,5e-6\n" + rows("{},{},"), NAMED, "line 2"),
        ("Scan\n1.0\n2.0\n3.0\n4.0\n5.0\n6.0\n#DATA\n" + rows("{}\t{}"), NUMBERED, "line 2"),
        (
            "Name\tA\tB\nStep\t0.5\t0.5\n**End**\nX\ty\tz\n" + rows("\t{1}\t0"),
            ("--y", 2, "--dx", 1),
            None,
        ),
        ("Length,5,,0,1.5\nStep,1,,1,2.5\n" + rows(",,,{},{}")[18:], ("--x", 4, "--y", 5), None),
        (SETTINGS + "\nid;y;t\n" + rows("probe;{1};{0}"), NAMED, None),
        ("Rate,1000\n" + rows("{1}"), (), "give --dx"),
        ("# step 0.5 s\n" + rows("{1}"), (), "give --dx"),
        ("t,y\n0,1.5\n1,2.5\n\n2,5.5\n3,10.5\n4,17.5\n\n", NAMED, "line 4 is an empty row"),
    ],
)
def test_the_table_is_found_among_other_text(checkmill, text, options, warning):
    got = result(checkmill, text, *options)
    assert (got["value"], got["samples"]) == (VALUE, 5)
    assert any(warning in each for each in got["warnings"]) if warning else not got["warnings"]


def test_a_first_row_of_zero_may_be_the_header_of_pandas(checkmill):
    assert "pandas" in result(checkmill, "0\n" + rows("{1}"))["warnings"][0]


@pytest.mark.parametrize(
    ("text", "options", "first", "second"),
    [
        (("t,y\n" + rows("{},{}")) * 2, NAMED, (2, 6), (8, 12)),
        (rows("{} {}") + "\nSecond sweep\n" + rows("{} {}", 3), NUMBERED, (1, 5), (8, 22)),
        (rows("{},{}") + "Peaks\n" + rows("{},{},1,2"), NUMBERED, (1, 5), (7, 11)),
        ("t,y\n" + rows("{},{}") + "restarted\n9,9\n", NAMED, (2, 6), (8, 8)),
    ],
)
def test_two_runs_are_refused_with_the_lines_of_each(checkmill, text, options, first, second):
    message = refusal(checkmill, text, *options)
    for start, end in first, second:
        assert f"--first-line {start} --last-line {end}" in message
    chosen = "--first-line", first[0], "--last-line", first[1]
    assert result(checkmill, text, *options, *chosen)["value"] == VALUE


def test_every_column_of_numbers_is_named(checkmill):
    text = "day,t,a,note,,late\n" + "".join(
        f"2024-01-0{t + 1},{t},{y},ok,1,{2 if t < 2 else ''}\n" for t, y in ROWS
    )
    got = result(checkmill, text, "--x", "t", "--y", "all", "--missing", "omit")
    assert (got["columns"], got["value"]) == (["a", "5", "late"], [VALUE, 4, 2])
    assert (got["omitted"], got["span"]) == ([0, 0, 3], [0, 4])
    assert result(checkmill, rows("{},{}"), "--x", 1, "--y", "all")["value"] == [VALUE]
    assert result(checkmill, "t,all,b\n" + rows("{},{},0"), "--y", "all")["value"] == VALUE


TIMES = [datetime(2023, 12, 31, 11, 30) + timedelta(hours=7 * i) for i in range(5)]


def log_of(cells):
    return "t;y\n" + "".join(f"{cell};{y}\n" for cell, (_, y) in zip(cells, ROWS, strict=True))


@pytest.mark.parametrize(
    "form",
    [
        "%Y/%m/%d %H:%M",
        "%Y.%m.%d %H:%M:%S",
        "%Y-%-m-%-d %-H:%M:%S.%f",
        "%Y%m%dT%H%M%SZ",
        "%Y-%m-%d_%H:%M:%S CET",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%Y, %H:%M",
        "%-m/%-d/%Y %-I:%M:%S %p",
        "%m/%d/%y %I:%M %p",
        "%d-%b-%Y %H:%M:%S",
        "%d %B %Y %H:%M",
        "%b %d, %Y %I:%M:%S %p",
        "%a %b %e %H:%M:%S %Y",
        "%a, %d %b %Y %H:%M:%S +0100",
    ],
)
def test_a_date_that_reads_one_way_needs_no_format(checkmill, form):
    got = result(checkmill, log_of(t.strftime(form) for t in TIMES), *NAMED, "--time-unit", "h")
    assert got["value"] / 7 == VALUE
    assert (got["warnings"], "span" in got) == ([], False)


@pytest.mark.parametrize("form", ["%y%m%d %Hh%M", "%Y-%j %T.%f", "%d/%m/%y %I%p %M", "%Y%m%d%H%M"])
def test_any_other_date_is_read_by_its_format(checkmill, form):
    text = log_of(t.strftime(form) for t in TIMES)
    options = *NAMED, "--time-format", form, "--time-unit", "min"
    assert result(checkmill, text, *options)["value"] / 420 == VALUE
    limits = "--from", TIMES[1].strftime(form), "--to", TIMES[2].isoformat(), "--rule", "left"
    assert result(checkmill, text, *options, *limits)["value"] == 2.5 * 420


def test_durations_and_seconds_since_the_epoch_are_times(checkmill):
    of_pandas = [f"{7 * i // 24} days {7 * i % 24:02}:00:00" for i in range(5)]
    of_python = [timedelta(hours=7 * i) for i in range(5)]
    for cells in of_pandas, of_python:
        assert result(checkmill, log_of(cells), *NAMED, "--time-unit", "h")["value"] / 7 == VALUE
    epoch = log_of(1_700_000_000.5 + 86_400 * i for i in range(5))
    got = result(checkmill, epoch, *NAMED, "--time-format", "%s", "--time-unit", "d")
    assert got["value"] == VALUE


def test_a_date_may_have_a_column_of_its_own(checkmill):
    text = "day t y\n" + "".join(
        f"{t:%d.%m.%Y %H:%M:%S} {y}\n" for t, (_, y) in zip(TIMES, ROWS, strict=True)
    )
    assert result(checkmill, text, *NAMED, "--date", "day")["value"] / 25_200 == VALUE
    for rule in "simpson", "trapezoid":
        assert "line 4: the times of day" in refusal(checkmill, text, *NAMED, "--rule", rule)


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["01/02/2024 10:00", "01/02/2024 11:00"], (), "--time-format"),
        (["01/01/2024", "02/01/2024"], (), "line 3, column 1: '02/01/2024' is a date that can"),
        (["24/01/31", "24/02/01"], (), "--time-format"),
        (["13/01/2024", "01/14/2024"], (), "line 3"),
        (["10:30", "10:31"], (), "--time-format"),
        (["27.01. 0900", "28.01. 1000"], (), "--time-format"),
        (["2024-10-27 02:59:00 CEST", "2024-10-27 03:00:00 CET"], (), "line 3"),
        (["23:59:00", "00:01:00"], (), "--date"),
        (["18:00:00", "19:00:00", "08:00:00"], ("--rule", "left"), "--date"),
        (["00:01:00", "23:59:00", "23:58:00"], ("--rule", "left"), "--date"),
        (["28.02.2023", "29.02.2023"], ("--time-format", "%d.%m.%Y"), "line 3"),
        (["1", "2"], ("--time-format", "%Q"), "'%Q'"),
        (["1:00", "2:00"], ("--time-format", "%I:%M"), "%p"),
    ],
)
def test_a_time_in_doubt_is_refused(checkmill, cells, options, words):
    text = "t;y\n" + "".join(f"{cell};1\n" for cell in cells)
    assert words in refusal(checkmill, text, *NAMED, *options)


@pytest.mark.parametrize(
    ("cell", "formats"),
    [
        ("01/02/2024", ["%d/%m/%Y", "%m/%d/%Y"]),
        ("1.2.2024 9:30", ["%d.%m.%Y %H:%M", "%m.%d.%Y %H:%M"]),
        ("1-2-2024 9:30:00.5 PM", ["%d-%m-%Y %I:%M:%S.%f %p", "%m-%d-%Y %I:%M:%S.%f %p"]),
        ("24/01/31 09:30+01:00", ["%d/%m/%y %H:%M%z", "%y/%m/%d %H:%M%z"]),
        ("10-Jan-24", ["%d-%b-%y", "%y-%b-%d"]),
        ("10:30", ["%H:%M", "%M:%S"]),
        ("59:30.25", ["%M:%S.%f"]),
        ("2024:01:31 09:30:00", ["%Y:%m:%d %H:%M:%S"]),
        ("2024-123T09h30", ["%Y-%jT%Hh%M"]),
        ("2024-01-31-09-30-00", ["%Y-%m-%d-%H-%M-%S"]),
        ("2024年1月31日", ["%Y年%m月%d日"]),
        ("31. 1. 2024 9.30.00", ["%d. %m. %Y %H.%M.%S"]),
        ("31 janv. 2024", []),
    ],
)
def test_the_formats_that_are_offered_fit_the_cell(checkmill, cell, formats):
    text = f"t;y\n{cell};1\n"
    offer = refusal(checkmill, text, *NAMED).split("give --time-format")[1]
    assert re.findall("'(.*?)'", offer) == formats
    for form in formats:
        assert result(checkmill, text, *NAMED, "--time-format", form)["samples"] == 1


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_numbers_that_spell_dates_are_named(checkmill, form):
    text = log_of(t.strftime(form) for t in TIMES)
    assert f"--time-format '{form}'" in result(checkmill, text, *NAMED, *TRAPEZOID)["warnings"][0]
    counter = log_of(20240129 + i for i in range(5))
    assert result(checkmill, counter, *NAMED)["warnings"] == []


@pytest.mark.parametrize("form", ["%b %d %H%M", "%d %b %H%M"])
def test_a_time_without_a_colon_is_not_taken_for_a_year(checkmill, form):
    text = log_of(datetime(2024, 1, 27, 9 + hour).strftime(form) for hour in range(5))
    assert "--time-format" in refusal(checkmill, text, *NAMED)
    assert (
        result(checkmill, text, *NAMED, "--time-format", form, "--time-unit", "h")["value"] == VALUE
    )


def test_a_number_under_the_name_of_a_date_is_warned_of(checkmill):
    for name, first, is_date in ("Date", 240101, True), ("time", 45300.5, True), ("time", 7, False):
        text = name + log_of(first + i for i in range(5))[1:]
        got = result(checkmill, text, *NUMBERED)
        assert got["value"] == VALUE
        assert ["may be dates" in each for each in got["warnings"]] == [True] * is_date


@pytest.mark.parametrize("form", ["%-d. %-m. %Y", "%Y. %m. %d.", "%Y.%m.%d. %H:%M"])
def test_the_spaces_in_a_date_are_not_taken_for_the_delimiter(checkmill, form):
    text = log_of((TIMES[0] + timedelta(days=i)).strftime(form) for i in range(5)).replace(";", ",")
    assert result(checkmill, text, *NUMBERED, "--time-unit", "d")["value"] == VALUE


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"PK\3\4", "NPZ"),
        (b"PK\3\4", "XLSX"),
        (b"MATLAB 5.0 MAT-file", "MAT"),
        (b"##TITLE=a\n##JCAMP-DX=5\n", "JCAMP-DX"),
        (b"RIFF\0\0\0\0WAVE", "WAV"),
    ],
)
def test_a_container_is_never_taken_for_samples_in_silence(checkmill, start, name):
    data = (start + b"\n1 2\n3 4\n").ljust(64)
    assert name in refusal(checkmill, data, *NUMBERED)
    assert name in checkmill.json("integrate", "t.txt", "--dtype", "i16")["warnings"][0]


def test_gzip_is_read_whatever_it_holds(checkmill, rng):
    y = rng.random(50_001)
    expected = checkmill.json("integrate", checkmill.save("y.npy", y))["value"]
    text = "".join(f"{each!r}\n" for each in y.tolist()).encode()
    packed = gzip.compress(text[:1000], 1) + gzip.compress(text[1000:], 1) + bytes(100)
    files = {
        "y.csv.gz": packed,
        "y.npy.gz": gzip.compress((checkmill.folder / "y.npy").read_bytes(), 1),
        "y.f64.gz": gzip.compress(y.tobytes(), 1),
    }
    for name, data in files.items():
        assert checkmill.json("integrate", checkmill.save(name, data))["value"] == expected
    assert checkmill.json("integrate", "-", feed=packed)["value"] == expected
    assert "cut short" in refusal(checkmill, packed[:-104])
    assert "damaged" in refusal(checkmill, packed[:-106] + b"\1\2" + packed[-104:])


@pytest.mark.parametrize("width", [2, 3, 4])
def test_a_wav_gives_its_stored_values_at_its_own_step(checkmill, rng, width):
    samples = rng.integers(-(2 ** (8 * width - 1)), 2 ** (8 * width - 1), (40_001, 2)).astype("<i4")
    with wave.open(saved := io.BytesIO(), "wb") as sound:
        sound.setparams((2, width, 8192, 0, "NONE", ""))
        sound.writeframes(samples.view("u1").reshape(-1, 4)[:, :width].tobytes())
    data, plain = saved.getvalue(), checkmill.save("y.npy", samples)
    expected = checkmill.json("integrate", plain, "--axis", 0, "--dx", 1 / 8192)["value"]
    got = checkmill.json("integrate", checkmill.save("s.wav", data))
    assert (got["value"], got["columns"], got["warnings"]) == (expected, ["1", "2"], [])
    assert got["span"] == [0, 40_000 / 8192]
    assert checkmill.json("integrate", "-", "--y", 2, feed=data)["value"] == expected[1]
    assert checkmill.json("integrate", "s.wav", "--y", 1, "--dx", 1)["value"] == expected[0] * 8192
    assert "shorter" in checkmill.json("integrate", "-", feed=data[:-600])["warnings"][0]


def test_npy_under_the_name_of_text_is_warned_of(checkmill):
    got = result(checkmill, rows("{1}"), "--cumulative", "running.CSV")
    assert "--cumulative-csv" in got["warnings"][0]


def test_a_terminal_is_told_what_gave_the_value(checkmill):
    table = checkmill.save("t.csv", log_of(TIMES).encode())
    ours, theirs = pty.openpty()
    checkmill.env["TERM"] = "xterm"
    with checkmill.start("integrate", table, *NAMED, "--time-unit", "h", stderr=theirs) as process:
        assert float(process.communicate(timeout=60)[0]) / 7 == VALUE
    said = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert (
        "column 'y' over 't' from 0 to 28 h after the first sample; 5 samples; rule simpson" in said
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_threads_change_nothing_in_a_table_with_odd_rows(checkmill, rng, line_end):
    lines = [f"{i},{y!r},ok" for i, y in enumerate(rng.random(90_000).tolist())]
    for i in rng.integers(1, len(lines), 30):
        lines[i] = rng.choice([f"{i},,ok", f"# {i}", "", f'{i},1,"a\nb"', f'"{i}","2",ok'])
    lines[80_000] = "80000,inf,ok"
    table = checkmill.save("t.csv", line_end.join(["t,y,note", *lines, "The end"]).encode())
    for options in ("--missing", "bridge"), ("--missing", "omit", "--last-line", 70_000):
        job = "integrate", table, *NAMED, "--rule", "left", "--json", *options
        one, three = (json.loads(checkmill.run(*job, "--threads", n)[0]) for n in (1, 3))
        assert one == three
        assert one["samples"] > 69_900


def test_threads_change_nothing_if_a_late_row_shows_the_decimal_mark(checkmill):
    text = "t;y\n" + "".join(f"{i};{'2' if i < 300_000 else '0,5'}\n" for i in range(500_001))
    table, pipe = checkmill.save("t.csv", text.encode()), gzip.compress(text.encode(), 1)
    for threads in 1, 2, 8:
        job = *NAMED, "--rule", "left", "--threads", threads
        assert float(checkmill.run("integrate", table, *job)[0]) == 700_000
        assert float(checkmill.run("integrate", "-", *job, feed=pipe)[0]) == 700_000
        assert "cut short" in checkmill.run("integrate", "-", *job, feed=pipe[:-99], status=2)[1]


TRAPEZOID = "--rule", "trapezoid"


def test_a_last_column_may_stop_early(checkmill):
    text = "t,a,b\n" + "".join(f"{i},1,{2 if i < 990 else ''}\n" for i in range(1000))
    assert result(checkmill, text, *TRAPEZOID, *NUMBERED)["value"] == 999
    got = result(checkmill, text, *TRAPEZOID, "--x", "t", "--y", "b", "--missing", "omit")
    assert (got["value"], got["omitted"]) == (2 * 989, 10)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("5/13/2024 8:00:00 AM 1\n5/13/2024 5:00:00 PM 1\n", 9 * 3600),
        ("5/13/2024,8:00:00,am,1\n5/13/2024,5:00:00,pm,1\n", 9 * 3600),
        ("2024-03-31 01:30:00 +0100 1\n2024-03-31 03:00:00 +0200 1\n", 1800),
    ],
)
def test_the_end_of_a_time_may_have_a_cell_of_its_own(checkmill, text, seconds):
    assert result(checkmill, text, *TRAPEZOID, "--date", 1, "--x", 2, "--y", 4)["value"] == seconds


def test_rising_times_of_day_on_different_days_are_refused(checkmill):
    text = "Date,t,y\n2024-05-01,08:00:00,1\n2024-05-01,09:00:00,1\n2024-05-02,10:00:00,1\n"
    assert "line 4: the times of day pass midnight" in refusal(checkmill, text, *NAMED)
    assert result(checkmill, text, *NAMED, "--last-line", 3)["value"] == 3600
    assert result(checkmill, text, *NAMED, *TRAPEZOID, "--date", 1)["value"] == 26 * 3600


def test_plain_seconds_may_be_negative_and_keep_their_limits(checkmill):
    options = *NUMBERED, *TRAPEZOID, "--time-format", "%s", "--time-unit", "min"
    text = "-90.5,1\n-0.5,1\n29.5,1\n"
    assert result(checkmill, text, *options)["value"] == 2
    got = result(checkmill, text, *options, "--from", -30.5)
    assert got["value"] == 1
    assert "in seconds" in got["warnings"][0]


def test_jcamp_is_known_below_other_lines(checkmill):
    text = "\r\n$$ exported\n##TITLE=a\n##XYDATA=(X++(Y..Y))\n1 5 6\n3 7 8\n5 9 9\n##END=\n"
    assert "JCAMP-DX" in refusal(checkmill, text, *NUMBERED)


def test_all_says_which_column_it_leaves_out(checkmill):
    text = "t,y,z,note\n" + "".join(f"{i},1,{2 if i < 4 else 'OL'},fine\n" for i in range(10))
    got = result(checkmill, text, "--x", "t", "--y", "all")
    assert got["columns"] == ["y"]
    assert ["leaves out column 3" in each for each in got["warnings"]] == [True]
