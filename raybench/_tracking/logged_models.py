"""Logging a fit's model with its run."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities import LoggedModelOutput

from raybench._tracking.client import ignoring
from raybench._tracking.experiment import Logged
from raybench._tracking.models import ModelToLog
from raybench._tracking.runs import Run
from raybench._tracking.values import LONGEST_TAG, texts

#: A logged model's tag, which holds its `ModelToLog.key`.
_KEY = "raybench.key"


def log_model(client: Any, logged: Logged, run: Run, model: ModelToLog) -> str | None:
    """Returns its id, or None if people have deleted it.

    New weights get a new model, since a registered version must go on answering as it did.
    """
    run_id, outputs = logged.info.run_id, logged.outputs.model_outputs if logged.outputs else []
    tags = texts({name: run.tags[name] for name in ("checkpoint", "base_model")}, LONGEST_TAG)
    tags |= {"weights": run.tags["weights"] or "in the store", _KEY: model.key}
    earlier = [_unless_deleted(client, output.model_id) for output in outputs]
    if held := next((old for old in earlier if old and old.tags.get(_KEY) == model.key), None):
        has_moved = held.tags.get("checkpoint") != tags["checkpoint"]
        if has_moved or not client.list_logged_model_artifacts(held.model_id):
            _upload(client, held.model_id, run_id, model)
        if not tags.items() <= held.tags.items():
            client.set_logged_model_tags(held.model_id, tags)
        return str(held.model_id)
    if not all(earlier):
        return None
    experiment_id, params = logged.info.experiment_id, texts(run.params)
    model_id = client.create_logged_model(experiment_id, model.name, run_id, tags, params).model_id
    _upload(client, model_id, run_id, model)
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    return str(model_id)


def _unless_deleted(client: Any, model_id: str) -> Any:
    with ignoring("RESOURCE_DOES_NOT_EXIST"):
        return client.get_logged_model(model_id)
    return None


def _upload(client: Any, model_id: str, run_id: str, model: ModelToLog) -> None:
    with TemporaryDirectory() as folder:
        model.write(Path(folder), {"model_id": model_id, "run_id": run_id})
        client.log_model_artifacts(model_id, folder)
