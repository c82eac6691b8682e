"""`raybench export`: one measured set-up, as a folder that works without raybench."""

from pathlib import Path
from typing import Annotated

import typer

from raybench._cli import options
from raybench._cli.results import warn_about
from raybench._console import say


def export(
    job: options.JobFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty folder.")
    ],
    dataset: options.DatasetOption = None,
    model: options.ModelOption = None,
    protocol: options.ProtocolOption = None,
    defense: options.DefenseOption = None,
    noise: options.NoiseOption = None,
    level: Annotated[
        float | None,
        typer.Option(metavar="K", help="The training level, under `matched` or `matrix`."),
    ] = None,
    seed: options.SeedOption = None,
    store: options.StoreOption = None,
) -> None:
    """Write a model, its spell-checker and its model card into a folder."""
    from raybench._activity import showing_activity
    from raybench._job import Job
    from raybench._study.exporting import check_empty, export_setup
    from raybench._study.reading import read_results

    check_empty(output)
    wanted = {"dataset": dataset, "model": model, "protocol": protocol, "defense": defense}
    with showing_activity("Exporting"):
        results = read_results(Job.from_yaml(job), store)
        exported = export_setup(
            results, {**wanted, "noise": noise, "level": level, "seed": seed}, output
        )
    warn_about(exported)
    say(f"Wrote {output}. {output / 'README.md'} has its scores, and code that runs it.")
