"""LoRA in the training loop. What it stores is held to peft's and transformers' own loading."""

import json

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

from raybench._batching import TooLarge
from raybench._systems.encoder.lora import Lora
from raybench._systems.pretrained.facts import AUTO_CLASSES
from raybench._training.passes import StepKind
from raybench._training.step_check import check
from tests.tiny_models import save_tiny_decoder
from tests.training.fits import SIX

pytestmark = pytest.mark.long

DECODERS = [("llama", "classification"), ("gpt2", "ner")]
MODELS = [*SIX, ("distilbert", "multilabel"), ("bert", "classification"), *DECODERS]


def base_of(fits, architecture):
    if architecture in dict(DECODERS):
        return save_tiny_decoder(fits.folder / architecture, architecture)
    return fits.base(architecture)


def adapted(fits, base, task="classification", folder=None, **options):
    """With a `folder`, the adapter that was saved there."""
    lora = Lora(4, base, "acme/base", "abc123")
    return fits.load(folder or base, task, lora=lora, seed=None if folder else 0, **options)


@pytest.mark.parametrize(("architecture", "task"), MODELS)
def test_only_the_adapter_and_the_head_learn_and_they_are_all_that_is_saved(
    fits, tmp_path, architecture, task
):
    fit = adapted(fits, base := base_of(fits, architecture), task)
    fit.train(epochs=4, learning_rate=5e-3)
    fit.model.save(saved := tmp_path / "saved")
    weights = load_file(saved / "adapter_model.safetensors")
    # This half of each adapter starts at zero.
    assert all(weights[name].any() for name in weights if "lora_B" in name)
    assert not [name for name in weights if "embed" in name and "lora_" not in name]
    assert not (saved / "model.safetensors").exists()
    config = json.loads((saved / "adapter_config.json").read_text())
    assert (config["base_model_name_or_path"], config["revision"]) == ("acme/base", "abc123")

    # The untouched base and the saved files give the trained model, so nothing else has learned.
    loader = getattr(transformers, AUTO_CLASSES[fit.model.head][0])
    network = loader.from_pretrained(base, config=transformers.AutoConfig.from_pretrained(saved))
    merged = peft.PeftModel.from_pretrained(network, saved).merge_and_unload()
    merged.save_pretrained(whole := tmp_path / "whole")
    fit.model.codec.save(whole)
    expected = fits.load(whole, task, seed=None, pack=False).logits()
    torch.testing.assert_close(fit.logits(), expected, atol=1e-4, rtol=1e-4)
    again = adapted(fits, base, task, saved)
    assert torch.equal(again.logits(), fit.logits())
    assert again.predict() == fit.predict()


@pytest.mark.parametrize(("architecture", "task"), [SIX[1], SIX[4], DECODERS[0]])
def test_frozen_layers_are_in_bf16_and_that_changes_no_result(fits, tmp_path, architecture, task):
    base, options = base_of(fits, architecture), {"precision": "bf16", "as_gpu": True}
    fit = adapted(fits, base, task, **options)
    for name, weight in fit.model.network.named_parameters():
        assert weight.dtype == (torch.bfloat16 if ".base_layer." in name else torch.float32)
    fit.train(epochs=2)
    logits = fit.logits()
    fit.model.save(tmp_path / "saved")
    assert torch.equal(adapted(fits, base, task, tmp_path / "saved", **options).logits(), logits)
    assert fit.predict().num_rows == 7
    fit.model.network.float()
    assert torch.equal(fit.logits(), logits)


def test_a_base_that_was_saved_in_bf16_trains_its_head_in_fp32(fits):
    base = base_of(fits, "llama")
    transformers.AutoModelForCausalLM.from_pretrained(base).bfloat16().save_pretrained(base)
    network = adapted(fits, base).model.network
    assert {weight.dtype for weight in network.parameters()} == {torch.float32}


@pytest.mark.parametrize(("architecture", "task"), SIX)
def test_the_check_allows_fixed_shapes(fits, architecture, task):
    fit = adapted(fits, fits.base(architecture), task, as_gpu=True)
    assert check(fit.training(epochs=9, batch_size=4), StepKind(fixed_shapes=True)).fault is None


@pytest.mark.parametrize("hardened", [False, True])
def test_a_resumed_fit_equals_an_unbroken_one_and_its_checkpoint_has_no_frozen_weight(
    fits, tmp_path, hardened
):
    base, recipe = fits.base(), {"epochs": 2, "batch_size": 3, "hardened": hardened}
    unbroken, resumed = adapted(fits, base), adapted(fits, base)
    embeddings = unbroken.model.token_embeddings.weight.clone()
    training = unbroken.training(**recipe)
    for step in training:
        if step == 2:
            training.save(tmp_path / "checkpoint")
    assert torch.equal(unbroken.model.token_embeddings.weight, embeddings)
    rest = resumed.training(**recipe)
    rest.restore(tmp_path / "checkpoint")
    assert list(rest) == [3, 4, 5, 6]
    assert rest.losses == training.losses
    assert torch.equal(resumed.logits(), unbroken.logits())
    saved = torch.load(tmp_path / "checkpoint")
    assert all(".lora_" in name or ".modules_to_save." in name for name in saved["network"])
    assert len(saved["optimizer"]["state"]) == len(saved["network"])


def train_within(fit, room):
    """Memory runs out once a pass keeps more than `room` bytes. Returns the most that one kept."""
    kept = []

    def keep(tensor):
        kept[-1] += 0 if isinstance(tensor._base, torch.nn.Parameter) else tensor.nbytes
        if kept[-1] > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return tensor

    fit.model.network.register_forward_pre_hook(lambda *_: kept.append(0))
    kept.append(0)
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        return fit.train(epochs=3), max(kept)


def test_activations_are_recomputed_only_once_a_single_input_does_not_fit(fits):
    base = base_of(fits, "llama")
    roomy, halved, cramped, hopeless = (adapted(fits, base, as_gpu=True) for _ in range(4))
    losses, most = train_within(roomy, torch.inf)
    # The batch has seven inputs, padded to the longest.
    assert train_within(halved, most / 2)[0] == pytest.approx(losses, abs=1e-4)
    assert not halved.model.network.is_activation_checkpointing
    assert train_within(cramped, most / 14)[0] == pytest.approx(losses, abs=1e-4)
    assert cramped.model.network.is_activation_checkpointing
    with pytest.raises(TooLarge, match="max_length"):
        train_within(hopeless, 100)
