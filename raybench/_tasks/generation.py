"""Generation with a right answer, such as the result of a word problem."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from raybench._reading.reader import Reading
from raybench._reading.solutions import Gold
from raybench._tasks import roles
from raybench._tasks.base import BestConstant, Example, Task, each_row


class Generation(Task):
    name = "generation"
    columns = roles.GENERATION
    metrics = ("exact_match", "f1")
    metric_title = "exact match"
    agrees_in_part = True

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        """The system's `prediction` is its whole reply, which is read here, by the gold's form.

        Of several golds, the table has the one that is nearest to the answer.
        """
        read = [
            _read(example, row["prediction"], row.get("fault"))
            for example, row in zip(each_row(examples), each_row(answers), strict=True)
        ]
        table = super().with_gold(examples, answers)
        columns = {name: table[name] for name in table.column_names} | {
            "gold": [gold.text for gold, _ in read],
            "prediction": [reading.answer or "" for _, reading in read],
            "fault": pa.array([reading.fault for _, reading in read], pa.string()),
            "reply": answers["prediction"],
        }
        if "decimal_comma" in examples.column_names:
            columns["decimal_comma"] = examples["decimal_comma"]
        return pa.table(columns)

    def tally(self, predictions: pa.Table) -> pa.Table:
        pairs = (
            (Gold(row["gold"], "decimal_comma" in row), row["prediction"])
            for row in each_row(predictions)
        )
        return pa.Table.from_pylist(
            [
                {"exact_match": float(gold.accepts(answer)), "f1": gold.f1(answer)}
                for gold, answer in pairs
            ]
        )

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["exact_match"].to_numpy() == 1

    def changes(self, before: Any, after: Any) -> set[str]:
        return set() if after else {"became no answer"}

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant:
        return BestConstant(max(Counter(gold.to_pylist()).values()) / len(gold))

    def show_gold(self, example: Example) -> str:
        return " or ".join(gold.text for gold in _golds(example))

    def show_answer(self, example: Example, answer: Any) -> str:
        return answer or "(no answer)"


def _golds(example: Example) -> list[Gold]:
    return [
        Gold.of(written, example.get("extract"), "decimal_comma" in example)
        for written in example["answer"].split(roles.OR)
    ]


def _read(example: Example, reply: str, fault: str | None) -> tuple[Gold, Reading]:
    def nearness(pair: tuple[Gold, Reading]) -> tuple[bool, float, bool]:
        gold, answer = pair[0], pair[1].answer or ""
        return gold.accepts(answer), gold.f1(answer), bool(answer)

    asked = example["text"], example.get("extract")
    return max(((gold, gold.read(reply, fault, *asked)) for gold in _golds(example)), key=nearness)
