"""What the training loop needs of a model."""

from typing import Any, Protocol

import torch
from accelerate import Accelerator

from raybench._models.facts import HeadName
from raybench._training.batching import Budget
from raybench._training.features import Feature


class Trainee(Protocol):
    network: Any
    head: HeadName
    accelerator: Accelerator
    budget: Budget

    @property
    def packed(self) -> bool: ...

    def logits(self, features: list[Feature]) -> torch.Tensor: ...
