"""Bringing one MLflow experiment into line with some runs. Doing it twice changes nothing."""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from raybench._tracking import internals
from raybench._tracking.points import AVERAGE, SUMMARY, Point
from raybench._tracking.runs import Run
from raybench._tracking.values import LONGEST_TAG, milliseconds, text, texts

_KEY, _DIGEST = "raybench.key", "raybench.digest"
_NAME, _DESCRIPTION = "mlflow.runName", "mlflow.note.content"

#: A run as MLflow holds it, an `mlflow.entities.Run`.
Logged = Any


class Experiment:
    def __init__(self, client: Any, name: str, artifacts: str | None) -> None:
        self._client, name = client, text(name)
        #: The runs of an experiment that this one replaces.
        self._former: dict[str, Logged] = {}
        found = client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "deleted":
            # A deleted experiment's name stays taken.
            client.restore_experiment(found.experiment_id)
        if found and _must_be_rebuilt(found, runs := self._runs_of(found.experiment_id), artifacts):
            client.rename_experiment(found.experiment_id, f"{name} (former {found.experiment_id})")
            found, self._former = None, runs
        if found is None:
            try:
                client.create_experiment(name, artifacts)
            except MlflowException as error:
                # Another driver may just have made it.
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            found = client.get_experiment_by_name(name)
        self.id: str = found.experiment_id
        self._tags = dict(found.tags)
        self.remove_duplicates()

    def write(self, runs: Iterable[Run]) -> None:
        for run in runs:
            logged = self._logged.get(run.key)
            if logged and self._is_current(logged, run):
                continue
            points = run.points()
            missing = self._missing_points(logged, run, points) if logged else None
            if logged is None or missing is None:
                logged, missing = self._create(run, in_place_of=logged), points
            run_id = logged.info.run_id
            try:
                self._log(logged, run, missing)
            except MlflowException:
                # Another driver may have deleted it, in favour of its own copy.
                if self._client.get_run(run_id).info.lifecycle_stage == "active":
                    raise
            self._logged[run.key] = self._client.get_run(run_id)

    def save_table_view(self, metrics: list[str]) -> None:
        name, value = internals.table_view_tag(metrics)
        if self._tags.get(name) != value:
            self._client.set_experiment_tag(self.id, name, value)
            self._tags[name] = value

    def run_id(self, run: Run) -> str:
        return str(self._logged[run.key].info.run_id)

    def remove_duplicates(self) -> None:
        self._logged = self._runs_of(self.id)

    def _runs_of(self, experiment_id: str) -> dict[str, Logged]:
        """By key. Two drivers may both create a run, and each then deletes the same copy."""
        found = list(page := self._client.search_runs([experiment_id]))
        while page.token:
            found += (page := self._client.search_runs([experiment_id], page_token=page.token))
        by_key: dict[str, Logged] = {}
        for logged in sorted(found, key=lambda logged: logged.info.run_id):
            if (key := logged.data.tags.get(_KEY)) in by_key:
                self._delete(logged)
            elif key:
                by_key[key] = logged
        return by_key

    def _is_current(self, logged: Logged, run: Run) -> bool:
        if logged.data.tags.get(_DIGEST) != run.digest:
            return False
        return not run.artifacts or bool(self._client.list_artifacts(logged.info.run_id))

    def _missing_points(self, logged: Logged, run: Run, points: list[Point]) -> list[Point] | None:
        """None if a logged point or parameter is wrong, because MLflow cannot take one back."""
        params = texts(run.params)
        if any(params.get(name, value) != value for name, value in logged.data.params.items()):
            return None
        held = {
            (metric, old.step): old.value
            for metric in {point.metric for point in points} & logged.data.metrics.keys()
            for old in self._client.get_metric_history(logged.info.run_id, metric)
        }
        missing = []
        for point in points:
            if (point.metric, point.step) not in held:
                missing.append(point)
            elif point.metric.startswith((SUMMARY, AVERAGE)):
                if not math.isclose(logged.data.metrics[point.metric], point.value):
                    # Of a step's values, MLflow shows the newest.
                    missing.append(point._replace(time=time.time()))
            elif not math.isclose(held[point.metric, point.step], point.value):
                return None
        return missing

    def _create(self, run: Run, in_place_of: Logged | None) -> Logged:
        """It takes over the tags and the description that people gave the run that it replaces."""
        tags = {}
        if former := in_place_of or self._former.pop(run.key, None):
            ours = (_DIGEST, _NAME, *run.tags)
            tags = {key: value for key, value in former.data.tags.items() if key not in ours}
            self._delete(former)
        start = run.times and milliseconds(run.times[0])
        return self._client.create_run(self.id, start, tags | {_KEY: run.key}, text(run.name))

    def _log(self, logged: Logged, run: Run, points: list[Point]) -> None:
        client, run_id = self._client, logged.info.run_id
        tags = run.tags | {_NAME: text(run.name), internals.COLOUR_TAG: run.colour}
        if _DESCRIPTION not in logged.data.tags:
            tags[_DESCRIPTION] = run.description
        client.log_batch(
            run_id,
            metrics=[Metric(p.metric, p.value, milliseconds(p.time), p.step) for p in points],
            params=[Param(key, value) for key, value in texts(run.params).items()],
            tags=[RunTag(key, value) for key, value in texts(tags, LONGEST_TAG).items()],
        )
        if not run.failed and "failure" in logged.data.tags:
            client.delete_tag(run_id, "failure")
        for path, content in run.artifacts.items():
            client.log_text(run_id, internals.with_working_links(content()), path)
        end = run.times and milliseconds(run.times[1])
        client.set_terminated(run_id, "FAILED" if run.failed else "FINISHED", end)
        # Last, so that a run that was cut short is logged again.
        client.set_tag(run_id, _DIGEST, run.digest)

    def _delete(self, logged: Logged) -> None:
        # Another driver may just have deleted it.
        with suppress(MlflowException):
            self._client.delete_run(logged.info.run_id)


def _must_be_rebuilt(experiment: Any, runs: Mapping[str, Logged], artifacts: str | None) -> bool:
    """MLflow cannot move an experiment's artifacts, or mend a run whose key has no context."""
    has_moved = artifacts and experiment.artifact_location != artifacts
    return bool(has_moved) or any("/" not in key for key in runs)
