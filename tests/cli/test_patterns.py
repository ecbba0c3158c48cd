"""A pattern stands for the files that its user meant, and passes over none in silence."""

import numpy as np
import pytest
from conftest import without_privileges

COMMANDS = [
    "plaid assign {} c.npy --codes out",
    "plaid index {} --lengths n.npy --out out",
    "plaid index c.npy --lengths {} --out out",
    "plaid search index {} --lengths n.npy",
]


def save_shards(checkmill, *paths):
    """Saves a file at each path. Each has one row, whose code is its place among `paths`."""
    centroids = np.eye(16)
    checkmill.save("c.npy", centroids)
    for code, path in enumerate(paths):
        (checkmill.folder / path).parent.mkdir(parents=True, exist_ok=True)
        checkmill.save(path, centroids[[code]])


def test_what_a_pattern_matches(checkmill):
    paths = [
        *("run[1]/e_0.npy", "run1/e_0.npy", "run2/e_0.npy", "run10/e_0.npy", ".run3/e_0.npy"),
        *("flat/e[1]_0.npy", "flat/e1_0.npy", "flat/e2_0.npy", "flat/e2_*.npy"),
        *("why?/e_0.npy", "whys/e_0.npy"),
    ]
    save_shards(checkmill, *paths)
    checkmill.save("run.txt", b"not a folder")
    (checkmill.folder / "run4").mkdir()
    (checkmill.folder / "link").symlink_to("run2")
    checkmill.env["HOME"] = str(checkmill.folder / "run[1]")
    for pattern, codes in {
        "run[1]/e_*.npy": [0],
        f"{checkmill.folder}//./run[1]/e_?.npy": [0],
        r"run\[1\]/e_*.npy": [0],
        "~/e_*.npy": [0],
        "run[12]/e_0.npy": [1, 2],
        "*run*/e_0.npy": [1, 2, 3, 0],
        "l*/../.r*/*": [4],
        "flat/e[1]_*.npy": [5],
        "fl*/e2_*.npy": [8, 7],
        "why?/e*": [9],
    }.items():
        checkmill.run(*COMMANDS[0].split()[:2], pattern, *COMMANDS[0].split()[3:])
        assert checkmill.load("out").tolist() == codes, pattern


@pytest.mark.parametrize("link", ["s1", "s1/data", "s1/data/e.npy"])
@pytest.mark.parametrize("pattern", ["s*/data/e.npy", "s?/d*/*.npy"])
def test_a_dead_link_is_refused(checkmill, link, pattern):
    save_shards(checkmill, "s0/data/e.npy", "s2/data/e.npy")
    (checkmill.folder / link).parent.mkdir(parents=True, exist_ok=True)
    (checkmill.folder / link).symlink_to("unmounted")
    assert f" {link}: No such" in checkmill.refuses(*COMMANDS[0].format(pattern).split())


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("pattern", "mode"), [("s*/e.npy", 0o600), ("s*/*.npy", 0o300)])
def test_a_forbidden_folder_is_refused(checkmill, command, pattern, mode):
    save_shards(checkmill, "s0/e.npy", "s1/e.npy", "s2/e.npy")
    (checkmill.folder / "s1").chmod(mode)
    message = checkmill.refuses(*command.format(pattern).split(), preexec_fn=without_privileges)
    (checkmill.folder / "s1").chmod(0o700)
    assert " s1/" in message
    assert "Permission denied" in message
