"""Keeping the workers of one distributed trial in step."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch.distributed as distributed

from raybench._systems.worker import Ranks

T = TypeVar("T")


class TorchRanks(Ranks):
    steps_between_questions = 16

    def __init__(self) -> None:
        self.is_leader = distributed.get_rank() == 0

    def by_leader(self, work: Callable[[], T]) -> T:
        answer: list[Any] = [work() if self.is_leader else None]
        distributed.broadcast_object_list(answer)
        return cast("T", answer[0])
