"""The default recipe of `plaid index`, its fast codes, and the classic recipe of release 0.1."""

import hashlib
import re

import numpy as np
import pytest
from indexes import BUILD, PRUNED, check_index, contents, save_corpus, topical_tokens, unit


def build(checkmill, *options):
    checkmill.run(*BUILD, "--force", *options)
    return contents(checkmill.folder / "index")


def built(checkmill, tokens, *options):
    save_corpus(checkmill, tokens, [len(tokens)])
    build(checkmill, *options)
    exact = "--fast-codes" not in options
    return check_index(checkmill.folder / "index", tokens, [len(tokens)], exact_codes=exact)


def squared_error(index):
    return np.square(index.residuals - index.bucket_weights[index.buckets], dtype="f8").mean()


@pytest.mark.parametrize(("nbits", "gain"), [(1, 1.03), (2, 1.3), (4, 2.5), (8, 10)])
def test_buckets_meet_the_conditions_of_lloyd_and_max(checkmill, rng, nbits, gain):
    """So few tokens are all in the sample."""
    tokens = topical_tokens(rng, 4000, 40)
    index = built(checkmill, tokens, "--nbits", nbits)
    weights, buckets = index.bucket_weights.astype("f8"), index.buckets.ravel()
    assert (np.diff(weights) > 0).all()
    assert np.allclose(index.bucket_cutoffs, (weights[1:] + weights[:-1]) / 2, rtol=1e-6, atol=0)
    means = np.bincount(buckets, index.residuals.ravel()) / np.bincount(buckets)
    bin_width = np.abs(index.residuals).max() / 2**14
    assert np.allclose(weights, means, rtol=0, atol=3 * bin_width)
    assert np.allclose(index.avg_residual, np.abs(index.residuals).mean(0))
    classic = built(checkmill, tokens, "--nbits", nbits, "--classic")
    assert squared_error(index) * gain < squared_error(classic)


def test_fewer_values_than_buckets_are_kept(checkmill):
    tokens = np.float32([[0.6, 0.8], [0.8, 0.6], [1, 0]] * 5)
    index = built(checkmill, tokens, "--centroids", 1, "--nbits", 8)
    assert (np.diff(index.bucket_cutoffs) >= 0).all()
    assert np.allclose(index.decoded, tokens, rtol=0, atol=1e-4)


def test_pruning_loses_little(checkmill, rng):
    tokens = topical_tokens(rng, 36_000, 24)
    classic, default, fast = (
        built(checkmill, tokens, *PRUNED, *more) for more in (["--classic"], [], ["--fast-codes"])
    )
    errors = [np.square(index.residuals).sum(1).mean() for index in (classic, default, fast)]
    assert errors[1] < 1.05 * errors[0]
    assert errors[2] < 1.02 * errors[1]
    assert 0.95 < (fast.codes == default.codes).mean() < 1
    for table in "centroids", "bucket_cutoffs", "bucket_weights":
        assert np.array_equal(getattr(fast, table), getattr(default, table))


@pytest.mark.parametrize(
    ("count", "topic_length", "centroids"), [(1500, 188, 16), (40_000, 40, 1300)]
)
def test_tokens_in_the_order_of_their_topics_train_as_well(
    checkmill, rng, count, topic_length, centroids
):
    """The early rounds see a part of the tokens, and it must cover every topic, the last too."""
    topics = rng.standard_normal((count // topic_length + 1, 32))
    tokens = topics[np.arange(count) // topic_length] + 0.3 * rng.standard_normal((count, 32))
    tokens = unit(tokens).astype("f4")
    classic, default = (
        np.square(built(checkmill, tokens, "--centroids", centroids, *more).residuals).sum(1).mean()
        for more in (["--classic"], [])
    )
    assert default < 1.1 * classic


def test_a_crowd_of_near_duplicates_does_not_spoil_the_other_codes(checkmill, rng):
    tokens = topical_tokens(rng, 12_000, 64)
    in_crowd = rng.random(len(tokens)) < 0.4
    tokens[in_crowd] = unit(tokens[0] + 1e-3 * rng.standard_normal((in_crowd.sum(), 64)))
    default, fast = (built(checkmill, tokens, *PRUNED, *more) for more in ([], ["--fast-codes"]))
    assert (fast.codes == default.codes)[~in_crowd].mean() > 0.95


def test_fast_codes_are_the_same_bytes_everywhere(checkmill, rng):
    """The first rounds see a part of the tokens."""
    save_corpus(checkmill, topical_tokens(rng, 36_001, 18).astype("f2"), [36_001])
    options = *PRUNED, "--fast-codes"
    expected = build(checkmill, *options, "--threads", 1)
    assert build(checkmill, *options, "--threads", 5) == expected
    budget = re.search(r"\d+K$", checkmill.refuses(*BUILD, *options, "--force", "--memory", 1))[0]
    assert build(checkmill, *options, "--memory", budget, "--threads", 3) == expected
    checkmill.save("x.npy", np.asfortranarray(checkmill.load("x.npy").astype("f4")))
    checkmill.env["CHECKMILL_ISA"] = "portable"
    assert build(checkmill, *options) == expected


@pytest.mark.parametrize("kind", ["alike", "one crowd", "near-duplicates", "circle", "no spare"])
def test_fast_codes_of_awkward_tokens(checkmill, rng, kind):
    tokens = topical_tokens(
        rng, 2200 if kind == "no spare" else 7000, 2 if kind == "circle" else 10
    )
    if kind == "alike":
        tokens[:] = tokens[0]
    elif kind == "one crowd":
        tokens[:6000] = unit(tokens[0] + 1e-4 * tokens[:6000])
    elif kind == "near-duplicates":
        tokens = unit(tokens[rng.integers(5, size=len(tokens))] + 1e-5 * tokens)
    index = built(checkmill, tokens, "--centroids", 2200, "--fast-codes")
    assert (index.decoded * tokens).sum(1).mean() > 0.9995


def test_few_centroids_keep_exact_codes(checkmill, rng):
    save_corpus(checkmill, topical_tokens(rng, 3000, 8), [3000])
    assert build(checkmill, "--fast-codes") == build(checkmill)


def test_classic_and_fast_codes_exclude_each_other(checkmill, rng):
    save_corpus(checkmill, topical_tokens(rng, 10, 8), [10])
    assert "not both" in checkmill.refuses(*BUILD, "--classic", "--fast-codes")


def test_classic_gives_the_arrays_of_the_first_release(checkmill):
    """The digest is of what release 0.1 built. Both samples are drawn from the tokens."""
    numbers = np.frombuffer(hashlib.shake_128(b"tokens").digest(9000 * 12), "i1")
    save_corpus(checkmill, numbers.reshape(9000, 12).astype("f4"), [30] * 300)
    files = build(checkmill, "--classic", "--normalize", "--centroids", 30)
    arrays = b"".join(files[name] for name in sorted(files) if name.endswith(".npy"))
    assert hashlib.sha256(arrays).hexdigest()[:32] == "4480d8d5a20fd9890dde251612bfd8d6"
