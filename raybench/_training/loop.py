"""The training loop: AdamW, a linear schedule with warm-up, and clipped gradients."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from transformers import get_linear_schedule_with_warmup

from raybench._training.batching import longest_first, micro_batches, shuffled_batches
from raybench._training.device import without_subnormals
from raybench._training.features import Features
from raybench._training.memory import within_memory
from raybench._training.objectives import OBJECTIVES
from raybench._training.recipe import Recipe
from raybench._training.trainee import Trainee

WARM_UP_SHARE = 0.1
WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0


class Training:
    """One fine-tune. Iterate over it to take its steps; it can be saved between any two."""

    def __init__(self, model: Trainee, features: Features, recipe: Recipe, seed: int) -> None:
        self.model, self.features, self.recipe, self.seed = model, features, recipe, seed
        self.steps = recipe.epochs * math.ceil(len(features) / recipe.batch_size)
        #: The mean loss of each step taken so far.
        self.losses: list[float] = []

        parameters = list(model.network.parameters())
        groups = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, lr=recipe.learning_rate, fused=True)
        # Accelerate would step a prepared schedule once for each worker.
        self._schedule = get_linear_schedule_with_warmup(
            optimizer, int(WARM_UP_SHARE * self.steps), self.steps
        )
        self._optimizer = model.accelerator.prepare_optimizer(optimizer)
        # A batch touches few rows of the vocabulary, so they are added into one lasting gradient
        # instead of a new one from each pass. Distributed training cannot mix the two forms.
        self._vocabulary = model.network.get_input_embeddings()
        self._vocabulary.sparse = model.packed and model.accelerator.num_processes == 1

    def __iter__(self) -> Iterator[int]:
        """Take the remaining steps, and yield the number done after each."""
        self.model.network.train()
        recipe = self.recipe
        batches = shuffled_batches(len(self.features), recipe.batch_size, recipe.epochs, self.seed)
        for batch in islice(batches, len(self.losses), None):
            self.step(batch)
            yield len(self.losses)
        self._optimizer.zero_grad()

    @without_subnormals()
    def step(self, batch: np.ndarray) -> None:
        accelerator = self.model.accelerator
        loss: float = accelerator.reduce(self.accumulate(batch), "sum").item()
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"the loss became {loss} at step {len(self.losses) + 1}. "
                "Lower `learning_rate`, or set `precision: fp32`."
            )
        self._clip_gradients()
        self._optimizer.step()
        self._schedule.step()
        self.losses.append(loss)

    def accumulate(self, batch: np.ndarray) -> torch.Tensor:
        """Set the gradients to those of the batch's mean loss, and return this worker's share."""
        model, accelerator, lengths = self.model, self.model.accelerator, self.features.lengths
        objective, workers = OBJECTIVES[model.head], accelerator.num_processes
        rows = {index: self.features[index] for index in longest_first(batch, lengths)}
        terms = max(sum(map(objective.terms, rows.values())), 1)
        mine = list(rows)[accelerator.process_index :: workers]
        # Workers exchange gradients in their last pass. It holds a single example, so that
        # running out of memory, which makes one worker start again, comes before it.
        early, last = (mine[:-1], mine[-1:]) if workers > 1 else (mine, None)

        def backward(indices: list[int], weight: float = 1.0) -> torch.Tensor:
            features = [rows[index] for index in indices]
            loss = objective.loss(model.logits(features), features) * (weight / terms)
            # Workers' gradients are averaged, and their sum is what we want.
            accelerator.backward(loss * workers)
            return loss.detach()

        def early_passes() -> torch.Tensor:
            self._clear_gradients()
            self._seed_dropout()
            total = torch.zeros((), device=accelerator.device)
            with accelerator.no_sync(model.prepared):
                for indices in micro_batches(early, lengths, model.budget):
                    total += backward(indices)
            return total

        loss = within_memory(model.budget, lengths[batch].max(), early_passes)
        if last is not None:
            # A worker with no example in a short batch must still join the exchange.
            loss += backward(last) if last else backward([int(batch[0])], weight=0.0)
        return loss

    def save(self, path: Path) -> None:
        """The random state and the place in the data follow from the seed and the step."""
        states = {name: part.state_dict() for name, part in self._parts().items()}
        torch.save(states | {"losses": self.losses}, path)

    def restore(self, path: Path) -> None:
        states = torch.load(path, map_location="cpu", weights_only=True)
        for name, part in self._parts().items():
            # A fit may resume on a device that scales the loss, where the last one did not.
            if name in states:
                part.load_state_dict(states[name])
        self.losses = states["losses"]

    def _parts(self) -> dict[str, torch.nn.Module]:
        parts = {
            "network": self.model.network,
            "optimizer": self._optimizer,
            "schedule": self._schedule,
            "scaler": self.model.accelerator.scaler,
        }
        return {name: part for name, part in parts.items() if part is not None}

    def _clip_gradients(self) -> None:
        accelerator, parameters = self.model.accelerator, self.model.network.parameters()
        if accelerator.device.type != "cpu":
            accelerator.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
            return
        # Fused AdamW divides each gradient by this as it reads it, which saves a pass over memory.
        norm = torch.nn.utils.get_total_norm(p.grad for p in parameters if p.grad is not None)
        self._optimizer.optimizer.grad_scale = (norm / MAX_GRADIENT_NORM).clamp(min=1)

    def _clear_gradients(self) -> None:
        weight = self._vocabulary.weight
        lasting = weight.grad
        self._optimizer.zero_grad()
        if self._vocabulary.sparse:
            weight.grad = torch.zeros_like(weight) if lasting is None else lasting.zero_()

    def _seed_dropout(self) -> None:
        place = [self.seed, len(self.losses), self.model.accelerator.process_index]
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
