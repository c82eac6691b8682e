"""The commands that train nothing, on a small input and on one ten times as large."""

import csv
import random
from collections.abc import Iterator

from benchmarks.speed.timing import MINILM, Bench, Figure, downloaded

LEVELS = [0, 2, 5, 10]
TOPICS = ["card", "transfer", "refund", "pin", "top", "cash", "exchange", "account", "payment"]
QUICK_BOT = f"""
def intent(texts):
    texts = (text if isinstance(text, str) else text[-1]["content"] for text in texts)
    return [next((topic for topic in {TOPICS} if topic in text), "other") for text in texts]
"""


def banking(bench: Bench, split: str = "train") -> list[dict[str, str]]:
    """BANKING77's messages, shuffled, each on one line and labelled with its intent's topic."""

    def topic(intent: str) -> str:
        return next((topic for topic in TOPICS if topic in intent), "other")

    with (bench.data / f"intents/{split}.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    random.Random(0).shuffle(rows)
    return [
        {"text": " ".join(row["text"].split()), "label": topic(row["category"])} for row in rows
    ]


def write_bot(bench: Bench) -> str:
    """A function that takes next to no time. Returns its name."""
    (bench.folder / "bot.py").write_text(QUICK_BOT)
    return "bot.py:intent"


def quick_run(bench: Bench) -> Iterator[Figure]:
    bench.write("test.jsonl", rows := banking(bench, "test")[: bench.size(3080)])
    _write_job(bench, [{"name": "intents", "test": "test.jsonl"}], noise={"levels": LEVELS})
    work = f"`run` with a quick function, on {len(rows):,} texts at four levels, into a new store"
    yield Figure(work, bench.raybench("run", "job.yaml").seconds)


def commands(bench: Bench) -> Iterator[Figure]:
    rows, size = banking(bench), 200 if bench.is_tiny else 1000
    for count in 1, 10:
        store, names = ("--store", f"store-{count}"), [f"part-{at}" for at in range(count)]
        for at, name in enumerate(names):
            bench.write(f"{name}.jsonl", rows[at * size : (at + 1) * size])
        datasets = [{"name": name, "test": f"{name}.jsonl"} for name in names]
        _write_job(bench, datasets, noise={"levels": LEVELS}, checks=[{"level": 5, "max_drop": 1}])
        bench.raybench("run", "job.yaml", *store)
        work = f"of {count * len(LEVELS)} cells, each of {size:,} texts"
        for command, *job in ("status", "job.yaml"), ("check", "job.yaml"), ("clean",):
            yield Figure(f"`{command}` {work}", bench.raybench(command, *job, *store).seconds)

        bench.write("train.jsonl", rows[: count * size])
        bench.write("test.jsonl", banking(bench, "test")[:200])
        dataset = {"name": "intents", "train": "train.jsonl", "test": "test.jsonl"}
        _write_job(bench, [dataset], noise={"levels": [0]}, defenses=["spellcheck"])
        bench.raybench("run", "job.yaml", *store)
        timed = bench.raybench(
            "export", "job.yaml", "--defense", "spellcheck", "-o", f"exported-{count}", *store
        )
        work = f"`export` of a spell-checker that learns from {count * size:,} texts"
        yield Figure(work, timed.seconds)


def probe(bench: Bench) -> Iterator[Figure]:
    downloaded(MINILM)
    for size in (60,) if bench.is_tiny else (200, 2000):
        bench.write("texts.jsonl", banking(bench)[:size])
        timed = bench.raybench("probe", "texts.jsonl", MINILM, "--column", "text")
        yield Figure(f"`probe` of MiniLM-L6, on a file of {size:,} texts", timed.seconds)


def _write_job(bench: Bench, datasets: list[dict[str, str]], **keys: object) -> None:
    models = [{"python": write_bot(bench)}]
    benchmarks = [
        {"dataset": {"task": "classification"} | dataset, "models": models} for dataset in datasets
    ]
    bench.write("job.yaml", [{"benchmarks": benchmarks} | keys])
