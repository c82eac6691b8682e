"""Attention on a CPU. In one packed row, it runs as a few small padded batches."""

import math
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

from raybench._systems.encoder import beams
from raybench._systems.encoder.dropout import drop

NAME = "raybench_packed_cpu"
#: Attention pads examples to a multiple of this, since a few large products beat many small ones.
_WIDTH_STEP = 16


class _Spread(torch.autograd.Function):
    """Copy rows into slots. Padding gets no gradient, so the way back needs no slow sum."""

    @staticmethod
    def forward(
        context: Any, states: torch.Tensor, rows: torch.Tensor, slots: torch.Tensor
    ) -> torch.Tensor:
        context.slots = slots
        return states.index_select(0, rows)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return gradient.index_select(0, context.slots), None, None


@dataclass(frozen=True)
class Blocks:
    """Packed examples laid out again as small padded batches, one for each run of similar lengths.

    A row is one head's part of one token. A single copy puts the rows in the order that matrix
    products need, with a sequence for each head of each example.
    """

    #: For each batch, 0 at its real rows and minus infinity at its padding.
    masks: list[torch.Tensor]
    #: The row in each slot of the batches, and the slot of each row.
    rows: torch.Tensor
    slots: torch.Tensor

    @classmethod
    def of(cls, lengths: list[int], heads: int) -> "Blocks":
        runs = groupby(lengths, key=lambda length: math.ceil(length / _WIDTH_STEP) * _WIDTH_STEP)
        masks, batches, start = [], [], 0
        for width, run in runs:
            real = torch.arange(width) < torch.tensor([*run]).unsqueeze(1)
            # Padding repeats its example's last token.
            tokens = start + real.flatten().cumsum(0).view(-1, 1, width) - 1
            batches.append((tokens * heads + torch.arange(heads).unsqueeze(1)).flatten())
            masks.append(torch.where(real, 0.0, -torch.inf).repeat_interleave(heads, 0)[:, None])
            start += int(real.sum())
        rows = torch.cat(batches)
        used = torch.cat([mask.flatten() for mask in masks]).isfinite().nonzero().squeeze(1)
        return cls(masks, rows, slots=used[rows[used].argsort()])

    def split(self, states: torch.Tensor) -> list[torch.Tensor]:
        """From (1, heads, tokens, size) to batches of (sequences, width, size)."""
        padded = _Spread.apply(states.transpose(1, 2).flatten(0, 2), self.rows, self.slots)
        pieces = padded.split([mask.numel() for mask in self.masks])
        return [
            piece.unflatten(0, (len(mask), -1))
            for piece, mask in zip(pieces, self.masks, strict=True)
        ]

    def join(self, batches: list[torch.Tensor]) -> torch.Tensor:
        """From such batches to (rows, size)."""
        return torch.cat([batch.flatten(0, 1) for batch in batches]).index_select(0, self.slots)


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    blocks: Blocks | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """torch's fused attention has no dropout on a CPU, and is slow for one token at a time."""
    dropout = options.get("dropout", 0.0)
    if blocks:
        batches = map(blocks.split, (query * options["scaling"], key, value))
        attended = [
            drop(q.bmm(k.mT).add_(mask.to(q.dtype)).softmax(-1), dropout).bmm(v)
            for mask, q, k, v in zip(blocks.masks, *batches, strict=True)
        ]
        return blocks.join(attended).view_as(query.transpose(1, 2)), None
    # Without a mask, attention over several tokens may be meant to be causal.
    if query.shape[2] == 1 or (dropout and attention_mask is not None):
        options["kernel"] = _by_plain_products
    return beams.attend(module, query, key, value, attention_mask, **options)


def _by_plain_products(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    *,
    scaling: float,
    dropout: float = 0.0,
    position_bias: torch.Tensor | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    scores = (query * scaling) @ key.mT
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, -torch.inf)
    for addition in (mask, position_bias):
        if addition is not None:
            scores += addition.to(scores.dtype)
    return (drop(scores.softmax(-1), dropout) @ value).transpose(1, 2), None


AttentionInterface.register(NAME, _attend)
AttentionMaskInterface.register(NAME, sdpa_mask)
