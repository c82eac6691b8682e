"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="The job file.", show_default=False)]
StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="PATH_OR_URI",
        help="Where results are kept. By default RAYBENCH_STORE, or else ./raybench-store.",
        show_default=False,
    ),
]

# A selector can be left out where the job has only one value for it.
DatasetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The data set.")]
ModelOption = Annotated[str | None, typer.Option(metavar="NAME", help="The model.")]
ProtocolOption = Annotated[str | None, typer.Option(metavar="NAME", help="How it was trained.")]
DefenseOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the job's defences.")
]
NoiseOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The noise, as results name it.")
]
SeedOption = Annotated[int | None, typer.Option(metavar="S", help="The seed.")]

# For the commands that add typos to one column of a file.
KindOption = Annotated[
    str, typer.Option(help="people, chat, speech, scan, learned, keyboard, typing and so on.")
]
LayoutOption = Annotated[str, typer.Option(help="A keyboard's name, or a layout file.")]
ProfileOption = Annotated[
    Path | None, typer.Option(help="For --kind learned: what `estimate --save` wrote.")
]
ColumnOption = Annotated[
    str | None,
    typer.Option(help="A name (default: text), or a position from 0 if there is no header."),
]
