"""`raybench probe`: how many misspelt words each layer of some models recovers."""

from pathlib import Path
from typing import Annotated

import typer

from raybench._cli import options
from raybench._cli.output import check_figure_path, extension, write_file
from raybench._cli.results import OutputFormat, print_view


def probe(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Clean texts. A large file is sampled.")
    ],
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL...", help="Transformers: Hub ids or folders.")
    ],
    level: Annotated[float, typer.Option(help="Typos per 100 characters.")] = 10,
    kind: options.KindOption = "keyboard",
    layout: options.LayoutOption = "qwerty",
    profile: options.ProfileOption = None,
    column: options.ColumnOption = None,
    encoding: Annotated[str | None, typer.Option(help="Of the file, if not UTF-8.")] = None,
    format: Annotated[OutputFormat, typer.Option(help="How to print.")] = "table",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PLOT", help="A chart: .pdf, .svg or .png."),
    ] = None,
) -> None:
    """Show how many misspelt words each layer of a model recovers."""
    from raybench._activity import showing_activity
    from raybench._noise import check_level, load_noise

    if output:
        check_figure_path(output)
    level, noise = check_level(level), load_noise(kind, layout, profile=profile)
    # Only now, so that a bad option is refused at once.
    from raybench._probe.probing import probe_models
    from raybench._report.probe import probe_image, probe_view

    with showing_activity("Reading the texts"):
        found = probe_models(file, models, noise, level, column, encoding)
    print_view(probe_view(found), format)
    if output:
        write_file(output, probe_image(found, extension(output)))
