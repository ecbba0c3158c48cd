"""Tests the encodings of tables, both those that need no option and those that are named."""

import unicodedata

import pytest

BLOCK = 2**17  # the bytes that the reader takes at a time
ROWS = "0;0\r\n0,5;0,25\r\n1;1\r\n"
THIRD = pytest.approx(1 / 3, rel=1e-15)
HIGH, LOW = 0xD800, 0xDC00  # surrogates
NUMBERED = "--x", 1, "--y", 2


def integrate(checkmill, data, *options):
    """Returns the value of a table, which must be the same from a file and from a pipe."""
    result = checkmill.json("integrate", checkmill.save("t.csv", data), *options)
    assert checkmill.json("integrate", "-", *options, feed=data) == result
    assert result["warnings"] == []
    return result["value"]


def refusal(checkmill, data, *options):
    return checkmill.refuses("integrate", checkmill.save("t.csv", data), *options)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "мощность"),
        ("cp1250", "prędkość"),
        ("Shift-JIS", "ポンプ出力"),  # the second byte of the first letter is that of |
        ("ISO-2022-JP", "電力"),
        ("cp1255", "הספק"),
        ("UTF-32", "мощность"),
        ("UTF-32BE", "мощность"),
        ("UTF-16LE", "мощность"),
        ("UTF-8", "мощность"),
    ],
)
def test_a_named_encoding_is_read(checkmill, encoding, name):
    options = "--encoding", encoding, "--y", name.upper()
    data = f"{name}_t;{name}\r\n{ROWS}".encode(encoding)
    assert integrate(checkmill, data, "--x", 1, *options) == THIRD
    long = f"{name};note" + f"\n1;{name}" * 100_001
    assert integrate(checkmill, long.encode(encoding), *options) == 100_000


def test_the_encoding_applies_to_the_file_of_x_too(checkmill):
    x = checkmill.save("x.csv", "0\n0.5\n1\n".encode("utf-32"))
    y = "0\n0.25\n1\n".encode("utf-32")
    assert integrate(checkmill, y, "--x-file", x, "--encoding", "utf-32") == THIRD


def test_text_that_grows_many_times_over_is_read_whole(checkmill):
    """This one byte of TSCII is four Tamil letters, which take twelve bytes in UTF-8."""
    data = b"y;note\n" + (b"1;" + b"\x82" * 100 + b"\n") * 5001
    assert integrate(checkmill, data, "--y", "y", "--encoding", "TSCII") == 5000


@pytest.mark.parametrize(("in_file", "asked"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_match_in_either_form(checkmill, in_file, asked):
    data = unicodedata.normalize(in_file, f"czas;prędkość\n{ROWS}").encode()
    for name in "prędkość", "PRĘDKOŚĆ":
        options = "--x", "czas", "--y", unicodedata.normalize(asked, name)
        assert integrate(checkmill, data, *options) == THIRD
    assert "no column 'predkosc'" in refusal(checkmill, data, "--y", "predkosc")


def test_the_closest_spelling_of_a_name_wins(checkmill):
    data = "Maße;Masse;Größe\n1;2;3\n1;2;3\n".encode()
    for name, value in ("maße", 1), ("MASSE", 2), ("GRÖSSE", 3):
        assert integrate(checkmill, data, "--y", name) == value


def test_an_unknown_encoding_is_refused(checkmill):
    assert "'klingon'; 'iconv -l'" in refusal(checkmill, b"1\n2\n", "--encoding", "klingon")
    assert "empty" in refusal(checkmill, b"1\n2\n", "--encoding", "")


def test_text_that_needs_the_option_is_told_so(checkmill):
    assert "--encoding" in refusal(checkmill, f"t;y\n{ROWS}".encode("utf-32"), *NUMBERED)


@pytest.mark.parametrize("rows", [3, 500_000])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_invalid_bytes_are_refused_with_their_place(checkmill, rows, line_end):
    start = (b"1" + line_end) * rows + b"# "
    message = refusal(checkmill, start + b"\x98 " + line_end, "--encoding", "cp1251")
    assert f"t.csv: line {rows + 1}: the bytes at offset {len(start)} " in message
    assert "'cp1251'" in message
    message = refusal(checkmill, start + b"\x83", "--encoding", "Shift-JIS")
    assert f"line {rows + 1}: the text ends inside a character" in message


@pytest.mark.parametrize(
    ("header", "name"),
    [
        (b"t;St\xe4rke", "stärke"),
        (b"t;St\xe4rke", "St\udce4rke"),  # as a terminal in Windows-1252 sends it
        (b"t;St\xc3\xa4rke", "St\udce4rke"),
        (b"# 20 \xb0C\nt;St\xc3\xa4rke", "Stärke"),
        (b"\xb5s;St\xc3\xa4rke", "Stärke"),
        (b"\xef\xbb\xbf\xb5s;St\xe4rke", "Stärke"),
        (b"t;Ma\xdf\xb2 \x80", "Maß² €"),
        (b"t;\x81\x8d\x8f\x90\x9d", "\x81\x8d\x8f\x90\x9d"),
    ],
)
def test_windows_1252_needs_no_option(checkmill, header, name):
    assert integrate(checkmill, header + b"\n" + ROWS.encode(), "--x", 1, "--y", name) == THIRD


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_units_are_known_in_any_encoding(checkmill, encoding):
    for unit in "µA", "°C", "µmol/(m²·s)":
        table = checkmill.save("t.csv", f"t;y\ns;{unit}\n{ROWS}".encode(encoding))
        result = checkmill.json("integrate", table, "--x", "t", "--y", "y")
        assert result["value"] == THIRD
        assert "taken as units" in result["warnings"][0]


def test_windows_1252_may_first_appear_far_down(checkmill):
    data = b"y\n" + b"0\n" * 700_000 + b"# 20 \xb0C \x81\n\xa01\xa0000\xa0\n0\n% Gr\xfc\xdfe"
    assert integrate(checkmill, data, "--rule", "trapezoid") == 1000


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "€😀"), ("cp1252", "äß²"), ("utf-16-be", "😀😀")]
)
def test_a_name_may_lie_across_two_blocks(checkmill, encoding, name):
    units_in_a_block = BLOCK // len("#".encode(encoding))
    for before in range(8):
        comment = "# ".ljust(units_in_a_block - before - len("\nt;"), "x")
        data = f"{comment}\nt;{name}\n{ROWS}".encode(encoding)
        assert integrate(checkmill, data, "--x", "t", "--y", name) == THIRD


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("units", [[HIGH], [LOW], [HIGH, HIGH], [LOW, HIGH]])
def test_broken_utf16_is_read_where_no_number_is_broken(checkmill, encoding, units):
    broken = "".join(map(chr, units))
    data = f"t;y{broken}\n{ROWS}# {broken}".encode(encoding, "surrogatepass")
    name = "y" + "\ufffd" * len(broken)
    for odd_byte in b"", b"x":
        assert integrate(checkmill, data + odd_byte, "--x", "t", "--y", name) == THIRD
    bad_number = f"1\n2\n3{broken}\n4\n".encode(encoding, "surrogatepass")
    assert "line 3" in refusal(checkmill, bad_number)
