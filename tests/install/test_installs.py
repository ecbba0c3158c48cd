"""Each way of installing gives a checkmill that runs the five workloads, and has collections."""

import re
import shutil
import tarfile
import zipfile

import pytest
from conftest import ROOT
from installs import COLLECTION_PROGRAM, check_command, finding, pip_install, run

pytest_plugins = ["installs"]

# What each program of examples/ prints, in part.
EXAMPLES = {
    "webcash": "20 zeros: ",
    "ergo": "height 1001: nonce 000000000001520a",
    "bittensor": "nonce 434762 ",
    "integrate": "500000000 joules",
    "plaid": "centroid 2, residual (0.2, 0.6)",
    "collection": "document memo, score 0.80",
    "plaid_index": "document 1, score 0.96",
}


# The system's SQLite and Jansson are loaded first, and in a way that lets them replace any symbol
# that is not hidden. Python's own SQLite must go on working too.
USE_COLLECTION = """
import ctypes, sqlite3
for name in "libsqlite3.so.0", "libjansson.so.4":
    ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
other = sqlite3.connect("other.sqlite")
other.execute("CREATE TABLE t AS SELECT 7")
from checkmill import plaid
with plaid.Collection("made", create=False) as collection:
    collection.add(["c"], collection.get(["a"]), [{"year": 2022}])
    print(collection.ids("year > ?", [2020]), other.execute("SELECT * FROM t").fetchall())
"""


def check_package(programs, folder):
    check_command(programs / "checkmill", folder)
    assert run(programs / "python", "-c", USE_COLLECTION, cwd=folder) == "['b', 'c'] [(7,)]\n"
    printed = run(programs / "python", ROOT / "examples" / "five_workloads.py", cwd=folder)
    assert printed.endswith("PLAID: document 7\n")
    script = "import checkmill as c; print('checkmill', c.__version__); print(c._native.library)"
    version, library = run(programs / "python", "-c", script, cwd=folder).splitlines()
    assert f"{version}\n" == run(programs / "checkmill", "--version", cwd=folder)
    assert str(programs.parent) in library


def test_the_wheel(from_wheel, portable_dist, tmp_path):
    check_package(from_wheel, tmp_path)
    (wheel,) = portable_dist.glob("checkmill-*-py3-none-manylinux*.whl")
    with zipfile.ZipFile(wheel) as files:
        names = " ".join(files.namelist())
        assert str(ROOT).encode() not in files.read("checkmill/libcheckmill.so")
    for wanted in "checkmill/py.typed", "licenses/LICENSE", "licenses/jansson.txt":
        assert wanted in names
    assert "licenses/utf8proc.txt" in names
    needs = run("readelf", "-d", from_wheel / "checkmill", cwd=tmp_path)
    assert not re.search("jansson|sqlite|utf8proc", needs)


def test_the_tarball(from_tarball, tmp_path):
    (tmp_path / "link").symlink_to(from_tarball / "bin" / "checkmill")
    check_command(tmp_path / "link", tmp_path)
    for path, words in {
        "man/man1/checkmill.1": "checkmill",
        "bash-completion/completions/checkmill": "checkmill",
        "doc/checkmill/LICENSE": "checkmill",
        "doc/checkmill/licenses/jansson.txt": "Permission is hereby granted",
        "doc/checkmill/licenses/utf8proc.txt": "Permission is hereby granted",
        "doc/checkmill/licenses/wgpu-native/LICENSE.MIT": "Permission is hereby granted",
    }.items():
        assert words in (from_tarball / "share" / path).read_text()


def build_options(quick_builds):
    """In a folder that lies as the .deb's did, for the cache's sake."""
    variables = quick_builds | {"CMAKE_ARGS": "-DCHECKMILL_CUDA=OFF"}
    return "--config-settings=build-dir=build/packages/wheel", variables


def test_the_sdist(dist, quick_builds, tmp_path):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as files:
        assert not [name for name in files.getnames() if re.match(r"[^/]+/(\.deps|build)/", name)]
    option, variables = build_options(quick_builds)
    check_package(pip_install(tmp_path, option, sdist, **variables), tmp_path)


def test_a_git_url(quick_builds, tmp_path):
    """Of the files as they are now, committed or not."""
    repository = tmp_path / "checkmill.git"
    run("git", "init", "--bare", repository, cwd=tmp_path)
    git = "git", f"--git-dir={repository}", f"--work-tree={ROOT}"
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m.", cwd=ROOT)
    option, variables = build_options(quick_builds)
    check_package(pip_install(tmp_path, option, f"git+file://{repository}", **variables), tmp_path)


def test_cmake_installs_the_command_and_its_pages(prefix, tmp_path):
    check_command(prefix / "bin" / "checkmill", tmp_path)
    for path in (
        "man/man1/checkmill.1",
        "bash-completion/completions/checkmill",
        "zsh/site-functions/_checkmill",
        "fish/vendor_completions.d/checkmill.fish",
        "doc/checkmill/LICENSE",
    ):
        assert "checkmill" in (prefix / "share" / path).read_text()


def test_find_package(prefix, tmp_path):
    source = shutil.copytree(ROOT / "examples", tmp_path / "source")
    run("cmake", "-S", source, "-B", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", ".", cwd=tmp_path)
    for name, expected in EXAMPLES.items():
        assert expected in run(tmp_path / name, cwd=tmp_path)
    assert "[libcheckmill.so.0]" in run("readelf", "-d", "ergo", cwd=tmp_path)


def test_find_package_for_cpp_and_the_static_library(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <checkmill.h>
        int main() {
            cmill_context *context;
            return cmill_context_create(nullptr, &context, nullptr) ||
                   cmill_device_selftest(context, 0, nullptr);
        }
    """)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.21)
        project(user LANGUAGES CXX)
        find_package(checkmill REQUIRED)
        link_libraries(checkmill::static)
        add_executable(user main.cpp)
        add_executable(collection collection.cpp)
    """)
    (tmp_path / "collection.cpp").write_text(COLLECTION_PROGRAM)
    run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", ".", cwd=tmp_path)
    run("./user", cwd=tmp_path)
    assert "checkmill" not in run("readelf", "-d", "user", cwd=tmp_path)
    assert run("./collection", cwd=tmp_path) == "1 of 2: b\n"


def test_a_program_without_collections_links_without_sqlite_and_jansson(prefix, tmp_path):
    (archive,) = prefix.rglob("libcheckmill.a")
    libraries = archive, "-lutf8proc", "-lm", "-pthread", "-ldl"
    for name in [each for each in EXAMPLES if each != "collection"]:
        run("cc", f"-I{prefix}/include", ROOT / "examples" / f"{name}.c", *libraries, cwd=tmp_path)
    assert EXAMPLES[name] in run("./a.out", cwd=tmp_path)


def test_a_build_among_the_sources_is_refused(tmp_path):
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    with pytest.raises(AssertionError, match="overwrite"):
        run("cmake", ".", cwd=tmp_path)


def check_pkg_config(prefix, folder, is_static=False):
    query = "pkg-config", "--cflags", "--libs", "checkmill", *["--static"] * is_static
    flags = run(*query, cwd=folder, **finding(prefix)).split() + ["-static"] * is_static
    for name, expected in EXAMPLES.items():
        run("cc", ROOT / "examples" / f"{name}.c", *flags, "-o", name, cwd=folder)
        assert expected in run(folder / name, cwd=folder, **finding(prefix))
    (folder / "collection.c").write_text(COLLECTION_PROGRAM)
    run("cc", "collection.c", *flags, "-o", "collection", cwd=folder)
    assert run("./collection", cwd=folder, **finding(prefix)) == "1 of 2: b\n"


@pytest.mark.parametrize("is_static", [False, True])
def test_pkg_config(prefix, tmp_path, is_static):
    check_pkg_config(prefix, tmp_path, is_static)


def test_the_deb(dist, tmp_path):
    (deb,) = dist.glob("*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends", cwd=tmp_path)
    assert "libjansson4" in depends
    assert "libsqlite3-0" in depends
    assert {
        line[:10] for line in run("dpkg-deb", "--contents", deb, cwd=tmp_path).splitlines()
    } == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}
    run("dpkg-deb", "--extract", deb, "root", cwd=tmp_path)
    check_command(tmp_path / "root/usr/bin/checkmill", tmp_path)
    check_pkg_config(tmp_path / "root/usr", tmp_path)
