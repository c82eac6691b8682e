"""The code that runs a system without raybench, with the choices under which it was scored."""

from dataclasses import replace
from typing import Any

from raybench._analysis.cells import Result
from raybench._plan import Plan
from raybench._store import Store
from raybench._systems.abilities import Instructions


def as_scored(usage: Instructions, plan: Plan, store: Store, result: Result) -> Instructions:
    """The job may set a threshold, and its data tells whether a question may have no answer."""
    cell, task = result.cell, result.task
    options: dict[str, Any] = {}
    if cell.scoring and cell.scoring.threshold is not None:
        options = {"threshold": cell.scoring.threshold, "fallback": cell.scoring.fallback}
    if task.labelled.can_abstain:
        examples = store.examples(plan.test_shard(cell).clean.key)
        if examples and task.inputs(examples)["may_abstain"][0].as_py():
            options = {"may_abstain": True}
    if not options:
        return usage
    arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())
    choice = f"{usage.function} = partial({usage.function}, {arguments})"
    return replace(usage, code=f"from functools import partial\n{usage.code}\n\n{choice}\n")
