"""Labels: the data's name for one that a system gives, and the one that a reply names."""

from collections.abc import Iterable, Mapping
from typing import Any

import regex

from raybench._reading import prose
from raybench._reading.reader import Reader, Reading, first_of, only

#: `toxic` is not named by "non-toxic", `1` by "-1" or "1.5", or `C` by "C#".
_BEFORE = r"(?<![\p{Latin}\p{Greek}\p{Cyrillic}\d+#-]|\d[.,])"
_AFTER = r"(?![\p{Latin}\p{Greek}\p{Cyrillic}\d+#-]|[.,]\d|'\w)"
_NEGATED = regex.compile(
    r"(?:\b(?:not|no|non|never|neither|nor|rather than|instead of)|n't)"
    r"(?: (?:an?|the|be|about|really|very|entirely|exactly))* [\"'*]*\Z"
)
#: What follows a label that is given as the answer, and is not just a sentence's first word.
_CLOSED = regex.compile(r"""[*"'`\])]*(?:\Z|[.,:;!\n。，！]| [-–—(]| (?:because|since|as)\b)""")
_ANOTHER = regex.compile(r"""[\s*"'`,/-]*(?:(?:or|and) )?["'*]*""")
_BRACKETED = regex.compile(r"\((.+)\)|\[(.+)\]")
#: Words this short, such as "no", occur in any sentence.
_SHORT = 3


class LabelNames:
    """Gives a system's label the data's spelling: by the job's `labels`, or in any letter case."""

    def __init__(self, labels: Iterable[str], mapping: Mapping[str, str] | None = None) -> None:
        self._spelling = {label.casefold(): label for label in labels}
        self._renamed = {own.strip().casefold(): name for own, name in (mapping or {}).items()}

    def __call__(self, name: str) -> str:
        """A name that is no label of the data stays as it is."""
        name = self._renamed.get(name.strip().casefold(), name.strip())
        return self._spelling.get(name.casefold(), name)

    def __contains__(self, name: str) -> bool:
        return self(name).casefold() in self._spelling


class LabelReader(Reader):
    names = prose.ANY_NAME

    def __init__(self, answers: Mapping[str, object]) -> None:
        """`answers` has the answer that each word or phrase stands for."""
        self._as_written = answers
        self._answers = {_plain(word): answer for word, answer in reversed([*answers.items()])}
        # The longest first, so that "card not working" is not taken for "card".
        words = sorted(self._answers, key=len, reverse=True)
        self._word = regex.compile(f"{_BEFORE}(?:{'|'.join(map(regex.escape, words))}){_AFTER}")

    def whole(self, text: str) -> Any:
        bare = _BRACKETED.sub(r"\1\2", prose.unwrapped(text))
        return first_of(
            self._as_written.get(text), *map(self._answers.get, map(_plain, (text, bare)))
        )

    def opening(self, text: str) -> Any:
        plain = _plain(text).lstrip("*\"'`([- ")
        if not (found := self._word.match(plain)) or not _CLOSED.match(plain, found.end()):
            return None
        following = self._word.match(plain, _ANOTHER.match(plain, found.end()).end())
        is_a_list = following and self._answers[following[0]] != self._answers[found[0]]
        return None if is_a_list else self._answers[found[0]]

    def anywhere(self, text: str) -> Any:
        in_bold = {self.whole(bold) for bold in prose.bold(text)} - {None}
        return first_of(self.opening(text), only(in_bold), only(self.mentioned(text)))

    def mentioned(self, text: str) -> set[object]:
        plain = _plain(text)
        return {
            self._answers[found[0]]
            for found in self._word.finditer(plain)
            if not _NEGATED.search(plain[max(found.start() - 40, 0) : found.start()])
            if len(found[0]) > _SHORT or _CLOSED.match(plain, found.end())
        }

    def unfinished(self, text: str) -> Reading:
        """A limit of a few tokens leaves only the label, which counts unless it begins another."""
        start = _plain(text)
        begun = [word for word in self._answers if word.startswith(start)]
        if len(begun) == 1 and (answer := self.whole(text)) is not None:
            return Reading(answer)
        return super().unfinished(text)


def _plain(text: str) -> str:
    """A label such as `card_arrival?` may be written `Card arrival` or `card-arrival`."""
    text = regex.sub(r"\\?_|(?<=\p{L})-(?=\p{L})|[^\S\n]+", " ", text.replace("’", "'").casefold())
    return str(regex.sub(r"(?<=\w)[.?!]\Z", "", text.strip()))
