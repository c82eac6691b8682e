"""The columns that a task needs, and the Arrow type that each has once it is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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

    @property
    def is_stratified(self) -> bool:
        """Whether splits and samples are drawn by its values."""
        return self.kind in ("label", "labels")

    @property
    def points_into_text(self) -> bool:
        return self.kind in ("tags", "answers")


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
    #: Further names under which a role's column is looked for.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    #: What a job's `columns` may name besides the inputs and the target.
    further_roles: tuple[str, ...] = ()
    #: Whether the input is a question, which a file may give a passage for.
    asks_a_question: bool = False
    #: Whether the input is a document, so that a list in its place holds its sentences.
    reads_documents: bool = False
    #: Whether an example may offer `TOOLS`, and its gold be calls to them.
    calls_tools: bool = False

    @property
    def every_input(self) -> tuple[Role, ...]:
        return (*self.inputs, *self.clean_inputs)

    @property
    def role_names(self) -> tuple[str, ...]:
        return (*(role.name for role in (*self.every_input, self.target)), *self.further_roles)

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
NER = Columns(
    (Role("tokens", "tokens"),),
    Role("tags", "tags"),
    file_format="conll",
    further_roles=("sentence",),
)
QA = Columns(
    (Role("question", "text"), Role("context", "text")),
    Role("answers", "answers"),
    file_format="squad",
    grouped_by="context",
)
SUMMARIZATION = Columns(
    (Role("text", "text"),), Role("summary", "references"), reads_documents=True
)
MULTIPLE_CHOICE = Columns(
    (Role("question", "text"),),
    Role("label", "choice"),
    clean_inputs=(Role("choices", "choices"),),
    asks_a_question=True,
)
GENERATION = Columns((Role("text", "text"),), Role("answer", "solution"), asks_a_question=True)
STRUCTURED = Columns(
    (Role("text", "text"),),
    Role("answer", "structure"),
    aliases={"text": ("question", "query"), "tools": ("function", "functions")},
    further_roles=("tools",),
    calls_tools=True,
)
#: An example has these only where its data does. Both hold JSON, and never get typos.
TURNS, TOOLS = Role("turns", "text", optional=True), Role("tools", "text", optional=True)
RETRIEVAL = Columns(
    (Role("text", "text"),),
    Role("document", "judgements"),
    aliases={"text": ("query", "question")},
    further_roles=("id", "title", "query", "query_id"),
)
