"""A whole study through `raybench run`, and a search of rates, against a Trainer script."""

import json
import random
from collections.abc import Iterator

from benchmarks.speed.timing import MINILM, Bench, Figure, downloaded, listed, scores

LEVELS = [0, 5, 10, 15, 20, 25]
RECIPE = {"epochs": 1, "learning_rate": 1e-4, "batch_size": 32, "max_length": 256}
RATES = [1e-5, 3e-5, 1e-4, 3e-4]


def study(bench: Bench) -> Iterator[Figure]:
    seconds, ours = _run(bench, RECIPE, ["train", "test"])
    peer = _peer(bench)
    work = f"A six-level study: MiniLM-L6, {bench.size(4000):,} SST-2 rows"
    notes = f"F1 {listed(ours)}, against {listed(peer['f1'])}"
    yield Figure(work, seconds, notes, "A `Trainer` script", peer["seconds"])


def search(bench: Bench) -> Iterator[Figure]:
    """A fit takes as long at any rate, so the loop's time is worked out from the script's.

    That leaves out the time that the loop would take to score its candidates.
    """
    seconds, ours = _run(bench, RECIPE | {"learning_rate": RATES}, ["train", "validation", "test"])
    peer = _peer(bench)
    loop = peer["seconds"] + (len(RATES) - 1) * peer["training seconds"]
    notes = f"F1 {listed(ours)}. The script's training is counted four times"
    yield Figure("The same, searching four rates", seconds, notes, "The same, in a loop", loop)


def _run(bench: Bench, training: dict, splits: list[str]) -> tuple[float, list[float]]:
    def drawn(file: str) -> list[dict[str, str]]:
        lines = (bench.data / "sst2" / file).read_text().splitlines()[1:]
        rows = (line.split("\t") for line in random.Random(0).sample(lines, len(lines)))
        return [{"text": text, "label": label} for text, label in rows]

    train, size = drawn("train.tsv"), bench.size(4000)
    bench.write("train.jsonl", train[:size])
    bench.write("validation.jsonl", train[size : size + size // 10])
    bench.write("test.jsonl", drawn("dev.tsv")[: bench.size(872)])
    dataset = {"name": "reviews", "task": "classification"}
    dataset |= {split: f"{split}.jsonl" for split in splits}
    benchmarks = [{"dataset": dataset, "models": [MINILM]}]
    job = {"noise": {"levels": LEVELS}, "training": training, "benchmarks": benchmarks}
    bench.write("job.yaml", [job])
    downloaded(MINILM)
    seconds = bench.raybench("run", "job.yaml").seconds
    return seconds, scores(bench.raybench("results", "job.yaml", "--format", "json").printed, "f1")


def _peer(bench: Bench) -> dict:
    """It runs once for both rows."""
    if not (kept := bench.folder.parent / "trainer.json").exists():
        arguments = downloaded(MINILM), json.dumps(RECIPE), LEVELS
        timed = bench.python("-m", "benchmarks.speed.trainer_script", *arguments)
        found = json.loads(timed.printed.splitlines()[-1])
        kept.write_text(json.dumps(found | {"seconds": timed.seconds}))
    return json.loads(kept.read_text())
