"""What `plaid index` writes, from ordinary, awkward and bad input."""

import os
import re
import resource
import subprocess
import sys

import numpy as np
import pytest
from conftest import listed, require
from indexes import (
    BUILD,
    bunched_tokens,
    check_index,
    contents,
    make_corpus,
    make_padded_corpus,
    save_corpus,
    unit,
)


def build_and_check(checkmill, tokens, lengths, *options):
    save_corpus(checkmill, tokens, lengths)
    summary = checkmill.json(*BUILD, *options)
    index = check_index(checkmill.folder / "index", tokens, lengths)
    cosines = (index.decoded * unit(tokens.astype("f8"))).sum(1)
    assert summary["mean_cosine"] == pytest.approx(cosines.mean(), abs=1e-4)
    return index, summary


def rebuild(checkmill, *words):
    checkmill.run(*words, "--force")
    return contents(checkmill.folder / "index")


@pytest.mark.parametrize(("nbits", "cosine"), [(1, 0.99), (2, 0.995), (4, 0.9985), (8, 0.9999)])
def test_classic_tables_are_the_quantiles_of_the_residuals(checkmill, rng, nbits, cosine):
    tokens = bunched_tokens(rng, 3000, 40)
    index, summary = build_and_check(checkmill, tokens, [30] * 100, "--nbits", nbits, "--classic")
    quantiles = np.quantile(index.residuals.astype("f8"), np.arange(2 << nbits) / (2 << nbits))
    assert np.allclose(index.bucket_weights, quantiles[1::2], rtol=1e-6, atol=0)
    assert np.allclose(index.bucket_cutoffs, quantiles[2::2], rtol=1e-6, atol=0)
    assert np.allclose(index.avg_residual, np.abs(index.residuals).mean(0))
    lengths = np.linalg.norm(index.residuals, axis=1)
    assert index.cluster_threshold[0] == pytest.approx(np.quantile(lengths, 0.75))

    size = sum(map(len, contents(checkmill.folder / "index").values()))
    assert summary.pop("mean_cosine") > cosine
    assert summary == {
        **{"documents": 100, "tokens": 3000, "centroids": 512, "width": 40, "nbits": nbits},
        **{"bytes": size, "compression": tokens.nbytes / size},
        **{"devices": ["cpu"], "checked": "none", "warnings": []},
    }


def test_the_summary_gives_size_compression_and_cosine(checkmill, rng):
    make_corpus(checkmill, rng)
    out, _ = checkmill.run(*BUILD)
    assert re.search(r"\nsize [\d.]+ KiB, compression [\d.]+x, mean cosine 0\.9\d+\n$", out)


@pytest.mark.parametrize("count", [1, 2, 19, 71])
def test_fewer_tokens_than_centroids(checkmill, rng, count):
    tokens = bunched_tokens(rng, count, 128)
    index, summary = build_and_check(checkmill, tokens, [count], "--centroids", 128)
    assert len(index.centroids) == count
    assert summary["mean_cosine"] > 0.999999


def test_all_tokens_alike(checkmill, rng):
    tokens = np.repeat(bunched_tokens(rng, 1, 32), 600, axis=0)
    assert build_and_check(checkmill, tokens, [6] * 100)[1]["mean_cosine"] > 0.999999


def test_tokens_that_cancel_out(checkmill, rng):
    token = bunched_tokens(rng, 1, 8)
    build_and_check(checkmill, np.concatenate([token, -token]), [2], "--centroids", 1)


def test_empty_clusters_are_restarted(checkmill, rng):
    """Most first centroids are the same common token, and all but one of those get no member."""
    tokens = bunched_tokens(rng, 2000, 16)
    tokens[rng.random(2000) < 0.7] = tokens[0]
    index, _ = build_and_check(checkmill, tokens, [2000], "--centroids", 100, "--rounds", 20)
    assert np.count_nonzero(index.ivf_lengths) > 90


def test_empty_documents_and_an_empty_chunk(checkmill, rng):
    lengths = np.zeros(150_002, "u1")
    lengths[[1, 49_999, 100_000, 149_999, 150_000]] = 200, 31, 7, 255, 1
    index, _ = build_and_check(checkmill, bunched_tokens(rng, 494, 8), lengths)
    assert [len(chunk) for chunk in index.chunks] == [50_000, 50_000, 50_000, 2]


@pytest.mark.parametrize(("width", "nbits"), [(1, 8), (6, 4), (12, 2), (129, 8), (4096, 1)])
def test_any_width_that_fills_bytes(checkmill, rng, width, nbits):
    tokens = bunched_tokens(rng, 150, width)
    build_and_check(checkmill, tokens, [50] * 3, "--nbits", nbits, "--centroids", 20)


def test_the_form_of_the_files_changes_nothing(checkmill, rng):
    lengths = np.array([40, 0, 25, 135, 100])
    tokens, _ = save_corpus(checkmill, bunched_tokens(rng, 300, 24).astype("f2"), lengths)
    expected = rebuild(checkmill, *BUILD)
    check_index(checkmill.folder / "index", tokens, lengths)
    forms = ("<f4", "C"), (">f2", "F"), ("<f8", "F"), (">f4", "C")
    for number, rows, form in zip(
        (1, 2, 10, 11), np.split(tokens, [7, 7, 211]), forms, strict=True
    ):
        checkmill.save(f"part{number}.npy", np.asarray(rows, *form))
    checkmill.save("n1.npy", lengths[:2].astype(">i2"))
    checkmill.save("n2.npy", np.array([]))
    checkmill.save("n10.npy", lengths[2:, None].astype("u8"))
    words = "plaid", "index", "part*.npy", "--lengths", "n[0-9]*.npy", "--out", "index/"
    assert rebuild(checkmill, *words) == expected


def test_normalize_scales_rows_and_leaves_out_zeros(checkmill, rng):
    tokens = bunched_tokens(rng, 200, 16) * 10 ** rng.uniform(-30, 30, (200, 1)).astype("f4")
    expected = unit(tokens.astype("f8"))
    tokens[[77, 150]] = 0
    save_corpus(checkmill, tokens, [200])
    assert "x.npy: row 77 is the first that is all zeros" in checkmill.run(*BUILD, "--normalize")[1]
    check_index(checkmill.folder / "index", np.delete(expected, [77, 150], 0), [198])


def least_budget(checkmill, *options):
    return re.search(r"\d+K$", checkmill.refuses(*BUILD, *options, "--force", "--memory", 1))[0]


def test_rows_of_zeros_are_as_if_never_given(checkmill, rng):
    """Some are scattered, and a run of them covers a whole block of the bitmap of 16,384 rows."""
    tokens, lengths = make_padded_corpus(checkmill, rng)
    options = "--normalize", "--rounds", 1, "--centroids", 20
    summary = checkmill.json(*BUILD, *options, "--threads", 3)
    got = contents(checkmill.folder / "index")
    assert summary["tokens"] == len(tokens)
    budget = least_budget(checkmill, *options)
    assert rebuild(checkmill, *BUILD, *options, "--memory", budget) == got
    checkmill.save("x.npy", np.asfortranarray(checkmill.load("x.npy")))
    assert rebuild(checkmill, *BUILD, *options) == got
    save_corpus(checkmill, tokens, lengths)
    assert rebuild(checkmill, *BUILD, *options) == got


@pytest.mark.parametrize("recipe", [[], ["--classic"]])
def test_the_seed_alone_decides_the_bytes(checkmill, rng, recipe):
    """The least budget spills everything, and sums the centroids in several slices."""
    tokens, lengths = make_corpus(checkmill, rng, documents=60, width=1024)
    words = *BUILD, *recipe, "--centroids", 400, "--rounds", 2
    expected = rebuild(checkmill, *words, "--threads", 1)
    check_index(checkmill.folder / "index", tokens, lengths)
    assert rebuild(checkmill, *words, "--threads", 5, "--seed", 42) == expected
    assert rebuild(checkmill, *words, "--memory", least_budget(checkmill, *words[-4:])) == expected
    assert rebuild(checkmill, *words, "--seed", 0)["centroids.npy"] != expected["centroids.npy"]
    checkmill.env["CHECKMILL_ISA"] = "portable"
    assert rebuild(checkmill, *words) == expected


def test_lists_longer_than_memory(checkmill, rng):
    """One list outgrows a bin of the least budget, and the others share bins."""
    tokens = bunched_tokens(rng, 600_000, 2)
    tokens[:300_000] = 0.6, -0.8
    lengths = np.repeat([1, 3], [450_000, 50_000])
    options = "--centroids", 12, "--nbits", 8
    save_corpus(checkmill, tokens, lengths)
    least = least_budget(checkmill, *options)
    index, _ = build_and_check(checkmill, tokens, lengths, *options, "--memory", least)
    assert index.ivf_lengths.max() * 8 > int(least[:-1]) * 1024 / 2
    expected = contents(checkmill.folder / "index")
    assert rebuild(checkmill, *BUILD, *options) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_corpus_larger_than_the_memory_allowed(checkmill, rng):
    if b"san_" in subprocess.check_output(["nm", "-D", checkmill.binary]):
        pytest.skip("a sanitizer takes terabytes of addresses")
    tokens = bunched_tokens(rng, 10_000, 512)
    for shard in range(6):
        checkmill.save(f"x{shard}.npy", np.roll(tokens, shard, axis=1))
    checkmill.save("n.npy", np.full(600, 100))
    (checkmill.folder / "spill").mkdir()
    checkmill.env["MALLOC_ARENA_MAX"] = "1"
    summary = checkmill.json(
        *("plaid", "index", "x?.npy", *BUILD[3:], "--centroids", 128, "--rounds", 1),
        *("--memory", "8M", "--temp", "spill", "--threads", 2, "--device", "cpu"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (18 << 20, 18 << 20)),
    )
    assert summary["tokens"] == 60_000  # 117 MiB, of which 64 MiB are the sample
    assert os.listdir(checkmill.folder / "spill") == []


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (np.nan, "is not finite"),
        (-np.inf, "is not finite"),
        (1e300, "is not finite in float32"),
        (1.011, "has length 1.011, not within 1% of 1; .* --normalize"),
        (0, "has length 0, .* padding"),
    ],
)
def test_the_first_bad_row_is_named(checkmill, rng, spoil, words):
    tokens = bunched_tokens(rng, 30_000, 8).astype("f8")
    tokens[[12_345, 12_346, 29_000]] *= spoil
    save_corpus(checkmill, tokens, [30_000])
    assert re.search(f"x.npy: row 12345 {words}", checkmill.refuses(*BUILD, "--threads", 4))
    checkmill.save("y1.npy", tokens[:12_000])
    checkmill.save("y2.npy", tokens[12_000:])
    message = checkmill.refuses("plaid", "index", "y?.npy", *BUILD[3:])
    assert "y2.npy: row 345 (12345 of all the files)" in message


@pytest.mark.parametrize(
    ("shape", "lengths", "options", "words"),
    [
        ((10, 8), [4, 5], (), "sum to 9, but the vectors have 10 rows"),
        ((10, 8), [0, 4, 10], (), "not where it ends"),
        ((10, 8), [11, -1], (), "length 1 is -1"),
        ((10, 8), np.array([2**63, 2**63, 10], "u8"), (), "sum to 1844"),
        ((10, 8), [4.0, 6.0], (), "holds floats"),
        ((10, 8), [[1, 2], [3, 4]], (), "1-D"),
        ((0, 8), [0], (), "at least one token"),
        ((10, 7), [10], (), "width 7 do not fill whole bytes with nbits 4; give nbits 8"),
        ((10, 12), [10], ("--nbits", 1), "give nbits 2, 4 or 8"),
        ((1, 32776), [1], (), "width of 1 to 32768"),
        ((10, 8), [10], ("--nbits", 3), "--nbits"),
        ((10, 8), [10], ("--centroids", 0), "--centroids"),
        ((10, 8), [10], ("--temp", "absent"), "temporary file in absent"),
        ((10, 8), [10], ("--out", "absent/index"), "cannot create absent/index"),
        ((10, 8), [10], ("--out", ""), "cannot create"),
    ],
)
def test_bad_input_is_refused(checkmill, shape, lengths, options, words):
    save_corpus(checkmill, np.full(shape, shape[1] ** -0.5, "f4"), lengths)
    assert words in checkmill.refuses(*BUILD, *options)


@pytest.mark.parametrize("backend", ["opencl", "webgpu", "cuda"])
def test_a_gpu_builds_the_same_bytes(checkmill, rng, build, backend):
    make_corpus(checkmill, rng)
    expected = rebuild(checkmill, *BUILD, "--device", "cpu")
    checkmill.show_drivers()
    if backend == "cuda":
        checkmill.env["LD_LIBRARY_PATH"] = str(build / "stand-in")
    require(f"{backend}:0" in listed(checkmill), backend)
    options = "--device", f"{backend}:0"
    summary = checkmill.json(*BUILD, *options, "--force", "--memory", least_budget(checkmill))
    assert (summary["devices"], summary["checked"]) == ([f"{backend}:0"], "sample")
    assert contents(checkmill.folder / "index") == expected


@pytest.mark.parametrize("fault", ["WRONG_CODE 12", "WRONG_LENGTH 84"])
def test_a_lying_gpu_leaves_no_trace(checkmill, rng, faulty, fault):
    """These strike during k-means, and halfway through the encoding."""
    save_corpus(checkmill, bunched_tokens(rng, 1500, 16), [15] * 100)
    honest = checkmill.json(*BUILD, "--device", "cpu")
    expected = contents(checkmill.folder / "index")
    faulty(fault, "launch=100")
    assert "gave a wrong" in checkmill.refuses(*BUILD, "--force", "--device", "opencl", status=3)
    out, err = checkmill.run(*BUILD, "--force", "--json")
    assert "going on without it" in err
    assert "self-test" not in err
    assert f'"mean_cosine": {honest["mean_cosine"]:.17g}' in out
    assert contents(checkmill.folder / "index") == expected
