"""A checkpoint that would load only in part is refused, by planning or else by loading."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from raybench import InputError
from raybench._systems.pretrained import files
from raybench._systems.pretrained.facts import describe, head_classes
from tests.tiny_models import TOKENIZERS
from tests.training.fits import Fits


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def rename_weights(folder, rename):
    weights = load_file(path := folder / "model.safetensors")
    save_file({rename(name): tensor.clone() for name, tensor in weights.items()}, path)


def as_pickle(folder):
    torch.save(load_file(folder / "model.safetensors"), path := folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return path


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-1000])


def wrapped(folder):
    rename_weights(folder, "module.{}".format)


def one_weight_lost(folder):
    rename_weights(folder, lambda name: name.replace("layer.1.output.dense", "other"))


def wider(folder):
    edit_config(folder, intermediate_size=48)


def no_vocabulary_file(folder):
    (folder / "tokenizer.json").unlink()


def empty_vocabulary(folder):
    transformers.BertTokenizer().save_pretrained(folder)


@pytest.fixture
def fits(tmp_path):
    return Fits(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (wrapped, "names such as 'module."),
        (wider, "intermediate_size 48, and no weight has that size"),
        (no_vocabulary_file, "no vocabulary"),
        (empty_vocabulary, "no vocabulary"),
        (lambda folder: cut_short(folder / "model.safetensors"), "model.safetensors is cut short"),
        (lambda folder: cut_short(as_pickle(folder)), "pytorch_model.bin is cut short"),
    ],
)
def test_planning_refuses_it(fits, spoil, message):
    spoil(folder := fits.base())
    with pytest.raises(InputError, match=message):
        describe(folder, "revision", files.in_folder(folder))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (wrapped, "no trained weights for bert.embeddings"),
        (one_weight_lost, "no trained weights for bert.encoder.layer.1.output.dense"),
        (wider, "do not fit its weights"),
        (lambda folder: edit_config(folder, num_hidden_layers=1), "do not fit its weights"),
        (lambda folder: edit_config(folder, num_hidden_layers=3), "no trained weights"),
        (empty_vocabulary, "no vocabulary"),
    ],
)
def test_loading_refuses_it(fits, spoil, message):
    spoil(folder := fits.base())
    with pytest.raises(InputError, match=message):
        fits.load(folder)


@pytest.mark.parametrize("architecture", TOKENIZERS)
def test_a_sound_checkpoint_takes_any_head(fits, architecture):
    folder = fits.base(architecture, head="span")
    facts = describe(folder, "revision", files.in_folder(folder))
    for task in "classification", "ner" if "token" in head_classes(facts.model_type) else "qa":
        assert fits.load(folder, task).logits().isfinite().all()
