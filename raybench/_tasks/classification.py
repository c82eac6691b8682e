"""Classification of a text or a pair of texts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling, roles
from raybench._tasks.base import (
    ClassScore,
    Metrics,
    Task,
    is_constant,
)


class Classification(Task):
    name = "classification"
    columns = roles.CLASSIFICATION
    metrics = ("f1", "accuracy", "f1_binary")
    metric_title = "macro F1"

    def score(self, tallies: pa.Table) -> Metrics:
        classes, _, f1 = _by_class(tallies, np.ones((len(tallies), 1)))
        scores: Metrics = {"f1": float(f1.mean()), "accuracy": float(_right(tallies).mean())}
        if len(classes) == 2:
            scores["f1_binary"] = float(f1[1, 0])
        return scores

    def resample(self, tallies: pa.Table, weights: np.ndarray) -> np.ndarray:
        _, _, f1 = _by_class(tallies, weights)
        # A class that a resample did not draw is not one of its classes.
        return np.nanmean(f1, axis=0)

    def broken(self, before: pa.Table, after: pa.Table) -> np.ndarray:
        return _right(before) & ~_right(after)

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        names, support, f1 = _by_class(predictions, np.ones((len(predictions), 1)))
        return {
            name: ClassScore(float(score), int(count))
            for name, [count], [score] in zip(names, support, f1, strict=True)
        }

    def collapsed(self, predictions: pa.Table) -> bool:
        return super().collapsed(predictions) and not is_constant(predictions["gold"])


def _right(tallies: pa.Table) -> np.ndarray:
    return pc.equal(tallies["gold"], tallies["prediction"]).to_numpy()


def _by_class(tallies: pa.Table, weights: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The classes, and the support and the F1 of each in each resample."""
    classes = sorted(tallies["gold"].unique().to_pylist(), key=str.casefold)
    # Only the data's classes are averaged. Otherwise one stray prediction of another class
    # would add a zero to the mean, and pose as damage.
    spare = len(classes)
    gold, predicted = (
        pc.index_in(tallies[name], pa.array(classes)).fill_null(spare).to_numpy()
        for name in ("gold", "prediction")
    )
    support, claimed, right = (
        resampling.totals(codes, spare + 1, weights)[:spare]
        for codes in (gold, predicted, np.where(gold == predicted, gold, spare))
    )
    return classes, support, resampling.ratio(2 * right, (support + claimed) * (support > 0))
