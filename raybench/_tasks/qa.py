"""Extractive question answering, with unanswerable questions."""

from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import roles
from raybench._tasks.base import (
    BestConstant,
    ClassScore,
    Example,
    Metrics,
    Task,
    each_row,
    replace_column,
)
from raybench._tasks.squad import character_f1, score_answer
from raybench._tasks.words import UNSPACED_LETTER

if TYPE_CHECKING:
    from raybench._noise import Edited

#: Data gets `f1_characters` if over this share of its answers are in a script without spaces.
UNSPACED_SHARE = 0.05


class QuestionAnswering(Task):
    name = "qa"
    columns = roles.QA
    metrics = ("f1", "exact_match", "f1_has_answer", "f1_no_answer", "f1_characters")
    metric_title = "answer F1"
    agrees_in_part, can_abstain = True, True
    breakage = "went from an exact answer to one with an F1 under 0.5"
    defaults: ClassVar = {"max_length": 384}

    def needs_every_word(self, field: str) -> bool:
        return field == "context"

    def rewrite(self, examples: pa.Table, field: str, edited: "Edited") -> pa.Table:
        examples = super().rewrite(examples, field, edited)
        if field != "context" or examples["answers"].null_count:
            return examples
        answers = examples["answers"].combine_chunks()
        texts, starts = answers.flatten()
        counts = pc.list_value_length(texts).to_numpy()
        question = np.repeat(np.arange(len(answers)), counts)
        starts = starts.flatten().to_numpy()
        lengths = pc.utf8_length(texts.flatten()).to_numpy()
        is_placed, starts = starts >= 0, np.maximum(starts, 0)
        starts, ends = edited.follow(question, starts, starts + lengths * is_placed)
        contexts = edited.texts.to_pylist()
        found = [contexts[at][a:b] for at, a, b in zip(question, starts, ends, strict=True)]
        kept = pc.if_else(is_placed, pa.array(found, pa.string()), texts.flatten())
        offsets = np.concatenate([[0], np.cumsum(counts)])
        fields = [
            pa.ListArray.from_arrays(offsets, kept),
            pa.ListArray.from_arrays(
                offsets, pa.array(np.where(is_placed, starts, -1), pa.int32())
            ),
        ]
        return replace_column(
            examples, "answers", pa.StructArray.from_arrays(fields, type=answers.type)
        )

    def inputs(self, examples: pa.Table) -> pa.Table:
        # Data in which every question has an answer follows SQuAD 1.1, where no model abstains.
        counts = pc.list_value_length(pc.struct_field(examples["answers"], "text"))
        may_abstain = pa.repeat(pc.min(counts).as_py() == 0, len(examples))
        return super().inputs(examples).append_column("may_abstain", may_abstain)

    def as_gold(self, example: Example, answer: Any) -> Any:
        """An answer that is not in the context starts at -1, and so follows no typo."""
        return {"text": [answer], "answer_start": [example["context"].find(answer)]}

    def tally(self, predictions: pa.Table) -> pa.Table:
        every_gold = pc.list_flatten(pc.struct_field(predictions["gold"], "text")).to_pylist()
        # A few Chinese names in English data are no reason for another metric.
        unspaced = sum(bool(UNSPACED_LETTER.search(gold)) for gold in every_gold)
        by_characters = unspaced > UNSPACED_SHARE * len(every_gold)
        tallies = []
        for row in each_row(predictions):
            exact, f1 = score_answer(row["prediction"], golds := row["gold"]["text"])
            scores = {"f1": f1, "exact_match": exact}
            if by_characters:
                scores["f1_characters"] = character_f1(row["prediction"], golds)
            # A reply with a fault has no answer, which is not saying that there is none.
            scores = dict.fromkeys(scores, 0.0) if row.get("fault") else scores
            tallies.append(scores | {"has_answer": bool(golds)})
        return pa.Table.from_pylist(tallies)

    def score(self, tallies: pa.Table) -> Metrics:
        f1, has_answer = tallies["f1"], tallies["has_answer"]
        with_answer, without = pc.if_else(has_answer, f1, None), pc.if_else(has_answer, None, f1)
        tallies = tallies.append_column("f1_has_answer", with_answer)
        return super().score(tallies.append_column("f1_no_answer", without))

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["exact_match"].to_numpy() == 1

    def broken(self, before: pa.Table, after: pa.Table) -> np.ndarray:
        return self.right(before) & (after["f1"].to_numpy() < 0.5)

    def changes(self, before: Any, after: Any) -> set[str]:
        if before and after:
            return {"moved to other words"}
        return {"became no answer" if before else "answered a question that has no answer"}

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        tallies = self.tally(predictions)
        f1, has_answer = tallies["f1"].to_numpy(), tallies["has_answer"].to_numpy()
        classes = {"has an answer": f1[has_answer], "has no answer": f1[~has_answer]}
        return {
            name: ClassScore(float(scores.mean()), len(scores))
            for name, scores in classes.items()
            if len(scores)
        }

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant:
        # The commonest answer, which is often to abstain.
        answers = pc.struct_field(gold, "text").to_pylist()
        [(commonest, _)] = Counter(texts[0] if texts else "" for texts in answers).most_common(1)
        return BestConstant(fmean(score_answer(commonest, texts)[1] for texts in answers))

    def show_gold(self, example: Example) -> str:
        return self.show_answer(example, next(iter(example["answers"]["text"]), ""))

    def show_answer(self, example: Example, answer: Any) -> str:
        return answer or "(no answer)"

    def focus(self, example: Example, field: str) -> int:
        answers = example["answers"] if field == "context" else None
        return next(iter(answers["answer_start"]), 0) if answers else 0
