"""A fallback and a threshold, a gate against a baseline, and the verdict at the user's level."""

import json

import pytest

import raybench
from raybench import InputError
from raybench._training.recipe import Recipe, recipe_for
from tests.studies import invoke, run_here, write_job
from tests.tiny_models import save_tiny_model
from tests.typists import SENTENCES, save_sloppy_profile

ROWS = [{"text": text, "label": "you" if "you" in text else "none"} for text in SENTENCES]


def bot(texts):
    return [{"you": 0.9 if "you" in text else 0.4 + 0.3 * ("the" in text)} for text in texts]


def figures(found, level):
    return {row["metric"]: row["value"] for row in found.rows if row["test_level"] == level}


def test_false_accepts_and_false_rejects_equal_a_plain_count():
    found = raybench.audit(bot, ROWS, fallback="none", threshold=0.6, levels=[0, 20])
    inside, outside = (
        [row["text"] for row in ROWS if row["label"] == label] for label in ("you", "none")
    )
    accepted = sum("the" in text for text in outside)
    assert figures(found, 0)["false_accepts"] == pytest.approx(accepted / len(outside))
    assert figures(found, 0)["false_rejects"] == 0
    rejected = [example for example in found.examples(20) if example["gold"] == "you"]
    assert figures(found, 20)["false_rejects"] == pytest.approx(len(rejected) / len(inside))
    assert rejected
    assert accepted
    assert "A threshold of 0.71, chosen on half" in repr(found)


def test_a_transformer_needs_no_output_for_the_fallback(tmp_path):
    model = save_tiny_model(tmp_path, head="class", labels=["you", "me"])
    found = raybench.audit(model, ROWS, fallback="none", threshold=0.99, levels=[0])
    assert (figures(found, 0)["false_accepts"], figures(found, 0)["false_rejects"]) == (0, 1)


def test_a_threshold_needs_a_fallback_and_probabilities():
    with pytest.raises(InputError, match="fallback"):
        raybench.audit(bot, ROWS, threshold=0.5)
    with pytest.raises(Exception, match="needs probabilities"):
        raybench.audit(lambda texts: ["you"] * len(texts), ROWS, fallback="none", threshold=0.5)


MODELS = """
def live(texts): return ["you" if "you" in text else "none" for text in texts]
def same(texts): return live(texts)
def worse(texts): return ["you" if "you " in text and len(text) % 2 else "none" for text in texts]
"""


@pytest.mark.parametrize("metric", [None, "accuracy", "f1_binary", "false_rejects"])
def test_a_baseline_check_fails_for_a_worse_candidate_and_passes_for_the_same(tmp_path, metric):
    (tmp_path / "m.py").write_text(MODELS)
    (tmp_path / "test.json").write_text(json.dumps(ROWS))
    names = "live", "same", "worse"
    job = write_job(
        tmp_path,
        [{"name": name, "python": f"m.py:{name}"} for name in names],
        (0, 2),
        {"name": "d", "task": "classification", "test": "test.json", "fallback": "none"},
        checks=[
            {"model": name, "baseline": "live", "level": 2, "metric": metric} for name in names[1:]
        ],
    )
    run_here(job, tmp_path / "store")
    done = invoke("check", job, "--as-stored")
    same, worse = done.stdout.splitlines()
    assert same.startswith("PASS")
    assert "gap to live 0.0000 [0.0000, 0.0000]" in same
    assert worse.startswith("FAIL")
    assert " [0." in worse
    assert done.exit_code == 1


def test_a_profile_sets_the_level_of_the_verdict(tmp_path):
    profile = save_sloppy_profile(tmp_path)
    level = round(json.loads(profile.read_text())["level"], 1)
    found = raybench.audit(bot, ROWS, profile=profile, fallback="none", threshold=0.8)
    more = 1000 * (figures(found, 0)["accuracy"] - figures(found, level)["accuracy"])
    assert f"level, {level:g}, added learned typos give bot {more:.0f} more wrong" in repr(found)


def test_a_loss_too_small_for_a_remedy_is_called_so():
    rows = [
        {"text": f"{text} {at % 2}", "label": str(at % 2)} for at, text in enumerate(SENTENCES * 2)
    ]
    typed = [row | {"text": row["text"].replace("the", "teh")} for row in rows]
    found = raybench.audit(
        lambda texts: [text[-1] for text in texts], rows, typed=typed, kind="swap"
    )
    assert "too little to be worth a remedy" in repr(found)


def test_the_default_recipe_suits_the_size_of_the_data():
    assert recipe_for(200, 90_000_000) == Recipe(16, 2e-4, 16)
    assert recipe_for(200, 1_400_000_000).learning_rate == 2e-5
    assert recipe_for(50_000, 90_000_000) == Recipe()


def test_a_job_that_ran_with_the_earlier_default_keeps_its_fits(tiny_bert, tmp_path, monkeypatch):
    job = write_job(tmp_path, tiny_bert, (0,), training={"precision": "fp32"})
    with monkeypatch.context() as patch:
        patch.setattr("raybench._systems.encoder.spec.recipe_for", lambda *_: Recipe(epochs=1))
        before = run_here(job, tmp_path / "store")
    assert run_here(job, tmp_path / "store").all == before.all
