"""Checking what a function returns for one example, by the kind of answer that the task has."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from raybench._data import Tags
from raybench._data.targets import values
from raybench._reading.labels import LabelNames
from raybench._tasks import DEPTH, Example
from raybench._tasks.roles import Kind

#: An answer as it is stored, and its probability if the function gave one.
Answer = tuple[Any, float | None]


class Labels:
    """Spells a function's labels as the data does."""

    def __init__(self, classes: Sequence[str], mapping: Mapping[str, str]) -> None:
        # An entity's type is spelt once for its B- and I- tags.
        names = [*classes, *(f"I-{tag[2:]}" for tag in classes if tag.startswith("B-"))]
        self.known, self._names = set(names), LabelNames(names, mapping)
        # Each answer may name every label, with its probability.
        self._spelt = lru_cache(maxsize=4096, typed=True)(self._spell)

    def __call__(self, value: Any) -> str:
        if not isinstance(value, (str, int, float)):
            raise ValueError
        return self._spelt(value)

    def _spell(self, value: str | float) -> str:
        name = values.label(value)
        return self._names(
            str(int(value)) if type(value) is bool and name not in self._names else name
        )


def _number(value: Any) -> float:
    if not isinstance(value, (int, float)) or not math.isfinite(value):
        raise ValueError
    return float(value)


def scores_in(value: dict[Any, Any], labels: Labels) -> dict[str, float]:
    return {labels(label): _number(score) for label, score in value.items()}


def _as_label(value: Any, example: Example, labels: Labels) -> Answer:
    if isinstance(value, dict):
        return max(scores_in(value, labels).items(), key=itemgetter(1))
    if isinstance(value, float) and not value.is_integer():
        raise ValueError
    return labels(value), None


def _as_labels(value: Any, example: Example, labels: Labels) -> Answer:
    if isinstance(value, dict):
        scores = scores_in(value, labels)
        least_sure = min((max(score, 1 - score) for score in scores.values()), default=None)
        return sorted(label for label, score in scores.items() if score > 0.5), least_sure
    if not isinstance(value, list | frozenset):
        raise ValueError
    # This refuses a row of 0s and 1s, which says nothing of which label each is for.
    return values.labels([labels(label) for label in value]), None


def _as_number(value: Any, example: Example, labels: Labels) -> Answer:
    # Many models give a column of numbers.
    return _number(value[0] if isinstance(value, list) and len(value) == 1 else value), None


def _as_tags(value: Any, example: Example, labels: Labels) -> Answer:
    if not isinstance(value, list) or len(value) != len(example["tokens"]):
        raise ValueError
    return [labels(tag) for tag in Tags()(map(labels, value))], None


def _as_choice(value: Any, example: Example, labels: Labels) -> Answer:
    if type(value) is not int or not 0 <= value < len(example["choices"]):
        raise ValueError
    return value, None


def _as_text(value: Any, example: Example, labels: Labels) -> Answer:
    return _as_exact_text(value, example, labels)[0].strip(), None


def _as_exact_text(value: Any, example: Example, labels: Labels) -> Answer:
    if not isinstance(value, str):
        raise ValueError
    return values.verbatim(value), None


def _as_solution(value: Any, example: Example, labels: Labels) -> Answer:
    if isinstance(value, dict | list):
        try:
            value = json.dumps(value, ensure_ascii=False, allow_nan=False)
        except TypeError:
            raise ValueError from None
    return _as_text(
        values.verbatim(value) if isinstance(value, int | float) else value, example, labels
    )


def _as_structure(value: Any, example: Example, labels: Labels) -> Answer:
    return ("", None) if value is None else _as_solution(value, example, labels)


def _as_ranking(value: Any, example: Example, labels: Labels) -> Answer:
    if not isinstance(value, list) or any(type(item) not in (str, int) for item in value):
        raise ValueError
    # An engine that searches passages may name a document twice. Its first place counts.
    return list(dict.fromkeys(map(values.identifier, value)))[:DEPTH], None


#: A function that raises ValueError for a value of any other shape, and that shape in words.
SHAPES: dict[Kind, tuple[Callable[[Any, Example, Labels], Answer], str]] = {
    "label": (_as_label, "a label, or a dict of each label's probability"),
    "labels": (_as_labels, "a list of labels, or a dict of each label's probability"),
    "number": (_as_number, "a finite number"),
    "tags": (_as_tags, "a list with a tag such as B-PER for each token"),
    "answers": (_as_text, 'the text of the answer, or "" for none'),
    "references": (_as_text, "a text"),
    "text": (_as_exact_text, "a text"),
    "choice": (_as_choice, "the index of a choice, from 0"),
    "solution": (_as_solution, "a text, a number, or a dict or list for JSON"),
    "structure": (_as_structure, "a dict or a list for JSON, a text that holds it, or None"),
    "judgements": (_as_ranking, "a list of document ids, best first"),
}
