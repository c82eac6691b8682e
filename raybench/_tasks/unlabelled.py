"""Scoring without labels. A system's answer to the text as it stands takes the gold's place."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling
from raybench._tasks.base import Metrics, Task, each_row, replace_column
from raybench._tasks.roles import ARROW_TYPES

AGREEMENT = "agreement"
_REFERENCE = "reference prediction"
#: So many texts with one answer are no accident.
_ENOUGH_TO_COLLAPSE = 30
#: Editing, judging and showing an example are the same whatever gave its gold.
_AS_WITH_LABELS = (
    *("texts", "rewrite", "needs_every_word", "inputs", "as_gold"),
    *("broken", "changes", "margins", "failures", "shares", "class_scores"),
    *("show_gold", "show_answer", "brief", "focus"),
)


class Unlabelled(Task):
    """A task whose examples have no gold. It measures agreement, by the task's own judgement."""

    metrics = (AGREEMENT,)
    metric_title, breakage, is_unlabelled = AGREEMENT, "changed", True

    def __init__(self, task: Task) -> None:
        self._task = task
        self.name, self.columns, self.agrees_in_part = task.name, task.columns, task.agrees_in_part
        self.version, self.metric_version = task.version, task.metric_version
        self.can_be_searched, self.good_score = task.can_be_searched, task.good_score
        for method in _AS_WITH_LABELS:
            setattr(self, method, getattr(task, method))

    @property
    def labelled(self) -> Task:
        return self._task

    def with_reference(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        """The clean examples, with the system's answers to them as their gold."""
        target = self.columns.target
        # A threshold holds for the reference too. A free answer is read later, by its gold's form.
        given = self.labelled.with_gold(examples, answers) if self.has_one_label else answers
        gold = list(map(self.labelled.as_gold, each_row(examples), given["prediction"].to_pylist()))
        examples = replace_column(examples, target.name, pa.array(gold, ARROW_TYPES[target.kind]))
        return examples.append_column(_REFERENCE, answers["prediction"])

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        table = self.labelled.with_gold(examples, answers)
        if self.agrees_in_part:
            pairs = (examples[_REFERENCE], answers["prediction"])
            same = [a == b for a, b in zip(*(column.to_pylist() for column in pairs), strict=True)]
            table = table.append_column("same", pa.array(same))
        return table

    def tally(self, predictions: pa.Table) -> pa.Table:
        tallies = self.labelled.tally(predictions)
        if "same" in predictions.column_names:
            # Even an empty answer agrees with itself.
            for name in set(self.labelled.metrics) & set(tallies.column_names):
                tallies = replace_column(
                    tallies, name, pc.if_else(predictions["same"], 1.0, tallies[name])
                )
        return tallies

    def score(self, tallies: pa.Table) -> Metrics:
        if self.agrees_in_part:
            return {AGREEMENT: self.labelled.score(tallies)[self.labelled.metrics[0]]}
        return {AGREEMENT: float(self.right(tallies).mean())}

    def resampler(self, tallies: pa.Table) -> resampling.Resampler:
        if self.agrees_in_part:
            return self.labelled.resampler(tallies)
        return resampling.mean(self.right(tallies).astype(float))

    def right(self, tallies: pa.Table) -> np.ndarray:
        return self.labelled.right(tallies)

    def collapsed(self, predictions: pa.Table) -> bool:
        """One answer for everything agrees with itself perfectly, and is of no use."""
        answers = set(map(repr, predictions["prediction"].to_pylist()))
        return len(answers) == 1 and len(predictions) >= _ENOUGH_TO_COLLAPSE
