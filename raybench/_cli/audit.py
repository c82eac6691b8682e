"""`raybench audit`: test one model on one file, with no job file."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from raybench._cli.check import ToReview
from raybench._cli.output import check_report_path, report_file, write_file
from raybench._cli.results import OutputFormat, print_view
from raybench._console import err, out
from raybench._errors import InputError
from raybench._wording import printable


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def audit(
    context: typer.Context,
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="A Hub id, a folder, file.py:function, package.module:function, a service's URL "
            "or an MLflow model's URI.",
        ),
    ],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Texts to test on, with labels or without.")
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
    typed: Annotated[str | None, _file("The same examples, as people really typed them.")] = None,
    defense: Annotated[
        list[str] | None, typer.Option(help="spellcheck or file.py:function. May be repeated.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(help="`worst` finds the most harmful typos.")
    ] = None,
    corpus: Annotated[str | None, _file("For retrieval: the documents.")] = None,
    qrels: Annotated[str | None, _file("For retrieval: the relevance judgements.")] = None,
    fallback: Annotated[
        str | None, typer.Option(metavar="LABEL", help='The label for "none of these".')
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="An answer with a lower probability becomes --fallback.")
    ] = None,
    train: Annotated[
        str | None, _file("The model's training texts, whose words spellcheck learns.")
    ] = None,
    to_review: ToReview = None,
    reviewed: Annotated[Path | None, _file("That file, with some labels filled in.")] = None,
    request: Annotated[
        str | None, typer.Option(metavar="JSON", help="For a URL: what to post, with {text} in it.")
    ] = None,
    reply: Annotated[
        str | None, typer.Option(metavar="PATH", help="For a URL: where the reply has its answer.")
    ] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(metavar="'NAME: VALUE'", help="For a URL. Write a key as ${VARIABLE}."),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="JOB.yaml", help="Write the job, its checks and its approved answers."
        ),
    ] = None,
    format: Annotated[OutputFormat, typer.Option(help="How to print the scores.")] = "table",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The report as .html, or its curves as .pdf, .svg or .png.",
        ),
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="PATH_OR_URI", help="Keep the results here. By default none are kept."
        ),
    ] = None,
) -> None:
    """Test one model on one file, and print the verdict."""
    from raybench._study.auditing.arguments import model_entry, started_ahead

    # It starts first, so that a function's imports and ours take a core each.
    context.with_resource(started_ahead(model))
    from raybench._activity import showing_activity, stage
    from raybench._report.verdict import review_command
    from raybench._report.views import view
    from raybench._store import Store
    from raybench._study.auditing.audit import review_for, run_audit, verdict_text
    from raybench._study.auditing.job import Options, job_file
    from raybench._study.auditing.saving import approved_path, check_job_path, save_job

    if output:
        check_report_path(output)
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
        train=train,
        to_review=to_review,
        reviewed=reviewed,
    )
    with TemporaryDirectory(prefix="raybench-") as scratch:
        entry = model_entry(model, Path(scratch), request, reply, header)
        kept = Store(store if store or save else scratch)
        with showing_activity("Reading the data"):
            job, results = run_audit(entry, file, options, kept)
            stage("Summing up")
            results = save_job(save, job, results) if save else results
            how = None if to_review else str(review_command(results) or _to_review(context))
            verdict = verdict_text(results, how)
            verdict += f"\n\n{review_for(results, to_review)}" if to_review else ""
            report = report_file(results, output) if output else b""
        print_view(view(results, summary=False, at=None), format)
    if output:
        write_file(output, report)
    # Other formats are for programs, which read all of standard output.
    console = out if format == "table" else err
    if save and approved_path(save).exists():
        text = (
            f"\n{verdict}\n\nSaved {save} and {approved_path(save)}. Keep both in version control. "
            "`raybench run` and `raybench check` then hold each release to these answers."
        )
    elif save:
        text = f"\n{verdict}\n\nSaved {save}. These answers are not fit to approve, so it fails."
    else:
        text = f"\nThis job file repeats it with `raybench run`:\n\n{job_file(job)}\n{verdict}"
    if variables := getattr(job.benchmarks[0].models[0], "literals", None):
        text += f"\nThe job holds no value that may be a key. Set {', '.join(variables)} to run it."
    console.print(printable(text), soft_wrap=True)


def _to_review(context: typer.Context) -> str:
    """This audit's command, with --to-review. That of a service may hold a key, so is not shown."""
    from raybench._report.verdict import unused_review_name

    flag = ["--to-review", unused_review_name()]
    if context.params["request"]:
        return f"Run this audit again with {shlex.join(flag)}"
    words = ["raybench", "audit"]
    for parameter in context.command.params:
        given = context.params[str(parameter.name)]
        if given in (None, False, parameter.default) or parameter.name == "output":
            continue
        name = [word for word in parameter.opts[:1] if word.startswith("-")]
        for value in given if isinstance(given, list | tuple) else [given]:
            words += name if value is True else [*name, str(value)]
    return shlex.join([*words, *flag])


def _column(given: str) -> tuple[str, Any]:
    role, equals, name = given.partition("=")
    if not equals:
        raise InputError(
            f"--column {given} has no role. Write it as ROLE=NAME, such as text={given}."
        )
    # A question's choices may lie in several columns.
    names = name.split(",") if role == "choices" else [name]
    columns = [int(column) if column.isdecimal() else column for column in names]
    return role, columns if columns[1:] else columns[0]
