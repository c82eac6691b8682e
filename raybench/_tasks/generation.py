"""Generation with one right answer, such as the result of a word problem."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling, roles
from raybench._tasks.base import BestConstant, Example, Metrics, Task, each_row
from raybench._tasks.replies import UNREADABLE
from raybench._tasks.squad import score_answer

#: A minus sign counts unless it joins two things, as in 16-3.
NUMBER = r"(?:(?<![\w)])[-−])?[$€£]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_ONLY_A_NUMBER = re.compile(rf"\s*({NUMBER})[.%]?\s*")


class Generation(Task):
    name = "generation"
    columns = roles.GENERATION
    metrics = ("exact_match", "f1")
    metric_title = "exact match"

    def inputs(self, examples: pa.Table) -> pa.Table:
        return examples.select(
            [name for name in ("text", "extract") if name in examples.column_names]
        )

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        """`gold` and `prediction` hold only the answer that is extracted from each text."""
        golds, predictions, faults = [], [], []
        for example, row in zip(each_row(examples), each_row(answers), strict=True):
            golds.append(gold := _gold(example))
            # Where a number is wanted, it is by default the last one in the reply.
            pattern = example.get("extract") or (None if _number(gold) is None else NUMBER)
            found = extract(pattern, row["prediction"])
            predictions.append(found or "")
            faults.append(row.get("fault") or (None if found else UNREADABLE))
        table = super().with_gold(examples, answers)
        columns = {"reply": answers["prediction"]} | {
            name: table[name] for name in table.column_names
        }
        extracted = {"gold": golds, "prediction": predictions}
        return pa.table(columns | extracted | {"fault": pa.array(faults, pa.string())})

    def tally(self, predictions: pa.Table) -> pa.Table:
        scores = (_score(row["prediction"], row["gold"]) for row in each_row(predictions))
        return pa.Table.from_pylist([dict(zip(self.metrics, one, strict=True)) for one in scores])

    def score(self, tallies: pa.Table) -> Metrics:
        return {metric: pc.mean(tallies[metric]).as_py() for metric in self.metrics}

    def resample(self, tallies: pa.Table, weights: np.ndarray) -> np.ndarray:
        return resampling.mean(tallies["exact_match"].to_numpy(), weights)

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["exact_match"].to_numpy() == 1

    def changes(self, before: Any, after: Any) -> set[str]:
        return set() if after else {"became no answer"}

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant:
        return BestConstant(max(Counter(gold.to_pylist()).values()) / len(gold))

    def show_gold(self, example: Example) -> str:
        return _gold(example)

    def show_answer(self, example: Example, answer: Any) -> str:
        return answer or "(no answer)"


def extract(pattern: str | None, text: str) -> str | None:
    """The last match, or its first group that matched. With no pattern, the whole text."""
    if pattern is None:
        return text.strip()
    if not (matches := list(re.finditer(pattern, text))):
        return None
    return next(filter(None, matches[-1].groups()), matches[-1][0]).strip()


def _gold(example: Example) -> str:
    return extract(example.get("extract"), example["answer"]) or ""


def _score(answer: str, gold: str) -> tuple[float, float]:
    if (number := _number(gold)) is None:
        return score_answer(answer, [gold]) if answer else (0.0, 0.0)
    is_right = float(_number(answer) == number)
    return is_right, is_right


def _number(text: str) -> Decimal | None:
    found = _ONLY_A_NUMBER.fullmatch(text)
    return Decimal(re.sub(r"[$€£,]", "", found[1]).replace("−", "-")) if found else None
