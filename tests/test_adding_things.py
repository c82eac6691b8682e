"""A system, a defence and a reader each take one module of `toys/`, and one line in a table."""

import pytest

import raybench
from raybench._defenses.spec import DEFENSES
from raybench._reading import solutions
from raybench._systems import kinds
from tests.studies import job_keys, run_here
from tests.toys.defense import QuestionMarks
from tests.toys.reader import clock_reader
from tests.toys.system import PunctuationSpec

MESSAGES = "text,label\nwhy?,ask\nwhere is it,ask\nthanks,other\nis it late,ask\n"


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setattr(kinds, "SPECS", [PunctuationSpec, *kinds.SPECS])
    (tmp_path / "messages.csv").write_text(MESSAGES)
    dataset = {"name": "chat", "task": "classification", "test": str(tmp_path / "messages.csv")}
    return job_keys([{"name": "rule", "question": "ask"}], [0], dataset)


def accuracy(keys, store):
    rows = run_here(job := raybench.Job(**keys), store).rows()
    assert raybench.load_results(job, store) == rows
    return {row["defense"]: row["value"] for row in rows if row["metric"] == "accuracy"}


def test_a_system(job, tmp_path):
    assert accuracy(job, tmp_path / "store") == {"none": 2 / 4}


def test_a_defense(job, tmp_path, monkeypatch):
    monkeypatch.setitem(DEFENSES, "question-marks", QuestionMarks)
    job["defenses"] = ["none", "question-marks"]
    assert accuracy(job, tmp_path / "store") == {"none": 2 / 4, "question-marks": 3 / 4}


def test_a_reader(monkeypatch):
    def exact_match():
        data = [{"text": "When does it leave?", "answer": "14:30"}]
        found = raybench.audit(
            lambda texts: ["It leaves at 2:30 pm."], data, task="generation", levels=[0]
        )
        return found.rows[0]["value"]

    assert exact_match() == 0
    monkeypatch.setattr(solutions, "READERS", [clock_reader, *solutions.READERS])
    assert exact_match() == 1
