"""A hardened step against the same loss in plain transformers, and what it does to the weights."""

from itertools import islice

import numpy as np
import pytest
import torch
from torch.distributions import Categorical, kl_divergence
from torch.nn.functional import cross_entropy

from raybench._training.hardening import noisy_windows
from tests.training.fits import ENCODER_TASKS, gradients
from tests.training.oracle import lively_base


def logits_of(network, features):
    """One text at a time, with only the rows that have a target."""
    rows, targets = [], []
    for index in range(len(features)):
        feature = features[index]
        [logits] = network(torch.tensor([feature["input_ids"]])).logits
        target = torch.tensor(feature["target"]).reshape(-1)
        rows.append(logits.reshape(len(target), -1)[target >= 0])
        targets.append(target[target >= 0])
    return torch.cat(rows), torch.cat(targets)


@pytest.mark.parametrize("tokens", [3000, 60], ids=["whole", "in micro-batches"])
@pytest.mark.parametrize("task", ["classification", "ner"])
def test_the_loss_is_both_cross_entropies_and_the_divergence(fits, tmp_path, task, tokens):
    fit = fits.load(lively_base(fits, "bert"), task, length=128)
    fit.model.save(tmp_path / "oracle")
    peer = type(fit.model.network).from_pretrained(tmp_path / "oracle")
    (clean, gold), (noisy, _) = (
        logits_of(peer, features) for features in (fit.features, fit.with_typos(0))
    )
    supervised = cross_entropy(clean, gold) + cross_entropy(noisy, gold)
    divergence = kl_divergence(Categorical(logits=clean.detach()), Categorical(logits=noisy)).mean()
    assert divergence > 0.001
    (supervised + divergence / 2).backward()

    fit.model.batcher.tokens = tokens
    recorded = fit.training(hardened=True).accumulate(np.arange(len(fit.features)))
    assert recorded.item() == pytest.approx(supervised.item() / 2, abs=1e-5)
    torch.testing.assert_close(fit.gradients(), gradients(peer), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("task", ["qa", "ner"])
def test_an_epoch_sees_each_window_of_a_long_noisy_text_once(fits, task):
    fit = fits.load(fits.base(), task, length=16)
    clean, noisy = fit.features, fit.with_typos(0)
    assert len(clean) > 7
    shares = [noisy_windows(clean, noisy, index) for index in range(len(clean))]
    assert [at for share in shares for at in share] == list(range(len(noisy)))
    for index, share in enumerate(shares):
        assert set(noisy.examples[share]) <= {clean.examples[index]}
    assert np.isfinite(fit.train(hardened=True, batch_size=2)).all()


@pytest.mark.parametrize("task", [*ENCODER_TASKS, "summarization"])
def test_a_restored_fit_goes_on_with_the_same_typos(fits, tmp_path, task):
    base = fits.base("t5" if task == "summarization" else "bert", dropout=0.1)
    recipe = {"epochs": 3, "batch_size": 3, "hardened": True}
    unbroken, resumed = fits.load(base, task), fits.load(base, task)
    losses, first = unbroken.train(**recipe), fits.load(base, task).training(**recipe)
    list(islice(first, 4))
    first.save(tmp_path / "state")
    second = resumed.training(**recipe)
    second.restore(tmp_path / "state")
    list(second)
    assert second.losses == losses
    assert torch.equal(resumed.logits(), unbroken.logits())


def test_only_the_output_layer_and_the_tokens_that_typos_make_learn_faster(fits):
    fit = fits.load(fits.base("roberta", dropout=0.0))
    weights, rate = fit.model.token_embeddings.weight, 1e-4
    head = fit.model.network.classifier
    watched = weights, head.out_proj.weight, head.dense.weight
    before = [weight.detach().clone() for weight in watched]
    fit.train(learning_rate=rate, hardened=True)
    # Adam's first step moves each weight that has a gradient by the learning rate.
    moved, output, hidden = (
        (new.detach() - old).abs().amax(1).numpy() / rate
        for new, old in zip(watched, before, strict=True)
    )
    assert (output.max(), hidden.max()) == pytest.approx((30, 1), rel=0.05)
    clean, noisy = fit.features.token_ids, fit.with_typos(0).token_ids
    only_from_typos = np.setdiff1d(noisy, clean)
    assert len(only_from_typos)
    assert moved[only_from_typos] == pytest.approx(10, rel=0.05)
    assert np.median(moved[clean]) == pytest.approx(1, rel=0.05)
