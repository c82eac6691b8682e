"""A store's saved plans. One that is damaged counts as missing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from raybench import __version__
from raybench._job import Job
from raybench._plan.plan import Plan
from raybench._plan.saving import editions_in, from_json
from raybench._store import Store


@dataclass(frozen=True)
class SavedPlan:
    """It is built only when it is needed, since a store may hold many large ones."""

    content: dict[str, Any]

    @cached_property
    def plan(self) -> Plan | None:
        """None if it is damaged. Only this shows that in a plan from before checksums."""
        try:
            plan = from_json(self.content)
            for cell in plan.cells:
                plan.title(cell), plan.test_shard(cell), cell.scored_task
        except (AttributeError, LookupError, StopIteration, TypeError, ValueError):
            return None
        return plan

    @cached_property
    def job(self) -> Job | None:
        """None if it is damaged, or has keys that this version refuses."""
        try:
            return Job(**self.plan.job) if self.plan else None
        except ValueError:
            return None

    @cached_property
    def editions(self) -> dict[str, int]:
        """Another version may have kept the same answers under another key."""
        if self.content.get("version") == __version__:
            return dict(self.content["editions"])
        return editions_in(self.plan) if self.plan else {}


def saved_plans(store: Store) -> list[SavedPlan]:
    """The latest last."""
    return list(map(SavedPlan, store.plans()))
