"""These fail when MLflow changes what `internals` relies on. A browser tests the UI's part."""

import shutil
from pathlib import Path

from mlflow import MlflowClient

from raybench._tracking import internals
from raybench._tracking.database import Database


def test_a_replaced_database_is_seen_once_the_connections_are_closed(empty_database, tmp_path):
    database = Database(Path(shutil.copy(empty_database, tmp_path)))
    MlflowClient(database.uri).create_experiment("before")
    database.path.unlink()
    shutil.copy(empty_database, tmp_path)
    assert MlflowClient(database.uri).get_experiment_by_name("before")
    internals.close_connections(database.uri)
    assert MlflowClient(database.uri).get_experiment_by_name("before") is None


def test_our_artifacts_move_and_others_do_not(empty_database, tmp_path):
    database = Database(Path(shutil.copy(empty_database, tmp_path)))
    client, old, other = MlflowClient(database.uri), tmp_path / "old" / "mlflow", tmp_path / "other"
    experiments = [client.create_experiment(place.name, place.as_uri()) for place in (old, other)]
    runs = [client.create_run(experiment).info.run_id for experiment in experiments]
    for run in runs:
        client.log_text(run, "", "before.txt")
    internals.move_artifacts(database.path, database.artifacts_uri)
    runs.append(client.create_run(experiments[0]).info.run_id)
    for run in runs:
        client.log_text(run, "", "after.txt")
    written = {file.parents[1].name: file.parents[2] for file in tmp_path.rglob("after.txt")}
    assert [written[run] for run in runs] == [tmp_path / "mlflow", other, tmp_path / "mlflow"]
