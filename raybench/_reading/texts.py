"""Answers that are text: a short one, a span of a context, or a summary."""

import unicodedata

import regex

from raybench._reading import prose
from raybench._reading.reader import CUT_SHORT, Reader, Reading

#: What a prompt tells the model to say where the context has no answer.
NO_ANSWER = "unanswerable"
_TOKEN = regex.compile(r"\d*\.\d+|\d+|[\p{L}\p{M}]+|\S")
#: These change how an answer looks, and never what it says.
_REWRITES = [
    (r"\\(?:left|right|[!,; ])", " "),
    (r"\\[dt]frac", r"\\frac"),
    (r"\\(?:text|mathrm)\{([^{}]*)\}", r"\1"),
    (r"[‘’]", "'"),
    (r"[“”]", '"'),
    (r"[−–]", "-"),
    (r"\A(?:the|an?) (?=\p{L}{2})", ""),
]


def plain(text: str) -> str:
    """Without letter case, what is wrapped around it, and an article before it. Signs all stay."""
    text = unicodedata.normalize("NFC", prose.unwrapped(text)).casefold()
    for pattern, replacement in _REWRITES:
        text = regex.sub(pattern, replacement, text)
    return text


def is_same_text(first: str, second: str) -> bool:
    """Spaces count only between two words or two numbers."""
    return bool(_TOKEN.findall(plain(first)) == _TOKEN.findall(plain(second)))


class TextReader(Reader):
    """A short answer. The gold shows whether it may run over several lines or sentences."""

    def __init__(self, gold: str) -> None:
        self._gold = gold

    def whole(self, text: str) -> str | None:
        """A gold answer may itself look like a refusal or an announcement."""
        return text if is_same_text(text, self._gold) else None

    def opening(self, text: str) -> str | None:
        if len(prose.lines(self._gold)) == 1:
            is_one_sentence = len(prose.sentences(self._gold)) == 1
            text = (prose.sentences if is_one_sentence else prose.lines)(text)[0]
        return prose.unwrapped(text) or None

    def anywhere(self, text: str) -> str | None:
        set_apart = prose.fenced(text) or prose.bold(text)
        if len(set_apart) == 1 and not set_apart[0].endswith(":"):
            return set_apart[0].strip()
        is_introduced = prose.lines(text)[0].endswith(":") and "\n" in text
        return self.opening(text.partition("\n")[2] if is_introduced else text)


class SpanReader(Reader):
    """A few words of a context, or "" where the model says that it has no answer."""

    def __init__(self, context: str) -> None:
        self._context = context

    def whole(self, text: str) -> str | None:
        if plain(text) == NO_ANSWER:
            return ""
        return text if text and text in self._context else None

    def opening(self, text: str) -> str | None:
        line = prose.lines(text)[0].replace("**", "")
        says_none = regex.search(rf"(?i)(?<!not )\b{NO_ANSWER}\b", line)
        return "" if says_none else prose.unwrapped(line) or None

    def anywhere(self, text: str) -> str | None:
        return self.opening(text)

    def unfinished(self, text: str) -> Reading:
        first, *more = prose.lines(text)
        answer = self.opening(prose.without_announcement(first)) if more else None
        return super().unfinished(text) if answer is None else Reading(answer)


class WholeTextReader(Reader):
    """All of a reply but its thinking, as for a summary."""

    def whole(self, text: str) -> str | None:
        return None if prose.is_refusal(text) else text or None

    opening = anywhere = whole

    def unfinished(self, text: str) -> Reading:
        """ROUGE is taken of what there is, as for any summary that meets its limit."""
        return Reading(text or None, CUT_SHORT)
