"""`search: worst` against two of TextAttack's recipes, with the same budgets of edits and queries.

It needs `pip install textattack`, which downloads NLTK's data when it is first imported. The times
are CPU seconds on one thread.

python -m benchmarks.worst_case --data FOLDER [--sentences 200] [--alone]
"""

import random
import sys
import tempfile
import time
from dataclasses import dataclass
from statistics import fmean
from unittest.mock import MagicMock

import numpy as np
import torch
import transformers

import raybench
from benchmarks.audit import SENTIMENT
from benchmarks.in_process import run_here
from benchmarks.options import data_parser
from raybench._analysis.examples import choose_pairs, example_rows
from raybench._noise import load_noise
from raybench._store import Store
from raybench._trials.editing import add_typos

LEVEL, QUERIES = 3, 300


@dataclass
class Sentence:
    text: str
    label: int
    budget: int


def show(name: str, right: int, broken: list[tuple[int, int]], seconds: float) -> None:
    """`broken` has the edits and the queries that each success took."""
    edits, queries = (
        fmean(outcome[at] for outcome in broken) if broken else np.nan for at in (0, 1)
    )
    share = f"{len(broken)} of {right} ({len(broken) / right:.0%})"
    print(f"| {name} | {share} | {edits:.1f} | {queries:.0f} | {seconds:.0f} |", flush=True)


def ours(file: str, sentences: int) -> list[Sentence]:
    """Returns the sentences that the model gets right. Its time includes loading the model."""
    dataset = {"name": "sst2", "test": file, "limit": {"test": sentences}}
    job = raybench.Job(
        noise={"kind": "typing", "levels": [0, LEVEL], "search": "worst", "queries": QUERIES},
        training={"precision": "fp32"},
        benchmarks=[{"dataset": dataset, "models": [{"path": SENTIMENT, "finetune": False}]}],
    )
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        results = run_here(job, Store(folder))
        seconds = time.process_time() - started
        [pair] = choose_pairs(results, {"at": LEVEL})
        rows = example_rows(pair, everything=True)
        budgets = add_typos(pair.examples[0], "text", pair.shard, load_noise("typing")).asked
    right = [
        Sentence(row["clean_text"], int(row["gold"]), int(budget))
        for row, budget in zip(rows, budgets, strict=True)
        if row["clean_prediction"] == row["gold"]
    ]
    show("raybench", len(right), [(r["edits"], r["queries"]) for r in rows if r["broken"]], seconds)
    return right


def theirs(sentences: list[Sentence]) -> None:
    # flair does not import under transformers 5. TextAttack uses it only in other recipes.
    sys.modules.update(dict.fromkeys(["flair", "flair.data", "flair.models"], MagicMock()))
    from textattack.attack_recipes import DeepWordBugGao2018, Pruthi2019
    from textattack.attack_results import SuccessfulAttackResult
    from textattack.constraints.overlap import MaxWordsPerturbed
    from textattack.models.wrappers import HuggingFaceModelWrapper

    class PaddedToTheLongest(HuggingFaceModelWrapper):
        """TextAttack's own wrapper pads every text to 512 tokens, which is most of its time."""

        @torch.no_grad()
        def __call__(self, texts: list[str]) -> torch.Tensor:
            return self.model(**self.tokenizer(texts, padding=True, return_tensors="pt")).logits

    parts = (
        transformers.AutoModelForSequenceClassification.from_pretrained(SENTIMENT),
        transformers.AutoTokenizer.from_pretrained(SENTIMENT),
    )
    shipped, quicker = HuggingFaceModelWrapper(*parts), PaddedToTheLongest(*parts)
    # Pruthi makes many more queries, so it is not also run with TextAttack's own wrapper.
    for name, attack in (
        ("DeepWordBug, as shipped", DeepWordBugGao2018.build(shipped)),
        ("DeepWordBug, with less padding", DeepWordBugGao2018.build(quicker)),
        ("Pruthi, with less padding", Pruthi2019.build(quicker, max_num_word_swaps=QUERIES)),
    ):
        random.seed(0)
        np.random.seed(0)
        attack.goal_function.query_budget = QUERIES
        own_constraints, broken, started = attack.constraints, [], time.process_time()
        for sentence in (own for own in sentences if own.budget):
            # Both recipes make one edit to a word, so a limit on words is a limit on edits.
            attack.constraints = [*own_constraints, MaxWordsPerturbed(sentence.budget)]
            attack.clear_cache()
            result = attack.attack(sentence.text, sentence.label)
            if isinstance(result, SuccessfulAttackResult):
                words = result.perturbed_result.attacked_text.attack_attrs["modified_indices"]
                broken.append((len(words), result.num_queries))
        show(name, len(sentences), broken, time.process_time() - started)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sentences", type=int, default=200)
    parser.add_argument("--alone", action="store_true", help="leave TextAttack out")
    options = parser.parse_args()
    torch.set_num_threads(1)
    print("| Search | Right answers broken | Edits | Queries | Seconds |\n|---|--:|--:|--:|--:|")
    right = ours(str(options.data / "sst2/dev.tsv"), options.sentences)
    if not options.alone:
        theirs(right)


if __name__ == "__main__":
    main()
