"""The faster dropout has the distribution of torch's own."""

import pytest
import torch

from raybench._systems.encoder.dropout import drop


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


@pytest.mark.parametrize("setting", ["hidden_dropout_prob", "attention_probs_dropout_prob"])
def test_dropout_acts_in_training_and_not_in_prediction(fits, setting):
    shares = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, setting: 0.5}
    fit = fits.load(fits.base(**shares))
    assert torch.equal(fit.logits(), fit.logits())
    fit.model.network.train()
    assert not torch.equal(fit.model.logits(fit.rows()), fit.model.logits(fit.rows()))
