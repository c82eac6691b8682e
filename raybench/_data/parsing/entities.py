"""The ways that a table holds entities, each turned into a record of tokens and tags a sentence."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from raybench._data import limits
from raybench._data.columns import Column, Record, blank, wanted_columns
from raybench._data.files import Origin
from raybench._data.parsing import spans, values
from raybench._data.parsing.literals import parsed
from raybench._tasks.roles import NER, Role
from raybench._wording import brief

#: In a table with a token a row, the column that tells the sentences apart.
SENTENCE = Role("sentence", "text", optional=True)
_ALIASES = {
    "tokens": ("token", "words", "word", "text"),
    "tags": ("ner_tags", "tag", "spans", "entities", "labels", "label"),
    "sentence": ("sentence #", "sentence id", "sentence idx", "sent id"),
}


def entity_columns(
    name: str, given: Mapping[str, str | int], aliases: Mapping[str, tuple[str, ...]]
) -> list[Column]:
    names = {role: (*aliases.get(role, ()), *more) for role, more in _ALIASES.items()}
    roles = (*NER.inputs, NER.target)
    if SENTENCE.name in given:
        return wanted_columns(name, (*roles, SENTENCE), given, names)
    columns = wanted_columns(name, roles, given, names)
    sentence = Column(SENTENCE, (SENTENCE.name, *names[SENTENCE.name]), required=False, extra=True)
    return [*columns, sentence] if columns[0].position is None else columns


def sentences(records: Iterator[Record], origin: Origin) -> Iterator[Record]:
    """An empty record stands for a run of empty rows, which may end a sentence."""
    head = list(islice(records, limits.HEAD))
    cells = [parsed(record["tags"]) for _, record in head if record]
    words = [cell for cell in cells if not blank([cell])]
    if words and all(isinstance(cell, str | int) and len(str(cell).split()) == 1 for cell in words):
        return _from_token_rows(chain(head, records), origin)
    return _from_sentence_rows(chain(head, records), origin)


def _from_token_rows(records: Iterable[Record], origin: Origin) -> Iterator[Record]:
    """A sentence ends where the `sentence` column changes or, if there is none, at an empty row."""
    first, name, size, marked = "", None, 0, False
    tokens: list[Any] = []
    tags: list[Any] = []
    has_column = False
    for place, record in records:
        has_column = has_column or SENTENCE.name in record
        cell = record.get(SENTENCE.name)
        # Some files name a sentence only in its first row.
        named = not blank([cell]) and not (isinstance(cell, float) and math.isnan(cell))
        starts_sentence = named and cell != name if has_column else not record
        if starts_sentence:
            marked, name = True, cell
            if tokens:
                yield f"sentence at {first}", {"tokens": tokens, "tags": tags}
            tokens, tags, size = [], [], 0
        if record:
            first = first if tokens else place
            token = record["tokens"]
            tokens.append((token.strip(" ") or token) if isinstance(token, str) else token)
            tags.append(record["tags"])
            if (size := size + len(str(token)) + 1) > limits.TEXT + 1:
                marked = False
                break
    if not marked:
        raise origin.error(
            "there is a token a row, but nothing shows where this sentence ends. Name the column "
            "that does, as in `columns: {sentence: id}`, or put an empty row after each sentence.",
            first,
        )
    yield f"sentence at {first}", {"tokens": tokens, "tags": tags}


def _from_sentence_rows(records: Iterable[Record], origin: Origin) -> Iterator[Record]:
    first_inside_a_word = None
    for place, record in records:
        if record:
            try:
                tokens, tags, inside = _sentence(record)
            except ValueError as error:
                raise origin.error(str(error), place) from None
            if inside:
                first_inside_a_word = first_inside_a_word or place
            yield place, {"tokens": tokens, "tags": tags}
    if first_inside_a_word:
        origin.note(f"some spans start or end inside a word, first at {first_inside_a_word}.")


def _sentence(record: Mapping[str, Any]) -> tuple[Any, Any, bool]:
    """One row's tokens and tags, and whether a span starts or ends inside a word."""
    tokens, tags = parsed(record["tokens"]), parsed(record["tags"])
    if isinstance(tags, dict):  # spaCy's {"entities": [...]}
        tags = tags.get("entities", tags)
    if isinstance(tokens, str) and isinstance(tags, str) and tags.strip():
        return _from_slots(tokens, tags)
    is_list = isinstance(tokens, list) and all(isinstance(t, str | dict) for t in tokens)
    has_offsets = not is_list or any(isinstance(token, dict) for token in tokens[:1])
    if not _are_spans(tags, has_offsets):
        return tokens, tags, False
    if is_list:
        return spans.tag_tokens(tokens, tags or [])
    try:
        text = values.verbatim(record["tokens"])
    except ValueError as error:
        raise ValueError(f"the text {error}") from None
    return spans.tag_text(text, tags or [])


def _from_slots(sentence: str, marked: str) -> tuple[Any, Any, bool]:
    """MASSIVE's marked sentences have spaces around a slot in scripts that have none."""
    text, slots = spans.unmarked(marked, spans.SLOT_MARK)
    if sentence != marked and "".join(sentence.lower().split()) != "".join(text.lower().split()):
        raise ValueError(
            f"the tags are {brief(marked)}. Give lists of tokens and tags, or the sentence "
            f"{brief(sentence)} with slots such as [day : sunday]. To read only the marked "
            "sentences, give their column for both `tokens` and `tags`."
        )
    return spans.tag_text(text, slots)


def _are_spans(tags: Any, has_offsets: bool) -> bool:
    """A text with no entity has no spans, whereas a list of tokens always needs its tags."""
    if tags is None or tags in ("", []):
        return has_offsets
    return isinstance(tags, list) and isinstance(tags[0], list | dict)
