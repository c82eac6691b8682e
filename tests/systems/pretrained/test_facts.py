"""What is known of a model before it is loaded."""

import csv
import json
from pathlib import Path

import pytest
from transformers.models.auto import modeling_auto

from raybench._errors import InputError
from raybench._systems.pretrained import files
from raybench._systems.pretrained.facts import classes_of, describe, head_classes
from tests.tiny_models import save_tiny_model


def facts_of(folder):
    return describe(folder, "revision", files.in_folder(folder))


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("architecture", "heads"),
    [
        ("bert", {"class", "multilabel", "value", "token", "span"}),
        ("bart", {"class", "multilabel", "value", "span", "seq2seq"}),
    ],
)
def test_a_base_model_can_take_heads_but_has_none(tmp_path, architecture, heads):
    facts = facts_of(save_tiny_model(tmp_path, architecture))
    assert (facts.model_type, set(head_classes(facts.model_type)), facts.trained_heads) == (
        architecture,
        heads,
        (),
    )


def test_the_listed_classes_are_those_that_transformers_has():
    listed = Path(files.__file__).with_name("classes.csv").read_text()
    rows = list(csv.DictReader(listed.splitlines()))
    assert len(rows) > 10
    for row in rows:
        model_type = row.pop("model_type")
        tables = {name: getattr(modeling_auto, f"MODEL_FOR_{name}_MAPPING_NAMES") for name in row}
        assert row == {name: table.get(model_type, "") for name, table in tables.items()}
    assert classes_of("llama")["CAUSAL_LM"] == "LlamaForCausalLM"


def test_a_trained_head_has_its_labels_in_the_order_of_its_outputs(tmp_path):
    labels = tuple("lkjihgfedcba")
    facts = facts_of(save_tiny_model(tmp_path, head="token", labels=labels))
    assert (facts.trained_heads, facts.outputs) == (("token",), labels)


def test_a_head_that_gives_several_labels_at_once_is_not_a_classifier(tmp_path):
    save_tiny_model(tmp_path, head="class")
    assert "class" in facts_of(tmp_path).trained_heads
    edit_config(tmp_path, problem_type="multi_label_classification")
    assert facts_of(tmp_path).trained_heads == ("multilabel",)


@pytest.mark.parametrize(
    ("missing", "message"),
    [("config.json", "lacks config"), ("model.*", "the weights"), ("tokenizer*", "no tokenizer")],
)
def test_an_incomplete_folder_is_refused(tmp_path, missing, message):
    for path in save_tiny_model(tmp_path).glob(missing):
        path.unlink()
    with pytest.raises(InputError, match=message):
        facts_of(tmp_path)


def test_a_broken_config_is_refused(tmp_path):
    (save_tiny_model(tmp_path) / "config.json").write_text('{"model_type": ')
    with pytest.raises(InputError, match="not valid JSON"):
        facts_of(tmp_path)


def test_an_architecture_that_transformers_lacks_is_refused(tmp_path):
    edit_config(save_tiny_model(tmp_path), model_type="custom")
    with pytest.raises(InputError, match="never runs a repository's own code"):
        facts_of(tmp_path)
