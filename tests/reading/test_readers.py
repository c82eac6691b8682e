"""Finding the answer in a reply."""

import pyarrow as pa
import pytest

from raybench._reading.choices import ChoiceReader
from raybench._reading.labels import LabelReader
from raybench._reading.texts import SpanReader, WholeTextReader
from raybench._tasks import TASKS

CHOICES = ["a cat", "the Moon", "salt water", "water"]
WORDS = ["card", "card not working", "refund"]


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
        ("Answer: $B$\nA cat is seen only at dusk.", 1),
        ('{"answer": "C"}', 2),
        ('```json\n{"why": "not A", "answer": "C"}\n```', 2),
        ("<answer>B</answer>", 1),
        ("I weighed all four.\n\nA", 0),
        ("A cat is no help here, so **B**.", 1),
        ("Salt water is wrong. I pick [D]", 3),
        (r"$\boxed{\text{(B)}}$", 1),
        ("**Answer:** (C)", 2),
        ("The answer is B. The other answer is wrong.", 1),
        ("(A) is wrong, and (B) is right.", 1),
        ("I would go with B.", 1),
        ("B\nQuestion: what is wet?\nAnswer: D", 1),
        ("A. a cat\nB. the Moon\nC. salt water", None),
        ("The answer is not B.", None),
        ("(B) or (C)", None),
        ("A, B and C", None),
        ("It has vitamin C in it", None),
        ("A bird", None),
        ("B or C", None),
        ("E", None),
        ("", None),
    ],
)
def test_a_choice(reply, index):
    assert ChoiceReader(CHOICES).read(reply).answer == index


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
        ('{"intent": "refund"}', "refund"),
        ("Card problems are not its point: it asks for a **refund**.", "refund"),
        ("It isn't about a refund.", None),
        ("card, card not working, refund", None),
        ("refund or card", None),
        ("Either a card or a refund", None),
        ("cardboard", None),
    ],
)
def test_a_label(reply, word):
    assert LabelReader({word: word for word in WORDS}).read(reply).answer == word


@pytest.mark.parametrize(
    ("words", "reply", "word"),
    [
        (["C", "C#", "C++"], "It is written in C#.", "C#"),
        (["toxic", "fine"], "This is non-toxic", None),
        (["spam", "not spam"], "It is not spam, I think", "not spam"),
        (["-1", "0", "1"], "I give it -1.", "-1"),
        (["1", "2"], "About 1.5", None),
        (["yes", "no"], "I have no idea", None),
        (["reverted card payment?"], "Reverted card payment", "reverted card payment?"),
        (["好评", "差评"], "这是好评。", "好评"),
    ],
)
def test_labels_that_are_easily_confused(words, reply, word):
    assert LabelReader({word: word for word in words}).read(reply).answer == word


@pytest.mark.parametrize(
    ("reply", "said", "expected"),
    [
        ("I'm sorry, but I can't help with a refund.", None, (None, "refused")),
        ("As an AI, I cannot classify a refund request.", None, (None, "refused")),
        ("refund", "refused", (None, "refused")),
        ("I'm sorry to hear that. The label is refund.", None, ("refund", None)),
        ("I can't tell for sure, but the answer is refund.", None, ("refund", None)),
        ("It could be a refund, though the text also", "cut short", (None, "cut short")),
        ("Refund requests usually say", "cut short", (None, "cut short")),
        ("At first the answer is refund. But then", "cut short", (None, "cut short")),
        ("card", "cut short", (None, "cut short")),
        ("refund", "cut short", ("refund", None)),
        ("Refund.\nThe customer wants", "cut short", ("refund", None)),
        ("<think>A refund, or", None, (None, "cut short")),
        ("Hello", None, (None, "unreadable")),
    ],
)
def test_a_fault_is_named_and_is_no_label(reply, said, expected):
    assert LabelReader({word: word for word in WORDS}).read(reply, said) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "<think>card</think>refund",
        "a card, surely\n</think>\n\nrefund",
        "[THINK]card[/THINK]refund",
        "<|channel|>analysis<|message|>card<|end|><|start|>assistant<|channel|>final<|message|>refund",
        "<|channel|>final<|message|>refund<|return|>",
        "analysisThe answer is card.assistantfinalrefund",
    ],
)
def test_thinking_is_no_part_of_the_answer(reply):
    assert LabelReader({word: word for word in WORDS}).read(reply) == ("refund", None)
    assert WholeTextReader().read(reply) == ("refund", None)


@pytest.mark.parametrize(
    ("reply", "said", "expected"),
    [
        ("The answer is: **Oslo**.\nIt says so.", None, ("Oslo", None)),
        ("Unanswerable.", None, ("", None)),
        ("I can't help it", None, ("I can't help it", None)),
        ("I cannot answer that.", None, (None, "refused")),
        ("Oslo\nQuestion: wh", "cut short", ("Oslo", None)),
        ("The text speaks of Oslo and", "cut short", (None, "cut short")),
    ],
)
def test_a_span(reply, said, expected):
    assert SpanReader("In Oslo she sang I can't help it.").read(reply, said) == expected


def test_a_fault_does_not_pass_for_saying_that_there_is_no_answer():
    task, gold = TASKS["qa"], {"text": [], "answer_start": []}
    rows = [{"gold": gold, "prediction": "", "fault": fault} for fault in (None, "refused")]
    assert task.tally(pa.Table.from_pylist(rows))["f1"].to_pylist() == [1, 0]
