"""Records whose labels lie deep inside them: Label Studio's tasks, Rasa's examples, and pieces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jmespath

from raybench._data.columns import Column, wants_entities
from raybench._data.files import File
from raybench._data.parsing.spans import RASA_MARK, from_pieces, is_in_pieces, unmarked
from raybench._wording import brief

#: What the first annotation that was not cancelled holds.
_RESULTS = jmespath.compile("annotations[?!was_cancelled] | [0] && ([0].result[?value] || `[]`)")
_CHOICES = jmespath.compile("(choices || taxonomy)[*]")


def is_an_export(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    is_a_task = isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)
    return is_a_task or is_in_pieces(record.get("data"))


def from_rasa(document: Any) -> Any:
    """A record for each example of an intent. Any other document stays as it is."""
    if not (intents := jmespath.search("nlu[?intent != null]", document)):
        return document
    records = []
    for intent, examples in ((item["intent"], item.get("examples") or "") for item in intents):
        if not isinstance(examples, list):
            lines = map(str.strip, str(examples).split("\n"))
            examples = [line.removeprefix("-") for line in lines if line and line[0] != "#"]
        for example in examples:
            marked = example.get("text", "") if isinstance(example, dict) else example
            text, spans = unmarked(str(marked).strip(), RASA_MARK)
            records.append({"text": text, "label": intent, "intent": intent, "spans": spans})
    return records


def flattened(
    file: File, found: Iterable[tuple[str, Any]], columns: Sequence[Column]
) -> Iterator[tuple[str, Any]]:
    """Gives each export's record a `text` and a `label` of its own, unless only texts are read."""
    golds = [column for column in columns if column.role.kind != "text"]
    skipped, kept, questions = 0, 0, defaultdict[str, dict[str, str]](dict)
    for place, record in found:
        has_deep_gold = bool(golds) and is_an_export(record)
        if has_deep_gold and isinstance(record["data"], list):
            text, spans = from_pieces(record["data"])
            record = record | {"text": text} | ({"spans": spans} if wants_entities(columns) else {})
        elif has_deep_gold:
            with file.cell(place, golds[-1].role.name):
                answers = _answers(record, golds, questions)
            if not (answers and golds[-1].is_in(record := record | record["data"] | answers)):
                skipped += 1
                continue
        kept += 1
        yield place, record
    if skipped and not kept:
        asked = f"{golds[-1].names[0]!r}, only for {brief(list(questions))}"
        raise file.error(f"no task has choices or a taxonomy for {asked}.")
    if skipped:
        file.note(f"Label Studio's tasks that have no annotation were left out: {skipped:,}.")


def _answers(task: Any, golds: list[Column], questions: dict[str, dict[str, str]]) -> Any:
    """A column for each question. `questions` gathers the path to each label in its taxonomy."""
    if (results := _RESULTS.search(task)) is None:
        return {}
    values = [
        (str(r.get("from_name")), r["value"]) for r in results if isinstance(r["value"], dict)
    ]
    if wants_entities(golds):
        return {"label": [value for _, value in values if "start" in value and "labels" in value]}
    answers, is_unnamed = defaultdict(list), golds[-1].is_named("label")
    for name, value in values:
        for choice in _CHOICES.search(value) or ():
            steps = list(map(str, choice if isinstance(choice, list) and choice else [choice]))
            first = questions[name].setdefault(steps[-1], path := "/".join(steps))
            if first != path and (is_unnamed or golds[-1].is_named(name)):
                raise ValueError(f"is {first!r} or {path!r}. Give '{name}_path' as its column.")
            answers[name].append(steps[-1])
            answers[f"{name}_path"].append(path)
    if answers and is_unnamed and "label" not in questions:
        if len(names := list(questions)) > 1:
            raise ValueError(f"has the questions {brief(names)}. Give one of them as its column.")
        answers["label"] = answers[names[0]]
    return answers
