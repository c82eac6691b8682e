import math

import numpy as np
import pyarrow as pa
import pytest

from raybench._report.cautions import cautions
from raybench._report.formats import as_latex, as_markdown
from raybench._report.page import html_report
from raybench._report.verdict import verdicts
from raybench._report.views import view
from raybench._tasks import TASKS
from tests.made_up_store import FIT, LABELS, MadeUp, job_of, scripted

AUDITED = {"path": "m", "finetune": False}


@pytest.fixture
def study(tmp_path, monkeypatch):
    def study(
        answers, task="classification", models=("m",), levels=(0, 25), losses=(), rows=200, **keys
    ):
        monkeypatch.setitem(FIT, "losses", list(losses))
        job = job_of(task, models, noise={"levels": list(levels)}, **keys)
        return MadeUp(rows, answers=answers).results(job, tmp_path)

    return study


def right_at(shares):
    return scripted({("m", level): share for level, share in shares.items()})


def correlated(correlations):
    def answers(cell, gold):
        gold, wanted = np.array(gold), correlations[cell.test_level]
        noise = np.random.default_rng(0).normal(size=len(gold))
        noise -= np.polyval(np.polyfit(gold, noise, 1), gold)
        return wanted * gold / gold.std() + math.sqrt(1 - wanted**2) * noise / noise.std()

    return answers


def verdict(results, at=None):
    [found] = verdicts(results, at)
    return found


def test_the_one_fit_that_scores_near_a_constant_is_marked_wherever_its_score_shows(study):
    # RoBERTa's correlations on STS-B, and BERT's at level 25, which agrees with the paper.
    answers = correlated({0: 0.885, 10: 0.353, 25: 0.173})
    results = study(answers, "regression", levels=(0, 10, 25))
    [caution] = cautions(results)
    assert "m barely learned (training text: keyboard 25)" in caution
    assert "Raise `training.epochs` (now 16)" in caution
    assert "`training: {learning_rate: [6e-05, 0.0002, 0.0006, 0.002]}`" in caution

    [scores] = view(results, summary=False, at=None).tables
    assert [text.endswith("†") for text in scores.lines()[1][1:]] == [False, False, True]
    # Level 20 is interpolated from 10 and 25.
    for table in (scores, *view(results, summary=True, at=20).tables):
        text = as_markdown([table])
        assert " †" in text
        assert "\n† A fit behind this figure barely learned" in text
    assert r" \dag{} \\" in as_latex([scores])
    page = html_report(results, at=25)
    assert f"{results.all[-1].value:.3f} †" in page
    assert "Do not ship yet: m barely learned" in page


@pytest.mark.parametrize(
    ("final_loss", "right", "warned"), [(1.35, 0.6, True), (0.7, 0.6, False), (1.35, 0.97, False)]
)
def test_a_loss_that_ends_near_a_constants_is_reported_unless_the_score_is_high(
    study, final_loss, right, warned
):
    losses = [math.log(len(LABELS))] * 8 + [final_loss] * 2
    found = cautions(study(right_at({0: right}), levels=[0], losses=losses))
    words = "its training loss ended at 1.35, and a constant prediction has 1.39"
    assert [words in caution for caution in found] == ([True] if warned else [])


def test_a_fit_that_overfitted_is_not_told_to_train_longer(study):
    [caution] = cautions(study(right_at({0: 0.3}), levels=[0], losses=[1.4, 0.1, 0.001]))
    assert "Its training loss fell to 0.001, so it overfitted" in caution
    assert "lower `training.epochs`" in caution
    assert "Raise" not in caution


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("classification", lambda gold: "apply"),
        ("regression", lambda gold: 2.5),
        ("ner", lambda gold: ["O"] * len(gold)),
        ("qa", lambda gold: ""),
    ],
)
def test_a_constant_fit_is_caught_and_a_sound_one_is_not(study, task, answer):
    def answers(cell, gold):
        return [answer(label) for label in gold] if cell.model == "lazy" else None

    found = cautions(study(answers, task, ["sound", "lazy"], levels=[0], rows=60))
    [caution] = (caution for caution in found if "barely learned" in caution)
    assert caution.startswith("On tickets, lazy barely learned")


@pytest.mark.parametrize(
    ("task", "gold", "score", "loss"),
    [
        ("classification", list("aaab"), 0.5, math.log(2)),
        ("regression", [1.0, 3.0, 5.0], 0, 8 / 3),
        ("ner", [["O", "O"], ["B-PER", "I-PER"]], 0, 1.5 * math.log(2)),
        ("qa", [{"text": text} for text in ([], [], ["Oslo"], ["Rome"])], 0.5, None),
        # The first shares one of its two words with each of the others.
        ("summarization", [["red car"], ["red hat"], ["old car"]], 0.5, None),
    ],
)
def test_the_best_constant_of_each_task(task, gold, score, loss):
    found = TASKS[task].best_constant(pa.chunked_array([gold]))
    assert (found.score, found.loss) == pytest.approx((score, loss))


@pytest.mark.parametrize("levels", [(0, 25), (25,)])
@pytest.mark.parametrize("model", ["m", AUDITED])
def test_a_model_that_only_falls_under_typos_has_learned(study, model, levels):
    answers = right_at({0: 0.9, 25: 0.2})
    results = study(answers, models=[model], levels=levels, losses=[1.4, 0.2], protocols="clean")
    assert cautions(results) == []
    assert "†" not in as_markdown(view(results, summary=True, at=25).tables)


def test_a_tested_model_that_is_no_better_than_a_constant_gets_other_advice(study):
    results = study(right_at({0: 0.1, 25: 0.1}), models=[AUDITED])
    [caution] = cautions(results)
    assert all(word in caution for word in ("constant prediction", "`labels`", "`columns`"))
    assert "epochs" not in caution
    assert verdict(results).headline.startswith("Do not ship yet")


def test_a_clear_leader_that_barely_learned_is_not_chosen(study):
    found = verdict(
        study(scripted({("m", 0): 0.35, ("worse", 0): 0.1}), models=["m", "worse"], levels=[0])
    )
    assert not found.decision.is_clear
    assert found.headline == "Do not ship yet: m barely learned"


def test_a_lead_over_a_fit_that_barely_learned_says_so(study):
    answers = scripted({("m", 0): 0.9, ("worse", 0): 0.3})
    found = verdict(study(answers, models=["m", "worse"], levels=[0]))
    assert found.headline == "Choose m"
    assert "worse (trained on clean text) barely learned" in " ".join(found.reasons)
