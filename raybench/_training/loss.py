"""One step's examples, and the loss of any micro-batch of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from raybench._training.device import Arrays, Tensors
from raybench._training.features import Feature, Features
from raybench._training.objectives import Objective


class Loss(NamedTuple):
    """A micro-batch's share of the batch's mean loss."""

    minimised: torch.Tensor
    #: The loss against the gold answers alone, which can be compared between any two fits.
    recorded: torch.Tensor


class MicroBatch(NamedTuple):
    features: list[Feature]
    #: Each has at most as many rows as the logits. Padding them with zeros changes no loss.
    targets: Arrays
    #: It reads only the logits and the targets, so its CUDA graph suits any micro-batch.
    loss: Callable[[torch.Tensor, Tensors], Loss]


class Batch:
    """One step's examples. A micro-batch is a list of places among them."""

    def __init__(self, objective: Objective, features: Features, indices: np.ndarray) -> None:
        self.objective = objective
        self.features = [features[index] for index in indices]
        #: The tokens that each example adds to a micro-batch.
        self.lengths: np.ndarray = features.lengths[indices]
        self.terms = max(sum(map(objective.terms, self.features)), 1)

    def micro_batch(self, places: list[int]) -> MicroBatch:
        features = [self.features[place] for place in places]
        gold = self.objective.targets(features)
        targets = {"gold": gold, "weights": self.weights(len(gold))}
        return MicroBatch(features, targets, partial(_loss, self.objective))

    def weights(self, rows: int) -> np.ndarray:
        """Each row's weight in the batch's mean loss."""
        return np.full(rows, 1 / self.terms, np.float32)


def gold_loss(objective: Objective, logits: torch.Tensor, targets: Tensors) -> torch.Tensor:
    return (objective.loss(logits, targets["gold"]) * targets["weights"]).sum()


def _loss(objective: Objective, logits: torch.Tensor, targets: Tensors) -> Loss:
    loss = gold_loss(objective, logits, targets)
    return Loss(loss, loss)
