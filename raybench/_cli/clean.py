"""`raybench clean`."""

from pathlib import Path
from typing import Annotated

import typer

from raybench._cli.options import StoreOption
from raybench._console import say
from raybench._errors import InputError


def clean(
    weights: Annotated[
        Path | None, typer.Option(metavar="JOB", help="Remove this job's weights too.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    store: StoreOption = None,
) -> None:
    """Remove from the store what no result needs."""
    from rich.filesize import decimal

    from raybench._job import Job
    from raybench._store import Store
    from raybench._study import cleaning
    from raybench._study.reading import read_results
    from raybench._wording import counted

    if not (opened := Store(store)).exists():
        raise InputError(f"There is no store at {opened}. Give its --store.")
    found = {"checkpoints and unfinished files": cleaning.leftovers(opened)}
    if weights:
        files, kept = cleaning.weights(read_results(Job.from_yaml(weights), store))
        found[f"weights, in {counted(len(files), 'file')}"] = files
        for title, reason in kept.items():
            say(f"{title} keeps its weights, because {reason}.")
    for what, removals in found.items():
        for removal in () if dry_run else removals:
            removal.carry_out(opened.for_writing())
        size = decimal(sum(removal.size for removal in removals))
        say(f"{'Would remove' if dry_run else 'Removed'} {size} of {what}.")
