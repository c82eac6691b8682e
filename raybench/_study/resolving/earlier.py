"""What a job's names stood for in its earlier runs, as their saved plans tell it.

A function's or a server's edition is found here. So is whatever reading finds no file for.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from raybench._data import Dataset
from raybench._defenses.base import Defense
from raybench._defenses.spec import DefenseSpec
from raybench._job import Candidate, Comparison, Job, NoiseSpec, comparisons, named_noises
from raybench._plan import Plan
from raybench._store import Store
from raybench._systems.base import System
from raybench._upgrading.plans import edition_in, read_plan


class EarlierRuns:
    def __init__(self, store: Store, job_name: str) -> None:
        self._store, self._job_name = store, job_name

    def dataset(self, wanted: Comparison) -> Dataset | None:
        return next((plan.datasets[wanted.spec.name] for plan, _ in self._on_data(wanted)), None)

    def system(self, wanted: Comparison, model: Candidate) -> System | None:
        names = wanted.spec.name, model.spec.name
        for plan, comparison in self._on_data(wanted):
            if model in comparison.models:
                cell = next(cell for cell in plan.cells if (cell.dataset, cell.model) == names)
                return plan.fits[cell.fit].system
        return None

    def defense(self, wanted: Comparison, spec: DefenseSpec) -> Defense | None:
        for plan, job in self._runs:
            for cell in plan.cells if spec in job.defenses else ():
                if (cell.dataset, cell.defense) == (wanted.spec.name, spec.name):
                    return plan.test_shard(cell).defense
        return None

    def edition(self, answers_key: str) -> int:
        """The one that this job last ran with, or else the one that any job did."""
        own = filter(None, (edition_in(plan, answers_key) for plan in self._saved))
        return next(own, None) or latest_edition(self._store, answers_key)

    def last_plan(self) -> Plan | None:
        return read_plan(self._saved[0]) if self._saved else None

    def noise(self, wanted: NoiseSpec) -> dict[str, str | int] | None:
        for plan, job in self._runs:
            for name, noise in named_noises(job.noise).items():
                if noise.model_copy(update={"levels": wanted.levels}) == wanted:
                    return {key: one for key, one in plan.noises[name].items() if key != "fields"}
        return None

    def _on_data(self, wanted: Comparison) -> Iterator[tuple[Plan, Comparison]]:
        for plan, job in self._runs:
            for comparison in comparisons(job):
                is_alike = comparison.spec.reading_keys == wanted.spec.reading_keys
                if is_alike and comparison.source.with_train == wanted.source.with_train:
                    yield plan, comparison

    @cached_property
    def _saved(self) -> list[Any]:
        """The latest first."""
        return [plan for plan in reversed(self._store.plans()) if plan["name"] == self._job_name]

    @cached_property
    def _runs(self) -> list[tuple[Plan, Job]]:
        return [(read_plan(plan), Job(**plan["job"])) for plan in self._saved]


def latest_edition(store: Store, answers_key: str) -> int:
    return max((edition_in(plan, answers_key) or 1 for plan in store.plans()), default=1)
