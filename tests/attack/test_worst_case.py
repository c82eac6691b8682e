"""`search: worst`, on systems whose weak spots are known."""

import csv
import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

import raybench
from raybench._analysis.checks import run_checks
from raybench._analysis.examples import choose_pairs, example_rows
from raybench._attack import Space, Text, search
from raybench._errors import AnswerError
from raybench._job import Check
from raybench._noise import load_noise
from raybench._noise.kinds import KINDS
from raybench._report.charts import charts
from raybench._systems.function.spec import FunctionSpec
from raybench._tasks import TASKS
from tests.collections import HELP
from tests.studies import job_keys, run_here
from tests.tiny_models import save_tiny_decoder

pytestmark = pytest.mark.long

FILLER = "please could somebody there kindly look into this whole matter about number"
#: Of 100 characters, so that a level is a number of edits.
TEXTS = [f"refund {FILLER} {at:03} and cashback."[:100].ljust(100, ".") for at in range(40)]
CUES = ("refund", "cashback")
LOGGING = """
from pathlib import Path

def predict(texts):
    here = Path(__file__).parent
    if (here / "down").exists() and any(" 035 " in text for text in texts):
        raise RuntimeError("down")
    with (here / "asked.txt").open("a") as log:
        print(texts, file=log)
    return ["yes" if "refund" in text else "no" for text in texts]
"""


class Keywords:
    """Right for as long as one of two words is whole, so it takes two well-placed typos."""

    def __init__(self, scores=True):
        self.scores, self.calls = scores, []

    def __call__(self, texts):
        self.calls.append(texts)
        found = [sum(cue in text.strip(".").split() for cue in CUES) for text in texts]
        answers = [{"yes": 0.3 + 0.3 * n, "no": 0.7 - 0.3 * n} for n in found]
        return answers if self.scores else [max(scores, key=scores.get) for scores in answers]


def run(folder, system, noise=(), **keys):
    with (path := folder / "test.csv").open("w") as file:
        # The last is wrong without any typo.
        csv.writer(file).writerows(
            [("text", "label"), *((t, "yes") for t in TEXTS), ("refund", "no")]
        )
    dataset = {"name": "data", "task": "classification", "test": str(path)}
    worst = {"kind": "typing", "levels": [0, 3], "search": "worst"} | dict(noise)
    keys = {"noise": [worst]} | keys
    return run_here(
        raybench.Job(
            **job_keys(
                [FunctionSpec.of(system) if callable(system) else system], dataset=dataset, **keys
            )
        ),
        folder / "store",
    )


def rows(results, **wanted):
    [pair] = choose_pairs(results, {"at": None, **wanted})
    return example_rows(pair, everything=True)


def test_scores_lead_it_to_the_words_that_matter(tmp_path):
    results = run(tmp_path, system := Keywords())
    *found, already_wrong = rows(results)
    assert all(row["broken"] and row["edits"] in (2, 3) for row in found)
    assert [OSA.distance(row["clean_text"], row["text"]) for row in found] == [
        row["edits"] for row in found
    ]
    assert (already_wrong["text"], already_wrong["edits"], already_wrong["queries"]) == (
        "refund",
        0,
        1,
    )
    row = results.rows()[-1]
    assert (row["noise"], row["broken_share"]) == ("typing (worst)", 1)
    assert row["edits_to_break"] == pytest.approx(np.mean([search["edits"] for search in found]))
    # It stops at the first success, and asks about many examples at once.
    assert row["queries_to_break"] == pytest.approx(
        np.mean([search["queries"] for search in found])
    )
    assert row["queries_to_break"] < 40
    assert np.mean(list(map(len, system.calls))) > 16


def test_answers_alone_are_enough_but_take_more_queries(tmp_path):
    row = run(tmp_path, Keywords(scores=False)).rows()[-1]
    assert row["broken_share"] > 0.9
    assert row["queries_to_break"] > 30


@pytest.mark.parametrize("queries", [2, 3, 25])
def test_no_example_is_tried_in_more_forms_than_allowed(tmp_path, queries):
    results = run(tmp_path, system := Keywords(), {"queries": queries, "levels": [1]})
    asked = [text for call in system.calls for text in call]
    # The clean text is asked twice more, to see whether the system varies or has changed.
    counts = {sum(f" {at:03} " in text for text in asked) for at in range(len(TEXTS))}
    assert counts == {queries + 2}
    assert results.rows()[-1]["broken_share"] == 0


def test_kept_patterns_get_no_typos(tmp_path):
    results = run(tmp_path, Keywords(), {"keep": "cashback", "queries": 40})
    assert results.rows()[-1]["broken_share"] == 0


def test_it_searches_through_the_spell_checker(tmp_path):
    results = run(
        tmp_path, system := Keywords(), {"queries": 100, "levels": [0, 4]}, defenses=["spellcheck"]
    )
    found, seen = rows(results)[:-1], {text for call in system.calls for text in call}
    assert sum(row["broken"] for row in found) > 0
    assert any(row["text"] not in seen for row in found)


def test_it_resumes_and_is_cached(tmp_path, monkeypatch):
    monkeypatch.setattr("raybench._study.freshness.find_change", lambda *_: None)
    (tmp_path / "own.py").write_text(LOGGING)
    log, down = tmp_path / "asked.txt", tmp_path / "down"
    model = {"python": f"{tmp_path}/own.py:predict"}
    down.touch()
    with pytest.raises(AnswerError, match="down"):
        run(tmp_path, model, {"levels": [3]})
    assert " 000 " in log.read_text()
    down.unlink()
    log.unlink()
    resumed = run(tmp_path, model, {"levels": [3]}).rows()
    assert log.read_text().count(" 000 ") == log.read_text().count(TEXTS[0]) == 1
    log.unlink()
    assert (run(tmp_path, model, {"levels": [3]}).rows(), log.exists()) == (resumed, False)
    (tmp_path / "unbroken").mkdir()
    assert run(tmp_path / "unbroken", model, {"levels": [3]}).rows() == resumed


def test_it_lies_under_the_random_curve_on_its_axes_and_check_gates_on_it(tmp_path):
    random = {"kind": "typing", "levels": [0, 3]}
    dataset = HELP | {"limit": {"test": 30}}
    keys = job_keys(
        ["bm25"],
        dataset=dataset,
        noise=[random, random | {"search": "worst", "queries": 40}],
    )
    results = run_here(raybench.Job(**keys), tmp_path)
    _, chance, _, worst = (
        results.store.table(result.score)["ndcg_at_10"].to_numpy() for result in results.all
    )
    assert (worst <= chance).all()
    assert worst.mean() < chance.mean() - 0.05
    limit = {"level": 3, "min_score": float(chance.mean()) - 0.01}
    checks = [Check(noise=name, **limit) for name in ("typing", "typing (worst)")]
    assert [outcome.passed for outcome in run_checks(checks, results)] == [True, False]
    [chart] = charts(results)
    assert [line.curve.is_worst_case for line in chart.lines] == [False, True]


def test_a_language_models_choices_are_searched(tmp_path):
    lines = (
        {"question": text[:30], "choices": ["red", "blue"], "label": at % 2}
        for at, text in enumerate(
            ["what colour is the sky today", "what colour is a ripe tomato"] * 2
            + ["what colour is it"] * 2
        )
    )
    (path := tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, lines)))
    model = {"path": str(save_tiny_decoder(tmp_path / "model")), "prompt": "{question}"}
    dataset = {"name": "data", "task": "multiple_choice", "test": str(path)}
    noise = {"levels": [0, 20], "search": "worst", "queries": 30}
    results = run_here(
        raybench.Job(**job_keys([model], dataset=dataset, noise=noise)), tmp_path / "store"
    )
    attacked = [row for row in rows(results) if row["clean_prediction"] == row["gold"]]
    assert attacked
    assert all(row["broken"] or row["confidence"] < row["clean_confidence"] for row in attacked)


@given(
    kind=st.sampled_from(sorted(KINDS)),
    text=st.text("the cat,é1 ", max_size=30),
    budget=st.integers(0, 4),
)
def test_any_attempt_keeps_within_the_budget_and_keeps_every_word(kind, text, budget):
    typos = load_noise(kind).possible_typos(text, seed=0, field="text", row=0)
    space, tried = Space({"text": Text(text, text, 0, budget, typos)}), []

    def answer(examples):
        tried.extend(texts := examples["text"].to_pylist())
        return pa.table(
            {"prediction": examples["label"], "confidence": [sum(map(ord, t)) % 7 for t in texts]}
        )

    examples = pa.table({"row": [0], "text": [text], "label": ["a"]})
    search(TASKS["classification"], examples, [space], answer, queries=40, seed=0)
    assert len(tried) <= 40
    assert all(OSA.distance(text, candidate) <= budget for candidate in tried)
    assert kind == "misspelling" or all(
        len(candidate.split()) == len(text.split()) for candidate in tried
    )


@pytest.mark.parametrize(
    ("noise", "dataset", "message"),
    [
        (
            {"search": "worst"},
            "conll2003",
            "only for classification, multiple_choice, retrieval.* ner",
        ),
        ({"queries": 10}, "sst2", "Add `search: worst`"),
        ({"search": "best"}, "sst2", "'best' is unknown"),
    ],
)
def test_what_cannot_be_searched_is_refused(noise, dataset, message):
    with pytest.raises(raybench.InputError, match=message):
        raybench.Job(noise=noise, benchmarks=[{"dataset": dataset, "models": ["bert"]}])
