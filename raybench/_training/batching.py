"""Which examples make a step's batch, and how its micro-batches are shared among the workers."""

from collections.abc import Iterator

import numpy as np
from accelerate import Accelerator

from raybench._batching import Batcher


def token_batcher(*, gpu: bool, packed: bool) -> Batcher:
    # A GPU is idle on small passes, so it takes much padding to be worth cutting a batch.
    tokens, padding = (32_768, 8_192) if gpu else (3_072, 128)
    return Batcher(tokens, padding=None if packed else padding)


def shuffled_batches(count: int, size: int, epochs: int, seed: int) -> Iterator[np.ndarray]:
    """Random batches. They depend on nothing else, so packing and workers cannot change them."""
    for epoch in range(epochs):
        order = np.random.RandomState([seed, epoch]).permutation(count)
        yield from (order[start : start + size] for start in range(0, count, size))


def micro_batches(
    lengths: np.ndarray, batcher: Batcher, accelerator: Accelerator
) -> Iterator[list[int]]:
    """This worker's share of a batch, as places in it. There may be none."""
    longest_first = np.argsort(-lengths, kind="stable").tolist()
    mine = longest_first[accelerator.process_index :: accelerator.num_processes]
    last_runs_alone = accelerator.num_processes > 1 and accelerator.device.type == "cpu"
    for places in [mine[:-1], mine[-1:]] if last_runs_alone else [mine]:
        yield from batcher.cut(places, lengths.item)
