"""Multiple choice. Typos go into the question, and the choices stay clean."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import roles
from raybench._tasks.base import BestConstant, Example, Task

#: The prediction of a system that chose none.
NO_CHOICE = -1


class MultipleChoice(Task):
    name = "multiple_choice"
    columns = roles.MULTIPLE_CHOICE
    metrics = ("accuracy", "accuracy_norm")
    metric_title = "accuracy"
    can_be_searched = True

    def tally(self, predictions: pa.Table) -> pa.Table:
        # Only a system that scores each choice has a second prediction, which allows for length.
        sources = {"accuracy": "prediction", "accuracy_norm": "prediction_norm"}
        return pa.table(
            {
                metric: pc.equal(predictions["gold"], predictions[source])
                for metric, source in sources.items()
                if source in predictions.column_names
            }
        )

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["accuracy"].to_numpy()

    def changes(self, before: Any, after: Any) -> set[str]:
        return {"no longer named a choice"} if after == NO_CHOICE else set()

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant:
        return BestConstant(float(np.bincount(gold.to_numpy()).max() / len(gold)))

    def show_answer(self, example: Example, answer: Any) -> str:
        return "(no choice)" if answer == NO_CHOICE else str(example["choices"][answer])
