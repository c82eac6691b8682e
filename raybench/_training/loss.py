"""One step's examples, and the loss of any micro-batch of them."""

from typing import NamedTuple

import numpy as np
import torch

from raybench._training.features import Features
from raybench._training.objectives import OBJECTIVES
from raybench._training.trainee import Trainee


class Loss(NamedTuple):
    """A micro-batch's share of the batch's mean loss."""

    minimised: torch.Tensor
    #: The loss against the gold answers alone, which can be compared between any two fits.
    recorded: torch.Tensor


class Batch:
    """Micro-batches name its examples by their places in it."""

    def __init__(self, model: Trainee, features: Features, indices: np.ndarray) -> None:
        self.model, self.objective = model, OBJECTIVES[model.head]
        self.features = [features[index] for index in indices]
        #: The tokens that each example adds to a micro-batch.
        self.lengths: np.ndarray = features.lengths[indices]
        self.terms = max(sum(map(self.objective.terms, self.features)), 1)

    def loss(self, places: list[int]) -> Loss:
        features = [self.features[place] for place in places]
        loss = self.objective.loss(self.model.logits(features), features) * (1 / self.terms)
        return Loss(loss, loss)
