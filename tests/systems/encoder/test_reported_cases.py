"""The folders of tests/cases/jobs that need a model. Each opens with its expected result."""

import json
from dataclasses import replace

import pytest

import raybench
from raybench._store import Purpose
from raybench._study.reading import read_results
from tests.studies import ROOT, job_keys, run_here

pytestmark = pytest.mark.long

CASES = ROOT / "tests" / "cases" / "jobs"


def results_of(name, store):
    return run_here(CASES / name / "job.yaml", store)


def test_a_tuned_model_that_is_tuned_further_keeps_its_score(tmp_path):
    as_shipped, tuned_further = results_of("old-head-reordered", tmp_path).all
    assert (as_shipped.value, tuned_further.value) == (1, 1)


def test_a_zero_width_token_is_never_shown_to_the_model(tmp_path):
    [result] = results_of("invisible-token", tmp_path).all
    assert result.value == 1


def test_gpt2_reads_an_empty_text(tmp_path):
    [result] = results_of("gpt2-empty-text", tmp_path).all
    assert result.prediction.record["n"] == 2


def test_a_chinese_answer_gets_an_f1_by_characters():
    answers = {"text": ["北京大学"], "answer_start": [0]}
    rows = [{"question": "哪里?", "context": "北京大学图书馆", "answers": answers}]
    found = raybench.audit(lambda questions, contexts: contexts, rows, task="qa", levels=[0])
    scores = {row["metric"]: row["value"] for row in found.rows}
    assert (scores["f1"], scores["f1_characters"]) == (0, pytest.approx(8 / 11))


@pytest.mark.parametrize("odd_split", ["train", "test"])
def test_only_what_reads_an_invisible_word_gets_a_new_key(tmp_path, tiny_bert, odd_split):
    dataset = {"name": "names", "task": "ner"}
    for split in "train", "test":
        row = {
            "tokens": ["Ada", "\u200b" if split == odd_split else "left"],
            "tags": ["B-PER", "O"],
        }
        (path := tmp_path / f"{split}.jsonl").write_text(json.dumps(row))
        dataset[split] = str(path)
    job = raybench.Job(**job_keys(tiny_bert, [0], dataset))
    plan = read_results(job, tmp_path, Purpose.PLAN).plan
    [fit], [prediction] = plan.fits.values(), plan.predictions.values()
    released_fit = replace(fit, system=replace(fit.system, trains_on_invisible_words=None))
    assert (fit.key != released_fit.key) == (odd_split == "train")
    assert (prediction.key != replace(prediction, options={}).key) == (odd_split == "test")
