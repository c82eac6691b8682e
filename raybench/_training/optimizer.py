"""The update of the weights: clipped gradients, AdamW, and a linear schedule with warm-up."""

from typing import Any

import torch
from transformers import get_linear_schedule_with_warmup

from raybench._training.torch_internals import divide_gradients_in_step
from raybench._training.trainee import Trainee

WARM_UP_SHARE = 0.1
WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0


class Optimizer:
    def __init__(
        self, model: Trainee, learning_rate: float, steps: int, embedding_rate: float | None = None
    ) -> None:
        """`embedding_rate` gives the token embeddings a learning rate of their own."""
        self._accelerator = accelerator = model.accelerator
        self._parameters = list(model.network.parameters())
        self._embeddings = model.token_embeddings
        apart = self._embeddings.weight if embedding_rate else None
        others = [p for p in self._parameters if p is not apart]
        groups = [
            {"params": [p for p in others if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in others if p.ndim <= 1], "weight_decay": 0.0},
        ]
        if embedding_rate:
            # At that rate, decay would shrink every token that the training text lacks.
            groups.append({"params": [apart], "lr": embedding_rate, "weight_decay": 0.0})
        adamw = torch.optim.AdamW(groups, lr=learning_rate, fused=True)
        # Accelerate would step a prepared schedule once for each worker.
        self._schedule = get_linear_schedule_with_warmup(adamw, int(WARM_UP_SHARE * steps), steps)
        self._adamw = accelerator.prepare_optimizer(adamw)
        # AdamW would take this memory in its first step, when no smaller micro-batch can make room.
        for parameter in self._parameters:
            adamw.state[parameter] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
        # A batch touches few rows of the vocabulary, so a CPU adds them into one lasting gradient
        # instead of making a new one in each pass. Distributed training cannot mix the two forms.
        one_cpu = accelerator.device.type == "cpu" and accelerator.num_processes == 1
        self._embeddings.sparse = model.takes_sparse_gradients and one_cpu

    def clear_gradients(self) -> None:
        weight = self._embeddings.weight
        lasting = weight.grad
        self.free_gradients()
        if self._embeddings.sparse:
            weight.grad = torch.zeros_like(weight) if lasting is None else lasting.zero_()

    def free_gradients(self) -> None:
        self._adamw.zero_grad()

    def step(self) -> None:
        self._clip_gradients()
        self._adamw.step()
        self._schedule.step()

    def parts(self) -> dict[str, Any]:
        """What has a `state_dict` for a checkpoint to hold."""
        parts = {"optimizer": self._adamw, "schedule": self._schedule}
        scaler = self._accelerator.scaler
        return parts if scaler is None else parts | {"scaler": scaler}

    def _clip_gradients(self) -> None:
        if self._accelerator.scaler is not None:
            self._accelerator.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
            return
        # Where fp16's loss scaling does not need the step's divisor, it saves a pass over memory.
        norm = torch.nn.utils.get_total_norm(p.grad for p in self._parameters if p.grad is not None)
        divide_gradients_in_step(self._adamw.optimizer, (norm / MAX_GRADIENT_NORM).clamp(min=1))
