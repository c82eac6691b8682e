"""Auditing with few labels: how often `expected_drop` is right.

python -m benchmarks.traffic --data FOLDER
"""

from dataclasses import replace
from itertools import product

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import raybench
from benchmarks.options import data_parser
from benchmarks.real_pairs import records
from raybench._data import read_texts
from raybench._study.reviewing import MOST_TO_REVIEW, differences, in_turn

LEVELS = [0, 2, 5, 10]
#: Each draw of typos is answered once, and its changed answers are sampled for review many times.
TYPO_SEEDS, REVIEW_SEEDS = 5, 40
#: On a small test set, a whole review labels every changed answer, so a part of one is tried too.
LABELS = MOST_TO_REVIEW, 60


def data_sets(data):
    """Each is its training rows and its test rows."""

    def table(path, *columns):
        return list(zip(*read_texts(data / path, columns), strict=True))

    def spoken(name, split):
        return [
            (row["clean"], row["label"]) for row in records(data / f"speech/{name}-{split}.jsonl")
        ]

    return {
        "BANKING77": [
            table(f"intents/{split}.csv", "text", "category") for split in ("train", "test")
        ],
        "SST-2": [table(f"sst2/{split}.tsv", "sentence", "label") for split in ("train", "dev")],
        "ATIS": [spoken("atis", split) for split in ("train", "test")],
        "TREC": [spoken("trec6", split) for split in ("train", "test")],
    }


def linear(train):
    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=20, max_iter=500)
    )
    model.fit(*zip(*train, strict=True))
    return lambda texts: [
        dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(texts)
    ]


def reviews(function, table, typo_seed):
    """For each seed of the review, at each level: the real drop, and what the labels say."""
    shown, hidden = (
        raybench.audit(function, table, levels=LEVELS, seed=typo_seed, unlabelled=unlabelled)
        for unlabelled in (False, True)
    )
    truths = [found.comparison for found in differences(shown._results, "data")]
    unknown = list(differences(hidden._results, "data"))
    for seed in range(typo_seed * REVIEW_SEEDS, (typo_seed + 1) * REVIEW_SEEDS):
        drawn = [
            replace(found, comparison=replace(found.comparison, seed=seed)) for found in unknown
        ]
        asked = list(dict.fromkeys(in_turn(drawn)))
        for labels, (truth, found) in product(LABELS, zip(truths, drawn, strict=True)):
            effects = found.comparison.effects.copy()
            effects[asked[:labels]] = truth.effects[asked[:labels]]
            real, drop = truth.loss.value, replace(found.comparison, effects=effects).loss
            yield {
                "labels": labels,
                "level": found.result.cell.test_level,
                "real drop": real,
                "error": abs(drop.value - real),
                "margin": (drop.high - drop.low) / 2,
                "covered": drop.low <= real <= drop.high,
            }


def estimate(data):
    for name, (train, test) in data_sets(data).items():
        function, table = linear(train), [{"text": a, "label": b} for a, b in test]
        rows = [row for seed in range(TYPO_SEEDS) for row in reviews(function, table, seed)]
        means = pd.DataFrame(rows).groupby(["labels", "level"]).mean()
        print(name, means.round(3), sep="\n", flush=True)


if __name__ == "__main__":
    estimate(data_parser(__doc__).parse_args().data)
