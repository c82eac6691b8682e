"""What a system does by itself is measured, and is taken neither for a change nor for typos."""

import json
import random
from types import SimpleNamespace

import pytest

import raybench
from raybench._analysis.chance import own_change
from raybench._answers.asking_again import Recheck, Stored, find_change
from raybench._errors import AnswerError
from raybench._systems.base import Loaded, Needs
from tests.studies import run_here, write_job

pytestmark = pytest.mark.long

DATASET = {"name": "orders", "task": "classification", "test": "test.jsonl"}
LABELS = ["fine", "late"] * 200
MODELS = [{"name": "bot", "python": "bot.py:predict"}]
#: The number in a text gives its label, and no typo changes a digit.
TYPO_PROOF = """
import random, re
random.seed(0)
asked = 0
def answer(text):
    global asked
    asked += 1
    is_late = int(re.search(r"\\d+", text)[0]) % 2
    return ["fine", "late"][is_late != ({is_wrong})]
def predict(texts): return list(map(answer, texts))
"""


class Dice(Loaded):
    """Its answer is "yes", but for the inputs that have changed and a share at random."""

    def __init__(self, seed, share, changed=()):
        self.random, self.share, self.changed = random.Random(seed), share, changed

    def reply(self, request):
        is_other = (request in self.changed) != (self.random.random() < self.share)
        return {"prediction": "no" if is_other else "yes"}

    def ask(self, requests):
        yield dict(enumerate(map(self.reply, requests)))


def change_in(before, after, inputs, needed):
    sample = [Stored(str(number), number, before.reply(number)) for number in range(inputs)]
    server = SimpleNamespace(needs=Needs.CONNECTION)
    return find_change(Recheck(server, [after]), sample, needed)


def run(folder, is_wrong, rows=400, **keys):
    examples = (
        {"text": f"my order {number} is somewhere", "label": label}
        for number, label in enumerate(LABELS[:rows])
    )
    (folder / "test.jsonl").write_text("\n".join(map(json.dumps, examples)))
    (folder / "bot.py").write_text(TYPO_PROOF.format(is_wrong=is_wrong))
    keys = {"dataset": DATASET, "noise": {"levels": [0, 10]}} | keys
    return run_here(write_job(folder, MODELS, **keys), folder / "store")


@pytest.mark.parametrize(("share", "needed"), [(0.1, 0), (0.1, 200), (0.02, 0), (0.5, 0)])
def test_an_unchanged_random_system_is_called_changed_in_under_1_of_100_tries(share, needed):
    systems = (Dice(seed, share) for seed in range(300))
    assert sum(bool(change_in(dice, dice, 600, needed)) for dice in systems) < 3


def test_one_new_answer_of_a_steady_system_is_a_change():
    assert change_in(Dice(0, 0), Dice(0, 0, {150}), 600, needed=200).startswith("1 of 200 inputs")


def test_a_system_that_has_begun_to_answer_at_random_has_changed():
    assert all(change_in(Dice(0, 0), Dice(seed, 0.1), 600, needed=400) for seed in range(20))


@pytest.mark.parametrize("unlabelled", [False, True])
def test_its_own_rate_of_change_is_measured(tmp_path, unlabelled):
    results = run(tmp_path, "random.random() < 0.1", dataset=DATASET | {"unlabelled": unlabelled})
    own = own_change(results.all)
    assert own.asked == 400
    # Two answers differ if just one of them is wrong: 2 * 0.1 * 0.9.
    assert own.share == pytest.approx(0.18, abs=0.05)
    assert own.broken_share == pytest.approx(0 if unlabelled else own.share / 2)


def test_a_steady_system_has_no_change_of_its_own(tmp_path):
    assert own_change(run(tmp_path, "False").all) is None


@pytest.mark.parametrize("after", [200, 400, 600], ids=["in level 0", "after it", "in level 10"])
def test_a_model_that_is_swapped_in_mid_run_is_not_blamed_on_typos(tmp_path, after):
    swap = f"(asked > {after} or __import__('os').path.exists('swapped')) and '7' in text"
    with pytest.raises(AnswerError, match="changed during this run"):
        run(tmp_path, swap)
    assert not raybench.load_results(tmp_path / "job.yaml", tmp_path / "store")
    (tmp_path / "swapped").touch()
    # Of the numbers under 400, 76 have a 7.
    assert [result.score.record["accuracy"] for result in run(tmp_path, swap).all] == [0.81, 0.81]


def test_a_server_that_names_another_model_in_mid_run_stops_the_run(tmp_path, server):
    def word(prompt):
        server.says = {"model": "smol-2" if len(server.requests) > 60 else "smol-1"}
        return "fine"

    run(tmp_path, "False", rows=50)
    server.word, server.says = word, {"model": "smol-1"}
    job = write_job(tmp_path, [{"url": server.url, "model": "smol"}], dataset=DATASET)
    with pytest.raises(AnswerError, match="now come from 'smol-2'"):
        run_here(job, tmp_path / "store")


@pytest.mark.parametrize("unlabelled", [False, True])
@pytest.mark.parametrize(
    ("is_wrong", "broken"),
    [
        ("random.random() < 0.05", 0),
        ("('order' not in text) != (random.random() < 0.05)", 1),
    ],
    ids=["typo-proof", "fragile"],
)
def test_the_search_breaks_only_what_typos_break(tmp_path, is_wrong, broken, unlabelled):
    noise = {"levels": [0, 5], "search": "worst", "queries": 60}
    dataset = DATASET | {"unlabelled": unlabelled}
    _, worst = run(tmp_path, is_wrong, rows=96, noise=noise, dataset=dataset).all
    share = worst.prediction.record["broken_share"]
    assert share > 0.75 if broken else share < 0.02
    assert worst.value < 0.2 if broken else worst.value > 0.8
