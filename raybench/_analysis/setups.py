"""A set-up is what can be shipped: one fit, behind one defence."""

from collections.abc import Hashable

from raybench._analysis.cells import Result
from raybench._analysis.commands import Command
from raybench._analysis.results import Results
from raybench._analysis.selecting import Wanted, matching, options_for, require
from raybench._plan import Cell

OPTIONS = ("dataset", "model", "protocol", "defense", "noise", "level", "seed")


def choose_setup(results: Results, wanted: Wanted) -> list[Result]:
    """All the results of the one set-up that the options name."""
    found = matching(results.all, wanted)
    for option in OPTIONS:
        require(found, option, _setup)
    first = found[0].cell
    alike = (result for result in results.all if _setup(result.cell) == _setup(first))
    return [result for result in alike if result.cell.protocol == first.protocol]


def export_command(results: Results, cell: Cell) -> Command | None:
    options = options_for(results.all, cell, OPTIONS, _setup)
    return results.command("export", {"-o": "exported", **options})


def _setup(cell: Cell) -> Hashable:
    return cell.dataset, cell.model, cell.fit, cell.defense
