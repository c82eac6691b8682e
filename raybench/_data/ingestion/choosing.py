"""What a data set's declaration leaves open, settled from its first records before it is read."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from raybench._data import limits
from raybench._data.columns import wanted_columns
from raybench._data.files import File
from raybench._data.formats import first_record
from raybench._data.ingestion import bfcl, unlabelled
from raybench._data.ingestion.records import raw_examples
from raybench._data.parsing.conversations import CONVERSATION_COLUMNS, turns_in
from raybench._data.retrieval import faq
from raybench._data.source import Source
from raybench._errors import MissingColumn
from raybench._tasks.messages import ends_in_a_reply

#: Label Studio and Dialogflow have their texts inside `data`.
_TEXT_COLUMNS = ("text", *CONVERSATION_COLUMNS, "data.text")


def chosen_reading(source: Source) -> Source:
    """The source, with what its first records show: an FAQ, a conversation, or no labels.

    It stays as declared if the file has the declared columns, or if nothing else fits.
    """
    if source.qrels or not (path := source.test or source.train):
        return source
    file = File.of(source, path)
    if table := faq.as_one_table(source, file):
        return table
    if source.shape.calls_tools and not source.unlabelled:
        source = bfcl.by_category(source, file)
    if _has_its_columns(source, file):
        return source
    role, given, turns = source.shape.inputs[0], source.columns.get("text"), None
    if role.name == "text" and isinstance(given, str | None):
        for name in [given] if given else _TEXT_COLUMNS:
            cell = first_record(file, wanted_columns(source.name, [role], {"text": name}, {})).get(
                "text"
            )
            if (turns := turns_in(cell)) or (cell and name not in CONVERSATION_COLUMNS):
                source = replace(source, columns={**source.columns, "text": name})
                break
    target = source.shape.target.name
    if source.unlabelled or target in source.columns or _has_its_columns(source, file):
        return source
    if turns and ends_in_a_reply(turns):
        return replace(source, columns={**source.columns, target: source.columns["text"]})
    return replace(source, unlabelled=unlabelled.has_only_inputs(source))


def _has_its_columns(source: Source, file: File) -> bool:
    """The first record shows it. CoNLL takes more, since a few lines of prose may pass for it."""
    count = limits.HEAD if source.shape.file_format == "conll" else 1
    with suppress(MissingColumn):
        list(islice(raw_examples(source, file, is_tested=bool(source.test)), count))
        return True
    return False
