"""What every task provides. Tasks work on Arrow and NumPy, so scoring never needs torch."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks.roles import Columns

if TYPE_CHECKING:
    from raybench._noise import Edited

Head = Literal["class", "value", "token", "span", "seq2seq"]
Example = dict[str, Any]
Metrics = dict[str, float | None]

#: One input of the model: `input_ids`, `token_type_ids`, `target`, and what the task needs to
#: decode the output. A long example may become several.
Feature = dict[str, Any]
#: A target that the loss leaves out.
IGNORED = -100
INTEGERS = pa.list_(pa.int32())


@dataclass(frozen=True)
class Codec:
    """What a task needs to turn text into one model's inputs, and its outputs into answers."""

    tokenizer: Any
    max_length: int
    #: The data's name for each output of the model.
    labels: tuple[str, ...] = ()
    max_summary_length: int | None = None
    summary_prefix: str = ""

    @cached_property
    def fingerprint(self) -> list[Any]:
        """Equal where the tokenizers' saved files are, as for two checkpoints of one model."""
        # A tokenizer saves the truncation of its last call.
        self.tokenizer("")
        with TemporaryDirectory() as folder:
            self.tokenizer.save_pretrained(folder)
            saved = sorted(path for path in Path(folder).iterdir() if path.is_file())
            digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in saved]
        return [digests, self.max_length, self.labels, self.max_summary_length, self.summary_prefix]


@dataclass(frozen=True)
class Encoded:
    """One example as the model sees it."""

    features: list[Feature]
    #: How long the example is before any truncation.
    tokens: int
    truncated: bool = False


@dataclass(frozen=True)
class ClassScore:
    f1: float
    #: How often the class occurs in the gold answers.
    support: int


class Task(ABC):
    name: ClassVar[str]
    columns: ClassVar[Columns]
    head: ClassVar[Head]
    #: The primary metric first.
    metrics: ClassVar[tuple[str, ...]]
    #: The primary metric as people call it, and the least that it can be.
    metric_title: ClassVar[str]
    lowest_score: ClassVar[float] = 0.0
    #: What happened to the examples that `broken` finds.
    breakage: ClassVar[str] = "went from right to wrong"
    #: The Arrow types of a feature's `target` and of the task's own fields.
    feature_types: ClassVar[Mapping[str, pa.DataType]]
    #: Training settings that suit this task better than the general defaults.
    defaults: ClassVar[Mapping[str, int]] = {}
    #: Raise this when a change alters fits or predictions.
    version: ClassVar[int] = 1
    #: Raise this when a change alters only scores, which are then computed again.
    metric_version: ClassVar[int] = 1

    def texts(self, examples: pa.Table, field: str) -> pa.Array:
        """The running text of one input, which is what noise and defences act on."""
        return examples[field].combine_chunks()

    def rewrite(self, examples: pa.Table, field: str, edited: "Edited") -> pa.Table:
        """Put the edited text of one input in place, and make the labels follow it."""
        return replace_column(examples, field, edited.texts)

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
        """Tokenise each example."""

    @abstractmethod
    def decode(
        self,
        examples: pa.Table,
        outputs: Iterator[list[tuple[Feature, np.ndarray]]],
        codec: Codec,
    ) -> dict[str, Any]:
        """The `prediction` column and any others, from each example's features and outputs.

        `examples` is the whole test split, since a task may read its rules from the data.
        """

    def tally(self, predictions: pa.Table) -> pa.Table:
        """What each example adds to the metrics. Kept, so that resampling need not score again."""
        return predictions.select(["gold", "prediction"])

    @abstractmethod
    def score(self, tallies: pa.Table) -> Metrics:
        """Each metric that applies to the data, as a fraction, or None where it is undefined."""

    @abstractmethod
    def resample(self, tallies: pa.Table, weights: np.ndarray) -> np.ndarray:
        """The primary metric in each resample. `resampling` describes the weights."""

    @abstractmethod
    def broken(self, before: pa.Table, after: pa.Table) -> np.ndarray:
        """Which examples went wrong between two tallies of the same examples."""

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        """The score of each class in the gold answers, if the task has classes."""
        return {}

    def collapsed(self, predictions: pa.Table) -> bool:
        """Whether the model gives one answer to everything."""
        return is_constant(predictions["prediction"])

    def show_gold(self, example: Example) -> str:
        return self.show_answer(example, example[self.columns.target.name])

    def show_answer(self, example: Example, answer: Any) -> str:
        return str(answer)

    def focus(self, example: Example, field: str) -> int:
        """The character of an input that an excerpt of it should include."""
        return 0


def is_constant(values: pa.ChunkedArray) -> bool:
    return len(values) > 1 and len(pc.unique(values)) == 1


def replace_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), table.field(name), values)


def each_row(table: pa.Table) -> Iterator[Example]:
    """Rows as dictionaries, a few at a time, so that a large table never becomes objects."""
    for batch in table.to_batches(max_chunksize=256):
        yield from batch.to_pylist()
