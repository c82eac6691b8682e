"""Multi-label classification: any number of labels for a text or a pair of texts."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling, roles
from raybench._tasks.base import BestConstant, ClassScore, Example, Metrics, Task


class Multilabel(Task):
    name = "multilabel"
    columns = roles.MULTILABEL
    metrics = ("f1", "f1_macro")
    metric_title = "micro F1"
    breakage = "went from every label right to at least one wrong"

    def tally(self, predictions: pa.Table) -> pa.Table:
        gold, predicted = (predictions[name].to_pylist() for name in ("gold", "prediction"))
        right = [sorted(set(a) & set(b)) for a, b in zip(gold, predicted, strict=True)]
        right_column = pa.array(right, roles.ARROW_TYPES["labels"])
        return super().tally(predictions).append_column("right", right_column)

    def score(self, tallies: pa.Table) -> Metrics:
        right, gold, predicted = _sizes(tallies).sum(axis=1)
        by_label = [label.f1 for label in _by_label(tallies).values()]
        return {
            "f1": float(2 * right / (gold + predicted)) if gold + predicted else None,
            "f1_macro": float(np.mean(by_label)) if by_label else None,
        }

    def resampler(self, tallies: pa.Table) -> resampling.Resampler:
        return resampling.f1(*_sizes(tallies))

    def right(self, tallies: pa.Table) -> np.ndarray:
        return np.asarray(np.ptp(_sizes(tallies), axis=0) == 0)

    def changes(self, before: Any, after: Any) -> set[str]:
        lost = {f"lost the label {label}" for label in {*before} - {*after}}
        return lost | {f"gained the label {label}" for label in {*after} - {*before}}

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        return _by_label(self.tally(predictions))

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant | None:
        from scipy.special import entr

        if not (counts := _counts(gold)):
            return None
        # The best set of labels to give every text is the few commonest.
        commonest_first = np.array(sorted(counts.values(), reverse=True))
        predicted = len(gold) * np.arange(1, len(counts) + 1)
        scores = 2 * commonest_first.cumsum() / (commonest_first.sum() + predicted)
        shares = commonest_first / len(gold)
        return BestConstant(float(scores.max()), float(np.mean(entr(shares) + entr(1 - shares))))

    def collapsed(self, predictions: pa.Table) -> bool:
        gold, predicted = (
            set(map(tuple, predictions[name].to_pylist())) for name in ("gold", "prediction")
        )
        return len(predicted) == 1 < len(gold)

    def show_answer(self, example: Example, answer: Any) -> str:
        return ", ".join(answer) or "(no label)"


def _sizes(tallies: pa.Table) -> np.ndarray:
    """For each example, how many labels are right, in the gold answer, and predicted."""
    names = "right", "gold", "prediction"
    return np.array([pc.list_value_length(tallies[name]).to_numpy() for name in names], float)


def _counts(lists: pa.ChunkedArray) -> Counter[str]:
    return Counter(pc.list_flatten(lists).to_pylist())


def _by_label(tallies: pa.Table) -> dict[str, ClassScore]:
    """As in classification, only the labels in the gold answers count."""
    right, gold, predicted = (_counts(tallies[name]) for name in ("right", "gold", "prediction"))
    return {
        label: ClassScore(2 * right[label] / (gold[label] + predicted[label]), gold[label])
        for label in sorted(gold, key=str.casefold)
    }
