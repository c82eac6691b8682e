"""MLflow's model registry: adding an export to it, and finding the fits that it relies on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raybench._analysis.cells import Result
from raybench._errors import InputError
from raybench._plan import Plan
from raybench._store import Store
from raybench._store.mlflow_access import users_uri
from raybench._systems.abilities import Instructions
from raybench._tracking import client, wording
from raybench._tracking.database import Database
from raybench._tracking.models import model_name, write_model
from raybench._tracking.points import first_scores
from raybench._tracking.servers import require_only_server
from raybench._tracking.store_ids import known_ids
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


def registered_fits(store: Store) -> dict[str, str]:
    """By the key of each of the store's fits that is registered, the URI of one such version."""
    require_only_server(store)
    own = Database.of(store)
    found: dict[str, str] = {}
    try:
        with client.settings(), client.quiet_logs():
            if own.path.exists():
                found |= {key: uri for key, _, uri in _registered_runs(own.uri)}
            if server := users_uri():
                ids = known_ids(store)
                found |= {key: uri for key, owner, uri in _registered_runs(server) if owner in ids}
    except Exception as error:  # HTTP, SQL and object-store errors have no common class.
        raise InputError(
            f"MLflow cannot say which weights are registered ({client.first_cause(error)}), "
            "so none were removed."
        ) from None
    return found


def _registered_runs(tracking_uri: str) -> Iterator[tuple[str, str | None, str]]:
    """For each version of a fit: the fit's key, its store's id, and the version's URI."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    from raybench._tracking.experiment import KEY, STORE_ID

    opened = MlflowClient(tracking_uri)
    versions: list[Any] = list(page := opened.search_model_versions(max_results=1000))
    while page.token:
        versions += (page := opened.search_model_versions(max_results=1000, page_token=page.token))
    for run_id, version in {it.run_id: it for it in versions if it.run_id}.items():
        try:
            tags = opened.get_run(run_id).data.tags
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            continue
        if KEY in tags:
            uri = f"models:/{version.name}/{version.version}"
            yield tags[KEY].partition("/")[0], tags.get(STORE_ID), uri
