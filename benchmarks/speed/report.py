"""A report on jobs/paper.yaml, with test sets of the real sizes and made-up predictions."""

from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

from benchmarks.speed.timing import Bench, Figure

JOB = Path(__file__).parents[2] / "jobs/paper.yaml"
#: Each test set's examples, and roughly the words in one.
ROWS = {
    "imdb": 25_000,
    "sst2": 872,
    "stsb": 1500,
    "squad2": 11_873,
    "conll2003": 3453,
    "billsum": 3269,
}
WORDS = {"imdb": 230, "sst2": 20, "stsb": 24, "squad2": 125, "conll2003": 14, "billsum": 1300}


def report(bench: Bench) -> Iterator[Figure]:
    # In another process, since a process counts the memory of the one that started it as its own.
    with get_context("spawn").Pool(1) as pool:
        cells = pool.apply(_make_store, [bench])
    timed = bench.raybench("report", JOB, "--store", "store", "-o", "report.html")
    yield Figure(f"A report on the paper's {cells} cells", timed.seconds, timed.memory)


def _make_store(bench: Bench) -> int:
    from raybench import Job
    from tests.made_up_store import MadeUp

    rows = {name: bench.size(count) for name, count in ROWS.items()}
    made_up = MadeUp(rows, WORDS, labels=("negative", "positive"))
    return len(made_up.results(Job.from_yaml(JOB), bench.folder / "store").all)
