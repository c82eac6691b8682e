"""MLflow's model registry: adding an export to it, and finding the fits that it relies on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from raybench._analysis.recipes import parameters
from raybench._analysis.results import Results
from raybench._environment import variables
from raybench._errors import InputError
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


def register(name: str, results: Results, usage: Instructions, folder: Path) -> str:
    """Returns the new version's URI. `folder` holds one set-up's export, in `export`."""
    plan, scored = results.plan, [result for result in results.all if result.score]
    cell = scored[0].cell
    names = {field: getattr(cell, field) for field in ("dataset", "model", "protocol", "defense")}
    params = texts(names | {"task": cell.task} | parameters(plan, scored[0]))
    scores = {point.metric: f"{point.value:.4f}" for point in first_scores(scored)}
    with _asking_mlflow(f"MLflow did not register {name}"):
        from raybench._tracking.experiment import Experiment

        experiment = Experiment(results.store, plan.name)
        opened = experiment.client
        # First, so that a name which MLflow refuses costs no upload.
        with client.ignoring("RESOURCE_ALREADY_EXISTS"):
            opened.create_registered_model(name)
        title = model_name(f"{name} (export)")
        model_id = opened.create_logged_model(experiment.open(), title, params=params).model_id
        write_model(folder, {"model_id": model_id}, plan, scored[0], usage)
        opened.log_model_artifacts(model_id, str(folder))
        opened.finalize_logged_model(model_id, "READY")
        # A registry in a database looks for the logged model wherever this variable points.
        with variables(MLFLOW_TRACKING_URI=opened.tracking_uri):
            description = wording.export_description(plan, cell)
            version = opened.create_model_version(
                name, f"models:/{model_id}", tags=scores, description=description, model_id=model_id
            )
    return f"models:/{name}/{version.version}"


def registered_fits(store: Store) -> dict[str, str]:
    """By the key of each of the store's fits that is registered, the URI of one such version."""
    require_only_server(store)
    found: dict[str, str] = {}
    with _asking_mlflow("No weights were removed, as MLflow cannot say which are registered"):
        if (own := Database.of(store)).path.exists():
            found |= {key: uri for key, _, uri in _registered_runs(own.uri)}
        if server := users_uri():
            ids = known_ids(store)
            found |= {key: uri for key, owner, uri in _registered_runs(server) if owner in ids}
    return found


def _registered_runs(tracking_uri: str) -> Iterator[tuple[str, str | None, str]]:
    """For each version of a fit: the fit's key, its store's id, and the version's URI."""
    from mlflow import MlflowClient

    from raybench._tracking.experiment import KEY, STORE_ID

    opened = MlflowClient(tracking_uri)
    versions = client.every_page(opened.search_model_versions)
    by_run = {version.run_id: version for version in versions if version.run_id}
    for run_id, version in by_run.items():
        with client.ignoring("RESOURCE_DOES_NOT_EXIST"):
            if KEY in (tags := opened.get_run(run_id).data.tags):
                uri = f"models:/{version.name}/{version.version}"
                yield tags[KEY].partition("/")[0], tags.get(STORE_ID), uri


@contextmanager
def _asking_mlflow(consequence: str) -> Iterator[None]:
    try:
        with client.settings(), client.quiet_logs():
            yield
    except Exception as error:  # HTTP, SQL and object-store errors have no common class.
        raise InputError(f"{consequence} ({client.first_cause(error)}).") from None
