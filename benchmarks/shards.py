"""How the time and memory of sharding grow, from 100 MB of text to 1 GB.

python -m benchmarks.shards --data FOLDER
"""

import itertools
import json
import multiprocessing
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.options import data_parser

MEGABYTES = (100, 1000)
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def write_corpus(data: Path, path: Path, megabytes: int) -> None:
    """IMDB's reviews over and over, each numbered so that no two are the same."""
    with (data / "imdb" / "train.jsonl").open() as file:
        reviews = [json.loads(line) for line in file]
    with path.open("w") as out:
        for number, review in enumerate(itertools.cycle(reviews)):
            print(
                json.dumps({"text": f"{number} {review['text']}", "label": review["label"]}),
                file=out,
            )
            if number % 1000 == 0 and out.tell() > megabytes * 1e6:
                return


def shard(data: Path, folder: Path, seconds: "multiprocessing.Queue[float]") -> None:
    """A run's own steps, as far as the shards: read the file, then add typos at one level."""
    from raybench import Job
    from raybench._engine.connect import connected
    from raybench._engine.shards import ray_data
    from raybench._store import Store
    from raybench._study.preparing import prepare
    from raybench._trials.shards import write_shards

    files = {"train": str(folder / "corpus.jsonl"), "test": str(data / "imdb" / "test.jsonl")}
    dataset = {"name": "reviews", "task": "classification", **files}
    job = Job(noise={"levels": [10]}, benchmarks={"dataset": dataset, "models": MODEL})
    with connected():
        started = time.monotonic()
        plan, noises, *_ = prepare(job, store := Store(folder / "store").for_writing())
        seconds.put(time.monotonic() - started)
        started = time.monotonic()
        write_shards(store, plan, plan.shards, noises, ray_data(store, plan, plan.shards))
        seconds.put(time.monotonic() - started)


def private_bytes(root: psutil.Process) -> int:
    """Resident memory of a process and all below it, less shared pages such as the object store."""
    total = 0
    with suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += memory.rss - memory.shared
    return total


def measure(data: Path, megabytes: int) -> tuple[float, float, float]:
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(data, Path(folder, "corpus.jsonl"), megabytes)
        seconds, peak = context.Queue(), 0
        (child := context.Process(target=shard, args=(data, Path(folder), seconds))).start()
        root = psutil.Process(child.pid)
        while child.is_alive():
            peak = max(peak, private_bytes(root))
            time.sleep(0.25)
    return seconds.get(timeout=1), seconds.get(timeout=1), peak / 1e6


def main() -> None:
    data, totals = data_parser(__doc__).parse_args().data, []
    print("| Text | Reading, s | Adding typos, s | Peak memory, MB |\n|--:|--:|--:|--:|")
    for megabytes in MEGABYTES:
        reading, noising, peak = measure(data, megabytes)
        print(f"| {megabytes:,} MB | {reading:.1f} | {noising:.1f} | {peak:,.0f} |", flush=True)
        totals.append((reading + noising, peak))
    longer, larger = (large / small for small, large in zip(*totals, strict=True))
    print(f"\nTen times the text: {longer:.1f} times as long, {larger:.2f} times the memory.")


if __name__ == "__main__":
    main()
