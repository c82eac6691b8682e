"""`raybench report`: the verdict, the curves and what goes wrong, as one HTML file."""

from pathlib import Path
from typing import Annotated

import typer

from raybench._cli.options import JobFile, StoreOption
from raybench._cli.output import check_report_path, report_file, write_file
from raybench._cli.results import warn_about
from raybench._console import say


def report(
    job: JobFile,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The page as .html, or its curves as .pdf, .svg or .png.",
        ),
    ],
    at: Annotated[
        float | None,
        typer.Option(
            metavar="LEVEL",
            help="The verdict's level. By default, your text's own, or the one nearest to 10.",
        ),
    ] = None,
    store: StoreOption = None,
) -> None:
    """Write a job's report, as one HTML file, or its curves as a figure."""
    from raybench._job import Job
    from raybench._study.reading import read_results

    check_report_path(output)
    found = read_results(Job.from_yaml(job), store)
    content = report_file(found, output, at)
    # A wrong --store must not replace a good report with one that has no results.
    if output.is_file() and not any(result.score for result in found.all):
        say(f"The job has no results, so {output} is left as it is.")
    else:
        write_file(output, content)
    if warn_about(found):
        raise typer.Exit(1)
