"""Finds the machine's drivers and devices, and tells real cards from imitations."""

import atexit
import contextlib
import glob
import importlib.util
import json
import os
import platform
import shutil
import tempfile
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

from runner import Failed, Shell

KIT = Path(__file__).resolve().parent
CHECKMILL = KIT / "bin" / "checkmill"


class Device(NamedTuple):
    id: str
    name: str
    memory: int
    is_card: bool

    @property
    def backend(self) -> str:
        return self.id.split(":")[0]


def read_device(entry: Dict[str, Any]) -> Device:
    is_imitation = entry["software"] or "stand-in" in entry["name"]
    is_card = entry["id"] != "cpu" and not is_imitation
    return Device(entry["id"], entry["name"], entry["memory"], is_card)


def cublas_folders() -> List[str]:
    """Returns the folders where PyTorch's wheels keep cuBLAS, which the loader does not search."""
    package = importlib.util.find_spec("nvidia")
    roots = list(package.submodule_search_locations or []) if package else []
    libraries = [path for root in roots for path in Path(root).glob("*/lib/libcublas.so.1[23]")]
    return [str(library.parent) for library in libraries]


def opencl_drivers() -> str:
    """Returns a folder that lists the system's OpenCL drivers, and NVIDIA's if it is missing."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    files = [Path(path) for path in glob.glob("/etc/OpenCL/vendors/*.icd")]
    if not any("nvidia" in file.read_text() for file in files):
        files.append(KIT / "drivers" / "nvidia.icd")
    for file in files:
        shutil.copy(file, folder)
    return folder


def environment() -> Dict[str, str]:
    """Returns the environment for the steps' programs. The caller's own settings come first."""
    variables = dict(os.environ)
    folders = [variables.get("LD_LIBRARY_PATH"), str(KIT / "lib"), *cublas_folders()]
    variables["LD_LIBRARY_PATH"] = ":".join(folder for folder in folders if folder)
    variables["PYTHONPATH"] = str(KIT / "python")
    variables["PYTHONDONTWRITEBYTECODE"] = "1"
    variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    variables["CHECKMILL_REQUIRE_RUNTIMES"] = "1"
    variables.setdefault("CHECKMILL_WGPU_LIBRARY", str(KIT / "lib" / "libwgpu_native.so"))
    # A container often has NVIDIA's libraries without the files that tell the loaders of them.
    variables.setdefault("OCL_ICD_VENDORS", opencl_drivers())
    if not glob.glob("/etc/vulkan/icd.d/nv*") + glob.glob("/usr/share/vulkan/icd.d/nv*"):
        variables.setdefault("VK_ADD_DRIVER_FILES", str(KIT / "drivers" / "nvidia_vulkan.json"))
    return variables


class Machine:
    """The facts that the first two steps find. `wanted` is the list that --device gave, if any."""

    def __init__(self, wanted: Optional[str]) -> None:
        self.chosen: List[Device] = []
        self.notes: List[str] = []
        self._wanted = wanted

    def list_devices(self, shell: Shell) -> None:
        listing = json.loads(shell.run(CHECKMILL, "devices", "--json"))
        devices = [read_device(entry) for entry in listing["devices"]]
        cpu = listing["devices"][0]
        self.notes.append(f"cpu: {cpu['name']}, {cpu['threads']} threads, {cpu['isa']}")
        if self._wanted is None:
            self.chosen = [device for device in devices if device.is_card] + devices[:1]
            self.notes += [f"{e['backend']}: {e['reason']}" for e in listing["unavailable"]]
            if len(self.chosen) == 1:
                raise Failed("there is no real card; give --device to rehearse without one")
            return
        names = [name.strip() for name in self._wanted.split(",")]
        self.chosen = [d for d in devices if d.id in names or d.backend in names]
        for name in names:
            if not any(name in (device.id, device.backend) for device in devices):
                reasons = [e["reason"] for e in listing["unavailable"] if e["backend"] in name]
                raise Failed("; ".join([f"there is no device {name!a}", *reasons]))

    def describe(self, shell: Shell) -> None:
        version = shell.run(CHECKMILL, "--version").strip()
        self.notes.insert(0, f"{version} on {platform.platform()}")
        # These only add to the report and the log, so the step does not depend on them.
        with contextlib.suppress(Failed):
            if shutil.which("lscpu"):
                shell.run("lscpu")
            if shutil.which("nvidia-smi"):
                facts = "name,driver_version,power.limit,clocks.max.sm,pcie.link.gen.max"
                cards = shell.run("nvidia-smi", f"--query-gpu={facts}", "--format=csv,noheader")
                self.notes += [f"{facts}: {card}" for card in cards.splitlines()]
