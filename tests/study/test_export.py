"""What `raybench export` writes works without raybench, and answers as the store says."""

import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import yaml
from typer.testing import CliRunner

from raybench import InputError
from raybench._cli import app
from raybench._job import Job
from raybench._report.verdict import verdicts
from raybench._study.reading import read_results
from raybench._tracking.mirror import Mirror
from tests.collections import HELP, save_embedder
from tests.studies import DATA, INTENTS, invoke, job_keys, mlflow_runs, run_here, write_job
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.long

#: Runs each card's code where only its own libraries can be imported, and prints its answers.
USER = """
import json, os, re, sys
for absent in "raybench", "ray", "mlflow", "rapidfuzz", "wordfreq", "symspellpy":
    sys.modules[absent] = None
answers = {}
for folder, examples in json.load(sys.stdin).items():
    os.chdir(folder)
    [code] = re.findall("```python\\n(.*?)\\n```", open("README.md").read(), re.DOTALL)
    exec(code, names := {})
    correct = names.get("correct", str)
    texts = [[correct(one) if isinstance(one, str) else one for one in row] for row in examples]
    if "embed_query" in names:
        answers[folder] = [names["embed_query"](*row).tolist() for row in texts]
    else:
        answers[folder] = [names.get("predict", str)(*row) for row in texts]
print(json.dumps(answers))
"""
#: Loads each MLflow model without raybench, and prints its answers to a table.
COLLEAGUE = """
import json, sys
sys.modules["raybench"] = None
import mlflow, pandas
tables = json.load(sys.stdin).items()
load = mlflow.pyfunc.load_model
print(json.dumps({uri: load(uri).predict(pandas.DataFrame(rows)) for uri, rows in tables}))
"""
FUNCTION = "def predict(texts):\n    return ['ask_pay'] * len(texts)\n"


def dataset(name, task, extension):
    files = {split: str(DATA / f"{name}-{split}.{extension}") for split in ("train", "test")}
    return {"name": task, "task": task, **files, "limit": {"train": 16, "test": 6}}


class Study:
    def __init__(self, folder, keys):
        self.folder, self.job, self.store = folder, folder / "my job.yaml", folder / "store"
        self.job.write_text(yaml.safe_dump(keys))
        self.results = run_here(self.job, self.store)

    def export(self, name, options=""):
        line = ["export", self.job, "-o", self.folder / name, "--store", self.store]
        CliRunner().invoke(app, [*map(str, line), *options.split()], catch_exceptions=False)
        return self.folder / name

    def result(self, **fields):
        """At the level with typos."""
        cells = (r for r in self.results.all if fields.items() <= vars(r.cell).items())
        return next(result for result in cells if result.cell.test_level)

    def examples(self, result):
        return self.results.store.examples(
            self.results.plan.predictions[result.cell.prediction].shard
        )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    bert, t5 = (save_tiny_model(folder / a, a, initializer_range=0.3) for a in ("bert", "t5"))
    shipped = save_tiny_model(folder / "shipped", head="value", initializer_range=0.3)
    (shipped / "train.json").write_text("[]")
    (folder / "own.py").write_text(FUNCTION)
    small = [{"name": "m", "path": str(bert)}]
    as_it_is = {"name": "shipped", "path": str(shipped), "finetune": False}
    pairs = [
        (
            dataset("intents", "classification", "csv"),
            [*small, {"name": "f", "python": "own.py:predict"}],
        ),
        (dataset("intents", "multilabel", "csv"), small),
        (dataset("similarity", "regression", "tsv"), [*small, as_it_is]),
        (dataset("entities", "ner", "conll"), small),
        (dataset("questions", "qa", "json"), small),
        (dataset("adverts", "summarization", "jsonl"), [{"name": "m", "path": str(t5)}]),
        (
            HELP | {"name": "retrieval", "limit": {"train": 16, "test": 6}},
            [{"name": "m", "path": save_embedder(folder)}],
        ),
    ]
    training = {
        "epochs": 1,
        "learning_rate": 1e-3,
        "precision": "fp32",
        # So short that most questions and sentences are read in several windows.
        "max_length": 24,
        "max_summary_length": 8,
    }
    keys = job_keys([], protocols=["hardened"], defenses=["none", "spellcheck"], training=training)
    return Study(folder, keys | {"benchmarks": [{"dataset": d, "models": m} for d, m in pairs]})


TASKS = "classification", "multilabel", "regression", "ner", "qa", "summarization", "retrieval"
CASES = {task: {"dataset": task, "model": "m", "defense": "none"} for task in TASKS}
CASES["as it is"] = CASES["regression"] | {"model": "shipped"}
CASES["spell-checked"] = CASES["classification"] | {"defense": "spellcheck"}
CASES["function"] = CASES["spell-checked"] | {"model": "f"}


@pytest.fixture(scope="module")
def answers(study):
    inputs = {}
    for name, fields in CASES.items():
        folder = study.export(name, " ".join(f"--{key} {value}" for key, value in fields.items()))
        typed = study.result(**fields | {"defense": "none"})
        table = study.examples(typed).select(study.results.plan.test_shard(typed.cell).inputs)
        rows = [
            [" ".join(v) if isinstance(v, list) else v for v in row.values()]
            for row in table.to_pylist()
        ]
        inputs[str(folder)] = rows
    found = in_another_process(USER, inputs)
    return {name: found[str(study.folder / name)] for name in CASES}


def in_another_process(script, inputs, **variables):
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(inputs),
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_every_fit_is_an_mlflow_model_that_answers_as_the_card_does(study, answers):
    assert Mirror(study.results.store).sync([(study.results, str)]) is None
    uri = f"sqlite:///{study.store}/mlflow.db"
    models = {
        run.data.params["dataset"]: f"models:/{output.model_id}"
        for run in mlflow_runs(uri, kind="fit")
        for output in run.outputs.model_outputs
    }
    assert set(models) == set(TASKS)
    tables = {models[task]: study.examples(study.result(**CASES[task])) for task in TASKS}
    rows = {model: table.to_pylist() for model, table in tables.items()}
    found = in_another_process(COLLEAGUE, rows, MLFLOW_TRACKING_URI=uri)
    assert {task: found[models[task]] for task in TASKS} == {task: answers[task] for task in TASKS}


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"retrieval", "function"}))
def test_the_cards_code_gives_the_stored_predictions(study, answers, name):
    stored = study.results.store.table(study.result(**CASES[name]).prediction)[
        "prediction"
    ].to_pylist()
    assert answers[name] == (
        pytest.approx(stored, abs=1e-4) if isinstance(stored[0], float) else stored
    )


@pytest.mark.parametrize("name", ["regression", "as it is"])
def test_a_regression_gives_the_same_numbers_in_a_pipeline(study, answers, name):
    from transformers import pipeline

    first = study.examples(study.result(**CASES[name])).to_pylist()[0]
    predict = pipeline("text-classification", str(study.folder / name))
    found = predict({role: first[role] for role in ("text", "text_pair")}, truncation=True)
    assert found["score"] == pytest.approx(answers[name][0], abs=1e-4)


def test_the_query_encoder_gives_the_stored_rankings_on_the_old_index(study, answers):
    store, result = study.results.store, study.result(**CASES["retrieval"])
    key = study.results.plan.fits[result.cell.fit].system.index().key
    index = pa.concat_tables(store.embeddings(key, part) for part in store.embedded_parts(key))
    vectors = np.array(index["vector"].to_pylist())
    distances = np.linalg.norm(np.array(answers["retrieval"])[:, None] - vectors, axis=2)
    stored = store.table(result.prediction)["prediction"].to_pylist()
    assert [index["id"].take(row.argsort()[:3]).to_pylist() for row in distances] == [
        row[:3] for row in stored
    ]


def test_the_corrector_gives_exactly_the_text_that_was_scored(study, answers):
    typed, scored = (
        study.examples(study.result(**CASES["function"] | {"defense": defense}))["text"].to_pylist()
        for defense in ("none", "spellcheck")
    )
    assert answers["function"] == scored != typed


@pytest.mark.usefixtures("answers")
def test_no_example_comes_with_it_and_the_card_says_what_does(study):
    folder, result = study.folder / "spell-checked", study.result(**CASES["spell-checked"])
    everything = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    fit = study.results.plan.fits[result.cell.fit]
    for examples in study.results.store.examples(fit.train), study.examples(result):
        assert not any(text.encode() in everything for text in examples["text"].to_pylist())
    assert not (study.folder / "as it is" / "train.json").exists()
    assert len({path.stat().st_mode for path in folder.iterdir() if path.is_file()}) == 1
    card = (folder / "README.md").read_text()
    assert "no rarer word" in card
    assert f"{result.value:.3f}" in card
    assert "epochs 1" in card
    assert " ms a text at level 20" in card


def test_a_folder_that_is_not_empty_is_left_alone(study):
    (folder := study.folder / "mine").mkdir()
    (folder / "README.md").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        study.export("mine", "--dataset ner --defense none")
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give --dataset.* classification, multilabel, regression"),
        ("--dataset classification", "give --model.* m, f"),
        ("--dataset ner", "give --defense.* none, spellcheck"),
        ("--dataset ner --protocol clean", "--protocol clean matches no result.* hardened"),
    ],
)
def test_an_unclear_choice_lists_the_values_and_writes_nothing(study, options, message):
    with pytest.raises(InputError, match=message):
        study.export("unclear", options)
    assert not (study.folder / "unclear").exists()


def test_the_verdicts_command_runs_and_lost_weights_are_named(tmp_path, tiny_bert, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training = {"epochs": 40, "learning_rate": 3e-3, "batch_size": 16, "precision": "fp32"}
    keys = job_keys(tiny_bert, [0, 1], INTENTS | {"test": INTENTS["train"]}, training=training)
    study = Study(tmp_path, keys)
    results = read_results(Job.from_yaml("my job.yaml"), "store")
    [verdict] = verdicts(results, None)
    command = str(verdict).splitlines()[-1].strip()
    assert command == "raybench export 'my job.yaml' -o exported --level 1 --store store"
    CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
    weights = study.store / study.result().fit.path / "model.safetensors"
    assert (tmp_path / "exported/model.safetensors").read_bytes() == weights.read_bytes()

    weights.unlink()
    with pytest.raises(InputError, match="missing or damaged"):
        study.export("again", "--level 1")


def test_a_killed_export_does_not_block_the_next(tmp_path, tiny_bert):
    run_here(job := write_job(tmp_path, tiny_bert, [0]), tmp_path / "store")
    arguments = [
        "export",
        str(job),
        "--store",
        str(tmp_path / "store"),
        "-o",
        str(tmp_path / "out"),
    ]
    killed = (
        "import os; from raybench._cli import app; from raybench._study import exporting\n"
        f"exporting.model_card = lambda *_: os._exit(9); app({arguments})"
    )
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert invoke("export", job, "-o", tmp_path / "out").exit_code == 0
    assert not list((tmp_path / "out").glob(".*"))
