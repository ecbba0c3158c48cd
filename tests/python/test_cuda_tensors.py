"""CUDA tensors through DLPack, on the stand-in. The GPU kit tries those of real libraries."""

import textwrap
from pathlib import Path

import pytest
from conftest import require

PRELUDE = """
    import numpy as np, pytest
    from checkmill import plaid
    from stand_in_tensors import Tensor, exports
    rows = np.random.default_rng(1).standard_normal((60, 48), np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    centroids = rows[::7].copy()
"""


@pytest.fixture
def on_stand_in(checkmill, python, build):
    """Runs a script. The stand-in reports a broken rule on standard error, which fails it."""
    require((build / "stand-in" / "libcuda.so.1").exists(), "nvcc")
    checkmill.env["CUDA_VISIBLE_DEVICES"] = "0,1"
    checkmill.env["LD_LIBRARY_PATH"] = str(build / "stand-in")
    checkmill.env["PYTHONPATH"] += f":{Path(__file__).parent}"
    return lambda script: python(textwrap.dedent(PRELUDE) + textwrap.dedent(script))


def test_each_type_and_view_is_read_in_place_and_released(on_stand_in):
    on_stand_in("""
        halves, doubles = rows.astype(np.float16), rows.astype(np.float64)
        bfloats = (rows.view(np.uint32) >> 16).astype(np.uint16)
        widened = (bfloats.astype(np.uint32) << 16).view(np.float32)
        columns = np.ascontiguousarray(rows.T)
        for tensor, array in [
            (Tensor(rows), rows),
            (Tensor(halves, halves[3::2]), halves[3::2]),
            (Tensor(doubles, doubles[::-1]), doubles[::-1]),
            (Tensor(columns, columns.T), rows),
            (Tensor(bfloats, is_bfloat=True), widened),
        ]:
            expected = plaid.assign(array, centroids, return_residuals=True, device="cpu")
            for device in "cuda:0", "cpu":
                found = plaid.assign(tensor, centroids, return_residuals=True, device=device)
                assert all(map(np.array_equal, found, expected))
                assert not exports
        assert Tensor.host_copies == 0
    """)


def test_the_steps_and_a_build_give_the_bytes_of_the_cpu(on_stand_in):
    on_stand_in("""
        from pathlib import Path
        def results(convert, device):
            trained = plaid.kmeans(convert(rows), 5, rounds=2, device=device)
            buckets = plaid.calibrate(convert(rows), trained, device=device)
            encoded = plaid.encode(convert(rows), trained, buckets, device=device)
            batch = convert(rows.reshape(6, 10, 48))
            index = plaid.build_index(device, batch, num_centroids=5, rounds=2, device=device)
            files = {path.name: path.read_bytes() for path in Path(device).iterdir()}
            arrays = [array.tobytes() for array in (trained, *buckets, *encoded)]
            return arrays, files, index.mean_cosine
        assert results(Tensor, "cuda:0") == results(np.asarray, "cpu")
        assert Tensor.host_copies == 0 and not exports
    """)


def test_other_forms_and_arguments_are_copied_to_the_host(on_stand_in):
    on_stand_in("""
        integers = (rows * 100).astype(np.int32)
        for base, view in (integers, integers), (rows, np.broadcast_to(rows[3], (4, 48))):
            found = plaid.assign(Tensor(base, view), Tensor(centroids), device="cpu")
            assert np.array_equal(found, plaid.assign(view, centroids, device="cpu"))
        documents = [Tensor(rows[i : i + 10]) for i in range(0, 60, 10)]
        index = plaid.build_index("index", documents, device="cpu")
        assert index.search(documents[4], top_k=1).ids.tolist() == [4]
        assert not exports
    """)


def test_a_tensor_is_released_after_an_error(on_stand_in):
    on_stand_in("""
        with pytest.raises(ValueError, match="width 48 but the codebook has width 5"):
            plaid.assign(Tensor(rows), centroids[:, :5], device="cpu")
        with pytest.raises(ValueError, match="give a 2-D array"):
            plaid.assign(Tensor(rows[0]), centroids, device="cpu")
        rows[17, 3] = np.nan
        with pytest.raises(ValueError, match="document 1, token 7"):
            plaid.build_index("index", Tensor(rows), [10] * 6, device="cpu")
        assert not exports
    """)


def test_what_cannot_be_borrowed_is_converted_by_its_own_library(on_stand_in):
    on_stand_in("""
        import stand_in_tensors
        expected = plaid.assign(rows, centroids, device="cpu")
        class Sharded:
            def __array__(self, dtype=None, copy=None):
                return rows
            def __dlpack_device__(self):
                raise BufferError("it lies on several cards")
        assert np.array_equal(plaid.assign(Sharded(), centroids, device="cpu"), expected)
        stand_in_tensors.CARD = 7  # which checkmill cannot drive
        assert np.array_equal(plaid.assign(Tensor(rows), centroids, device="cpu"), expected)
        assert Tensor.host_copies == 1 and not exports
    """)


def test_a_collection_takes_tensors_and_gives_the_bytes_of_the_cpu(on_stand_in):
    on_stand_in("""
        from pathlib import Path
        many = rows[np.arange(16400) % 4, :8].reshape(2, -1, 8)
        def segments(convert, device):
            collection = plaid.Collection(device, device=device)
            collection.add([0, 1], convert(many), normalize=True)
            collection.add([2, 3], convert(many[0, :9].copy()), lengths=[4, 5], normalize=True)
            assert collection.info().raw_tokens == 9
            return [path.read_bytes() for path in sorted(Path(device).glob("*.segment"))]
        assert segments(Tensor, "cuda:0") == segments(np.asarray, "cpu")
        assert Tensor.host_copies == 0 and not exports
    """)
