"""A job with `lora`: its store, its export and its MLflow model."""

import shutil

import mlflow
import pytest
import transformers
import yaml

from raybench import InputError, Job
from raybench._analysis.recipes import parameters
from raybench._plan import make_plan
from raybench._store import Purpose, Store
from raybench._study.resolving.resolver import Resolver
from raybench._systems.encoder.instructions import _weights
from raybench._systems.pretrained.resolving import Pretrained
from raybench._tracking.mirror import Mirror
from tests.studies import invoke, job_keys, mlflow_runs, run_here
from tests.tiny_models import save_tiny_decoder

pytestmark = pytest.mark.long

TRAINING = {"lora": 4, "epochs": 3, "learning_rate": 1e-2, "batch_size": 16, "precision": "fp32"}


def write_job(folder, name="job.yaml", model="base", levels=(0, 20), **keys):
    keys = {"protocols": ["clean"], "training": TRAINING} | keys
    models = [{"path": model}] if isinstance(model, str) else [model]
    (folder / name).write_text(yaml.safe_dump(job_keys(models, levels, **keys)))
    return folder / name


def answers(results):
    [result] = (result for result in results.all if result.cell.test_level == 20)
    return results.store.table(result.prediction)["prediction"].to_pylist()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lora")
    save_tiny_decoder(folder / "base", initializer_range=0.1)
    assert len(set(answers(run_here(write_job(folder), folder / "store")))) > 1
    return folder


@pytest.fixture
def project(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "project")


def test_the_store_keeps_the_adapter_which_answers_alike_when_it_is_loaded_again(project):
    results = run_here(project / "job.yaml", project / "store")
    [fit] = {result.fit.path for result in results.all}
    files = {path.name for path in (project / "store" / fit).glob("*.safetensors")}
    assert files == {"adapter_model.safetensors"}
    assert results.plan.fits[results.all[0].cell.fit].parameters["lora"] == 4
    stored = answers(results)
    for result in results.all:
        shutil.rmtree(project / "store" / result.prediction.path)
    again = run_here(project / "job.yaml", project / "store")
    assert ({result.fit.path for result in again.all}, answers(again)) == ({fit}, stored)


def test_the_export_is_a_whole_model_and_the_stored_folder_is_an_adapter_to_test(project):
    results = run_here(project / "job.yaml", project / "store")
    assert invoke("export", project / "job.yaml", "-o", project / "export").exit_code == 0
    assert not list((project / "export").glob("adapter*"))
    assert "peft" not in (project / "export/README.md").read_text()
    network = transformers.AutoModelForSequenceClassification.from_pretrained(project / "export")
    assert "ask_pay" in network.config.label2id
    for folder in "export", f"store/{results.all[0].fit.path}":
        job = write_job(project, "tested.yaml", {"path": folder, "finetune": False})
        assert answers(run_here(job, project / "other")) == answers(results)
    with pytest.raises(InputError, match="`lora` needs a whole model"):
        run_here(write_job(project, "again.yaml", folder), project / "other")


def test_mlflows_model_gives_the_scored_answers_until_its_base_changes(
    project, empty_database, monkeypatch
):
    shutil.copy(empty_database, project / "store")
    results = run_here(project / "job.yaml", project / "store")
    assert Mirror(results.store).sync([(results, str)]) is None
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{project}/store/mlflow.db")
    [run] = mlflow_runs(uri, kind="fit")
    model = f"models:/{run.outputs.model_outputs[0].model_id}"
    texts = results.store.examples(results.plan.test_shard(results.all[-1].cell).key)["text"]
    assert run.data.params["lora"] == "4"
    assert mlflow.pyfunc.load_model(model).predict(texts.to_pylist()) == answers(results)
    save_tiny_decoder(project / "base", initializer_range=0.2)
    with pytest.raises(FileNotFoundError, match="has changed"):
        mlflow.pyfunc.load_model(model)


def test_mlflows_model_takes_a_base_from_the_hub_at_its_pinned_commit():
    base = Pretrained("abc123", "acme/base", local=False, files=(), size=0)
    assert _weights(base) == (["adapter"], {"base": "'acme/base', revision='abc123'"})


@pytest.mark.parametrize(
    ("training", "rate"),
    [
        ({}, 2e-4),
        ({"lora": 8}, 1e-3),
        ({"lora": 8, "epochs": 1}, 2e-4),
        ({"lora": 8, "learning_rate": 3e-5}, 3e-5),
    ],
)
def test_the_default_rate_is_higher_and_a_given_one_stays(trained, tmp_path, training, rate):
    job = Job.from_yaml(write_job(trained, "rates.yaml", training=training))
    (store := Store(tmp_path / "store").for_writing()).create()
    plan = make_plan(job, Resolver(job, store, Purpose.RUN, tmp_path).inputs())
    [fit] = plan.fits.values()
    assert fit.parameters["learning_rate"] == rate
    assert fit.parameters.get("lora", "absent") == training.get("lora", "absent")


def test_a_search_chooses_a_rate_for_a_hardened_adapter(project):
    training = TRAINING | {"epochs": 2, "learning_rate": [1e-9, 1e-2, 1e30]}
    job = write_job(project, training=training, protocols=["hardened"])
    results = run_here(job, project / "store")
    [chosen] = {parameters(results.plan, result)["learning_rate"] for result in results.all}
    assert chosen == 1e-2
    assert "adapter_model.safetensors" in results.all[0].fit.files
