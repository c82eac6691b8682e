"""How a delimited file is laid out: its separator, its header's line and its quoting.

Whatever the `format` key leaves out is guessed. The guesses are frozen, since another guess would
give some file other examples: a file that they get wrong needs the key, and not a further rule.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from raybench._data import limits
from raybench._data.columns import Column, blank, header_rank, positional, required
from raybench._data.files import File, extension
from raybench._data.source import Format

# Rarest in prose first: "text;4,5" splits evenly at its commas too.
_SEPARATORS = "\t;|,"
_USUAL_SEPARATORS = {"csv": ",", "tsv": "\t"}
_ONE_COLUMN = "\x1f"
#: A quoted cell with a doubled quote inside it.
_DOUBLED = re.compile(r'(^|\t)"[^\t"]*""')


class LongRowError(csv.Error):
    """A row is over the limit. The csv module limits only a cell."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    #: Lines above the header, or above the first row where there is no header.
    skip: int = 0
    quoted: bool = True
    #: Whether a space follows each separator, as people type it.
    spaced: bool = False

    def parse(
        self, lines: Iterable[str], *, strict: bool = True
    ) -> Iterator[tuple[int, list[str]]]:
        """The number of each row's last line, and its cells."""
        characters = count = 0

        def within_limits() -> Iterator[str]:
            nonlocal characters, count
            for line in islice(lines, self.skip, None):
                characters, count = characters + len(line), count + 1
                if characters > limits.LINE or count > limits.ROW_LINES:
                    raise LongRowError
                yield line

        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE))
        reader = csv.reader(
            within_limits(),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        for cells in reader:
            characters = count = 0
            yield self.skip + reader.line_num, cells

    def rows(self, head: Sequence[str]) -> Iterator[list[str]]:
        """A forgiving look at the rows in the file's first lines."""
        try:
            for _, row in self.parse(head, strict=False):
                if len(row) > limits.COLUMNS:
                    return
                if not blank(row):
                    yield row
        except csv.Error:
            return  # Reading the file in earnest reports this, with its line.


def head_of(file: File) -> list[str]:
    """The lines that the guesses are made from."""
    return file.head(limits.HEAD + (file.format.skip or 0), limits.LINE)


def settle(file: File, head: Sequence[str], columns: Sequence[Column]) -> Dialect:
    """The dialect under which the file, which starts with `head`, has these columns."""
    given = file.format
    given = replace(given, separator=given.separator or _USUAL_SEPARATORS.get(given.name or ""))
    if positional(columns):
        dialect = _by_position(file, head, columns, given)
    else:
        dialect = _by_name(file, columns, given)
    # Settling the quotes reads the whole file, which is wasted on one that lacks the columns.
    readable = positional(columns) or any(
        _names_all(replace(dialect, quoted=quoted), head, columns) for quoted in (True, False)
    )
    if dialect.separator == "\t" and given.quoted is None and readable:
        return replace(dialect, quoted=_quotes_are_syntax(file, dialect, len(required(columns))))
    return dialect


def has_header(file: File, columns: Sequence[Column]) -> bool:
    """Whether an early line names the columns. If there is only one, the first line must."""
    dialect = _by_name(file, columns, Format())
    well_placed = len(required(columns)) > 1 or dialect.skip == 0
    return well_placed and _names_all(dialect, head_of(file), columns)


def _names_all(dialect: Dialect, head: Sequence[str], columns: Sequence[Column]) -> bool:
    named, _ = header_rank(columns, next(dialect.rows(head), []))
    return named == len(required(columns))


def _by_name(file: File, columns: Sequence[Column], given: Format) -> Dialect:
    """The first line that names every column; failing that the nearest, for the message."""
    head, quoted = file.head(limits.HEAD + (given.skip or 0)), given.quoted is not False
    best: tuple[int, ...] = ()
    nearest = Dialect(given.separator or ",", given.skip or 0, quoted)
    for skip, line in islice(enumerate(head), given.skip, None):
        found = [mark for mark in _SEPARATORS if mark in line]
        for separator in given.separator or found or _ONE_COLUMN:
            spaced = separator != "\t" and 0 < line.count(separator) == line.count(separator + " ")
            dialect = Dialect(separator, skip, quoted, spaced)
            row = next(dialect.rows(head), []) if line.strip(_SEPARATORS + ' "\r\n') else []
            if row and (rank := (*header_rank(columns, row), -skip, len(row))) > best:
                best, nearest = rank, dialect
        if best[:2] == (len(required(columns)), True) or (best and given.skip is not None):
            break
    return nearest


def _by_position(
    file: File, head: Sequence[str], columns: Sequence[Column], given: Format
) -> Dialect:
    """The separator that gives the most rows the same, sufficient, number of cells."""
    needed = max(2, 1 + max(column.position or 0 for column in columns))
    usual = "\t" if extension(file.path) == ".tsv" else ","
    plain = Dialect(given.separator or usual, given.skip or 0, given.quoted is not False)
    if given.separator:
        return plain

    def evenness(dialect: Dialect) -> float:
        widths = [len(row) for row in dialect.rows(head)]
        return widths.count(widths[0]) / len(widths) if widths and widths[0] >= needed else 0

    candidates = [replace(plain, separator=separator) for separator in _SEPARATORS]
    if given.quoted is None:
        candidates.insert(0, replace(plain, separator="\t", quoted=False))
    scores = {dialect: evenness(dialect) for dialect in candidates}
    best = max(scores, key=scores.__getitem__)
    if not scores[best]:
        return plain
    if best.separator not in (usual, "\t") and scores[replace(best, separator=usual)] == 1:
        file.note(
            f"the rows were split at {best.separator!r}, but split evenly at {usual!r} too. "
            "To choose, give a `separator` in `format`."
        )
    return best


def _quotes_are_syntax(file: File, dialect: Dialect, needed: int) -> bool:
    """Whether a tab-separated file is quoted, as by Excel, or holds quotes as text, as GLUE does.

    One stray quote on the last line changes the answer, so this reads until something settles it.
    """
    widths: set[int] = set()
    doubled = False

    def watched() -> Iterator[str]:
        nonlocal doubled
        for number, line in enumerate(file.lines()):
            if number >= dialect.skip and not line.isspace() and line:
                widths.add(line.count("\t"))
                doubled = doubled or ('""' in line and bool(_DOUBLED.search(line)))
            yield line

    bare, first_span, last, width, has_further_cells = False, 0, dialect.skip, 0, False
    try:
        for line, cells in replace(dialect, quoted=True).parse(watched()):
            first, last, joined = last + 1, line, "".join(cells)
            bare = bare or '"' in joined
            if joined and not width:
                width = len(cells)
            has_further_cells = has_further_cells or not blank(cells[width:])
            if last > first:
                first_span = first_span or first
            elif len(cells) < needed and joined.strip() and "\t" not in joined:
                break  # This row is refused either way.
    except csv.Error:
        return False
    if (len(widths) > 1 and not has_further_cells) or doubled:
        return True
    if bare:  # A program that quotes cells would have doubled this quote.
        return False
    if first_span:
        raise file.error(
            "a quote opens here and closes on a later line, yet each of those lines is a whole "
            "row too, so the file can be read in two ways. Give `format: {quoted: false}` if "
            "quotes are part of the text, or `format: {quoted: true}` if they enclose cells.",
            f"line {first_span}",
        )
    return True
