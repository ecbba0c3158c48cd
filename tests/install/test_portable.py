"""The wheel and the tarball start on old systems and old drivers, and leave nothing out."""

import json
import platform
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, Checkmill, listed, require
from installs import COLLECTION_PROGRAM, check_command, run
from surface import FUNCTIONS

pytest_plugins = ["installs"]

DEPS = ROOT / ".deps"
CAPABILITIES = {75, 80, 86, 89, 90, 100, 120}
PTX_OF_CUDA_12_8 = (8, 7)
GLIBC_LIBRARIES = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}


@pytest.fixture
def library(from_wheel: Path) -> Path:
    (path,) = from_wheel.parent.glob("lib/*/site-packages/checkmill/libcheckmill.so")
    return path


@pytest.fixture
def binaries(from_wheel: Path, library: Path, from_tarball: Path) -> list[Path]:
    return [from_wheel / "checkmill", library, from_tarball / "bin" / "checkmill"]


@pytest.fixture(params=["wheel", "tarball"])
def command(
    request: pytest.FixtureRequest, from_wheel: Path, from_tarball: Path, tmp_path: Path
) -> Checkmill:
    programs = from_wheel if request.param == "wheel" else from_tarball / "bin"
    return Checkmill(programs / "checkmill", tmp_path)


def test_only_an_old_glibc_is_needed(binaries: list[Path], tmp_path: Path) -> None:
    """This reads the files with objdump, so that it does not rest on scripts/check-portable."""
    for binary in binaries:
        headers = run("objdump", "--private-headers", binary, cwd=tmp_path)
        assert "libc.so.6" in headers
        assert set(re.findall(r"NEEDED +(lib\S+)", headers)) <= GLIBC_LIBRARIES
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)) <= 27
        assert set(re.findall(r"R(?:UN)?PATH +(\S+)", headers)) <= {"$ORIGIN/../lib/checkmill"}


def test_no_path_of_the_building_machine_is_kept(binaries: list[Path], from_tarball: Path) -> None:
    for binary in *binaries, from_tarball / "lib" / "checkmill" / "libwgpu_native.so":
        for folder in ROOT, DEPS.resolve():
            assert bytes(folder) not in binary.read_bytes()


def test_pip_takes_the_wheel_on_an_old_glibc(portable_dist: Path) -> None:
    (wheel,) = portable_dist.glob("*.whl")
    assert min(int(minor) for minor in re.findall(r"manylinux_2_(\d+)_", wheel.name)) <= 27


def on_glibc_2_17(program: Path, tmp_path: Path) -> Path:
    """Returns a script that runs the program, which may also have libraries in `tmp_path`.

    The toolchain has a whole glibc, whose loader can start a program in the system's place.
    """
    (libc,) = DEPS.glob("portable/*/sysroot/lib64/libc-2.17.so")
    folders = f"{libc.parent}:{tmp_path}"
    loader = f"'{libc.with_name('ld-2.17.so')}' --inhibit-cache --library-path '{folders}'"
    script = tmp_path / "on_old_glibc"
    script.write_text(f"#!/bin/sh\nLD_BIND_NOW=1 exec {loader} '{program}' \"$@\"\n")
    script.chmod(0o755)
    return script


def test_the_workloads_run_on_glibc_2_17(command: Checkmill, tmp_path: Path) -> None:
    check_command(on_glibc_2_17(command.binary, tmp_path), tmp_path)


def test_the_library_has_collections_on_glibc_2_17(library: Path, tmp_path: Path) -> None:
    (tmp_path / "libcheckmill.so.0").symlink_to(library)
    (tmp_path / "main.c").write_text(COLLECTION_PROGRAM)
    run(DEPS / "portable/bin/gcc", f"-I{ROOT}/include", "main.c", library, cwd=tmp_path)
    assert run(on_glibc_2_17(tmp_path / "a.out", tmp_path), cwd=tmp_path) == "1 of 2: b\n"


def test_the_library_keeps_its_sqlite_and_jansson_to_itself(library: Path, tmp_path: Path) -> None:
    """A process may have loaded the system's too, and neither copy may call the other."""
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library, cwd=tmp_path)
    from_the_old_glibc = {"_init", "_fini"}  # Its start files put these in every library.
    assert set(exported.split()) - from_the_old_glibc == set(FUNCTIONS)
    assert not re.search("sqlite|json|utf8proc", run("nm", "-D", "-u", library, cwd=tmp_path))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names the builds for x86-64")
def test_every_cpu_build_is_there(binaries: list[Path]) -> None:
    """The names are looked for in the files, since this CPU may be unable to run the builds."""
    for binary in binaries:
        for name in b"avx2_sha256", b"avx2_avxvnni", b"avx512", b"avx512_vnni":
            assert name + b"\0" in binary.read_bytes()


@dataclass
class CudaImage:
    is_ptx: bool
    version: tuple[int, int]
    capability: int


def fatbins_in(content: bytes) -> list[list[CudaImage]]:
    """Reads the headers of the images in each fatbin. The images themselves are compressed."""
    fatbins = []
    for header in re.finditer(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)), content):
        (size,) = struct.unpack_from("<Q", content, header.end())
        at = header.start() + 16
        end, images = at + size, []
        while at < end:
            kind, header_size, size, minor, major, capability = struct.unpack_from(
                "<H2xIQ8xHHI", content, at
            )
            images.append(CudaImage(kind == 1, (major, minor), capability))
            at += header_size + size
        fatbins.append(images)
    return fatbins


def test_each_kernel_has_code_for_each_card_and_ptx_of_cuda_12(binaries: list[Path]) -> None:
    for binary in binaries:
        kernels_for_all_cards = 0
        for images in fatbins_in(binary.read_bytes()):
            (ptx,) = [image for image in images if image.is_ptx]
            assert ptx.version <= PTX_OF_CUDA_12_8
            built = {image.capability for image in images if not image.is_ptx}
            assert built == {wanted for wanted in CAPABILITIES if wanted >= ptx.capability}
            kernels_for_all_cards += built == CAPABILITIES
        assert kernels_for_all_cards >= 5  # each workload has at least one


def test_a_driver_for_cuda_12_0_is_enough(command: Checkmill, build: Path) -> None:
    require((build / "stand-in" / "libcuda.so.1").exists(), "nvcc")
    del command.env["CUDA_VISIBLE_DEVICES"]
    command.env |= {"LD_LIBRARY_PATH": str(build / "stand-in"), "STAND_IN": "driver_version=12000"}
    assert "cuda:0" in command.run("selftest", "--device", "cuda:0")[0]

    command.env["STAND_IN"] = "driver_version=11080"
    refusal = command.refuses("selftest", "--device", "cuda", status=3)
    assert "has CUDA 11.8, but this build needs 12" in refusal


def test_cublas_and_vulkan_are_built_in(binaries: list[Path]) -> None:
    """A build without their headers does not look for these functions."""
    for binary in binaries:
        for function in b"cublasSgemm_v2", b"vkEnumeratePhysicalDevices":
            assert function in binary.read_bytes()


def test_opencl_is_built_in(command: Checkmill) -> None:
    require(list(Path("/etc/OpenCL/vendors").glob("pocl*.icd")), "PoCL")
    command.env["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors"
    assert "opencl:0" in listed(command)


@pytest.fixture
def with_lavapipe(command: Checkmill, tmp_path: Path) -> Checkmill:
    """As on a system that has a Vulkan loader and a driver, but no wgpu-native."""
    drivers = list(DEPS.glob("conda/share/vulkan/icd.d/lvp*.json"))
    require(drivers, "lavapipe")
    (tmp_path / "libvulkan.so.1").symlink_to(DEPS / "conda" / "lib" / "libvulkan.so.1")
    command.env |= {"VK_ICD_FILENAMES": str(drivers[0]), "LD_LIBRARY_PATH": str(tmp_path)}
    command.env.pop("CHECKMILL_WGPU_LIBRARY", None)
    return command


@pytest.mark.parametrize("command", ["tarball"], indirect=True)
def test_the_tarball_brings_wgpu_native(with_lavapipe: Checkmill) -> None:
    assert "webgpu:0" in with_lavapipe.run("selftest", "--device", "webgpu:0")[0]


@pytest.mark.parametrize("command", ["wheel"], indirect=True)
def test_the_wheel_takes_wgpu_native_by_name(with_lavapipe: Checkmill) -> None:
    library = DEPS / "portable-runtimes" / "lib" / "libwgpu_native.so"
    with_lavapipe.env["CHECKMILL_WGPU_LIBRARY"] = str(library)
    assert "webgpu:0" in listed(with_lavapipe)


def index_command(command: Checkmill, documents: int) -> list[str]:
    """Saves a small corpus, and gives the words that index it."""
    tokens = np.random.default_rng(documents).standard_normal((30 * documents, 32), "f4")
    command.save("tokens.npy", tokens / np.linalg.norm(tokens, axis=1, keepdims=True))
    command.save("lengths.npy", np.full(documents, 30))
    return ["plaid", "index", "tokens.npy", "--lengths", "lengths.npy", "--out", "index"]


def test_an_index_is_replaced_in_one_step(command: Checkmill, tmp_path: Path) -> None:
    """The old glibc has no renameat2. Moving the old index aside, the other way, is barred."""
    (tmp_path / "bar.c").write_text("""
        #include <errno.h>
        #include <fcntl.h>
        #include <stdio.h>
        #include <string.h>
        int rename(const char *from, const char *to) {
            const char *name = strrchr(from, '/');
            errno = EPERM;
            return name && !strcmp(name, "/index") ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
        }
    """)
    run("cc", "-shared", "-fPIC", "bar.c", "-o", "bar.so", cwd=tmp_path)
    command.env["LD_PRELOAD"] = str(tmp_path / "bar.so")
    for documents in 20, 25:
        command.run(*index_command(command, documents), "--force")
        assert len(json.loads((tmp_path / "index" / "doclens.0.json").read_text())) == documents


def test_a_folder_bound_onto_itself_is_known_as_a_mount_point(command: Checkmill) -> None:
    """Only statx tells this, and the old glibc has none."""
    (command.folder / "index").mkdir()
    bind = 'mount --bind index index && exec "$@"'
    bound = ["unshare", "--map-root-user", "--mount", "sh", "-c", bind, "sh"]
    if subprocess.run([*bound, "true"], cwd=command.folder, capture_output=True).returncode:
        pytest.skip("needs mount namespaces")
    words = *bound[1:], command.binary, *index_command(command, 20)
    assert "mount point" in Checkmill(bound[0], command.folder).refuses(*words)
