"""Fits and exports as MLflow models, and MLflow models as systems under test."""

import shutil

import mlflow
import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from raybench import InputError
from raybench._tracking.mirror import Mirror
from tests.studies import INTENTS, invoke, job_keys, mlflow_runs, run_here

pytestmark = pytest.mark.long

TRAINING = {"epochs": 12, "learning_rate": 3e-3, "batch_size": 8, "precision": "fp32"}


def mirrored(folder):
    results = run_here(folder / "job.yaml", folder / "store")
    assert Mirror(results.store).sync([(results, str)]) is None
    return results


def texts_and_answers(results, defense="none"):
    """At level 20: the texts as they were typed, and what was stored for them."""
    typed, scored = (
        next(it for it in results.all if it.cell.test_level and it.cell.defense == name)
        for name in ("none", defense)
    )
    texts = results.store.examples(results.plan.test_shard(typed.cell).key)["text"]
    return texts.to_pylist(), results.store.table(scored.prediction)["prediction"].to_pylist()


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny_bert, empty_database):
    """One fit, whose unsure answers become `other`."""
    folder = tmp_path_factory.mktemp("trained")
    model = {"name": "tiny", "path": str(tiny_bert), "threshold": 0.5}
    keys = {"protocols": ["clean"], "defenses": ["none", "spellcheck"], "training": TRAINING}
    keys = job_keys([model], dataset=INTENTS | {"fallback": "other"}, **keys)
    (folder / "job.yaml").write_text(yaml.safe_dump(keys))
    run_here(folder / "job.yaml", folder / "store")
    shutil.copy(empty_database, folder / "store")
    return folder


@pytest.fixture
def project(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "project")


@pytest.fixture
def registry(empty_database, tmp_path, monkeypatch):
    """An MLflow outside the store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(empty_database, tmp_path)}")
    return MlflowClient()


def model_of(uri):
    [run] = mlflow_runs(uri, kind="fit")
    [output] = run.outputs.model_outputs
    return MlflowClient(uri).get_logged_model(output.model_id)


def test_a_fits_model_has_its_scores_and_gives_the_scored_answers(project, registry):
    results = mirrored(project)
    logged, (texts, stored) = model_of(registry.tracking_uri), texts_and_answers(results)
    assert {metric.key: metric.value for metric in logged.metrics} == {
        f"Level {it.cell.test_level:02} macro F1": it.value
        for it in results.all
        if it.cell.defense == "none"
    }
    assert sum(it.file_size for it in registry.list_logged_model_artifacts(logged.model_id)) < 10**4
    assert "other" in stored
    assert len(set(stored)) > 1
    model = mlflow.pyfunc.load_model(logged.model_uri)
    assert model.metadata.get_input_schema().input_names() == ["text"]
    assert model.predict(texts) == stored
    assert model.predict(pd.DataFrame({"label": "decoy", "text": texts})) == stored
    for bad in pd.DataFrame({"message": texts}), ["hello", None]:
        with pytest.raises(ValueError, match="no text in the column 'text'"):
            model.predict(bad)


def test_a_registered_fit_follows_its_store_and_says_when_its_weights_are_gone(
    project, monkeypatch
):
    texts, stored = texts_and_answers(mirrored(project))
    uri = f"sqlite:///{project}/store/mlflow.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    version = mlflow.register_model(model_of(uri).model_uri, "intents").version
    monkeypatch.delenv("MLFLOW_TRACKING_URI")

    mirrored(project := project.rename(project.with_name("moved")))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{project}/store/mlflow.db")
    assert mlflow.pyfunc.load_model(f"models:/intents/{version}").predict(texts) == stored
    next(project.rglob("fits/*/*/model.safetensors")).unlink()
    with pytest.raises(FileNotFoundError, match="weights are gone"):
        mlflow.pyfunc.load_model(f"models:/intents/{version}")
    mirrored(project)
    assert model_of(uri).tags["weights"] == "gone"


def test_a_model_that_people_deleted_stays_deleted(project, registry):
    mirrored(project)
    registry.delete_logged_model((logged := model_of(registry.tracking_uri)).model_id)
    mirrored(project.rename(project.with_name("moved")))
    assert not registry.search_logged_models([logged.experiment_id])


def test_a_registered_export_outlives_the_store(project, registry):
    results = mirrored(project)
    texts, corrected = texts_and_answers(results, "spellcheck")
    assert corrected != texts_and_answers(results)[1]
    done = invoke(
        "export", project / "job.yaml", "--register", "intents", "--defense", "spellcheck"
    )
    assert "models:/intents/1" in done.stderr
    shutil.rmtree(project)
    assert mlflow.pyfunc.load_model("models:/intents/1").predict(texts) == corrected


def test_without_a_server_an_export_is_registered_in_the_store_and_can_be_tested(
    project, monkeypatch
):
    monkeypatch.chdir(project)
    done = invoke("export", project / "job.yaml", "--register", "own", "--defense", "none")
    assert "is deleted with it" in " ".join(done.stderr.split())
    keys = job_keys([{"mlflow": "models:/own/1"}], training={})
    (project / "again.yaml").write_text(yaml.safe_dump(keys))
    found, stored = (
        run_here(project / job, project / "store") for job in ("again.yaml", "job.yaml")
    )
    assert texts_and_answers(found) == texts_and_answers(stored)
    assert not (project / "mlflow.db").exists()


class Always(mlflow.pyfunc.PythonModel):
    def predict(self, model_input, params=None):
        return pd.DataFrame({"intent": ["ask_pay"] * len(model_input["message"])})


def test_an_alias_is_looked_up_on_every_run_and_check(registry, tmp_path):
    train, test = (pd.read_csv(INTENTS[split]) for split in ("train", "test"))
    good = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train["text"], train["label"])
    saving = {"registered_model_name": "intents", "pip_requirements": []}
    signature = mlflow.models.infer_signature(pd.DataFrame({"message": ["hello"]}))
    with mlflow.start_run(experiment_id=registry.create_experiment("own", str(tmp_path / "own"))):
        mlflow.sklearn.log_model(good, serialization_format="cloudpickle", **saving)
        mlflow.pyfunc.log_model(python_model=Always(), signature=signature, **saving)
    keys = job_keys([{"name": "live", "mlflow": "models:/intents@champion"}], [0], training={})
    (job := tmp_path / "job.yaml").write_text(
        yaml.safe_dump(keys | {"checks": [{"level": 0, "min_score": 0}]})
    )

    def answers():
        results = run_here(job, tmp_path / "store")
        return results.store.table(results.all[0].prediction)["prediction"].to_pylist()

    with pytest.raises(InputError, match="MLflow cannot give models:/intents@champion"):
        answers()
    registry.set_registered_model_alias("intents", "champion", 1)
    assert answers() == list(good.predict(test["text"]))
    registry.set_registered_model_alias("intents", "champion", 2)
    stale = invoke("check", job)
    assert stale.exit_code == 1
    assert "now names another model" in " ".join(stale.output.split())
    assert answers() == ["ask_pay"] * len(test)
