"""The study of docs/method/why-robust.md. It takes about 20 core-minutes.

python -m benchmarks.why_robust --data FOLDER [--store FOLDER] [-o CHART]

The measure was fixed before any score was seen. A model *keeps* its macro F1 at level 10 over that
at level 0. The predictor is the share that its best layer recovers, with the probe's defaults, on
the training texts. The probe predicts if the 95% interval of Spearman's correlation lies above 0.
The growth in tokens, and the share recovered less its control, are given beside it.
"""

import csv
from pathlib import Path

from raybench import Job
from raybench._analysis.results import Results
from raybench._store import Store
from raybench._study.auditing.running import run_here

LEVEL = 10
#: Each model's learning rate is the usual one for its size. None was tuned.
MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": 2e-4,
    "google-bert/bert-base-uncased": 5e-5,
    "google-bert/bert-base-cased": 5e-5,
    "FacebookAI/roberta-base": 5e-5,
    "distilbert/distilroberta-base": 1e-4,
    "distilbert/distilbert-base-uncased": 1e-4,
    "distilbert/distilbert-base-cased": 1e-4,
    "distilbert/distilgpt2": 1e-4,
    "albert/albert-base-v2": 3e-5,
    "sentence-transformers/paraphrase-MiniLM-L3-v2": 2e-4,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": 2e-4,
    "google/bert_uncased_L-2_H-128_A-2": 1e-3,
}
HARDENED = "sentence-transformers/all-MiniLM-L6-v2"


def write_task(data: Path, folder: Path) -> None:
    """Every fourth intent of BANKING77, since few rows are enough to learn 20 intents well."""
    for name in "train.csv", "test.csv":
        with open(data / "intents" / name, newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        intents = sorted({intent for _, intent in rows})[::4]
        with open(folder / name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *(row for row in rows if row[1] in intents)])


def fine_tune(model: str, protocol: str, folder: Path, store: Store) -> Results:
    files = {split: str(folder / f"{split}.csv") for split in ("train", "test")}
    dataset = {"name": "intents", "task": "classification", "columns": {"label": "category"}}
    job = Job(
        noise={"kind": "keyboard", "levels": [0, LEVEL]},
        protocols=[protocol],
        training={"epochs": 3, "batch_size": 16, "learning_rate": MODELS[model]},
        benchmarks=[{"dataset": dataset | files | {"limit": {"train": 1600}}, "models": [model]}],
    )
    return run_here(job, store)
