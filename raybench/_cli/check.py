"""`raybench check`: the job's limits, as a gate for CI."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from raybench._cli.options import JobFile, StoreOption
from raybench._cli.results import warn_about
from raybench._console import out
from raybench._errors import InputError

if TYPE_CHECKING:
    from raybench._analysis.checks import Outcome


def check(
    job: JobFile,
    store: StoreOption = None,
    as_stored: Annotated[
        bool,
        typer.Option(
            "--as-stored", help="Do not ask a function or a server whether it has changed."
        ),
    ] = False,
) -> None:
    """Hold the results to the job's checks. Exits 1 unless all of them pass."""
    from raybench._activity import showing_activity
    from raybench._analysis.checks import run_checks
    from raybench._job import Job
    from raybench._store import Store
    from raybench._study.freshness import doubts, withheld
    from raybench._study.reading import plan_of, results_of

    parsed, opened = Job.from_yaml(job), Store(store)
    found = results_of(parsed, plan := plan_of(parsed, opened), opened)
    try:
        outcomes = run_checks(parsed.checks, found)
    except InputError as error:
        raise InputError(f"{job}: {error}") from None
    in_doubt = []
    if not as_stored:
        checked = {
            (name.dataset, model, name.defense)
            for outcome in outcomes
            for name in (one.curve.name for one in outcome.measurements)
            for model in (name.model, outcome.check.baseline or name.model)
        }
        with showing_activity("Checking the models"):
            in_doubt = doubts(plan, opened, checked)
    found = withheld(found, in_doubt)
    outcomes = run_checks(parsed.checks, found)
    for outcome in outcomes:
        word = ("PASS", "bold green") if outcome.passed else ("FAIL", "bold red")
        out.print(Text.assemble(word, "  ", _describe(outcome)), soft_wrap=True)
    warn_about(found)
    if not all(outcome.passed for outcome in outcomes):
        raise typer.Exit(1)


def _describe(outcome: "Outcome") -> str:
    """The check's worst curve, with its figures and their limits."""
    from raybench._wording import one_line

    limits, worst = outcome.check, outcome.measurements[0]
    name, metric = worst.curve.name, limits.metric or worst.curve.task.metrics[0]
    figures = [
        f"{what} {worst.state if figure is None else f'{figure:z.4f}'} ({key} {limit:g})"
        for what, figure, key, limit in (
            (f"{metric} drop", worst.drop, "max_drop", limits.max_drop),
            (metric, worst.score, "min_score", limits.min_score),
        )
        if limit is not None
    ]
    if limits.baseline:
        gap = worst.gap and f"{worst.gap.value:z.4f} [{worst.gap.low:z.4f}, {worst.gap.high:z.4f}]"
        limit = f"max_gap {limits.max_gap or 0:g}"
        figures.append(f"{metric} gap to {limits.baseline} {gap or worst.state} ({limit})")
    where = [name.dataset, name.model, name.noise, name.protocol]
    where += [] if name.train_level is None else [f"trained at {name.train_level:g}"]
    where += [name.defense] if name.is_defended else []
    line = f"{' · '.join(where)} · level {limits.level:g}: {', '.join(figures)}"
    if (count := len(outcome.measurements)) > 1:
        failing = sum(not one.passed for one in outcome.measurements)
        line += f"; the worst of {count} curves" + (f", {failing} failing" if failing else "")
    return one_line(line)
