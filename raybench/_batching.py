"""The batcher: it sorts inputs by length, drops duplicates, and halves a batch that fails."""

import gc
import math
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from raybench._errors import AnswerError

Item = TypeVar("Item")
T = TypeVar("T")

#: torch has no class for running out of a CPU's memory, and cuDNN calls it "not supported".
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|CUDNN_STATUS_NOT_SUPPORTED")


class BatchFailed(AnswerError):
    """Each half of the batch may yet succeed. The message is for a batch of one."""


class TooLarge(AnswerError):
    """One input alone takes more memory than there is."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))


@dataclass
class Batcher:
    #: The most that a batch may hold. The tokens include padding.
    tokens: float = math.inf
    rows: float = math.inf
    #: How much padding costs as much as one more batch. None where inputs are packed without any.
    padding: float | None = None
    #: The rows and the tokens of the batch that is running.
    _running: tuple[int, float] = (0, 0)

    def map(
        self,
        run: Callable[[list[Item]], Sequence[T]],
        items: Iterable[Item],
        length: Callable[[Item], float],
        *,
        keep_order: bool = False,
    ) -> Iterator[dict[Item, T]]:
        """What `run` gives for each distinct item, a batch at a time."""
        distinct = dict.fromkeys(items)
        waiting = deque(distinct if keep_order else sorted(distinct, key=length, reverse=True))

        def run_next() -> dict[Item, T]:
            batch = next(self.cut(waiting, length))
            return dict(zip(batch, run(batch), strict=True))

        while waiting:
            results = self.retrying(run_next)
            for _ in results:
                waiting.popleft()
            yield results

    def cut(self, items: Iterable[Item], length: Callable[[Item], float]) -> Iterator[list[Item]]:
        """Batches within the limits. Unless they are packed, the items must come longest first."""
        batch: list[Item] = []
        real = held = 0.0
        for item in items:
            padded = length(batch[0]) * (len(batch) + 1) if batch else 0
            real += length(item)
            needed = real if self.padding is None else max(padded, real)
            is_wasteful = needed - real > (self.padding or 0)
            if batch and (needed > self.tokens or len(batch) >= self.rows or is_wasteful):
                self._running = len(batch), held
                yield batch
                batch, real, needed = [], length(item), length(item)
            batch.append(item)
            held = needed
        if batch:
            self._running = len(batch), held
            yield batch

    def retrying(self, work: Callable[[], T]) -> T:
        """Repeat some work on batches from `cut`, with lower limits, until none of them fails."""
        while True:
            self._running = 0, 0
            try:
                return work()
            except RuntimeError as error:
                rows, tokens = self._running
                if rows > 1 and isinstance(error, BatchFailed):
                    self.rows = rows // 2
                elif not (tokens and self.tokens < math.inf and is_out_of_memory(error)):
                    raise
                elif tokens <= self.tokens:
                    self.tokens //= 2
                else:
                    raise TooLarge(
                        f"a single input of {tokens:.0f} tokens does not fit in memory. Lower "
                        "`max_length`, or give the model more memory with `resources`."
                    ) from error
            # Outside the handler, whose traceback holds on to the tensors of the failed batch.
            gc.collect()
