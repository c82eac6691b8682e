"""`raybench report`: the verdict, the curves and what goes wrong, as one HTML file."""

from pathlib import Path
from typing import Annotated

import typer

from raybench._cli.options import JobFile, StoreOption
from raybench._cli.results import warn_about
from raybench._console import err, say
from raybench._errors import InputError

_PAGES = (".html", ".htm")


def report(
    job: JobFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="Where to write the page.")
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
    """Write a job's report, as one HTML file."""
    from raybench._job import Job
    from raybench._report.page import html_report
    from raybench._study.reading import read_results

    check_page_path(output)
    found = read_results(Job.from_yaml(job), store)
    page = html_report(found, at)
    # A wrong --store must not replace a good report with one that has no results.
    if output.is_file() and not any(result.score for result in found.all):
        say(f"The job has no results, so {output} is left as it is.")
    else:
        write_page(output, page)
    if warn_about(found):
        raise typer.Exit(1)


def check_page_path(output: Path) -> None:
    # A wrong tab completion after -o must not overwrite the job file or its data.
    if output.is_file() and output.stat().st_size and output.suffix.lower() not in _PAGES:
        raise InputError(
            f"-o {output} would replace a file that is no page. End the name in .html."
        )


def write_page(output: Path, page: str) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Give another -o.") from None
    err.print(f"Wrote {output}", soft_wrap=True)
