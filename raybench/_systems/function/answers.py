"""Reading what a function returns for one example, by the kind of answer that the task has."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from raybench._data import values
from raybench._data.tags import Tags
from raybench._tasks.base import Example
from raybench._tasks.retrieval import DEPTH
from raybench._tasks.roles import Kind

#: An answer as it is stored, and its probability if the function gave one.
Answer = tuple[Any, float | None]


class Labels:
    """Spells a function's labels as the data does."""

    def __init__(self, classes: Sequence[str], mapping: Mapping[str, str]) -> None:
        # An entity's type is spelt once for its B- and I- tags.
        names = [*classes, *(f"I-{tag[2:]}" for tag in classes if tag.startswith("B-"))]
        self.known = set(names)
        self._spelling = {name.casefold(): name for name in names}
        self._renamed = {own.strip().casefold(): name for own, name in mapping.items()}

    def __call__(self, value: Any) -> str:
        if not isinstance(value, str | int | float):
            raise ValueError
        name = values.label(value)
        name = self._renamed.get(name.casefold(), name)
        if isinstance(value, bool) and name.casefold() not in self._spelling:
            name = str(int(value))
        return self._spelling.get(name.casefold(), name)


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError
    return float(value)


def _scores(value: dict[Any, Any], labels: Labels) -> dict[str, float]:
    return {labels(label): _number(score) for label, score in value.items()}


def _read_label(value: Any, example: Example, labels: Labels) -> Answer:
    if isinstance(value, dict):
        return max(_scores(value, labels).items(), key=lambda pair: pair[1])
    if isinstance(value, float) and not value.is_integer():
        raise ValueError
    return labels(value), None


def _read_labels(value: Any, example: Example, labels: Labels) -> Answer:
    if isinstance(value, dict):
        scores = _scores(value, labels)
        least_sure = min((max(score, 1 - score) for score in scores.values()), default=None)
        return sorted(label for label, score in scores.items() if score > 0.5), least_sure
    if not isinstance(value, list | frozenset):
        raise ValueError
    # This refuses a row of 0s and 1s, which says nothing of which label each is for.
    return values.labels([labels(label) for label in value]), None


def _read_number(value: Any, example: Example, labels: Labels) -> Answer:
    # Many models give a column of numbers.
    return _number(value[0] if isinstance(value, list) and len(value) == 1 else value), None


def _read_tags(value: Any, example: Example, labels: Labels) -> Answer:
    if not isinstance(value, list) or len(value) != len(example["tokens"]):
        raise ValueError
    return [labels(tag) for tag in Tags()(map(labels, value))], None


def _read_choice(value: Any, example: Example, labels: Labels) -> Answer:
    if type(value) is not int or not 0 <= value < len(example["choices"]):
        raise ValueError
    return value, None


def _read_text(value: Any, example: Example, labels: Labels) -> Answer:
    if not isinstance(value, str):
        raise ValueError
    return values.verbatim(value).strip(), None


def _read_solution(value: Any, example: Example, labels: Labels) -> Answer:
    return _read_text(
        values.verbatim(value) if type(value) in (int, float) else value, example, labels
    )


def _read_ranking(value: Any, example: Example, labels: Labels) -> Answer:
    if not isinstance(value, list) or any(type(item) not in (str, int) for item in value):
        raise ValueError
    # An engine that searches passages may name a document twice. Its first place counts.
    return list(dict.fromkeys(map(values.identifier, value)))[:DEPTH], None


@dataclass(frozen=True)
class Reader:
    #: Raises ValueError for a value that is not what `expected` describes.
    read: Callable[[Any, Example, Labels], Answer]
    expected: str


READERS: dict[Kind, Reader] = {
    "label": Reader(_read_label, "a label, or a dict of each label's probability"),
    "labels": Reader(_read_labels, "a list of labels, or a dict of each label's probability"),
    "number": Reader(_read_number, "a finite number"),
    "tags": Reader(_read_tags, "a list with a tag such as B-PER for each token"),
    "answers": Reader(_read_text, 'the text of the answer, or "" for none'),
    "references": Reader(_read_text, "a text"),
    "choice": Reader(_read_choice, "the index of a choice, from 0"),
    "solution": Reader(_read_solution, "a text or a number"),
    "judgements": Reader(_read_ranking, "a list of document ids, best first"),
}
