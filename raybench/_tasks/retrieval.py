"""Retrieval. Typos go into the queries, and a system answers with document ids, best first."""

from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import roles
from raybench._tasks.base import Example, Task, each_row, replace_column

#: No metric looks further down a ranking.
DEPTH = 100
#: The grade of the document that is the query itself. No file can give it.
ITSELF = -1000
#: Each metric's name in trec_eval, and the length of the ranking that it is given.
_MEASURES = {
    "ndcg_at_10": ("ndcg_cut_10", 10),
    "mrr_at_10": ("recip_rank", 10),
    "recall_at_1": ("recall_1", 1),
    "recall_at_3": ("recall_3", 3),
    "recall_at_100": ("recall_100", DEPTH),
}


class Retrieval(Task):
    name = "retrieval"
    columns = roles.RETRIEVAL
    metrics = tuple(_MEASURES)
    metric_title, metric_version = "nDCG@10", 2
    breakage = "lost every relevant document from the top ten"
    agrees_in_part = can_be_searched = True
    defaults: ClassVar = {"epochs": 4, "learning_rate": 5e-5, "batch_size": 64}

    def as_gold(self, example: Example, answer: Any) -> Any:
        """The top ten, graded by their rank."""
        top = answer[:10] or [""]
        return {"document": top, "grade": list(range(len(top), 0, -1))}

    def with_gold(self, examples: pa.Table, answers: pa.Table) -> pa.Table:
        table = super().with_gold(examples, answers)
        if pc.min(pc.list_flatten(pc.struct_field(table["gold"], "grade"))).as_py() != ITSELF:
            return table
        rankings = [
            [
                document
                for document in row["prediction"]
                if grades(row["gold"]).get(document) != ITSELF
            ]
            for row in each_row(table.select(["gold", "prediction"]))
        ]
        return replace_column(table, "prediction", pa.array(rankings, pa.list_(pa.string())))

    def tally(self, predictions: pa.Table) -> pa.Table:
        from pytrec_eval import RelevanceEvaluator

        rows = dict(enumerate(each_row(predictions.select(["gold", "prediction"]))))
        qrels = {str(at): grades(row["gold"]) for at, row in rows.items()}
        tallies = {}
        for metric, (measure, depth) in _MEASURES.items():
            run = {
                str(at): {
                    document: -float(rank)
                    for rank, document in enumerate(row["prediction"][:depth])
                }
                for at, row in rows.items()
                if row["prediction"]
            }
            found = RelevanceEvaluator(qrels, {measure}).evaluate(run)
            # trec_eval leaves out a query that found nothing, which would hide the worst damage.
            tallies[metric] = [found[at][measure] if at in found else 0.0 for at in qrels]
        return pa.table(tallies)

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["mrr_at_10"].to_numpy() > 0

    def changes(self, before: Any, after: Any) -> set[str]:
        if not after:
            return {"found no document at all"}
        return set() if {*before[:10]} & {*after[:10]} else {"got a wholly different top ten"}

    def margins(self, predictions: pa.Table) -> np.ndarray:
        """nDCG@10. The ranks of all the relevant documents settle a tie, and so show the way."""
        tallies, deeper = self.tally(predictions), []
        for row in each_row(predictions.select(["gold", "prediction"])):
            judged, found = grades(row["gold"]), enumerate(row["prediction"], 1)
            deeper.append(sum(1 / rank for rank, document in found if judged.get(document, 0) > 0))
        margins = tallies["ndcg_at_10"].to_numpy() + 1e-9 * np.array(deeper)
        return np.where(self.right(tallies), margins, -np.inf)

    def collapsed(self, predictions: pa.Table) -> bool:
        tops = pc.list_slice(predictions["prediction"], 0, 10).to_pylist()
        return len(tops) > 1 and all(top == tops[0] for top in tops)

    def show_gold(self, example: Example) -> str:
        relevant = [_title(example, document) for document in _relevant(example)]
        return ", ".join(relevant[:3]) + (f" and {len(relevant) - 3} more" if relevant[3:] else "")

    def show_answer(self, example: Example, answer: Any) -> str:
        relevant = set(_relevant(example))
        for rank, document in enumerate(answer, 1):
            if document in relevant:
                return f"{_title(example, document)} at rank {rank}"
        return f"none relevant among {len(answer)} found" if answer else "nothing found"

    def brief(self, example: Example, answer: Any) -> str | float:
        return str(answer[0]) if answer else "nothing found"


def grades(judgements: dict[str, list[Any]]) -> dict[str, int]:
    return dict(zip(judgements["document"], judgements["grade"], strict=True))


def _title(example: Example, document: str) -> str:
    return str(example.get("titles", {}).get(document, document))


def _relevant(example: Example) -> list[str]:
    """The best first."""
    judged = grades(example["document"])
    return sorted(
        (document for document in judged if judged[document] > 0),
        key=lambda document: -judged[document],
    )
