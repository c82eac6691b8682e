"""Approved answers, and what fails a check whatever its limits."""

import json
import random
import shutil
from pathlib import Path

import pytest
import yaml

import raybench
from raybench import InputError
from tests.planted import KEYS, TRUTH, audit, cli, deploy, gate, open_shop


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    open_shop()


def write_job(checks, models=("intent",), data="messages.txt", task="classification"):
    benchmark = {
        "dataset": {"name": "d", "task": task, "test": data},
        "models": [{"name": name, "python": f"bot.py:{name}"} for name in models],
    }
    keys = {"noise": {"kind": "keyboard", "levels": [0, 5]}, "checks": checks}
    Path("bot.yaml").write_text(yaml.safe_dump(keys | {"benchmarks": [benchmark]}))


def test_approving_renews_the_answers_and_refuses_a_constant():
    audit("none")
    deploy("better")
    assert "--approve" in gate().stdout
    assert gate("--approve").exit_code == cli("check bot.yaml --store ci-store").exit_code == 0
    approved = Path("bot.approved.json").read_text()
    deploy("constant")
    with pytest.raises(InputError, match="cannot be approved: it gives one answer"):
        gate("--approve")
    assert Path("bot.approved.json").read_text() == approved


def test_stale_answers_are_never_approved():
    audit("none")
    deploy("shifted")
    with pytest.raises(InputError, match="Run the job"):
        cli("check bot.yaml --approve")


def test_approved_answers_are_tied_to_the_data_and_must_be_there():
    audit("none")
    Path("messages.txt").write_text("\n".join(reversed(TRUTH)))
    assert "answers to other data" in gate().stdout
    Path("bot.approved.json").write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match="not a file of approved answers"):
        gate()
    Path("bot.approved.json").unlink()
    done = gate()
    assert (done.exit_code, "does not exist" in done.stdout) == (1, True)


@pytest.mark.parametrize("task", ["classification", "generation"])
def test_approved_answers_hold_no_text_and_still_catch_a_change(task):
    Path("bot.py").write_text("def intent(texts): return [text[3:] for text in texts]")
    write_job([{"baseline": "ok.json", "level": 0}], task=task)
    assert gate("--approve").exit_code == 0
    assert "order" not in Path("ok.json").read_text()
    Path("bot.py").write_text("def intent(texts): return [t[3:].replace('599', '') for t in texts]")
    assert "1 of 600 answers differ" in gate().stdout


def test_numbers_may_move_a_little():
    write_job([{"baseline": "ok.json", "level": 0}], task="regression")
    for shift, options, code in (0, "--approve", 0), (1e-4, "", 0), (5, "", 1):
        Path("bot.py").write_text(f"def intent(texts): return [len(t) + {shift} for t in texts]")
        assert gate(options).exit_code == code


def test_without_labels_a_baseline_compares_the_two_systems_answers():
    with Path("bot.py").open("a") as file:
        file.write("def steady(texts): return ['a' if '7' in text else 'b' for text in texts]\n")
        file.write("twin = intent\n")
    checks = [{"model": name, "baseline": "intent", "level": 5} for name in ("twin", "steady")]
    write_job(checks, ["intent", "twin", "steady"])
    same, other, *_ = gate().stdout.splitlines()
    assert (same[:4], other[:4]) == ("PASS", "FAIL")
    assert "600 of 600 answers differ from intent" in other


def test_any_check_fails_a_system_that_guesses():
    chance = random.Random(0)
    guesses = json.dumps([chance.choice(KEYS) for _ in TRUTH])
    Path("bot.py").write_text(
        "def intent(texts):\n"
        f"    return [{guesses}[int(''.join(filter(str.isdigit, text)))] for text in texts]"
    )
    write_job([{"level": 5, "max_drop": 0.5}], data="test.csv")
    done = gate()
    assert (done.exit_code, "no better than a constant" in done.stdout) == (1, True)


def test_a_check_fails_when_its_data_is_gone_though_a_namesake_passes():
    write_job([{"level": 0, "min_score": 0.9}], data="test.csv")
    assert gate().exit_code == 0
    Path("other").mkdir()
    for name in "bot.yaml", "bot.py":
        shutil.copy(name, "other")
    done = cli("check other/bot.yaml --store ci-store")
    assert (done.exit_code, "test.csv is gone" in done.stderr) == (1, True)
    assert raybench.load_results("other/bot.yaml", "ci-store")


def test_a_limit_in_points_is_refused():
    write_job([{"level": 5, "max_drop": 3}])
    with pytest.raises(InputError, match="max_drop: give a fraction"):
        gate()
