"""What every task provides. Tasks work on Arrow and NumPy, so scoring never needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling
from raybench._tasks.roles import TOOLS, TURNS, Columns

if TYPE_CHECKING:
    from raybench._noise import Edited

Example = dict[str, Any]
Metrics = dict[str, float | None]
#: The share of the answers that are right. Every task has this figure, though few report it.
RIGHT = "right"
#: Starts the name of the tally of a user's own metric, which may be called as any other tally is.
OWN = "own "
#: The metrics of which less is better.
LOSSES = ("false_accepts", "false_rejects", "expected_drop")


@dataclass(frozen=True)
class ClassScore:
    f1: float
    #: How often the class occurs in the gold answers.
    support: int


@dataclass(frozen=True)
class BestConstant:
    """The best that a system can do if it answers without reading the text."""

    score: float
    #: Its training loss, where the gold answers are enough to tell it.
    loss: float | None = None


class Task(ABC):
    name: str
    columns: Columns
    #: The primary metric first.
    metrics: tuple[str, ...]
    #: Those of them that are the user's. Each is a mean, and has no bounds.
    own_metrics: tuple[str, ...] = ()
    #: The primary metric as people call it, and the least that it can be.
    metric_title: ClassVar[str]
    lowest_score: ClassVar[float] = 0.0
    #: What a very good system scores.
    good_score: float = 1.0
    #: What happened to the examples that `broken` finds.
    breakage: ClassVar[str] = "went from right to wrong"
    #: Whether agreement without labels is the primary metric, and not the share of equal answers.
    agrees_in_part: bool = False
    #: Whether `search: worst` works on it.
    can_be_searched: bool = False
    #: Whether the data may expect no answer, which `inputs` then tells as `may_abstain`.
    can_abstain: ClassVar[bool] = False
    #: The label of whatever is out of scope, if that is scored apart.
    fallback: str | None = None
    #: Training settings that suit this task better than the general defaults.
    defaults: ClassVar[Mapping[str, Any]] = {}
    #: Raise this when a change alters fits or predictions.
    version: int = 1
    #: Raise this when a change alters only scores, which are then computed again.
    metric_version: int = 1
    #: Whether a system's own answers take the place of the gold.
    is_unlabelled: ClassVar[bool] = False

    @property
    def labelled(self) -> "Task":
        """The same task, scored against labels."""
        return self

    @property
    def has_one_label(self) -> bool:
        """Whether an answer is one of the data's classes."""
        return self.columns.target.kind == "label"

    @property
    def has_a_number(self) -> bool:
        return self.columns.target.kind == "number"

    @property
    def has_free_answers(self) -> bool:
        """Whether an answer is found in a longer reply, by the form that its gold has."""
        return self.columns.target.kind == "solution"

    @property
    def gold_follows_text(self) -> bool:
        return self.columns.gold_follows_text

    def needs_every_word(self, field: str) -> bool:
        """Whether noise must leave out no word of this input, because the gold points into it."""
        return False

    def texts(self, examples: pa.Table, field: str) -> pa.Array:
        """The running text of one input, which is what noise and defences act on."""
        return examples[field].combine_chunks()

    def rewrite(self, examples: pa.Table, field: str, edited: "Edited") -> pa.Table:
        """Put the edited text of one input in place, and make the labels follow it."""
        return replace_column(examples, field, edited.texts)

    def inputs(self, examples: pa.Table) -> pa.Table:
        """What a system may see of a whole test split: no gold answers."""
        roles = [role.name for role in (*self.columns.every_input, TURNS, TOOLS)]
        return examples.select([name for name in roles if name in examples.column_names])

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        """A prediction's table: each example's `row` and `gold`, and the system's columns."""
        kept = {name: examples[name] for name in ("row", "group") if name in examples.column_names}
        gold = {"gold": examples[self.columns.target.name]}
        return pa.table(kept | gold | {name: answers[name] for name in answers.column_names})

    def as_gold(self, example: Example, answer: Any) -> Any:
        """One of a system's answers, in the form of a gold answer."""
        return answer

    def tally(self, predictions: pa.Table) -> pa.Table:
        """What each example adds to the metrics. Kept, so that resampling need not score again."""
        return predictions.select(["gold", "prediction"])

    def score(self, tallies: pa.Table) -> Metrics:
        """Each metric that applies to the data, as a fraction, or None where it is undefined.

        By default, a metric is the mean of the tally with its name.
        """
        built_in = (name for name in self.metrics if name not in self.own_metrics)
        names = (name for name in built_in if name in tallies.column_names)
        return {name: pc.mean(tallies[name]).as_py() for name in names}

    def resampler(self, tallies: pa.Table) -> resampling.Resampler:
        """Of the primary metric."""
        return resampling.mean(tallies[self.metrics[0]].to_numpy().astype(float))

    def other_resampler(self, metric: str, tallies: pa.Table) -> resampling.Resampler:
        """Of any metric but the primary one. One that is no mean is scored on each resample."""
        if (shares := self.shares(tallies, metric)) is not None:
            return resampling.mean(shares)
        rows = np.arange(len(tallies))

        def score_each(weights: np.ndarray) -> np.ndarray:
            drawn = (tallies.take(rows.repeat(counts)) for counts in weights.T.astype(int))
            return np.array([self.score(sample).get(metric) for sample in drawn], float)

        return score_each

    def shares(self, tallies: pa.Table, metric: str) -> np.ndarray | None:
        """If a metric is a mean: what each example adds, or NaN for one that does not count."""
        if metric == RIGHT:
            return self.right(tallies).astype(float)
        name = next((name for name in (OWN + metric, metric) if name in tallies.column_names), None)
        return tallies[name].to_numpy().astype(float) if name else None

    def bias_corrections(self, tallies: pa.Table) -> np.ndarray:
        """For each bias that the primary metric may have on so few examples, what would undo it.

        Scores are never corrected. Their intervals reach as far as each correction.
        """
        return np.zeros(1)

    @abstractmethod
    def right(self, tallies: pa.Table) -> np.ndarray:
        """Which examples were answered well enough for typos to break them."""

    def broken(self, before: pa.Table, after: pa.Table) -> np.ndarray:
        """Which examples went wrong between two tallies of the same examples."""
        return self.right(before) & ~self.right(after)

    def changes(self, before: Any, after: Any) -> set[str]:
        """How a broken answer changed, in phrases that can follow "12 answers".

        Empty where all that can be said is that it is now another answer.
        """
        return set()

    def margins(self, predictions: pa.Table) -> np.ndarray:
        """What the worst-case search lowers: how safely each answer is right, or else -inf."""
        has_scores = "confidence" in predictions.column_names
        scores = predictions["confidence"].fill_null(0).to_numpy() if has_scores else 0.0
        return np.where(self.right(self.tally(predictions)), scores, -np.inf)

    def failures(self, predictions: pa.Table) -> dict[str, int]:
        """How many answers failed in each way, where the task can tell ways apart."""
        return {}

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        """The score of each class in the gold answers, if the task has classes."""
        return {}

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant | None:
        """What every system should beat on these gold answers. None if no score can be had."""
        return None

    def collapsed(self, predictions: pa.Table) -> bool:
        """Whether the model gives one answer to everything, unless that is always right."""
        is_one_answer = is_constant(predictions["prediction"])
        return is_one_answer and not self.right(self.tally(predictions)).all()

    def show_gold(self, example: Example) -> str:
        return self.show_answer(example, example[self.columns.target.name])

    def show_answer(self, example: Example, answer: Any) -> str:
        return str(answer)

    def brief(self, example: Example, answer: Any) -> str | float:
        """An answer as a person would note it, whatever the gold. Answers differ if these do."""
        return self.show_answer(example, answer)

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
