import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

from raybench._tasks import TASKS
from raybench._tasks.base import ClassScore


def answers(*texts):
    return {"text": list(texts), "answer_start": [7] * len(texts)}


#: For each task: the gold answers, a good model's, a worse one's, and which of those broke.
CASES = {
    "classification": (
        ["a", "a", "b", "b", "c"],
        ["a", "b", "b", "b", "c"],
        ["b", "a", "b", "stray", "c"],
        [0, 3],
    ),
    "multilabel": (
        [["a", "b"], [], ["a"], ["b"], ["c"]],
        [["a", "b"], [], [], ["b"], ["c"]],
        [["a"], ["c"], ["a"], ["b"], ["c"]],
        [0, 1],
    ),
    "multiple_choice": ([0, 1, 2, 3, 0], [0, 1, 0, 3, 0], [1, 1, 2, -1, 0], [0, 3]),
    "generation": (
        ["18", "Oslo", "3", "7", "1000"],
        ["18.0", "oslo", "4", "7", "1,000"],
        ["8", "Oslo", "3", "", "1000"],
        [0, 3],
    ),
    "structured": (
        ['{"a": 1}'] * 5,
        ['{"a": 1}', '{"a": 1.0}', "", '{"a": 1}', '{"a": 1}'],
        ['{"a": 2}', '{"a": 1}', "", '{"a": ', '{"a": 1}'],
        [0, 3],
    ),
    "retrieval": (
        [{"document": ["a", "b"], "grade": [2, 1]}] * 5,
        [["a", "b"], ["b"], [], [*"cdefghijka"], ["c", "a"]],
        [[], ["a"], ["a"], [*"cdefghijkla"], ["b"]],
        [0, 3],
    ),
    "regression": (
        [0.0, 1.0, 1.0, 4.0, 5.0],
        [0.2, 3.0, 1.0, 4.0, 4.6],
        [2.0, 4.0, 2.0, 4.0, 2.0],
        [0, 4],
    ),
    "ner": (
        [["B-PER", "I-PER"], ["O", "O"], ["B-LOC", "O"], ["B-PER", "B-LOC"], ["O", "O"]],
        [["B-PER", "I-PER"], ["O", "O"], ["O", "O"], ["B-PER", "B-LOC"], ["O", "O"]],
        [["B-PER", "O"], ["B-LOC", "O"], ["O", "O"], ["B-PER", "B-LOC"], ["O", "O"]],
        [0, 1],
    ),
    "qa": (
        [answers("red car"), answers(), answers("red car"), answers("Oslo"), answers("x")],
        ["red car", "", "the red car", "Bergen", "x"],
        ["red", "Oslo", "", "Rome", "x"],
        [1, 2],
    ),
    "summarization": (
        [["w x y z"]] * 5,
        ["w x y z", "w x y z", "w q q q", "q", "w x"],
        ["w x y q", "w q q q", "q q q q", "q", "w x y z"],
        [1, 2],
    ),
}


def predictions(name, which):
    return pa.table({"gold": CASES[name][0], "prediction": CASES[name][which]})


@pytest.mark.parametrize("name", [name for name in TASKS if name != "classification"])
def test_a_resample_scores_as_the_rows_that_it_drew(name):
    task = TASKS[name]
    tallies = task.tally(predictions(name, 2))
    drawn = [*np.random.default_rng(0).integers(5, size=(40, 5)), [1] * 5, [4] * 5]
    weights = np.array([np.bincount(rows, minlength=5) for rows in drawn], float).T
    expected = [task.score(tallies.take(rows))[task.metrics[0]] for rows in drawn]
    np.testing.assert_allclose(
        task.resampler(tallies)(weights), np.array(expected, float), atol=1e-9
    )


def test_resampled_macro_f1_is_close_to_scikit_learns_when_classes_are_large():
    random = np.random.default_rng(0)
    gold = random.choice(list("abc"), 600, p=[0.6, 0.3, 0.1])
    predicted = np.where(random.random(600) < 0.7, gold, random.choice(list("abcx"), 600))
    weights = random.multinomial(600, np.full(600, 1 / 600), size=10)
    expected = [
        f1_score(gold, predicted, labels=list("abc"), average="macro", sample_weight=drawn)
        for drawn in weights
    ]
    tallies = pa.table({"gold": gold, "prediction": predicted})
    found = TASKS["classification"].resampler(tallies)(weights.T.astype(float))
    assert np.ptp(expected) > 0.04
    assert found == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("name", TASKS)
def test_only_examples_that_went_wrong_are_broken(name):
    before, after = (TASKS[name].tally(predictions(name, which)) for which in (1, 2))
    assert np.flatnonzero(TASKS[name].broken(before, after)).tolist() == CASES[name][3]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("classification", {"a": (2 / 3, 2), "b": (0.5, 2), "c": (1, 1)}),
        ("ner", {"LOC": (0.5, 2), "PER": (0.5, 2)}),
        ("qa", {"has an answer": (pytest.approx((2 / 3 + 1) / 4), 4), "has no answer": (0, 1)}),
        ("regression", {}),
    ],
)
def test_each_class_has_its_f1_and_support(name, expected):
    found = TASKS[name].class_scores(predictions(name, 2))
    assert found == {label: ClassScore(*pair) for label, pair in expected.items()}


@pytest.mark.parametrize(
    ("name", "constant"),
    [
        ("classification", ["a"] * 5),
        ("regression", [2.5, 2.501, 2.499, 2.5, 2.502]),
        ("ner", [["O", "O"]] * 5),
        ("qa", [""] * 5),
        ("summarization", ["the the"] * 5),
    ],
)
def test_one_answer_to_everything_is_a_collapse(name, constant):
    assert TASKS[name].collapsed(pa.table({"gold": CASES[name][0], "prediction": constant}))
    assert not TASKS[name].collapsed(predictions(name, 2))


def test_one_answer_is_no_collapse_where_it_is_the_only_label():
    table = pa.table({"gold": ["spam"] * 3, "prediction": ["spam"] * 3})
    assert not TASKS["classification"].collapsed(table)


def test_entities_are_shown_as_words_in_their_order():
    example = {"tokens": ["Oslo", "met", "Ada", "Byron"], "tags": ["B-LOC", "O", "B-PER", "I-PER"]}
    assert TASKS["ner"].show_gold(example) == "Oslo (LOC), Ada Byron (PER)"
    assert TASKS["ner"].show_answer(example, ["O"] * 4) == "(no entities)"


def test_making_no_call_where_none_is_ever_wanted_is_no_collapse():
    table = pa.table({"gold": ["[]"] * 3, "prediction": ["[]"] * 3})
    assert not TASKS["structured"].collapsed(table)
