"""Checks the structure of the C and GPU sources, by reading their text.

A folder uses only the folders that docs/architecture.md lists before it, only the two os/ folders
depend on the operating system, and the library's modules do not include each other in a circle.
The paths that the page names must exist. Each check has a second test, which shows that it sees a
breach.
"""

import posixpath
import re

import pytest
from conftest import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text()
TABLE = PAGE.split("\n## ")[0]
ROWS = [
    re.findall(r"`(\S+/)`", row.split("|")[1]) for row in TABLE.splitlines() if row[:3] == "| `"
]
ROW_OF_FOLDER = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for top in ("include", "src", "cli")
    for path in sorted((ROOT / top).rglob("*"))
    if path.suffix in (".c", ".h", ".gpu")
}


def breaches(check):
    """Runs a check on every source file, and returns all that it finds."""
    return [f"{path}: {breach}" for path, text in SOURCES.items() for breach in check(path, text)]


def without_comments(text):
    """Returns C source without its comments. String and character literals are kept."""
    literal_or_comment = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|/\*.*?\*/|//[^\n]*"""
    return re.sub(literal_or_comment, lambda match: match[1] or " ", text, flags=re.S)


def without_comments_or_literals(text):
    return re.sub(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", " ", without_comments(text))


def includes(path, text):
    """Yields each name that a file includes, and its path if it is one of ours, or else None."""
    for mark, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', text, re.M):
        folders = path.rpartition("/")[0], "include", "src", "cli"
        candidates = (posixpath.normpath(f"{folder}/{name}") for folder in folders)
        found = next((candidate for candidate in candidates if candidate in SOURCES), None)
        assert found or mark == "<", f"{path} includes {name}, which is not there"
        yield name, found


def our_includes(path, text):
    return [found for _, found in includes(path, text) if found]


# ---- The order of the folders ----

# The command uses these beside the public API, for its own input, output and protocols.
FOR_THE_COMMAND = "include/", "src/base/", "src/os/", "src/format/", "src/hash/", "cli/"


def layer_of(path):
    folders = (folder for folder in ROW_OF_FOLDER if path.startswith(folder))
    return max(folders, key=len, default=path)


def includes_out_of_order(path, text):
    ours = layer_of(path)
    for included in our_includes(path, text):
        theirs = layer_of(included)
        allowed = theirs == ours or ROW_OF_FOLDER[theirs] < ROW_OF_FOLDER[ours]
        if ours.startswith("cli/") and ours != "cli/mpi/":
            allowed = allowed and theirs.startswith(FOR_THE_COMMAND)
        if not allowed:
            yield included


def test_every_folder_is_in_the_table():
    assert {layer_of(path) for path in SOURCES} == set(ROW_OF_FOLDER) - {"python/"}


def test_each_folder_uses_only_those_before_it():
    assert breaches(includes_out_of_order) == []


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("src/base/error.c", "os/path.h"),
        ("src/os/pool.c", "call/call.h"),
        ("src/ergo/scan.c", "webcash/kernel.h"),
        ("cli/framework/output.c", "call/context.h"),
        ("cli/framework/output.c", "mine/run.h"),
    ],
)
def test_an_include_out_of_order_is_seen(path, name):
    assert list(includes_out_of_order(path, f'#include "{name}"'))
    assert list(includes_out_of_order(path, f"#include <{name}>"))


# ---- The operating system ----

OS_FOLDERS = "src/os/", "cli/os/"

# Any file may include these. ISO C also has signal.h and threads.h, but their jobs belong to os/.
ISO_HEADERS = """
    assert.h complex.h ctype.h errno.h fenv.h float.h inttypes.h iso646.h limits.h locale.h math.h
    setjmp.h stdalign.h stdarg.h stdatomic.h stdbool.h stddef.h stdint.h stdio.h stdlib.h
    stdnoreturn.h string.h tgmath.h time.h uchar.h wchar.h wctype.h
"""

# The headers of intrinsics and of other libraries may be included only by paths that start so.
HEADER_USERS = {
    "immintrin.h": ("src/simd/",),
    "arm_neon.h": ("src/simd/",),
    "cuda.h": ("src/gpu/cuda/",),
    "CL/cl.h": ("src/gpu/opencl/",),
    "OpenCL/cl.h": ("src/gpu/opencl/",),
    "metal_stdlib": ("src/gpu/metal/",),
    "wgpu.h": ("src/gpu/webgpu/",),
    "vulkan/vulkan_core.h": ("src/gpu/webgpu/",),
    "iconv.h": ("src/os/converter.c",),
    "utf8proc.h": ("src/table/",),
    "zlib.h": ("src/table/gzip.c",),
    "sndfile.h": ("src/table/sound.c",),
    "jansson.h": ("cli/", "src/collection/"),
    "curl/curl.h": ("cli/net/",),
    "microhttpd.h": ("cli/net/",),
    "sqlite3.h": ("cli/mine/", "src/collection/"),
    "mpi.h": ("cli/mpi/",),
}

# The headers of ours whose paths start so are for the two os/ folders alone.
PRIVATE_OS_HEADERS = (
    "src/os/file_writing.h",
    "src/os/posix/",
    "src/os/windows/",
    "cli/os/posix/",
    "cli/os/windows/",
)

# The headers of os/ include some system headers, and ISO C's headers declare some POSIX functions,
# so a file can use POSIX without including anything forbidden. These lists catch the usual cases.
POSIX_FUNCTIONS = """
    accept access asprintf bind chdir chmod chown clock_gettime close closedir connect dlclose
    dlerror dlopen dlsym dprintf dup dup2 execv execvp _exit faccessat fchmod fcntl fdatasync fdopen
    fileno flock flockfile fmemopen fnmatch fork freelocale fseeko fstat fstatat fsync ftello
    ftruncate getaddrinfo getcwd getdelim getentropy geteuid gethostname getline getpid getrandom
    getrlimit gettimeofday getuid glob gmtime_r inet_pton ioctl isatty kill link localtime_r lseek
    lstat madvise memmem mkdir mkdtemp mkstemp mmap munmap nanosleep newlocale open open_memstream
    openat opendir pipe poll popen posix_memalign posix_spawn pread pwrite read readdir readlink
    realpath rmdir sched_getaffinity sched_yield select setenv sigaction sigprocmask sleep socket
    stat stpcpy strcasecmp strcasestr strerror_r strncasecmp strptime strsep strsignal strtok_r
    symlink sysconf timegm umask uname unlink unlinkat unsetenv uselocale usleep vasprintf waitpid
    write aligned_alloc getenv strndup
"""
POSIX_NAMES = r"""
    pthread_\w+ PTHREAD_\w+ PATH_MAX NAME_MAX STD(?:IN|OUT|ERR)_FILENO O_(?:RDONLY|WRONLY|RDWR)
    CLOCK_(?:MONOTONIC|REALTIME) ssize_t off_t pid_t mode_t locale_t _(?:GNU|XOPEN|POSIX_C)_SOURCE
    _WIN32 _WIN64 __MINGW\w+
"""


def forbidden_headers(path, text):
    is_in_os = path.startswith(OS_FOLDERS)
    for name, found in includes(path, text):
        if found:
            allowed = is_in_os or not found.startswith(PRIVATE_OS_HEADERS)
        elif name in HEADER_USERS:
            allowed = path.startswith(HEADER_USERS[name])
        else:
            allowed = is_in_os or name in ISO_HEADERS.split()
        if not allowed:
            yield name


def uses_of_posix(path, text):
    if path.startswith(OS_FOLDERS):
        return []
    code = without_comments_or_literals(text)
    # A call through a struct's member, such as `backend->open(...)`, is not a call of POSIX.
    calls = re.findall(rf"(?<!\.)(?<!->)\b({'|'.join(POSIX_FUNCTIONS.split())})\s*\(", code)
    return calls + re.findall(rf"\b(?:{'|'.join(POSIX_NAMES.split())})\b", code)


def test_only_os_includes_system_headers():
    assert breaches(forbidden_headers) == []


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("src/base/element.c", "strings.h"),
        ("src/gpu/queue.c", "pthread.h"),
        ("src/gpu/queue.c", "cuda.h"),
        ("src/ergo/kernel.c", "immintrin.h"),
        ("src/format/npy.c", "os/file_writing.h"),
        ("cli/mine/run.c", "os/windows/win32.h"),
        ("src/gpu/queue.c", "windows.h"),
        ("src/os/path.c", "iconv.h"),
        ("src/os/path.c", "jansson.h"),
        ("cli/mine/run.c", "signal.h"),
        ("cli/mpi/main.c", "sys/stat.h"),
    ],
)
def test_a_forbidden_header_is_seen(path, name):
    assert list(forbidden_headers(path, f"#include <{name}>")) == [name]


def test_only_os_uses_posix():
    assert breaches(uses_of_posix) == []


@pytest.mark.parametrize(
    "code",
    [
        "clock_gettime(clock, &now);",
        "if (size >read (file, to, 1)) return;",
        "pthread_mutex_t lock;",
        "char path[PATH_MAX];",
        "#define _GNU_SOURCE",
        "#ifdef _WIN32",
        'puts("/*"); close(file); puts("*/");',
        "if (c == '\"') close(file); else c = '\"';",
    ],
)
def test_a_use_of_posix_is_seen(code):
    assert uses_of_posix("src/call/call.c", code)
    assert uses_of_posix("cli/mine/run.c", code)


def test_members_comments_and_strings_are_not_taken_for_posix():
    code = 'a->open(x); b.poll(x); cmill_input_close(x); /* read(x) */ puts("write(x)");'
    assert uses_of_posix("src/call/call.c", code) == []


def test_the_two_os_folders_share_no_header_name():
    """The command includes the headers of both as "os/NAME", so one would hide the other."""
    names = [
        path.partition("/")[2]
        for path in SOURCES
        if path.startswith(OS_FOLDERS) and path.endswith(".h")
    ]
    assert [name for name in names if names.count(name) > 1] == []


# ---- Circles of includes ----


def module_of(path):
    """Returns the module of a file. A .c file and the header of the same name are one module."""
    return re.sub(r"\.[ch]$", "", path)


def includes_in_circles(sources):
    """Returns each include that leads, directly or not, back to the module that has it."""
    uses = {}
    for path, text in sources.items():
        modules = {module_of(included) for included in our_includes(path, text)}
        uses.setdefault(module_of(path), set()).update(modules - {module_of(path)})

    def reachable_from(start):
        reached, pending = set(), [start]
        while pending:
            new = uses.get(pending.pop(), set()) - reached
            reached |= new
            pending.extend(new)
        return reached

    reachable = {module: reachable_from(module) for module in uses}
    return [
        f"{module} includes {used}"
        for module in uses
        for used in sorted(uses[module])
        if module in reachable.get(used, ())
    ]


def test_the_library_has_no_circle_of_includes():
    library = {path: text for path, text in SOURCES.items() if path.startswith("src/")}
    assert includes_in_circles(library) == []


def test_a_circle_of_includes_is_seen():
    chain = {
        "src/os/pool.c": '#include "os/pool.h"\n#include "os/thread.h"',
        "src/os/thread.h": '#include "os/path.h"',
    }
    assert includes_in_circles(chain) == []
    assert len(includes_in_circles({**chain, "src/os/path.c": '#include "os/pool.h"'})) == 3


# ---- Opening comments ----


def lack_of_opening_comment(_path, text):
    if not re.match(r"/\*[\s*]*[^\s*/]", text):
        yield "it does not open with a comment"


def test_each_file_opens_with_a_comment():
    assert breaches(lack_of_opening_comment) == []


@pytest.mark.parametrize("text", ['#include "os/pool.h"\n/* A pool. */', "/* */\n", ""])
def test_a_lack_of_an_opening_comment_is_seen(text):
    assert list(lack_of_opening_comment("src/os/pool.c", text))


# ---- Workloads and back ends ----

WORKLOADS = "webcash|ergo|autolykos|bittensor|quadrature|integral|simpson|plaid|centroid"
RUNTIMES = "cuda|opencl|webgpu|metal"
SHARED_FOLDERS = tuple(
    f"src/{name}/" for name in ("base", "os", "format", "table", "gpu", "call", "scheduler")
)
(WORKLOAD_FOLDERS,) = (folders for folders in ROWS if "src/ergo/" in folders)


def workloads_in_shared_code(path, text):
    if not path.startswith(SHARED_FOLDERS):
        return []
    # checkmill.h counts too, since it includes the header of every workload.
    return re.findall(f"(?<![a-z])(?:{WORKLOADS})|checkmill\\.h", text, re.I)


def runtimes_in_workloads(path, text):
    if not path.startswith((*WORKLOAD_FOLDERS, "src/index/", "src/scheduler/")):
        return []
    return re.findall(RUNTIMES, without_comments(text), re.I)


def test_no_back_end_nor_the_scheduler_names_a_workload():
    assert set(SHARED_FOLDERS) <= set(ROW_OF_FOLDER)
    assert breaches(workloads_in_shared_code) == []


def test_no_workload_asks_which_runtime_it_has():
    assert breaches(runtimes_in_workloads) == []


def test_a_workload_or_a_runtime_out_of_place_is_seen():
    assert workloads_in_shared_code("src/gpu/queue.c", "size_t centroid_count;")
    assert workloads_in_shared_code("src/scheduler/upload.c", '#include "checkmill.h"')
    assert runtimes_in_workloads("src/ergo/scan.c", 'strcmp(backend->name, "cuda")')


# ---- The paths that the page names ----


def missing_paths(page):
    """Returns the paths in backquotes that exist neither from the root nor from src/.

    A name without a slash, such as `kernel.c`, is relative to a folder that the text describes, so
    it need only be the name of some source file.
    """
    names = {posixpath.basename(path) for path in SOURCES} | {
        path.name for path in (ROOT / "python" / "checkmill").iterdir()
    }
    paths = re.findall(r"`([\w.-]+/[\w./-]*|[\w-]+\.(?:c|h|gpu|py|md|txt))`", page)
    return [
        path
        for path in paths
        if not ((ROOT / path).exists() or (ROOT / "src" / path).exists() or path in names)
    ]


def test_every_path_on_the_architecture_page_exists():
    assert missing_paths(PAGE) == []


def test_a_missing_path_is_seen():
    page = "`os/pool.h`, `src/os/`, `kernel.c`, `os/absent.h`, `src/absent/` and `nowhere.c`"
    assert missing_paths(page) == ["os/absent.h", "src/absent/", "nowhere.c"]
