"""Finding a model's files on the Hub, in its cache and in a folder."""

import os

import pytest
from huggingface_hub import constants

from raybench import Job
from raybench._errors import InputError
from raybench._keys import digest_files
from raybench._report.provenance import model_facts
from raybench._systems.encoder.model import Model
from raybench._systems.encoder.tokenising import load_codec
from raybench._systems.pretrained import files
from raybench._systems.pretrained.facts import describe
from raybench._training.recipe import Settings
from tests.studies import job_keys, run_here
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.long

MINILM = "sentence-transformers/paraphrase-MiniLM-L3-v2"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and no Hub."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    return tmp_path


def load(folder):
    codec = load_codec(folder, "class", ("a", "b"), Settings())
    return Model.load(folder, "class", codec, Settings(), seed=0)


def test_only_settings_and_one_copy_of_the_weights_are_needed():
    settings = ["config.json", "spiece.model", "vocab.txt"]
    others = ["README.md", "modeling.py", "tf_model.h5", "onnx/config.json", "training_args.bin"]
    names = [*settings, *others, "pytorch_model.bin"]
    assert files.needed(names) == sorted([*settings, "pytorch_model.bin"])
    assert files.needed([*names, "model.safetensors"]) == sorted([*settings, "model.safetensors"])


def test_a_digest_follows_the_contents_and_not_the_folder(tmp_path):
    def digest(name, **options):
        folder = save_tiny_model(tmp_path / name, **options)
        return digest_files(folder / name for name in files.in_folder(folder))

    assert digest("one") == digest("copy") != digest("other", dropout=0.3)


def test_a_hub_model_loads_and_is_then_found_offline(monkeypatch, tmp_path):
    # A shared cache may hold another commit of the model.
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    try:
        revision, names = files.latest(MINILM)
    except InputError:
        pytest.skip("needs the Hugging Face Hub")
    folder = files.download(MINILM, revision, names)

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert files.latest(MINILM) == (revision, names)
    assert files.download(MINILM, revision, names) == folder
    assert describe(folder, revision, names).model_type == "bert"
    model = load(folder)
    assert model.network.config.num_hidden_layers == 3
    assert model.codec.tokenizer("hello")["input_ids"] == [101, 7592, 102]


def test_offline_the_commit_is_the_one_that_the_cache_notes_and_never_the_newest(cache):
    folder = cache / "models--acme--tiny"
    main, newer, unfinished = (save_tiny_model(folder / "snapshots" / (c * 40)) for c in "abc")
    (unfinished / "model.safetensors").unlink()
    (main / "tokenizer_config.json").unlink()
    os.utime(main, (0, 0))
    with pytest.raises(InputError, match=f"as `revision`: {main.name}, {newer.name}."):
        files.latest("acme/tiny")
    assert files.latest("acme/tiny", revision=newer.name)[0] == newer.name

    (folder / "refs").mkdir()
    (folder / "refs" / "main").write_text(main.name)
    revision, names = files.latest("acme/tiny")
    assert (revision, names) == ("a" * 40, ["config.json", "model.safetensors", "tokenizer.json"])
    assert files.download("acme/tiny", revision, names) == main
    assert load(main).codec.tokenizer.tokenize("rain") == ["ra", "##in"]
    with pytest.raises(InputError, match="which of its copies is 'v2'"):
        files.latest("acme/tiny", revision="v2")


def test_each_revision_of_a_model_is_tested_apart_and_its_commit_is_reported(cache, tmp_path):
    folder, labels = cache / "models--acme--tiny", ["ask_location", "ask_pay", "not_interested"]
    (folder / "refs").mkdir(parents=True)
    for tag, digit in ("v1", "a"), ("v2", "b"):
        save_tiny_model(folder / "snapshots" / (digit * 40), head="class", labels=labels)
        (folder / "refs" / tag).write_text(digit * 40)
    models = [
        {"name": tag, "path": "acme/tiny", "revision": tag, "finetune": False}
        for tag in ("v1", "v2")
    ]
    plan = run_here(Job(**job_keys(models, [0])), tmp_path / "store").plan
    assert len(plan.fits) == 2
    assert [lines[0] for _, lines in model_facts(plan)] == [f"acme/tiny at {c * 40}" for c in "ab"]


@pytest.mark.usefixtures("cache")
@pytest.mark.parametrize("name", ["acme/absent", "models/no such/folder", "./absent"])
def test_a_model_that_is_nowhere_is_refused_with_the_fix(name):
    with pytest.raises(InputError, match=r"neither a folder nor a model.*Check the spelling"):
        files.latest(name)
