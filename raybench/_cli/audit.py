"""`raybench audit`: test one model on one file, with no job file."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from raybench._cli.report import check_page_path, write_page
from raybench._cli.results import OutputFormat, print_view
from raybench._console import err, out
from raybench._errors import InputError
from raybench._wording import printable


def audit(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A Hub id, a folder, file.py:function or package.module:function."
        ),
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Labelled examples to test on.")],
    task: Annotated[str, typer.Option(help="As a data set's `task`.")] = "classification",
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="The column for a role, such as text=body."),
    ] = None,
    levels: Annotated[str, typer.Option(help="Typos per 100 characters.")] = "0,2,5,10",
    kind: Annotated[str, typer.Option(help="The kind of noise.")] = "people",
    format: Annotated[OutputFormat, typer.Option(help="How to print the scores.")] = "table",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.html", help="Write the report here too."),
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="PATH_OR_URI", help="Keep the results here. By default none are kept."
        ),
    ] = None,
) -> None:
    """Test one model on one file, and print the verdict."""
    from raybench._activity import showing_activity, stage
    from raybench._report.views import view
    from raybench._store import Store
    from raybench._study.auditing.arguments import audit_job, job_file, model_entry
    from raybench._study.auditing.running import run_here, verdict_text
    from raybench._study.pages import Pages

    if output:
        check_page_path(output)
    with TemporaryDirectory(prefix="raybench-") as scratch:
        entry, columns = model_entry(model, Path(scratch)), dict(map(_column, column or ()))
        job = audit_job(entry, file, task, columns, levels.replace(",", " ").split(), kind)
        with showing_activity("Reading the data"):
            results = run_here(job, Store(store or scratch))
            stage("Summing up")
            verdict = verdict_text(results)
            page = Pages(results).html() if output else ""
        print_view(view(results, summary=False, at=None), format)
    if output:
        write_page(output, page)
    # Other formats are for programs, which read all of standard output.
    console = out if format == "table" else err
    text = f"\nThis job file repeats it with `raybench run`:\n\n{job_file(job)}\n{verdict}"
    console.print(printable(text), soft_wrap=True)


def _column(given: str) -> tuple[str, Any]:
    role, equals, name = given.partition("=")
    if not equals:
        raise InputError(
            f"--column {given} has no role. Write it as ROLE=NAME, such as text={given}."
        )
    # A question's choices may lie in several columns.
    names = name.split(",") if role == "choices" else [name]
    columns = [int(one) if one.isdecimal() else one for one in names]
    return role, columns if columns[1:] else columns[0]
