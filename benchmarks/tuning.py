"""A search of four rates against training all four, in CPU time and in test score.

python -m benchmarks.tuning --data FOLDER [--only NAME]...
"""

import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.in_process import run_here
from benchmarks.options import data_parser
from raybench import Job
from raybench._analysis.results import Results
from raybench._store import Store

MODELS = ("google/bert_uncased_L-2_H-128_A-2", "sentence-transformers/paraphrase-MiniLM-L3-v2")
DATA = {
    "banking77": ("intents/train.csv", "intents/test.csv"),
    "conll2003": ("conll2003/eng.train", "conll2003/eng.testb"),
    "sst2": ("sst2/train.tsv", "sst2/dev.tsv"),
    "stsb": ("stsb/train.tsv", "stsb/dev.tsv"),
}
LEVELS, ROWS = (0, 15), 5000
#: With so many rows, the default recipe of these models is three epochs at `DEFAULT_RATE`.
RATES, DEFAULT_RATE = (8e-5, 2e-4, 6e-4, 2e-3), 8e-5


class Outcome(NamedTuple):
    #: The search's CPU time over that of all four fits.
    cost: float
    #: Test scores.
    searched: float
    at_the_chosen_rate: float
    at_the_best_rate: float
    at_the_default_rate: float


def run(dataset: dict, models: list[dict], level: int) -> tuple[Results, float]:
    """In this process and a new store, with its CPU time."""
    job = Job(
        noise={"levels": [level]},
        training={"epochs": 3},
        benchmarks=[{"dataset": dataset, "models": models}],
    )
    with TemporaryDirectory() as folder:
        started = time.process_time()
        results = run_here(job, Store(folder))
        return results, time.process_time() - started


def compare(dataset: dict, model: str, level: int) -> tuple[float, Outcome]:
    """Also gives the chosen rate."""
    singles = [
        {"name": str(rate), "path": model, "training": {"learning_rate": rate}} for rate in RATES
    ]
    every, all_seconds = run(dataset, singles, level)
    search, seconds = run(dataset, [{"path": model, "training": {"learning_rate": RATES}}], level)
    scores = {rate: result.value or 0 for rate, result in zip(RATES, every.all, strict=True)}
    [result] = search.all
    chosen = RATES[result.fit.record["chosen"]]
    figures = result.value, scores[chosen], max(scores.values()), scores[DEFAULT_RATE]
    return chosen, Outcome(seconds / all_seconds, *figures)


def described(data: Path, name: str, rows: int) -> dict:
    train, test = (str(data / file) for file in DATA[name])
    dataset = {"name": name, "train": train, "test": test, "limit": {"train": rows}}
    # The catalogue describes the others.
    banking = {"task": "classification", "columns": {"label": "category"}}
    return dataset | (banking if name == "banking77" else {})


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--only", action="append", choices=DATA)
    options = parser.parse_args()
    # The first run also imports the libraries.
    run(described(options.data, "stsb", 32), [{"path": MODELS[0]}], 15)
    print("data", "model", "level", "chosen", *Outcome._fields, sep="\t")
    outcomes = []
    for model in MODELS:
        for name in options.only or DATA:
            for level in LEVELS:
                chosen, outcome = compare(described(options.data, name, ROWS), model, level)
                outcomes.append(outcome)
                figures = (f"{figure:.4f}" for figure in outcome)
                print(name, model, level, chosen, *figures, sep="\t", flush=True)
    means = (f"{fmean(column):.4f}" for column in zip(*outcomes, strict=True))
    print("mean", "", "", "", *means, sep="\t")


if __name__ == "__main__":
    main()
