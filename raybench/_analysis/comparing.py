"""Making comparisons of a job's results, from the store and any reviewed labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._analysis.answers import Answers
from raybench._analysis.cells import Result
from raybench._analysis.chance import own_change
from raybench._analysis.comparison import Comparison
from raybench._analysis.reviews import Reviews, message_id, read_reviews
from raybench._errors import InputError
from raybench._plan import Plan, Shard
from raybench._schema import locate
from raybench._store import Attempt, Store
from raybench._tasks import BETWEEN_TURNS, Task, each_row


class Comparisons:
    """Works each one out the first time that it is asked for."""

    def __init__(self, plan: Plan, store: Store, results: list[Result], folder: Path) -> None:
        """`folder` is the job's."""
        self._plan, self._store, self._results = plan, store, results
        specs = (benchmark["dataset"] for benchmark in plan.job["benchmarks"])
        #: By data set: its `reviewed` file.
        self.review_files = {
            spec["name"]: locate(folder, spec["reviewed"]) for spec in specs if spec.get("reviewed")
        }
        self._reviews: dict[str, Reviews] = {}
        self._ids: dict[str, list[str]] = {}
        self._answers: dict[str, Answers] = {}
        self._known: dict[tuple[object, ...], Comparison] = {}

    def of_one_system(self, before: Result, after: Result) -> Comparison:
        """With typos and without, or with a defence and without."""
        if (key := (before.cell, after.cell)) not in self._known:
            self._known[key] = self._of_one_system(before, after)
        return self._known[key]

    def to_baseline(self, baseline: Answers, result: Result) -> Comparison:
        """For answers to the very same texts, from another system or release."""
        answers = self.answers(result)
        if baseline.right is not None and answers.right is not None:
            effects = baseline.right.astype(float) - answers.right
            return Comparison(effects != 0, effects)
        differs = ~baseline.equal(answers.given, np.arange(len(answers.given)))
        return self._reviewed(differs, baseline, result)

    def answers(self, result: Result) -> Answers:
        assert result.prediction
        if (path := result.prediction.path) not in self._answers:
            task, shard = result.task, self._plan.test_shard(result.cell)
            # A search keeps its typos with its answers, and has no shard of its own.
            examples = self._examples(shard.clean if self._plan.is_searched(result.cell) else shard)
            predictions = self._table(result.prediction)["prediction"].to_pylist()
            self._answers[path] = Answers(
                list(map(task.brief, each_row(examples), predictions)),
                None if task.is_unlabelled else task.right(self._table(result.score)),
            )
        return self._answers[path]

    def messages(self, result: Result) -> list[str]:
        """The texts as they stand, with no added typos and no defence."""
        shard = self._plan.test_shard(result.cell)
        return whole_texts(result.task, self._examples(shard.clean), shard.inputs).to_pylist()

    def message_ids(self, result: Result) -> list[str]:
        if (dataset := result.cell.dataset) not in self._ids:
            self._ids[dataset] = list(map(message_id, self.messages(result)))
        return self._ids[dataset]

    def reviews(self, dataset: str) -> Reviews:
        """Empty if the file is not here, since results can be read without the data."""
        if dataset not in self._reviews:
            path = self.review_files.get(dataset)
            self._reviews[dataset] = read_reviews(path) if path and path.is_file() else Reviews()
        return self._reviews[dataset]

    def _of_one_system(self, before: Result, after: Result) -> Comparison:
        task, old, new = after.task, self._table(before.score), self._table(after.score)
        # Without labels, an answer is "right" if it agrees with the system's first one.
        differs = (
            task.broken(old, new) if task.agrees_in_part else task.right(old) ^ task.right(new)
        )
        if not task.is_unlabelled:
            effects = task.broken(old, new).astype(float) - task.broken(new, old)
            found = Comparison(effects != 0, effects)
        elif self.reviews(after.cell.dataset).labels:
            found = self._reviewed(differs, self.answers(before), after)
        else:
            found = Comparison(differs, np.where(differs, np.nan, 0), seed=after.cell.seed)
        system = after.cell.dataset, after.cell.fit
        alike = (other for other in self._results if (other.cell.dataset, other.cell.fit) == system)
        if not (own := own_change(alike)):
            return found
        return replace(found, own_change=own, asked_anew=self._other_texts(before, after))

    def _reviewed(self, differs: np.ndarray, before: Answers, after: Result) -> Comparison:
        reviews, ids = self.reviews(after.cell.dataset), self.message_ids(after)
        indices = np.array([at for at in np.flatnonzero(differs) if ids[at] in reviews.labels], int)
        labels: list[str | float] = [reviews.labels[ids[at]] for at in indices]
        effects = np.where(differs, np.nan, 0)
        effects[indices] = before.equal(labels, indices).astype(float)
        effects[indices] -= self.answers(after).equal(labels, indices)
        skipped = np.array([key in reviews.skipped for key in ids])
        return Comparison(differs, effects, skipped, after.cell.seed)

    def _other_texts(self, before: Result, after: Result) -> float:
        """The share of the examples whose text is not the same for both."""
        shards = [self._plan.test_shard(result.cell) for result in (before, after)]
        tables = [self._store.examples(shard.key) for shard in shards]
        if self._plan.is_searched(after.cell) or None in tables:
            return 1.0
        old, new = (whole_texts(after.task, table, shards[0].inputs) for table in tables)
        return float(np.mean(pc.not_equal(old, new)))

    def _examples(self, shard: Shard) -> pa.Table:
        if (examples := self._store.examples(shard.key)) is None:
            raise InputError(f"The store {self._store} has lost the texts of a test. Run the job.")
        return examples

    def _table(self, attempt: Attempt | None) -> pa.Table:
        assert attempt
        return self._store.table(attempt)


def whole_texts(task: Task, examples: pa.Table, fields: tuple[str, ...]) -> pa.Array:
    """For people: each example's inputs and turns, a line for each."""
    joined = pc.binary_join_element_wise(*(task.texts(examples, field) for field in fields), "\n")
    return pc.replace_substring(joined, BETWEEN_TURNS, "\n")
