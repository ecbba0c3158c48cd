"""Runs the examples of the README and docs/ with an installed checkmill, each page in a new folder.

Blocks of `sh` and `python` are run, and a `text` block right after one is what it must print, with
"..." for anything. A comment above a block may say "file: NAME" or "not run: REASON".
"""

import os
import re
from contextlib import ExitStack

import pytest
from conftest import ROOT
from ergo_servers import ADDRESS, ROWS, Node, Pool
from installs import finding, run
from subtensor_node import COLDKEY, HOTKEY, NETUID, SubtensorNode
from test_mpi import SETTINGS as MPI_SETTINGS
from webcash_server import WebcashServer

pytest_plugins = ["installs"]

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- (?P<remark>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.M | re.S,
)

# The miners are to stop, and Ergo's table is to be that of the servers here.
LIMITS = f"""
checkmill() {{
    case "$1 ${{2-}}" in
    "ergo mine") set -- "$@" --solutions 1 --rows {ROWS} ;;
    "webcash mine") set -- "$@" --solutions 1 ;;
    esac
    command checkmill "$@"
}}
"""


def examples_of(page):
    blocks = (block.groups("") for block in BLOCK.finditer(page.read_text()))
    return [block for block in blocks if block[1] not in ("", "ini") and "not run:" not in block[0]]


@pytest.fixture
def servers():
    """The variables by which the examples name what a reader must fill in."""
    with ExitStack() as stack:
        running = {
            name: stack.enter_context(server.running()).url
            for name, server in {
                "SERVER": WebcashServer(),
                "POOL": Pool(),
                "NODE": Node(),
                "RPC": SubtensorNode(),
            }.items()
        }
        keys = {"HOTKEY": HOTKEY.hex(), "COLDKEY": COLDKEY.hex()}
        yield running | keys | {"ADDRESS": ADDRESS, "NETUID": NETUID}


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_the_examples(page, from_wheel, prefix, servers, tmp_path):
    variables = finding(prefix) | servers | MPI_SETTINGS | {"HOME": tmp_path}
    variables |= {"PATH": f"{from_wheel}:{prefix / 'bin'}:{os.environ['PATH']}"}
    interpreters = {
        "sh": ("bash", "-euo", "pipefail", "-c"),
        "python": (from_wheel / "python", "-W", "error", "-c"),
    }
    for remark, language, code, output in examples_of(page):
        if remark.startswith("file: "):
            (tmp_path / remark.removeprefix("file: ")).write_text(code)
            continue
        code = LIMITS + code if language == "sh" else code
        printed = run(*interpreters[language], code, cwd=tmp_path, **variables)
        if output:
            pattern = ".*".join(map(re.escape, output.split("...")))
            assert re.fullmatch(pattern, printed, re.S), f"{code}\nprinted\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}) |" not in readme] == []
