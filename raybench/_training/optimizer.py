"""The update of the weights: clipped gradients, AdamW, and a linear schedule with warm-up."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from raybench._training.device import Tensors, to_device
from raybench._training.internals import divide_gradients_in_step
from raybench._training.trainee import Trainee

WARM_UP_SHARE = 0.1
WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0


class FastWeights(NamedTuple):
    """Weights that learn faster than the others. A speed multiplies the learning rate."""

    parameters: list[torch.nn.Parameter]
    parameter_speed: float
    #: The ids of some tokens, for their embeddings.
    tokens: np.ndarray
    token_speed: float


class _TrainedWeights:
    """A network's state for a checkpoint, less the frozen weights, which loading it gives again."""

    def __init__(self, network: torch.nn.Module) -> None:
        self._network = network

    def state_dict(self) -> Tensors:
        weights = self._network.named_parameters(remove_duplicate=False)
        frozen = {name for name, weight in weights if not weight.requires_grad}
        state = self._network.state_dict()
        return {name: state[name] for name in state if name not in frozen}

    def load_state_dict(self, state: Tensors) -> None:
        self._network.load_state_dict(self._network.state_dict() | state)


class Optimizer:
    def __init__(
        self, model: Trainee, learning_rate: float, steps: int, fast: FastWeights | None = None
    ) -> None:
        self._fast = fast
        self._accelerator = accelerator = model.accelerator
        if fast:
            self._fast_rows = to_device(torch.from_numpy(fast.tokens), accelerator.device)
        self._parameters = list(model.network.parameters())
        self._weights = _TrainedWeights(model.network)
        apart = set(fast.parameters if fast else ())
        usual = [p for p in self._parameters if p not in apart]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in usual if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in usual if p.ndim <= 1], "weight_decay": 0.0},
        ]
        if fast and fast.parameters:
            rate = learning_rate * fast.parameter_speed
            groups.append({"params": fast.parameters, "lr": rate, "weight_decay": 0.0})
        adamw = torch.optim.AdamW(groups, lr=learning_rate, fused=True)
        # Looked up only here, since it imports peft, which an audit does not need.
        linear_schedule = transformers.get_linear_schedule_with_warmup
        # Accelerate would step a prepared schedule once for each worker.
        self._schedule = linear_schedule(adamw, int(WARM_UP_SHARE * steps), steps)
        self._adamw = accelerator.prepare_optimizer(adamw)
        # Allocate AdamW's state now. If memory ran out in its first step, halving the micro-batch
        # could not help.
        for parameter in (p for p in self._parameters if p.requires_grad):
            adamw.state[parameter] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
        # A batch touches few rows of the vocabulary, so a CPU adds them into one lasting gradient
        # instead of making a new one in each pass. Distributed training cannot mix the two forms.
        self._embeddings = model.token_embeddings
        one_cpu = accelerator.device.type == "cpu" and accelerator.num_processes == 1
        self._embeddings.sparse = model.takes_sparse_gradients and one_cpu

    def clear_gradients(self, *, in_place: bool) -> None:
        """A CUDA graph adds to the gradients that it captured, so those must stay in place."""
        if in_place:
            self._adamw.zero_grad(set_to_none=False)
            return
        weight = self._embeddings.weight
        lasting = weight.grad
        self.free_gradients()
        if self._embeddings.sparse:
            weight.grad = torch.zeros_like(weight) if lasting is None else lasting.zero_()

    def free_gradients(self) -> None:
        self._adamw.zero_grad()

    def step(self) -> None:
        self._clip_gradients()
        with self._lengthening_fast_steps():
            self._adamw.step()
        self._schedule.step()

    def parts(self) -> dict[str, Any]:
        """What has a `state_dict` for a checkpoint to hold."""
        parts = {"network": self._weights, "optimizer": self._adamw, "schedule": self._schedule}
        scaler = self._accelerator.scaler
        return parts if scaler is None else parts | {"scaler": scaler}

    @contextmanager
    def _lengthening_fast_steps(self) -> Iterator[None]:
        """AdamW has one rate for a whole matrix, so the step of these rows is scaled afterwards."""
        if self._fast is None:
            yield
            return
        weight, rows = self._embeddings.weight.data, self._fast_rows
        before = weight[rows]
        yield
        weight[rows] = before.lerp_(weight[rows], self._fast.token_speed)

    def _clip_gradients(self) -> None:
        if self._accelerator.scaler is not None:
            self._accelerator.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
            return
        # The fused step can divide the gradients as it reads them, which saves a pass over memory.
        # Under fp16, above, the gradient scaler uses that divisor itself.
        norm = torch.nn.utils.get_total_norm(p.grad for p in self._parameters if p.grad is not None)
        divide_gradients_in_step(self._adamw.optimizer, (norm / MAX_GRADIENT_NORM).clamp(min=1))
