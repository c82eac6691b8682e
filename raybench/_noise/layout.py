"""Keyboard layouts: pictures of the keys, from which each letter's neighbours are computed."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from raybench._errors import InputError, suggest
from raybench._noise.files import read_lines
from raybench._noise.lookup import LookupTable

LAYOUTS = ("qwerty", "qwertz", "azerty", "spanish", "russian", "dvorak", "phone")

# A key takes two columns of the picture, so one space shifts a row by half a key.
KEY_WIDTH = 2
DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"


def load_layout(layout: str | Path, folder: Path) -> LookupTable:
    """Each letter's neighbours, in a built-in layout or in a file relative to `folder`."""
    if layout in LAYOUTS:
        return _built_in(layout)
    path = folder / layout
    if not path.is_file():
        raise InputError(
            f"layout {str(layout)!r} is neither built in nor a file (looked for {path}). "
            + suggest(str(layout).lower(), LAYOUTS)
        )
    return _read(path)


@cache
def _built_in(name: str) -> LookupTable:
    return _read(Path(__file__).with_name("layouts") / f"{name}.txt")


def _read(path: Path) -> LookupTable:
    places = _letter_places(path)
    capitals = _capitals(places)
    neighbours = {}
    for letter, (row, column) in places.items():
        touching = [
            other
            for other, (other_row, other_column) in places.items()
            if other != letter
            and abs(other_row - row) <= 1
            and abs(other_column - column) <= KEY_WIDTH
        ]
        neighbours[letter] = touching
        if letter in capitals:
            neighbours[capitals[letter]] = [capitals[key] for key in touching if key in capitals]
    if not any(neighbours.values()):
        raise InputError(
            f"{path} has no two letters that touch. Write one row of keys a line, with one space "
            "between keys, such as 'q w e r t y'."
        )
    return LookupTable.of({letter: keys for letter, keys in neighbours.items() if keys})


def _letter_places(path: Path) -> dict[str, tuple[int, int]]:
    places: dict[str, tuple[int, int]] = {}
    rows = [(number, line) for number, line in enumerate(read_lines(path), 1) if line.strip()]
    dotted_capital = any("İ" in line for _, line in rows)
    for row, (number, line) in enumerate(rows):
        where = f"{path}, line {number}"
        if "\t" in line.rstrip():
            raise InputError(f"{where}: a tab has no fixed width. Place the keys with spaces.")
        for key in re.finditer(r"\S+", line):
            if len(key[0]) > 1:
                raise InputError(f"{where}: {key[0]!r} is not one key. Put a space between keys.")
            letter = DOTLESS_I if dotted_capital and key[0] == "I" else key[0].lower()[0]
            if letter in places:
                raise InputError(f"{where}: {letter!r} appears twice. Give each letter one key.")
            if letter.isalpha():
                places[letter] = row, key.start()
    return places


def _capitals(letters: Collection[str]) -> dict[str, str]:
    """Each letter's capital. There is none for ß, which becomes SS, or in scripts without case."""
    capitals = {
        letter: letter.upper()
        for letter in letters
        if letter.upper() != letter and letter.upper().lower() == letter
    }
    # Turkish and Azerbaijani have two letters i, and each keeps its dot, or lack of one.
    if DOTLESS_I in letters:
        capitals |= {DOTLESS_I: "I"} | ({"i": "İ"} if "i" in letters else {})
    return capitals
