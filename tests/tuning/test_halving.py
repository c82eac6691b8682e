"""Successive halving on made-up scores, and the lists that start it."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raybench import InputError, Job
from raybench._engine.searches import Searches
from raybench._plan import Trial, Tuning
from raybench._store import Store
from raybench._training.recipe import Recipe
from tests.studies import job_keys

DIVERGES = "diverges"


def search(scores, losses=None, pick=lambda legs: legs[0], epochs=10):
    """`scores` has each candidate's at each rung. Gives the winner and the legs that were run."""
    tuning = Tuning(1, (Recipe(epochs=epochs),) * len(scores), "")
    records = []
    while legs := tuning.state(records).to_run:
        candidate, rung = pick(legs)
        score = scores[candidate][rung]
        if rung == tuning.last_rung and score != DIVERGES:
            return candidate, {(record["candidate"], record["rung"]) for record in records}
        loss = None if score == DIVERGES else (losses or {}).get(candidate, 1)
        records.append({"candidate": candidate, "rung": rung, "score": score, "loss": loss})
    return None, None


def test_the_better_half_goes_on_at_each_rung():
    winner, legs = search([[0.1, 0.9, 1], [0.4, 0.5, 1], [0.3, 0.6, 1], [0.2, 0.9, 1]])
    assert (winner, legs) == (2, {(0, 0), (1, 0), (2, 0), (3, 0), (1, 1), (2, 1)})


#: Of MiniLM-L3 on BANKING77 at four rising rates, which ended at 0.35, 0.40, 0.68 and 0.68.
EARLY_SCORES = [[0.301, 0.376, 1], [0.305, 0.340, 1], [0.272, 0.425, 1], [0.202, 0.422, 1]]
EARLY_LOSSES = {0: 4.2, 1: 3.9, 2: 3.0, 3: 2.6}


@pytest.mark.parametrize("epochs", [1, 3, 4])
def test_the_loss_makes_a_cut_in_the_first_epoch_but_never_chooses_the_winner(epochs):
    winner, legs = search(EARLY_SCORES, EARLY_LOSSES, epochs=epochs)
    assert (winner, {candidate for candidate, rung in legs if rung == 1}) == (2, {2, 3})


def test_the_score_makes_a_cut_once_the_loss_could_reward_overfitting():
    assert search(EARLY_SCORES, EARLY_LOSSES, epochs=5)[0] == 0


def test_the_lower_loss_settles_a_tie_and_an_undefined_score_comes_last():
    assert search([[0, 1], [0, 1]], losses={0: 0.7, 1: 0.6})[0] == 1
    assert search([[None, 1], [-0.5, 1]], losses={0: 0.1})[0] == 1


def test_a_candidate_that_diverges_gives_way_to_the_next_best():
    assert search([[DIVERGES], [0.1, 1]])[0] == 1
    assert search([[0.9, DIVERGES], [0.1, 1]])[0] == 1
    assert search([[0.1, 1, 1], [0.2, 1, 1], [0.8, DIVERGES], [0.9, DIVERGES]])[0] == 1
    assert search([[0.9, DIVERGES], [DIVERGES]])[0] is None


SCORE = st.sampled_from([DIVERGES, None, 0, 0.25, 0.5, 0.75])


@given(st.lists(st.lists(SCORE, min_size=5, max_size=5), min_size=2, max_size=9), st.randoms())
@pytest.mark.parametrize("epochs", [3, 20])
def test_the_order_of_finishing_changes_neither_the_choice_nor_the_work(epochs, scores, random):
    assert search(scores, pick=random.choice, epochs=epochs) == search(scores, epochs=epochs)


@pytest.mark.parametrize(("count", "fits"), [(2, 1.5), (3, 1.75), (4, 2), (8, 2.5)])
def test_what_a_search_trains_in_whole_fits(count, fits):
    assert Tuning(1, (Recipe(),) * count, "").fits_trained == fits


def training(**keys):
    return Job(**job_keys("model", training=keys)).model_dump(exclude_none=True)["training"]


def test_the_order_and_the_repeats_of_a_list_mean_nothing():
    assert training(learning_rate=["1e-4", 1e-5, 1e-4]) == {"learning_rate": [1e-5, 1e-4]}
    assert training(epochs=[2, 2]) == training(epochs=2) == {"epochs": 2}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"epochs": []}, "training.epochs: the list is empty"),
        ({"learning_rate": [1e-4, 0]}, "training.learning_rate: 0 should be greater than 0"),
        ({"batch_size": [8, [16]]}, r"training.batch_size: \[16\] should be a valid integer"),
        ({"max_length": [64, 128]}, "training.max_length: .* should be a valid integer"),
        ({"epochs": [*range(1, 10)], "batch_size": [*range(1, 9)]}, "72 recipes .* limit is 64"),
    ],
)
def test_a_bad_list_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        training(**keys)


def test_a_rungs_legs_are_handed_out_together_and_a_failed_one_is_left_to_its_fit(tmp_path):
    store = Store(tmp_path).for_writing()
    fit = SimpleNamespace(tuning=Tuning(1, (Recipe(),) * 4, ""))
    trial = Trial("fit", "", "", fit, {}, training=2, testing=1, candidates=(1,) * 4)
    searches = Searches({"fit": trial}, store)

    def end(ended):
        store.save_leg("fit", {**ended.leg._asdict(), "score": 0, "loss": 4 - ended.leg.candidate})
        return searches.after(ended)

    *nothing, second_rung = map(end, searches.ready("fit"))
    assert (nothing, [ready.leg for ready in second_rung]) == ([[], [], []], [(3, 1), (2, 1)])
    assert (searches.after(second_rung[0]), searches.awaits_a_rung()) == ([], True)
    assert (end(second_rung[1]), searches.awaits_a_rung()) == ([trial], False)
