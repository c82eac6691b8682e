"""Fine-tuning a model that has been fine-tuned before."""

import pytest
import torch
from safetensors.torch import load_file

from raybench import Job
from tests.studies import job_keys, run_here
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.long

LABELS = ["ask_location", "ask_pay", "not_interested"]
#: So small that training leaves every weight where it started.
STILL = {"epochs": 1, "learning_rate": 1e-12, "precision": "fp32"}


@pytest.mark.parametrize(
    ("head", "outputs", "sources", "note"),
    [
        ("class", LABELS, [0, 1, 2], "keeps its trained head"),
        ("class", ["NOT_INTERESTED", "ask_location", "ask_pay"], [1, 2, 0], "keeps its trained"),
        ("class", ["ask_pay", "spam", "ham"], [None, 0, None], "gets new ones for ['ask_location'"),
        ("class", ["red", "green", "blue"], [None] * 3, "gets a new head, because none of its"),
        ("class", ["ask_pay", "spam"], [None] * 3, "has 2 outputs and the data needs 3"),
        ("token", ["O", "B-PER", "I-PER"], [None] * 3, "its own is for another task"),
    ],
)
def test_an_output_keeps_its_weights_only_under_its_own_name(
    tmp_path, capsys, head, outputs, sources, note
):
    folder = save_tiny_model(tmp_path / "model", head=head, labels=outputs)
    [result] = run_here(Job(**job_keys(folder, [0], training=STILL)), tmp_path / "store").all
    old, new = (
        load_file(path / "model.safetensors")["classifier.weight"]
        for path in (folder, tmp_path / "store" / result.fit.path)
    )
    found = [
        next((at for at, source in enumerate(old) if torch.allclose(row, source, atol=1e-6)), None)
        for row in new
    ]
    assert found == sources
    assert note in capsys.readouterr().err
