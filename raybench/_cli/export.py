"""`raybench export`: one measured set-up, as a folder that works without raybench."""

from pathlib import Path
from typing import Annotated

import typer

from raybench._cli import options
from raybench._cli.results import warn_about
from raybench._console import say, warn
from raybench._errors import InputError


def export(
    job: options.JobFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty folder.")
    ] = None,
    register: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Add a whole copy to MLflow's registry, as a version."),
    ] = None,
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
    """Write a model, its spell-checker and its model card into a folder, or into MLflow."""
    from raybench._activity import showing_activity
    from raybench._job import Job
    from raybench._store.mlflow_access import users_uri
    from raybench._study.exporting import check_empty, export_setup, register_setup
    from raybench._study.reading import read_results

    if not (output or register):
        raise InputError("Give -o FOLDER, --register NAME, or both.")
    if output:
        check_empty(output)
    names = {"dataset": dataset, "model": model, "protocol": protocol, "defense": defense}
    wanted = {**names, "noise": noise, "level": level, "seed": seed}
    with showing_activity("Exporting"):
        results, uri = read_results(Job.from_yaml(job), store), None
        if register:
            results, uri = register_setup(results, wanted, register, output)
        elif output:
            results = export_setup(results, wanted, output).results
    warn_about(results)
    if output:
        say(f"Wrote {output}. {output / 'README.md'} has its scores, and code that runs it.")
    if uri:
        say(f"Registered {uri}. `mlflow.pyfunc.load_model` loads it, without raybench.")
    if uri and not users_uri():
        warn(
            "That registry is the store's own, which `raybench ui` shows, and is deleted with it. "
            "For one that outlives the store, set MLFLOW_TRACKING_URI."
        )
