"""A program that is written against one release works with every later one."""

import ctypes
import inspect
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import surface
from checkmill import _native
from conftest import ROOT

FROZEN = Path(__file__).with_name("interface.txt")
ERGO = "--height 1 --rows 9 --target 0x" + "f" * 64 + " --msg " + "0" * 64
CHALLENGE = "--netuid 1 --difficulty 1 --block-hash {0} --hotkey {0} --coldkey {0}".format("0" * 64)
JSON_RUNS = {
    "webcash scan": "--difficulty 0 --count 1 --prefix " + "A" * 64,
    "webcash verify": "--difficulty 0 --preimage AAAA",
    "webcash export": "--state .",
    "ergo scan": f"{ERGO} --start 0 --count 1",
    "ergo verify": f"{ERGO} --nonce 0",
    "bittensor scan": f"{CHALLENGE} --start 0 --count 1",
    "bittensor verify": f"{CHALLENGE} --nonce 0",
    "integrate": "y.f32",
    "quin new": "--id 1 --opcode 0x50 --offset 0 --dx 1 --out q",
    "quin run": "q --data y.f32 --out q",
    "quin show": "q",
    "plaid assign": "x.npy x.npy --codes codes.npy",
    "plaid index": "x.npy --lengths n.npy --out index",
    "plaid search": "index x.npy --lengths n.npy",
    "collection add": "c x.npy --lengths n.npy --ids ids.txt",
    "collection update-metadata": "c --ids ids.txt --metadata m.jsonl",
    "collection search": "c x.npy --lengths n.npy --with-metadata --with-matches",
    "collection rerank": "c x.npy --lengths n.npy --ids ids.txt --with-metadata --with-matches",
    "collection list": "c --with-metadata",
    "collection get": "c --out got.npy --out-lengths got_lengths.npy",
    "collection info": "c",
    "collection property": "c model --set name",
    "collection compact": "c",
    "collection verify": "c",
    "collection export": "c --out exported",
    "collection import": "imported --from index",
    "collection delete": "c --ids ids.txt",
    "collection clear": "c",
    "devices": "",
    "selftest": "",
    "bench": "bittensor --seconds 0.01",
}


def json_fields(value, path=""):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from json_fields(inner, f"{path}.{name}")
    elif isinstance(value, list) and value:
        yield from json_fields(value[0], f"{path}[]")
    else:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def json_lines(checkmill):
    shutil.copy(FROZEN.parent / "format1" / "webcash.sqlite", checkmill.folder)
    checkmill.save("y.f32", bytes(20))
    checkmill.save("x.npy", np.eye(2))
    checkmill.save("n.npy", np.array([2]))
    checkmill.save("ids.txt", b"a\n")
    checkmill.save("m.jsonl", b'{"key": 1}\n')
    for name, words in JSON_RUNS.items():
        for field in json_fields(checkmill.json(*name.split(), *words.split())):
            yield f"json {name} {field}"


def test_nothing_is_taken_away_and_what_is_added_is_frozen_too(checkmill):
    now = {
        *surface.c_lines(checkmill.folder),
        *surface.command_lines(checkmill),
        *json_lines(checkmill),
        *surface.python_lines(),
    }
    frozen = set(FROZEN.read_text().splitlines())
    assert sorted(frozen - now) == [], "programs may depend on these"
    if os.environ.get("CHECKMILL_FREEZE"):
        FROZEN.write_text("".join(f"{line}\n" for line in sorted(now)))
    else:
        assert sorted(now - frozen) == [], "to freeze these, run again with CHECKMILL_FREEZE=1"


@pytest.mark.parametrize("header", [ROOT / "include" / "checkmill.h", *surface.HEADERS], ids=str)
@pytest.mark.parametrize("language", ["-xc -std=c11", "-xc++ -std=c++11", "-xc++ -std=c++20"])
def test_each_header_stands_alone(header, language):
    warnings = "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"
    subprocess.run(["cc", *language.split(), *warnings, "-fsyntax-only", header], check=True)


def test_a_struct_that_may_grow_hides_no_padding():
    """A caller may leave padding as junk, and a later member there would read it."""
    source = "#include <checkmill.h>\n" + "".join(f"{s} a_{s} = {{0}};" for s in surface.STRUCTS)
    command = "cc", f"-I{ROOT}/include", "-Wpadded", "-S", "-o-", "-xc", "-"
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    padded = set()
    for path, line in re.findall(r"^(.+\.h):(\d+):\d+: warning", done.stderr, re.M):
        above = "".join(Path(path).read_text().splitlines()[: int(line)])
        padded.add(re.findall(r"typedef struct (\w+) \{", above)[-1])
    assert padded == {"cmill_webcash_find", "cmill_bittensor_find"}


def test_every_call_is_on_a_tour_that_refuses_its_allocations(build):
    tours = "".join(path.read_text() for path in (ROOT / "tests/unit/allocations").glob("*.c"))
    assert [name for name in surface.FUNCTIONS if f"{name}(" not in tours] == []
    imports = subprocess.check_output(["nm", "-u", build / "libcheckmill.a"], text=True).split()
    allocators = r".*alloc|.*memalign|mmap.*|mremap|strn?dup|.*asprintf|getline|.*opendir|f.?open"
    wrapped = re.findall(r"^WRAP\((\w+)", tours, re.M)
    assert {name for name in imports if re.fullmatch(allocators, name)} <= set(wrapped)


def test_pythons_structs_are_the_headers(tmp_path):
    facts, checked = surface.ask_compiler(tmp_path), 0
    for name, struct in vars(_native).items():
        if inspect.isclass(struct) and issubclass(struct, ctypes.Structure):
            c_name = "cmill" + re.sub("[A-Z]", r"_\g<0>", name).lower()
            assert [member for member, _ in struct._fields_] == surface.STRUCTS[c_name]
            for member in surface.STRUCTS[c_name]:
                ours, theirs = getattr(struct, member), f"{c_name}.{member}"
                assert (ours.offset, ours.size) == (facts[f"{theirs} at"], facts[f"{theirs} size"])
            checked += 1
    assert checked > 20


def test_pythons_prototypes_are_the_headers():
    scalars = {
        "void": None,
        "bool": ctypes.c_bool,
        "cmill_status": ctypes.c_int32,
        "cmill_cause": ctypes.c_int32,
        "double": ctypes.c_double,
        "size_t": ctypes.c_size_t,
        "int64_t": ctypes.c_int64,
        "uint16_t": ctypes.c_uint16,
        "uint32_t": ctypes.c_uint32,
        "uint64_t": ctypes.c_uint64,
    }
    for name, (result, parameters) in _native.PROTOTYPES.items():
        ours = [ctypes.c_void_p if result is ctypes.c_char_p else result, *parameters]
        theirs = [
            ctypes.c_void_p if re.search(r"[*\[]", kind) else scalars[kind]
            for kind in surface.FUNCTIONS[name]
            if kind  # A parameter list of "void" leaves an empty string.
        ]
        assert ours == theirs, name


def test_everything_public_in_python_has_a_docstring():
    for name, thing in surface.public_objects():
        members = [member for key, member in vars(thing).items() if not key.startswith("_")]
        for each in thing, *filter(lambda m: inspect.isfunction(m) or type(m) is property, members):
            assert each.__doc__, name
