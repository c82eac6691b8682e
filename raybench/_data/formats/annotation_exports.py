"""Records whose labels lie deep inside them: Label Studio's tasks, and sentences in pieces."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from raybench._data.columns import Column, wants_entities
from raybench._data.files import File


def is_in_pieces(value: Any) -> bool:
    """As SNIPS has a sentence: pieces of text, some of which are an `entity`."""
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(one, dict) and isinstance(one.get("text"), str) for one in value)
        and all(one.keys() <= {"text", "entity", "slot_name"} for one in value)
    )


def is_an_export(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    is_a_task = isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)
    return is_a_task or is_in_pieces(record.get("data"))


def flattened(
    file: File, found: Iterable[tuple[str, Any]], columns: Sequence[Column]
) -> Iterator[tuple[str, Any]]:
    """Each such record gains a `text` and a `label`. Reading only texts leaves them as they are."""
    skipped, needs_labels = 0, any(column.role.kind != "text" for column in columns)
    for place, record in found:
        if needs_labels and is_an_export(record):
            if isinstance(record["data"], list):
                record = record | _joined(record["data"], wants_entities(columns))
            elif (label := _annotated(record["annotations"], wants_entities(columns))) is None:
                skipped += 1
                continue
            else:
                record = record | record["data"] | {"label": label}
        yield place, record
    if skipped:
        file.note(f"Label Studio's tasks that have no annotation were left out: {skipped:,}.")


def _joined(pieces: list[dict[str, str]], with_entities: bool) -> dict[str, Any]:
    spans, start = [], 0
    for piece in pieces:
        if label := piece.get("entity") or piece.get("slot_name"):
            spans.append([start, start + len(piece["text"]), label])
        start += len(piece["text"])
    return {"text": "".join(one["text"] for one in pieces)} | (
        {"spans": spans} if with_entities else {}
    )


def _annotated(annotations: list[Any], with_entities: bool) -> list[Any] | None:
    """The spans or the choices of the first annotation that was not cancelled."""
    for one in annotations:
        if isinstance(one, dict) and not one.get("was_cancelled"):
            results = (
                item.get("value") for item in one.get("result") or () if isinstance(item, dict)
            )
            values = [value for value in results if isinstance(value, dict)]
            if with_entities:
                return [value for value in values if "start" in value and "labels" in value]
            return [choice for value in values for choice in value.get("choices") or ()] or None
    return None
