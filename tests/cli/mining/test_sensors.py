"""Tests the cards' sensors and --temp-limit, on a stand-in for NVML and a fake sysfs tree."""

import os

import pytest
from conftest import listed
from ergo_servers import Pool
from loopback import STATUS_PORT, Miner, wait_until

FIRST, SECOND = "0000:0a:00.0", "0000:c1:00.0"
READINGS = "temperature", "memory_temperature", "power", "fan"
AMD_CARD = {
    "temp1_label": "edge",
    "temp1_input": 61000,
    "temp2_label": "junction",
    "temp2_input": 75000,
    "temp3_label": "mem",
    "temp3_input": 84000,
    "power1_average": 123_000_000,
    "pwm1": 102,
}


def replace(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("new").write_text(f"{text}\n")
    path.with_name("new").replace(path)


class Sensors:
    def __init__(self, folder):
        self.folder = folder

    def hwmon_folder(self, pci):
        return self.folder / "sys" / "bus" / "pci" / "devices" / pci / "hwmon" / "hwmon3"

    def hwmon(self, pci, **files):
        for name, value in files.items():
            replace(self.hwmon_folder(pci) / name, value)

    def nvml(self, pci, *values):
        replace(self.folder / f"nvml-{pci}", " ".join(map(str, values)))


@pytest.fixture
def sensors(checkmill, build, two_cards):
    two_cards("HONEST")
    checkmill.env["LD_LIBRARY_PATH"] += f":{build / 'tests' / 'nvml'}"
    checkmill.env["CHECKMILL_SYSFS"] = str(checkmill.folder / "sys")
    return Sensors(checkmill.folder)


def readings_of(device):
    return tuple(device.get(name) for name in READINGS)


def test_devices_shows_each_cards_own_readings(checkmill, sensors):
    sensors.hwmon(FIRST, **AMD_CARD)
    sensors.nvml(SECOND, 55, 70, 250_500, 33)
    devices = listed(checkmill)
    assert readings_of(devices["opencl:0"]) == (61, 84, 123, 40)
    assert readings_of(devices["opencl:1"]) == (55, 70, 250.5, 33)
    assert readings_of(devices["cpu"]) == (None,) * 4
    assert f"PCI {FIRST}, 61 C, memory 84 C, 123 W, fan 40%" in checkmill.run("devices")[0]


def test_a_reading_that_is_absent_or_absurd_is_left_out(checkmill, sensors):
    sensors.hwmon(FIRST, temp1_input=511000, power1_input=9_000_000, pwm1="N/A")
    sensors.nvml(SECOND, 55, -1, -1, -1)
    devices = listed(checkmill)
    assert readings_of(devices["opencl:0"]) == (None, None, 9, None)
    assert readings_of(devices["opencl:1"]) == (55, None, None, None)


def test_a_hot_card_pauses_while_a_hung_sensor_stalls_nothing(checkmill, sensors):
    sensors.hwmon(FIRST, **AMD_CARD | {"temp1_input": 80000})
    os.mkfifo(checkmill.folder / f"nvml-{SECOND}")
    limit = "--temp-limit", "80:65", "--devices", "1,0"
    with Pool().running() as pool, Miner(checkmill, *pool.command(*limit, *STATUS_PORT)) as miner:

        def card():
            return miner.status()["devices"][0]

        assert miner.awaits("device_paused")["temperature"] == 80
        assert miner.awaits("accepted")["device"] == "opencl:1"
        sensors.hwmon(FIRST, temp1_input=66000)
        wait_until(lambda: card()["temperature"] == 66)
        assert (card()["state"], card()["hashes"]) == ("paused", "0")
        sensors.hwmon(FIRST, temp1_input=65000)
        miner.awaits("accepted", "opencl:0")
        device, metrics = card(), miner.metrics()
        assert device["hashes_per_joule"] == pytest.approx(device["rate"] / 123, rel=0.05)
        names = "temperature_celsius", "memory_temperature_celsius", "power_watts", "fan_percent"
        assert [metrics[f"checkmill_{name}", "ergo", "opencl:0"] for name in names] == [
            65,
            84,
            123,
            40,
        ]
        assert ("checkmill_power_watts", "ergo", "opencl:1") not in metrics
        miner.awaits("warning", "opencl:1 gives no temperature")
        assert len(miner.stop().named("device_resumed")) == 1


def test_a_cards_memory_has_a_limit_of_its_own(checkmill, sensors):
    sensors.nvml(SECOND, 55, 104, 250_000, 33)
    words = "--memory-temp-limit", 100, "--device", 1
    with Pool().running() as pool, Miner(checkmill, *pool.command(*words)) as miner:
        miner.awaits(
            "device_paused", "opencl:1 is paused: its memory is at 104 C, and has to cool to 90"
        )
        assert miner.stop().events[0]["devices"] == ["opencl:1"]
        assert "no card 2" in checkmill.refuses(*pool.command("--devices", "0,2"), status=3)


def test_a_card_stays_paused_when_the_reading_that_paused_it_fails(checkmill, sensors):
    sensors.nvml(SECOND, 55, 104, 250_000, 33)
    words = "--temp-limit", 80, "--memory-temp-limit", 100, "--device", 1
    with Pool().running() as pool, Miner(checkmill, *pool.command(*words)) as miner:
        miner.awaits("device_paused")
        sensors.nvml(SECOND, 55, -1, 250_000, 33)
        told = len(miner.named("warning", "no memory temperature"))
        miner.awaits("warning", "no memory temperature", count=told + 1)
        assert not miner.named("device_resumed")
        sensors.nvml(SECOND, 55, 90, 250_000, 33)
        miner.awaits("device_resumed", "it has cooled")
