"""Classification of a text or a pair of texts."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling, roles
from raybench._tasks.base import RIGHT, BestConstant, ClassScore, Metrics, Task
from raybench._tasks.macro_f1 import MacroF1


class Classification(Task):
    name = "classification"
    columns = roles.CLASSIFICATION
    metrics: tuple[str, ...] = ("f1", "accuracy", "f1_binary")
    metric_title = "macro F1"
    can_be_searched = True

    def score(self, tallies: pa.Table) -> Metrics:
        f1 = _macro_f1(tallies)
        scores: Metrics = {"f1": f1.score, "accuracy": float(self.right(tallies).mean())}
        if len(f1.classes) == 2:
            scores["f1_binary"] = float(f1.by_class[1])
        return scores

    def shares(self, tallies: pa.Table, metric: str) -> np.ndarray | None:
        return super().shares(tallies, RIGHT if metric == "accuracy" else metric)

    def resampler(self, tallies: pa.Table) -> resampling.Resampler:
        # Scoring each resample afresh would understate the variance: a class of one or two
        # examples gets the same F1 in most of the resamples that draw it at all.
        f1 = _macro_f1(tallies)
        influences = f1.influences()
        offset = f1.score - influences.sum()
        return lambda weights: offset + influences @ weights

    def bias_corrections(self, tallies: pa.Table) -> np.ndarray:
        f1 = _macro_f1(tallies)
        return np.array([f1.small_class_correction(), f1.unseen_class_correction()])

    def right(self, tallies: pa.Table) -> np.ndarray:
        return pc.equal(tallies["gold"], tallies["prediction"]).to_numpy()

    def changes(self, before: Any, after: Any) -> set[str]:
        return {f"went from {before} to {after or 'no label'}"}

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        f1 = _macro_f1(predictions)
        return {
            name: ClassScore(float(score), int(support))
            for name, score, support in zip(f1.classes, f1.by_class, f1.support, strict=True)
        }

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant:
        # Fixed odds for the classes score at most 1 / classes, which no single label reaches.
        # The loss is that of even odds, as the training rows may be balanced where these are not.
        classes = len(gold.unique())
        return BestConstant(1 / classes, loss=math.log(classes))


def _macro_f1(tallies: pa.Table) -> MacroF1:
    return MacroF1(tallies["gold"], tallies["prediction"])
