"""The loss of each kind of head.

A head gives a row of logits for each example or token, and each row has a loss of its own. So a
batch can be cut anywhere, and a row that is only padding can be given the weight 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, kl_div

from raybench._training.features import IGNORED, Feature, joined

#: Takes rows of logits and their targets, and gives each row's loss.
RowLoss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def _example_targets(features: list[Feature]) -> np.ndarray:
    targets = np.array([feature["target"] for feature in features])
    return targets.astype(np.float32) if targets.dtype.kind == "f" else targets


@dataclass(frozen=True)
class Objective:
    loss: RowLoss
    #: How far the rows are from a teacher's. None where the rows of a noisy text have no
    #: counterparts in the clean one.
    divergence: RowLoss | None = None
    #: The target of each row. One that is all zeros must be valid, since padding has it.
    targets: Callable[[list[Feature]], np.ndarray] = _example_targets
    #: For each of a feature's rows, whether it counts toward the mean of the loss.
    counted: Callable[[Feature], list[bool]] = lambda feature: [True]
    #: Whether the head gives logits for each token of the input.
    per_token: bool = False

    def terms(self, feature: Feature) -> int:
        return sum(self.counted(feature))


def _class_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return cross_entropy(logits, targets, ignore_index=IGNORED, reduction="none")


def _multilabel_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """A target has 0 or 1 for each label. As in transformers, an example's loss is their mean."""
    return binary_cross_entropy_with_logits(logits, targets.float(), reduction="none").mean(1)


def _value_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return (logits.flatten() - targets.flatten()).square()


def _token_targets(features: list[Feature]) -> np.ndarray:
    return joined(features, "target")


def _span_targets(features: list[Feature]) -> np.ndarray:
    """For each token: its feature's number from 1, and whether the answer starts or ends there."""
    lengths = np.array([len(feature["input_ids"]) for feature in features])
    targets = np.zeros((lengths.sum(), 3), np.int64)
    targets[:, 0] = np.arange(1, len(features) + 1).repeat(lengths)
    targets[(lengths.cumsum() - lengths)[:, None] + _example_targets(features), [1, 2]] = 1
    return targets


def _span_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """A softmax over each feature's own tokens. transformers lets the padding compete too."""
    owners, is_answer = targets[:, :1].expand_as(logits), targets[:, 1:]
    zeros = logits.new_zeros(len(logits) + 1, 2)
    highest = zeros.scatter_reduce(0, owners, logits.detach(), "amax", include_self=False)
    shifted = logits - highest.gather(0, owners)
    totals = zeros.scatter_add(0, owners, shifted.exp()).gather(0, owners)
    return (is_answer * (totals.log() - shifted)).mean(1)


def _vector_loss(vectors: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Squared distance as a share of the target's squared length, which suits any model's scale."""
    return (vectors - targets).square().sum(1) / targets.square().sum(1).clamp(min=1e-12)


def _softmax_divergence(logits: torch.Tensor, teacher: torch.Tensor) -> torch.Tensor:
    own, taught = logits.log_softmax(-1), teacher.log_softmax(-1)
    return kl_div(own, taught, reduction="none", log_target=True).sum(-1)


def _multilabel_divergence(logits: torch.Tensor, teacher: torch.Tensor) -> torch.Tensor:
    """Each label is a choice of two classes, of which the second has the logit 0."""
    own, taught = (torch.stack([rows, 0 * rows], -1) for rows in (logits, teacher))
    return _softmax_divergence(own, taught).mean(1)


def _labelled_tokens(feature: Feature) -> list[bool]:
    return [target != IGNORED for target in feature["target"]]


#: By the name of the head. `vector` is that of a query encoder.
OBJECTIVES = {
    "class": Objective(_class_loss, _softmax_divergence),
    "multilabel": Objective(_multilabel_loss, _multilabel_divergence),
    "value": Objective(_value_loss, _value_loss),
    "token": Objective(
        _class_loss, _softmax_divergence, _token_targets, _labelled_tokens, per_token=True
    ),
    "span": Objective(_span_loss, targets=_span_targets, per_token=True),
    "seq2seq": Objective(_class_loss, _softmax_divergence, _token_targets, _labelled_tokens),
    "vector": Objective(_vector_loss),
}
