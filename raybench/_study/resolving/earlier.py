"""What a job's names stood for in its earlier runs, as their saved plans tell it.

A function's or a server's edition is found here. So is whatever reading finds no file for.
"""

from collections.abc import Iterator
from functools import cached_property

from raybench._data import Dataset
from raybench._defenses.base import Defense
from raybench._defenses.spec import DefenseSpec
from raybench._job import DatasetEntry, Job, ModelEntry, NoiseSpec, dataset_entries, named_noises
from raybench._plan import Plan
from raybench._plan.saved_plans import SavedPlan, saved_plans
from raybench._plugins import MetricSpec
from raybench._store import Store
from raybench._systems.base import System


class EarlierRuns:
    def __init__(self, store: Store, job_name: str) -> None:
        self._store, self._job_name = store, job_name

    def dataset(self, wanted: DatasetEntry) -> Dataset | None:
        return next((plan.datasets[wanted.spec.name] for plan, _ in self._on_data(wanted)), None)

    def system(self, wanted: DatasetEntry, model: ModelEntry) -> System | None:
        names = wanted.spec.name, model.spec.name
        for plan, entry in self._on_data(wanted):
            if model in entry.models:
                cell = next(cell for cell in plan.cells if (cell.dataset, cell.model) == names)
                return plan.fits[cell.fit].system
        return None

    def defense(self, wanted: DatasetEntry, spec: DefenseSpec) -> Defense | None:
        for plan, job in self._runs:
            for cell in plan.cells if spec in job.defenses else ():
                if (cell.dataset, cell.defense) == (wanted.spec.name, spec.name):
                    return plan.test_shard(cell).defense
        return None

    def edition(self, answers_key: str) -> int:
        """The one that this job last ran with, or else the one that any job did."""
        own = (saved.editions.get(answers_key) for saved in self._own)
        return next(filter(None, own), None) or _latest_edition(self._every, answers_key)

    def last(self) -> SavedPlan | None:
        return next((saved for saved in self._own if saved.plan), None)

    def noise(self, wanted: NoiseSpec) -> dict[str, str | int] | None:
        for plan, job in self._runs:
            for name, noise in named_noises(job.noise).items():
                if noise.model_copy(update={"levels": wanted.levels}) == wanted:
                    return {
                        key: value for key, value in plan.noises[name].items() if key != "fields"
                    }
        return None

    def metric(self, wanted: DatasetEntry, spec: MetricSpec) -> str | None:
        for plan, entry in self._on_data(wanted):
            if spec in (entry.spec.metrics or ()):
                cell = next(cell for cell in plan.cells if cell.dataset == wanted.spec.name)
                return dict(cell.metrics)[spec.name]
        return None

    def _on_data(self, wanted: DatasetEntry) -> Iterator[tuple[Plan, DatasetEntry]]:
        for plan, job in self._runs:
            for entry in dataset_entries(job):
                if _what_is_read(entry) == _what_is_read(wanted):
                    yield plan, entry

    @cached_property
    def _every(self) -> list[SavedPlan]:
        return saved_plans(self._store)

    @cached_property
    def _own(self) -> list[SavedPlan]:
        """The latest first."""
        return [saved for saved in reversed(self._every) if saved.content["name"] == self._job_name]

    @property
    def _runs(self) -> Iterator[tuple[Plan, Job]]:
        return ((saved.plan, saved.job) for saved in self._own if saved.plan and saved.job)


def _what_is_read(entry: DatasetEntry) -> tuple[object, ...]:
    source = entry.source
    return entry.spec.reading_keys, source.with_train, source.with_validation


def latest_edition(store: Store, answers_key: str) -> int:
    return _latest_edition(saved_plans(store), answers_key)


def _latest_edition(plans: list[SavedPlan], answers_key: str) -> int:
    return max((saved.editions.get(answers_key, 1) for saved in plans), default=1)
