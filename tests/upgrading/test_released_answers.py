"""A store whose logs hold answers, and not replies: only those that were wrong are asked again."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import raybench
from raybench._study.reading import read_results
from tests.rechecks import no_rechecks
from tests.studies import invoke, run_here, stored_bytes
from tests.systems.bot import Bot

pytestmark = pytest.mark.long


@pytest.fixture
def job(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1-answers"), tmp_path / "copy")
    return folder / "job.yaml"


@pytest.fixture
def bot(job, monkeypatch):
    with Bot(runpy.run_path(job.with_name("rules.py"))["respond"]) as running:
        monkeypatch.setenv("http_proxy", running.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        yield running


def accuracies(results):
    found = {}
    for row in results.rows():
        if row["metric"] == "accuracy":
            found.setdefault(row["model"], []).append(row["value"])
    return found


def released(job):
    return json.loads(job.with_name("results.json").read_text())


def keep_only(job, *models):
    start, _, entries = job.read_text().partition("    models:\n")
    kept = (line for line in entries.splitlines() if line.split()[2].rstrip(",") in models)
    job.write_text(start + "    models:\n" + "\n".join(kept))


def test_it_reads_as_released_and_marks_what_may_be_wrong(job):
    results = read_results(raybench.Job.from_yaml(job), job.with_name("store"))
    assert accuracies(results) == released(job)
    assert {cell.model for cell in results.outdated} == {"summed", "service", "failing", "limited"}


def test_a_run_corrects_the_wrong_results_and_keeps_the_rest(job, bot, capsys):
    now = accuracies(run_here(job, job.with_name("store")))
    assert now.pop("failing") == now["service"]
    assert now.pop("summed")[0] == pytest.approx(2 / 3)
    assert now.items() <= released(job).items()
    changed = [line for line in capsys.readouterr().err.splitlines() if "has changed" in line]
    assert [line.split()[0] for line in changed] == ["summed"]


def test_only_the_reply_that_was_an_error_is_bought_again(job, bot, monkeypatch):
    no_rechecks(monkeypatch)
    keep_only(job, "merged", "service", "failing", "served", "limited")
    run_here(job, job.with_name("store"))
    assert {sent.body["text"] for sent in bot.requests} == {"where is my order 3"}
    assert not job.with_name("asked.log").exists()


def test_new_labels_and_a_new_class_buy_nothing(job, bot, monkeypatch):
    no_rechecks(monkeypatch)
    keep_only(job, "plain", "renamed", "service")
    text = job.read_text().replace('named"}', 'named", labels: {fee: pay}}')
    text = text.replace("{pay: where, where: pay}", "{fee: pay}")
    job.write_text(text)
    data = job.with_name("test.csv")
    data.write_text(data.read_text().replace("order 3,where", "order 3,new"))
    now = accuracies(run_here(job, job.with_name("store")))
    assert [own[0] for own in now.values()] == pytest.approx([11 / 12] * 3)
    assert not bot.requests
    assert not job.with_name("asked.log").exists()


@pytest.mark.parametrize(
    ("model", "old", "new", "accuracy"),
    [("service", "reply: intent", "reply: other", 1 / 3), ("merged", "fee: pay, ", "", 2 / 3)],
)
def test_what_those_answers_cannot_tell_is_asked_again(job, bot, model, old, new, accuracy):
    keep_only(job, model)
    job.write_text(job.read_text().replace(old, new))
    assert accuracies(run_here(job, job.with_name("store")))[model][0] == pytest.approx(accuracy)


def test_check_compares_with_them_before_any_upgrade(job, bot):
    job.write_text(job.read_text() + "checks: [{model: merged, level: 0, min_score: 0.9}]\n")
    before = stored_bytes(job.with_name("store"))
    assert invoke("check", job).exit_code == 0
    assert job.with_name("asked.log").exists()
    assert stored_bytes(job.with_name("store")) == before
