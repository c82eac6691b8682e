"""A job's results. Each command builds them once, and they keep what is worked out from them."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.cells import Result, read_fit
from raybench._analysis.commands import Command
from raybench._analysis.comparing import Comparisons
from raybench._analysis.comparison import Comparison
from raybench._analysis.curves import Curve, CurveName
from raybench._analysis.intervals import Interval
from raybench._analysis.recipes import choice_of
from raybench._analysis.shortfalls import Shortfalls
from raybench._job import PROTOCOLS, REAL
from raybench._plan import Cell, Plan
from raybench._reading.reader import FAULTS
from raybench._store import Store

#: Without labels: the accuracy that typos cost, as a few reviewed answers tell it.
EXPECTED_DROP = "expected_drop"
#: The columns that say which result a row is from.
IDENTITY = (
    *("dataset", "model", "noise", "protocol", "defense"),
    *("train_level", "test_level", "seed"),
)
_CONDITIONS = ("n", "realised_level", "token_ratio", "truncated_share")
_FAULTS = {f"{fault.replace(' ', '_')}_share": fault for fault in FAULTS}
_REPLIES = ("unusable_share", "prompt_tokens", "reply_tokens", *_FAULTS)
_SEARCH = ("broken_share", "edits_to_break", "queries_to_break")
_RECIPE = ("learning_rate", "epochs", "batch_size", "at_edge")
#: The columns that `Results.rows` always has.
COLUMNS = (*IDENTITY, "metric", "value", *_CONDITIONS)


@dataclass(frozen=True)
class Results:
    """One result for each cell of a plan, in its order."""

    plan: Plan
    store: Store
    all: list[Result]
    #: The cells whose result an earlier version may have got wrong.
    outdated: frozenset[Cell] = frozenset()
    #: As the user named it. None where the job came from no file.
    job_file: str | None = None

    @classmethod
    def read(cls, plan: Plan, store: Store, job_file: str | None = None) -> "Results":
        # An object store answers slowly, but many requests at once.
        with ThreadPoolExecutor(16) as pool:
            groups = pool.map(lambda cells: read_fit(store, cells), plan.cells_by_fit().values())
            found = {result.cell: result for group in groups for result in group}
        return cls(plan, store, [found[cell] for cell in plan.cells], job_file=job_file)

    @property
    def unfinished(self) -> list[Result]:
        return [result for result in self.all if not result.score]

    @cached_property
    def shortfalls(self) -> Shortfalls:
        return Shortfalls(self.plan, self.store, self.all)

    @cached_property
    def curves(self) -> list[Curve]:
        found: dict[CurveName, Curve] = {}
        plan, bootstrap = self.plan, Bootstrap(self.store)
        searched = {cell.noise for cell in plan.cells if plan.is_searched(cell)}
        for result in self.all:
            cell = result.cell
            row = cell.train_level if PROTOCOLS[cell.protocol].curve_for_each_fit else None
            name = CurveName(cell.dataset, cell.model, cell.noise, cell.protocol, cell.defense, row)
            if name not in found:
                facts = plan.fits[cell.fit].train is not None, cell.noise in searched
                found[name] = Curve(name, result.task, {}, *facts, self.shortfalls, bootstrap)
            found[name].points.setdefault(cell.test_level, []).append(result)
        return list(found.values())

    @property
    def folder(self) -> Path:
        """The one that the job's paths start from."""
        return Path(self.job_file or "job").parent

    @cached_property
    def examples(self) -> Callable[[str], pa.Table | None]:
        """Reads a shard. A ranking's models share two: one without typos and one with them."""
        return lru_cache(maxsize=2)(self.store.examples)

    @cached_property
    def comparisons(self) -> Comparisons:
        return Comparisons(self.plan, self.store, self.all, self.folder)

    def has_reviews(self, dataset: str) -> bool:
        return bool(self.comparisons.reviews(dataset).labels)

    def under_typos(self, curve: Curve, level: float) -> list[Comparison]:
        """For each seed, a tested level against level 0. Empty unless both are done."""
        if 0 not in curve.points or curve.state(0, level) in ("failed", "missing"):
            return []
        return list(map(self.comparisons.of_one_system, curve.points[0], curve.points[level]))

    def figure(
        self, curve: Curve, level: float, read: Callable[[Comparison], Interval | None]
    ) -> Interval | None:
        """A figure of those comparisons, averaged over seeds and interpolated between levels."""
        levels, means = curve.levels_behind(level), []
        for tested in levels:
            seeds = list(map(read, self.under_typos(curve, tested)))
            if not seeds or not all(seeds):
                return None
            means.append(np.mean([astuple(seed) for seed in seeds if seed], axis=0))
        bounds = (float(np.interp(level, levels, bound)) for bound in np.transpose(means))
        return Interval(*bounds) if means else None

    def expected_drop(self, curve: Curve, level: float) -> Interval | None:
        if not self._has_expected_drop(curve) or not level:
            return None
        return self.figure(curve, level, lambda comparison: comparison.loss)

    def _has_expected_drop(self, curve: Curve) -> bool:
        is_plain = curve.is_unlabelled and not curve.name.is_defended
        return is_plain and self.has_reviews(curve.name.dataset)

    def has_collapsed(self, result: Result) -> bool:
        return bool(
            result.prediction and result.task.collapsed(self.store.table(result.prediction))
        )

    def command(self, name: str, options: Mapping[str, str]) -> Command | None:
        """On this job and store."""
        return None if self.job_file is None else Command(name, self.job_file, options, self.store)

    def by_fit(self) -> dict[str, list[Result]]:
        grouped: dict[str, list[Result]] = {key: [] for key in self.plan.fits}
        for result in self.all:
            grouped[result.cell.fit].append(result)
        return grouped

    @property
    def columns(self) -> tuple[str, ...]:
        """Those about replies, worst cases and chosen recipes are there only if the job has any."""
        records = (result.prediction.record for result in self.all if result.prediction)
        replies = _REPLIES if any("prompt" in record for record in records) else ()
        search = _SEARCH if any(map(self.plan.is_searched, self.plan.cells)) else ()
        recipe = _RECIPE if any(fit.tuning for fit in self.plan.fits.values()) else ()
        return (*COLUMNS, *replies, *search, *recipe)

    def rows(self) -> list[dict[str, Any]]:
        """One for each finished cell and metric."""
        more = self.columns[len(COLUMNS) :]
        expected = {
            result.cell: {EXPECTED_DROP: comparison.loss and comparison.loss.value}
            for curve in filter(self._has_expected_drop, self.curves)
            for level, seeds in curve.points.items()
            for result, comparison in zip(seeds, self.under_typos(curve, level), strict=False)
        }
        return [
            {name: getattr(result.cell, name) for name in IDENTITY}
            | {"metric": metric, "value": value}
            | {name: result.prediction.record[name] for name in _CONDITIONS}
            | {name: _figure(result.prediction.record, name) for name in more}
            | (self._recipe(result) if "at_edge" in more else {})
            for result in self.all
            if result.score and result.prediction
            # Typed text has a clean point only to measure its loss from.
            if result.cell.noise != REAL or result.cell.test_level
            for metric, value in (metrics_of(result) | expected.get(result.cell, {})).items()
        ]

    def _recipe(self, result: Result) -> dict[str, Any]:
        """Empty for a fit that had nothing to choose."""
        choice = choice_of(self.plan, result)
        return choice.recipe | {"at_edge": bool(choice.edges)} if choice else {}


def metrics_of(result: Result) -> dict[str, float | None]:
    """Earlier versions stored an `expected_drop` that was guessed from probabilities."""
    record = result.score.record if result.score else {}
    return {metric: value for metric, value in record.items() if metric != EXPECTED_DROP}


def _figure(record: Mapping[str, Any], name: str) -> Any:
    if name in _FAULTS and "faults" in record:
        return record["faults"].get(_FAULTS[name], 0) / record["n"]
    return record.get(name)
