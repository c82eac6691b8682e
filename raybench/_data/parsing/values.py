"""Turning a cell, as any format gives it, into the value that its role's kind needs.

Each function raises ValueError with the rest of a sentence that starts with the role's name.
"""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from raybench._data import limits
from raybench._data.files import Origin
from raybench._data.parsing.literals import parsed
from raybench._data.parsing.tags import Tags
from raybench._reading.json_values import read_json
from raybench._tasks.roles import Columns, Kind, Role
from raybench._tasks.tools import check_gold
from raybench._wording import brief

_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
MISSING = "is missing. Fill it in, or delete the row."


def verbatim(value: Any) -> str:
    """One cell as text, exactly as written."""
    if not isinstance(value, str):
        value = _spelled(value)
    if len(value) > limits.TEXT:
        raise ValueError(
            f"has {len(value):,} characters, over the limit of {limits.TEXT:,}. "
            "Shorten it, or look for a quote that is never closed."
        )
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            half = value[error.start]
            raise ValueError(f"holds {half!r}, half of a character. Delete that.") from None
    return value


def text(value: Any) -> str:
    if isinstance(value, list):
        value = " ".join(map(verbatim, value))
    # A file's line endings reach into its quoted cells, and are no part of the text.
    return verbatim(value).replace("\r\n", "\n")


def texts_in(value: Any) -> Any:
    """The list of texts that a cell spells. Any other cell, such as "[1]", stays a text."""
    items = parsed(value)
    return items if isinstance(items, list) and all(isinstance(i, str) for i in items) else value


def label(value: Any) -> str:
    if isinstance(items := parsed(value), list) and not _is_interval(value):
        if len(items) > 1:
            raise ValueError(
                f"is {brief(items)}, but must be a single text or number. If an example may have "
                "several labels, give `task: multilabel`."
            )
        value = items[0] if items else None
    return identifier(value)


def labels(value: Any) -> list[str]:
    """From a list, or from labels joined by commas. An empty cell is no label."""
    if not isinstance(items := parsed(value), list):
        if (cell := verbatim(value).strip()).startswith(("['", '["', "{'", '{"', "('")):
            raise ValueError(f'is {brief(value)}. Write it as ["joy", "fear"] or as joy,fear.')
        items = cell.split(",")
    names = [identifier(item) for item in items if verbatim(item).strip()]
    if len(names) > len(set(names)) and set(names) <= {"0", "1", "true", "false"}:
        raise ValueError(
            f"is {brief(value)}, which has a flag for each class. List the labels that apply "
            'instead, such as ["joy", "fear"].'
        )
    return sorted(set(names))


def _is_interval(value: Any) -> bool:
    """R and pandas name a bin of numbers "[0,10]", which is one class."""
    return isinstance(value, str) and bool(re.fullmatch(r"\[[-0-9.]+, ?[-0-9.]+\]", value.strip()))


def identifier(value: Any) -> str:
    """A label, or a query's or a document's id. 7, 7.0 and "7" are the same, and "007" is not."""
    # macOS stores an accent apart from its letter, which must not make a second label.
    if not (name := normalize("NFC", verbatim(value).strip())):
        raise ValueError(MISSING)
    whole = name[-1] == "0" and _WHOLE.fullmatch(name)
    return whole[1] if whole else name


@dataclass
class ColumnReader(ABC):
    """Converts a column whose cells must agree with each other, one cell at a time."""

    origin: Origin

    @abstractmethod
    def __call__(self, value: Any) -> Any: ...

    @abstractmethod
    def finish(self) -> None:
        """Refuse or note what only the whole column shows."""


@dataclass
class _Numbers(ColumnReader):
    """Their decimal mark is a point or a comma, but not both."""

    #: The first number with each decimal mark.
    _first: dict[str, str] = field(default_factory=dict)
    #: Whether some number, such as 1,5, shows that the comma is no thousands separator.
    _is_settled: bool = False

    def __call__(self, value: Any) -> float:
        if isinstance(value, list) and len(value) == 1:
            (value,) = value
        if not (written := verbatim(value).strip().replace("−", "-")):
            raise ValueError(MISSING)
        number = float(written.replace(",", ".")) if _NUMBER.fullmatch(written) else math.nan
        if not math.isfinite(number):
            raise ValueError(
                f"is {brief(value)}, which is not a number. "
                "Write it like 1234.5 or 1234,5, without units or thousands separators."
            )
        if isinstance(value, str) and ("," in value or "." in value):
            mark = "," if "," in value else "."
            self._first.setdefault(mark, written)
            if len(self._first) > 1:
                raise ValueError(
                    f"mixes points and commas ({' and '.join(self._first.values())}). "
                    "Use one decimal mark, and no thousands separators."
                )
            if mark == "," and not _MAY_BE_THOUSANDS.fullmatch(written):
                self._is_settled = True
        return number

    def finish(self) -> None:
        if "," in self._first and not (self._is_settled or self.origin.decimal_commas):
            raise self.origin.error(
                f"the label {self._first[',']} may have a decimal comma or a thousands separator, "
                "and no other settles it. Use decimal points and no separators."
            )


def tokens(value: Any) -> list[str]:
    words = list(map(verbatim, _list(value, '["Ada", "left"]')))
    verbatim(" ".join(words))  # The limit on a text's length holds for the sentence.
    return words


@dataclass
class _TagLists(ColumnReader):
    _tags: Tags = field(default_factory=Tags)

    def __call__(self, value: Any) -> list[str]:
        return self._tags(verbatim(tag).strip() for tag in _list(value, '["B-PER", "O"]'))

    def finish(self) -> None:
        if doubt := self._tags.doubt:
            raise self.origin.error(doubt)


def answers(value: Any) -> dict[str, list[Any]]:
    """From the Hub's two lists, or SQuAD's list of pairs."""
    if value is None or value == "":
        raise ValueError("is missing. Write [] for a question that has no answer.")
    try:
        given = parsed(value)
        if isinstance(given, dict):
            texts, starts = given["text"], given["answer_start"]
        else:
            texts, starts = [a["text"] for a in given], [a["answer_start"] for a in given]
        if not isinstance(texts, list):
            texts, starts = [texts], [starts]
        starts = [int(identifier(start)) for _, start in zip(texts, starts, strict=True)]
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f'is {brief(value)}. Write it as {{"text": ["Oslo"], "answer_start": [12]}}, '
            "with empty lists for a question that has no answer."
        ) from None
    return {"text": [verbatim(answer) for answer in texts], "answer_start": starts}


def references(value: Any) -> list[str]:
    value = texts_in(value)
    texts = [text(item) for item in (value if isinstance(value, list) else [value])]
    if not (texts := [reference for reference in texts if reference.strip()]):
        raise ValueError(MISSING)
    return texts


def structure(value: Any) -> str:
    """Any JSON value. A text that spells an object or a list is that."""
    if isinstance(value, str):
        value = read_json(value) if value.lstrip().startswith(("{", "[")) else value
    if value is None or value == "":
        raise ValueError("is missing or not valid JSON. Write [] where no call is right.")
    check_gold(value)
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def converter(role: Role, shape: Columns, origin: Origin) -> Callable[[Any], Any]:
    """The function that reads this role's column, in examples of this shape."""
    if role.kind == "text" and shape.target.points_into_text:
        return verbatim  # Answers are found by offset, so every character stays.
    table: dict[Kind, Callable[[Any], Any]] = {
        "text": text,
        "label": label,
        "labels": labels,
        "number": _Numbers(origin),
        "tokens": tokens,
        "tags": _TagLists(origin),
        "answers": answers,
        "references": references,
        # `choices.questions` has checked these two.
        "choices": list,
        "choice": int,
        "structure": structure,
        "judgements": dict,  # `queries.judged_queries` has checked these.
    }
    return table[role.kind]


def check_tags(tags: list[str], tokens: list[str]) -> None:
    if len(tags) != len(tokens):
        raise ValueError(f"has {len(tags)} tags for {len(tokens)} tokens. Give each token one tag.")


def check_answers(answers: dict[str, list[Any]], context: str) -> None:
    for answer, start in zip(answers["text"], answers["answer_start"], strict=True):
        if not answer.strip():
            raise ValueError("holds an empty answer. Use empty lists where there is no answer.")
        if not 0 <= start < len(context) or not context.startswith(answer, start):
            found = context.find(answer)
            raise ValueError(
                f"puts {brief(answer)} at {start}, where the context has "
                f"{brief(context[start : start + len(answer)])}. Correct `answer_start`, which "
                "counts characters from 0: "
                + (f"the answer occurs at {found}." if found >= 0 else "the answer never occurs.")
            )


#: How a target of each kind must agree with the last input.
CHECKS: dict[Kind, Callable[[Any, Any], None]] = {"tags": check_tags, "answers": check_answers}


def _spelled(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | Decimal | date | time | timedelta):
        return str(value).removesuffix(".0")
    raise ValueError(f"is {brief(value)}, but must be a single text or number.")


def _list(value: Any, example: str) -> list[Any]:
    if not isinstance(items := parsed(value), list):
        raise ValueError(f"is {brief(value)}, but must be a list such as {example}.")
    return items
