"""Each cause has its exception, which is still of the kind that it was in release 0.1."""

import os

import checkmill as cm
import numpy as np
import pytest

ROWS = np.eye(8)


def test_an_output_that_is_taken(tmp_path):
    def build_again(_):
        with pytest.raises(cm.OutputBusyError):
            cm.plaid.build_index(tmp_path / "index", ROWS, [8])
        tries.append(True)

    tries = []
    cm.plaid.build_index(
        tmp_path / "index",
        ROWS,
        [8],
        progress=lambda now: now.stage == "saving" and build_again(now),
    )
    assert tries
    with pytest.raises(cm.OutputExistsError):
        cm.plaid.build_index(tmp_path / "index", ROWS, [8])


def test_a_file_that_is_damaged_or_changes(tmp_path):
    path = tmp_path / "y.npy"
    np.save(path, np.ones(100_000))
    with pytest.raises(cm.FileChangedError):
        cm.integrate.from_file(path, progress=lambda _: os.truncate(path, 1000))
    with pytest.raises(cm.DamagedFileError):
        cm.integrate.from_file(path)


def test_a_bad_row_has_its_number(tmp_path):
    (tmp_path / "y.csv").write_text("y\n1\n2\nthree\n4\n")
    buckets = cm.plaid.Buckets(np.zeros(1), np.zeros(2))
    for action in (
        lambda: cm.integrate.from_file(tmp_path / "y.csv"),
        lambda: cm.plaid.kmeans(ROWS * (np.arange(8) != 2)),
        lambda: cm.plaid.decode([0, 7, 8], np.zeros((3, 1), np.uint8), ROWS, buckets),
    ):
        with pytest.raises(cm.BadRowError) as raised:
            action()
        assert (raised.value.row, raised.value.item) == (2, None)


def test_a_bad_argument_is_a_plain_value_error(tmp_path):
    with pytest.raises(ValueError, match="length") as raised:
        cm.plaid.build_index(tmp_path, ROWS, [9, -1])
    assert raised.type is ValueError
