"""Making the annotations beside a text follow its edits: answers, spans and tokens."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from raybench._data.columns import other_role
from raybench._data.parsing.spans import Span, as_span
from raybench._data.parsing.values import verbatim

if TYPE_CHECKING:
    from raybench._noise import Edited

_TEXT, _CONTEXT = other_role("text"), other_role("context")


@dataclass(frozen=True)
class Follower:
    """Follows the edits to one record's text."""

    old: str
    new: str
    edited: "Edited"
    index: int
    #: The record's other cells. If they include a `context`, its answers point into that and stay
    #: as they are. So do its spans if they include a `text`.
    cells: Mapping[str, Any]

    def pieces(self, items: list[Any]) -> list[Any]:
        """The tokens, sentences or pieces that the text was joined from. A number stays one."""
        pieces, start = list[Any](), 0
        for item in items:
            if isinstance(item, dict):
                pieces.append(item | {"text": self._cut(start, start := start + len(item["text"]))})
                continue
            end = start + len(verbatim(item))
            pieces.append(self._cut(start, end) if isinstance(item, str) else item)
            start = end + 1
        return pieces

    def moved(self, value: Any) -> Any:
        """A copy of a cell, in which whatever points into the text has followed it."""
        if (span := as_span(value)) and self._is_in_text(span):
            copy = value.copy()
            for key in span.keys:
                copy[key] = self._places[value[key]]
            return copy if span.text is None else copy | {"text": self._cut(span.start, span.end)}
        if isinstance(value, list):
            return [self.moved(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "answer_start" in value and "text" in value:
            return value | self._answers(value["text"], value["answer_start"])
        return {key: self.moved(item) for key, item in value.items()}

    def _is_in_text(self, span: Span) -> bool:
        if _TEXT in self.cells or not 0 <= span.start <= span.end <= len(self.old):
            return False
        if span.text is None:
            return bool(span.label)
        return span.text == self.old[span.start : span.end]

    def _answers(self, texts: Any, starts: Any) -> dict[str, Any]:
        """The new `text` and `answer_start`: one of each, or as on the Hub a list of each."""
        if isinstance(texts, list) and isinstance(starts, list) and len(texts) == len(starts):
            pairs = [
                {"text": text, "answer_start": start} | self._answers(text, start)
                for text, start in zip(texts, starts, strict=True)
            ]
            return {key: [pair[key] for pair in pairs] for key in ("text", "answer_start")}
        if _CONTEXT in self.cells or not isinstance(texts, str):
            return {}
        start = int(float(starts)) if str(starts).removesuffix(".0").isdecimal() else -1
        if not 0 <= start < len(self.old) or not self.old.startswith(texts, start):
            return {}
        moved = type(starts)(self._places[start])
        return {"text": self._cut(start, start + len(texts)), "answer_start": moved}

    def _cut(self, start: int, end: int) -> str:
        return self.new[self._places[start] : self._places[end]]

    @cached_property
    def _places(self) -> list[int]:
        """For each offset in the old text, that in the new."""
        offsets = np.arange(len(self.old) + 1)
        return list(self.edited.follow(np.array([self.index]), offsets, offsets)[0].tolist())
