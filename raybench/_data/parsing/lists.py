"""A list in a text's cell: a conversation, the pieces or words of one text, or several examples."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from raybench._data import limits
from raybench._data.columns import EACH, JOINED, PART, Picked, Record, split_reading
from raybench._data.files import Origin
from raybench._data.parsing import values
from raybench._data.parsing.conversations import turns_in
from raybench._data.parsing.literals import parsed
from raybench._data.parsing.spans import is_in_pieces
from raybench._data.source import Source
from raybench._tasks import UNSPACED_LETTER, content_of
from raybench._tasks.messages import as_messages
from raybench._wording import brief

#: The names of columns that list examples.
EXAMPLES = re.compile(r"(?i)(utterances|examples|samples|patterns|phrases|questions)(\.|$)")
_LIST = re.compile(r"""\s*\[\s*["']""")


def with_parts_joined(records: Iterator[Record], origin: Origin) -> Iterator[Record]:
    """Where `columns` lists several for one text, each goes on a line of that text."""
    for place, record in records:
        for name in [name for name in record if PART in name]:
            role = name.partition(PART)[0]
            with origin.cell(place, name):
                part = values.text(record.pop(name))
            record[role] = "\n".join(filter(None, [record.get(role), part]))
        yield place, record


def with_lists_read(records: Iterator[Record], source: Source, origin: Origin) -> Iterator[Record]:
    head = list(islice(records, limits.HEAD))
    records = chain(head, records)
    for role in (role.name for role in source.shape.inputs if role.kind == "text"):
        column, reading = split_reading(source.columns.get("query", source.columns.get(role, role)))
        reading = reading or (JOINED if source.shape.reads_documents else None)
        # A text that happens to look like a list is still a text, unless most of them do.
        count = sum(isinstance(_spelled(record.get(role)), list) for _, record in head)
        are_spelled = bool(reading or (origin.has_only_text and 2 * count > len(head)))
        records = _Lists(role, str(column), reading, are_spelled).read(records, origin)
    return records


def whole_text(cell: Any) -> Any:
    """The text that is cut into these pieces, or that this object holds. Otherwise the cell."""
    if is_in_pieces(cell.objects if isinstance(cell, Picked) else cell):
        return "".join(map(whole_text, cell))
    return cell.get("text", cell) if isinstance(cell, dict) else cell


def _spelled(cell: Any) -> Any:
    return items if is_in_pieces(items := parsed(cell)) else values.texts_in(cell)


class _Lists:
    """Reads the lists in one role's column. `reading` is `EACH`, `JOINED`, or None to guess."""

    def __init__(self, role: str, column: str, reading: str | None, are_spelled: bool) -> None:
        self._role, self._reading, self._are_spelled = role, reading, are_spelled
        self._guess, self._has_guessed = EACH if EXAMPLES.search(column) else JOINED, False
        self._settings = (
            f"Give the column as '{column}:{EACH}' if each item is an example, or as "
            f"'{column}:{JOINED}' if the items make one text."
        )

    def read(self, records: Iterator[Record], origin: Origin) -> Iterator[Record]:
        for place, record in records:
            cell = record.get(self._role)
            cell = _spelled(cell) if self._are_spelled else cell
            try:
                if isinstance(cell, list):
                    yield from [(place, record | own) for own in self._examples(cell, record)]
                elif self._are_spelled and not self._reading and _LIST.match(str(cell)):
                    raise ValueError(f"is {brief(cell)}, a list that is cut short or not valid.")
                else:
                    yield place, record
            except ValueError as error:
                raise origin.error(f"{self._role!r} {error}", place) from None
        if self._has_guessed:
            read_as = "examples" if self._guess == EACH else "the words of one text"
            origin.note(f"its lists were read as {read_as}. {self._settings}")

    def _examples(self, cell: list[Any], record: dict[str, Any]) -> list[dict[str, Any]]:
        """For each example that the record holds, the values that are its own."""
        objects = cell.objects if isinstance(cell, Picked) else cell
        if is_in_pieces(objects) and any(len(piece) > 1 for piece in objects):
            return [{self._role: whole_text(cell)}]
        # A label that lies beside each text, in the same object, belongs to that text.
        picked = (key for key, other in record.items() if isinstance(other, Picked))
        beside = [key for key in picked if record[key].objects == objects and record[key] != cell]
        reading = self._reading or (EACH if beside else None)
        texts = dict(enumerate(map(whole_text, cell)))
        if (turns := turns_in(cell)) and reading == EACH:
            messages = enumerate(as_messages(turns))
            texts = {at: content_of(turn) for at, turn in messages if turn["role"] == "user"}
        elif turns and not (reading and isinstance(cell, Picked)):
            return [{}]
        if (reading or self._guessed(list(texts.values()))) == JOINED:
            return [{self._role: values.text(list(texts.values()))}]
        labels = {at: {key: record[key][at] for key in beside} for at in texts}
        return [{self._role: values.verbatim(texts[at])} | labels[at] for at in texts]

    def _guessed(self, items: list[Any]) -> str:
        letters = "".join(map(values.verbatim, items))
        are_phrases = None in items or re.search(r"\s", letters) or UNSPACED_LETTER.search(letters)
        if len(items) > 1 and self._guess == JOINED and are_phrases:
            raise ValueError(f"is the list {brief(items)}. {self._settings}")
        self._has_guessed |= len(items) > 1
        return self._guess
