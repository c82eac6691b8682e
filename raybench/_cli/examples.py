"""`raybench examples`: every example that typos broke."""

import sys
from typing import Annotated, Literal

import typer

from raybench._cli import options
from raybench._cli.results import warn_about
from raybench._console import out


def examples(
    job: options.JobFile,
    at: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="One of the job's levels.")
    ] = None,
    dataset: options.DatasetOption = None,
    model: options.ModelOption = None,
    protocol: options.ProtocolOption = None,
    defense: options.DefenseOption = None,
    noise: options.NoiseOption = None,
    seed: options.SeedOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List the examples that did not break too.")
    ] = False,
    format: Annotated[
        Literal["table", "csv", "json"], typer.Option(help="How to print.")
    ] = "table",
    store: options.StoreOption = None,
) -> None:
    """List the examples that were right without typos, and wrong with them.

    With `--at 0`, it lists the clean texts that a defence rewrites.
    """
    from raybench._analysis.examples import choose_pairs
    from raybench._job import Job
    from raybench._report import formats
    from raybench._report.examples import rows_and_columns, show_examples
    from raybench._study.reading import read_results

    results = read_results(Job.from_yaml(job), store)
    wanted = {"dataset": dataset, "model": model, "protocol": protocol, "defense": defense}
    pairs = choose_pairs(results, {**wanted, "noise": noise, "at": at, "seed": seed})
    if format == "table":
        for pair in pairs:
            show_examples(pair, out, everything=everything)
    else:
        write = formats.as_csv if format == "csv" else formats.as_json
        sys.stdout.write(write(*rows_and_columns(pairs, everything=everything)))
    if warn_about(results):
        raise typer.Exit(1)
