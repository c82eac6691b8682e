"""What becomes of a model's trained head when it is fine-tuned again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from raybench._errors import LabelMismatch
from raybench._reading.labels import LabelNames
from raybench._systems.encoder.heads.base import Head
from raybench._systems.encoder.heads.labels import UnmatchedLabels
from raybench._systems.pretrained.facts import ModelFacts

#: Marks an output that starts from random weights.
NEW = -1
#: The heads that end in one output for each label. Most architectures save them all under one name.
_LABELLED = ("class", "multilabel", "value", "token")


@dataclass(frozen=True)
class Reuse:
    #: For each label, the model's output that it starts from, or `NEW`. None where
    #: transformers' own loading is right: it keeps a head of the same size, in the same order.
    kept: tuple[int, ...] | None = None
    note: str | None = None
    #: The model's name for each label's output, if they all stay.
    names: tuple[str, ...] = ()


def reuse(head: Head, facts: ModelFacts, labels: tuple[str, ...]) -> Reuse:
    """`labels` are the outputs that the fine-tuned head will have."""
    outputs, trained = facts.outputs, set(facts.trained_heads) & set(_LABELLED)
    if head.name not in _LABELLED or not trained:
        return Reuse()
    if len(outputs) != len(labels):
        sizes = f"{len(outputs)} outputs and the data needs {len(labels)}"
        return Reuse(note=f"gets a new head, because its own has {sizes}")
    if (head.name == "token") != ("token" in trained):
        return Reuse((NEW,) * len(labels), "gets a new head, because its own is for another task")

    names = _names(head, outputs, labels)
    kept = tuple(names.index(label) if label in names else NEW for label in labels)
    new = [label for label, source in zip(labels, kept, strict=True) if source == NEW]
    if not new:
        note = "keeps its trained head, whose outputs match the data's labels"
    elif len(new) < len(labels):
        note = f"keeps the outputs that match the data's labels, and gets new ones for {new}"
    else:
        note = f"gets a new head, because none of its outputs {list(outputs)} is a label"
    own = () if new else tuple(outputs[source] for source in kept)
    return Reuse(None if kept == tuple(range(len(labels))) else kept, note, own)


def _names(head: Head, outputs: Sequence[str], labels: tuple[str, ...]) -> Sequence[str]:
    """The data's name for each output. Unless all labels match, only equal names count."""
    with suppress(LabelMismatch, UnmatchedLabels):
        return head.match_labels(outputs, labels, {})
    return list(map(LabelNames(labels), outputs))
