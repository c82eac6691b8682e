"""How fast `add_noise` is on one core, on short and on long texts."""

import time
from collections.abc import Iterator

from benchmarks.speed.timing import Bench, Figure
from raybench import add_noise
from raybench._data import read_texts
from raybench._noise.loading import CHANNELS

CORPORA = {"SST-2": ("sst2/train.tsv", "sentence"), "IMDB": ("imdb/train.jsonl", "text")}
LEVEL, ROUNDS = 10, 3


def noise(bench: Bench) -> Iterator[Figure]:
    for corpus, (file, column) in CORPORA.items():
        [texts] = read_texts(bench.data / file, [column])
        texts = texts[: round(bench.size(2_000_000) * len(texts) / sum(map(len, texts)))]
        millions = sum(map(len, texts)) / 1e6
        for kind in "keyboard", *CHANNELS:
            seconds = [_seconds(texts, kind) for _ in range(ROUNDS)]
            first, best = millions / seconds[0], millions / min(seconds)
            notes = f"{best:.1f} million characters a second, and at first {first:.1f}"
            work = f"`{kind}` typos in {millions:.1f} million characters of {corpus}"
            yield Figure(work, min(seconds), notes)


def _seconds(texts: list[str], kind: str) -> float:
    started = time.process_time()
    add_noise(texts, LEVEL, kind=kind)
    return time.process_time() - started
