"""Timing raybench and the Hugging Face Trainer on the same examples, each in a process of its own.

The default Trainer pads random batches to their longest row. The grouped one groups by length.
The best one is the faster of the grouped one with and without `torch.compile`.
"""

import os
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, Executor, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import transformers

from benchmarks import contenders
from benchmarks.contenders import Stopwatch, Workload
from raybench._systems.encoder.heads import HEADS
from raybench._training.recipe import WORKER_ENVIRONMENT, Recipe

SORTED_BATCHES = 50
#: Untimed steps on the largest batch, in which the optimiser and the allocator take their memory.
WARM_UP_STEPS = 2
#: The Trainer's default batch size for prediction.
DEFAULT_PREDICTION_BATCH = 8
_SPEED_UPS = "speed-up over the default Trainer | over the grouped one"
STEPS_HEADER = (
    f"| steps | precision | tokens/s | {_SPEED_UPS} "
    "| real tokens: default, grouped | share of matrix rate |\n|---|---|--:|--:|--:|--:|--:|"
)
FITS_HEADER = (
    "| whole fit | precision | step | seconds | speed-up over the default Trainer "
    "| over the best one | tokens/s | TFLOP/s | share of matrix rate |\n"
    "|---|---|---|--:|--:|--:|--:|--:|--:|"
)
PREDICTION_HEADER = f"| prediction | precision | texts/s | {_SPEED_UPS} |\n|---|---|--:|--:|--:|"


@dataclass(frozen=True)
class Contest:
    ours: Executor
    default: Executor
    grouped: Executor
    matrix: Executor

    def steps(self, name: str, work: Workload, steps: int) -> str:
        """A row of the table of single steps, for a CPU, on which whole fits take too long.

        Grouping sorts 50 batches at a time, so the examples are some evenly spaced batches from 50
        sorted ones. The grouped Trainer then pads as little as it would on a whole data set. The
        very longest texts are left out, which helps both peers.
        """
        lengths, size = work.features().lengths, work.batch_size
        generator = np.random.default_rng(0)
        pool = generator.choice(len(lengths), SORTED_BATCHES * size, replace=False)
        spaced = (2 * np.arange(steps) + 1) * SORTED_BATCHES // (2 * steps)
        grouped = np.reshape(longest_first(pool, lengths), (-1, size))[spaced]
        random = generator.permutation(grouped.flatten()).reshape(-1, size)

        def padded(batches: np.ndarray) -> np.ndarray:
            return lengths[batches].max(axis=1) * size

        def warmed(batches: np.ndarray) -> np.ndarray:
            largest = batches[padded(batches).argmax()]
            return np.array([*[largest] * WARM_UP_STEPS, *batches])

        with get_context("spawn").Manager() as manager:
            watch = Stopwatch(work, manager.Barrier(4), manager.Lock())
            running = [
                self.ours.submit(contenders.train, work, warmed(random), watch),
                self.default.submit(contenders.train_peer, work, warmed(random), watch),
                self.grouped.submit(contenders.train_peer, work, warmed(grouped), watch),
                self.matrix.submit(contenders.multiply, work, warmed(random), watch),
            ]
            # If one fails, leaving the manager ends the others' wait for it.
            for ended in wait(running, return_when=FIRST_EXCEPTION).done:
                ended.result()
        seconds, default, by_length, matrix = (sum(r.result()[WARM_UP_STEPS:]) for r in running)
        tokens, rate = int(lengths[random].sum()), steps / matrix
        operations = tokens * self.ours.submit(contenders.operations, work).result() / lengths.sum()
        return (
            f"| {name} | {work.precision()} | {tokens / seconds:,.0f} | {default / seconds:.2f} "
            f"| {by_length / seconds:.2f} "
            f"| {tokens / padded(random).sum():.0%}, {tokens / padded(grouped).sum():.0%} "
            f"| {operations / seconds / rate:.0%} of {rate / 1e9:,.0f} GFLOP/s |"
        )

    def fit(self, name: str, work: Workload, steps: int | None, compiler: str | None) -> str:
        """A row of the table of whole fits. raybench's step is that of a fit of `steps`."""
        tokens = Recipe.epochs * int(work.features().lengths.sum())
        kind, _ = self.ours.submit(contenders.choose_step, work, steps).result()
        seconds = self.ours.submit(contenders.fit, work, kind).result()
        default = self.default.submit(contenders.fit_peer, work, "random").result()
        best = min(
            self.grouped.submit(contenders.fit_peer, work, "group_by_length", backend).result()
            for backend in {None, compiler}
        )
        usage = "|"
        if HEADS[work.task.name].name != "seq2seq":
            rate = Recipe.epochs * self.ours.submit(contenders.operations, work).result() / seconds
            peak = self.matrix.submit(contenders.matrix_rate, work).result()
            usage = f"{rate / 1e12:.0f} | {rate / peak:.0%} of {peak / 1e12:.0f}"
        return (
            f"| {name} | {work.precision()} | {kind} | {seconds:.1f} | {default / seconds:.2f} "
            f"| {best / seconds:.2f} | {tokens / seconds:,.0f} | {usage} |"
        )

    def sharing(self, work: Workload) -> dict[int, float]:
        """The fits that a card finishes in an hour, by how many it runs at once."""
        kind, _ = self.ours.submit(contenders.choose_step, work).result()
        processes, rates = [self.ours, self.default, self.grouped, self.matrix], {}
        with get_context("spawn").Manager() as manager:
            for fits in (1, 2, 4):
                start = manager.Barrier(fits, timeout=120)
                running = [
                    process.submit(contenders.fit, work, kind, 1 / fits, start)
                    for process in processes[:fits]
                ]
                rates[fits] = round(3600 * fits / max(fit.result() for fit in running), 1)
        return rates

    def prediction(self, name: str, work: Workload) -> str:
        """A row of the prediction table. The grouped Trainer gets larger batches, sorted."""
        lengths = work.features().lengths
        order = np.arange(len(lengths))
        by_length, peer = longest_first(order, lengths), contenders.answer_peer
        seconds = self.ours.submit(contenders.answer, work).result()
        default = self.default.submit(peer, work, order, DEFAULT_PREDICTION_BATCH).result()
        grouped = self.grouped.submit(peer, work, by_length, work.batch_size).result()
        return (
            f"| {name} | {work.precision()} | {len(order) / seconds:,.2f} "
            f"| {default / seconds:.2f} | {grouped / seconds:.2f} |"
        )


@contextmanager
def contest() -> Iterator[Contest]:
    """One thread each. The Trainers lack the variables that raybench gives its workers."""
    with ExitStack() as stack:
        environments = WORKER_ENVIRONMENT, {}, {}, WORKER_ENVIRONMENT
        yield Contest(*(stack.enter_context(_process(variables)) for variables in environments))


@contextmanager
def _process(variables: dict[str, str]) -> Iterator[Executor]:
    one_thread = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        with patch.dict(os.environ, one_thread | variables):
            executor.submit(_be_quiet)
        yield executor


def _be_quiet() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def longest_first(indices, lengths):
    return indices[np.argsort(-lengths[indices], kind="stable")].tolist()
