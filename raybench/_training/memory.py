"""Recovering when the device runs out of memory."""

from collections.abc import Callable
from typing import TypeVar

from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size

from raybench._training.trainee import Trainee

T = TypeVar("T")


def within_memory(model: Trainee, longest: int, work: Callable[[], T]) -> T:
    """Do some work, halving the budget until it fits or a micro-batch is a single example."""
    while True:
        try:
            return work()
        except RuntimeError as error:
            if not should_reduce_batch_size(error) or model.budget.tokens < longest:
                raise
        # Outside the handler, whose traceback holds on to the tensors of the failed pass.
        clear_device_cache(garbage_collection=True)
        model.budget.tokens //= 2
