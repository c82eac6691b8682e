"""The training loop. It seldom waits for a GPU, so it prepares a batch while the last one runs."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from raybench._training.batching import longest_first, shuffled_batches, workers_micro_batches
from raybench._training.device import without_subnormals
from raybench._training.exchange import GradientExchange
from raybench._training.features import Features
from raybench._training.memory import within_memory
from raybench._training.objectives import OBJECTIVES
from raybench._training.optimizer import Optimizer
from raybench._training.recipe import Recipe
from raybench._training.trainee import Trainee

#: Reading a loss waits for the GPU, so losses are read and checked this many at a time.
GPU_STEPS_BETWEEN_READS = 100


class Training:
    """One fine-tune. Iterate over it to take its steps; it can be saved between any two."""

    def __init__(self, model: Trainee, features: Features, recipe: Recipe, seed: int) -> None:
        self.model, self.features, self.recipe, self.seed = model, features, recipe, seed
        self.steps = recipe.epochs * math.ceil(len(features) / recipe.batch_size)
        self._exchange = GradientExchange(model.network, model.accelerator)
        self._optimizer = Optimizer(model, recipe.learning_rate, self.steps)
        self._losses: list[float] = []
        self._unread_losses: list[torch.Tensor] = []

    @property
    def losses(self) -> list[float]:
        """The mean loss of each step taken so far. This waits for the device."""
        self._read_losses()
        return self._losses

    @property
    def steps_taken(self) -> int:
        return len(self._losses) + len(self._unread_losses)

    def __iter__(self) -> Iterator[int]:
        """Take the remaining steps, and yield the number done after each."""
        self.model.network.train()
        recipe = self.recipe
        batches = shuffled_batches(len(self.features), recipe.batch_size, recipe.epochs, self.seed)
        for batch in islice(batches, self.steps_taken, None):
            self.step(batch)
            yield self.steps_taken
        self._read_losses()
        self._optimizer.free_gradients()

    @without_subnormals()
    def step(self, batch: np.ndarray) -> None:
        loss = self.model.accelerator.reduce(self.accumulate(batch), "sum")
        self._exchange.average()
        self._optimizer.step()
        self._unread_losses.append(loss)
        if loss.is_cpu or self.steps_taken % GPU_STEPS_BETWEEN_READS == 0:
            self._read_losses()

    def accumulate(self, batch: np.ndarray) -> torch.Tensor:
        """Compute this worker's share of the batch's mean loss, and its gradients."""
        model, accelerator, lengths = self.model, self.model.accelerator, self.features.lengths
        objective = OBJECTIVES[model.head]
        rows = {index: self.features[index] for index in longest_first(batch, lengths)}
        terms = max(sum(map(objective.terms, rows.values())), 1)

        def run_micro_batches() -> torch.Tensor:
            self._optimizer.clear_gradients()
            self._seed_dropout()
            total = torch.zeros((), device=accelerator.device)
            for indices in workers_micro_batches(list(rows), lengths, model.budget, accelerator):
                features = [rows[index] for index in indices]
                loss = objective.loss(model.logits(features), features) * (1 / terms)
                # Workers' gradients are averaged, and their sum is what we want.
                accelerator.backward(loss * accelerator.num_processes)
                total += loss.detach()
            return total

        return within_memory(model, lengths[batch].max(), run_micro_batches)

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
        self._losses, self._unread_losses = states["losses"], []

    def _parts(self) -> dict[str, Any]:
        return {"network": self.model.network, **self._optimizer.parts()}

    def _read_losses(self) -> None:
        if not self._unread_losses:
            return
        losses = torch.stack(self._unread_losses).tolist()
        for step, loss in enumerate(losses, len(self._losses) + 1):
            if not math.isfinite(loss):
                raise FloatingPointError(
                    f"the loss became {loss} at step {step}. "
                    "Lower `learning_rate`, or set `precision: fp32`."
                )
        self._losses += losses
        self._unread_losses = []

    def _seed_dropout(self) -> None:
        place = [self.seed, self.steps_taken, self.model.accelerator.process_index]
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
