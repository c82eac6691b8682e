"""Making sure that stored answers are still those of the function or the server that gave them.

Such a system can change while its key stays the same. When it has, it becomes a new edition, with
its own answer log and its own fits, so that no curve mixes the answers of two models.
"""

from collections.abc import Collection
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from raybench._activity import stage
from raybench._analysis.results import Result, Results, read_fit
from raybench._analysis.wording import counted, listing
from raybench._console import say
from raybench._errors import AnswerError, InputError
from raybench._job import Job
from raybench._plan import Cell, Inputs, Plan, make_plan
from raybench._store import Store
from raybench._store.answer_log import AnswerLog
from raybench._study.resolving.earlier import latest_edition
from raybench._study.sampling import sample_of
from raybench._study.upgrading import log_earlier_answers
from raybench._systems.base import Changeable, Loaded
from raybench._systems.worker import Worker
from raybench._tasks import TASKS
from raybench._trials.asking_again import Stored, ask_again

_OUTDATED = (
    "an earlier version of raybench may have spoiled this outdated score. Run the job again."
)


@dataclass(frozen=True)
class Doubt:
    """Why the stored results of some cells cannot be relied on."""

    cells: list[Cell]
    cause: str
    #: False where the system could not be asked, so that nothing is known.
    has_changed: bool

    @property
    def advice(self) -> str:
        if self.has_changed:
            return "Run the job again."
        return "`raybench results` and `raybench check --as-stored` read what is stored."

    def __str__(self) -> str:
        names = listing(cell.model for cell in self.cells)
        if self.has_changed:
            return f"{names} has changed since its answers were stored: {self.cause}."
        return f"{names} could not be asked whether it has changed: {self.cause.rstrip('.')}."


def fresh_plan(job: Job, inputs: Inputs, store: Store) -> tuple[Plan, list[Doubt]]:
    """The plan to run, and the systems that could not be asked."""
    plan, unknown = make_plan(job, inputs), []
    for key, cells in _changeable(plan).items():
        changes = []
        while (doubt := _doubt(plan, cells, store)) and doubt.has_changed:
            changes.append(doubt)
            # Another job may already have met the system as it is now.
            edition = max((_system(plan, cells[0]).edition or 1) + 1, latest_edition(store, key))
            systems = {_name(cell): _system(plan, cell).as_edition(edition) for cell in cells}
            inputs = replace(inputs, systems=inputs.systems | systems)
            plan = make_plan(job, inputs)
            cells = _changeable(plan)[key]
        if changes:
            datasets = listing(cell.dataset for cell in cells)
            say(f"{changes[0]} Its results on {datasets} are computed again, at every level.")
        unknown += [doubt] if doubt else []
    return plan, unknown


def doubts(plan: Plan, store: Store, models: Collection[tuple[str, str]]) -> list[Doubt]:
    """About some models, each given by its data set's name and its own. It writes nothing."""
    groups = (cells for cells in _changeable(plan).values() if {*map(_name, cells)} & {*models})
    return list(filter(None, (_doubt(plan, cells, store) for cells in groups)))


def withheld(results: Results, found: list[Doubt]) -> Results:
    """The results, with each one that is in doubt or outdated counted as failed."""
    by_model = {_name(cell): f"{doubt} {doubt.advice}" for doubt in found for cell in doubt.cells}
    causes = dict.fromkeys(results.outdated, _OUTDATED)
    causes |= {
        cell: by_model[_name(cell)] for cell in results.plan.cells if _name(cell) in by_model
    }
    kept = [
        Result(one.cell, failure=causes[one.cell]) if one.cell in causes else one
        for one in results.all
    ]
    return replace(results, all=kept, outdated=frozenset())


def _doubt(plan: Plan, cells: list[Cell], store: Store) -> Doubt | None:
    """`cells` share an answer log."""
    name = _system(plan, cells[0]).log(TASKS[cells[0].task])
    log, by_fit = store.answer_log(name), plan.cells_by_fit()
    if not log:
        log_earlier_answers(store, name, log)
    fits = dict.fromkeys(cell.fit for cell in cells)
    has_results = any(one.score for fit in fits for one in read_fit(store, by_fit[fit]))
    if not log and not log.facts and not has_results:
        return None

    stage(f"Checking whether {cells[0].model} has changed")
    try:
        with TemporaryDirectory(prefix="raybench-") as scratch, ExitStack() as cleanup:
            worker = Worker(store, Path(scratch))
            loaded = {
                key: cleanup.enter_context(closing(fit.system.load(TASKS[fit.task], worker)))
                for key, fit in plan.fits.items()
                if key in fits
            }
            first, sample = next(iter(loaded.values())), sample_of(plan, loaded, log, store)
            if has_results and not sample:
                change: str | None = "the store has lost the answers to compare with"
            else:
                change = _change(cells[0].model, first, sample, log)
    except (AnswerError, InputError) as error:
        return Doubt(cells, str(error), has_changed=False)
    return Doubt(cells, change, has_changed=True) if change else None


def _change(name: str, loaded: Loaded, sample: list[Stored], log: AnswerLog) -> str | None:
    """What shows that a system has changed. What can be seen comes first, since it is free."""
    if not (differing := loaded.changed_since(log.facts)):
        again = ask_again(loaded, sample)
        # Asking may have made a function open more files.
        differing = loaded.changed_since(log.facts)
    if differing:
        return f"{listing(differing)} {'differs' if len(differing) == 1 else 'differ'}"
    if again.change:
        return again.change
    log.add_facts(loaded.facts())
    if again.varied:
        say(
            f"{name}'s answers vary by chance: {again.varied} of {counted(again.inputs, 'input')} "
            "got two different ones. The new answers differ from the stored ones no more than "
            "that, so those are kept. A small change would not show."
        )
    return None


def _changeable(plan: Plan) -> dict[str, list[Cell]]:
    """The cells of each system that can change, by the key of its answers."""
    found: dict[str, list[Cell]] = {}
    for cell in plan.cells:
        if isinstance(system := plan.fits[cell.fit].system, Changeable):
            found.setdefault(system.answers_key(TASKS[cell.task]), []).append(cell)
    return found


def _system(plan: Plan, cell: Cell) -> Changeable:
    system = plan.fits[cell.fit].system
    assert isinstance(system, Changeable)
    return system


def _name(cell: Cell) -> tuple[str, str]:
    return cell.dataset, cell.model
