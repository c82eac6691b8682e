"""The recipe that each fit's search chose."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from raybench._analysis.cells import Result
from raybench._plan import Cell, Plan, Tuning


@dataclass(frozen=True)
class Choice:
    #: One of the fit's cells.
    cell: Cell
    tuning: Tuning
    candidate: int

    @property
    def recipe(self) -> dict[str, Any]:
        return asdict(self.tuning.recipes[self.candidate])

    @property
    def edges(self) -> dict[str, str]:
        """The settings whose value is the `lowest` or the `highest` of its list.

        A better one may lie beyond it, unless it cannot be lower.
        """
        edges = {}
        for name, values in self.tuning.choices.items():
            if self.recipe[name] == values[-1]:
                edges[name] = "highest"
            elif self.recipe[name] == values[0] != 1:
                edges[name] = "lowest"
        return edges

    def shown(self, name: str) -> str:
        edge = self.edges.get(name)
        return f"{self.recipe[name]:g}" + (f" (the {edge} tried)" if edge else "")

    def __str__(self) -> str:
        return ", ".join(f"{name} {self.shown(name)}" for name in self.recipe)


def choice_of(plan: Plan, result: Result) -> Choice | None:
    """None for a fit that has a single recipe, or is not trained yet."""
    tuning = plan.fits[result.cell.fit].tuning
    if not (tuning and result.fit):
        return None
    return Choice(result.cell, tuning, result.fit.record["chosen"])


def choices(plan: Plan, results: Iterable[Result]) -> dict[str, list[Choice]]:
    """Each fit's, grouped under a title for its model and data set."""
    found: dict[str, dict[str, Choice]] = {}
    for result in results:
        if choice := choice_of(plan, result):
            title = f"{result.cell.model} on {result.cell.dataset}"
            found.setdefault(title, {}).setdefault(result.cell.fit, choice)
    return {title: list(by_fit.values()) for title, by_fit in found.items()}


def parameters(plan: Plan, result: Result) -> dict[str, Any]:
    """The settings that a result's fit was trained with."""
    choice = choice_of(plan, result)
    return plan.fits[result.cell.fit].parameters | (choice.recipe if choice else {})
