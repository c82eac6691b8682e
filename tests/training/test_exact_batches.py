"""However a batch is packed or cut, its loss and gradients are those of transformers' own."""

import numpy as np
import pytest
import torch

from raybench._batching import Batcher
from raybench._systems.pretrained.architectures import ARCHITECTURES
from raybench._training.passes import PLAIN, StepKind
from tests.training.fits import ENCODER_TASKS
from tests.training.oracle import PACKED, lively_base, loss_and_gradients

pytestmark = pytest.mark.long

UNPACKED = [
    *((architecture, task) for architecture in ("xlnet", "bert") for task in ENCODER_TASKS),
    ("t5", "summarization"),
    ("bart", "summarization"),
    ("bart", "classification"),
]


def assert_same_as_transformers(fit, folder, kind=PLAIN):
    expected_loss, expected_gradients = loss_and_gradients(fit, folder)
    fit.model.network.train()
    (training := fit.training()).use(kind)
    loss = training.accumulate(np.arange(len(fit.features)))

    assert loss.item() == pytest.approx(expected_loss, abs=1e-5)
    torch.testing.assert_close(fit.gradients(), expected_gradients, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("architecture", "task"), PACKED)
def test_a_packed_batch_equals_a_padded_one(fits, tmp_path, architecture, task):
    fit = fits.load(lively_base(fits, architecture), task)
    assert fit.model.packed
    assert_same_as_transformers(fit, tmp_path / "oracle")


@pytest.mark.parametrize("rows", ["one row", "several rows"])
@pytest.mark.parametrize(("architecture", "task"), PACKED)
def test_a_batch_in_a_fixed_shape_equals_a_padded_one(
    fits, tmp_path, monkeypatch, architecture, task, rows
):
    if rows == "several rows":
        monkeypatch.setattr("raybench._training.shapes._NARROWEST", 8)
    fit = fits.load(lively_base(fits, architecture), task, as_gpu=True)
    shapes, embeddings = [], fit.model.token_embeddings
    if architecture in ("t5", "bart"):
        embeddings = fit.model.network.get_encoder().embed_tokens
    embeddings.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    assert_same_as_transformers(fit, tmp_path / "oracle", StepKind(fixed_shapes=True))
    [shape] = shapes
    assert min(shape) == 1 if rows == "one row" else 1 < min(shape) < len(fit.features)


@pytest.mark.parametrize("task", ENCODER_TASKS)
def test_a_batch_packed_into_several_passes_equals_a_padded_one(fits, tmp_path, task):
    fit = fits.load(lively_base(fits, "bert"), task)
    fit.model.batcher.tokens = 40
    assert_same_as_transformers(fit, tmp_path / "oracle")


@pytest.mark.parametrize(("architecture", "task"), UNPACKED)
def test_micro_batches_add_up_to_the_whole_batch(fits, tmp_path, architecture, task):
    fit = fits.load(lively_base(fits, architecture), task, pack=False)
    fit.model.batcher = Batcher(tokens=80, padding=16)
    passes = []
    fit.model.network.register_forward_hook(lambda *_: passes.append(1))
    assert_same_as_transformers(fit, tmp_path / "oracle")
    assert 1 < len(passes) < len(fit.features)


@pytest.mark.parametrize("task", ENCODER_TASKS)
def test_packed_prediction_equals_padded_prediction(fits, task):
    base = lively_base(fits, "roberta")
    packed, padded = fits.load(base, task).logits(), fits.load(base, task, pack=False).logits()
    torch.testing.assert_close(packed, padded, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    "architecture", [name for name, quirks in ARCHITECTURES.items() if quirks.takes_4d_mask]
)
def test_a_padded_batch_is_exact_and_reads_no_value_from_the_device(fits, tmp_path, architecture):
    task = "summarization" if architecture == "t5" else "ner"
    fit = fits.load(lively_base(fits, architecture), task, pack=False)
    assert_same_as_transformers(fit, tmp_path / "oracle")
    # Each such read would make a GPU's queue run empty.
    with torch.profiler.profile() as profile:
        fit.model.logits(fit.rows())
    operations = {event.name for event in profile.events()}
    assert "aten::linear" in operations
    assert "aten::is_nonzero" not in operations


@pytest.mark.parametrize(("architecture", "task"), [("bert", "ner"), ("t5", "summarization")])
def test_padding_is_masked_in_eager_attention_too(fits, tmp_path, architecture, task):
    fit = fits.load(lively_base(fits, architecture), task, pack=False)
    fit.model.network.set_attn_implementation("eager")
    assert_same_as_transformers(fit, tmp_path / "oracle")
