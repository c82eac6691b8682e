"""The profile: counts of how some people slip, with none of their words. It is saved as JSON."""

import hashlib
import json
import re
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from raybench._errors import InputError
from raybench._noise.files import read_lines

FORMAT = 1
#: `append` and `prepend` insert after a character and before it. `repeat` types words twice.
OPERATIONS = ("replace", "delete", "append", "prepend", "swap")
#: What an edit touches. An edit of a `space` splits or joins words. One of a `margin` adds or drops
#: a space and leaves the words as they are. Digits count as punctuation.
SUBJECTS = ("letter", "space", "margin", "punctuation")
CASE, REPEAT = "replace case", "repeat words"
#: Every sort of edit, such as `delete letter`.
SORTS = (*(f"{one} {subject}" for one in OPERATIONS for subject in SUBJECTS), CASE, REPEAT)
#: The most edits in one slip.
MOST_EDITS = 16
_EDIT = re.compile(rf"({'|'.join(SORTS)})(?: x([1-9][0-9]{{0,3}}))?")

Counts = dict[str, int]


@dataclass(frozen=True)
class Profile:
    #: Of the pairs that it was learned from.
    texts: int
    level: float
    #: Texts fall into groups of equal size, from careful to careless. This is each group's relative
    #: rate of typos.
    clustering: list[int]
    #: From 0 to 100. At 0, slips fall independently. Above that they are spread more evenly than
    #: chance would spread them, as where every text lacks its full stop.
    regularity: int
    #: Each slip is the edits to one word, as `slip_name` writes them.
    slips: Counts
    #: How often each place, and each character in lower case, occurs in the corrected texts.
    places: Counts
    characters: Counts
    #: By sort of edit: how often it happened at each place, and to each character.
    edited_places: dict[str, Counts]
    edited_characters: dict[str, Counts]
    #: By sort of edit and by character: what was written for it, or beside it.
    written: dict[str, dict[str, Counts]]

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self._content, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def _content(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_json(self) -> str:
        content = {"format": FORMAT} | self._content
        return json.dumps(content, ensure_ascii=False, indent=1, sort_keys=True) + "\n"


def slip_name(edits: list[tuple[str, int]]) -> str:
    """From each edit's sort and length, such as `append letter x2, delete letter`."""
    return ", ".join(sorted(sort if length == 1 else f"{sort} x{length}" for sort, length in edits))


def slip_edits(name: str) -> list[tuple[str, int]]:
    matches = list(map(_EDIT.fullmatch, name.split(", ")))
    if len(matches) > MOST_EDITS or not all(matches):
        raise ValueError(f"{name!r:.60} is no slip")
    return [(match[1], int(match[2] or 1)) for match in matches if match]


def read_profile(path: Path) -> Profile:
    text = "\n".join(read_lines(path))
    try:
        content = json.loads(text)
        if content.pop("format") != FORMAT:
            raise ValueError(f"this version reads format {FORMAT}")
        profile = Profile(**content)
        _check(profile)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a profile of typos ({error}). "
            "Make one with `raybench estimate FILE --corrected COLUMN --save PROFILE.json`."
        ) from None
    return profile


def _check(profile: Profile) -> None:
    list(map(slip_edits, profile.slips))
    written = [counts for table in profile.written.values() for counts in table.values()]
    edited = [*profile.edited_places.values(), *profile.edited_characters.values()]
    tables = [profile.slips, profile.places, profile.characters, *edited, *written]
    counts: list[Any] = [*profile.clustering, *(n for table in tables for n in table.values())]
    if not all(type(count) is int and 0 <= count < 2**31 for count in counts):
        raise ValueError("a count is not a whole number")
    singles: list[Any] = [profile.characters, *profile.written.values(), *written]
    if any(len(key) != 1 for table in singles for key in table):
        raise ValueError("it has a text in place of a character")
    if not 0 < len(profile.clustering) <= 1000 or profile.regularity not in range(101):
        raise ValueError("its clustering or its regularity is out of range")
