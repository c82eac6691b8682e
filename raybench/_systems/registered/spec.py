"""An MLflow model: the system, and its entry in a job."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat, model_validator

from raybench._activity import stage
from raybench._environment import variables
from raybench._errors import InputError
from raybench._keys import NOT_HASHED, Unresolved, make_key
from raybench._schema import Name
from raybench._secrets import redact
from raybench._store import Purpose, Store, mlflow_access
from raybench._systems.base import About, ModelSpec, Request
from raybench._systems.function.calling import Caller, CallInSubprocess
from raybench._systems.function.spec import Function
from raybench._systems.worker import Worker
from raybench._tasks import Task

_ADAPTER = Path(__file__).with_name("mlflow_model.py")
_ALIAS = re.compile(r"models:/([^/]+)@([^/@]+)")


@dataclass(frozen=True)
class Registered(Function):
    """Its `place` is the URI as the job gives it, and its `digest` is MLflow's id of the model."""

    kind = "mlflow"

    #: The task's inputs, in the order that a function gets them.
    roles: tuple[str, ...] = field(default=(), metadata=NOT_HASHED)
    #: The file that holds the registry, for a user with no server.
    database: str = field(default="", metadata=NOT_HASHED)

    @property
    def about(self) -> About:
        return replace(super().about, source=self.place, local_files=())

    def caller(self, worker: Worker) -> Caller:
        settings = _settings(self.database)
        found = _look_up(self.place, Path(self.folder), settings)
        if found["id"] != self.digest:
            raise InputError(f"{self.place} now names another model. Run the job to test that.")
        settings |= {"RAYBENCH_MLFLOW_MODEL": found["uri"]}
        settings |= {"RAYBENCH_MLFLOW_ROLES": json.dumps(self.roles)}
        target = _ADAPTER, f"{__package__}.{_ADAPTER.stem}", self.attribute, worker.scratch
        caller = CallInSubprocess(*target, worker.threads, variables=settings, watch_files=False)
        return caller.once_imported(self.timeout)


class RegisteredSpec(ModelSpec):
    systems = (Registered,)

    mlflow: Name
    """A model's URI, such as `models:/intents@champion`. Loading it runs its code."""
    name: Name
    """What to call it in the results. By default, its URI."""
    timeout: PositiveFloat = 60
    """The seconds that one call may take before the model counts as hung."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        return "mlflow" in keys

    def reference(self, task: Task) -> str:
        return self.mlflow

    def resolve(self, request: Request) -> Registered:
        """An alias is looked up anew on every run. The pin only lets results be read offline."""
        pins, dataset = request.pins, request.dataset
        # An audit's store is often a new one, so the usual store's registry serves it.
        databases = map(mlflow_access.own_database, (pins.store, Store()))
        database = (
            "" if mlflow_access.users_uri() else str(next(filter(Path.exists, databases), ""))
        )
        found = pins.get(key := make_key("mlflow", [self.mlflow, pins.job_name]))
        if pins.purpose is not Purpose.READ:
            stage(f"Looking up {self.mlflow}")
            found = _look_up(self.mlflow, request.folder, _settings(database))
            pins.add(key, found)
        columns = request.task.columns
        inputs = dataset.inputs if dataset else [role.name for role in columns.inputs]
        return Registered(
            digest=found["id"] if found else Unresolved(self.mlflow),
            attribute="predict",
            version=found and found["version"],
            classes=request.classes,
            labels=self.labels,
            place=self.mlflow,
            file="",
            folder=str(request.folder),
            working_folder="",
            timeout=self.timeout,
            roles=(*inputs, *(role.name for role in columns.clean_inputs)),
            database=database,
        )

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        return {"name": given.get("mlflow")} | given if isinstance(given, dict) else given


def _settings(database: str) -> dict[str, str]:
    own = {"MLFLOW_TRACKING_URI": mlflow_access.database_uri(Path(database))} if database else {}
    return mlflow_access.settings() | own


def _look_up(uri: str, folder: Path, settings: Mapping[str, str]) -> dict[str, Any]:
    """What a URI names now: its `id`, the `version` of an alias, and a `uri` that stays put."""
    given, version = uri, None
    if ":/" not in uri:
        uri = str(folder / uri)
    with variables(**settings):
        if uri.startswith(("models:/", "runs:/")) and not mlflow_access.users_uri():
            raise InputError(f"there is no MLflow that could hold {uri}. Set MLFLOW_TRACKING_URI.")
        from mlflow import MlflowClient
        from mlflow.models import Model

        try:
            if alias := _ALIAS.fullmatch(uri):
                version = str(MlflowClient().get_model_version_by_alias(*alias.groups()).version)
                uri = f"models:/{alias[1]}/{version}"
            model = Model.load(uri)
        except Exception as error:  # HTTP, SQL and object-store errors have no common class.
            cause = redact(" ".join(str(error).split()))[:300]
            raise InputError(f"MLflow cannot give {given}: {cause}") from None
    if "python_function" not in model.flavors:
        raise InputError(f"{given} has no `python_function` flavour, and so no `predict`.")
    return {"id": model.model_uuid or str(model.utc_time_created), "version": version, "uri": uri}
