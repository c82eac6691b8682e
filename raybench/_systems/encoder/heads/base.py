"""What every head provides: its outputs' names, and the way from text to tokens and back."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from raybench._systems.pretrained.facts import HeadName
from raybench._tasks import Example
from raybench._training.features import Feature

INTEGERS = pa.list_(pa.int32())
#: For each example, its features with the model's output for each.
Outputs = Iterator[list[tuple[Feature, np.ndarray]]]


@dataclass(frozen=True)
class Codec:
    """What a head needs to turn text into one model's inputs, and its outputs into answers."""

    tokenizer: Any
    max_length: int
    #: The data's name for each output of the model.
    labels: tuple[str, ...] = ()
    max_summary_length: int | None = None
    summary_prefix: str = ""
    #: How many tokens the model has embeddings for.
    embeddings: int | None = None

    def save(self, folder: Path) -> None:
        """Write the tokenizer's files."""
        # A tokenizer saves the truncation of its last call, so make that a call with none.
        self.tokenizer("")
        self.tokenizer.save_pretrained(folder)

    @cached_property
    def fingerprint(self) -> list[Any]:
        """Equal where the tokenizers' saved files are, as for two models of one model."""
        with TemporaryDirectory() as folder:
            self.save(Path(folder))
            saved = sorted(path for path in Path(folder).iterdir() if path.is_file())
            digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in saved]
        limits = self.max_length, self.max_summary_length, self.embeddings
        return [digests, limits, self.labels, self.summary_prefix]


@dataclass(frozen=True)
class Encoded:
    """One example as the model sees it."""

    features: list[Feature]
    #: How long the example is before any truncation.
    tokens: int
    truncated: bool = False


class Head(ABC):
    name: ClassVar[HeadName]
    #: The Arrow types of a feature's `target` and of the head's own fields.
    feature_types: ClassVar[Mapping[str, pa.DataType]]
    #: Whether a long text is cut to `max_length`, and not read in several windows.
    truncates: ClassVar[bool] = True
    #: Whether its outputs share one probability, so that those with the same label add up.
    picks_a_label: ClassVar[bool] = False

    def new_labels(self, seen: Sequence[str]) -> tuple[str, ...]:
        """The outputs of a new head, given the labels seen in the training data."""
        return ()

    def match_labels(
        self, outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
    ) -> tuple[str, ...]:
        """The data's name for each output of a trained head, or an InputError if they differ."""
        return ()

    @abstractmethod
    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        """Tokenise each example. Only training examples have their gold answers."""

    @abstractmethod
    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        """The `prediction` column, and any others."""
