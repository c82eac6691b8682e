"""Adding a kind of system, and naming one that raybench cannot load."""

from dataclasses import dataclass

import pyarrow as pa
import pytest

import raybench
from raybench._systems.base import ModelSpec, Needs, System, Tabular
from raybench._systems.kinds import SYSTEMS
from tests.studies import INTENTS, job_keys, run_here
from tests.tiny_models import save_tiny_model


class ConstantSpec(ModelSpec):
    always: str

    @classmethod
    def accepts(cls, keys, task):
        return "always" in keys

    def reference(self, task):
        return self.always

    def resolve(self, request, pins):
        return Constant(self.always)


@dataclass(frozen=True)
class Constant(System):
    kind, spec, needs = "constant", ConstantSpec, Needs.CORE
    source, revision = "a constant", "1"

    always: str

    def load(self, task, worker):
        return LoadedConstant(self.always)


@dataclass
class LoadedConstant(Tabular):
    always: str

    def answer(self, inputs):
        assert inputs.column_names == ["text"]
        return pa.table({"prediction": [self.always] * len(inputs)})


def test_a_new_kind_takes_one_module_and_one_line_in_the_table(tmp_path, monkeypatch):
    monkeypatch.setitem(SYSTEMS, "constant", Constant)
    job = raybench.Job(**job_keys([{"name": "lazy", "always": "ask_pay"}]))
    rows = run_here(job, tmp_path).rows()
    assert [row["value"] for row in rows if row["metric"] == "accuracy"] == [8 / 24] * 2
    assert raybench.load_results(job, tmp_path) == rows


@pytest.mark.parametrize(
    ("model", "files", "message"),
    [
        ("http://127.0.0.1:8000/v1", [], "it is an address.* as `url`.* write a function"),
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
