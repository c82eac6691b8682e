"""The gold answers of `generation`: a text, a number, a JSON value, or a list of accepted ones."""

import json
from dataclasses import dataclass, field
from typing import Any

from raybench._data.parsing import values
from raybench._reading.numbers import decimal_mark
from raybench._tasks.roles import OR


@dataclass
class Solutions(values.ColumnReader):
    #: How many cells list several answers.
    _lists: int = 0
    #: The first number with each decimal mark. One such as 1,250, whose mark may also separate
    #: thousands, is under "?," or "?.".
    _first: dict[str, str] = field(default_factory=dict)

    def __call__(self, value: Any) -> str:
        if self.origin.has_only_text:
            value = values.texts_in(value)
        if isinstance(value, list):
            self._lists += len(value) > 1
        golds = list(map(self._gold, value if isinstance(value, list) else [value]))
        if not (golds := [gold for gold in dict.fromkeys(golds) if gold.strip()]):
            raise ValueError(values.MISSING)
        return OR.join(golds)

    @property
    def has_decimal_commas(self) -> bool:
        return "," in self._first and "." not in self._first

    def finish(self) -> None:
        origin, first = self.origin, self._first
        if self._lists:
            origin.note(
                f"{self._lists:,} of the answers are lists, of which any one item counts as right. "
                "If a whole list is the answer, give it in JSON Lines as a string."
            )
        comma, point = first.get("?,"), first.get("?.")
        may_have_commas = origin.decimal_commas and "." not in first
        if doubtful := point if self.has_decimal_commas else may_have_commas and comma:
            raise origin.error(
                f"the answer {doubtful} may have a decimal mark or a thousands separator, and the "
                "other answers do not settle it. Use decimal points and no separators."
            )
        if comma and self.has_decimal_commas:
            origin.note(f"since it has {first[',']}, {comma} has a decimal comma.")
        elif comma and ("," in first or "." not in first):
            origin.note(
                f"the comma in the answer {comma} is ambiguous, and is read as a thousands "
                "separator. If it is a decimal comma, write a point."
            )

    def _gold(self, value: Any) -> str:
        if isinstance(value, dict | list):
            return values.verbatim(json.dumps(value, ensure_ascii=False, default=str))
        gold = values.text(value).replace(OR, " ")
        if len(gold) < 100 and (mark := decimal_mark(gold)):
            if mark == "?":
                mark = "." if not isinstance(value, str) else "?," if "," in gold else "?."
            self._first.setdefault(mark, gold.strip())
        return gold
