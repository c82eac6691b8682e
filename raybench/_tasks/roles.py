"""The columns that a task needs, and the Arrow type that each has once it is read."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

Kind = Literal[
    "text",
    "label",
    "labels",
    "number",
    "tokens",
    "tags",
    "answers",
    "references",
    "choices",
    "choice",
    "solution",
    "judgements",
    "structure",
]
#: The kinds of target whose values are names of classes.
CATEGORICAL: tuple[Kind, ...] = ("label", "labels", "tags")
#: Joins the accepted answers of a `solution`. It is ASCII's unit separator.
OR = "\x1f"

ARROW_TYPES: dict[Kind, pa.DataType] = {
    "text": pa.string(),
    "label": pa.string(),
    "labels": pa.list_(pa.string()),  # distinct and sorted
    "number": pa.float64(),
    "tokens": pa.list_(pa.string()),
    "tags": pa.list_(pa.string()),
    "answers": pa.struct({"text": pa.list_(pa.string()), "answer_start": pa.list_(pa.int32())}),
    "references": pa.list_(pa.string()),
    "choices": pa.list_(pa.string()),
    "choice": pa.int32(),  # counting from 0
    "solution": pa.string(),
    "structure": pa.string(),  # JSON
    "judgements": pa.struct({"document": pa.list_(pa.string()), "grade": pa.list_(pa.int32())}),
}


@dataclass(frozen=True)
class Role:
    """What one column means to a task."""

    name: str
    kind: Kind
    optional: bool = False

    @property
    def is_categorical(self) -> bool:
        return self.kind in CATEGORICAL


@dataclass(frozen=True)
class Columns:
    """The shape of a task's examples: what the model reads, and what it should answer."""

    inputs: tuple[Role, ...]
    target: Role
    #: A file format that fixes the columns, besides the tables that every task reads.
    file_format: Literal["conll", "squad"] | None = None
    #: The input that related examples share. They are split and resampled together.
    grouped_by: str | None = None
    #: Further inputs, which never get typos.
    clean_inputs: tuple[Role, ...] = ()

    @property
    def every_input(self) -> tuple[Role, ...]:
        return (*self.inputs, *self.clean_inputs)

    @property
    def has_corpus(self) -> bool:
        return self.target.kind == "judgements"

    @property
    def gold_follows_text(self) -> bool:
        """Whether the gold points into the text or copies from it, and so changes with it."""
        return self.target.kind in ("tags", "answers", "structure")


TEXTS = (Role("text", "text"), Role("text_pair", "text", optional=True))

CLASSIFICATION = Columns(TEXTS, Role("label", "label"))
MULTILABEL = Columns(TEXTS, Role("label", "labels"))
REGRESSION = Columns(TEXTS, Role("label", "number"))
NER = Columns((Role("tokens", "tokens"),), Role("tags", "tags"), file_format="conll")
QA = Columns(
    (Role("question", "text"), Role("context", "text")),
    Role("answers", "answers"),
    file_format="squad",
    grouped_by="context",
)
SUMMARIZATION = Columns((Role("text", "text"),), Role("summary", "references"))
MULTIPLE_CHOICE = Columns(
    (Role("question", "text"),), Role("label", "choice"), clean_inputs=(Role("choices", "choices"),)
)
GENERATION = Columns((Role("text", "text"),), Role("answer", "solution"))
STRUCTURED = Columns((Role("text", "text"),), Role("answer", "structure"))
#: An example has these only where its data does. Both hold JSON, and never get typos.
TURNS, TOOLS = Role("turns", "text", optional=True), Role("tools", "text", optional=True)
RETRIEVAL = Columns((Role("text", "text"),), Role("document", "judgements"))
