"""The loss of each kind of head. Losses are sums, so that a batch can be cut anywhere."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from torch.nn.utils.rnn import pad_sequence

from raybench._models.facts import HeadName
from raybench._training.device import to_device
from raybench._training.features import IGNORED, Feature


@dataclass(frozen=True)
class Objective:
    #: From a row of logits for each example, or for each real token.
    loss: Callable[[torch.Tensor, list[Feature]], torch.Tensor]
    #: How many terms one feature adds to the loss.
    terms: Callable[[Feature], int] = lambda feature: 1
    #: Whether the head gives logits for each token of the input.
    per_token: bool = False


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
    # transformers lets padding compete for the answer, which ties the loss to the batch.
    rows = logits.split([len(feature["input_ids"]) for feature in features])
    padded = pad_sequence(list(rows), batch_first=True, padding_value=-torch.inf)
    return cross_entropy(padded, _targets(logits, features), reduction="sum") / 2


def _labelled_tokens(feature: Feature) -> int:
    return len(feature["target"]) - int(feature["target"].count(IGNORED))


OBJECTIVES: dict[HeadName, Objective] = {
    "class": Objective(_class_loss),
    "multilabel": Objective(_multilabel_loss),
    "value": Objective(_value_loss),
    "token": Objective(_token_loss, _labelled_tokens, per_token=True),
    "span": Objective(_span_loss, per_token=True),
    "seq2seq": Objective(_token_loss, _labelled_tokens),
}
