import json
import shutil

import pytest
from mlflow import MlflowClient

from cluster.local import free_port
from raybench import Job
from raybench._store import Store
from raybench._tracking.client import open_client, tracking_uri
from raybench._tracking.mirror import Mirror
from raybench._tracking.ui import serving
from tests.made_up_store import MadeUp, job_of
from tests.studies import mlflow_runs


def add_weights(store):
    """The fits that are then made up in this folder each get 1,000 bytes of weights."""
    (source := store / "none").mkdir()
    (source / "config.json").write_text('{"model_type": "bert"}')
    (source / "model.safetensors").write_bytes(b"w" * 1000)


class Mirrored:
    """A store of made-up results, and a client of the MLflow database in it."""

    def __init__(self, folder):
        self.folder = folder

    @property
    def uri(self):
        return tracking_uri(Store(self.folder))

    @property
    def client(self):
        return MlflowClient(self.uri)

    def fill(self, made_up=None, job=None, **keys):
        job = job or job_of(**{"models": ["big"]} | keys)
        self.results = (made_up or MadeUp()).results(job, self.folder)
        return self.results

    def sync(self, made_up=None, job=None, **keys):
        return self.sync_results(self.fill(made_up, job, **keys))

    def sync_results(self, results):
        report = f"{len(results.unfinished)} unfinished"
        return Mirror(results.store).sync([(results, lambda: report)])

    def audit(self, *datasets, **model):
        """The job that tests one model, as it is, on each data set."""
        models = [{"path": "shipped", "finetune": False} | model]
        specs = [{"name": name, "task": "classification", "test": "t.csv"} for name in datasets]
        benchmarks = [{"dataset": spec, "models": models} for spec in specs]
        return Job(benchmarks=benchmarks, noise={"levels": [0, 10]})

    def runs(self, kind=None):
        return mlflow_runs(self.uri, self.results.plan.name, kind)

    def history(self, run, metric):
        points = self.client.get_metric_history(run.info.run_id, metric)
        return sorted((point.step, point.value) for point in points)

    def scores(self, **names):
        """The level and the score of each of the last job's cells that has these names."""
        return [
            (result.cell.test_level, result.value)
            for result in self.results.all
            if all(getattr(result.cell, field) == name for field, name in names.items())
        ]

    def artifact(self, run, path):
        copy = self.client.download_artifacts(run.info.run_id, path, str(self.folder))
        return (self.folder / copy).read_text()

    def report(self, run):
        return self.artifact(run, "report.html")

    def table(self, run, path="scores.json"):
        table = json.loads(self.artifact(run, path))
        return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]

    def tested(self, run):
        """The level and the score of each row of a run's table."""
        return [(row["level"], row["f1"]) for row in self.table(run)]


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Creating one takes seconds, so the tests copy this one."""
    open_client(Store(folder := tmp_path_factory.mktemp("mlflow")))
    return folder / "mlflow.db"


@pytest.fixture
def mirror(empty_database, tmp_path):
    # The name has characters that mean something in a URI.
    (folder := tmp_path / "50% a?b#c").mkdir()
    shutil.copy(empty_database, folder)
    return Mirrored(folder)


@pytest.fixture(scope="session")
def server_address(empty_database, tmp_path_factory):
    shutil.copy(empty_database, folder := tmp_path_factory.mktemp("server"))
    with serving(Store(folder), free_port()) as (address, _):
        yield address


@pytest.fixture
def new_store(server_address, tmp_path, monkeypatch):
    """Makes stores that share one real server."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server_address)
    return lambda name: Mirrored(tmp_path / name)
