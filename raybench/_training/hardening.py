"""Hardening: each step shows a batch twice, clean and with typos that are new in every epoch.

The noisy copy learns from the gold answers, and from the model's own output on the clean copy
(self-teaching, Zhuang and Zuccon 2022). The manual says how the constants were chosen.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from raybench._training.device import Tensors
from raybench._training.features import Feature, Features
from raybench._training.loss import Batch, Loss, MicroBatch, gold_loss
from raybench._training.objectives import Objective
from raybench._training.optimizer import FastWeights
from raybench._training.trainee import Trainee

#: The loss of the clean copy has the weight 1.
NOISY_WEIGHT, DIVERGENCE_WEIGHT = 1.0, 0.5
#: How many times faster than the others the `fast_weights` learn, and their highest learning rate.
OUTPUT_SPEED, TOKEN_SPEED, HIGHEST_RATE = 30, 10, 6e-3


def fast_weights(
    model: Trainee, clean: Features, noisy: Sequence[Features], learning_rate: float
) -> FastWeights:
    """The embeddings of the tokens that typos make, and the output layer.

    Each such token is too rare to learn at the usual rate. The tokens of clean words stay at that
    rate, since any faster they would learn the training examples by heart. The output layer is
    there because typos make the task harder, and a recipe for clean text would leave it underfit.
    """
    size = model.token_embeddings.num_embeddings
    in_clean, *in_noisy = (np.bincount(copy.token_ids, minlength=size) for copy in (clean, *noisy))
    tokens = np.flatnonzero(np.mean(in_noisy, axis=0) > 2 * in_clean)
    most = max(HIGHEST_RATE / learning_rate, 1)
    return FastWeights(
        model.output_weights, min(OUTPUT_SPEED, most), tokens, min(TOKEN_SPEED, most)
    )


class HardeningBatch(Batch):
    def __init__(
        self, objective: Objective, clean: Features, noisy: Features, indices: np.ndarray
    ) -> None:
        super().__init__(objective, clean, indices)
        copies = [noisy_windows(clean, noisy, index) for index in indices]
        self._clean = [[feature] for feature in self.features]
        self._noisy = [[noisy[at] for at in windows] for windows in copies]
        self.lengths = self.lengths + [noisy.lengths[windows].sum() for windows in copies]
        # Typos move the edges of windows, so only a text that is read whole has rows that match.
        self._is_aligned = [
            len(clean.windows(example)) == len(noisy.windows(example)) == 1
            and self.objective.terms(feature) == self.objective.terms(windows[0])
            for example, feature, windows in zip(
                clean.examples[indices], self.features, self._noisy, strict=True
            )
        ]

    def micro_batch(self, places: list[int]) -> MicroBatch:
        """Both copies run in one pass, the clean one first."""
        clean = [self.features[place] for place in places]
        noisy = [window for place in places for window in self._noisy[place]]
        gold, clean_rows = self.objective.targets(clean + noisy), len(self.objective.targets(clean))
        targets = {"gold": gold, "weights": self.weights(len(gold))}
        targets["weights"][clean_rows:] *= NOISY_WEIGHT
        if self.objective.divergence:
            targets["teachers"] = self._aligned_rows(places, self._clean)
            targets["students"] = self._aligned_rows(places, self._noisy) + clean_rows
            targets["pair_weights"] = self.weights(len(targets["teachers"]))
        return MicroBatch(clean + noisy, targets, partial(_loss, self.objective))

    def _aligned_rows(self, places: list[int], windows: list[list[Feature]]) -> np.ndarray:
        """The rows of logits that the other copy has too, such as each word's first token."""
        wanted = [
            counted and self._is_aligned[place]
            for place in places
            for feature in windows[place]
            for counted in self.objective.counted(feature)
        ]
        return np.flatnonzero(wanted)


def _loss(objective: Objective, logits: torch.Tensor, targets: Tensors) -> Loss:
    minimised = supervised = gold_loss(objective, logits, targets)
    if objective.divergence:
        students = logits.index_select(0, targets["students"])
        teachers = logits.detach().index_select(0, targets["teachers"])
        divergence = (objective.divergence(students, teachers) * targets["pair_weights"]).sum()
        minimised = supervised + DIVERGENCE_WEIGHT * divergence
    return Loss(minimised, recorded=supervised / (1 + NOISY_WEIGHT))


def noisy_windows(clean: Features, noisy: Features, index: int) -> list[int]:
    """The noisy features that go with one clean feature.

    A long text is read in windows, and typos change how many. The noisy ones are shared out in
    order among the clean ones, so that an epoch sees each exactly once.
    """
    example = clean.examples[index]
    ours, theirs = clean.windows(example), noisy.windows(example)
    return [at for n, at in enumerate(theirs) if ours[n * len(ours) // len(theirs)] == index]
