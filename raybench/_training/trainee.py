"""What the training loop needs of a model."""

from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator

from raybench._batching import Batcher
from raybench._training.device import Arrays, Tensors
from raybench._training.features import Feature
from raybench._training.shapes import Layout


class Packing(Protocol):
    """A network that gives packed examples exactly the logits that each would get alone."""

    def lengths(self, features: list[Feature]) -> np.ndarray:
        """A row for each example and a column for each side, as in a `Layout`."""

    def inputs(self, features: list[Feature], layout: Layout) -> Arrays:
        """`outputs` has the places whose logits are wanted. The rest have the layout's shape."""

    def most_outputs(self, layout: Layout, examples: int) -> int:
        """The most `outputs` that so many examples can have in this shape."""

    def logits(self, inputs: Tensors) -> torch.Tensor:
        """A row for each of the `outputs`. It never waits for the device."""

    def layers(self) -> list[torch.nn.Module]:
        """The layers that can be compiled."""


class Trainee(Protocol):
    network: Any
    accelerator: Accelerator
    batcher: Batcher

    @property
    def head(self) -> str:
        """A key of `OBJECTIVES`."""

    @property
    def packing(self) -> Packing | None: ...

    @property
    def token_embeddings(self) -> torch.nn.Embedding: ...

    @property
    def output_weights(self) -> list[torch.nn.Parameter]:
        """The weights of the head's last layer. A summariser has none of its own."""

    @property
    def takes_sparse_gradients(self) -> bool:
        """Whether the token embeddings can. Not if they are frozen, or tied to an output layer."""

    def logits(self, features: list[Feature]) -> torch.Tensor: ...

    def recompute_activations(self) -> bool:
        """Turn on activation checkpointing. False if it is on already, or if there is none."""
