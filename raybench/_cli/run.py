"""`raybench run` and `raybench demo`."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from raybench._cli.options import JobFile, StoreOption
from raybench._console import err, out, say
from raybench._errors import InputError

_DEMO = Path(__file__).parents[1] / "_demo" / "job.yaml"


def run(job: JobFile, store: StoreOption = None) -> None:
    """Compute what is missing, mirror it to MLflow, and print the tables."""
    from raybench._study.mirror_process import MirrorProcess

    # It starts first, so that its imports and ours take a core each.
    with MirrorProcess() as mirror:
        from raybench._activity import showing_activity
        from raybench._job import Job
        from raybench._report.tables import print_tables
        from raybench._report.verdict import print_verdicts
        from raybench._store import Store
        from raybench._study.running import run_job
        from raybench._wording import counted

        pages = run_job(Job.from_yaml(job), opened := Store(store), mirror)
        print_tables(pages.results, out)
        print_verdicts(pages.results, None, err)
        with showing_activity("Drawing the plot and the report"):
            plot, report = pages.save()
    say(f"\nPlot:    {plot}\nReport:  {report}")
    ui = f"raybench ui --store {shlex.quote(opened.as_given if store else str(opened))}"
    say(f"MLflow:  {mirror.link or ui}")
    if failed := {result.cell.fit for result in pages.results.unfinished}:
        plan = pages.results.plan
        say(
            f"{len(failed)} of {counted(len(plan.fits), plan.fit_noun)} failed. `raybench plan` "
            "lists the causes, and running the same command tries them again.",
            "red",
        )
        raise typer.Exit(1)


def demo(
    store: StoreOption = None,
    copy_to: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Run nothing, and write the sample files there."),
    ] = None,
) -> None:
    """Run the bundled job: two small models sort job seekers' messages by intent."""
    if copy_to:
        _copy_samples(copy_to)
    else:
        say(f"Job: {_DEMO}")
        run(_DEMO, store)


def _copy_samples(folder: Path) -> None:
    # pip leaves a `__pycache__` beside them.
    files = filter(Path.is_file, _DEMO.parent.iterdir())
    samples = sorted(path for path in files if path.suffix != ".md")
    for sample in samples:
        if (own := folder / sample.name).exists() and own.read_bytes() != sample.read_bytes():
            raise InputError(f"{own} exists, and is never overwritten. Give another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for sample in samples:
        shutil.copyfile(sample, folder / sample.name)
    say(f"Wrote {', '.join(sample.name for sample in samples)} to {folder}")
