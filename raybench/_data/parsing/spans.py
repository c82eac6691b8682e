"""Entities as annotation tools export them: spans of characters, turned into tokens and tags."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from raybench._wording import brief

#: Prodigy's, spaCy's and Label Studio's names for the offsets, then doccano's.
_OFFSETS = (("start", "end"), ("start_offset", "end_offset"))
_LABELS = ("label", "labels", "entity", "type")
#: The keys of a piece of a sentence: those that name its entity, and all that it may have.
_ENTITY = ("entity", "slot_name", "alias")
_PIECE = {*_ENTITY, "text", "meta", "userDefined", "entityType", "parameterId"}
#: [day : next friday], as in SLURP and MASSIVE.
SLOT_MARK = re.compile(r"\[\s*+(?P<label>[^\[\]:\s]++)\s*+:\s*+(?P<text>[^\[\]]++)\]")
#: [Oslo](city), [Oslo](city:oslo) or [Oslo]{"entity": "city"}, of which there may be a list.
RASA_MARK = re.compile(
    r"""\[(?P<text>[^\[\]]++)\]
    (?: \( (?P<label>[^():]++) [^()]*+ \)
      | (?P<list>\[)? \{ (?>[^{}]*? "entity" \s*:\s* "(?P<entity>[^"]++)") [^{}]*+ \}
        (?(list) [^\[\]]*+ \] ) )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    label: str | None
    #: The characters, if the file gives them too.
    text: str | None
    #: Where the two offsets are in the item that this was read from.
    keys: tuple[Any, Any]


def as_span(item: Any) -> Span | None:
    """From `[0, 3, "PER"]`, or from an object with offsets."""
    if isinstance(item, list):
        shaped = [type(part) for part in item[:4]] == [int, int, str]
        return Span(item[0], item[1], item[2], None, (0, 1)) if shaped else None
    for start, end in _OFFSETS if isinstance(item, dict) else ():
        if type(item.get(start)) is int and type(item.get(end)) is int:
            label = next((item[key] for key in _LABELS if item.get(key) is not None), None)
            if isinstance(label, list) and len(label) == 1:
                (label,) = label
            name = str(label).strip() if isinstance(label, str | int) else None
            text = item["text"] if isinstance(item.get("text"), str) else None
            return Span(item[start], item[end], name, text, (start, end))
    return None


def unmarked(marked: str, mark: re.Pattern[str]) -> tuple[str, list[list[Any]]]:
    """A text without the marks around its entities, and their spans."""
    spans, removed = [], 0
    for match in mark.finditer(marked):
        start = match.start() - removed
        spans.append([start, start + len(match["text"]), match["label"] or match["entity"]])
        removed += len(match[0]) - len(match["text"])
    return mark.sub(r"\g<text>", marked), spans


def is_in_pieces(value: Any) -> bool:
    """As SNIPS and Dialogflow have a sentence: pieces of text, some of which are an entity."""
    return isinstance(value, list) and bool(value) and all(map(_is_a_piece, value))


def _is_a_piece(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("text"), str) and item.keys() <= _PIECE


def from_pieces(pieces: list[dict[str, str]]) -> tuple[str, list[list[Any]]]:
    """The text that the pieces make, and the spans of its entities."""
    text, spans = "", []
    for piece in pieces:
        if label := next(filter(None, map(piece.get, _ENTITY)), None):
            spans.append([len(text), len(text) + len(piece["text"]), label])
        text += piece["text"]
    return text, spans


def tag_text(text: str, items: Sequence[Any]) -> tuple[list[str], list[str], bool]:
    """The tokens and tags of a text, and whether an entity starts or ends inside a word."""
    spans = _entities(items)
    for span in spans:
        if span.end > len(text) or span.text not in (None, text[span.start : span.end]):
            raise ValueError(
                f"a span puts {brief(span.text or span.label)} at {span.start} to {span.end}, "
                f"where the text has {brief(text[span.start : span.end])}. "
                "Offsets count characters from 0."
            )
    edges = sorted({edge for span in spans for edge in (span.start, span.end)})
    words, places = list(_words(text)), list[tuple[int, int]]()
    for start, end in words:
        places += pairwise(
            [start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end]
        )
    tokens = [text[start:end] for start, end in places]
    return tokens, _tags(places, spans), len(places) > len(words)


def tag_tokens(items: Sequence[Any], entities: Sequence[Any]) -> tuple[list[str], list[str], bool]:
    """The same for tokens that come with their offsets, as Prodigy's do. Those are kept whole."""
    tokens = [token for token in map(as_span, items) if token and token.text is not None]
    if len(tokens) < len(items):
        raise ValueError(
            "there are spans, but the tokens have no `text`, `start` and `end`. Read them from the "
            "text that the offsets count in, as with `columns: {tokens: text}`."
        )
    spans, places = _entities(entities), [(token.start, token.end) for token in tokens]
    edges = {edge for place in places for edge in place}
    inside = any(span.start not in edges or span.end not in edges for span in spans)
    return [token.text or "" for token in tokens], _tags(places, spans), inside


def _entities(items: Sequence[Any]) -> list[Span]:
    spans = {}
    for item in items:
        span = as_span(item)
        if not span or not span.label or not 0 <= span.start < span.end:
            raise ValueError(
                f'a span is {brief(item)}. Write each span as [0, 3, "PER"], or with `start`, '
                "`end` and `label`."
            )
        spans[span.start, span.end, span.label] = span
    return list(spans.values())


def _tags(places: Sequence[tuple[int, int]], spans: Sequence[Span]) -> list[str]:
    tags = ["O"] * len(places)
    for span in spans:
        first = bisect_right(places, span.start, key=lambda place: place[1])
        after = bisect_left(places, span.end, key=lambda place: place[0])
        where = f"a span puts {brief(span.label)} at {span.start} to {span.end}"
        if first >= after:
            raise ValueError(f"{where}, where there is no token. Correct the span or delete it.")
        if set(tags[first:after]) != {"O"}:
            raise ValueError(f"{where}, which overlaps another span. Keep one of them.")
        tags[first:after] = [f"B-{span.label}"] + [f"I-{span.label}"] * (after - first - 1)
    return tags


def _words(text: str) -> Iterator[tuple[int, int]]:
    """Where each token starts and ends: a word, a sign, or a Chinese or Japanese character."""
    start, in_word = None, False
    for at, char in enumerate(text + " "):
        category = unicodedata.category(char)
        if start is not None and (category[0] == "M" or category == "Cf"):
            continue  # An accent or a joiner belongs to what it follows.
        wide = unicodedata.east_asian_width(char) == "W" and not "가" <= char <= "힣"
        continues, in_word = in_word, char.isalnum() and not wide
        if not (continues and in_word):
            if start is not None:
                yield start, at
            start = None if char.isspace() else at
