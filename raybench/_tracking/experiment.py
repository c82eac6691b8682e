"""Bringing one MLflow experiment into line with some runs. Doing it twice changes nothing."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from raybench._tracking import internals, upgrade
from raybench._tracking.points import SUMMARY, Point
from raybench._tracking.runs import Run
from raybench._tracking.values import LONGEST_TAG, milliseconds, text, texts
from raybench._tracking.views import View

_KEY, _DIGEST = "raybench.key", "raybench.digest"
_NAME, _DESCRIPTION = "mlflow.runName", "mlflow.note.content"

#: A run as MLflow holds it, an `mlflow.entities.Run`.
Logged = Any


class Experiment:
    def __init__(self, client: Any, name: str, artifacts: str | None) -> None:
        self._client, name = client, text(name)
        if (found := client.get_experiment_by_name(name)) is None:
            try:
                client.create_experiment(name, artifacts)
            except MlflowException as error:
                # Another driver may just have made it.
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            found = client.get_experiment_by_name(name)
        if found.lifecycle_stage == "deleted":
            # A deleted experiment's name stays taken.
            client.restore_experiment(found.experiment_id)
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

    def save_views(self, views: Iterable[View]) -> None:
        for name, value in dict(map(internals.view_tag, views)).items():
            if self._tags.get(name) != value:
                self._client.set_experiment_tag(self.id, name, value)
                self._tags[name] = value

    def remove_duplicates(self) -> None:
        """Two drivers may both create a run. Each then keeps the same one of the two."""
        page = self._client.search_runs([self.id])
        found = list(page)
        while page.token:
            found += (page := self._client.search_runs([self.id], page_token=page.token))
        self._logged: dict[str, Logged] = {}
        for logged in sorted(found, key=lambda logged: logged.info.run_id):
            if (key := logged.data.tags.get(_KEY)) in self._logged:
                self._delete(logged)
            elif key:
                self._logged[key] = logged

    @property
    def old_runs(self) -> dict[str, Logged]:
        """Those that raybench 0.1.0 wrote, by key."""
        return {key: logged for key, logged in self._logged.items() if upgrade.is_old(key)}

    def remove(self, keys: Iterable[str]) -> None:
        for key in set(keys):
            self._delete(self._logged.pop(key))

    def _is_current(self, logged: Logged, run: Run) -> bool:
        if logged.data.tags.get(_DIGEST) != run.digest:
            return False
        return not run.report or bool(self._client.list_artifacts(logged.info.run_id))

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
            elif point.metric.startswith(SUMMARY):
                if not math.isclose(logged.data.metrics[point.metric], point.value):
                    # Of a step's values, MLflow shows the newest.
                    missing.append(point._replace(time=time.time()))
            elif not math.isclose(held[point.metric, point.step], point.value):
                return None
        return missing

    def _create(self, run: Run, in_place_of: Logged | None) -> Logged:
        """It takes over the tags and the description that people gave the run that it replaces."""
        if in_place_of:
            former = [in_place_of]
            self._delete(in_place_of)
        else:
            former = [self._logged[key] for key in upgrade.replaced_by(run, self.old_runs)]
        tags = {
            key: value
            for logged in former
            for key, value in logged.data.tags.items()
            if key not in (_DIGEST, _NAME, *run.tags)
        }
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
        if run.report:
            client.log_text(run_id, internals.with_working_links(run.report()), "report.html")
        end = run.times and milliseconds(run.times[1])
        client.set_terminated(run_id, "FAILED" if run.failed else "FINISHED", end)
        # Last, so that a run that was cut short is logged again.
        client.set_tag(run_id, _DIGEST, run.digest)

    def _delete(self, logged: Logged) -> None:
        # Another driver may just have deleted it.
        with suppress(MlflowException):
            self._client.delete_run(logged.info.run_id)
