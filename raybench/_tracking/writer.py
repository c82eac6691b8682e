"""Bringing this store's runs in one experiment up to date. Doing it twice changes nothing.

What people do stays done: their names, notes and tags are kept, and so is what they delete.
"""

import json
import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from raybench._tracking import internals, logged_models
from raybench._tracking.experiment import (
    KEY,
    REPLACED_BY,
    STORE_ID,
    Experiment,
    Logged,
    broke_off,
    is_active,
)
from raybench._tracking.points import AVERAGE, LEVEL, Point
from raybench._tracking.runs import Run
from raybench._tracking.values import LONGEST_TAG, milliseconds, text, texts

#: Tags: the `Run.digest` that a run holds, and the name that raybench last gave it.
_DIGEST, _OUR_NAME = "raybench.digest", "raybench.name"
_NAME, DESCRIPTION, _PARENT = "mlflow.runName", "mlflow.note.content", "mlflow.parentRunId"
#: Okabe and Ito's colours, which the colour-blind can tell apart, and then three more.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#7f7f7f", "#7b3fa0", "#8c564b"),
)


class Writer:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self._client = experiment, experiment.client
        self._created: dict[str, Run] = {}
        #: For each fit that is running, by its run's id: the points logged, by metric and step.
        self._held: dict[str, dict[tuple[str, int], Point]] = {}

    def write(self, runs: Iterable[Run]) -> None:
        for run in runs:
            logged = next(iter(self.experiment.copies_of(run)), None)
            if logged and self._needs_nothing(logged, run):
                continue
            # People may have changed it since it was read.
            logged = logged and self._client.get_run(logged.info.run_id)
            if logged and not is_active(logged):
                self.experiment.remember(logged)
                if self._needs_nothing(logged, run):
                    continue
                logged = None
            self._write(logged, run)

    def remove_duplicates(self) -> bool:
        """Two drivers may both create a run. Each then deletes the same copy. True if any was."""
        created, self._created, found = self._created.values(), {}, False
        if created:
            self.experiment.refresh()
        for run in created:
            kept, *others = self.experiment.copies_of(run)
            for copy in filter(is_active, others):
                self._retire(copy, kept)
                found = True
        return found

    def _needs_nothing(self, logged: Logged, run: Run) -> bool:
        tags, status = logged.data.tags, logged.info.status
        is_same = tags.get(_DIGEST) == run.digest
        if not is_active(logged):
            # Deleting a fit that broke off does not hide the next attempt at it.
            return is_same or not broke_off(logged) or run.status == status
        if run.status == "KILLED":
            # A job that has not begun its new levels has not undone a finished run.
            return bool(status != "RUNNING")
        was_cut_short = status == "RUNNING" and run.status != "RUNNING"
        if not is_same or was_cut_short or tags.get(STORE_ID) != self.experiment.store_ids[0]:
            return False
        return not run.artifacts or bool(self._client.list_artifacts(logged.info.run_id))

    def _write(self, logged: Logged | None, run: Run) -> None:
        points = run.points()
        missing = self._missing_points(logged, run, points) if logged else None
        if logged is None or missing is None:
            logged, missing = self._create(run, in_place_of=logged), points
        run_id = logged.info.run_id
        try:
            self._log(logged, run, points, missing)
        except MlflowException:
            # A person may just have deleted it, or another driver in favour of its own copy.
            if is_active(self._client.get_run(run_id)):
                raise
        if run.status == "RUNNING":
            written = {(point.metric, point.step): point for point in missing}
            self._held.setdefault(run_id, {}).update(written)
        else:
            self._held.pop(run_id, None)
        self.experiment.remember(self._client.get_run(run_id))

    def _missing_points(self, logged: Logged, run: Run, points: list[Point]) -> list[Point] | None:
        """None if a logged score or parameter is wrong, because MLflow cannot take one back."""
        params, run_id = texts(run.params), logged.info.run_id
        if any(params.get(name, value) != value for name, value in logged.data.params.items()):
            return None
        held = self._held.setdefault(run_id, {})
        unread = logged.data.metrics.keys() - {metric for metric, _ in held}
        for metric in unread & {point.metric for point in points}:
            if metric.startswith((AVERAGE, LEVEL)):
                held[metric, 0] = Point(metric, logged.data.metrics[metric], 0)
            else:
                for old in self._client.get_metric_history(run_id, metric):
                    held[metric, old.step] = Point(
                        metric, old.value, old.step, old.timestamp / 1000
                    )
        latest: dict[str, float] = {}
        for point in held.values():
            latest[point.metric] = max(point.time or 0, latest.get(point.metric, 0))
        missing = []
        for point in points:
            if (known := held.get((point.metric, point.step))) is None:
                # A step's time is an estimate, and MLflow orders a history by time.
                when = point.time and max(point.time, latest.get(point.metric, 0))
                missing.append(point._replace(time=when))
            # A step that is trained again after a pre-emption may get a slightly different loss.
            elif point.time is None and not math.isclose(known.value, point.value):
                if not point.metric.startswith(AVERAGE):
                    return None
                # Of a step's values, MLflow shows the newest.
                missing.append(point._replace(time=time.time()))
        return missing

    def _create(self, run: Run, in_place_of: Logged | None) -> Logged:
        """It takes over the name, notes and tags of the run that it replaces."""
        experiment_id, name = self.experiment.open(), self._name(run)
        tags = {_NAME: name, _OUR_NAME: name, DESCRIPTION: run.description}
        if run.tags["kind"] == "curve":
            dataset = text(run.params["dataset"])
            drawn = sum(it.data.params.get("dataset") == dataset for it in self.experiment.curves())
            tags[internals.COLOUR_TAG] = _COLOURS[drawn % len(_COLOURS)]
        if in_place_of:
            tags |= in_place_of.data.tags
        # Each call to MLflow is a commit, so all that can go with this one does.
        tags |= self._tags(run, tags) | {KEY: run.key, _DIGEST: run.digest}
        start = run.start and milliseconds(run.start)
        logged = self._client.create_run(
            experiment_id, start, texts(tags, LONGEST_TAG), tags[_NAME]
        )
        self.experiment.remember(logged)
        self._created[run.key] = run
        if in_place_of:
            self._retire(in_place_of, logged)
        return logged

    def _name(self, run: Run) -> str:
        """Where stores share an experiment, a chart's legend must tell their curves apart."""
        experiment = self.experiment
        is_shared = any(map(experiment.is_of_another_store, experiment.curves()))
        return text(f"{run.name} · store {experiment.store_ids[0][:4]}" if is_shared else run.name)

    def _tags(self, run: Run, held: Mapping[str, str]) -> dict[str, Any]:
        """Those that raybench keeps up to date. That includes the name, until people change it."""
        tags = run.tags | {STORE_ID: self.experiment.store_ids[0], _OUR_NAME: self._name(run)}
        for parent in self.experiment.copies_of(run.parent)[:1] if run.parent else ():
            tags[_PARENT] = parent.info.run_id
        if held.get(_OUR_NAME) == held.get(_NAME):
            tags[_NAME] = tags[_OUR_NAME]
        if tables := [path for path in run.artifacts if path.endswith(".json")]:
            tags |= internals.tables_tag(tables, held)
        return tags

    def _log(self, logged: Logged, run: Run, points: list[Point], missing: list[Point]) -> None:
        client, run_id, start = self._client, logged.info.run_id, logged.info.start_time
        tags = self._tags(run, logged.data.tags)
        if not (logged.inputs and logged.inputs.dataset_inputs):
            client.log_inputs(run_id, _datasets(run))
        model_id = logged_models.log_model(client, logged, run, run.model) if run.model else None
        # Only a score that is logged with a model's id shows on that model.
        scores = [point for point in points if model_id and point.metric.startswith(LEVEL)]
        client.log_batch(
            run_id,
            metrics=[
                *(_metric(point, start) for point in missing if point not in scores),
                *(_metric(point, start, model_id) for point in scores),
            ],
            params=[
                Param(name, value)
                for name, value in texts(run.params).items()
                if name not in logged.data.params
            ],
            tags=[
                RunTag(name, value)
                for name, value in texts(tags, LONGEST_TAG).items()
                if logged.data.tags.get(name) != value
            ],
        )
        for name in (name for name in logged.data.tags if tags.get(name, "") is None):
            client.delete_tag(run_id, name)
        if run.artifacts:
            with TemporaryDirectory() as folder:
                for path, content in run.artifacts.items():
                    is_page = path.endswith(".html")
                    page = internals.with_working_links(content()) if is_page else content()
                    Path(folder, path).write_text(page, encoding="utf-8")
                client.log_artifacts(run_id, folder)
        if run.status != "RUNNING":
            # The time between attempts is no part of the duration.
            client.set_terminated(run_id, run.status, start + milliseconds(run.seconds))
        elif logged.info.status != "RUNNING":
            client.update_run(run_id, "RUNNING")
        # Last, so that a run that was cut short is logged again.
        if logged.data.tags.get(_DIGEST) != run.digest:
            client.set_tag(run_id, _DIGEST, run.digest)

    def _retire(self, logged: Logged, successor: Logged) -> None:
        """If people restore it, the tag has it left alone."""
        # Another driver may just have done this.
        with suppress(MlflowException):
            self._client.set_tag(logged.info.run_id, REPLACED_BY, successor.info.run_id)
            self._client.delete_run(logged.info.run_id)
        self.experiment.remember(self._client.get_run(logged.info.run_id))


def _metric(point: Point, start: int, model_id: str | None = None) -> Any:
    """MLflow drops a point that is logged again only if its time is the same too."""
    when = start + point.step if point.time is None else milliseconds(point.time)
    return Metric(point.metric, point.value, when, point.step, model_id=model_id)


def _datasets(run: Run) -> list[Any]:
    """A split's digest is of its content, whatever file or Hub commit it was read from."""
    name, source = text(run.params["dataset"]), json.dumps({"tags": {}})
    return [
        DatasetInput(
            Dataset(
                name, split.digest[:8], "code", source, profile=json.dumps({"num_rows": split.rows})
            ),
            [InputTag("mlflow.data.context", use)],
        )
        for use, split in run.inputs.items()
    ]
