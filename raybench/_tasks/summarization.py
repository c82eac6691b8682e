"""Abstractive summarisation. Noise goes into the text, and the summaries stay clean."""

from functools import cache
from statistics import fmean
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from raybench._tasks import roles
from raybench._tasks.base import BestConstant, Example, Task, each_row
from raybench._tasks.words import WORD

#: How many summaries are tried as the constant prediction, and on how many examples.
_CANDIDATES, _SAMPLE = 5, 100


class Summarization(Task):
    name = "summarization"
    columns = roles.SUMMARIZATION
    metrics = ("rouge1", "rouge2", "rougeL")
    metric_title = "ROUGE-1"
    agrees_in_part = True
    good_score = 0.5
    breakage = "lost more than a quarter of their ROUGE-1"
    defaults: ClassVar = {"max_length": 512, "batch_size": 8, "max_summary_length": 128, "beams": 1}

    def as_gold(self, example: Example, answer: Any) -> Any:
        return [answer]

    def tally(self, predictions: pa.Table) -> pa.Table:
        from rouge_score.rouge_scorer import RougeScorer

        scorer = RougeScorer(list(self.metrics), tokenizer=_AnyScriptTokenizer())
        scores = (
            scorer.score_multi(row["gold"], row["prediction"]) for row in each_row(predictions)
        )
        return pa.Table.from_pylist(
            [{name: float(score[name].fmeasure) for name in self.metrics} for score in scores]
        )

    def right(self, tallies: pa.Table) -> np.ndarray:
        return tallies["rouge1"].to_numpy() > 0

    def broken(self, before: pa.Table, after: pa.Table) -> np.ndarray:
        return after["rouge1"].to_numpy() < 0.75 * before["rouge1"].to_numpy()

    def changes(self, before: Any, after: Any) -> set[str]:
        if len(after) < len(before) / 2:
            return {"shrank to under half their length"}
        return {"grew to over twice their length"} if len(after) > 2 * len(before) else set()

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant | None:
        """The best of a few examples' summaries, as the summary of the other examples."""
        from rouge_score.rouge_scorer import RougeScorer

        if len(gold) < 2:
            return None
        scorer = RougeScorer(["rouge1"], tokenizer=_AnyScriptTokenizer())
        sample = gold.take(np.random.default_rng(0).permutation(len(gold))[:_SAMPLE]).to_pylist()
        scores = []
        for at, (candidate, *_) in enumerate(sample[:_CANDIDATES]):
            others = sample[:at] + sample[at + 1 :]
            found = (scorer.score_multi(references, candidate)["rouge1"] for references in others)
            scores.append(fmean(score.fmeasure for score in found))
        return BestConstant(max(scores))

    def show_gold(self, example: Example) -> str:
        return self.show_answer(example, example["summary"][0])


class _AnyScriptTokenizer:
    """rouge-score's stemming tokenizer, except that it keeps the words that are not ASCII."""

    def __init__(self) -> None:
        from rouge_score.tokenizers import DefaultTokenizer

        self._stem = cache(DefaultTokenizer(use_stemmer=True).tokenize)

    def tokenize(self, text: str) -> list[str]:
        words = WORD.findall(text.lower())
        return [self._stem(word)[0] if word.isascii() else word for word in words]
