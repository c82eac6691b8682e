"""Making sure that stored answers are still those of the function or the server that gave them.

Such a system can change while its key stays the same. When it has, it becomes a new edition, with
its own answer log and its own fits, so that no curve mixes the answers of two models.
"""

from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from raybench._activity import stage
from raybench._analysis.cells import Result, read_fit
from raybench._analysis.checks import margins
from raybench._analysis.results import Results
from raybench._answers.asking_again import MIXED_ANSWERS, Recheck, find_change
from raybench._console import say
from raybench._errors import AnswerError, InputError
from raybench._job import Job, file_of
from raybench._plan import Cell, Inputs, Plan, make_plan
from raybench._store import AnswerLog, Store
from raybench._study.recheck_sample import Sample, sample_of, sample_of_rewrites
from raybench._study.resolving.earlier import latest_edition
from raybench._systems.base import Changeable, Loaded, System
from raybench._systems.function.spec import Function
from raybench._systems.worker import Worker
from raybench._tasks import TASKS, Task
from raybench._wording import counted, listing

#: A set-up, by the names of its data set, its model and its defence.
Setup = tuple[str, str, str]
_OUTDATED = (
    "an earlier version of raybench may have spoiled this outdated score. Run the job again."
)


@dataclass(frozen=True)
class _Subject:
    """A model or a defence that can change, with the cells that rest on its answer log."""

    system: Changeable
    #: None for a defence.
    task: Task | None
    cells: list[Cell]

    @property
    def log(self) -> str:
        return self.system.log(self.task)

    @property
    def name(self) -> str:
        if self.task is None:
            return f"The defence {listing(cell.defense for cell in self.cells)}"
        return listing(cell.model for cell in self.cells)

    def as_edition(self, inputs: Inputs, number: int) -> Inputs:
        if self.task is None:
            names = {(cell.dataset, cell.defense) for cell in self.cells}
            defenses = {name: inputs.defenses[name].as_edition(number) for name in names}
            return replace(inputs, defenses=inputs.defenses | defenses)
        models = {(cell.dataset, cell.model) for cell in self.cells}
        systems = {
            name: cast(Changeable, inputs.systems[name]).as_edition(number) for name in models
        }
        return replace(inputs, systems=inputs.systems | systems)


@dataclass(frozen=True)
class Doubt:
    """Why the stored results of some cells cannot be relied on."""

    name: str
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
        if self.has_changed:
            return f"{self.name} has changed since its answers were stored: {self.cause}."
        return f"{self.name} could not be asked whether it has changed: {self.cause.rstrip('.')}."


def fresh_plan(plan: Plan, job: Job, inputs: Inputs, store: Store) -> tuple[Plan, list[Doubt]]:
    """Gives each system that has changed a new edition, and returns the plan with those.

    Also returns a doubt for each system that could not be asked.
    """
    unasked = []
    is_checked = job.checks and _subjects(plan)
    near = margins(job.checks, Results.read(plan, store, file_of(job))) if is_checked else {}
    for key in _subjects(plan):
        subject, changes = _subjects(plan)[key], []
        while doubt := _doubt(plan, subject, store, near):
            if not doubt.has_changed:
                break
            changes.append(doubt)
            # The latest edition is tried first, as another job may have met this change already.
            edition = max((subject.system.edition or 1) + 1, latest_edition(store, key))
            plan = make_plan(job, inputs := subject.as_edition(inputs, edition))
            subject = _subjects(plan)[key]
        if changes:
            datasets = listing(cell.dataset for cell in subject.cells)
            say(f"{changes[0]} Its results on {datasets} are computed again, at every level.")
        unasked += [doubt] if doubt else []
    return plan, unasked


def doubts(
    plan: Plan, store: Store, wanted: Collection[Setup], near: Mapping[Cell, float]
) -> list[Doubt]:
    """Asks the models and defences of the `wanted` set-ups again. It writes nothing."""
    subjects = (
        subject for subject in _subjects(plan).values() if {*map(_setup, subject.cells)} & {*wanted}
    )
    return list(filter(None, (_doubt(plan, subject, store, near) for subject in subjects)))


def withheld(results: Results, found: list[Doubt]) -> Results:
    """The results, with each one that is in doubt or outdated counted as failed."""
    doubted = {_setup(cell): f"{doubt} {doubt.advice}" for doubt in found for cell in doubt.cells}

    def checked(result: Result) -> Result:
        cell = result.cell
        cause = doubted.get(_setup(cell), _OUTDATED if cell in results.outdated else None)
        return Result(cell, failure=cause) if cause else result

    return replace(results, all=list(map(checked, results.all)), outdated=frozenset())


def _doubt(plan: Plan, subject: _Subject, store: Store, near: Mapping[Cell, float]) -> Doubt | None:
    """None if the system is unchanged. `near` has each checked cell's distance from its limit."""
    by_fit, log = plan.cells_by_fit(), store.answer_log(subject.log)
    fits = dict.fromkeys(cell.fit for cell in subject.cells)
    stored = (result for fit in fits for result in read_fit(store, by_fit[fit]))
    has_results = any(result.score and result.cell in subject.cells for result in stored)
    if not log and not log.facts and not has_results:
        return None
    if MIXED_ANSWERS in log.facts:
        return Doubt(subject.name, subject.cells, "it changed during a run", has_changed=True)

    stage(f"Checking for changes: {subject.name}")
    try:
        with TemporaryDirectory(prefix="raybench-") as scratch, ExitStack() as cleanup:
            worker = Worker(store, Path(scratch))
            own = {cell: near[cell] for cell in subject.cells if cell in near}

            def kept_open(loaded: Loaded) -> Loaded:
                return cleanup.enter_context(closing(loaded))

            if subject.task is None:
                loaded = [kept_open(cast(Function, subject.system).load(None, worker))]
                sample = sample_of_rewrites(plan, log, own)
            else:
                loaded = [
                    kept_open(plan.fits[key].system.load(TASKS[plan.fits[key].task], worker))
                    for key in fits
                ]
                sample = sample_of(plan, dict(zip(fits, loaded, strict=True)), log, store, own)
            if has_results and not sample.stored:
                change: str | None = "the store has lost the answers to compare with"
            else:
                change = _change(subject, loaded, sample, log)
    except (AnswerError, InputError) as error:
        return Doubt(subject.name, subject.cells, str(error), has_changed=False)
    return Doubt(subject.name, subject.cells, change, has_changed=True) if change else None


def _change(subject: _Subject, loaded: list[Loaded], sample: Sample, log: AnswerLog) -> str | None:
    """The evidence of a change, if any. Files are compared first, since requests may cost."""
    recheck, change = Recheck(subject.system, loaded), None
    if not (differing := loaded[0].changed_since(log.facts)):
        change = find_change(recheck, sample.stored, sample.needed)
        # Asking may have made a function open more files.
        differing = loaded[0].changed_since(log.facts)
    if differing:
        return f"{listing(differing)} {'differs' if len(differing) == 1 else 'differ'}"
    if change:
        return change
    log.add_facts(loaded[0].facts())
    if other := len(recheck.answers.differing):
        say(
            f"{subject.name}'s answers vary by chance: {other:,} of "
            f"{counted(len(recheck.new), 'input')} got another one. They differ from the stored "
            "ones no more than from each other, so those are kept. A small change would not show."
        )
    return None


def _subjects(plan: Plan) -> dict[str, _Subject]:
    """The systems that can change, by the key of their answers.

    Defences come first: a changed defence gives a model other texts to be asked about.
    """
    defenses = [(plan.test_shard(cell).defense, cell) for cell in plan.cells]
    every: list[tuple[System | None, Task | None, Cell]] = [
        *((defense.changeable, None, cell) for defense, cell in defenses if defense),
        *((plan.fits[cell.fit].system, TASKS[cell.task], cell) for cell in plan.cells),
    ]
    found: dict[str, _Subject] = {}
    for system, task, cell in every:
        if isinstance(system, Changeable):
            subject = found.setdefault(system.answers_key(task), _Subject(system, task, []))
            subject.cells.append(cell)
    return found


def _setup(cell: Cell) -> Setup:
    return cell.dataset, cell.model, cell.defense
