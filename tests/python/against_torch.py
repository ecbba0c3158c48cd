"""Tensors, and PyTorch's threads in the same process. `make test-full` runs these."""

import numpy as np
import pytest
import torch
from checkmill import _values, integrate, plaid


def test_a_cpu_tensor_is_read_in_place():
    tensor = torch.randn(50, 8, requires_grad=True)
    for form in tensor, tensor.T, tensor[3:, ::2], tensor.half():
        assert _values.as_array(form).ctypes.data == form.data_ptr()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
def test_tensors_give_what_arrays_do(tmp_path, dtype):
    batch = torch.randn(30, 5, 16, dtype=dtype, requires_grad=True)
    array = batch.detach().double().numpy()
    assert np.array_equal(integrate.simpson(batch), integrate.simpson(array))
    assert np.array_equal(plaid.assign(batch[0], batch[1]), plaid.assign(array[0], array[1]))
    expected = plaid.build_index(tmp_path, array, normalize=True).search(array[:2]).ids
    for form in (batch,), (list(batch),), (batch.flatten(0, 1), torch.full((30,), 5)):
        index = plaid.build_index(tmp_path, *form, normalize=True, force=True)
        assert np.array_equal(index.search(batch[:2]).ids, expected)
        assert np.array_equal(index.search(batch[0]).ids, expected[0])


@pytest.mark.parametrize("imports", ["torch, checkmill", "checkmill, torch"])
def test_beside_its_threads_and_in_its_workers(python, imports):
    script = f"""
        import {imports}, warnings
        warnings.simplefilter("ignore")
        vectors = torch.randint(-9, 9, (4000, 64)).float()
        expected = (vectors @ vectors[:300].T).argmax(1)
        codebook = checkmill.plaid.Codebook(vectors[:300])
        def collate(rows):
            return torch.from_numpy(checkmill.plaid.assign(torch.stack(rows), codebook))
        assert collate(list(vectors)).equal(expected)
        loader = torch.utils.data.DataLoader(
            vectors, 500, num_workers=2, collate_fn=collate, multiprocessing_context="fork"
        )
        assert torch.cat(list(loader)).equal(expected)
    """
    python(script)
