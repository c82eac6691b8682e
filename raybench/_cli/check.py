"""`raybench check`: the job's limits, as a gate for CI."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from raybench._cli.options import JobFile, StoreOption
from raybench._cli.results import warn_about
from raybench._console import out, say
from raybench._errors import InputError
from raybench._wording import printable

if TYPE_CHECKING:
    from raybench._analysis.checks import Outcome
    from raybench._analysis.results import Results
    from raybench._job import Check

ToReview = Annotated[
    Path | None,
    typer.Option(metavar="FILE.csv", help="Write out up to 200 changed answers, to be labelled."),
]


def check(
    job: JobFile,
    store: StoreOption = None,
    approve: Annotated[
        bool, typer.Option("--approve", help="First make today's answers the approved ones.")
    ] = False,
    to_review: ToReview = None,
    as_stored: Annotated[
        bool,
        typer.Option(
            "--as-stored", help="Do not ask a function or a server whether it has changed."
        ),
    ] = False,
) -> None:
    """Hold the results to the job's checks. Exits 1 unless all of them pass."""
    from raybench._analysis.checks import run_checks
    from raybench._job import Job
    from raybench._report.gate import describe
    from raybench._store import Store
    from raybench._study.checking import current_results
    from raybench._study.reviewing import check_review_path

    if to_review:
        check_review_path(to_review)
    parsed = Job.from_yaml(job)
    results = current_results(parsed, Store(store), as_stored=as_stored)
    try:
        if approve:
            _approve(parsed.checks, results)
        outcomes = [] if to_review and not parsed.checks else run_checks(parsed.checks, results)
    except InputError as error:
        warn_about(results)
        raise InputError(f"{job}: {error}") from None
    for outcome in outcomes:
        word = ("PASS", "bold green") if outcome.passed else ("FAIL", "bold red")
        out.print(Text.assemble(word, "  ", describe(outcome)), soft_wrap=True)
    failed = [outcome for outcome in outcomes if not outcome.passed]
    for outcome in failed:
        _explain(outcome, results, advise=not to_review)
    if to_review:
        _write_review(to_review, results, failed or outcomes)
    warn_about(results)
    if failed:
        raise typer.Exit(1)


def _approve(checks: list["Check"], results: "Results") -> None:
    from raybench._analysis.approved import write_approved
    from raybench._analysis.checks import approvals

    if not (files := approvals(checks, results)):
        raise InputError(
            "no check has a file as its `baseline`, so there is nothing to approve. Add one, such "
            "as `{baseline: approved.json, level: 0, max_gap: 0.01}`."
        )
    for path, answers in files.items():
        write_approved(path, answers)
        say(f"Approved today's answers in {path}. Keep it in version control.")


def _explain(outcome: "Outcome", results: "Results", *, advise: bool) -> None:
    """The answers that differ from the baseline's, and what can be done about them."""
    from raybench._report import terminal
    from raybench._report.gate import changed_answers
    from raybench._report.verdict import review_command

    worst = outcome.measurements[0]
    if not worst.changes or not (changes := worst.changes[0]).comparison.differing:
        return
    out.print()
    terminal.show([changed_answers(results, changes, str(outcome.check.baseline))], out)
    advice = []
    if advise and not changes.comparison.is_judged:
        advice += ["An answer with no label counts as wrong. To label them:"]
        advice += [f"  {review_command(results)}"]
    if outcome.check.approved_file and not worst.fault:
        advice += ["If these changes are wanted:", f"  {results.command('check', {})} --approve"]
    out.print(printable("\n".join(advice)), soft_wrap=True)


def _write_review(path: Path, results: "Results", outcomes: list["Outcome"]) -> None:
    """For the first data set that needs labels. Those of the checks come first."""
    from raybench._study.reviewing import write_review, wrote_review

    measured = [curve for outcome in outcomes for curve in outcome.measurements]
    changes = [seed for curve in measured for seed in curve.changes]
    curves = [*(curve.curve for curve in measured), *results.curves]
    for dataset in dict.fromkeys(curve.name.dataset for curve in curves if curve.is_unlabelled):
        if count := write_review(path, results, dataset, changes):
            say(
                f"{wrote_review(count, path)} Then give the data set {dataset} the key "
                f"`reviewed: {path}`, and check or run again."
            )
            return
    say(f"No changed answer lacks a label, so {path} was not written.")
