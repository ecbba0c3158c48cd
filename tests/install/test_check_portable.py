"""scripts/check-portable fails on each thing that would stop a binary on an old system."""

import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT
from installs import run


def check(*files: Path) -> tuple[int, str]:
    command = [ROOT / "scripts" / "check-portable", *files]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return done.returncode, done.stderr


def library_that_needs(
    folder: Path, version: str, provider: str = "libm.so.6", *options: str
) -> Path:
    """Links a library that needs one symbol, `wanted`, at that version from a made-up provider."""
    (folder / "provider.c").write_text("void wanted(void) {}")
    (folder / "versions").write_text(f"{version} {{ global: wanted; }};")
    (folder / "user.c").write_text("void wanted(void); void use(void) { wanted(); }")
    link = "cc", "-shared", "-fPIC", "-nostdlib"
    versioned = f"-Wl,--version-script=versions,-soname={provider}"
    run(*link, "provider.c", versioned, "-o", "provider.so", cwd=folder)
    run(*link, "user.c", "provider.so", *options, "-o", "libuser.so", cwd=folder)
    return folder / "libuser.so"


@pytest.mark.parametrize("version", ["GLIBC_2.2.5", "GLIBC_2.3", "GLIBC_2.27"])
def test_a_symbol_up_to_the_floor_passes(tmp_path: Path, version: str) -> None:
    assert check(library_that_needs(tmp_path, version)) == (0, "")


@pytest.mark.parametrize(
    ("version", "provider"),
    [
        ("GLIBC_2.28", "libc.so.6"),
        ("GLIBC_2.100", "libm.so.6"),
        ("GLIBC_PRIVATE", "libc.so.6"),
        ("GLIBC_ABI_DT_RELR", "libc.so.6"),
        ("GCC_12.0.0", "libgcc_s.so.1"),
    ],
)
def test_a_newer_symbol_is_named(tmp_path: Path, version: str, provider: str) -> None:
    library = library_that_needs(tmp_path, version, provider)
    assert check(library) == (1, f"check-portable: {library} needs {version}, for wanted\n")


def test_another_library_must_be_among_the_files(tmp_path: Path) -> None:
    library = library_that_needs(tmp_path, "OTHER_1", "libother.so.1")
    status, complaint = check(library)
    assert status == 1
    assert f"{library} needs libother.so.1" in complaint
    assert check(library, tmp_path / "provider.so") == (0, "")


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize(
    ("folders", "refused"),
    [("$ORIGIN:$ORIGIN/../lib", None), ("$ORIGIN:/opt/lib", "/opt/lib"), ("$ORIGIN:", "")],
)
def test_only_relative_folders_may_be_searched(
    tmp_path: Path, tags: str, folders: str, refused: str | None
) -> None:
    """An empty entry stands for the current folder."""
    option = f"-Wl,{tags},-rpath={folders}"
    status, complaint = check(library_that_needs(tmp_path, "GLIBC_2.17", "libm.so.6", option))
    assert status == (refused is not None)
    assert (f"searches '{refused}'" in complaint) == (refused is not None)


def test_folders_and_archives_are_looked_into(tmp_path: Path) -> None:
    library = library_that_needs(tmp_path, "GLIBC_2.34")
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.write(library, "inner/library")
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as tarball:
        tarball.add(library, "inner/library")
    (tmp_path / "a" / "inner").mkdir(parents=True)
    library.rename(tmp_path / "a" / "inner" / "library")
    for name in "a.whl", "a.tar.gz", "a":
        status, complaint = check(tmp_path / name)
        assert status == 1
        assert f"{name}/inner/library needs GLIBC_2.34" in complaint


def test_what_cannot_be_checked_does_not_pass(tmp_path: Path) -> None:
    whole = library_that_needs(tmp_path, "GLIBC_2.34").read_bytes()
    (tmp_path / "truncated").write_bytes(whole[:200])
    (tmp_path / "empty").mkdir()
    for name in "truncated", "empty", "user.c", "absent":
        status, complaint = check(tmp_path / name)
        assert status == 2
        assert name in complaint
