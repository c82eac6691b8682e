"""Whether the worst-case search and a table of examples grow in step with their input."""

import os
import resource
import time
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

import raybench
from benchmarks.real_pairs import records
from benchmarks.speed.timing import Bench, Figure
from raybench._analysis.pairs import Pair
from raybench._report.examples import show_examples


def search(text: str) -> float:
    """A function with no scores that never breaks makes the search use all its queries."""
    started = time.process_time()
    rows = [{"text": text, "label": "a"}]
    raybench.audit(
        lambda texts: ["a"] * len(texts), rows, levels=[0, 10], kind="typing", search="worst"
    )
    return time.process_time() - started


def examples(words: list[str], count: int) -> Figure:
    rows = [{"text": " ".join(words[at : at + 8]), "label": "ab"[at % 2]} for at in range(count)]
    audit = raybench.audit(lambda texts: ["a"] * len(texts), rows, levels=[0, 5], kind="typing")
    pair = Pair(audit._results, *audit._results.all)
    started = time.process_time()
    with Path(os.devnull).open("w") as nowhere:
        show_examples(pair, Console(file=nowhere), everything=True)
    seconds, used = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF)
    return Figure(f"A table of {count:,} examples", seconds, f"{used.ru_maxrss / 1e6:.2f} GB")


def growth(bench: Bench) -> Iterator[Figure]:
    text = " ".join(review["text"] for review in records(bench.data / "imdb/test.jsonl")[:500])
    for count in map(bench.size, (3_000, 30_000)):
        yield examples(text.split(), count)
    # The first search pays for the imports.
    search(text[:100])
    for size in map(bench.size, (2_000, 20_000)):
        yield Figure(f"The worst-case search in {size:,} characters", search(text[:size]))
