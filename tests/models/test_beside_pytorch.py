"""One process with PyTorch, whose OpenMP and tensors meet ours."""

import numpy as np
import torch
import vmexe
from driver import model_of


def test_runs_take_turns_and_exchange_tensors():
    weights = torch.randn(400, 400, generator=torch.Generator().manual_seed(0)) / 20
    model = model_of("float[n, 400] x", "y = MatMul(x, w)", w=weights.numpy())
    session, threads = vmexe.InferenceSession(model), torch.get_num_threads()
    for rows in range(100, 400, 10):
        x = weights[:rows] @ weights
        (y,) = session.run(None, {"x": x})
        assert torch.from_dlpack(y).data_ptr() == y.ctypes.data
        np.testing.assert_allclose(y, x @ weights, atol=1e-5)
    assert torch.get_num_threads() == threads
