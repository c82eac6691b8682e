"""What the mirror should hold: a run for each fit, and one for each curve."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import cycle
from typing import Any

from raybench import __version__
from raybench._analysis.cells import Result
from raybench._analysis.curves import grouped
from raybench._analysis.results import Results
from raybench._keys import make_key
from raybench._plan import Plan, curve_key
from raybench._store import Store
from raybench._tracking import wording
from raybench._tracking.points import (
    Point,
    curve_points,
    finished_levels,
    fit_points,
    has_fractions,
    latest,
)

#: Okabe and Ito's colours, which the colour-blind can tell apart, and then three more.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#7f7f7f", "#7b3fa0", "#8c564b"),
)


@dataclass(frozen=True)
class Run:
    #: Tells which run this is, as `SUBJECT/CONTEXT`: the key of its fit or curve, then a key of
    #: the job's names for it. All that the run says stays true as the job gains levels.
    key: str
    #: A key of the results that it is made from.
    source: str
    name: str
    description: str
    #: These can never change, so they hold only what the key does.
    params: dict[str, Any]
    tags: dict[str, Any]
    points: Callable[[], list[Point]]
    #: None for a fit that failed before it was published.
    times: tuple[float, float] | None
    failed: bool = False
    #: By its path, a function that gives each text file.
    artifacts: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    colour: str | None = None

    @property
    def digest(self) -> str:
        """Changes whenever there may be something new to log, as there may after an upgrade."""
        return make_key("content", [__version__, self.source, self.name, self.tags])


class Runs:
    """Makes the runs of one plan."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._names, self._fractions = wording.Names(plan), has_fractions(plan)

    def of_fit(self, results: list[Result]) -> Iterator[Run]:
        """From the results of one fit's cells, if its trial has ended.

        Data sets can share a fit, as they do a model that is only tested. Each gets its own run.
        """
        failure = next((result.failure for result in results if result.failure), None)
        if not failure and not all(result.score for result in results):
            return
        uses: dict[tuple[str, str], list[Result]] = {}
        for result in results:
            uses.setdefault((result.cell.dataset, result.cell.model), []).append(result)
        for use in uses.values():
            yield self._fit_run(use, None if all(one.score for one in use) else failure)

    def of_curves(self, results: Results, report: Callable[[], str]) -> Iterator[Run]:
        """One for each curve that has a finished level."""
        # Every curve's run holds the whole job's report, so any new result must update them all.
        source = _source(results.all, self._plan.key)
        for chart in grouped(results.curves, "dataset"):
            for curve, colour in zip(chart, cycle(_COLOURS)):
                if not (done := finished_levels(curve)):
                    continue
                cells = [result.cell for result in curve.results]
                seeds = sorted({cell.seed for cell in cells})
                ended = max(map(latest, done.values()))
                yield Run(
                    key=f"{curve_key(self._plan, cells)}/{make_key('names', curve.name)}",
                    source=source,
                    name=self._names.of_curve(curve),
                    description=wording.curve_description(curve),
                    params=asdict(curve.name) | {"task": curve.task.name, "seeds": seeds},
                    tags={"kind": "curve"},
                    points=partial(curve_points, curve, self._fractions),
                    times=(ended, ended),
                    artifacts={"report.html": report},
                    colour=colour,
                )

    def _fit_run(self, results: list[Result], failure: str | None) -> Run:
        plan, cell, attempt = self._plan, results[0].cell, results[0].fit
        fit = plan.fits[cell.fit]
        params = {"task": fit.task, "seed": fit.seed} | fit.parameters
        if fit.train:
            params["train_level"] = plan.training_level(cell.fit)
        tags = {"kind": "fit", "dataset": cell.dataset, "model": cell.model, "failure": failure}
        tags["dataset_commit"] = plan.datasets[cell.dataset].commit
        times, artifacts = None, {}
        if attempt:
            record = attempt.record
            tags["checkpoint"] = (
                self._store.files.locate(attempt.path) if fit.train else fit.system.about.source
            )
            if fit.train:
                page = partial(wording.checkpoint_page, str(tags["checkpoint"]), attempt.files)
                artifacts["checkpoint/README.md"] = page
            tags |= {key: record.get(key) for key in ("device", "workers", "threads", "precision")}
            tags["versions"] = json.dumps(record["versions"])
            times = attempt.published - record["seconds"], latest(results, attempt.published)
        context = [cell.dataset, cell.model, plan.datasets[cell.dataset].test.digest]
        return Run(
            key=f"{cell.fit}/{make_key('test', context)}",
            source=_source(results, self._fractions),
            name=self._names.of_fit(cell),
            description=wording.fit_description(plan, cell),
            params=params,
            tags=tags,
            points=partial(fit_points, fit, results, self._fractions),
            times=times,
            failed=bool(failure),
            artifacts=artifacts,
        )


def _source(results: list[Result], more: Any) -> str:
    outcomes = [(one.cell.noise, one.score.path if one.score else one.failure) for one in results]
    return make_key("results", [outcomes, more])
