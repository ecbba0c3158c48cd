"""Installs and runs the HiveOS archive as HiveOS would.

The rules are those of hive/miners/custom/README.md in the repository minershive/hiveos-linux.
"""

import json
import re
import subprocess
import sys
import tarfile
import time

import pytest
from conftest import ROOT
from ergo_servers import ADDRESS, ROWS, Pool
from loopback import closed_port, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="HiveOS is Linux")


@pytest.fixture
def installed(checkmill, tmp_path):
    """The miner's folder. The manifest's absolute paths are moved under the test's own folder."""
    (tmp_path / "prefix" / "bin").mkdir(parents=True)
    (tmp_path / "prefix" / "bin" / "checkmill").symlink_to(checkmill.binary)
    subprocess.run([ROOT / "scripts" / "package-hiveos", tmp_path / "prefix", tmp_path], check=True)
    (archive,) = tmp_path.glob("*.tar.gz")
    name, version = archive.name.removesuffix(".tar.gz").rsplit("-", 1)
    with tarfile.open(archive) as packed:
        assert {member.split("/")[0] for member in packed.getnames()} == {name}
        for script in "config", "run", "stats":
            assert packed.getmember(f"{name}/h-{script}.sh").mode == 0o755
    folder = tmp_path / "hive" / "miners" / "custom" / name
    folder.parent.mkdir(parents=True)
    subprocess.run(["tar", "-xzf", archive, "-C", folder.parent], check=True)
    manifest = (folder / "h-manifest.conf").read_text()
    values = dict(re.findall(r"^(\w+)=(.*)", manifest, re.M))
    assert (values["CUSTOM_NAME"], values["CUSTOM_VERSION"]) == (name, version)
    assert values["CUSTOM_CONFIG_FILENAME"].startswith(f"/hive/miners/custom/{name}/")
    assert not values["CUSTOM_LOG_BASENAME"].endswith(".log")
    (folder / "h-manifest.conf").write_text(manifest.replace("=/", f"={tmp_path}/"))
    return folder


def stats_of(folder):
    script = 'source "$0/h-stats.sh"; echo "[$khs, $stats]"'
    return json.loads(subprocess.check_output(["bash", "-c", script, folder], cwd="/"))


def test_a_flight_sheet_starts_a_miner_whose_stats_are_read(checkmill, installed):
    assert stats_of(installed) == [0, None]
    password = 'a "b" #$(c)'
    with Pool().running() as pool, closed_port() as down:
        sheet = {
            "CUSTOM_URL": f"{down}\r\n{pool.url}",
            "CUSTOM_TEMPLATE": ADDRESS,
            "CUSTOM_PASS": password,
            "CUSTOM_USER_CONFIG": f"--rows {ROWS} --threads 1\n--worker 'rig $1'",
        }
        configure = 'source "$0/h-manifest.conf"; source "$0/h-config.sh"'
        subprocess.run(["bash", "-c", configure, installed], env=checkmill.env | sheet, check=True)
        run = installed / "h-run.sh"
        with subprocess.Popen(
            run, cwd=installed, env=checkmill.env, stdout=subprocess.DEVNULL
        ) as miner:
            try:
                wait_until(lambda: pool.shares)
                wait_until(lambda: stats_of(installed)[1]["ar"][0])
                khs, stats = stats_of(installed)
            finally:
                miner.terminate()
    assert miner.returncode == 0
    assert pool.heard[1]["params"] == [f"{ADDRESS}.rig $1", password]
    assert (stats["hs"], stats["bus_numbers"], stats["ar"][1]) == ([khs], [None], 0)
    assert khs > 0
    assert stats_of(installed) == [0, None]
    assert "accepted" in next(checkmill.folder.glob("var/log/miner/*/*.log")).read_text()


METRICS = """\
checkmill_hashes_per_second{{workload="ergo",device="cuda:0"}} 120000000
checkmill_hashes_per_second{{workload="ergo",device="cuda:1"}} 61500.5
checkmill_hashes_per_second{{workload="ergo",device="cpu"}} 0
checkmill_temperature_celsius{{workload="ergo",device="cuda:0"}} 61
checkmill_fan_percent{{workload="ergo",device="cuda:0"}} 40
checkmill_device_info{{workload="ergo",device="cuda:0",pci="0000:0a:00.0"}} 1
checkmill_device_info{{workload="ergo",device="cuda:1",pci="0000:c1:00.0"}} 1
checkmill_finds_total{{workload="ergo",result="accepted"}} 123
checkmill_finds_total{{workload="ergo",result="rejected"}} 3
checkmill_running{{workload="ergo"}} 1
checkmill_uptime_seconds{{workload="ergo"}} 77.2
checkmill_updated_timestamp_seconds{{workload="ergo"}} {}
"""


def test_the_stats_of_a_rig_with_cards(installed, tmp_path):
    metrics = tmp_path / "var" / "log" / "miner" / installed.name / "checkmill.prom"
    metrics.parent.mkdir(parents=True)
    metrics.write_text(METRICS.format(int(time.time())))
    khs, stats = stats_of(installed)
    assert khs == pytest.approx(120_061.5)
    assert stats == {
        "hs": pytest.approx([120_000, 61.5], abs=0.01),
        "hs_units": "khs",
        "temp": [61, 0],
        "fan": [40, 0],
        "uptime": 77,
        "algo": "autolykos2",
        "ar": [123, 3],
        "bus_numbers": [10, 193],
    }
    metrics.write_text(METRICS.format(int(time.time()) - 100))
    assert stats_of(installed) == [0, None]
