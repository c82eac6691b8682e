"""A job's results. Each command builds them once, and they keep what is worked out from them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.cells import Result, read_fit
from raybench._analysis.commands import Command
from raybench._analysis.curves import Curve, CurveName
from raybench._analysis.shortfalls import Shortfalls
from raybench._job import PROTOCOLS, REAL
from raybench._plan import Cell, Plan
from raybench._reading.reader import FAULTS
from raybench._store import Store

#: The columns that say which result a row is from.
IDENTITY = (
    *("dataset", "model", "noise", "protocol", "defense"),
    *("train_level", "test_level", "seed"),
)
_CONDITIONS = ("n", "realised_level", "token_ratio", "truncated_share")
_FAULTS = {f"{fault.replace(' ', '_')}_share": fault for fault in FAULTS}
_REPLIES = ("unusable_share", "prompt_tokens", "reply_tokens", *_FAULTS)
_SEARCH = ("broken_share", "edits_to_break", "queries_to_break")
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
        """Only a job with a prompted model has the columns about replies, and so with a search."""
        records = (result.prediction.record for result in self.all if result.prediction)
        replies = _REPLIES if any("prompt" in one for one in records) else ()
        search = _SEARCH if any(map(self.plan.is_searched, self.plan.cells)) else ()
        return (*COLUMNS, *replies, *search)

    def rows(self) -> list[dict[str, Any]]:
        """One for each finished cell and metric."""
        more = self.columns[len(COLUMNS) :]
        return [
            {name: getattr(result.cell, name) for name in IDENTITY}
            | {"metric": metric, "value": value}
            | {name: result.prediction.record[name] for name in _CONDITIONS}
            | {name: _figure(result.prediction.record, name) for name in more}
            for result in self.all
            if result.score and result.prediction
            # Typed text has a clean point only to measure its loss from.
            if result.cell.noise != REAL or result.cell.test_level
            for metric, value in result.score.record.items()
        ]


def _figure(record: Mapping[str, Any], name: str) -> Any:
    if name in _FAULTS and "faults" in record:
        return record["faults"].get(_FAULTS[name], 0) / record["n"]
    return record.get(name)
