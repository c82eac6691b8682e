"""`raybench.run` on real Ray, MLflow and tiny models."""

import re
import shutil

import pytest
import transformers
from mlflow import MlflowClient

import raybench
from raybench._store import Store
from raybench._study.reading import read_results
from tests.studies import DATA, INTENTS, job_keys, manifests, mlflow_runs, run_here
from tests.tiny_models import save_tiny_model

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("running_ray")]

SIMILARITY = {
    "name": "similarity",
    "task": "regression",
    "train": str(DATA / "similarity-train.tsv"),
    "test": str(DATA / "similarity-test.tsv"),
}


def job_of(*arguments, **keys):
    return raybench.Job(**job_keys(*arguments, **keys))


def uri(store):
    return f"sqlite:///{store}/mlflow.db"


def run_ids(store):
    return {run.info.run_id for run in mlflow_runs(uri(store))}


@pytest.fixture(scope="module")
def first(tmp_path_factory, tiny_bert, running_ray):
    store = Store(tmp_path_factory.mktemp("store"))
    return store, raybench.run(job_of(tiny_bert), str(store))


@pytest.fixture
def copy(first, tmp_path):
    return Store(shutil.copytree(str(first[0]), tmp_path / "copy"))


def test_rows_hold_the_scores_and_the_conditions(first, tiny_bert):
    store, rows = first
    assert rows == raybench.load_results(job_of(tiny_bert), str(store))
    clean, noisy = (row for row in rows if row["metric"] == "f1")
    assert list(clean) == [
        *("dataset", "model", "noise", "protocol", "defense", "train_level", "test_level", "seed"),
        *("metric", "value", "n", "realised_level", "token_ratio", "truncated_share"),
    ]
    assert (clean["n"], clean["realised_level"], clean["token_ratio"]) == (24, 0, 1)
    assert (noisy["train_level"], noisy["test_level"]) == (20, 20)
    assert noisy["realised_level"] == pytest.approx(20, abs=1)


def test_the_checkpoint_that_mlflow_points_to_makes_the_stored_predictions(first, tiny_bert):
    store, _ = first
    [run] = (run for run in mlflow_runs(uri(store), kind="fit") if "clean" in run.info.run_name)
    classify = transformers.pipeline("text-classification", run.data.tags["checkpoint"])
    results = read_results(job_of(tiny_bert), str(store))
    result = results.all[0]
    [examples] = store.shard_parts(results.plan.predictions[result.cell.prediction].shard)
    found = [example["label"] for example in classify(examples["text"].to_pylist())]
    assert found == store.table(result.prediction)["prediction"].to_pylist()


def test_two_trials_at_once_are_two_runs_each_with_its_own_metrics(first):
    store, rows = first
    client, f1 = MlflowClient(uri(store)), [row for row in rows if row["metric"] == "f1"]
    runs = {run.data.params["train_level"]: run for run in mlflow_runs(uri(store), kind="fit")}
    assert set(runs) == {"0", "20"}
    for row in f1:
        run_id = runs[str(row["train_level"])].info.run_id
        [point] = client.get_metric_history(run_id, f"Level {row['test_level']:02} macro F1")
        assert point.value == row["value"]
        assert [point.step for point in client.get_metric_history(run_id, "loss")] == [
            *range(1, 25)
        ]


def test_running_again_trains_nothing_and_adds_no_run(copy, first, tiny_bert):
    fits, runs = manifests(copy, "fits"), run_ids(copy)
    assert raybench.run(job_of(tiny_bert), str(copy)) == first[1]
    assert (manifests(copy, "fits"), len(run_ids(copy))) == (fits, len(runs))
    runs = run_ids(copy)
    raybench.run(job_of(tiny_bert), str(copy))
    assert run_ids(copy) == runs


def test_adding_a_level_trains_only_that_level_and_matches_a_fresh_store(copy, tiny_bert, tmp_path):
    job, fits, runs = job_of(tiny_bert, [0, 10, 20]), manifests(copy, "fits"), run_ids(copy)
    rows = raybench.run(job, str(copy))
    assert fits.items() <= manifests(copy, "fits").items()
    assert len(manifests(copy, "fits")) == 3
    assert len(run_ids(copy)) == len(runs) + 1

    # In this process, which must give the numbers that Ray's workers do.
    assert run_here(job, fresh := tmp_path / "fresh").rows() == rows
    assert losses(Store(fresh)) == losses(copy)


def losses(store):
    return {
        key.split("/")[1]: fit["record"]["losses"] for key, fit in manifests(store, "fits").items()
    }


def test_more_protocols_and_a_defence_reuse_the_fits(copy, first, tiny_bert):
    protocols = ["matched", "clean", "mixed", "matrix"]
    job = job_of(tiny_bert, protocols=protocols, defenses=["none", "spellcheck"])
    rows = run_here(job, str(copy)).rows()
    assert len(manifests(copy, "fits")) == 3
    assert [r for r in rows if (r["protocol"], r["defense"]) == ("matched", "none")] == first[1]
    assert len([row for row in rows if row["metric"] == "f1"]) == 2 * (2 + 2 + 2 + 4)


def test_half_written_files_are_made_again(copy, first, tiny_bert):
    folder = copy.files.folder
    for pattern in "shards/*/*/*.parquet", "fits/*/*/model.safetensors", "fits/*/*/*/*/*/*.parquet":
        for file in folder.glob(pattern):
            file.write_bytes(file.read_bytes()[:100])
    assert raybench.load_results(job_of(tiny_bert), folder) == []
    assert run_here(job_of(tiny_bert), folder).rows() == first[1]


def test_a_failed_trial_is_recorded_and_the_others_finish(tmp_path, tiny_bert):
    keys = job_keys(tiny_bert, [0])
    diverging = {"dataset": SIMILARITY, "training": {"learning_rate": 1e30}}
    keys["benchmarks"].append(keys["benchmarks"][0] | diverging)
    with pytest.raises(
        RuntimeError, match=r"1 of 2 fits failed:\n  similarity .*: the loss became"
    ):
        raybench.run(job := raybench.Job(**keys), tmp_path)
    done, failed = read_results(job, tmp_path).all
    assert done.score
    assert "Lower `learning_rate`" in failed.failure
    runs = mlflow_runs(uri(tmp_path), kind="fit")
    assert sorted(run.info.status for run in runs) == ["FAILED", "FINISHED"]


def test_an_error_that_would_recur_is_not_tried_again(tmp_path, capsys):
    """The tokenizer has more words than the model, which only running it shows."""
    model = save_tiny_model(tmp_path / "model", "distilbert")
    config = transformers.AutoConfig.from_pretrained(model, vocab_size=9)
    transformers.AutoModel.from_config(config).save_pretrained(model)
    with pytest.raises(RuntimeError, match=r"1 of 1 fit failed:.*\n.*has more tokens than"):
        raybench.run(job_of(model, [0]), tmp_path / "store")
    assert "cut off" not in capsys.readouterr().err


def test_a_failing_function_fails_only_its_own_trial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models.py").write_text(
        "import time\n"
        "def works(texts): return ['ask_pay' if 'pay' in t else 'ask_location' for t in texts]\n"
        "def raises(texts): raise ConnectionError('the service is down')\n"
        "def hangs(texts): time.sleep(600)\n"
    )
    models = [
        {"python": f"models.py:{name}", "timeout": 1} for name in ("raises", "hangs", "works")
    ]
    with pytest.raises(RuntimeError, match="2 of 3 tests failed") as caught:
        raybench.run(job := job_of(models, noise={"kind": "typing", "levels": [0, 10]}), "store")
    assert "raised ConnectionError: the service is down (models.py, line 3) on text" in str(
        caught.value
    )
    assert "gave no answer in 1 seconds on text" in str(caught.value)
    assert not re.search(r"cut off|\bfits?\b", capsys.readouterr().err)

    audited = raybench.audit("models.py:works", INTENTS["test"], levels=[0, 10], kind="typing")
    assert raybench.load_results(job, "store") == [
        row | {"dataset": "intents"} for row in audited.rows
    ]


def test_an_audit_scores_the_same_however_the_labels_are_written(first, tmp_path):
    store, rows = first
    [run] = (run for run in mlflow_runs(uri(store), kind="fit") if "clean" in run.info.run_name)
    header, *lines = (DATA / "intents-test.csv").read_text().splitlines()
    shouted = [",".join([text, label.upper()]) for text, label in (x.rsplit(",", 1) for x in lines)]
    (tmp_path / "shouted.csv").write_text("\n".join([header, *reversed(shouted)]))
    models = [{"name": "shipped", "path": run.data.tags["checkpoint"], "finetune": False}]
    keys = job_keys(models, [0])
    keys["benchmarks"] = [
        {"dataset": {"name": name, "task": "classification", "test": test}, "models": models}
        for name, test in {
            "plain": INTENTS["test"],
            "shouted": str(tmp_path / "shouted.csv"),
        }.items()
    ]
    audited = run_here(raybench.Job(**keys), tmp_path / "store").rows()
    expected = [row["value"] for row in rows if row["test_level"] == 0]
    assert [row["value"] for row in audited] == pytest.approx(expected * 2)
    assert not list(tmp_path.glob("store/fits/*/*/*.safetensors"))


def test_every_task_can_be_audited_under_every_defence(tmp_path):
    files = {
        "regression": ("similarity-test.tsv", "bert", "value", None),
        "ner": ("entities-test.conll", "roberta", "token", tags_of("entities-test.conll")),
        "qa": ("questions-test.json", "albert", "span", None),
        "summarization": ("adverts-test.jsonl", "bart", "seq2seq", None),
    }
    benchmarks = []
    for task, (file, architecture, head, labels) in files.items():
        path = save_tiny_model(tmp_path / task, architecture, head=head, labels=labels)
        dataset = {"name": task, "task": task, "test": str(DATA / file)}
        benchmarks.append({"dataset": dataset, "models": {"path": str(path), "finetune": False}})
    job = raybench.Job(
        benchmarks=benchmarks,
        noise={"kind": "typing", "levels": [0, 12.5]},
        defenses=["none", "spellcheck"],
        training={"max_summary_length": 8},
    )
    rows = run_here(job, tmp_path / "store").rows()
    assert len({(row["dataset"], row["defense"], row["test_level"]) for row in rows}) == 16
    noisy = [row["realised_level"] for row in rows if row["test_level"]]
    assert noisy == pytest.approx([12.5] * len(noisy), abs=1)


def tags_of(name):
    return sorted(
        {line.split()[-1] for line in (DATA / name).read_text().splitlines() if line.strip()}
    )
