"""What is loaded from a model's folder, and what is saved to one."""

import json

import pytest
import torch
import transformers

from raybench._systems.encoder.tokenising import load_codec
from raybench._training.recipe import Settings
from tests.training.fits import TEXTS


@pytest.mark.parametrize("architecture", ["bert", "roberta", "albert", "distilbert", "xlnet"])
def test_a_checkpoint_gives_the_same_logits_in_transformers(fits, tmp_path, architecture):
    fit = fits.load(fits.base(architecture))
    fit.train(epochs=5, learning_rate=1e-2)
    fit.model.save(folder := tmp_path / "checkpoint")

    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    segments = architecture == "xlnet"
    inputs = tokenizer(TEXTS, padding=True, return_token_type_ids=segments, return_tensors="pt")
    torch.testing.assert_close(network(**inputs).logits, fit.logits(), atol=1e-5, rtol=0)
    assert network.config.id2label == {0: "a", 1: "b", 2: "c"}
    assert torch.equal(fits.load(folder, seed=None).logits(), fit.logits())


def test_a_checkpoint_with_no_trained_head_is_refused(fits):
    with pytest.raises(ValueError, match=r"no trained weights for classifier\.bias"):
        fits.load(fits.base(), seed=None)


def test_a_saved_tokenizer_does_not_truncate(fits, tmp_path):
    fit = fits.load(fits.base())
    fit.model.codec.tokenizer(TEXTS, truncation=True, max_length=8)
    fit.model.save(tmp_path / "saved")
    assert json.loads((tmp_path / "saved" / "tokenizer.json").read_text())["truncation"] is None


def test_a_head_for_other_labels_is_replaced_for_training(fits):
    fit = fits.load(fits.base(head="class", labels=["yes", "no"]))
    assert fit.logits().shape == (len(TEXTS), 3)


@pytest.mark.parametrize(
    ("architecture", "longest"), [("bert", 512), ("roberta", 512), ("t5", 999)]
)
def test_inputs_are_no_longer_than_the_model_has_positions_for(fits, architecture, longest):
    codec = load_codec(fits.base(architecture), "class", (), Settings(max_length=999))
    assert codec.max_length == longest


def with_own_code(base, proof, **settings):
    (base / "custom.py").write_text(f"open({str(proof)!r}, 'w').close()\n")
    classes = ["AutoConfig", "AutoModel", "AutoModelForSequenceClassification"]
    for name, changes in {
        "config.json": {"auto_map": dict.fromkeys(classes, "custom.Custom"), **settings},
        "tokenizer_config.json": {"auto_map": {"AutoTokenizer": ["custom.Custom", None]}},
    }.items():
        (base / name).write_text(json.dumps(json.loads((base / name).read_text()) | changes))
    return base


def test_a_known_architecture_loads_without_running_the_repositorys_code(fits, tmp_path):
    fit = fits.load(with_own_code(fits.base(), tmp_path / "ran"))
    assert type(fit.model.network) is transformers.BertForSequenceClassification
    assert not (tmp_path / "ran").exists()


def test_an_architecture_that_needs_the_repositorys_code_is_refused(fits, tmp_path):
    with pytest.raises(ValueError, match="custom code"):
        fits.load(with_own_code(fits.base(), tmp_path / "ran", model_type="custom"))
    assert not (tmp_path / "ran").exists()


def test_models_share_a_fingerprint_only_if_they_encode_alike(fits):
    def codec(base, max_length=8):
        return load_codec(base, "class", ("a", "b"), Settings(max_length))

    used = codec(fits.base(dropout=0.1))
    cased = fits.base()
    transformers.AutoTokenizer.from_pretrained(cased, do_lower_case=False).save_pretrained(cased)
    assert codec(cased).tokenizer(TEXTS) != used.tokenizer(TEXTS)
    used.tokenizer(TEXTS, truncation=True, max_length=8)

    assert codec(fits.base()).fingerprint == used.fingerprint
    for other in (codec(cased), codec(fits.base("roberta")), codec(fits.base(), max_length=9)):
        assert other.fingerprint != used.fingerprint
