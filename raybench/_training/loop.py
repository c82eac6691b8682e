"""The training loop. It seldom waits for a GPU, so it prepares a batch while the last one runs."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from raybench._training.batching import micro_batches, shuffled_batches
from raybench._training.device import without_subnormals
from raybench._training.features import Features
from raybench._training.gradient_averaging import GradientAverager
from raybench._training.hardening import HardeningBatch, fast_weights
from raybench._training.loss import Batch
from raybench._training.optimizer import Optimizer
from raybench._training.recipe import Recipe
from raybench._training.trainee import Trainee

#: Reading a loss waits for the GPU, so losses are read and checked this many at a time.
GPU_STEPS_BETWEEN_READS = 100


class Training:
    """One fine-tune. Iterate over it to take its steps; it can be saved between any two."""

    def __init__(
        self,
        model: Trainee,
        features: Features,
        recipe: Recipe,
        seed: int,
        noisy: Sequence[Features] = (),
    ) -> None:
        """`noisy` hardens the model. It has the same examples for each epoch, with other typos."""
        self.model, self.features, self.recipe, self.seed = model, features, recipe, seed
        self._noisy = noisy
        self._steps_an_epoch = math.ceil(len(features) / recipe.batch_size)
        self.steps = recipe.epochs * self._steps_an_epoch
        self._averager = GradientAverager(model.network, model.accelerator)
        fast = fast_weights(model, features, noisy, recipe.learning_rate) if noisy else None
        self._optimizer = Optimizer(model, recipe.learning_rate, self.steps, fast)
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
        self._averager.average()
        self._optimizer.step()
        self._unread_losses.append(loss)
        if loss.is_cpu or self.steps_taken % GPU_STEPS_BETWEEN_READS == 0:
            self._read_losses()

    def accumulate(self, indices: np.ndarray) -> torch.Tensor:
        """Compute this worker's share of the batch's mean loss, and its gradients."""
        model, accelerator, batch = self.model, self.model.accelerator, self._batch(indices)

        def run_micro_batches() -> torch.Tensor:
            self._optimizer.clear_gradients()
            self._seed_dropout()
            total = torch.zeros((), device=accelerator.device)
            for places in micro_batches(batch.lengths, model.batcher, accelerator):
                loss = batch.loss(places)
                # Workers' gradients are averaged, and their sum is what we want.
                accelerator.backward(loss.minimised * accelerator.num_processes)
                total += loss.recorded.detach()
            return total

        return model.batcher.retrying(run_micro_batches)

    def save(self, path: Path) -> None:
        """The random state and the place in the data follow from the seed and the step."""
        states = {name: part.state_dict() for name, part in self._parts().items()}
        torch.save(states | {"losses": self.losses}, path)

    def restore(self, path: Path) -> None:
        states = torch.load(path, map_location="cpu", weights_only=True)
        for name, part in self._parts().items():
            # A checkpoint from another device may lack the state of fp16's gradient scaler.
            if name in states:
                part.load_state_dict(states[name])
        self._losses, self._unread_losses = states["losses"], []

    def _batch(self, indices: np.ndarray) -> Batch:
        if not self._noisy:
            return Batch(self.model, self.features, indices)
        epoch = self.steps_taken // self._steps_an_epoch
        return HardeningBatch(self.model, self.features, self._noisy[epoch], indices)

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
