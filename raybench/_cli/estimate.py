"""`raybench estimate`: how noisy a user's own text is, and in what way."""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from raybench._errors import InputError

if TYPE_CHECKING:
    from raybench._estimate.estimate import Estimate

EDIT_NAMES = {"keyboard": "replaced", "delete": "left out", "insert": "added", "swap": "swapped"}
SUBJECT_NAMES = {
    "letter": "letters",
    "case": "case",
    "space": "spaces",
    "punctuation": "punctuation or digits",
}
#: A profile from fewer edits than this is mostly what the keyboard suggests.
_FEW_EDITS = 100


def estimate(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table, or a .txt file with one text a line.")
    ],
    column: Annotated[
        str | None, typer.Option(help="The texts' column, by name or position. Default: text.")
    ] = None,
    corrected: Annotated[
        str | None,
        typer.Option(help="The corrected texts: a column, or a file like FILE, line for line."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="With --corrected: write a profile for `kind: learned`.")
    ] = None,
    clean: Annotated[
        Path | None, typer.Option(help="Clean text from the same domain, for its vocabulary.")
    ] = None,
    clean_column: Annotated[
        str | None, typer.Option(help="The column of --clean. Default: the same as --column.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(help="A code such as de. By default, the commonest words tell.")
    ] = None,
    format: Annotated[Literal["text", "json"], typer.Option(help="How to print.")] = "text",
    encoding: Annotated[
        str | None, typer.Option(help="The files' encoding. Default: utf-8.")
    ] = None,
) -> None:
    """Estimate the level of typos in your own text, and learn them from corrections."""
    from raybench._estimate.advice import advise
    from raybench._estimate.corrections import from_corrections
    from raybench._estimate.unknown_words import from_unknown_words
    from raybench._noise import check_language

    if corrected is not None and clean is not None:
        raise InputError("--corrected gives the exact level and needs no vocabulary. Drop --clean.")
    if clean_column and not clean:
        raise InputError("--clean-column names a column of --clean. Give that file.")
    language = language and check_language(language)
    texts, *corrections = _texts(file, column, corrected, encoding)
    if save and not corrections:
        raise InputError("--save learns from corrections. Give --corrected.")
    vocabulary = _vocabulary(clean, file, clean_column, column, encoding) if clean else {}
    try:
        if corrections:
            result = from_corrections(texts, *corrections)
        else:
            result = from_unknown_words(texts, vocabulary, language)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if save:
        _save_profile(save, texts, corrections[0], result.level)
    advice = advise(result, str(save) if save else None)
    for note in result.notes:
        typer.echo(note, err=True)
    if format == "json":
        unknown = dict.fromkeys(["level", "low", "high"] if result.cannot_know else [])
        found = asdict(result) | unknown | {"noise": advice.noise, "advice": advice.reason}
        typer.echo(json.dumps(found, indent=2))
    else:
        ending = ["", *filter(None, [advice.reason]), "For a job file:", advice.noise]
        typer.echo("\n".join([*_describe(result), *ending]))


def _texts(
    file: Path, column: str | None, corrected: str | None, encoding: str | None
) -> list[list[str]]:
    """The texts as typed, and their corrections if there are any."""
    from raybench._data import read_marked

    if corrected is None and column is None and (marked := read_marked(file, encoding)):
        return marked
    # A column's name may happen to be a file's too, but only a table has columns.
    is_a_file = (
        corrected and Path(corrected).is_file() and (Path(corrected).suffix or not file.suffix)
    )
    if corrected is None or not is_a_file:
        return _read(file, [column] if corrected is None else [column, corrected], encoding)
    (typed,), (meant,) = (_read(path, [column], encoding) for path in (file, Path(corrected)))
    if len(typed) != len(meant):
        raise InputError(
            f"{file} has {len(typed):,} texts and {corrected} has {len(meant):,}. "
            "Give each text's correction on the same line of the second file."
        )
    return [typed, meant]


def _read(file: Path, columns: list[str | None], encoding: str | None) -> list[list[str]]:
    from raybench._data import read_texts

    found = read_texts(file, columns, encoding)
    if not any(map(str.strip, found[0])):
        raise InputError(f"{file}: there is no text in it. Check the file and --column.")
    # Editors differ on whether é is one character or two, and that is no typo.
    return [[unicodedata.normalize("NFC", text) for text in texts] for texts in found]


def _vocabulary(
    clean: Path, file: Path, own_column: str | None, column: str | None, encoding: str | None
) -> dict[str, int]:
    import pyarrow as pa

    from raybench._data import extension
    from raybench._noise import count_words

    (texts,) = _read(
        clean, [own_column or (None if extension(clean) == ".txt" else column)], encoding
    )
    if clean.samefile(file) and own_column in (None, column or "text"):
        raise InputError(
            f"--clean is {file} itself, so its typos would count as known words. Give other text."
        )
    return count_words([pa.array(texts, pa.large_string())])


def _save_profile(path: Path, typed: list[str], meant: list[str], level: float) -> None:
    from raybench._estimate.learning import learn
    from raybench._noise.learned.profile import read_profile

    if not level:
        raise InputError("the texts equal their corrections, so there are no typos to learn.")
    try:
        if path.exists():
            read_profile(path)
        path.write_text(learn(typed, meant).to_json(), encoding="utf-8")
    except InputError:
        raise InputError(f"{path} exists and is no profile. Give --save another name.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    typer.echo(f"Saved the profile as {path}.", err=True)
    if (edits := round(level * sum(map(len, meant)) / 100)) < _FEW_EDITS:
        typer.echo(f"It rests on only {edits} edits. Correct more texts, ideally 300.", err=True)


def _describe(result: "Estimate") -> Iterator[str]:
    span = f"{result.low:.1f} to {result.high:.1f}"
    texts = "one text" if result.texts == 1 else f"{result.texts:,} texts"
    if result.cannot_know:
        yield f"The level of {texts} cannot be known without corrections."
        yield result.cannot_know
        return
    yield f"Level {result.level:.1f} (edits per 100 characters) in {texts}."
    if result.mix is None or result.subjects is None:
        other = "" if result.language == "en" else f", with --language {result.language}"
        yield f"Estimated from unknown words{other}. Plausible range: {span}."
        yield f"Words spoiled: about {result.words_spoiled:.1%}."
        yield (
            "This cannot see slips of case, spaces or punctuation, missing words, or typos that "
            "make another word. They can be two thirds of people's edits, so the level and the "
            "range allow for them. In transcripts and scans they are most of the errors, and only "
            "--corrected shows the level."
        )
    else:
        yield f"Exact for these texts. 95% interval for others like them: {span}."
        if result.level:
            words = min(result.level_of_words or 0, result.level)
            rest = result.level - words
            yield f"Of that level, {words:.1f} is in the words."
            yield f"Case, punctuation and spacing make the other {rest:.1f}."
            yield f"Words spoiled: {result.words_spoiled:.1%}."
            yield f"Texts with no typo: {result.texts_untouched:.0%}."
            yield f"Edits: {_shares(result.mix, EDIT_NAMES)}."
            yield f"They are of: {_shares(result.subjects, SUBJECT_NAMES)}."
    if result.suspects:
        yield from ("", "Commonest suspects:")
    for suspect in result.suspects:
        # Quoted, so that spaces show and control characters never reach the terminal.
        meant = "" if suspect.meant is None else f" -> {suspect.meant[:40]!r}"
        yield f"{suspect.count:7,}  {suspect.typed[:40]!r}{meant}"


def _shares(shares: Mapping[str, float], names: Mapping[str, str]) -> str:
    return ", ".join(f"{shares[key]:.0%} {name}" for key, name in names.items())
