"""The recipes that a job's searches chose."""

from collections.abc import Iterator

from raybench._analysis.recipes import Choice, choices
from raybench._analysis.results import Results
from raybench._report.table import Entry, Row, Table


def recipe_tables(results: Results) -> Iterator[Table]:
    """One for each model and data set that has a search."""
    plan = results.plan
    for title, found in choices(plan, results.all).items():
        rows = [Row(plan.training_name(choice.cell.fit), [*_entries(choice)]) for choice in found]
        subtitle = f"Each fit's choice among {len(found[0].tuning.recipes)}, on validation data"
        yield Table(f"Recipes of {title}", subtitle, ["Training text", *found[0].recipe], rows)


def _entries(choice: Choice) -> Iterator[Entry]:
    return (Entry(choice.shown(name)) for name in choice.recipe)
