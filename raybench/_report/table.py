"""A table of text, which the terminal, Markdown, LaTeX and the page each lay out their own way."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from raybench._analysis.intervals import Interval
from raybench._analysis.shortfalls import Shortfall

MARK = "†"
_FIGURE = re.compile(r"[~>+-]?[\d,.]+[%×]?|too few|failed|missing|undefined")
_BARELY_LEARNED = (
    f"{MARK} A fit behind this figure barely learned: its score or its training loss is near that "
    "of a constant prediction. Change training.epochs or training.learning_rate, or add rows."
)
_NO_BETTER = (
    f"{MARK} On clean text, this model is hardly better than a constant prediction. "
    "Check the job's labels and columns."
)


@dataclass(frozen=True)
class Entry:
    text: str
    #: An interval's bounds, where the text is a figure that has one.
    bounds: tuple[str, str] | None = None
    #: What the mark beside the entry means, if it has one.
    warning: str | None = None
    #: The best of the scores that it is compared with.
    is_best: bool = False

    @classmethod
    def of(cls, interval: Interval | None, otherwise: str = "", sign: str = "") -> "Entry":
        if interval is None:
            return cls(otherwise)
        value, low, high = (
            f"{n:{sign}z.3f}" for n in (interval.value, interval.low, interval.high)
        )
        return cls(value, (low, high))

    @classmethod
    def percent(cls, share: Interval, decimals: int = 0) -> "Entry":
        value, low, high = (f"{n:z.{decimals}%}" for n in (share.value, share.low, share.high))
        return cls(value, (low, high))

    def marked(self, shortfall: Shortfall | None) -> "Entry":
        if shortfall is None or not self.text:
            return self
        return replace(self, warning=_BARELY_LEARNED if shortfall.trained else _NO_BETTER)

    def best_if(self, is_best: bool) -> "Entry":
        return replace(self, is_best=is_best)

    @property
    def marked_text(self) -> str:
        return f"{self.text} {MARK}" if self.warning else self.text

    def __str__(self) -> str:
        bounds = f" [{', '.join(self.bounds)}]" if self.bounds else ""
        return self.marked_text + bounds


def warnings(entries: Iterable[Entry]) -> list[str]:
    """What the marks beside some entries mean."""
    return list(dict.fromkeys(entry.warning for entry in entries if entry.warning))


@dataclass(frozen=True)
class Row:
    label: str
    entries: list[Entry]
    #: Something to compare with the row above, such as the paper's figures.
    aside: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    #: What the entries are.
    subtitle: str
    #: The heading of the labels, and then of each column.
    header: list[str]
    rows: list[Row]
    notes: tuple[str, ...] = ()
    #: What it shows, in a sentence. The page puts it first.
    finding: str | None = None

    @property
    def footnotes(self) -> list[str]:
        """All that stands under the table."""
        return [*self.notes, *warnings(entry for row in self.rows for entry in row.entries)]

    @property
    def text_columns(self) -> set[int]:
        """The indexes of the entries that are words in every row, and never figures."""
        columns = zip(*(row.entries for row in self.rows), strict=False)
        return {
            at
            for at, column in enumerate(columns)
            if not any(_FIGURE.fullmatch(entry.text) for entry in column)
        }

    def lines(self) -> list[list[str]]:
        """The header and the rows, as plain text."""
        return [self.header, *([row.label, *map(str, row.entries)] for row in self.rows)]
