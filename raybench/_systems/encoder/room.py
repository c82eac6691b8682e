"""How many tokens a batch of predictions may hold. On a GPU, that follows from its free memory."""

from dataclasses import replace
from typing import Any

import numpy as np

from raybench._batching import Batcher
from raybench._systems.encoder.model import Model
from raybench._training.device import free_gpu_bytes

#: The sizes below are rough. If a batch runs out of memory even so, it is halved.
_SHARE_OF_FREE_MEMORY = 0.5
#: A pass of more tokens than this is no faster for each.
_MOST_TOKENS = 2**17
#: A decoding step has only one token of each example, so a CPU takes this many times more examples.
_CPU_DECODING_ROOM = 8


def prediction_batcher(model: Model, lengths: np.ndarray, beams: int | None) -> Batcher:
    if model.accelerator.device.type == "cuda":
        return gpu_batcher(model, lengths, beams, free_gpu_bytes())
    if not beams:
        return model.batcher
    room = model.batcher.tokens * _CPU_DECODING_ROOM // beams
    return Batcher(room, padding=room // 4)


def gpu_batcher(model: Model, lengths: np.ndarray, beams: int | None, free_bytes: int) -> Batcher:
    config, longest = model.network.config.get_text_config(), int(lengths.max(initial=1))
    room, number = free_bytes * _SHARE_OF_FREE_MEMORY, 4 if model.precision == "fp32" else 2
    width, heads = _size(config, "hidden_size", 1024), _size(config, "num_attention_heads", 16)
    # One layer's states and attention scores for a token. Some are in fp32 at any precision.
    token = 4 * (16 * width + 2 * heads * longest)
    if not beams:
        return replace(model.batcher, tokens=max(min(room // token, _MOST_TOKENS), longest))
    # Each of the decoder's layers keeps a key and a value for each token that it reads or writes.
    layers = _size(config, "decoder_layers", _size(config, "num_decoder_layers", 12))
    cached = 2 * layers * width * number
    token += cached * (1 if model.packing else 2 * beams)
    summary = beams * (cached * (model.codec.max_summary_length or 0) + 16 * config.vocab_size)
    tokens = max(room / 2 // token, longest)
    return Batcher(tokens, rows=max(room / 2 // summary, 1), padding=tokens // 4)


def _size(config: Any, name: str, usual: int) -> int:
    """Not every architecture's config has it, or has it as one number."""
    return size if isinstance(size := getattr(config, name, None), int) else usual
