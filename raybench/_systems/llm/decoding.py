"""Greedy decoding with continuous batching: when a reply ends, another prompt takes its row.

transformers' `generate_batch` gives the same replies, but takes three times as long on a CPU.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import torch
from transformers import Cache, DynamicLayer

from raybench._batching import Batcher
from raybench._systems.llm.tree import Start, Tree, common_length, mask_for, tensor, tokens_a_pass
from raybench._training.device import check_finite, without_cudnn_attention

#: New prompts come in once this share of the rows is free, so that they fill a pass.
_REFILL_AT = 0.25


@dataclass
class _Reply:
    prompt: list[int]
    tokens: list[int] = field(default_factory=list)


class _Rows(DynamicLayer):
    """One layer's keys and values, with room for whole replies, so that a step copies nothing."""

    #: Set for each step: where each row's new token goes, and the length of the longest row.
    positions: torch.Tensor
    width: int

    def __init__(self, like: Any, rows: int, width: int) -> None:
        super().__init__()
        self.both = [
            states.new_zeros(rows, states.shape[1], width, states.shape[3])
            for states in (like.keys, like.values)
        ]

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> Any:
        rows = torch.arange(len(keys), device=keys.device)
        for held, new in zip(self.both, (keys, values), strict=True):
            held[rows, :, self.positions.to(keys.device)] = new[:, :, 0]
        return tuple(held[: len(keys), :, : self.width] for held in self.both)

    def get_seq_length(self) -> int:
        return self.width - 1

    def fill(self, row: int, source: Any, places: torch.Tensor) -> None:
        for held, new in zip(self.both, (source.keys, source.values), strict=True):
            held[row, :, : len(places)] = new[0].index_select(1, places.to(new.device))

    def move(self, source: int, row: int, length: int) -> None:
        for held in self.both:
            held[row, :, :length] = held[source, :, :length]


def families(prompts: Sequence[list[int]], start: int, most: int) -> list[list[int]]:
    """Groups of neighbouring prompts that begin alike, such as one text with different typos."""
    found: list[list[int]] = []
    for at, prompt in enumerate(prompts):
        shared = common_length(prompts[at - 1], prompt) - start if at else 0
        if 2 * shared > len(prompt) - start and len(found[-1]) < most:
            found[-1].append(at)
        else:
            found.append([at])
    return found


def decode(
    network: Any,
    start: Start,
    prompts: Sequence[list[int]],
    rows: int,
    most: int,
    has_ended: Callable[[list[int]], bool],
) -> list[list[int]]:
    """Each prompt's new tokens, at most `most` of them, with `rows` replies written at a time."""
    replies = [_Reply(prompt) for prompt in prompts]
    batch = _Batch(network, start, min(rows, len(prompts)), max(map(len, prompts)) + most)
    waiting = deque([replies[at] for at in own] for own in families(prompts, start.length, rows))
    while waiting or batch.replies:
        if batch.free >= _REFILL_AT * batch.rows:
            coming, free = [], batch.free
            while waiting and len(waiting[0]) <= free:
                coming.append(waiting.popleft())
                free -= len(coming[-1])
            batch.add(coming)
        batch.remove(lambda tokens: len(tokens) >= most or has_ended(tokens))
        batch.step()
    return [reply.tokens for reply in replies]


class _Batch:
    """The replies that are being written. They fill the first rows of each layer."""

    def __init__(self, network: Any, start: Start, rows: int, width: int) -> None:
        self._network, self._start, self.rows, self._width = network, start, rows, width
        self.replies: list[_Reply] = []
        self._layers: list[_Rows] = []

    @property
    def free(self) -> int:
        return self.rows - len(self.replies)

    def add(self, coming: list[list[_Reply]]) -> None:
        """Read the prompts of some families, and give each reply its first token."""
        network, start = self._network, self._start.length
        passes = Batcher(tokens_a_pass(network)).cut(coming, lambda own: len(own[0].prompt) - start)
        for replies in (list(chain(*some)) for some in passes):
            tree = Tree(self._start, [reply.prompt for reply in replies])
            logits, cache = tree.run(network, [path[-1] for path in tree.paths])
            self._layers = self._layers or [_Rows(x, self.rows, self._width) for x in cache.layers]
            for row, path in enumerate(tree.paths, len(self.replies)):
                places = torch.cat([torch.arange(start), start + torch.tensor(path)])
                for layer, source in zip(self._layers, cache.layers, strict=True):
                    layer.fill(row, source, places)
            _extend(replies, logits)
            self.replies += replies

    def remove(self, is_done: Callable[[list[int]], bool]) -> None:
        """The last reply moves into the row of each that is done."""
        for row in reversed(range(len(self.replies))):
            if is_done(self.replies[row].tokens):
                last = self.replies.pop()
                if row < len(self.replies):
                    self.replies[row] = last
                    for layer in self._layers:
                        layer.move(len(self.replies), row, _position(last))

    @without_cudnn_attention()
    def step(self) -> None:
        if not self.replies:
            return
        network, positions = self._network, list(map(_position, self.replies))
        at, width = tensor(network, positions), max(positions) + 1
        for layer in self._layers:
            layer.positions, layer.width = at, width
        distances = at[:, None, None] - torch.arange(width, device=at.device)
        logits = network(
            tensor(network, [reply.tokens[-1:] for reply in self.replies]),
            attention_mask=mask_for(network, distances >= 0, distances),
            position_ids=at[:, None],
            cache=Cache(layers=list(self._layers)),
            use_cache=True,
        ).logits
        _extend(self.replies, logits[:, 0])


def _position(reply: _Reply) -> int:
    """The position of its newest token, which the model has yet to read."""
    return len(reply.prompt) + len(reply.tokens) - 1


def _extend(replies: list[_Reply], logits: torch.Tensor) -> None:
    best, tokens = logits.max(-1)
    check_finite(best)
    for reply, token in zip(replies, tokens.tolist(), strict=True):
        reply.tokens.append(token)
