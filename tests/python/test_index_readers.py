"""An open `Index`: stopping its searches, and what it does when its folder changes."""

import pytest
from checkmill import plaid
from indexes import bunched_tokens


def test_a_search_can_be_stopped_within_one_long_document(tmp_path, rng):
    """Scoring it takes 10^11 multiply-adds, which is time for far more than ten reports."""
    tokens = bunched_tokens(rng, 80_000, 16)
    index = plaid.build_index(tmp_path, [tokens], num_centroids=2, device="cpu")
    reports = []

    def stop_at_the_tenth(progress):
        if progress.stage == "searching":
            reports.append(progress.done)
        if len(reports) == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.search(tokens, progress=stop_at_the_tenth)
    assert reports == [0] * 10
