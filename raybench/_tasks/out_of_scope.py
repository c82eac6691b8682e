"""Classification with a fallback label, which also takes the answers under a threshold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._errors import AnswerError
from raybench._tasks.base import Metrics, replace_column
from raybench._tasks.classification import Classification

#: The system's own answer, before the threshold.
TOP_LABEL = "top_label"
RATES = ("false_accepts", "false_rejects")


class OutOfScope(Classification):
    metrics = (*Classification.metrics, *RATES)

    def __init__(self, fallback: str, threshold: float | None) -> None:
        self.fallback, self.threshold = fallback, threshold

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        table = super().with_gold(examples, answers.append_column(TOP_LABEL, answers["prediction"]))
        if self.threshold is None:
            return table
        if "confidence" not in table.column_names or not pc.count(table["confidence"]).as_py():
            raise AnswerError(
                "`threshold` needs probabilities, and the model gives only a label. Have it give "
                "each label's probability, or remove `threshold`."
            )
        is_unsure = pc.less(table["confidence"], self.threshold).fill_null(False)
        answered = pc.if_else(is_unsure, self.fallback, table["prediction"])
        return replace_column(table, "prediction", answered)

    def score(self, tallies: pa.Table) -> Metrics:
        return super().score(tallies) | {name: self._rate(tallies, name) for name in RATES}

    def shares(self, tallies: pa.Table, metric: str) -> np.ndarray | None:
        if metric not in RATES:
            return super().shares(tallies, metric)
        is_out, is_rejected = (
            pc.equal(tallies[name], self.fallback).to_numpy() for name in ("gold", "prediction")
        )
        counted = is_out if metric == "false_accepts" else ~is_out
        return np.where(counted, is_out != is_rejected, np.nan)

    def _rate(self, tallies: pa.Table, name: str) -> float | None:
        shares = self.shares(tallies, name)
        assert shares is not None
        return None if np.isnan(shares).all() else float(np.nanmean(shares))
