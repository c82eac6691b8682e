"""Whether the worst-case search and a table of examples grow in step with their input.

python -m benchmarks.growth --data FOLDER
"""

import os
import resource
import time
from pathlib import Path

from rich.console import Console

import raybench
from benchmarks.options import data_parser
from benchmarks.real_pairs import records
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


def examples(words: list[str], count: int) -> str:
    rows = [{"text": " ".join(words[at : at + 8]), "label": "ab"[at % 2]} for at in range(count)]
    audit = raybench.audit(lambda texts: ["a"] * len(texts), rows, levels=[0, 5], kind="typing")
    pair = Pair(audit._results, *audit._results.all)
    started = time.process_time()
    with Path(os.devnull).open("w") as nowhere:
        show_examples(pair, Console(file=nowhere), everything=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{time.process_time() - started:.1f} s, {peak:.2f} GB at the peak"


def main() -> None:
    reviews = records(data_parser(__doc__).parse_args().data / "imdb/test.jsonl")
    text = " ".join(one["text"] for one in reviews[:500])
    for count in 3_000, 30_000:
        print(f"A table of {count:,} examples: {examples(text.split(), count)}")
    search(text[:100])
    for size in 2_000, 20_000:
        print(f"A search in {size:,} characters: {search(text[:size]):.1f} s")


if __name__ == "__main__":
    main()
