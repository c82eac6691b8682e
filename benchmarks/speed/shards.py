"""How the time and memory of sharding grow, from 100 MB of text to 1 GB."""

import itertools
import json
import multiprocessing
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.real_pairs import records
from benchmarks.speed.timing import MINILM, Bench, Figure


def write_corpus(data: Path, path: Path, megabytes: int) -> None:
    """IMDB's reviews over and over, each numbered so that no two are the same."""
    random.Random(0).shuffle(reviews := records(data / "imdb/train.jsonl"))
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
    job = Job(noise={"levels": [10]}, benchmarks={"dataset": dataset, "models": MINILM})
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


def shards(bench: Bench) -> Iterator[Figure]:
    context = multiprocessing.get_context("spawn")
    for megabytes in (2,) if bench.is_tiny else (100, 1000):
        (folder := bench.folder / str(megabytes)).mkdir()
        write_corpus(bench.data, folder / "corpus.jsonl", megabytes)
        seconds, peak = context.Queue(), 0
        (child := context.Process(target=shard, args=(bench.data, folder, seconds))).start()
        root = psutil.Process(child.pid)
        while child.is_alive():
            peak = max(peak, private_bytes(root))
            time.sleep(0.25)
        for step in "Reading", "Adding typos to":
            work = f"{step} {megabytes:,} MB of text"
            yield Figure(work, seconds.get(timeout=1), f"{peak / 1e9:.2f} GB, with Ray")
