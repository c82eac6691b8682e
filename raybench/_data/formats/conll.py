"""CoNLL: a token a line with its tag last, and an empty line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import IO

from raybench._data import limits
from raybench._data.columns import Change, Column, Record, required, wants_entities
from raybench._data.files import File
from raybench._data.parsing.tags import TAG
from raybench._errors import MissingColumn
from raybench._wording import brief

#: Lines from which the file's columns are learned.
_HEAD = 1000
#: Tags that prose would not have at the end of its lines, as it may have "e-mail".
_PLAINLY_A_TAG = re.compile(r"[OBI]|[BIESLUM][-_]\S+")
#: The commonest phrase chunks, which are tagged as entities are.
_CHUNKS = {"NP", "VP"}
_TAG_HEADERS = {"tag", "tags", "label", "labels", "ner", "ner_tags"}

Sentence = list[list[str]]


def can_give(columns: Sequence[Column]) -> bool:
    """Whether the columns are the tokens and their tags, or a text alone."""
    roles = [column.role for column in columns if not column.extra]
    return len(roles) == (2 if wants_entities(columns) else 1)


def recognises(file: File) -> bool:
    """Whether the file starts with lines of a token, and a column of tags."""
    rows = _sample(file.head(_HEAD))
    width = _width(rows)
    even = [row for row in rows if len(row) == width and " " not in row[0]]
    if len(even) < max(2, 0.7 * len(rows)):
        return False
    columns = list(zip(*even, strict=True))[1:]
    return any(
        column.count("O") >= len(even) / 5 or all(map(_PLAINLY_A_TAG.fullmatch, column))
        for column in columns
    )


def read(file: File, columns: Sequence[Column]) -> Iterator[Record]:
    reader = _Reader(file, columns)
    places = list(zip(required(columns), (reader.token_at, reader.tag_at), strict=False))
    for line, rows in reader.sentences(file.lines()):
        values = {column.role.name: [row[at] for row in rows] for column, at in places}
        if any(row[reader.token_at] == '""""' for row in rows):
            file.note(
                'the token """" was read as written. If a program quoted the cells, give '
                "`format: tsv` and the positions of the columns."
            )
        yield f"sentence at line {line}", values


def rewrite(
    file: File, columns: Sequence[Column], changes: Iterator[Change], out: IO[bytes]
) -> None:
    reader = _Reader(file, columns)

    def pieces() -> Iterator[str]:
        lines, copied = file.lines(), 0
        for (first, rows), change in zip(reader.sentences(file.lines()), changes, strict=True):
            if change:
                yield from islice(lines, first - 1 - copied)
                copied = first - 1 + len(rows)
                for row, token in zip(rows, change[columns[0].role.name], strict=True):
                    yield _spliced(next(lines), row[: reader.token_at + 1], token)
        yield from lines

    file.write_like(pieces(), out)


class _Reader:
    """A CoNLL file whose columns have been settled."""

    def __init__(self, file: File, columns: Sequence[Column]) -> None:
        if not can_give(columns):
            raise file.error("a CoNLL file has only tokens and tags. Give another `format`.")
        self.file, self.columns = file, required(columns)
        token, *tags = self.columns
        self.token_at = token.position or 0
        self.tag_at = tags[0].position if tags and tags[0].position is not None else -1
        sample = _sample(head := file.head(_HEAD))
        self.width = max(_width(sample), self.token_at + 1, self.tag_at + 1)
        self.known_tags = {row[self.tag_at] for row in sample if len(row) == self.width}
        if token.position is None and self.width > 2:
            self._check_default_columns(head)

    def sentences(self, lines: Iterable[str]) -> Iterator[tuple[int, Sentence]]:
        """Each sentence's first line and its rows, all of one width."""
        rows: Sentence = []
        size = 0
        for number, line in enumerate(chain(lines, [""]), 1):
            if _ends_sentence(line):
                if rows:
                    yield number - len(rows), rows
                rows, size = [], 0
                continue
            cells = _cells(line)
            if not rows and (self._is_comment(line, cells) or self._is_header(cells, number)):
                continue
            rows.append(cells if len(cells) == self.width else self._mended(line, cells, number))
            if (size := size + len(rows[-1][self.token_at]) + 1) > limits.TEXT + 1:
                raise self.file.error(
                    f"the sentence is over the limit of {limits.TEXT:,} characters. "
                    "Put an empty line after each sentence.",
                    f"line {number + 1 - len(rows)}",
                )

    def _is_comment(self, line: str, cells: list[str]) -> bool:
        """Whether a line above a sentence is a comment: a tweet's first token may be # too."""
        if line.strip(" \t\r\n")[:2] not in ("# ", "#\t", "#"):
            return False
        tag = cells[self.tag_at] if self.tag_at < len(cells) <= self.width else ""
        return not (TAG.fullmatch(tag) or (len(cells) == self.width and tag in self.known_tags))

    def _is_header(self, cells: list[str], number: int) -> bool:
        if number > 1 or len(cells) != self.width:
            return False
        name = cells[self.tag_at]
        return name.casefold() in _TAG_HEADERS or any(c.is_named(name) for c in self.columns[1:])

    def _mended(self, line: str, cells: list[str], number: int) -> list[str]:
        """The cells of a line that seems one short because its token is blank."""
        if len(cells) == self.width - 1:
            raw = line.split("\t")
            if self.token_at < len(raw) - 1 and not raw[self.token_at].strip(" "):
                return [*cells[: self.token_at], raw[self.token_at], *cells[self.token_at :]]
            if len(raw) == 1 and self.token_at == 0 and line.startswith(" "):
                return [" " if line.startswith("  ") else "", *cells]
        raise MissingColumn(
            f"{self.file.path}, line {number}: expected {self.width} columns, with a token and its "
            f"tag, but found {brief(cells)}.",
            "The file was read as CoNLL; if it is something else, give its `format`.",
        )

    def _check_default_columns(self, head: list[str]) -> None:
        """Refuse or note a file whose tokens may not be first, or whose tags not last."""
        layers = _entity_columns([row for row in _sample(head) if len(row) == self.width])
        listing = "; ".join(f"column {at} has {brief(types)}" for at, types in layers.items())
        sentences = (_sample(list(lines)) for _, lines in groupby(head, _ends_sentence))
        first = next((rows for rows in sentences if len(rows) > 1), [])
        if _counting([row[0] for row in first]):
            tags_at = min(layers, default=self.width - 1)
            example = f"`columns: {{tokens: 1, tags: {tags_at}}}`"
            advice = f"positions of the tokens and the tags, such as {example}"
            if len(self.columns) == 1:
                advice = "position of the tokens, such as --column 1"
            raise self.file.error(
                f"the first column numbers the tokens. Give the {advice}."
                + (f" Counting from 0, {listing}." if len(layers) > 1 else "")
            )
        if len(self.columns) > 1 and (others := layers.keys() - {self.width - 1}):
            self.file.note(
                f"the tags were read from the last column. Counting from 0, {listing}. For "
                f"another, give positions: `columns: {{tokens: 0, tags: {min(others)}}}`."
            )


def _ends_sentence(line: str) -> bool:
    return not line.strip() or line.lstrip(" \t").startswith("-DOCSTART-")


def _cells(line: str) -> list[str]:
    # A token may hold any other kind of space, and a plain one too if tabs separate.
    line = line.strip(" \t\r\n")
    return [cell.strip(" ") for cell in line.split("\t" if "\t" in line else " ") if cell]


def _sample(head: list[str]) -> list[list[str]]:
    """The rows that cannot be comments."""
    lines = (line for line in head if not _ends_sentence(line))
    return [cells for cells in map(_cells, lines) if cells[0].partition(" ")[0] != "#"]


def _width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=widths.__getitem__, default=2)


def _entity_columns(rows: list[list[str]]) -> dict[int, list[str]]:
    """The position of each column that holds entities, with their types."""
    layers = {}
    for at, column in enumerate(zip(*rows, strict=True)):
        matches = [TAG.fullmatch(cell) for cell in set(column)]
        types = {match[1] for match in matches if match and match[1]}
        if at and all(matches) and types and not types & _CHUNKS:
            layers[at] = sorted(types)
    return layers


def _counting(tokens: list[str]) -> bool:
    return bool(tokens) and any(
        all(token == str(n) for n, token in enumerate(tokens, start)) for start in (0, 1)
    )


def _spliced(line: str, cells: list[str], token: str) -> str:
    """`line` with `token` in place of the last of `cells`."""
    end = 0
    for cell in cells:
        end = line.index(cell, end) + len(cell)
    return line[: end - len(cells[-1])] + token + line[end:]
