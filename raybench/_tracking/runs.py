"""What the mirror should hold: a run for each fit, each of its candidates, and each curve."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Literal

from raybench import __version__
from raybench._analysis.cells import Result
from raybench._analysis.recipes import choice_of, parameters
from raybench._analysis.results import Results
from raybench._data import Split
from raybench._keys import make_key
from raybench._plan import Cell, Plan, curve_key
from raybench._plan.tuning import has_diverged
from raybench._store import Store
from raybench._store.heartbeats import Heartbeat, count_tries, is_running
from raybench._tracking import points, wording
from raybench._tracking.models import ModelToLog, model_of_fit
from raybench._tracking.points import Point

Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]
_FIT_FACTS = ("device", "workers", "threads", "precision", "step")


@dataclass(frozen=True)
class Run:
    #: Tells which run of its store this is, as `SUBJECT/CONTEXT`: the key of its fit or curve, then
    #: a key of the job's names for it. All that the run says stays true as the job gains levels.
    key: str
    #: A key of the results that it is made from.
    source: str
    name: str
    description: str
    #: These can never change, so they hold only what the key does.
    params: dict[str, Any]
    #: A tag that is None is removed.
    tags: dict[str, Any]
    #: Its data set's splits, by MLflow's word for their use.
    inputs: Mapping[str, Split]
    points: Callable[[], list[Point]]
    #: None for a fit that failed before it began.
    start: float | None
    seconds: float = 0
    status: Status = "FINISHED"
    #: By its path, a function that gives each text file.
    artifacts: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    model: ModelToLog | None = None
    #: Of a candidate: its fit's run.
    parent: "Run | None" = None
    #: Up to 0.5.0 a run named no store. It is this store's if it started at one of these times.
    former_starts: Collection[float] = ()

    @property
    def digest(self) -> str:
        """Changes whenever there may be something new to log, as there may after an upgrade."""
        return make_key("content", [__version__, self.source, self.name, self.tags])


class Runs:
    """Makes the runs of one plan."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._names, self._fractions = wording.Names(plan), points.has_fractions(plan)

    def of_fit(self, results: list[Result], heartbeats: list[Heartbeat]) -> Iterator[Run]:
        """From the results of one fit's cells, if its trial has begun.

        Data sets can share a fit, as they do a model that is only tested. Each gets its own run.
        """
        uses: dict[tuple[str, str], list[Result]] = {}
        for result in results:
            uses.setdefault((result.cell.dataset, result.cell.model), []).append(result)
        for use in uses.values():
            if status := _status(use, heartbeats):
                yield (run := self._fit_run(use, heartbeats, status))
                yield from self._candidate_runs(run, use[0])

    def of_curves(self, results: Results, report: Callable[[], str]) -> Iterator[Run]:
        """One for each curve that has a finished level."""
        # Every curve's run holds the whole job's report, so any new result must update them all.
        source = _source(results.all, self._plan.key)
        for curve in filter(points.finished_levels, results.curves):
            cells = [result.cell for result in curve.results]
            seeds = sorted({cell.seed for cell in cells})
            scored = [result.score.published for result in curve.results if result.score]
            yield Run(
                key=f"{curve_key(self._plan, cells)}/{make_key('names', curve.name)}",
                source=source,
                name=self._names.of_curve(curve),
                description=wording.curve_description(curve, self._fractions),
                params=asdict(curve.name) | {"task": curve.task.name, "seeds": seeds},
                tags=self._tags("curve", cells[0]),
                inputs=self._inputs(cells[0]),
                points=partial(points.curve_points, curve, self._fractions),
                start=max(scored),
                artifacts={
                    "report.html": report,
                    "scores.json": partial(points.curve_table, curve),
                    "summary.json": partial(points.summary_table, curve),
                },
                former_starts=scored,
            )

    def _fit_run(self, results: list[Result], heartbeats: list[Heartbeat], status: Status) -> Run:
        plan, cell, attempt = self._plan, results[0].cell, results[0].fit
        fit = plan.fits[cell.fit]
        names = {"dataset": cell.dataset, "model": cell.model}
        params = names | {"task": fit.task, "seed": fit.seed} | parameters(plan, results[0])
        if fit.tuning:
            # A parameter cannot change, so a searched one waits for the choice.
            params = {name: value for name, value in params.items() if not isinstance(value, list)}
            params |= {f"{name}_choices": values for name, values in fit.tuning.choices.items()}
        if fit.train:
            params["train_level"] = plan.training_level(cell.fit)
        failures = (result.failure for result in results if result.failure)
        tags = self._tags("fit", cell) | names | {"failure": next(failures, None)}
        starts, seconds, model = [], 0.0, None
        if heartbeats:
            last, tries = heartbeats[-1], count_tries(heartbeats)
            tags |= {"node": last["node"], "device": last["device"], "attempts": tries}
        if attempt:
            record = attempt.record
            tags |= {name: record.get(name) for name in _FIT_FACTS}
            tags["versions"] = json.dumps(record["versions"])
            tags["checkpoint"] = (
                self._store.files.locate(attempt.path) if fit.train else fit.system.about.source
            )
            tags["weights"] = None if attempt.whole else "gone"
            starts, seconds = [attempt.published - record["seconds"]], record["seconds"]
            model = model_of_fit(plan, self._store, results[0], self._names.of_fit(cell))
        # An earlier release kept no heartbeats, and so only the training of the last attempt.
        if not heartbeats or (attempt and attempt.published < heartbeats[0]["started"]):
            start = next(iter(starts), None)
        else:
            start, seconds = heartbeats[0]["started"], 0
        seconds += sum(heartbeat["updated"] - heartbeat["started"] for heartbeat in heartbeats)
        is_scored = any(result.score for result in results)
        context = [cell.dataset, cell.model, plan.datasets[cell.dataset].test.digest]
        return Run(
            key=f"{cell.fit}/{make_key('test', context)}",
            source=_source(results, [heartbeat["updated"] for heartbeat in heartbeats]),
            name=self._names.of_fit(cell),
            description=wording.fit_description(plan, cell),
            params=params,
            tags=tags,
            inputs=self._inputs(cell),
            points=partial(points.fit_points, results, heartbeats),
            start=start,
            seconds=seconds,
            status=status,
            artifacts={"scores.json": partial(points.fit_table, results)} if is_scored else {},
            model=model,
            former_starts=starts,
        )

    def _candidate_runs(self, parent: Run, result: Result) -> Iterator[Run]:
        """One for each candidate of a search that has ended."""
        if not (result.fit and (choice := choice_of(self._plan, result))):
            return
        tuning, cell = choice.tuning, result.cell
        for candidate, recipe in enumerate(map(asdict, tuning.recipes)):
            legs = [leg for leg in result.fit.record["legs"] if leg["candidate"] == candidate]
            outcome = "diverged" if any(map(has_diverged, legs)) else "stopped"
            outcome = "chosen" if candidate == choice.candidate else outcome
            yield Run(
                key=f"{parent.key}-{candidate}",
                source=make_key("legs", legs),
                name=", ".join(f"{name} {recipe[name]:g}" for name in tuning.choices),
                description=wording.CANDIDATE_DESCRIPTION,
                params=parent.params | recipe,
                tags=self._tags("candidate", cell) | {"outcome": outcome},
                inputs={"validation": self._plan.datasets[cell.dataset].splits["validation"]},
                points=partial(points.candidate_points, result.task, legs),
                start=parent.start,
                seconds=sum(leg["seconds"] for leg in legs),
                parent=parent,
            )

    def _tags(self, kind: str, cell: Cell) -> dict[str, Any]:
        return {
            "kind": kind,
            "store": str(self._store),
            "base_model": self._plan.fits[cell.fit].system.about.source,
            "dataset_commit": self._plan.datasets[cell.dataset].commit,
        }

    def _inputs(self, cell: Cell) -> dict[str, Split]:
        dataset = self._plan.datasets[cell.dataset]
        train = dataset.train if self._plan.fits[cell.fit].train else None
        return ({"training": train} if train else {}) | {"evaluation": dataset.test}


def _status(results: list[Result], heartbeats: list[Heartbeat]) -> Status | None:
    if all(result.score for result in results):
        return "FINISHED"
    if any(result.failure for result in results):
        return "FAILED"
    if heartbeats:
        return "RUNNING" if any(map(is_running, heartbeats)) else "KILLED"
    return None


def _source(results: list[Result], more: Any) -> str:
    outcomes = [
        (
            result.cell.noise,
            result.score and [result.score.path, result.score.record],
            result.failure,
        )
        for result in results
    ]
    return make_key("results", [outcomes, more])
