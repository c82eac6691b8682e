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


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def audit(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A Hub id, a folder, file.py:function or package.module:function."
        ),
    ],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Texts to test on, with labels or without.")
    ],
    task: Annotated[
        str | None, typer.Option(help="Default: classification, or with --corpus retrieval.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="The column for a role, such as text=body."),
    ] = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Ignore the labels.")] = False,
    levels: Annotated[
        str | None, typer.Option(help="Typos per 100 characters. Default: 0,2,5,10 and your own.")
    ] = None,
    kind: Annotated[str | None, typer.Option(help="The kind of noise. Default: people.")] = None,
    profile: Annotated[
        Path | None, _file("Noise from `estimate --save`. spellcheck learns from it too.")
    ] = None,
    typed: Annotated[Path | None, _file("The same examples, as people really typed them.")] = None,
    defense: Annotated[
        list[str] | None, typer.Option(help="spellcheck or file.py:function. May be repeated.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(help="`worst` finds the most harmful typos.")
    ] = None,
    corpus: Annotated[Path | None, _file("For retrieval: the documents.")] = None,
    qrels: Annotated[Path | None, _file("For retrieval: the relevance judgements.")] = None,
    fallback: Annotated[
        str | None, typer.Option(metavar="LABEL", help='The label for "none of these".')
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="An answer with a lower probability becomes --fallback.")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="JOB.yaml", help="Write the job here with a check, and keep the results."
        ),
    ] = None,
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
    from raybench._study.auditing.arguments import model_entry
    from raybench._study.auditing.job import Options, job_file
    from raybench._study.auditing.running import run_audit, verdict_text
    from raybench._study.auditing.saving import check_job_path, save_job
    from raybench._study.pages import Pages

    if output:
        check_page_path(output)
    if save:
        check_job_path(save)
    options = Options(
        task=task,
        columns=dict(map(_column, column or ())),
        levels=None if levels is None else levels.replace(",", " ").split(),
        kind=kind,
        unlabelled=unlabelled,
        typed=typed,
        profile=profile,
        defenses=defense,
        search=search,
        corpus=corpus,
        qrels=qrels,
        fallback=fallback,
        threshold=threshold,
    )
    with TemporaryDirectory(prefix="raybench-") as scratch:
        entry, kept = model_entry(model, Path(scratch)), Store(store if store or save else scratch)
        with showing_activity("Reading the data"):
            job, results = run_audit(entry, file, options, kept)
            stage("Summing up")
            results = save_job(save, job, results) if save else results
            verdict = verdict_text(results)
            page = Pages(results).html() if output else ""
        print_view(view(results, summary=False, at=None), format)
    if output:
        write_page(output, page)
    # Other formats are for programs, which read all of standard output.
    console = out if format == "table" else err
    if save:
        text = f"\n{verdict}\n\nSaved {save}. `raybench check` holds later runs to this loss."
    else:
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
