"""A free answer and its gold. The gold's form says how the reply is read and compared."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_uppercase

from raybench._reading import prose
from raybench._reading.choices import ChoiceReader
from raybench._reading.json_values import JsonReader, json_value
from raybench._reading.labels import LabelReader
from raybench._reading.numbers import NumberReader, number
from raybench._reading.reader import UNREADABLE, Reader, Reading
from raybench._reading.texts import TextReader, WholeTextReader, is_same_text, plain
from raybench._reading.thinking import without_thinking

_LETTER = re.compile(r"\(([A-Z])\)|([A-Z])")
_VERDICTS = [("yes", "no"), ("true", "false"), ("valid", "invalid")]


def _verdict_reader(gold: str, question: str) -> Reader | None:
    words = next((words for words in _VERDICTS if plain(gold) in words), None)
    return LabelReader({word: word for word in words}) if words else None


#: Each takes a gold answer and its question, and gives a reader if the gold has its form. The
#: first that does is used, and any other gold is read as text.
READERS: list[Callable[[str, str], Reader | None]] = [
    lambda gold, question: JsonReader() if json_value(gold) is not None else None,
    lambda gold, question: NumberReader(question) if number(gold) else None,
    lambda gold, question: ChoiceReader(ascii_uppercase) if _LETTER.fullmatch(gold) else None,
    _verdict_reader,
]


def extract(pattern: str, text: str) -> str | None:
    """The last match, or its first group that matched."""
    if not (matches := list(re.finditer(pattern, text))):
        return None
    return next(filter(None, matches[-1].groups()), matches[-1][0]).strip()


@dataclass(frozen=True)
class Gold:
    """One answer that is accepted."""

    text: str
    decimal_comma: bool = False

    @classmethod
    def of(cls, written: str, pattern: str | None, decimal_comma: bool) -> "Gold":
        """A worked solution stands for its result."""
        if pattern:
            return cls(extract(pattern, written) or "", decimal_comma)
        result = None if json_value(written) else prose.marked(written)
        return cls((result or written).strip(), decimal_comma)

    def read(self, reply: str, fault: str | None, question: str, pattern: str | None) -> Reading:
        """`pattern` is the data set's own way to find an answer."""
        if pattern:
            return _by_pattern(pattern, reply, fault)
        if not fault and (text := without_thinking(reply)) == self.text:
            return Reading(text)
        reading = self._reader(question).read(reply, fault)
        if _LETTER.fullmatch(self.text) and isinstance(reading.answer, int):
            return Reading(ascii_uppercase[reading.answer])
        # The gold 1,2 may be no number but a list, which a reply writes as 1, 2.
        if "," in self.text and number(self.text):
            as_text = TextReader(self.text).read(reply, fault)
            if as_text.answer and not number(as_text.answer) and self.accepts(as_text.answer):
                return as_text
        return reading

    def accepts(self, answer: str) -> bool:
        if (value := json_value(self.text)) is not None:
            return bool(json_value(answer) == value)
        wanted = number(self.text, decimal_comma=self.decimal_comma)
        if wanted and (given := number(answer, decimal_comma=self.decimal_comma)):
            return wanted.is_same(given)
        if letter := _LETTER.fullmatch(self.text):
            return answer.upper() in (self.text, letter[1] or f"({letter[2]})")
        return bool(answer) and is_same_text(answer, self.text)

    def f1(self, answer: str) -> float:
        """The overlap of their words. A number or a JSON value is either right or wrong."""
        if (is_right := self.accepts(answer)) or not isinstance(self._reader(), TextReader):
            return float(is_right)
        given, wanted = (Counter(_words(text)) for text in (answer, self.text))
        return 2 * (given & wanted).total() / (given.total() + wanted.total() or 1)

    def _reader(self, question: str = "") -> Reader:
        readers = (reader_for(self.text, question) for reader_for in READERS)
        return next(filter(None, readers), TextReader(self.text))


def _by_pattern(pattern: str, reply: str, fault: str | None) -> Reading:
    """The pattern may look for the very words that announce the answer, so it gets them all."""
    whole = WholeTextReader().read(reply, fault)
    answer = None if whole.fault else extract(pattern, whole.answer)
    return Reading(answer, whole.fault or (None if answer else UNREADABLE))


def _words(text: str) -> list[str]:
    return [re.sub(r"(?<=\w)[,;:.]\Z", "", word) for word in plain(text).split()]
