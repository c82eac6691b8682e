"""The loss of each kind of head. Losses are sums, so that a batch can be cut anywhere."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, kl_div, mse_loss
from torch.nn.utils.rnn import pad_sequence

from raybench._training.device import to_device
from raybench._training.features import IGNORED, Feature


@dataclass(frozen=True)
class Objective:
    #: From a row of logits for each example, or for each real token.
    loss: Callable[[torch.Tensor, list[Feature]], torch.Tensor]
    #: How far some rows of logits are from a teacher's, which come second. None where the rows
    #: of a noisy text have no counterparts in the clean one.
    divergence: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None = None
    #: For each of a feature's rows of logits, whether it adds a term to the loss.
    counted: Callable[[Feature], list[bool]] = lambda feature: [True]
    #: Whether the head gives logits for each token of the input.
    per_token: bool = False

    def terms(self, feature: Feature) -> int:
        return sum(self.counted(feature))


def _targets(logits: torch.Tensor, features: list[Feature]) -> torch.Tensor:
    return to_device(torch.tensor([feature["target"] for feature in features]), logits.device)


def _class_loss(logits: torch.Tensor, features: list[Feature]) -> torch.Tensor:
    return cross_entropy(logits, _targets(logits, features), reduction="sum")


def _multilabel_loss(logits: torch.Tensor, features: list[Feature]) -> torch.Tensor:
    """A target has 0 or 1 for each label. As in transformers, an example's loss is their mean."""
    targets = _targets(logits, features).to(logits.dtype)
    return binary_cross_entropy_with_logits(logits, targets, reduction="sum") / logits.shape[1]


def _value_loss(logits: torch.Tensor, features: list[Feature]) -> torch.Tensor:
    return mse_loss(logits.squeeze(1), _targets(logits, features), reduction="sum")


def _token_loss(logits: torch.Tensor, features: list[Feature]) -> torch.Tensor:
    targets = list(chain.from_iterable(feature["target"] for feature in features))
    targets_on_device = to_device(torch.tensor(targets), logits.device)
    return cross_entropy(logits, targets_on_device, ignore_index=IGNORED, reduction="sum")


def _span_loss(logits: torch.Tensor, features: list[Feature]) -> torch.Tensor:
    # transformers includes padding in this softmax, so its loss depends on the batch. We don't.
    rows = logits.split([len(feature["input_ids"]) for feature in features])
    padded = pad_sequence(list(rows), batch_first=True, padding_value=-torch.inf)
    return cross_entropy(padded, _targets(logits, features), reduction="sum") / 2


def _vector_loss(vectors: torch.Tensor, features: list[Feature]) -> torch.Tensor:
    """Squared distance as a share of the target's squared length, which suits any model's scale."""
    targets = _targets(vectors, features)
    return ((vectors - targets).square().sum(1) / targets.square().sum(1).clamp(min=1e-12)).sum()


def _softmax_divergence(logits: torch.Tensor, teacher: torch.Tensor) -> torch.Tensor:
    return kl_div(logits.log_softmax(1), teacher.log_softmax(1), reduction="sum", log_target=True)


def _multilabel_divergence(logits: torch.Tensor, teacher: torch.Tensor) -> torch.Tensor:
    """Each label is a choice of two classes, of which the second has the logit 0."""
    own, taught = (torch.stack([one, 0 * one], -1).flatten(0, 1) for one in (logits, teacher))
    return _softmax_divergence(own, taught) / logits.shape[1]


def _labelled_tokens(feature: Feature) -> list[bool]:
    return [target != IGNORED for target in feature["target"]]


#: By the name of the head. `vector` is that of a query encoder.
OBJECTIVES = {
    "class": Objective(_class_loss, _softmax_divergence),
    "multilabel": Objective(_multilabel_loss, _multilabel_divergence),
    "value": Objective(_value_loss, partial(mse_loss, reduction="sum")),
    "token": Objective(_token_loss, _softmax_divergence, _labelled_tokens, per_token=True),
    "span": Objective(_span_loss, per_token=True),
    "seq2seq": Objective(_token_loss, _softmax_divergence, _labelled_tokens),
    "vector": Objective(_vector_loss),
}
