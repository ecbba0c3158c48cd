"""Lists what programs can depend on, one fact on each line.

That is the C API, the command's options, and the Python package's interface.
"""

import dataclasses
import inspect
import re
import subprocess

import checkmill
from conftest import ROOT

HEADERS = sorted((ROOT / "include" / "checkmill").glob("*.h"))
CODE = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS), flags=re.S)
STRUCTS = {
    name: [
        member
        for member in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body)
        if not member.startswith("reserved")
    ]
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", CODE, re.S)
}
CALLBACKS = re.findall(r"typedef (\w+ \(\*\w+\)\(.*?\));", CODE)
FUNCTIONS = {
    name: [result.strip(), *(re.sub(r"\w+(\[\w+\])?$", r"\1", p).strip() for p in parts.split(","))]
    for result, name, parts in re.findall(
        r"CMILL_API ([\w *]+?)(cmill_\w+)\((.*?)\);", " ".join(CODE.split())
    )
}


def ask_compiler(folder):
    """Yields the constants, and the offsets of each struct's members.

    It yields no size for a struct that may grow.
    """
    constants = re.findall(r"(?:#define )(CMILL_\w+) \d|(CMILL_\w+) =", CODE)
    facts = {name: name for name in map("".join, constants)}
    for struct, members in STRUCTS.items():
        if members[0] != "struct_size":
            facts[f"{struct} size"] = f"sizeof({struct})"
        for member in members:
            facts[f"{struct}.{member} at"] = f"offsetof({struct}, {member})"
            facts[f"{struct}.{member} size"] = f"sizeof((({struct} *)0)->{member})"
    prints = "".join(f'printf("%lld\\n", (long long){value});' for value in facts.values())
    source = f"#include <checkmill.h>\n#include <stdio.h>\nint main(void) {{{prints}}}"
    compiler = "cc", f"-I{ROOT}/include", "-xc", "-", "-o", folder / "facts"
    subprocess.run(compiler, input=source.encode(), check=True)
    return dict(
        zip(facts, map(int, subprocess.check_output(folder / "facts").split()), strict=True)
    )


def c_lines(folder):
    facts = ask_compiler(folder)
    for name, value in facts.items():
        if name.endswith(" at"):
            yield f"c {name} {value}, {facts[name.removesuffix('at') + 'size']} bytes"
        elif "." not in name:
            yield f"c {name} {value}"
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", CODE, re.S):
        yield from (f"c {name} has {' '.join(line.split())}" for line in body.split(";")[:-1])
    yield from (f"c {callback}" for callback in CALLBACKS)
    for name, (result, *parameters) in FUNCTIONS.items():
        yield f"c {name}({', '.join(parameters)}) -> {result}"


def command_options(command):
    """Each command's usage line, and the name of each option's value, or ""."""
    listing = command.run("--help")[0].split("Commands:\n")[1].split("\n\n")[0]
    for line in listing.splitlines():
        name = re.split(r"\s{2,}", line.strip())[0]
        text = command.run(*name.split(), "--help")[0]
        options = dict(re.findall(r"^  (--\S+) (\S*)", text, re.M))
        yield name, re.search("Usage: checkmill (.*)", text)[1], options


def command_lines(command):
    for name, usage, options in command_options(command):
        yield f"command {usage}"
        for flag, value in options.items():
            for choice in value.split("|") if "|" in value else ["VALUE" * bool(value)]:
                yield f"command {name} {flag} {choice}".strip()
    for variable in re.findall(r"^  (CHECKMILL_\w+)", command.run("--help")[0], re.M):
        yield f"variable {variable}"
    for setting in re.findall(r"^ +SETTING\((\w+)", (ROOT / "src/gpu/tuning.c").read_text(), re.M):
        yield f"tuning {setting}"


def parameter_lines(name, function):
    """Yields the lines that describe a function's parameters.

    The required ones share a line, so that adding another counts as a change.
    """
    parameters = list(inspect.signature(function).parameters.values())
    yield f"python {name}({', '.join(p.name for p in parameters if p.default is p.empty)})"
    for place, parameter in enumerate(parameters):
        where = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else f"place {place}"
        if parameter.default is not parameter.empty:
            yield f"python {name}: {parameter.name}={parameter.default!r}, {where}"


def public_objects(module=checkmill, path="checkmill"):
    """Yields each object with the name that a program reaches it by."""
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.ismodule(thing):
            yield from public_objects(thing, f"{path}.{name}")
        else:
            yield f"{path}.{name}", thing


def python_lines():
    for name, thing in public_objects():
        if inspect.isfunction(thing):
            yield from parameter_lines(name, thing)
        elif issubclass(thing, BaseException):
            yield f"python {name} is a {thing.__base__.__name__}"
        elif issubclass(thing, tuple):
            yield f"python {name} is the tuple {', '.join(thing._fields)}"
        else:
            if not dataclasses.is_dataclass(thing) and not issubclass(thing, dict):
                yield from parameter_lines(name, thing)
            inherited = dir(dict if issubclass(thing, dict) else object)
            for member in {*dir(thing), *thing.__annotations__} - set(inherited):
                if member.startswith("_") and member != "__call__":
                    continue
                if inspect.isfunction(method := getattr(thing, member, None)):
                    yield from parameter_lines(f"{name}.{member}", method)
                else:
                    yield f"python {name}.{member}"
