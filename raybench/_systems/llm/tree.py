"""Running a decoder on many texts in one pass, with the tokens that they share computed once.

The start that all texts share is cached. The rest is packed into one row as a prefix tree, with a
mask that lets each token attend only to its own ancestors.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from raybench._training.device import without_cudnn_attention

#: The tokens in one pass. Attention grows with the square of a row, but a GPU needs a long one.
_CPU_TOKENS, _GPU_TOKENS = 384, 2560
#: Settings that limit how far back a token attends, in ways that `mask_for` does not copy.
_OTHER_WINDOWS = ("window_size", "attention_chunk_size")
_TRIAL_WINDOW = 5


@dataclass(frozen=True)
class Start:
    """The tokens that all texts begin with, and the model's keys and values for them."""

    length: int
    cache: Any

    @classmethod
    @without_cudnn_attention()
    def of(cls, network: Any, prompts: Sequence[list[int]]) -> "Start":
        """It stops short of each prompt's last token, whose logits are needed."""
        length = min(common_length(min(prompts), max(prompts)), min(map(len, prompts)) - 1)
        cache, tokens = DynamicCache(), tensor(network, [prompts[0][:length]])
        if length:
            network(tokens, cache=cache, use_cache=True, logits_to_keep=1)
        return cls(length, cache)


class Tree:
    def __init__(self, start: Start, texts: Sequence[list[int]]) -> None:
        """Each text shares what it can with the one before it, so sorted texts share the most."""
        self._start, self._tokens, self._positions = start, list[int](), list[int]()
        #: For each text, the places in the row of its tokens after the start.
        self.paths: list[list[int]] = []
        path, last = list[int](), list[int]()
        for text in texts:
            own = text[start.length :]
            shared, first = common_length(last, own), len(self._tokens)
            self._tokens += own[shared:]
            self._positions += range(start.length + shared, len(text))
            path, last = [*path[:shared], *range(first, len(self._tokens))], own
            self.paths.append(path)

    @without_cudnn_attention()
    def run(self, network: Any, wanted: list[int]) -> tuple[torch.Tensor, Any]:
        """The logits at the wanted places, and a cache of the start and then the whole row."""
        # A token's descendants follow it in the row, up to the last that shares a path with it.
        ends = np.arange(len(self._tokens))
        for path in self.paths:
            ends[path] = np.maximum(ends[path], path[-1])
        start, places = self._start.length, torch.arange(len(ends), device=network.device)
        visible = (places <= places[:, None]) & (places[:, None] <= tensor(network, ends))
        visible = torch.nn.functional.pad(visible, (start, 0), value=True)
        positions = tensor(network, [*range(start), *self._positions])
        distances = positions[start:, None] - positions
        # A pass adds to its cache, even one that then runs out of memory.
        cache = copy.copy(self._start.cache)
        cache.layers = list(map(copy.copy, cache.layers))
        logits = network(
            tensor(network, [self._tokens]),
            attention_mask=mask_for(network, visible[None], distances[None]),
            position_ids=positions[None, start:],
            cache=cache,
            use_cache=True,
            logits_to_keep=tensor(network, wanted),
        ).logits[0]
        return logits, cache


def mask_for(network: Any, visible: torch.Tensor, distances: torch.Tensor) -> Any:
    """Both are (rows, queries, keys). A layer with a sliding window sees only the near keys."""
    config = network.config.get_text_config()

    def additive(mask: torch.Tensor) -> torch.Tensor:
        zero = torch.zeros((), dtype=network.dtype, device=mask.device)
        return torch.where(mask[:, None], zero, torch.finfo(network.dtype).min)

    if not (window := getattr(config, "sliding_window", None)):
        return additive(visible)
    near = additive(visible & (distances < window))
    if getattr(config, "layer_types", None):
        return {"full_attention": additive(visible), "sliding_attention": near}
    return near


@torch.no_grad()
@without_cudnn_attention()
def can_share(network: Any, longest: int) -> bool:
    """Whether the model obeys a mask and positions of our own. Some ignore them without a word."""
    config = network.config.get_text_config()
    reach = longest + 2 * tokens_a_pass(network)
    if any((getattr(config, name, None) or math.inf) < reach for name in _OTHER_WINDOWS):
        return False
    if longest > short_positions(network):
        return False
    first, *rests = np.random.RandomState(0).randint(config.vocab_size // 2, size=(3, 10)).tolist()
    texts = [first + rest for rest in rests]
    with _short_window(config):
        try:
            tree = Tree(Start.of(network, [first[:5]]), texts)
            packed, _ = tree.run(network, tree.paths[1])
        except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
            return False
        alone = network(tensor(network, texts[1:]), use_cache=False).logits[0, -len(packed) :]
    tolerance = 1e-4 if network.dtype == torch.float32 else 5e-2
    ours, theirs = (logits.float().log_softmax(-1) for logits in (packed, alone))
    return bool((ours - theirs).norm() <= tolerance * (theirs - theirs.mean(-1, True)).norm())


@contextmanager
def _short_window(config: Any) -> Iterator[None]:
    """Shorten the sliding window, so that a few tokens show whether `mask_for` matches it."""
    if window := getattr(config, "sliding_window", None):
        config.sliding_window = _TRIAL_WINDOW
    try:
        yield
    finally:
        if window:
            config.sliding_window = window


def short_positions(network: Any) -> float:
    """Under longrope, as in Phi-3, one text longer than this changes all that are run with it."""
    rope = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
    is_longrope = rope.get("rope_type") == "longrope"
    return float(rope["original_max_position_embeddings"]) if is_longrope else math.inf


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def tokens_a_pass(network: Any) -> int:
    return _CPU_TOKENS if network.device.type == "cpu" else _GPU_TOKENS


def tensor(network: Any, values: Any) -> torch.Tensor:
    return torch.tensor(values, device=network.device)
