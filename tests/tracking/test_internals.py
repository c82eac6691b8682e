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
