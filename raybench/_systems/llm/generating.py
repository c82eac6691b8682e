"""Greedy generation: the batches, where a reply ends, and its text."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from raybench._batching import Batcher
from raybench._reading import calls, thinking
from raybench._systems.llm.decoding import decode, families
from raybench._systems.llm.queries import SEPARATOR, up_to_separator
from raybench._systems.llm.tree import Start, can_share, short_positions, tensor
from raybench._training.device import check_finite, without_cudnn_attention

#: The most replies that are written at a time, and the most tokens that they may reach.
_ROWS, _TOKENS = {"cpu": 128, "cuda": 256}, {"cpu": 24_576, "cuda": 65_536}
#: With continuous batching, a batch holds this many times the prompts that run at once.
_TURNS = 4
#: A step of decoding reads all the weights, which takes about as long as this many tokens do.
_STEP_IN_TOKENS = {"cpu": 8, "cuda": 200}
#: Stated in full, because each model brings defaults of its own.
_GREEDY = {
    "do_sample": False,
    "num_beams": 1,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
}
#: A model's own rules for decoding, which only transformers' `generate` follows.
_RULES = (
    "bad_words_ids",
    "begin_suppress_tokens",
    "forced_bos_token_id",
    "forced_eos_token_id",
    "min_new_tokens",
    "sequence_bias",
    "suppress_tokens",
)


@dataclass(frozen=True)
class Written:
    text: str
    tokens: list[int]
    #: False if the limit on new tokens ended it.
    is_finished: bool


@torch.no_grad()
def generate(
    network: Any, tokenizer: Any, prompts: Sequence[list[int]], most: int, stops_at_separator: bool
) -> Iterator[dict[int, Written]]:
    """A batch of replies at a time, by their prompts' indexes."""
    ends, hidden = _end_tokens(network, tokenizer), _hidden_tokens(tokenizer)

    def has_separator(tokens: Sequence[int]) -> bool:
        return stops_at_separator and SEPARATOR in tokenizer.decode(tokens).lstrip()

    def has_ended(tokens: list[int]) -> bool:
        return tokens[-1] in ends or has_separator(tokens)

    def read(tokens: list[int]) -> Written:
        length = next((at for at, token in enumerate(tokens) if token in ends), len(tokens))
        text = tokenizer.decode([token for token in tokens[:length] if token not in hidden])
        is_finished = length < len(tokens) or has_separator(tokens)
        return Written(
            up_to_separator(text) if stops_at_separator else text, tokens[:length], is_finished
        )

    longest = max(map(len, prompts)) + most
    if _has_plain_decoding(network) and can_share(network, longest):
        batches = _continuously(network, prompts, most, has_ended)
    else:
        batches = _in_padded_batches(network, prompts, most, has_ended, ends)
    for replies in batches:
        yield {at: read(tokens) for at, tokens in replies.items()}


def _has_plain_decoding(network: Any) -> bool:
    rules = (getattr(network.generation_config, name, None) for name in _RULES)
    return not network.config.is_encoder_decoder and not any(rules)


def _continuously(
    network: Any, prompts: Sequence[list[int]], most: int, has_ended: Callable[[list[int]], bool]
) -> Iterator[dict[int, list[int]]]:
    start, rows = Start.of(network, prompts), _ROWS[network.device.type]
    order = sorted(range(len(prompts)), key=prompts.__getitem__)
    # The batcher sorts by length. To keep a family together, all its prompts get the longest's.
    lengths: dict[int, int] = {}
    for family in families([prompts[at] for at in order], start.length, rows):
        own = [order[at] for at in family]
        lengths |= dict.fromkeys(own, max(len(prompts[at]) for at in own) + most)
    batcher = Batcher(_TURNS * _TOKENS[network.device.type], _TURNS * rows, padding=math.inf)

    def write(batch: list[int]) -> list[list[int]]:
        room = min(max(int(batcher.tokens // _TURNS // lengths[batch[0]]), 1), rows)
        return decode(network, start, [prompts[at] for at in batch], room, most, has_ended)

    return batcher.map(write, order, lengths.__getitem__)


def _in_padded_batches(
    network: Any,
    prompts: Sequence[list[int]],
    most: int,
    has_ended: Callable[[list[int]], bool],
    ends: list[int],
) -> Iterator[dict[int, list[int]]]:
    """With transformers' own `generate`, which suits every model."""
    is_decoder, device = not network.config.is_encoder_decoder, network.device.type

    @without_cudnn_attention()
    def write(batch: list[int]) -> list[list[int]]:
        rows = [tensor(network, prompts[at]) for at in batch]
        side = "left" if is_decoder else "right"
        inputs = pad_sequence(rows, True, ends[0], side)
        first_new = inputs.shape[1] if is_decoder else 1

        def is_done(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            return tokens.new_tensor(list(map(has_ended, tokens[:, first_new:].tolist()))).bool()

        return network.generate(
            input_ids=inputs,
            attention_mask=pad_sequence(list(map(torch.ones_like, rows)), True, 0, side),
            **_GREEDY,
            max_new_tokens=most,
            eos_token_id=ends,
            pad_token_id=ends[0],
            logits_processor=[_refuse_overflow],
            stopping_criteria=[is_done],
        )[:, first_new:].tolist()

    def length(at: int) -> float:
        """A prompt that must run alone counts as a whole batch."""
        tokens = len(prompts[at]) + most
        return max(tokens, _TOKENS[device]) if tokens > short_positions(network) else tokens

    batcher = Batcher(_TOKENS[device], _ROWS[device], padding=most * _STEP_IN_TOKENS[device])
    return batcher.map(write, range(len(prompts)), length)


def _refuse_overflow(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    check_finite(scores.amax(-1))
    return scores


def _hidden_tokens(tokenizer: Any) -> set[int]:
    """The special tokens, except those that mark the model's thinking and its calls."""
    added = tokenizer.added_tokens_decoder
    special = {at for at, token in added.items() if token.special} | set(tokenizer.all_special_ids)
    marks = thinking.MARK, calls.MARK
    return special - {
        at for at in added if any(mark.fullmatch(added[at].content) for mark in marks)
    }


def _end_tokens(network: Any, tokenizer: Any) -> list[int]:
    own = network.generation_config.eos_token_id
    tokens = [*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id]
    return [token for token in dict.fromkeys(tokens) if token is not None]
