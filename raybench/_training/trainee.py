"""What the training loop needs of a model."""

from typing import Any, Protocol

import torch
from accelerate import Accelerator

from raybench._batching import Batcher
from raybench._training.features import Feature


class Trainee(Protocol):
    network: Any
    accelerator: Accelerator
    batcher: Batcher

    @property
    def head(self) -> str:
        """A key of `OBJECTIVES`."""

    @property
    def token_embeddings(self) -> torch.nn.Embedding: ...

    @property
    def output_weights(self) -> list[torch.nn.Parameter]:
        """Those of the head's last layer, if it has one of its own."""

    @property
    def takes_sparse_gradients(self) -> bool:
        """Whether the token embeddings do. They cannot if an output layer shares their weights."""

    def logits(self, features: list[Feature]) -> torch.Tensor: ...
