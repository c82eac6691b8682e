"""Averaging the workers' gradients, once each worker has finished all of its micro-batches.

DistributedDataParallel usually does that during the last backward pass. A worker that ran out of
memory there could not start again, because the others would have half of its gradients.
"""

from typing import Any

import torch
from accelerate import Accelerator


class GradientAverager:
    def __init__(self, network: torch.nn.Module, accelerator: Accelerator) -> None:
        self._accelerator = accelerator
        self._empty_pass = accelerator.prepare_model(_EmptyPass(network))

    def average(self) -> None:
        if self._accelerator.num_processes > 1:
            self._accelerator.backward(self._empty_pass())


class _EmptyPass(torch.nn.Module):
    """Its backward pass computes nothing but reaches each weight, which starts the exchange."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self) -> Any:
        return _NoGradients.apply(*self.network.parameters())


class _NoGradients(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *weights: torch.Tensor) -> torch.Tensor:
        return weights[0].new_zeros(())

    @staticmethod
    def backward(context: Any, *_: torch.Tensor) -> tuple[None, ...]:
        return (None,) * len(context.needs_input_grad)
