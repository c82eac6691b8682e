"""The gold answers of `generation`: a text, a number, a JSON value, or a list of accepted ones."""

import json
from typing import Any

from raybench._data.files import File
from raybench._data.targets import values
from raybench._errors import InputError
from raybench._reading.numbers import decimal_mark
from raybench._tasks.roles import OR


class Solutions:
    """Reads one column, and notes what its numbers and lists show."""

    def __init__(self, file: File | None) -> None:
        self._file, self._lists = file, 0
        #: The first number with each decimal mark, and under "?," and "?." one such as 1,250.
        self._first: dict[str, str] = {}

    def __call__(self, value: Any) -> str:
        if self._file and self._file.has_only_text:
            value = values.texts_in(value)
        if isinstance(value, list):
            self._lists += len(value) > 1
        golds = [self._gold(one) for one in (value if isinstance(value, list) else [value])]
        if not (golds := [gold for gold in dict.fromkeys(golds) if gold.strip()]):
            raise ValueError(values.MISSING)
        return OR.join(golds)

    @property
    def has_decimal_commas(self) -> bool:
        return "," in self._first and "." not in self._first

    def notes(self, where: str) -> list[str]:
        """Raises InputError if a number could mean two things."""
        notes = []
        if self._lists:
            notes.append(
                f"{where}: {self._lists:,} of the answers are lists, of which any one item "
                "counts as right. If a whole list is the answer, give it in JSON Lines as a string."
            )
        comma, point = self._first.get("?,"), self._first.get("?.")
        may_have_commas = self._file and self._file.decimal_commas and "." not in self._first
        if doubtful := point if self.has_decimal_commas else may_have_commas and comma:
            raise InputError(
                f"{where}: the answer {doubtful} may have a decimal mark or a thousands separator, "
                "and the other answers do not settle it. Use decimal points and no separators."
            )
        if comma and self.has_decimal_commas:
            notes.append(f"{where}: since it has {self._first[',']}, {comma} has a decimal comma.")
        elif comma and ("," in self._first or "." not in self._first):
            notes.append(
                f"{where}: the comma in the answer {comma} is ambiguous, and is read as a "
                "thousands separator. If it is a decimal comma, write a point."
            )
        return notes

    def _gold(self, value: Any) -> str:
        if isinstance(value, dict | list):
            return values.verbatim(json.dumps(value, ensure_ascii=False, default=str))
        gold = values.text(value).replace(OR, " ")
        if len(gold) < 100 and (mark := decimal_mark(gold)):
            if mark == "?":
                mark = "." if not isinstance(value, str) else "?," if "," in gold else "?."
            self._first.setdefault(mark, gold.strip())
        return gold
