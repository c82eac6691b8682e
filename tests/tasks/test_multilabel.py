"""Several labels for a text: the metrics, and a model trained, saved and audited."""

import json
from itertools import combinations

import pyarrow as pa
import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import raybench
from raybench._errors import AnswerError
from raybench._tasks import TASKS
from raybench._tasks.roles import ARROW_TYPES
from tests.studies import job_keys, run_here

TASK = TASKS["multilabel"]
LABELS = st.sets(st.sampled_from("abcd")).map(sorted)
FRUITS = ["apple", "fig", "plum"]
SETS = [list(some) for count in range(4) for some in combinations(FRUITS, count)]
ROWS = [{"text": " ".join(["buy", *some]), "label": some} for some in SETS]


def table_of(gold, predicted):
    columns = {"gold": gold, "prediction": predicted}
    return pa.table({name: pa.array(one, ARROW_TYPES["labels"]) for name, one in columns.items()})


@given(st.lists(st.tuples(LABELS, LABELS), min_size=1).filter(lambda rows: rows[0][0]))
def test_the_metrics_are_scikit_learns(rows):
    gold, predicted = zip(*rows, strict=True)
    truth, answers = map(MultiLabelBinarizer().fit(["abcd"]).transform, (gold, predicted))
    in_gold = truth.any(axis=0).nonzero()[0]
    assert TASK.score(TASK.tally(table_of(gold, predicted))) == pytest.approx(
        {
            "f1": f1_score(truth, answers, average="micro"),
            "f1_macro": f1_score(truth, answers, average="macro", labels=in_gold),
        }
    )


def test_the_best_constant_is_the_best_of_all_sets_of_labels():
    gold = [["apple"], ["apple", "fig"], ["apple", "fig"], ["plum"], []]
    scores = [TASK.score(TASK.tally(table_of(gold, [some] * 5)))["f1"] for some in SETS]
    assert TASK.best_constant(table_of(gold, gold)["gold"]).score == pytest.approx(max(scores))


def test_a_model_learns_it_and_its_checkpoint_is_audited_alike(tmp_path, tiny_bert):
    (data := tmp_path / "fruit.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    dataset = {"name": "fruit", "task": "multilabel", "train": str(data), "test": str(data)}
    training = {"epochs": 150, "learning_rate": 3e-3, "precision": "fp32"}
    job = raybench.Job(**job_keys(tiny_bert, [0], dataset, training=training))
    [result] = run_here(job, tmp_path / "store").all
    assert result.value == 1

    folder = tmp_path / "store" / result.fit.path
    scores = transformers.pipeline("text-classification", str(folder), top_k=None)(
        ["buy apple fig"]
    )
    assert {output["label"] for output in scores[0] if output["score"] > 0.5} == {"apple", "fig"}
    assert raybench.audit(folder, ROWS, task="multilabel", levels=[0]).rows[0]["value"] == 1
    with pytest.raises(raybench.InputError, match="Its head is for multilabel"):
        raybench.audit(folder, [{"text": "fig", "label": "fig"}])


@pytest.mark.parametrize(
    "answer",
    [
        lambda text: {word.upper() for word in text.split()[1:]},
        lambda text: {fruit: 0.9 if fruit in text else 0.4 for fruit in FRUITS},
    ],
)
def test_a_function_gives_labels_or_their_probabilities(answer):
    found = raybench.audit(lambda texts: map(answer, texts), ROWS, task="multilabel", levels=[0])
    assert [row["value"] for row in found.rows] == [1, 1]


def test_a_function_that_gives_a_flag_for_each_label_is_refused():
    with pytest.raises(AnswerError, match=r"returned \[0, 1, 0\].*a list of labels"):
        raybench.audit(lambda texts: [[0, 1, 0]] * len(texts), ROWS, task="multilabel")
