"""Auditing with few labels: how often `expected_drop` is right, and what a large audit takes.

python -m benchmarks.traffic --data FOLDER [--only estimate speed few-shot]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import raybench
from benchmarks.options import data_parser
from benchmarks.real_pairs import records
from raybench._data import read_texts
from raybench._store import Store
from raybench._study.auditing.running import run_here
from raybench._study.reviewing import MOST_TO_REVIEW, differences, in_turn

LEVELS = [0, 2, 5, 10]
#: Each draw of typos is answered once, and its changed answers are sampled for review many times.
TYPO_SEEDS, REVIEW_SEEDS = 5, 40
#: On a small test set, a whole review labels every changed answer, so a part of one is tried too.
LABELS = MOST_TO_REVIEW, 60
SMALL = "sentence-transformers/paraphrase-MiniLM-L3-v2"
QUICK_BOT = """
WORDS = ["card", "transfer", "refund", "pin", "top", "cash", "exchange", "account", "payment"]

def intent(texts):
    found = ([word for word in WORDS if word in text] or ["other"] for text in texts)
    return [dict.fromkeys(WORDS, 0.0) | dict.fromkeys(own, 1 / len(own)) for own in found]
"""


def data_sets(data):
    """Each is its training rows and its test rows."""

    def table(path, *columns):
        return list(zip(*read_texts(data / path, columns), strict=True))

    def spoken(name, split):
        return [
            (one["clean"], one["label"]) for one in records(data / f"speech/{name}-{split}.jsonl")
        ]

    return {
        "BANKING77": [table(f"intents/{one}.csv", "text", "category") for one in ("train", "test")],
        "SST-2": [table(f"sst2/{one}.tsv", "sentence", "label") for one in ("train", "dev")],
        "ATIS": [spoken("atis", one) for one in ("train", "test")],
        "TREC": [spoken("trec6", one) for one in ("train", "test")],
    }


def linear(train):
    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=20, max_iter=500)
    )
    model.fit(*zip(*train, strict=True))
    return lambda texts: [
        dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(texts)
    ]


def written(rows, path):
    path.write_text("".join(json.dumps({"text": a, "label": b}) + "\n" for a, b in rows))
    return str(path)


def fine_tuned(train, test, folder, model):
    """The rows of one fit on clean text."""
    dataset = {
        "name": "few",
        "task": "classification",
        "train": written(train, folder / "train.jsonl"),
        "test": written(test, folder / "test.jsonl"),
    }
    job = raybench.Job(noise={"levels": [0]}, benchmarks=[{"dataset": dataset, "models": [model]}])
    return run_here(job, Store(folder / "store")).rows()


def figure(rows, metric, level):
    return next(
        row["value"] for row in rows if (row["metric"], row["test_level"]) == (metric, level)
    )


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


def estimate(data, folder):
    for name, (train, test) in data_sets(data).items():
        function, table = linear(train), [{"text": a, "label": b} for a, b in test]
        rows = [row for seed in range(TYPO_SEEDS) for row in reviews(function, table, seed)]
        means = pd.DataFrame(rows).groupby(["labels", "level"]).mean()
        print(name, means.round(3), sep="\n", flush=True)


def speed(data, folder):
    texts = [text for text, _ in data_sets(data)["BANKING77"][0]]
    messages = (f"{' '.join(texts[at % len(texts)].split())} {at}" for at in range(100_000))
    (folder / "messages.txt").write_text(
        "\n".join(raybench.add_noise(list(messages), 1.5, kind="people"))
    )
    (folder / "bot.py").write_text(QUICK_BOT)
    started, command = time.monotonic(), ["audit", "bot.py:intent", "messages.txt"]
    subprocess.run([sys.executable, "-m", "raybench", *command], cwd=folder, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.monotonic() - started:.1f} s, of CPU {used.ru_utime + used.ru_stime:.1f} s")
    print(f"The largest process took {used.ru_maxrss / 1e6:.2f} GB")


def few_shot(data, folder):
    """Ten examples for each of twenty intents, and no recipe."""
    train, test = data_sets(data)["BANKING77"]
    intents = sorted({label for _, label in train})[::4][:20]
    train = [row for one in intents for row in [row for row in train if row[1] == one][:10]]
    test = [row for row in test if row[1] in intents]
    table = [{"text": a, "label": b} for a, b in test]
    found = {"TF-IDF": raybench.audit(linear(train), table, levels=[0]).rows}
    for model in SMALL, "sentence-transformers/all-MiniLM-L6-v2":
        found[model] = fine_tuned(train, test, folder, model)
    print({model: round(figure(rows, "accuracy", 0), 3) for model, rows in found.items()})


if __name__ == "__main__":
    parts, parser = (
        {"estimate": estimate, "speed": speed, "few-shot": few_shot},
        data_parser(__doc__),
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](arguments.data, Path(scratch))
