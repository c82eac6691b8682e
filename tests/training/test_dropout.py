"""The faster dropout has the distribution of torch's own."""

import numpy as np
import pytest
import torch

from raybench._systems.encoder import cpu_attention
from raybench._systems.encoder.dropout import drop
from tests.training.oracle import lively_base, loss_and_gradients


@pytest.mark.parametrize("share", [0.0, 0.1, 0.5, 0.9])
def test_elements_are_dropped_independently_at_the_given_share(share):
    torch.manual_seed(0)
    ones = torch.ones(100_001, 5, requires_grad=True)
    result = drop(ones, share)
    dropped = (result == 0).float()

    assert dropped.mean(0).tolist() == pytest.approx([share] * 5, abs=0.005)
    # Neighbours are decided by parts of the same random number.
    assert (dropped[:, 1:] * dropped[:, :-1]).mean().item() == pytest.approx(share**2, abs=0.005)
    assert result[result != 0].unique().item() == pytest.approx(1 / (1 - share))
    torch.testing.assert_close(torch.autograd.grad(result.sum(), ones)[0], result)


@pytest.mark.parametrize("architecture", ["t5", "bart"])
def test_a_summarisers_attention_with_dropout_is_otherwise_exact(
    fits, tmp_path, monkeypatch, architecture
):
    fit = fits.load(lively_base(fits, architecture), "summarization")
    expected_loss, expected_gradients = loss_and_gradients(fit, tmp_path / "oracle")
    for module in fit.model.network.train().modules():
        if type(module).__name__ in ("T5Attention", "BartAttention"):
            module.dropout = 0.5
    shares = []
    monkeypatch.setattr(cpu_attention, "drop", lambda scores, share: shares.append(share) or scores)
    assert fit.training().accumulate(np.arange(7)).item() == pytest.approx(expected_loss, abs=1e-5)
    torch.testing.assert_close(fit.gradients(), expected_gradients, atol=1e-5, rtol=1e-4)
    assert shares == [0.5] * 6


@pytest.mark.parametrize("setting", ["hidden_dropout_prob", "attention_probs_dropout_prob"])
def test_dropout_acts_in_training_and_not_in_prediction(fits, setting):
    shares = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, setting: 0.5}
    fit = fits.load(fits.base(**shares))
    assert torch.equal(fit.logits(), fit.logits())
    fit.model.network.train()
    assert not torch.equal(fit.model.logits(fit.rows()), fit.model.logits(fit.rows()))
