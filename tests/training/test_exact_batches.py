"""However a batch is packed or cut, its loss and gradients are those of transformers' own."""

import numpy as np
import pytest
import torch
import transformers

from raybench._models.architectures import ARCHITECTURES
from raybench._models.facts import AUTO_CLASSES
from raybench._systems.head.by_task import HEADS
from raybench._training.batching import Budget
from tests.training.fits import ENCODER_TASKS, gradients

PACKED = [name for name, quirks in ARCHITECTURES.items() if quirks.packs_through]
UNPACKED = [
    *((architecture, task) for architecture in ("xlnet", "bert") for task in ENCODER_TASKS),
    ("t5", "summarization"),
    ("bart", "summarization"),
    ("bart", "classification"),
]


def padded_loss(network, fit, rows):
    """The loss that transformers computes, on a batch that its own collators pad."""
    tokenizer, head = fit.model.codec.tokenizer, HEADS[fit.task.name].name
    names = ["input_ids"]
    if network.config.model_type in ("bert", "albert", "xlnet"):
        names.append("token_type_ids")
    batch = [{name: row[name] for name in names} for row in rows]
    if head == "span":
        start, end = torch.tensor([rows[0]["target"]]).T
        inputs = transformers.DataCollatorWithPadding(tokenizer)(batch)
        return network(**inputs, start_positions=start, end_positions=end).loss
    collator = {
        "token": transformers.DataCollatorForTokenClassification,
        "seq2seq": transformers.DataCollatorForSeq2Seq,
    }.get(head, transformers.DataCollatorWithPadding)(tokenizer)
    inputs = collator(
        [one | {"labels": row["target"]} for one, row in zip(batch, rows, strict=True)]
    )
    assert not inputs["attention_mask"].all()
    return network(**inputs).loss


def assert_same_as_transformers(fit, folder):
    fit.model.save(folder)
    oracle = (
        getattr(transformers, AUTO_CLASSES[HEADS[fit.task.name].name][0])
        .from_pretrained(folder)
        .train()
    )
    rows = fit.rows()
    if HEADS[fit.task.name].name == "span":
        # In a padded batch, transformers lets the padding compete for the answer.
        expected = sum(padded_loss(oracle, fit, [row]) for row in rows) / len(rows)
    else:
        expected = padded_loss(oracle, fit, rows)
    expected.backward()

    fit.model.network.train()
    loss = fit.training().accumulate(np.arange(len(rows)))

    assert loss.item() == pytest.approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(fit.gradients(), gradients(oracle), atol=1e-5, rtol=1e-4)


def lively_base(fits, architecture):
    # With the usual small weights, attention is almost uniform and a fault in it hardly shows.
    return fits.base(architecture, dropout=0.0, initializer_range=0.2)


@pytest.mark.parametrize("task", ENCODER_TASKS)
@pytest.mark.parametrize("architecture", PACKED)
def test_a_packed_batch_equals_a_padded_one(fits, tmp_path, architecture, task):
    fit = fits.load(lively_base(fits, architecture), task)
    assert fit.model.packed
    assert_same_as_transformers(fit, tmp_path / "oracle")


@pytest.mark.parametrize("task", ENCODER_TASKS)
def test_a_batch_packed_into_several_passes_equals_a_padded_one(fits, tmp_path, task):
    fit = fits.load(lively_base(fits, "bert"), task)
    fit.model.budget.tokens = 40
    assert_same_as_transformers(fit, tmp_path / "oracle")


@pytest.mark.parametrize(("architecture", "task"), UNPACKED)
def test_micro_batches_add_up_to_the_whole_batch(fits, tmp_path, architecture, task):
    fit = fits.load(lively_base(fits, architecture), task, pack=False)
    fit.model.budget = Budget(tokens=80, padding=16)
    passes = []
    fit.model.network.register_forward_hook(lambda *_: passes.append(1))
    assert_same_as_transformers(fit, tmp_path / "oracle")
    assert 1 < len(passes) < len(fit.features)


@pytest.mark.parametrize("task", ENCODER_TASKS)
def test_packed_prediction_equals_padded_prediction(fits, task):
    base = lively_base(fits, "roberta")
    packed, padded = fits.load(base, task).logits(), fits.load(base, task, pack=False).logits()
    torch.testing.assert_close(packed, padded, atol=1e-5, rtol=1e-4)
