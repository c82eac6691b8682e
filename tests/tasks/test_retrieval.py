from math import log2

import pyarrow as pa
import pytest

from raybench._tasks import TASKS

TASK = TASKS["retrieval"]
GOLD = {"document": ["a", "b", "bad"], "grade": [2, 1, 0]}
FILLER = [f"x{at}" for at in range(10)]


def scores(*rankings):
    predicted = pa.array(rankings, pa.list_(pa.string()))
    return TASK.score(
        TASK.tally(pa.table({"gold": [GOLD] * len(rankings), "prediction": predicted}))
    )


def test_the_metrics_are_those_of_the_textbook():
    ideal = 2 + 1 / log2(3)
    assert scores(["bad", "b", "a"]) == pytest.approx(
        {
            "ndcg_at_10": (1 / log2(3) + 2 / 2) / ideal,
            "mrr_at_10": 0.5,
            "recall_at_1": 0,
            "recall_at_3": 1,
            "recall_at_100": 1,
        }
    )


def test_the_eleventh_place_counts_only_for_recall():
    assert scores([*FILLER, "a"]) == dict.fromkeys(TASK.metrics, 0) | {"recall_at_100": 0.5}


def test_a_query_that_finds_nothing_scores_zero_and_is_not_left_out():
    assert scores(["a", "b"], []) == dict.fromkeys(TASK.metrics, 0.5) | {"recall_at_1": 0.25}
    assert set(scores([]).values()) == {0}


def test_an_answer_is_shown_by_the_rank_of_its_first_relevant_document():
    example = {"document": GOLD}
    assert TASK.show_gold(example) == "a, b"
    assert TASK.show_answer(example, ["bad", *FILLER, "b"]) == "b at rank 12"
    assert TASK.show_answer(example, []) == "nothing found"
