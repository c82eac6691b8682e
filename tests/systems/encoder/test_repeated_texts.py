"""An encoder runs each distinct text once, whatever levels and seeds have it."""

import pytest

import raybench
from raybench._systems.encoder.model import Model
from tests.studies import INTENTS, job_keys, run_here


def test_a_text_that_noise_left_alone_is_not_run_again_and_keeps_its_answer(
    tmp_path, tiny_bert, monkeypatch
):
    ran, logits = [], Model.logits

    def counting(model, features):
        ran.extend(
            tuple(feature["input_ids"]) for feature in features if not model.network.training
        )
        return logits(model, features)

    def answers(levels):
        job = raybench.Job(**job_keys(tiny_bert, levels, INTENTS, protocols=["clean"]))
        results = run_here(job, tmp_path / str(levels))
        return results.store.table(results.all[-1].prediction)

    alone = answers([2])
    monkeypatch.setattr(Model, "logits", counting)
    together = answers([0, 1, 2])
    assert len(together) < len(ran) == len(set(ran)) < 3 * len(together)
    assert together["prediction"] == alone["prediction"]
    assert together["confidence"].to_pylist() == pytest.approx(
        alone["confidence"].to_pylist(), abs=1e-5
    )
