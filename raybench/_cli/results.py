"""`raybench results`: the scores, their summary or a ranking, for people or for programs."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from raybench._cli.options import JobFile, StoreOption
from raybench._console import out, warn

if TYPE_CHECKING:
    from raybench._analysis.results import Results
    from raybench._report.views import View

OutputFormat = Literal["table", "csv", "json", "markdown", "latex"]


def results(
    job: JobFile,
    format: Annotated[OutputFormat, typer.Option(help="How to print.")] = "table",
    summary: Annotated[
        bool, typer.Option("--summary", help="Sum each curve up, with 95% intervals.")
    ] = False,
    at: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Rank the models at this level.")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="The loss by one of the job's `slices`, or by `length`."
        ),
    ] = None,
    store: StoreOption = None,
) -> None:
    """Print a job's results."""
    from raybench._job import Job
    from raybench._report.verdict import print_verdicts
    from raybench._report.views import sliced_view, view
    from raybench._study.reading import read_results

    found = read_results(Job.from_yaml(job), store)
    print_view(sliced_view(found, by, at) if by else view(found, summary=summary, at=at), format)
    if at is not None and not by and format == "table":
        print_verdicts(found, at, out)
    if warn_about(found):
        raise typer.Exit(1)


def print_view(shown: "View", format: OutputFormat) -> None:
    from raybench._report import formats, terminal

    # Only the terminal's tables go through rich, which would wrap the others' lines.
    match format:
        case "table":
            terminal.show(shown.tables, out)
        case "markdown":
            sys.stdout.write(formats.as_markdown(shown.tables))
        case "latex":
            sys.stdout.write(formats.as_latex(shown.tables))
        case "csv":
            sys.stdout.write(formats.as_csv(shown.rows, shown.columns))
        case "json":
            sys.stdout.write(formats.as_json(shown.rows, shown.columns))


def warn_about(found: "Results") -> bool:
    """Say what could mislead and what is unfinished. True if anything is unfinished."""
    from raybench._report.cautions import cautions, unfinished

    sys.stdout.flush()
    if not found.store.exists():
        warn(f"There is no store at {found.store}. Run the job first, or give its --store.")
        return True
    for sentence in (*cautions(found), *unfinished(found)):
        warn(sentence)
    return bool(found.unfinished)
