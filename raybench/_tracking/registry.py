"""MLflow's model registry: adding an export to it."""

from pathlib import Path

from raybench._analysis.cells import Result
from raybench._errors import InputError
from raybench._plan import Plan
from raybench._store import Store
from raybench._systems.abilities import Instructions
from raybench._tracking import client, wording
from raybench._tracking.models import model_name, write_model
from raybench._tracking.points import first_scores
from raybench._tracking.values import texts


def register(
    name: str, plan: Plan, store: Store, results: list[Result], usage: Instructions, folder: Path
) -> str:
    """Returns the new version's URI. `folder` holds the export, in its subfolder `export`."""
    try:
        with client.settings(), client.quiet_logs():
            return _register(name, plan, store, results, usage, folder)
    except Exception as error:  # HTTP, SQL and object-store errors have no common class.
        raise InputError(f"MLflow did not register {name} ({client.first_cause(error)}).") from None


def _register(
    name: str, plan: Plan, store: Store, results: list[Result], usage: Instructions, folder: Path
) -> str:
    from mlflow.exceptions import MlflowException

    from raybench._tracking.experiment import Experiment

    experiment = Experiment(store, plan.name)
    opened = experiment.client
    # First, so that a name which MLflow refuses costs no upload.
    try:
        opened.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    cell = results[0].cell
    names = {field: getattr(cell, field) for field in ("dataset", "model", "protocol", "defense")}
    params = texts(names | {"task": cell.task} | plan.fits[cell.fit].parameters)
    model_id = opened.create_logged_model(
        experiment.open(), model_name(f"{name} (export)"), tags={"weights": "copied"}, params=params
    ).model_id
    write_model(folder, {"model_id": model_id}, plan, results[0], usage)
    opened.log_model_artifacts(model_id, str(folder))
    opened.finalize_logged_model(model_id, "READY")
    scores = {point.metric: f"{point.value:.4f}" for point in first_scores(results)}
    version = opened.create_model_version(
        name,
        f"models:/{model_id}",
        tags=scores,
        description=wording.export_description(plan, cell),
        model_id=model_id,
    )
    return f"models:/{name}/{version.version}"
