"""The choice that a reply names, by its letter or else by its text."""

from collections.abc import Sequence
from string import ascii_uppercase

import regex

from raybench._reading import prose
from raybench._reading.labels import LabelReader
from raybench._reading.reader import Reader, Reading, first_of, only

_OPEN, _CLOSE = r"(?:[*_$(\[{\"'`]|\\\(|\\text(?:bf)?\{){0,6}", r"(?:[*_$)\]}\"'`]|\\\)){0,6}"
_NAMED = r"(?i:(?:option|choice|letter) )"
_ALONE = regex.compile(rf"{_OPEN}{_NAMED}?{_OPEN}([A-Za-z]){_CLOSE}[.:]?{_CLOSE}")
#: "A cat" and "I think" do not begin with a letter, but "B because" and "**A** cat" do.
_OPENING = regex.compile(
    rf"""(?x) {_OPEN} (?:(?i:option|choice|letter)\ )? {_OPEN} ([A-Z])
    (?: [*$)\]}}"'`]+ | \\\) | [.:,](?![\w]) | $ | \n | \ [-–—(] | \ (?:is|because|since)\b )"""
)
_NOT_CHOSEN = regex.compile(
    rf"[\s*).,]*(?:(?:or\b|and\b|/|(?<=,) ?)\s*{_OPEN}[A-Z]\b|(?:is )?(?:wrong|incorrect|not)\b)"
)
#: The ways to name a letter inside a sentence, the plainest first.
_DRESSED = [
    regex.compile(r"\*\*\(?([A-Z])(?:\)?\*\*|[.):] )"),
    regex.compile(rf"(?|[(\[$]([A-Z])[)\]$]|{_NAMED}([A-Z])\b|(?<!\S)([A-Z])\) )"),
    regex.compile(r"\b(?i:is|be|with|pick|choose|select|say|so|therefore)[,:]? ([A-Z])(?:[.,]|$)"),
]
_LISTED = regex.compile(r"(?m)^\W*([A-Z])[.):]")


class ChoiceReader(Reader):
    """Its answers are indexes of the choices."""

    names = prose.ANY_NAME

    def __init__(self, choices: Sequence[str]) -> None:
        self._index = {letter: at for at, letter in enumerate(ascii_uppercase[: len(choices)])}
        self._by_text = choices_by_text(choices)

    def whole(self, text: str) -> int | None:
        if (found := _ALONE.fullmatch(text)) and found[1].upper() in self._index:
            return self._index[found[1].upper()]
        if found := _OPENING.match(text):
            named = self._by_text.whole(text[found.end() :].strip("*.): "))
            if named is not None and named == self._index.get(found[1]):
                return self._index[found[1]]
        return self._by_text.whole(text)

    def opening(self, text: str) -> int | None:
        return first_of(self._opening_letter(text), self._by_text.opening(text))

    def anywhere(self, text: str) -> int | None:
        """A letter always wins over a choice whose text is only mentioned."""
        last = prose.lines(text)[-1]
        if _ALONE.fullmatch(last):
            return self.whole(last)
        if (letter := self._opening_letter(text)) is not None:
            return letter
        for pattern in _DRESSED:
            letters = {
                self._index.get(found[1])
                for found in pattern.finditer(text)
                if not _NOT_CHOSEN.match(text, found.end())
                if not text[: found.start()].rstrip().endswith((" not", " or"))
            }
            if letters - {None}:
                return only(letters - {None})
        return self._by_text.anywhere(text)

    def unfinished(self, text: str) -> Reading:
        """A letter that opens a reply is whole, whatever the model went on to say."""
        stated = prose.without_announcement(text)
        letter = self.whole(stated) if _ALONE.fullmatch(stated) else self._opening_letter(stated)
        return super().unfinished(text) if letter is None else Reading(letter)

    def _opening_letter(self, text: str) -> int | None:
        found = _OPENING.match(text)
        if not found or _NOT_CHOSEN.match(text, found.end()):
            return None
        # A reply may go through the choices, a line for each.
        listed = _LISTED.findall(text.partition("\n\n")[0])
        return None if len(set(listed)) > 1 else self._index.get(found[1])


def choices_by_text(choices: Sequence[str]) -> LabelReader:
    return LabelReader({choice: at for at, choice in reversed([*enumerate(choices)])})
