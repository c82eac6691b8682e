"""Sorting the edits between a typed text and its correction, and gathering them into slips."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from raybench._estimate.alignment import Edit, edits
from raybench._noise.learned.odds import lower
from raybench._noise.learned.places import CAPITAL, DIGIT, SPACE, class_of, space_subject
from raybench._noise.learned.placing import REACH
from raybench._noise.learned.profile import CASE, MOST_EDITS, REPEAT

_OPERATIONS = {"keyboard": "replace", "delete": "delete", "swap": "swap"}
_BESIDE_A_WORD = ("append margin", "append punctuation", "prepend margin", "prepend punctuation")
#: Inserted text that is longer counts as this long.
_LONGEST_INSERTION = 999


@dataclass(frozen=True)
class SortedEdit:
    #: One of the profile's `SORTS`.
    sort: str
    #: The character of the corrected text that it happens to.
    at: int
    written: str = ""
    length: int = 1


def subject(edit: Edit, meant: str) -> str:
    """Whether an edit is one of letters, case, a space or punctuation."""
    return _subject(edit.typed if edit.kind == "insert" else meant[edit.at] + edit.typed)


def _subject(characters: str) -> str:
    classes = set(map(class_of, characters))
    if SPACE in classes:
        return "space"
    if max(classes) > CAPITAL:
        return "punctuation"
    is_one_letter = len(set(map(lower, characters))) == 1
    return "case" if is_one_letter and len(set(characters)) == 2 else "letter"


def slips(typed: str, meant: str) -> list[list[SortedEdit]]:
    """The edits to one word's case are one slip, as are all its other edits."""
    found: list[list[SortedEdit]] = []
    open_slips: dict[bool, list[SortedEdit]] = {}
    for edit in _sorted_edits(typed, meant):
        in_word = _is_in_word(meant[edit.at]) and edit.sort not in _BESIDE_A_WORD
        slip = open_slips.get(edit.sort == CASE) if in_word else None
        if slip and len(slip) < MOST_EDITS and _in_one_word(meant, slip[-1].at, edit.at):
            slip.append(edit)
        else:
            found.append([edit])
            if in_word:
                open_slips[edit.sort == CASE] = found[-1]
    return found


def _in_one_word(text: str, first: int, last: int) -> bool:
    return last - first <= REACH and all(map(_is_in_word, text[first + 1 : last]))


def _is_in_word(character: str) -> bool:
    return bool(character) and class_of(character) <= DIGIT


def _sorted_edits(typed: str, meant: str) -> Iterator[SortedEdit]:
    every = list(edits(typed, meant))
    deleted = {edit.at for edit in every if edit.kind == "delete"}
    for (kind, at), group in groupby(every, lambda edit: (edit.kind, edit.at)):
        if kind == "insert":
            yield from _insertions("".join(edit.typed for edit in group), at, meant)
            continue
        edit = _sorted(next(group), meant)
        # When a whole word is left out, its space goes too. That does not count as joining two
        # words.
        if edit.sort == "delete space" and (beside := {at - 1, at + 1} & deleted):
            edit = replace(edit, sort="delete letter", at=min(beside))
        yield edit


def _sorted(edit: Edit, meant: str) -> SortedEdit:
    about = subject(edit, meant)
    if about == "case":
        return SortedEdit(CASE, edit.at)
    written = edit.typed if edit.kind == "keyboard" else ""
    return SortedEdit(_sort(_OPERATIONS[edit.kind], about, meant, edit.at), edit.at, written)


def _sort(operation: str, about: str, text: str, at: int) -> str:
    if about == "space":
        sides = _is_in_word(text[max(at - 1, 0) : at]), _is_in_word(text[at + 1 : at + 2])
        about = space_subject(operation, class_of(text[at]), *sides)
    return f"{operation} {about}"


def _insertions(text: str, at: int, meant: str) -> Iterator[SortedEdit]:
    text = text[:_LONGEST_INSERTION]
    if " " in text and len(text) > 2 and any(map(str.isalpha, text)) and " " in meant:
        space = meant.rfind(" ", 0, at + 1)
        yield SortedEdit(REPEAT, space if space >= 0 else meant.find(" "), length=len(text))
        return
    # An insertion belongs to the character before it, unless it opens a word or the text.
    opens = not at or (_is_in_word(meant[at : at + 1]) and not _is_in_word(meant[at - 1]))
    operation, at = ("prepend", at) if opens else ("append", at - 1)
    for about, run in groupby(text, _subject):
        written = "".join(run)
        yield SortedEdit(_sort(operation, about, meant, at), at, written, len(written))
