"""Beam search in which the beams of one summary share the keys and values of its input.

transformers computes those for each beam, and copies them all again for each token. With a long
input, that is most of what decoding reads and writes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
    DynamicCache,
    EncoderDecoderCache,
)
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "raybench_beams"


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    kernel: Callable[..., Any] = sdpa_attention_forward,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Beams that share their keys are passed to the kernel as the queries of one sequence."""
    if len(query) == len(key):
        return kernel(module, query, key, value, attention_mask, **options)[0], None
    together = query.squeeze(2).unflatten(0, (len(key), -1)).transpose(1, 2)
    # T5's bias is all zeros when the decoder attends to the input.
    options |= {"is_causal": False, "position_bias": None}
    attended, _ = kernel(module, together, key, value, attention_mask, **options)
    return attended.flatten(0, 1).unsqueeze(1), None


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, sdpa_mask)


class _SharedCache(EncoderDecoderCache):
    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        self.self_attention_cache.reorder_cache(beam_idx)


@contextmanager
def sharing_the_input(network: Any, beams: int) -> Iterator[dict[str, Any]]:
    """Gives the options for one call of `generate`. The network's attention must be `attend`."""

    def once_for_each_input(_: Any, given: Any, named: dict[str, Any]) -> tuple[Any, Any]:
        states, mask = named["encoder_hidden_states"], named["encoder_attention_mask"]
        # With four dimensions, transformers does not wait for a GPU to look for padding in it.
        mask = None if mask is None else mask[::beams, None, None].bool()
        shared = {"encoder_hidden_states": states[::beams], "encoder_attention_mask": mask}
        return given, named | shared

    with network.get_decoder().register_forward_pre_hook(once_for_each_input, with_kwargs=True):
        cache = _SharedCache(DynamicCache(), DynamicCache())
        yield {"cache": cache, "use_cache": True, "cache_implementation": None}
