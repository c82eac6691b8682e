"""The training loop. It seldom waits for a GPU, so it prepares a batch while the last one runs."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from raybench._batching import Batcher
from raybench._training.batching import micro_batches, shuffled_batches
from raybench._training.device import without_subnormals
from raybench._training.features import Features
from raybench._training.gradient_averaging import GradientAverager
from raybench._training.hardening import HardeningBatch, fast_weights
from raybench._training.loss import Batch, MicroBatch
from raybench._training.objectives import OBJECTIVES
from raybench._training.optimizer import Optimizer
from raybench._training.passes import PLAIN, FixedPasses, PlainPasses, StepKind
from raybench._training.recipe import Recipe
from raybench._training.trainee import Trainee

#: Reading a loss waits for the GPU, so losses are read and checked this many at a time.
STEPS_BETWEEN_READS = 100
_BATCHES_TO_PLAN_SHAPES = 64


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
        self.kind, self._passes = PLAIN, PlainPasses(model)
        self._on_failure: Callable[[Exception], None] | None = None
        #: Which features `hold_out` has named, and for how many steps.
        self._is_held_out, self._held_out_steps = np.zeros(len(features), bool), 0
        self._losses: list[float] = []
        self._unread_losses: list[torch.Tensor] = []

    @classmethod
    def of(cls, load_model: Callable[[], Trainee], *arguments: Any) -> "Training":
        """A `partial` of this can be sent to another process, which a model cannot."""
        return cls(load_model(), *arguments)

    @property
    def losses(self) -> list[float]:
        """The mean loss of each step taken so far. This waits for the device."""
        self._read_losses()
        return self._losses

    @property
    def steps_taken(self) -> int:
        return len(self._losses) + len(self._unread_losses)

    def use(self, kind: StepKind, on_failure: Callable[[Exception], None] | None = None) -> None:
        """Take this kind of step. With `on_failure`, plain steps take over if one fails."""
        self._passes.close()
        self.kind, self._on_failure, self._passes = kind, on_failure, PlainPasses(self.model)
        if kind.fixed_shapes:
            copies = [self.features, *self._noisy]
            self._passes = FixedPasses(
                self.model,
                kind,
                self._sample_of_micro_batches,
                longest_input=max(int(features.lengths.max()) for features in copies),
                most_examples=self.recipe.batch_size * (2 if self._noisy else 1),
            )

    def hold_out(self, examples: np.ndarray, steps: int) -> None:
        """For the first `steps`, other examples take the places of these in the batches."""
        self._is_held_out, self._held_out_steps = np.isin(self.features.examples, examples), steps

    def __iter__(self) -> Iterator[int]:
        """Take the remaining steps, and yield the number done after each."""
        self.model.network.train()
        for batch in islice(self._batches(), self.steps_taken, None):
            self.step(batch)
            yield self.steps_taken
        self._read_losses()
        self._passes.close()
        self._optimizer.free_gradients()

    @without_subnormals()
    def step(self, batch: np.ndarray) -> None:
        loss = self.model.accelerator.reduce(self.accumulate(batch), "sum")
        self._averager.average()
        self._optimizer.step()
        self._unread_losses.append(loss)
        reads_freely = loss.is_cpu and self.kind == PLAIN
        if reads_freely or self.steps_taken % STEPS_BETWEEN_READS == 0:
            self._read_losses()

    def accumulate(self, indices: np.ndarray) -> torch.Tensor:
        """Compute this worker's share of the batch's mean loss, and its gradients."""
        batch = self._batch(indices)
        try:
            return self._run_passes(batch)
        except Exception as error:
            if self.kind == PLAIN or self._on_failure is None:
                raise
            self._on_failure(error)
        self.use(PLAIN)
        return self._run_passes(batch)

    def sample(self, size: int) -> list[np.ndarray]:
        """Some batches of the first epoch, evenly spaced, of which the last is its last."""
        batches = list(islice(self._batches(), self._steps_an_epoch))
        return [batches[at] for at in np.linspace(0, len(batches) - 1, size).round().astype(int)]

    def save(self, path: Path) -> None:
        """The random state and the place in the data follow from the seed and the step."""
        states = {name: part.state_dict() for name, part in self._optimizer.parts().items()}
        torch.save(states | {"losses": self.losses}, path)

    def restore(self, path: Path) -> None:
        states = torch.load(path, map_location="cpu", weights_only=True)
        for name, part in self._optimizer.parts().items():
            # A checkpoint from another device may lack the state of fp16's gradient scaler.
            if name in states:
                part.load_state_dict(states[name])
        self._losses, self._unread_losses = states["losses"], []

    def _run_passes(self, batch: Batch) -> torch.Tensor:
        passes, accelerator = self._passes, self.model.accelerator

        def run() -> torch.Tensor:
            self._optimizer.clear_gradients(in_place=self.kind.graphs)
            self._seed_dropout()
            total = torch.zeros((), device=accelerator.device)
            for places in micro_batches(batch.lengths, passes.batcher, accelerator):
                total += passes.run(batch.micro_batch(places))
            return total

        return passes.retrying(run)

    def _batches(self) -> Iterator[np.ndarray]:
        recipe, others = self.recipe, np.flatnonzero(~self._is_held_out)
        batches = shuffled_batches(len(self.features), recipe.batch_size, recipe.epochs, self.seed)
        random = np.random.RandomState(self.seed)
        for batch in islice(batches, self._held_out_steps):
            yield np.where(self._is_held_out[batch], random.choice(others, len(batch)), batch)
        yield from batches

    def _batch(self, indices: np.ndarray, epoch: int | None = None) -> Batch:
        objective = OBJECTIVES[self.model.head]
        if not self._noisy:
            return Batch(objective, self.features, indices)
        if epoch is None:
            # A check of a small fit may take more steps than the fit has.
            epoch = self.steps_taken // self._steps_an_epoch % len(self._noisy)
        return HardeningBatch(objective, self.features, self._noisy[epoch], indices)

    def _sample_of_micro_batches(self, batcher: Batcher) -> Iterator[MicroBatch]:
        # A copy, since a batcher remembers the micro-batch that is running.
        batcher, size = replace(batcher), min(_BATCHES_TO_PLAN_SHAPES, self._steps_an_epoch)
        for batch in (self._batch(indices, epoch=0) for indices in self.sample(size)):
            cuts = list(micro_batches(batch.lengths, batcher, self.model.accelerator))
            # A worker may have no share of a small batch.
            yield from map(batch.micro_batch, cuts or [[0]])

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
