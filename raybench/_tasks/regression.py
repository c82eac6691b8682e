"""Regression on a text or a pair of texts, such as how alike two sentences are."""

from typing import Any

import numpy as np
import pyarrow as pa

from raybench._tasks import resampling, roles
from raybench._tasks.base import BestConstant, Example, Metrics, Task

#: As shares of the gold values' range: the errors of a right answer, and of a wrong one.
NEAR, FAR = 0.1, 0.25
#: Predictions that span less of that range are one answer, give or take rounding.
FLAT = 0.01


class Regression(Task):
    name = "regression"
    columns = roles.REGRESSION
    metrics = ("correlation", "pearson", "spearman")
    metric_title = "correlation"
    lowest_score = -1.0
    breakage = (
        f"went from an error of at most {NEAR:.0%} of the labels' range to one of over {FAR:.0%}"
    )

    def tally(self, predictions: pa.Table) -> pa.Table:
        return pa.table({"gold": predictions["gold"], "prediction": _in_label_units(predictions)})

    def score(self, tallies: pa.Table) -> Metrics:
        from scipy.stats import pearsonr, spearmanr

        gold, predicted = tallies["gold"].to_numpy(), tallies["prediction"].to_numpy()
        if np.ptp(gold) == 0 or np.ptp(predicted) == 0:
            return dict.fromkeys(self.metrics)
        pearson = float(pearsonr(gold, predicted).statistic)
        spearman = float(spearmanr(gold, predicted).statistic)
        return {"correlation": (pearson + spearman) / 2, "pearson": pearson, "spearman": spearman}

    def resampler(self, tallies: pa.Table) -> resampling.Resampler:
        gold, predicted = (tallies[name].to_numpy() for name in ("gold", "prediction"))

        def mean_correlation(weights: np.ndarray) -> np.ndarray:
            # Ranks are summed example by example, which is quickest in this order in memory.
            weights = np.ascontiguousarray(weights)
            pearson = resampling.correlation(gold[:, None], predicted[:, None], weights)
            ranks = resampling.ranks(gold, weights), resampling.ranks(predicted, weights)
            return (pearson + resampling.correlation(*ranks, weights)) / 2

        return mean_correlation

    def right(self, tallies: pa.Table) -> np.ndarray:
        return _errors(tallies) <= NEAR * np.ptp(tallies["gold"])

    def broken(self, before: pa.Table, after: pa.Table) -> np.ndarray:
        return self.right(before) & (_errors(after) > FAR * np.ptp(after["gold"]))

    def changes(self, before: Any, after: Any) -> set[str]:
        return {"became too low" if after < before else "became too high"}

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant | None:
        # The mean, whose squared error is the variance.
        values = gold.to_numpy()
        return BestConstant(0.0, loss=float(values.var())) if np.ptp(values) else None

    def collapsed(self, predictions: pa.Table) -> bool:
        return bool(np.ptp(_in_label_units(predictions)) < FLAT * np.ptp(predictions["gold"]))

    def brief(self, example: Example, answer: Any) -> str | float:
        return float(answer)

    def show_answer(self, example: Example, answer: Any) -> str:
        return f"{answer:,.0f}" if abs(answer) >= 100 else f"{answer:.3g}"


def _errors(tallies: pa.Table) -> np.ndarray:
    return np.abs(tallies["prediction"].to_numpy() - tallies["gold"].to_numpy())


def _in_label_units(predictions: pa.Table) -> np.ndarray:
    """Cosines are given the labels' mean and spread, which changes no correlation."""
    gold, predicted = (predictions[name].to_numpy() for name in ("gold", "prediction"))
    if "is_cosine" in predictions.column_names and np.ptp(predicted):
        return np.asarray(
            gold.mean() + gold.std() * (predicted - predicted.mean()) / predicted.std()
        )
    return np.asarray(predicted)
