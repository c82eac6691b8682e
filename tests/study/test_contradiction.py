"""A system that its reviewed labels contradict is held back, until a random sample clears it."""

from pathlib import Path

import pytest

from raybench import InputError
from tests.planted import SYSTEMS, TRUTH, audit, cli, deploy, label, open_shop

pytestmark = pytest.mark.long

#: It is right on nine messages in ten, whatever the typos. On the tenth it is always wrong, and
#: typos change its answer, so only those messages are reviewed.
GOOD = "KEYS[number(text) % 5] if number(text) // 5 % 10 else f'unsure {sum(map(ord, text))}'"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(SYSTEMS, "good", GOOD)
    open_shop()


def hold_back_and_label_a_random_sample(system):
    deploy(system)
    assert "Do not ship yet" in audit("few")
    assert not Path("bot.approved.json").exists()
    done = cli("check bot.yaml --to-review more.csv")
    assert (done.exit_code, "reviewed messages" in done.stdout) == (1, True)
    label("more.csv")
    job = Path("bot.yaml")
    job.write_text(job.read_text().replace("review.csv", "more.csv"))


def test_a_system_that_was_always_wrong_is_never_approved():
    hold_back_and_label_a_random_sample("shifted")
    with pytest.raises(InputError, match="cannot be approved: it is wrong on 30 of 30 random"):
        cli("check bot.yaml --approve")


def test_a_good_system_that_is_wrong_on_all_its_hard_messages_is_cleared():
    hold_back_and_label_a_random_sample("good")
    assert cli("check bot.yaml --approve").exit_code == 0


def test_labels_under_other_names_than_the_answers_are_noticed():
    """By such labels no answer is right, so no typo or release would seem to break any."""
    audit("none", "--to-review review.csv")
    label("review.csv", {text: f"{intent} request" for text, intent in TRUTH.items()})
    said = cli("audit bot.py:intent messages.txt --levels 0,5 --reviewed review.csv").stdout
    assert "Do not ship yet: bot.py:intent is wrong on 200 of 200" in said
