"""Finding the answer in a reply."""

import pyarrow as pa
import pytest

from raybench._systems.prompted import reading
from raybench._tasks import TASKS

CHOICES = ["a cat", "the Moon", "salt water", "water"]


@pytest.mark.parametrize(
    ("reply", "index"),
    [
        ("B", 1),
        ("**B**", 1),
        (" (c).", 2),
        ("B. the Moon", 1),
        ("D) because A is wrong", 3),
        ("B because it shines", 1),
        ("The answer is C.", 2),
        ("Answer: **A**", 0),
        ("The correct answer is:\n\nD. water", 3),
        (r"So we get \boxed{B}", 1),
        ("<think>Perhaps A. No: the answer is C.</think>\nB", 1),
        ("Perhaps A.</think>D", 3),
        ("<think>The answer is C, unless", None),
        ("I would pick option C here", 2),
        ("Salt water.", 2),
        ("It must be the moon", 1),
        ("A bird", None),
        ("B or C", None),
        ("E", None),
        ("", None),
    ],
)
def test_a_choice(reply, index):
    assert reading.which_choice(reply, CHOICES) == index


@pytest.mark.parametrize(
    ("reply", "word"),
    [
        ("Refund", "refund"),
        ('"refund".', "refund"),
        ("Refund, since no card is mentioned", "refund"),
        ("card_not_working", "card not working"),
        ("This message is about a **refund**.", "refund"),
        ("It is not a refund but a card", "card"),
        ("It mentions a card. The label is: refund", "refund"),
        ("refund or card", None),
        ("Either a card or a refund", None),
        ("cardboard", None),
    ],
)
def test_a_label(reply, word):
    words = ["card", "card not working", "refund"]
    assert reading.which_word(reply, words) == (word and words.index(word))


@pytest.mark.parametrize(
    ("gold", "reply", "pattern", "right"),
    [
        ("42", "The answer is 42.", None, True),
        ("1,000", "3 boxes make $1000.00 in all", None, True),
        ("-3", "5-8 = -3", None, True),
        ("3", "16-3", None, True),
        ("3", "-3", None, False),
        ("3.5", "35", None, False),
        ("Oslo", "oslo.", None, True),
        ("2 + 2 = 4\n#### 4", "#### 5\n#### 4.0, from 2 sums", r"#### (-?[\d.]+)", True),
        ("#### 4", "4", r"#### (\d+)", False),
    ],
)
def test_a_generated_answer(gold, reply, pattern, right):
    task = TASKS["generation"]
    examples = pa.table({"row": [0], "answer": [gold], "extract": pa.array([pattern], pa.string())})
    table = task.with_gold(examples, pa.table({"prediction": [reply]}))
    assert task.score(task.tally(table))["exact_match"] == right
    assert table["reply"].to_pylist() == [reply]
