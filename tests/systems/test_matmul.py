"""oneDNN's products give torch's own results, and leave training and autocast alone."""

import copy

import pytest
import torch
from transformers.pytorch_utils import Conv1D

from raybench._systems import matmul

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture
def networks(monkeypatch):
    monkeypatch.setattr(matmul, "onednn_is_faster", lambda: True)
    torch.manual_seed(0)
    plain = torch.nn.Sequential(
        torch.nn.Linear(24, 40), Conv1D(16, 40), torch.nn.Linear(16, 3, bias=False)
    )
    matmul.speed_up_matmul(fast := copy.deepcopy(plain))
    return plain, fast


@pytest.mark.parametrize("shape", [(24,), (7, 24), (2, 5, 24), (1, 0, 24)])
@torch.no_grad()
def test_inference_gives_the_same_outputs_by_onednn(networks, shape):
    (plain, fast), states = networks, torch.randn(shape)
    with torch.profiler.profile() as profile:
        found = fast(states)
    torch.testing.assert_close(found, plain(states))
    assert [event.name for event in profile.events()].count("mkldnn::_linear_pointwise") == 3


def test_gradients_and_autocast_are_unchanged(networks):
    states = torch.randn(7, 24)
    for network in networks:
        network(states).sum().backward()
    plain, fast = networks
    assert torch.equal(fast[0].weight.grad, plain[0].weight.grad)
    with torch.no_grad(), torch.autocast("cpu"):
        assert torch.equal(fast(states), plain(states))
