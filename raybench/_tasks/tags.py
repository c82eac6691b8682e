"""Entity tags: the entities that they spell, and their types."""

import re
from collections.abc import Sequence

#: A tag of the IOB, BIOES, BMES or BILOU scheme.
TAG = re.compile(r"(?:(?P<first>[BSU])|[IMEL])[-_](?P<type>\S.*)", re.IGNORECASE)


def entities(tags: Sequence[str]) -> set[tuple[str | None, int, int]]:
    """Each entity's type, start and end. As in conlleval, a stray I- tag starts an entity."""
    from seqscore.encoding import REPAIR_CONLL, get_encoding

    scheme = get_encoding("BIO")
    mentions = scheme.decode_labels(scheme.repair_labels(tags, REPAIR_CONLL))
    return {(mention.type, mention.span.start, mention.span.end) for mention in mentions}


def types_of(tags: Sequence[str]) -> list[str]:
    """The entity types among some names, in an order that does not depend on their case."""
    return sorted(set(map(type_of, tags)) - {""}, key=str.casefold)


def type_of(name: str) -> str:
    return tag["type"] if (tag := TAG.fullmatch(name)) else ""


def retag(text: str, spans: list[tuple[int, int]], tags: list[str]) -> tuple[list[str], list[str]]:
    """The words and tags of a text whose spaces have moved. `spans` are its old words' places.

    A word that overlaps an entity is part of it, and of the first one if it overlaps several.
    """
    named = sorted((spans[a][0], spans[b - 1][1], kind) for kind, a, b in entities(tags))
    words, new_tags, last = [], [], None
    for word in re.finditer("[^ ]+", text):
        overlaps = (span for span in named if max(span[0], word.start()) < min(span[1], word.end()))
        entity = next(overlaps, None)
        words.append(word[0])
        new_tags.append(f"{'I' if entity == last else 'B'}-{entity[2]}" if entity else "O")
        last = entity
    return words, new_tags
