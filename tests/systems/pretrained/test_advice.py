"""Naming a model that raybench cannot load."""

import pytest

import raybench
from tests.studies import INTENTS
from tests.tiny_models import save_tiny_model


@pytest.mark.parametrize(
    ("model", "files", "message"),
    [
        ("http://127.0.0.1:8000/v1", [], "a service's URL needs the JSON to post"),
        ("localhost:8000", [], "it is an address"),
        ("https://huggingface.co/acme/tiny/tree/main", [], "Give the id alone: acme/tiny"),
        ("model.joblib", ["model.joblib"], "it is a joblib file. To test it, write a function"),
        ("out", ["out/config.json", "out/model.onnx"], "the folder holds an ONNX model"),
        ("out", ["out/config.cfg", "out/meta.json"], "the folder holds a spaCy pipeline"),
        ("out/model.safetensors", ["out/model.safetensors"], "Give the whole folder"),
        ("model.py", ["model.py"], "it is Python code"),
    ],
)
def test_another_kind_of_model_gets_the_right_advice(tmp_path, monkeypatch, model, files, message):
    monkeypatch.chdir(tmp_path)
    for path in (tmp_path / name for name in files):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    with pytest.raises(raybench.InputError, match=message) as caught:
        raybench.audit(model, INTENTS["test"])
    assert "spelling" not in str(caught.value)


def test_an_embedding_model_is_not_told_to_train(tmp_path):
    (save_tiny_model(tmp_path) / "modules.json").write_text("[]")
    with pytest.raises(
        raybench.InputError, match=r"an embedding model.*write a function"
    ) as caught:
        raybench.audit(tmp_path, INTENTS["test"])
    assert "finetune" not in str(caught.value)
