"""Packing: a pass runs on one long row of real tokens, with no padding at all.

Only attention mixes tokens, so only attention has to know where each example ends.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch

from raybench._systems.pretrained.architectures import architecture
from raybench._training.features import Feature

#: The network's inputs, each of shape (1, tokens), and `starts`: where each example begins,
#: followed by where the last one ends.
PackedInputs = dict[str, torch.Tensor]


def pack(features: list[Feature], names: Iterable[str], first_position: int) -> PackedInputs:
    lengths = [len(feature["input_ids"]) for feature in features]
    starts = np.cumsum([0, *lengths], dtype=np.int32)
    columns: dict[str, np.ndarray] = {
        name: np.fromiter(chain.from_iterable(feature[name] for feature in features), np.int64)
        for name in names
    }
    columns["position_ids"] = np.arange(starts[-1]) - starts[:-1].repeat(lengths) + first_position
    row = {name: torch.from_numpy(column).unsqueeze(0) for name, column in columns.items()}
    return row | {"starts": torch.from_numpy(starts)}


class PackedNetwork(torch.nn.Module):
    """From a packed row to a row of logits for each example, or for each token."""

    def __init__(self, network: Any, *, per_token: bool) -> None:
        super().__init__()
        self.network, self.per_token = network, per_token

    def forward(self, starts: torch.Tensor, **inputs: Any) -> torch.Tensor:
        if self.per_token:
            return logits_of(self.network(starts=starts, **inputs)).squeeze(0)
        config = self.network.config
        path = str(architecture(config.model_type).packs_through)
        last = self.network.base_model.get_submodule(path.format(last=config.num_hidden_layers - 1))
        with _first_tokens_only(last, starts[:-1]):
            return logits_of(self.network(starts=starts, **inputs))


def logits_of(output: Any) -> torch.Tensor:
    if "start_logits" in output:
        return torch.stack([output.start_logits, output.end_logits], dim=-1)
    logits: torch.Tensor = output.logits
    return logits


@contextmanager
def _first_tokens_only(module: torch.nn.Module, firsts: torch.Tensor) -> Iterator[None]:
    """Make a module pass on only each example's first token, as a batch of one-token examples.

    The classifier then works unchanged, and the layers after the module do almost nothing.
    """

    def pick(states: torch.Tensor) -> torch.Tensor:
        return states.index_select(1, firsts).transpose(0, 1)

    def hook(_module: torch.nn.Module, _inputs: Any, output: Any) -> Any:
        if isinstance(output, torch.Tensor):
            return pick(output)
        if isinstance(output, tuple):
            return (pick(output[0]), *output[1:])
        output.last_hidden_state = pick(output.last_hidden_state)
        return output

    with module.register_forward_hook(hook):
        yield
