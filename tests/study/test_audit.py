"""`raybench.audit` and `raybench audit`."""

import gc
import json
import re

import datasets
import pandas as pd
import pyarrow as pa
import pytest
import transformers
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import raybench
from raybench._errors import AnswerError
from tests.studies import ROOT, run_here, succeed
from tests.tiny_models import save_tiny_model

DEMO = ROOT / "raybench" / "_demo"
TEST = pd.read_csv(DEMO / "test.csv")


@pytest.fixture(scope="module")
def classifier():
    train = pd.read_csv(DEMO / "train.csv")
    return make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)).fit(train.text, train.label)


@pytest.fixture(scope="module")
def audited(classifier):
    return raybench.audit(classifier.predict, TEST)


def values(found):
    return [(row["test_level"], row["metric"], row["value"]) for row in found.rows]


def test_level_zero_is_scikit_learns_own_score(classifier, audited):
    own = f1_score(TEST.label, classifier.predict(TEST.text), average="macro")
    scores = [row["value"] for row in audited.rows if row["metric"] == "f1"]
    assert scores[0] == pytest.approx(own)
    assert len(scores) == 4
    assert scores[-1] < own


def as_class_labels(frame):
    return datasets.Dataset.from_pandas(frame).class_encode_column("label")


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: DEMO / "test.csv",
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.assign(notes=[1, "a", None] * 80, label=frame.label.astype("category")),
        pa.Table.from_pandas,
        as_class_labels,
    ],
)
def test_data_in_any_form_gives_the_same_numbers(classifier, audited, convert):
    assert values(raybench.audit(classifier.predict, convert(TEST))) == values(audited)


def test_examples_are_those_that_typos_broke(classifier, audited):
    examples = audited.examples(10)
    assert len(examples) > 10
    for example in examples:
        assert (example["clean_text"], example["gold"]) == tuple(
            TEST.loc[example["row"], ["text", "label"]]
        )
        before, after = classifier.predict([example["clean_text"], example["text"]])
        assert (
            example["gold"]
            == before
            == example["clean_prediction"]
            != example["prediction"]
            == after
        )
    with pytest.raises(raybench.InputError, match=r"level 7 was not tested, only \[0, 2, 5, 10\]"):
        audited.examples(7)


def test_it_sums_up_prints_its_verdict_and_shows_its_report(audited):
    assert audited.summary
    assert re.search(r"Pipeline.predict may lose up to 0\.\d+ at level 2\.", repr(audited))
    assert audited._repr_html_().startswith('<iframe srcdoc="&lt;!')


def test_nothing_is_left_behind(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    raybench.audit(classifier.predict, TEST, levels=[0])
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_function_in_memory_is_never_taken_from_a_store(tmp_path):
    for label in TEST.label.unique()[:2]:
        found = raybench.audit(
            lambda texts, label=label: [label] * len(texts),
            TEST[TEST.label == label],
            store=tmp_path,
        )
        assert {row["value"] for row in found.rows} == {1}


def test_a_functions_own_error_is_the_cause():
    with pytest.raises(AnswerError, match="raised ZeroDivisionError") as caught:
        raybench.audit(lambda texts: 1 / 0, TEST)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"data": TEST.rename(columns={"text": "body"})},
            "^data, row 1: there is no column 'text'",
        ),
        ({"data": TEST.assign(label=[None, *TEST.label[1:]])}, "^data, row 1: 'label' is missing"),
        ({"data": {"test": TEST}}, "`data` is a dict. Give one split"),
        ({"model": LinearSVC()}, "Give its method: `model.predict`"),
        ({"task": "classify"}, "Did you mean 'classification'"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(raybench.InputError, match=message):
        raybench.audit(**{"model": str.upper, "data": TEST} | change)


def test_a_pipeline_gets_the_numbers_of_its_folder_and_its_own_answers(tmp_path):
    save_tiny_model(tmp_path, head="class", labels=sorted(set(TEST.label)), initializer_range=1.0)
    pipeline = transformers.pipeline("text-classification", str(tmp_path))
    found = raybench.audit(pipeline, TEST, levels=[0, 10])
    assert values(found) == values(raybench.audit(tmp_path, TEST, levels=[0, 10]))
    answers = [output["label"] for output in pipeline(list(TEST.text))]
    # Where the CPU has bf16, a few near ties may fall the other way.
    own = f1_score(TEST.label, answers, average="macro")
    assert found.rows[0]["value"] == pytest.approx(own, abs=0.02)


def test_the_command_ends_with_the_verdict_and_its_job_file_repeats_it(tmp_path):
    TEST.rename(columns={"text": "body"}).to_csv(tmp_path / "test.csv")
    (tmp_path / "rules.py").write_text(
        f"labels = {sorted(set(TEST.label))}\n"
        "def predict(texts): return [labels[text.count('e') % len(labels)] for text in texts]"
    )
    arguments = [
        "audit",
        "rules.py:predict",
        "test.csv",
        "--column",
        "text=body",
        "--levels",
        "0,5",
    ]
    imports = {"PYTHONPROFILEIMPORTTIME": "1"}
    done = succeed(*arguments, "-o", "report.html", cwd=tmp_path, variables=imports)
    assert not re.search(r"\| +(torch|ray|mlflow)$", done.stderr, re.MULTILINE)
    *_, job, verdict = done.stdout.split("\n\n")
    assert "rules.py:predict" in verdict
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "raybench-store").exists()

    (tmp_path / "audit.yaml").write_text(job)
    rows = json.loads(succeed(*arguments, "--format", "json", cwd=tmp_path).stdout)
    assert run_here(tmp_path / "audit.yaml", tmp_path / "store").rows() == rows
