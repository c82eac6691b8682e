"""A head turns examples into tokens, and the model's outputs into answers."""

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
#: One list for each example. It pairs each window of the example with the model's output.
Outputs = Iterator[list[tuple[Feature, np.ndarray]]]


@dataclass(frozen=True)
class Codec:
    """One model's tokenizer, limits on length and labels."""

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
        # A tokenizer saves the truncation settings of its last call. This call clears them.
        self.tokenizer("")
        self.tokenizer.save_pretrained(folder)

    @cached_property
    def fingerprint(self) -> list[Any]:
        """Codecs with the same fingerprint tokenise alike, so fits can share their features."""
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
    #: How many tokens the example has before any truncation.
    tokens: int
    truncated: bool = False


class Head(ABC):
    name: ClassVar[HeadName]
    #: The Arrow types of the columns that this head adds to a feature, such as `target`.
    feature_types: ClassVar[Mapping[str, pa.DataType]]
    #: Whether a long text is cut to `max_length`. If not, it is read in several windows.
    truncates: ClassVar[bool] = True
    #: Whether its outputs go through a softmax. Two with the same label are then added up.
    picks_a_label: ClassVar[bool] = False

    def new_labels(self, seen: Sequence[str]) -> tuple[str, ...]:
        """The label of each output of a new head. `seen` has the training data's labels."""
        return ()

    def match_labels(
        self, outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
    ) -> tuple[str, ...]:
        """The data's label for each output of a trained head. InputError if some have no output."""
        return ()

    @abstractmethod
    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        """Tokenise each example. Only training examples have their gold answers."""

    @abstractmethod
    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        """The answers as columns: `prediction`, and others such as `confidence`."""
