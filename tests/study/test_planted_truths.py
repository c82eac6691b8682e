"""The verdict and the saved gate, on systems and defences whose truth is known."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import raybench
from raybench._errors import AnswerError
from tests.planted import TRUTH, audit, cli, deploy, gate, label, open_shop, per_thousand

pytestmark = pytest.mark.long

LABELS = pytest.mark.parametrize("labels", ["all", "few", "none"])


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    open_shop()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """For each amount of labels: a folder in which the live bot was audited."""
    folders = {labels: tmp_path_factory.mktemp(labels) for labels in ("all", "few", "none")}
    for labels, folder in folders.items():
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            open_shop()
            (folder / "said.txt").write_text(audit(labels))
            shutil.rmtree("raybench-store")
    return folders


@LABELS
def test_the_live_bots_figures(saved, labels):
    said = (saved[labels] / "said.txt").read_text()
    found = raybench.audit("bot.py:intent", "test.csv", kind="keyboard", levels=[0, 5])
    # The bot is right exactly where a text holds its keyword.
    lost = sum(TRUTH[row["clean_text"]] not in row["text"].split() for row in found.examples(5))
    if labels == "all":
        clean, noisy = (row["value"] for row in found.rows if row["metric"] == "f1")
        assert f"bot.py:intent loses {clean - noisy:.3f} at level 5" in said
        return
    _, low, high = per_thousand(said, "typos change")
    assert low < lost / 0.6 < high
    if labels == "few":
        _, low, high = per_thousand(said, "those typos give bot.py:intent")
        assert low < lost / 0.6 < high < low + 100
    assert ("--to-review" in said) == ("more wrong" not in said) == (labels == "none")


@LABELS
@pytest.mark.parametrize(
    ("system", "gap"),
    [
        ("unchanged", 0),
        ("typo-proof", 0),
        ("better", -0.1),
        ("slightly worse", 0.04),
        ("shifted", 0.9),
        ("constant", None),
        ("random", None),
    ],
)
def test_the_live_bots_gate_on_a_new_release(saved, labels, system, gap):
    shutil.copytree(saved[labels], ".", dirs_exist_ok=True)
    deploy(system)
    done = gate()
    if labels == "few" and gap != 0:
        # The old labels are of the messages that typos changed, and cannot vouch for a release.
        assert done.exit_code == 1
        command = re.search(r"raybench (check .*--to-review (\S+).*)", done.stdout)
        cli(command[1])
        label(command[2])
        job = Path("bot.yaml")
        job.write_text(job.read_text().replace("review.csv", command[2]))
        done = cli("check bot.yaml --store ci-store")
    first = done.stdout.splitlines()[0]
    if gap is None:
        assert (done.exit_code, first[:4]) == (1, "FAIL")
        return
    if labels == "none":
        assert f"{600 * abs(gap):.0f} of 600 answers differ" in first
    elif gap:
        assert f"accuracy gap to bot.approved.json {gap:.4f}" in first
    passes = gap == 0 or (gap < 0 and labels != "none")
    assert done.exit_code == (0 if passes else 1)
    assert passes or " for order " in done.stdout


@LABELS
@pytest.mark.parametrize("system", ["better", "slightly worse", "shifted"])
def test_another_release_has_a_verdict_of_its_own(system, labels):
    deploy(system)
    said, intent = audit(labels), runpy.run_path("bot.py")["intent"]
    # The examples are the answers that broke, and this bot's were all right.
    deploy("better")
    found = raybench.audit("bot.py:intent", "test.csv", kind="keyboard", levels=[0, 5])
    deploy(system)
    typed = {row["clean_text"]: row["text"] for row in found.examples(5)}
    answers = list(zip(map(TRUTH.get, typed), intent(typed), intent(typed.values()), strict=True))
    changed = sum(old != new for _, old, new in answers) / 0.6
    lost = sum((old == right) - (new == right) for right, old, new in answers) / 0.6
    is_refused = system == "shifted" and labels != "none"
    assert ("Do not ship yet" in said) == is_refused
    assert cli("check bot.yaml").exit_code == int(is_refused)
    if is_refused:
        return
    if labels != "all":
        _, low, high = per_thousand(said, "typos change")
        assert low < changed < high
    if labels == "few":
        _, low, high = per_thousand(said, "those typos give bot.py:intent")
        assert low <= lost <= high


@LABELS
def test_a_constant_system_is_not_shipped_approved_or_passed(labels):
    deploy("constant")
    said = audit(labels)
    assert "Do not ship yet" in said
    assert "To ship" not in said
    assert not Path("bot.approved.json").exists()
    done = cli("check bot.yaml")
    assert (done.exit_code, "PASS" in done.stdout) == (1, False)


@LABELS
def test_a_typo_proof_system_loses_nothing(labels):
    deploy("typo-proof")
    said = audit(labels)
    assert "loses nothing" in said if labels == "all" else per_thousand(said, "change")[0] == 0
    assert "--to-review" not in said
    assert cli("check bot.yaml").exit_code == 0


@LABELS
def test_a_random_system_is_not_blamed_on_typos_and_passes_its_own_gate(labels):
    deploy("random")
    bot = Path("bot.py")
    bot.write_text(bot.read_text().replace("else live(text)", "else KEYS[number(text) % 5]"))
    bot.write_text(bot.read_text().replace("Random()", "Random(0)"))
    said = audit(labels)
    assert "vary by chance" in said
    if labels == "all":
        assert "may lose up to" in said or "loses nothing" in said
    else:
        # About 110 in 1,000 differ, and all of them by chance.
        value, low, _ = per_thousand(said, "typos change")
        assert (value < 50, low < 20) == (True, True)
    bot.write_text(bot.read_text().replace("Random(0)", "Random(1)"))
    assert gate().exit_code == 0
    deploy("shifted")
    assert gate().exit_code == 1


@LABELS
def test_a_system_that_is_swapped_in_mid_run_gets_no_verdict(labels):
    deploy("swapped")
    with pytest.raises(AnswerError, match="changed during"):
        audit(labels)
    assert not Path("bot.yaml").exists()


@LABELS
@pytest.mark.parametrize(
    ("defense", "mended", "broken"), [("helps", 60, 0), ("idles", 0, 0), ("harms", 0, 108)]
)
def test_a_defence_is_judged_on_the_real_messages(labels, defense, mended, broken):
    name = f"defenses.py:{defense}"
    said = audit(labels, f"--defense {name}")
    if labels == "all" or (labels == "few" and mended + broken):
        assert (
            f"they are, {name} mends {mended} answers of bot.py:intent and breaks {broken}" in said
        )
    else:
        assert f"they are, {name} changes {mended + broken or 'no'} answer" in said
    is_proven = defense == "helps" and labels != "none"
    assert (f"Choose bot.py:intent with {name}" in said) == is_proven
    assert (f"-o exported --defense {name}" in said) == is_proven
    assert ("not recommended" in said) != is_proven
    assert cli("check bot.yaml").exit_code == 0
