"""Multiple-choice questions: their choices in one column or several, and a label in any form."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from raybench._data.columns import Column, Record, blank, wanted_columns
from raybench._data.files import Origin
from raybench._data.parsing import values
from raybench._data.parsing.literals import parsed
from raybench._tasks.roles import MULTIPLE_CHOICE, Role
from raybench._wording import brief

_ALIASES = {
    "question": ("input",),
    "choices": ("options", "endings", "target_scores", "question.choices"),
    "label": ("answerKey", "answer", "target_scores"),
}


def choice_columns(
    name: str, given: Mapping[str, Any], aliases: Mapping[str, tuple[str, ...]]
) -> list[Column]:
    shape, given = MULTIPLE_CHOICE, dict(given)
    choices = shape.clean_inputs
    if isinstance(given.get("choices"), list):
        several = {f"choice {at}": column for at, column in enumerate(given.pop("choices"), 1)}
        choices, given = tuple(Role(role, "text") for role in several), given | several
    usual = {role: (*aliases.get(role, ()), *more) for role, more in _ALIASES.items()}
    columns = wanted_columns(name, (*shape.inputs, *choices, shape.target), given, usual)
    # A question may hold its choices, and the choices their scores.
    return [replace(column, may_share=True) for column in columns]


def questions(records: Iterator[Record], origin: Origin) -> Iterator[Record]:
    """Each with a list of choices and the index of the right one.

    A label such as 2 may be an index or a choice's text, so one form must fit the whole file.
    """
    read = []
    for place, record in records:
        try:
            texts, names = _choices(record)
            question = record["question"]
            if isinstance(question, dict):
                question = question.get("stem", question)
            read.append((place, question, texts, names, _label(record["label"])))
        except ValueError as error:
            raise origin.error(f"a choice or the label {error}", place) from None
    forms = [[form(*row[2:]) for row in read] for form in _FORMS]
    indexes = min(forms, key=lambda found: found.count(None))
    for (place, question, texts, _, label), index in zip(read, indexes, strict=True):
        if index is None:
            raise origin.error(
                f"the label {brief(label)} names none of {brief(texts)}. "
                "Write every label in one way: as an index from 0, a letter, or the choice's text.",
                place,
            )
        yield place, {"question": question, "choices": texts, "label": index}


def _is_scored(cell: Any) -> bool:
    scores = cell.values() if isinstance(cell, dict) else ()
    return bool(scores) and all(isinstance(score, int | float) for score in scores)


def _label(cell: Any) -> str:
    """A map from each choice to its score names the best one."""
    if not _is_scored(scores := parsed(cell)):
        return values.label(cell)
    best = [choice for choice, score in scores.items() if score == max(scores.values())]
    if best[1:]:
        raise ValueError(
            f"gives {brief(best)} the same best score. Keep questions with one answer."
        )
    return str(best[0]).strip()


def _choices(record: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The choices, and their own names if they have any."""
    if "choices" not in record:
        cell = [value for role, value in record.items() if role.startswith("choice ")]
        # A question with fewer choices leaves the last columns empty.
        while cell and blank(cell[-1:]):
            cell.pop()
    else:
        cell = parsed(record["choices"])
    if _is_scored(cell):
        return _checked([*cell]), _checked([*cell])
    texts, names = cell, []
    if isinstance(cell, list) and all(isinstance(item, dict) and "text" in item for item in cell):
        texts = [item["text"] for item in cell]
        names = [item["label"] for item in cell if "label" in item]
    elif isinstance(cell, dict) and "text" in cell:  # As the Hub's ARC has them.
        texts, names = cell["text"], cell.get("label") or []
    elif isinstance(cell, dict):
        texts, names = list(cell.values()), list(cell)
    texts = _checked(texts)
    if names and not (isinstance(names, list) and len(names) == len(texts)):
        raise ValueError(
            f"has the names {brief(names)} for {len(texts)} choices. Give each a `label`, or none."
        )
    return texts, list(map(values.label, names))


def _checked(texts: Any) -> list[str]:
    is_a_list = isinstance(texts, list) and 2 <= len(texts) <= len(ascii_uppercase)
    if not is_a_list or any(blank([text]) for text in texts):
        raise ValueError(
            f"is {brief(texts)}. Give 2 to 26 choices, none of them empty, as a list or as "
            "`columns: {choices: [first, second]}`."
        )
    return [values.text(text).strip() for text in texts]


def _place(label: str, options: Sequence[str]) -> int | None:
    folded = [option.casefold() for option in options]
    if label in options:
        return options.index(label)
    return folded.index(label.casefold()) if label.casefold() in folded else None


#: The ways to name a choice. Of those that fit every row, the first is taken.
_FORMS: list[Callable[[list[str], list[str], str], int | None]] = [
    lambda texts, names, label: _place(label, names),
    lambda texts, names, label: _place(label, [str(index) for index in range(len(texts))]),
    lambda texts, names, label: _place(label.strip("()."), list(ascii_uppercase[: len(texts)])),
    lambda texts, names, label: _place(label, texts),
]
