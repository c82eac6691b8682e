"""For each kind of answer: the JSON values that give one, and the reader that finds it in prose."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import add
from typing import Any, NamedTuple

from raybench._data import Tags, values
from raybench._reading.choices import ChoiceReader
from raybench._reading.labels import LabelNames, LabelReader
from raybench._reading.reader import Reader
from raybench._reading.texts import SpanReader, WholeTextReader
from raybench._tasks import DEPTH, NO_CHOICE, Example
from raybench._tasks.roles import Kind

#: A `prediction`, and its `confidence` where the system gave probabilities.
Answer = dict[str, Any]
#: As Rasa and as transformers name a label and its probability.
_SCORED = (("name", "confidence"), ("label", "score"))


class Labels:
    """Spells a system's labels as the data does."""

    def __init__(self, classes: Sequence[str], mapping: Mapping[str, str]) -> None:
        # An entity's type is spelt once for its B- and I- tags.
        names = [*classes, *(f"I-{tag[2:]}" for tag in classes if tag.startswith("B-"))]
        self.known, self._names, self._mapping = set(names), LabelNames(names, mapping), mapping
        # Each answer may name every label, with its probability.
        self._spelt = lru_cache(maxsize=None, typed=True)(self._spell)

    def __call__(self, value: Any) -> str:
        return self.each([value])[0]

    def each(self, given: Iterable[Any]) -> list[str]:
        try:
            return list(map(self._spelt, given))
        except TypeError:  # A list or a dict cannot be hashed.
            raise ValueError from None

    @cached_property
    def reader(self) -> LabelReader:
        unnamed = sorted(self.known - set(map(self._names, self._mapping)))
        return LabelReader({word: self._names(word) for word in (*self._mapping, *unnamed)})

    @cached_property
    def most_words(self) -> int:
        return max((len(label.split()) for label in self.known), default=0)

    def _spell(self, value: Any) -> str:
        if not isinstance(value, str | int | float):
            raise ValueError
        name = values.label(value)
        if name in ("true", "false") and name not in self._names:
            digit = str(int(name == "true"))
            name = digit if type(value) is bool or digit in self._names else name
        return self._names(name)


def _number(value: Any) -> float:
    if not isinstance(value, (int, float)) or not math.isfinite(value):
        raise ValueError
    return float(value)


class _Scores(NamedTuple):
    labels: Collection[Any]
    numbers: Collection[Any]


def _scores(value: Any) -> _Scores | None:
    """The system's labels with their scores. None for a value that has no scores."""
    items = value if isinstance(value, list) else [value]
    for name, score in _SCORED if items else ():
        if all(isinstance(item, dict) and name in item and score in item for item in items):
            named = [item for item in items if item[name] is not None]
            if not any(isinstance(item[name], float) for item in named):
                return _Scores([item[name] for item in named], [item[score] for item in named])
    return _Scores(value.keys(), value.values()) if isinstance(value, dict) else None


def _merged(
    scores: _Scores, labels: Labels, combine: Callable[[float, float], float]
) -> dict[str, float]:
    """`labels` may give several of the system's labels one name. Only probabilities add up."""
    names, numbers = labels.each(scores.labels), scores.numbers
    if not (set(map(type, numbers)) <= {int, float, bool} and math.isfinite(sum(numbers))):
        raise ValueError
    merged = dict(zip(names, map(float, numbers), strict=True))
    if len(merged) < len(names):
        combine, merged = combine if min(numbers) >= 0 and max(numbers) <= 1 else max, {}
        for name, number in zip(names, map(float, numbers), strict=True):
            merged[name] = combine(merged[name], number) if name in merged else number
    return merged


def _as_label(value: Any, example: Example, labels: Labels) -> Answer:
    if (scores := _scores(value)) is not None:
        merged = _merged(scores, labels, add)
        best = max(merged, key=merged.__getitem__)
        return {"prediction": best, "confidence": merged[best]}
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(value, float) and not value.is_integer():
        raise ValueError
    return {"prediction": labels(value)}


def _as_labels(value: Any, example: Example, labels: Labels) -> Answer:
    if (scores := _scores(value)) is not None:
        merged = _merged(scores, labels, max)
        least_sure = min((max(score, 1 - score) for score in merged.values()), default=None)
        applying = sorted(label for label, score in merged.items() if score > 0.5)
        return {"prediction": applying, "confidence": least_sure}
    given = [] if value is None else values.labels(value) if isinstance(value, str) else value
    if not isinstance(given, list):
        raise ValueError
    # This refuses a row of 0s and 1s, which says nothing of which label each is for.
    return {"prediction": values.labels(labels.each(given))}


def _as_number(value: Any, example: Example, labels: Labels) -> Answer:
    # Many models give a column of numbers.
    return {
        "prediction": _number(value[0] if isinstance(value, list) and len(value) == 1 else value)
    }


def _as_tags(value: Any, example: Example, labels: Labels) -> Answer:
    if not isinstance(value, list) or len(value) != len(example["tokens"]):
        raise ValueError
    return {"prediction": labels.each(Tags()(labels.each(value)))}


def _as_choice(value: Any, example: Example, labels: Labels) -> Answer:
    if type(value) is not int or not 0 <= value < len(example["choices"]):
        raise ValueError
    return {"prediction": value}


def _as_span(value: Any, example: Example, labels: Labels) -> Answer:
    if value is not None and value != "":
        raise ValueError
    return {"prediction": ""}


def _as_summary(value: Any, example: Example, labels: Labels) -> Answer:
    """A part of the text itself may read like a refusal."""
    if not isinstance(value, str) or not value.strip() or value.strip() not in example["text"]:
        raise ValueError
    return {"prediction": value.strip()}


def _as_ranking(value: Any, example: Example, labels: Labels) -> Answer:
    value = [] if value is None else value
    if not isinstance(value, list) or any(type(item) not in (str, int) for item in value):
        raise ValueError
    # An engine that searches passages may name a document twice. Its first place counts.
    return {"prediction": list(dict.fromkeys(map(values.identifier, value)))[:DEPTH]}


@dataclass(frozen=True)
class AnswerShape:
    #: In words, for a message.
    expected: str
    #: Raises ValueError for a value of any other shape. None where the task reads the reply itself,
    #: since that takes the gold.
    from_value: Callable[[Any, Example, Labels], Answer] | None
    in_prose: Callable[[Example, Labels], Reader] | None = None
    #: The prediction for a reply that has no answer.
    no_answer: Callable[[Example], Any] = lambda example: ""
    #: False where a reply has the same answer whatever its example.
    needs_example: bool = True


SHAPES: dict[Kind, AnswerShape] = {
    "label": AnswerShape(
        "a label, or a dict of each label's probability",
        _as_label,
        lambda _, labels: labels.reader,
        needs_example=False,
    ),
    "labels": AnswerShape(
        "a list of labels, or a dict of each label's probability",
        _as_labels,
        no_answer=lambda _: [],
        needs_example=False,
    ),
    "number": AnswerShape("a finite number", _as_number, no_answer=lambda _: None),
    "tags": AnswerShape(
        "a list with a tag such as B-PER for each token",
        _as_tags,
        no_answer=lambda example: ["O"] * len(example["tokens"]),
    ),
    "answers": AnswerShape(
        'the text of the answer, or "" for none',
        _as_span,
        lambda example, _: SpanReader(example["context"]),
    ),
    "references": AnswerShape("a text", _as_summary, lambda *_: WholeTextReader()),
    "choice": AnswerShape(
        "the index of a choice from 0, its letter or its text",
        _as_choice,
        lambda example, _: ChoiceReader(example["choices"]),
        lambda _: NO_CHOICE,
    ),
    "solution": AnswerShape("a text, a number, or a dict or list for JSON", None),
    "structure": AnswerShape("a dict or a list for JSON, a text that holds it, or None", None),
    "judgements": AnswerShape(
        "a list of document ids, best first", _as_ranking, no_answer=lambda _: []
    ),
}
