"""Turning a cell, as any format gives it, into the value that its role's kind needs.

Each function raises ValueError with the rest of a sentence that starts with the role's name.
"""

import json
import math
import re
from collections.abc import Callable
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from raybench._data import limits
from raybench._data.columns import brief
from raybench._data.literals import parsed
from raybench._data.targets.tags import Tags
from raybench._reading.json_values import read_json
from raybench._tasks.roles import Columns, Kind
from raybench._tasks.tools import check_gold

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
    return _name(value)


def labels(value: Any) -> list[str]:
    """From a list, or from labels joined by commas. An empty cell is no label."""
    if not isinstance(items := parsed(value), list):
        if (cell := verbatim(value).strip()).startswith(("['", '["', "{'", '{"', "('")):
            raise ValueError(f'is {brief(value)}. Write it as ["joy", "fear"] or as joy,fear.')
        items = cell.split(",")
    names = [_name(item) for item in items if verbatim(item).strip()]
    if len(names) > len(set(names)) and set(names) <= {"0", "1", "true", "false"}:
        raise ValueError(
            f"is {brief(value)}, which has a flag for each class. List the labels that apply "
            'instead, such as ["joy", "fear"].'
        )
    return sorted(set(names))


def _is_interval(value: Any) -> bool:
    """R and pandas name a bin of numbers "[0,10]", which is one class."""
    return isinstance(value, str) and bool(re.fullmatch(r"\[[-0-9.]+, ?[-0-9.]+\]", value.strip()))


def _name(value: Any) -> str:
    # macOS stores an accent apart from its letter, which must not make a second label.
    if not (name := normalize("NFC", verbatim(value).strip())):
        raise ValueError(MISSING)
    whole = name[-1] == "0" and _WHOLE.fullmatch(name)
    return whole[1] if whole else name


class Numbers:
    """Reads one column's numbers, whose decimal mark is a point or a comma, but not both."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        #: A value such as 1,234, until another shows that its comma is a decimal mark.
        self.doubtful: str | None = None
        self._settled = False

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
        if isinstance(value, str) and (mark := "," if "," in value else "." * ("." in value)):
            self._first.setdefault(mark, written)
            if len(self._first) > 1:
                raise ValueError(
                    f"mixes points and commas ({' and '.join(self._first.values())}). "
                    "Use one decimal mark, and no thousands separators."
                )
            if mark == "," and not self._settled:
                self._settled = not _MAY_BE_THOUSANDS.fullmatch(written)
                self.doubtful = None if self._settled else self.doubtful or written
        return number


def tokens(value: Any) -> list[str]:
    words = list(map(verbatim, _list(value, '["Ada", "left"]')))
    verbatim(" ".join(words))  # The limit on a text's length holds for the sentence.
    return words


class TagLists:
    """Reads one column's lists of tags, as IOB2."""

    def __init__(self) -> None:
        self.tags = Tags()

    def __call__(self, value: Any) -> list[str]:
        return self.tags(verbatim(tag).strip() for tag in _list(value, '["B-PER", "O"]'))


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
        starts = [int(_name(start)) for _, start in zip(texts, starts, strict=True)]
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


def identifier(value: Any) -> str:
    """Of a query or a document. 7, 7.0 and "7" are the same, and "007" is another."""
    return _name(value)


def structure(value: Any) -> str:
    """Any JSON value. A text that spells an object or a list is that."""
    if isinstance(value, str):
        value = read_json(value) if value.lstrip().startswith(("{", "[")) else value
    if value is None or value == "":
        raise ValueError("is missing or not valid JSON. Write [] where no call is right.")
    check_gold(value)
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def converter(kind: Kind, shape: Columns) -> Callable[[Any], Any]:
    """The function that reads one column of this kind, in examples of this shape."""
    if kind == "text" and shape.target.points_into_text:
        return verbatim  # Answers are found by offset, so every character stays.
    table: dict[Kind, Callable[[Any], Any]] = {
        "text": text,
        "label": label,
        "labels": labels,
        "number": Numbers(),
        "tokens": tokens,
        "tags": TagLists(),
        "answers": answers,
        "references": references,
        # `choices.questions` has checked these two.
        "choices": list,
        "choice": int,
        "structure": structure,
        "judgements": dict,  # `queries.judged_queries` has checked these.
    }
    return table[kind]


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
