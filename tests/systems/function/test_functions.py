"""A job's `python:` models, each in its own process."""

import json
import textwrap

import pytest
import yaml
from typer.testing import CliRunner

import raybench
from raybench._cli import app
from raybench._errors import AnswerError
from tests.studies import DATA, run_here

pytestmark = pytest.mark.long

TEXTS = [f"order {number} is {'late' if number % 2 else 'fine'}" for number in range(40)]
RIGHT = "def predict(texts): return ['bad' if 'late' in text else 'good' for text in texts]"


@pytest.fixture
def project(tmp_path):
    """Writes a job for a function with some source, and returns its path."""
    rows = [{"text": text, "label": "bad" if "late" in text else "good"} for text in TEXTS]
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def write(source, task="classification", test="test.jsonl", file="model.py", **model):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(textwrap.dedent(source))
        dataset = {"name": "orders", "task": task, "test": str(test)}
        benchmark = {"dataset": dataset, "models": [{"python": f"{file}:predict"} | model]}
        job = {"noise": {"levels": [0]}, "benchmarks": [benchmark]}
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
        return tmp_path / "job.yaml"

    return write


def result_of(job):
    [result] = run_here(job, job.parent / "store").all
    return result


@pytest.mark.parametrize(
    ("answer", "labels"),
    [
        ("'BAD ' if late else 'Good'", {}),
        ("{'bad': 0.9 if late else 0.2, 'good': 0.1 if late else 0.8}", {}),
        ("numpy.int64(late)", {1: "bad", 0: "good"}),
        ("numpy.str_('bad' if late else 'good')", {}),
    ],
)
def test_a_label_may_be_given_in_any_usual_form(project, answer, labels):
    source = f"""
        import numpy
        def predict(texts):
            print("this must not reach the results")
            return ({answer} for late in ("late" in text for text in texts))
    """
    assert result_of(project(source, labels=labels)).value == 1


def test_probabilities_give_the_confidence(project):
    job = project("def predict(texts): return [{'bad': 0.3, 'good': 0.7}] * len(texts)")
    results = run_here(job, job.parent / "store")
    table = results.store.table(results.all[0].prediction)
    assert set(table["confidence"].to_pylist()) == {0.7}


@pytest.mark.parametrize(
    ("task", "file", "source"),
    [
        (
            "regression",
            "similarity-test.tsv",
            "gold = {(r['text'], r['text_pair']): r['label'] for r in rows}\n"
            "def predict(a, b): return [[gold[pair]] for pair in zip(a, b)]",
        ),
        (
            "ner",
            "entities-test.conll",
            "gold = {tuple(r['tokens']): r['tags'] for r in rows}\n"
            "def predict(tokens): return [[t.lower() for t in gold[tuple(s)]] for s in tokens]",
        ),
        (
            "qa",
            "questions-test.json",
            "gold = {(r['question'], r['context']): r['answers']['text'] for r in rows}\n"
            "def predict(q, c): return [''.join(gold[pair][:1]) for pair in zip(q, c)]",
        ),
        (
            "summarization",
            "adverts-test.jsonl",
            "gold = {r['text']: r['summary'][0] for r in rows}\n"
            "def predict(texts): return [gold[text] for text in texts]",
        ),
    ],
)
def test_a_function_that_knows_the_answers_is_perfect_in_every_task(project, task, file, source):
    # It reads the gold answers from the store, relative to the job's folder.
    start = (
        "import glob, pyarrow.parquet\n"
        "rows = pyarrow.parquet.ParquetFile(glob.glob('store/shards/*/*/*.parquet')[0])"
        ".read().to_pylist()\n"
    )
    assert result_of(project(start + source, task, DATA / file)).value == pytest.approx(1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise KeyError('sku')", r"raised KeyError: 'sku' \(model.py, line 7\) on"),
        ("time.sleep(600)", "gave no answer in 1.5 seconds on"),
        ("os._exit(3)", "crashed with exit code 3 on"),
        ("continue", "returned a list of 0 for a list of 1 on"),
        ("text = object()", "returned object <object object at .*> for"),
    ],
)
def test_a_failure_shows_the_input(project, body, message):
    source = f"""
        import os, time
        def predict(texts):
            answers = []
            for text in texts:
                if text == "order 7 is late":
                    {body}
                answers.append("good" if isinstance(text, str) else text)
            return answers
    """
    with pytest.raises(AnswerError, match=f"{message} text 'order 7 is late'"):
        result_of(project(source, timeout=1.5))


def test_a_rerun_goes_on_where_it_stopped(project, tmp_path):
    source = """
        import os
        def predict(texts):
            if "order 30 is fine" in texts and os.path.exists("down"):
                raise ConnectionError
            with open("asked", "a") as asked:
                asked.writelines(text + "\\n" for text in texts)
            return ["bad" if "late" in text else "good" for text in texts]
    """
    (tmp_path / "down").touch()
    with pytest.raises(AnswerError):
        result_of(job := project(source))
    for name in "down", "asked":
        (tmp_path / name).unlink()
    assert result_of(job).value == 1
    asked = (tmp_path / "asked").read_text().splitlines()
    # Those before it are asked again only to see whether the function has changed.
    longest_first = sorted(TEXTS, key=len, reverse=True)
    failed_at = longest_first.index("order 30 is fine")
    assert sorted(asked[:failed_at]) == sorted(longest_first[:failed_at])
    assert asked[failed_at : len(TEXTS)] == longest_first[failed_at:]


def test_a_batch_that_is_too_large_is_halved(project):
    source = f"""
        {RIGHT.replace("predict", "answer")}
        def predict(texts):
            if len(texts) > 3:
                raise MemoryError
            return answer(texts)
    """
    assert result_of(job := project(source)).value == result_of(job).value == 1


def test_answers_that_are_never_a_label_are_refused(project):
    with pytest.raises(raybench.InputError, match=r"answers \['1'\], and the data's labels are"):
        result_of(project("def predict(texts): return [1] * len(texts)"))


def test_replies_of_which_none_can_be_read_are_refused(project):
    with pytest.raises(
        AnswerError, match=r"returned 0.5 for text 'order 0.*each answer is a label"
    ):
        result_of(project("def predict(texts): return [0.5] * len(texts)"))


def test_the_key_follows_the_file_and_the_version(project):
    keys = [
        result_of(project(source, **model)).cell.fit
        for source, model in [
            (RIGHT, {}),
            (RIGHT, {"name": "renamed", "timeout": 9}),
            (RIGHT, {"version": 2}),
            (RIGHT + "\n", {}),
        ]
    ]
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3


def test_a_module_imports_its_package(project, tmp_path):
    job = project("from .rules import predict", file="shop/api.py", python="shop.api:predict")
    (tmp_path / "shop" / "rules.py").write_text(RIGHT)
    assert result_of(job).value == 1


def test_reading_results_never_imports_it_and_does_without_it(project, tmp_path):
    source = f"open('imported', 'w').close()\n{RIGHT}"
    job = project(source, file="shop/__init__.py", python="shop:predict")
    rows = run_here(job, tmp_path / "store").rows()
    (tmp_path / "imported").unlink()
    assert raybench.load_results(job, tmp_path / "store") == rows
    assert not (tmp_path / "imported").exists()
    (tmp_path / "shop" / "__init__.py").write_text(RIGHT)
    assert raybench.load_results(job, tmp_path / "store") == []
    (tmp_path / "shop" / "__init__.py").unlink()
    assert raybench.load_results(job, tmp_path / "store") == rows


@pytest.mark.parametrize(
    ("source", "model", "message"),
    [
        ("import absent", {}, "importing model.py raised ModuleNotFoundError"),
        ("predict = 3", {}, "predict is a int, and cannot be called"),
        ("", {}, "has no attribute 'predict'"),
        (RIGHT, {"python": "modle.py:predict"}, "there is no modle.py"),
        (RIGHT, {"python": "model.py"}, "Write file.py:function"),
        (RIGHT, {"finetune": True}, "only tested"),
    ],
)
def test_plan_finds_a_function_that_cannot_be_called(project, source, model, message):
    job = project(source, **model)
    done = CliRunner().invoke(app, ["plan", str(job), "--store", str(job.parent / "store")])
    assert isinstance(done.exception, raybench.InputError)
    assert message in str(done.exception)
