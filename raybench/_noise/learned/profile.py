"""The profile: counts of how some text goes wrong, with none of its rare words. It is JSON."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from raybench._errors import InputError
from raybench._noise.files import read_lines

#: Format 1 has no `words`.
FORMATS = (1, 2)
#: `append` and `prepend` insert after a character and before it. `repeat` types words twice.
OPERATIONS = ("replace", "delete", "append", "prepend", "swap")
#: What an edit touches. An edit of a `space` splits or joins words. One of a `margin` adds or drops
#: a space and leaves the words as they are. Digits count as punctuation.
SUBJECTS = ("letter", "space", "margin", "punctuation")
CASE, REPEAT = "replace case", "repeat words"
#: Every sort of edit, such as `delete letter`.
SORTS = (
    *(f"{operation} {subject}" for operation in OPERATIONS for subject in SUBJECTS),
    CASE,
    REPEAT,
)
#: The most edits in one slip.
MOST_EDITS = 16
_EDIT = re.compile(rf"({'|'.join(SORTS)})(?: x([1-9][0-9]{{0,3}}))?")

Counts = dict[str, int]


#: What is counted of a token: how often it occurs, is left out, gets a word before it, becomes
#: another real word that is too rare to list, and gets a slip.
SEEN, DROPS, ADDED, REPLACED, SLIPPED = "seen", "dropped", "added", "replaced", "slipped"


@dataclass(frozen=True)
class WordCounts:
    """A token is a word, a mark or a short phrase, in lower case. Only common ones are listed."""

    tokens: dict[str, Counts]
    #: What each token became.
    written: dict[str, Counts]
    #: The same counts for all the tokens of a length, and for the rarer ones of each class.
    classes: dict[str, Counts]
    #: The words that were added.
    added: Counts
    #: How many words had a capital, and how many of those lost it.
    capitalised: int
    lowered: int
    #: Whether words mostly become other real words, as a speech recogniser's do. If not, a word
    #: that was never seen gets slips.
    writes_real_words: bool
    #: The edits between a word and the real word that replaced it, per 100 of its letters.
    distance: int
    #: The part of the level that is left to slips.
    slip_level: float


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
    #: The errors of whole words. Where it has them, the counts above are of all other edits.
    words: WordCounts | None = None

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self._content, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def _content(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def to_json(self, indent: int | None = 1) -> str:
        content = {"format": 2 if self.words else 1} | self._content
        return json.dumps(content, ensure_ascii=False, indent=indent, sort_keys=True) + "\n"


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
        if content.pop("format") not in FORMATS:
            raise ValueError(f"this version reads formats up to {FORMATS[-1]}")
        words = content.pop("words", None)
        profile = Profile(**content, words=words and WordCounts(**words))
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
    counts: list[Any] = list(profile.clustering)
    if words := profile.words:
        tables += [*words.tokens.values(), *words.written.values(), *words.classes.values()]
        tables.append(words.added)
        counts += [words.capitalised, words.lowered, words.distance]
        texts = chain(words.tokens, words.added, *words.written.values())
        if not all(text.isprintable() and all(text.split(" ")) for text in texts):
            raise ValueError("a word is empty, or has a control character or a stray space")
        if not (0 <= words.slip_level < 1000 and 0 < profile.level < 1000):
            raise ValueError("its level is out of range")
    counts += (count for table in tables for count in table.values())
    if not all(type(count) is int and 0 <= count < 2**31 for count in counts):
        raise ValueError("a count is not a whole number")
    singles: list[Any] = [profile.characters, *profile.written.values(), *written]
    if any(len(key) != 1 for table in singles for key in table):
        raise ValueError("it has a text in place of a character")
    if not 0 < len(profile.clustering) <= 1000 or profile.regularity not in range(101):
        raise ValueError("its clustering or its regularity is out of range")
