"""Systems without labels whose answers the few reviewed labels contradict.

Reviewed messages are those whose answer changes, on which a good system may be wrong too. So they
only raise a doubt, and a random sample of all the messages settles it.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from raybench._analysis.answers import Answer, digest
from raybench._analysis.comparison import FEWEST_LABELS
from raybench._analysis.curves import Curve
from raybench._analysis.results import Results

#: More than `FEWEST_LABELS`, since a reviewer cannot label every message.
_SAMPLE_SIZE = 30
#: A system that is right half of the time does so badly no more often than this.
_CHANCE = 0.025


@dataclass(frozen=True)
class Contradiction:
    wrong: int
    labelled: int
    #: Whether those counts are of the random sample.
    is_confirmed: bool
    #: The indices of the sample's examples.
    sample: list[int]

    def __str__(self) -> str:
        counts = f"is wrong on {self.wrong:,} of {self.labelled:,}"
        if self.is_confirmed:
            return f"{counts} random messages, unless your labels have other names than its answers"
        return f"{counts} reviewed messages. Label the random ones that `--to-review` now adds"


def contradiction(results: Results, curve: Curve) -> Contradiction | None:
    """If it is clearly wrong on most labelled messages, and a constant would do as well."""
    dataset, comparisons = curve.name.dataset, results.comparisons
    # A free answer may be right and still differ from its label.
    if not (curve.is_unlabelled and curve.task.has_one_label and results.has_reviews(dataset)):
        return None
    if not (clean := next((seed for seed in curve.points.get(0, ()) if seed.score), None)):
        return None
    ids, known = comparisons.message_ids(clean), comparisons.reviews(dataset).labels
    sample = np.random.default_rng(0).permutation(len(ids))[:_SAMPLE_SIZE].tolist()
    indices = [at for at in sample if ids[at] in known]
    if not (is_confirmed := len(indices) >= FEWEST_LABELS):
        indices = list({key: at for at, key in enumerate(ids) if key in known}.values())
    if len(indices) < FEWEST_LABELS:
        return None

    labels: list[Answer] = [known[ids[at]] for at in indices]
    # A review starts with what a defence changes, so a right answer with any defence counts.
    is_right = [
        comparisons.answers(result).equal(labels, np.array(indices))
        for result in results.by_fit()[clean.cell.fit]
        if result.score and (result.cell.dataset, result.cell.test_level) == (dataset, 0)
    ]
    right = int(np.any(is_right, axis=0).sum())
    constant = max(Counter(map(digest, labels)).values())
    if right > constant or bdtr(right, len(labels), 0.5) > _CHANCE:
        return None
    return Contradiction(len(labels) - right, len(labels), is_confirmed, sample)
