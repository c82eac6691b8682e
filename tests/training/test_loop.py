"""The optimiser's steps, and what a fit does when it is interrupted or goes wrong."""

from itertools import islice

import numpy as np
import pytest
import torch
import transformers

from raybench._batching import TooLarge
from raybench._training.batching import shuffled_batches

RECIPE = {"epochs": 3, "batch_size": 3}
OUT_OF_MEMORY = "CUDA out of memory. Tried to allocate 20.00 MiB."


def weights(fit):
    return learnable(fit.model.network)


def learnable(network):
    # A key's bias cannot change attention, so its gradient is rounding error, which Adam magnifies.
    return {name: value for name, value in network.state_dict().items() if "key.bias" not in name}


def limit_memory(fit, tokens):
    """Make each pass of more than so many tokens fail as it would on a full GPU."""

    def check(_module, inputs):
        if inputs[0].numel() > tokens:
            raise torch.OutOfMemoryError(OUT_OF_MEMORY)

    fit.model.network.get_input_embeddings().register_forward_pre_hook(check)


def test_steps_are_those_of_the_trainer(fits, tmp_path):
    fit = fits.load(fits.base(dropout=0.0, initializer_range=0.2))
    fit.model.save(tmp_path / "start")
    fit.train(epochs=10)

    peer = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "start")
    arguments = transformers.TrainingArguments(
        tmp_path / "trainer",
        num_train_epochs=10,
        per_device_train_batch_size=7,
        learning_rate=1e-3,
        warmup_steps=1,
        weight_decay=0.01,
        save_strategy="no",
        use_cpu=True,
    )
    rows = [{"input_ids": row["input_ids"], "label": row["target"]} for row in fit.rows()]
    tokenizer = fit.model.codec.tokenizer
    transformers.Trainer(peer, arguments, train_dataset=rows, processing_class=tokenizer).train()
    torch.testing.assert_close(weights(fit), learnable(peer), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("architecture", "task"), [("bert", "ner"), ("t5", "summarization")])
def test_a_restored_fit_goes_on_as_an_unbroken_one(fits, tmp_path, architecture, task):
    base = fits.base(architecture, dropout=0.1)
    unbroken = fits.load(base, task)
    expected = unbroken.train(**RECIPE)

    interrupted = fits.load(base, task).training(**RECIPE)
    assert list(islice(interrupted, 4)) == [1, 2, 3, 4]
    interrupted.save(tmp_path / "state.pt")
    resumed = fits.load(base, task)
    training = resumed.training(**RECIPE)
    training.restore(tmp_path / "state.pt")

    assert list(training) == [5, 6, 7, 8, 9]
    assert training.losses == expected
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)


def test_the_seed_decides_the_dropout(fits):
    base = fits.base(head="class", labels="abc", dropout=0.5, initializer_range=0.2)
    # One batch holds every example, and the head is already there, so only dropout can differ.
    first, again, other = (fits.load(base).train(seed=seed) for seed in (0, 0, 1))
    assert first == again
    assert first != pytest.approx(other, abs=1e-3)


def test_each_epoch_sees_every_example_once_in_a_new_order():
    batches = list(shuffled_batches(count=10, size=4, epochs=2, seed=0))
    assert [len(batch) for batch in batches] == [4, 4, 2, 4, 4, 2]
    first, second = np.concatenate(batches).reshape(2, 10).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


@pytest.mark.parametrize("architecture", ["bert", "xlnet"])
def test_out_of_memory_halves_the_pass_and_keeps_the_batch(fits, architecture):
    base = fits.base(architecture, dropout=0.0)
    roomy, cramped = fits.load(base), fits.load(base)
    limit_memory(cramped, tokens=50)
    cramped.model.batcher.tokens = 192

    assert cramped.train(epochs=3) == pytest.approx(roomy.train(epochs=3), abs=1e-5)
    assert cramped.model.batcher.tokens <= 48
    torch.testing.assert_close(weights(cramped), weights(roomy), atol=1e-4, rtol=0)


def test_out_of_memory_in_prediction_loses_no_example(fits):
    base = fits.base(initializer_range=0.2)
    roomy, cramped = fits.load(base, "regression"), fits.load(base, "regression")
    limit_memory(cramped, tokens=50)
    found, expected = (fit.predict()["prediction"].to_pylist() for fit in (cramped, roomy))
    assert found == pytest.approx(expected, abs=1e-5)


def test_an_example_that_never_fits_in_memory_fails(fits):
    fit = fits.load(fits.base())
    limit_memory(fit, tokens=10)
    with pytest.raises(TooLarge, match=r"tokens does not fit in memory\. Lower `max_length`"):
        fit.train()


def test_a_loss_that_is_not_finite_fails_the_fit(fits):
    fit = fits.load(fits.base(), "regression")
    with pytest.raises(FloatingPointError, match=r"at step 2\. Lower `learning_rate`"):
        fit.train(epochs=3, learning_rate=1e30)


def test_outputs_that_are_not_finite_fail_the_prediction(fits):
    fit = fits.load(fits.base())
    torch.nn.init.constant_(fit.model.network.classifier.bias, torch.nan)
    with pytest.raises(FloatingPointError, match="not finite"):
        fit.predict()
