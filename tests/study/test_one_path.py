"""What docs/architecture.md says of the path that every run and audit takes."""

import sys

import psutil
import pytest

import raybench
from raybench import InputError
from raybench._plan import expand
from raybench._study.auditing.arguments import started_ahead
from tests.studies import wait_until

TEXTS = ["where is my card", "thank you very much"]
QUESTIONS = [{"question": "which?", "context": text} for text in TEXTS]


def constant(texts):
    return ["a"] * len(texts)


@pytest.mark.parametrize(
    ("task", "rows", "function", "released_digest"),
    [
        ("classification", TEXTS, constant, "ce74fe13f8278308"),
        ("ner", TEXTS, lambda rows: [["O"] * len(row) for row in rows], "43c18993e37dd5c7"),
        ("qa", QUESTIONS, lambda questions, _: [""] * len(questions), "55a7f6bce5044043"),
    ],
)
def test_unlabelled_shards_have_no_gold_and_keep_the_digest_that_approved_files_name(
    task, rows, function, released_digest
):
    audit = raybench.audit(function, rows, task=task, levels=[0, 20])
    plan, store = audit._results.plan, audit._results.store
    gold = plan.cells[0].scored_task.columns.target.name
    assert [store.examples(key)[gold].to_pylist() for key in plan.shards] == [[None, None]] * 2
    assert plan.datasets["data"].test.digest.startswith(released_digest)


def test_an_audit_plans_once_and_a_store_of_this_release_needs_no_upgrade(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text("intent = lambda texts: ['a'] * len(texts)")
    for module in "step", "reading", "outdated":
        monkeypatch.setitem(sys.modules, f"raybench._upgrading.{module}", None)
    plans, plan_key = [], expand.plan_key
    monkeypatch.setattr(expand, "plan_key", lambda *given: plans.append(1) or plan_key(*given))
    for audits in 1, 2:
        raybench.audit("bot.py:intent", TEXTS, store="store")
        assert len(plans) == audits


def test_a_function_is_imported_once_and_never_outlives_its_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "print(1, file=open('imports', 'a'))\nintent = lambda texts: ['a'] * len(texts)"
    (tmp_path / "bot.py").write_text(source)
    children = psutil.Process().children()
    raybench.audit("bot.py:intent", TEXTS, levels=[0])
    assert (tmp_path / "imports").read_text() == "1\n"
    with pytest.raises(InputError, match=r"missing\.csv"):
        raybench.audit("bot.py:intent", "missing.csv")
    assert psutil.Process().children() == children


def test_a_function_that_is_edited_while_the_data_is_read_is_imported_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "open('imported', 'w')\nintent = lambda texts: [{!r}] * len(texts)".format
    (tmp_path / "bot.py").write_text(source("old"))
    with started_ahead("bot.py:intent"):
        wait_until((tmp_path / "imported").exists)
        (tmp_path / "bot.py").write_text(source("new"))
        audit = raybench.audit("bot.py:intent", [{"text": "hi", "label": "new"}], levels=[0])
    assert {row["value"] for row in audit.rows if row["metric"] == "accuracy"} == {1}
