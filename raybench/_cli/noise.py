"""`raybench noise`: copy a file, with typos in one column."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from raybench._cli import options
from raybench._console import say, warn
from raybench._errors import InputError

if TYPE_CHECKING:
    from raybench._data import Format
    from raybench._noise import Edited

#: A warning is due below this share of the letters on the layout, or of the typos asked for.
_FEW_LETTERS, _FEW_TYPOS = 0.5, 0.95


def noise(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="Any file that a job reads, or .txt with one text a line."
        ),
    ],
    level: Annotated[float, typer.Option(help="Typos per 100 characters, from 0 to 100.")],
    kind: options.KindOption = "keyboard",
    layout: options.LayoutOption = "qwerty",
    profile: options.ProfileOption = None,
    per: Annotated[
        str, typer.Option(help="What the level counts: characters or letters.")
    ] = "characters",
    seed: Annotated[int, typer.Option(help="The same seed gives the same typos.")] = 0,
    keep: Annotated[
        list[str] | None,
        typer.Option(help="A regular expression whose matches get no typos. May be repeated."),
    ] = None,
    column: options.ColumnOption = None,
    encoding: Annotated[
        str | None, typer.Option(help="Of the file and its copy, if not UTF-8.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="Of the file, as in a job: a name or a mapping.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file to write, instead of standard output."),
    ] = None,
) -> None:
    """Copy a file with typos in one column, keeping the rest. Tags and answers follow."""
    import numpy as np
    import pyarrow as pa

    from raybench._noise import check_level, load_noise

    level, loaded = check_level(level), load_noise(kind, layout, per, keep=keep, profile=profile)
    # Only now, so that a bad option is refused at once.
    from raybench._data import rewrite_texts

    warnings = []

    def add_typos(texts: list[str], are_tokens: bool, are_annotated: bool) -> "Edited":
        typist = loaded.keeping_words() if are_annotated else loaded
        if are_tokens and (typist := loaded.within_words()) != loaded:
            say("The file's tokens stay as they are divided, so no typo splits or joins words.")
        # As `add_noise` does, which returns no count of the typos that it made.
        clean, rows = pa.array(texts, pa.string()), np.arange(len(texts))
        edited = typist.apply(clean, level, seed=seed, split="", field="", rows=rows)
        if level and (warning := _shortfall(edited, typist.coverage(clean), layout)):
            warnings.append(warning)
        return edited

    stated = _format(format) if format else None
    for note in rewrite_texts(file, column, add_typos, output, encoding, stated):
        say(note)
    for warning in warnings:
        warn(warning)


def _format(written: str) -> "Format":
    import yaml
    from pydantic import ValidationError

    from raybench._job import FormatSpec
    from raybench._schema import explain

    try:
        return FormatSpec.model_validate(yaml.safe_load(written)).load()
    except yaml.YAMLError:
        raise InputError("--format: write a name, or a mapping such as {quoted: false}.") from None
    except ValidationError as error:
        raise InputError(f"--format: {explain(error)}") from None


def _shortfall(edited: "Edited", coverage: float, layout: str) -> str | None:
    """Why the texts are not as noisy as the level says, if they are not."""
    made, asked = int(edited.edits.sum()), int(edited.asked.sum())
    if coverage < _FEW_LETTERS:
        return (
            f"only {coverage:.0%} of the text's letters are on the layout {layout!r}, and no "
            "others change. Choose another with --layout."
        )
    if made < _FEW_TYPOS * asked:
        return (
            f"the text has room for only {made:,} of the {asked:,} typos that this level asks "
            "for. Lower --level, or choose another --kind."
        )
    return None
