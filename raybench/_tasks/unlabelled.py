"""Scoring without labels. A system's answer to the text as it stands takes the gold's place."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling
from raybench._tasks.base import (
    KEPT_LABELS,
    LIKELIEST,
    PROBABILITIES,
    Metrics,
    Task,
    each_row,
    is_constant,
    replace_column,
)
from raybench._tasks.out_of_scope import TOP_LABEL
from raybench._tasks.roles import ARROW_TYPES

AGREEMENT, EXPECTED_DROP = "agreement", "expected_drop"
#: With a lower mean probability for its answers, a classifier's probabilities predict too little.
LEAST_CONFIDENCE = 0.5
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

    metrics = (AGREEMENT, EXPECTED_DROP)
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

    def with_reference(
        self, examples: pa.Table, answers: pa.Table, *, is_defended: bool
    ) -> pa.Table:
        """The clean examples, with the system's answers to them as their gold.

        A defence may mend the reference's own typos, so its changes give no `expected_drop`.
        """
        target = self.columns.target
        # A threshold holds for the reference too. A free answer is read later, by its gold's form.
        given = self.labelled.with_gold(examples, answers) if self.has_one_label else answers
        gold = list(map(self.labelled.as_gold, each_row(examples), given["prediction"].to_pylist()))
        examples = replace_column(examples, target.name, pa.array(gold, ARROW_TYPES[target.kind]))
        for name in ["prediction"] if is_defended else ["prediction", LIKELIEST, PROBABILITIES]:
            if name in answers.column_names:
                examples = examples.append_column(f"reference {name}", answers[name])
        return examples

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        table = self.labelled.with_gold(examples, answers)
        if self.agrees_in_part:
            pairs = (examples["reference prediction"], answers["prediction"])
            same = [a == b for a, b in zip(*(column.to_pylist() for column in pairs), strict=True)]
            table = table.append_column("same", pa.array(same))
        if f"reference {LIKELIEST}" in examples.column_names:
            table = _with_expected_drop(table, examples)
        return table

    def tally(self, predictions: pa.Table) -> pa.Table:
        tallies = self.labelled.tally(predictions)
        if "same" in predictions.column_names:
            # Even an empty answer agrees with itself.
            for name in set(self.labelled.metrics) & set(tallies.column_names):
                tallies = replace_column(
                    tallies, name, pc.if_else(predictions["same"], 1.0, tallies[name])
                )
        if EXPECTED_DROP in predictions.column_names:
            tallies = tallies.append_column(EXPECTED_DROP, predictions[EXPECTED_DROP])
        return tallies

    def score(self, tallies: pa.Table) -> Metrics:
        if self.agrees_in_part:
            return {AGREEMENT: self.labelled.score(tallies)[self.labelled.metrics[0]]}
        drop = [EXPECTED_DROP] if EXPECTED_DROP in tallies.column_names else []
        agreement: Metrics = {AGREEMENT: float(self.right(tallies).mean())}
        return agreement | {name: pc.mean(tallies[name]).as_py() for name in drop}

    def resample(self, tallies: pa.Table, weights: np.ndarray) -> np.ndarray:
        if self.agrees_in_part:
            return self.labelled.resample(tallies, weights)
        return resampling.mean(self.right(tallies).astype(float), weights)

    def right(self, tallies: pa.Table) -> np.ndarray:
        return self.labelled.right(tallies)

    def collapsed(self, predictions: pa.Table) -> bool:
        """One answer for everything agrees with itself perfectly, and is of no use."""
        is_enough = len(predictions) >= _ENOUGH_TO_COLLAPSE
        return self.has_one_label and is_enough and is_constant(predictions["prediction"])


def likeliest(
    probabilities: Mapping[Any, float], name: Callable[[Any], str] = str
) -> dict[str, Any]:
    """The columns that `expected_drop` needs, for one answer."""
    labels = sorted(probabilities, key=probabilities.__getitem__, reverse=True)[:KEPT_LABELS]
    scores = [float(probabilities[label]) for label in labels]
    return {LIKELIEST: list(map(name, labels)), PROBABILITIES: scores}


def _with_expected_drop(table: pa.Table, examples: pa.Table) -> pa.Table:
    """The probability of the reference, less that of the answer, both on the text as it stands."""
    labels, scores = (examples[f"reference {name}"] for name in (LIKELIEST, PROBABILITIES))
    if labels.null_count:
        return table
    owners, every = pc.list_parent_indices(labels).to_numpy(), pc.list_flatten(scores).to_numpy()
    best = pc.list_element(scores, 0).to_numpy()
    if every.min() < 0 or every.max() > 1 or best.mean() < LEAST_CONFIDENCE:
        return table.append_column(EXPECTED_DROP, pa.nulls(len(table), pa.float64()))
    answers = table[TOP_LABEL if TOP_LABEL in table.column_names else "prediction"]
    is_the_answer = pc.equal(pc.list_flatten(labels), answers.take(owners)).to_numpy()
    drops = best - np.bincount(owners, every * is_the_answer, len(table))
    # Under a threshold, an answer may be lost to the fallback, or another label hidden by it.
    is_same = pc.equal(table["gold"], table["prediction"]).to_numpy()
    is_rejected = pc.not_equal(answers, table["prediction"]).to_numpy()
    drops = np.where(is_same, 0, np.where(is_rejected, best, drops))
    return table.append_column(EXPECTED_DROP, pa.array(drops))
