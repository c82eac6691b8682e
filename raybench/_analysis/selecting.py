"""Choosing among a job's results by the options of a command, such as --model."""

from collections.abc import Callable, Hashable, Iterable, Mapping

from raybench._analysis.cells import Result
from raybench._errors import InputError
from raybench._job import PROTOCOLS
from raybench._plan import Cell

#: For each option, its value in a cell. None where the cell has none, so that any will do.
SELECTORS: dict[str, Callable[[Cell], str | float | None]] = {
    "dataset": lambda cell: cell.dataset,
    "model": lambda cell: cell.model,
    "protocol": lambda cell: cell.protocol,
    "defense": lambda cell: cell.defense,
    "noise": lambda cell: cell.noise,
    "level": lambda cell: None if PROTOCOLS[cell.protocol].has_one_fit else cell.train_level,
    "at": lambda cell: cell.test_level,
    "seed": lambda cell: cell.seed,
}
Wanted = Mapping[str, str | float | None]


def matching(results: list[Result], wanted: Wanted) -> list[Result]:
    """An option whose value is None was left out, and matches everything."""
    for option, value in wanted.items():
        if value is not None:
            select = SELECTORS[option]
            found = [result for result in results if select(result.cell) in (value, None)]
            if not found:
                choices = _listed(results, option)
                raise InputError(f"--{option} {_shown(value)} matches no result. {choices}")
            results = found
    return results


def require(
    results: list[Result], option: str, outcome: Callable[[Cell], Hashable] = lambda cell: cell
) -> None:
    """Ask for an option that was left out, if its values lead to different outcomes."""
    if _differ(results, option, outcome):
        raise InputError(f"give --{option}, since the job has several. {_listed(results, option)}")


def options_for(
    results: list[Result],
    cell: Cell,
    options: Iterable[str],
    outcome: Callable[[Cell], Hashable] = lambda cell: cell,
) -> dict[str, str]:
    """The options, with their values, that a command needs to single out a cell's outcome."""
    needed = {}
    for option in options:
        if _differ(results, option, outcome):
            value = SELECTORS[option](cell)
            results, needed[f"--{option}"] = matching(results, {option: value}), _shown(value)
    return needed


def _differ(results: list[Result], option: str, outcome: Callable[[Cell], Hashable]) -> bool:
    outcomes: dict[object, set[Hashable]] = {}
    for result in results:
        outcomes.setdefault(SELECTORS[option](result.cell), set()).add(outcome(result.cell))
    return len(set(map(frozenset, outcomes.values()))) > 1


def _shown(value: str | float | None) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _listed(results: list[Result], option: str) -> str:
    values = dict.fromkeys(_shown(SELECTORS[option](result.cell)) for result in results)
    return f"Choose from: {', '.join(values)}."
