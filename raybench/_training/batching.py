"""Which examples make a batch, and how it is cut into micro-batches with little padding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from accelerate import Accelerator


@dataclass
class Budget:
    """What one pass through the model may hold."""

    #: The most tokens, padding included. Halved when the device runs out of memory.
    tokens: int
    #: How much padding costs as much as one more pass. None where examples are packed.
    padding: int | None

    @classmethod
    def for_device(cls, *, gpu: bool, packed: bool) -> "Budget":
        # A GPU is idle on small passes, so it takes much padding to be worth cutting a batch.
        tokens, padding = (32_768, 8_192) if gpu else (3_072, 128)
        return cls(tokens, None if packed else padding)


def shuffled_batches(count: int, size: int, epochs: int, seed: int) -> Iterator[np.ndarray]:
    """Random batches. They depend on nothing else, so packing and workers cannot change them."""
    for epoch in range(epochs):
        order = np.random.RandomState([seed, epoch]).permutation(count)
        yield from (order[start : start + size] for start in range(0, count, size))


def longest_first(indices: np.ndarray, lengths: np.ndarray) -> list[int]:
    ordered: list[int] = indices[np.argsort(-lengths[indices], kind="stable")].tolist()
    return ordered


def micro_batches(indices: list[int], lengths: np.ndarray, budget: Budget) -> Iterator[list[int]]:
    """Cut examples, which come longest first, into runs of similar length within the budget."""
    run: list[int] = []
    real = 0
    for index in indices:
        real += lengths[index]
        if run:
            if budget.padding is None:
                full = real > budget.tokens
            else:
                padded = lengths[run[0]] * (len(run) + 1)
                full = padded > budget.tokens or padded - real > budget.padding
            if full:
                yield run
                run, real = [], lengths[index]
        run.append(index)
    if run:
        yield run


def workers_micro_batches(
    batch: list[int], lengths: np.ndarray, budget: Budget, accelerator: Accelerator
) -> list[list[int]]:
    """This worker's share of a batch whose examples come longest first. It may be empty."""
    mine = batch[accelerator.process_index :: accelerator.num_processes]
    if mine and accelerator.num_processes > 1 and accelerator.device.type == "cpu":
        # The last example runs alone, as it did for stored fits. Dropout depends on how a batch is
        # split, so changing this needs a new `LOOP_VERSION`.
        return [*micro_batches(mine[:-1], lengths, budget), mine[-1:]]
    return list(micro_batches(mine, lengths, budget))
