"""Greedy generation, in batches of similar length, with the prompts' shared start computed once."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from raybench._batching import Batcher
from raybench._reading import thinking
from raybench._systems.llm.queries import SEPARATOR, up_to_separator
from raybench._systems.llm.scoring import (
    NOT_FINITE,
    cache_of,
    can_share,
    shared_start,
    short_positions,
)

#: The most prompts in a batch, and the most tokens that they and their replies may reach.
_BATCH, _BATCH_TOKENS = 64, 16_384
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


@dataclass(frozen=True)
class Written:
    text: str
    tokens: int
    #: False if the limit on new tokens ended it.
    is_finished: bool


@torch.no_grad()
def generate(
    network: Any, tokenizer: Any, prompts: Sequence[list[int]], most: int, stops_at_separator: bool
) -> Iterator[dict[int, Written]]:
    """A batch of replies at a time, by their prompts' indexes."""
    is_decoder, longest = not network.config.is_encoder_decoder, max(map(len, prompts)) + most
    start = shared_start(prompts) if is_decoder and can_share(network, longest) else []
    cache = cache_of(network, start) if start else None
    ends, hidden = _end_tokens(network, tokenizer), _hidden_tokens(tokenizer)

    def has_separator(tokens: Sequence[int]) -> bool:
        return stops_at_separator and SEPARATOR in tokenizer.decode(tokens).lstrip()

    def write(batch: list[int]) -> list[list[int]]:
        inputs = _padded([prompts[at] for at in batch], len(start), ends[0], left=is_decoder)
        first_new = inputs["input_ids"].shape[1] if is_decoder else 1
        options: dict[str, Any] = {name: one.to(network.device) for name, one in inputs.items()}
        if cache:
            options["cache"] = copy.deepcopy(cache)
            options["cache"].batch_repeat_interleave(len(batch))

        def is_done(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            written = tokens[:, first_new:].tolist()
            return tokens.new_tensor(list(map(has_separator, written))).bool()

        return network.generate(
            **options,
            **_GREEDY,
            max_new_tokens=most,
            eos_token_id=ends,
            pad_token_id=ends[0],
            logits_processor=[_refuse_overflow],
            stopping_criteria=[is_done] if stops_at_separator else None,
        )[:, first_new:].tolist()

    def read(tokens: list[int]) -> Written:
        length = next((at for at, token in enumerate(tokens) if token in ends), len(tokens))
        text = tokenizer.decode([token for token in tokens[:length] if token not in hidden])
        is_finished = length < len(tokens) or has_separator(tokens)
        return Written(up_to_separator(text) if stops_at_separator else text, length, is_finished)

    def length(at: int) -> float:
        """A prompt that must run alone counts as a whole batch."""
        tokens = len(prompts[at]) + most
        return max(tokens, _BATCH_TOKENS) if tokens > short_positions(network) else tokens

    batcher = Batcher(_BATCH_TOKENS, _BATCH, padding=most * _STEP_IN_TOKENS[network.device.type])
    for replies in batcher.map(write, range(len(prompts)), length):
        yield {at: read(tokens) for at, tokens in replies.items()}


def _refuse_overflow(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    """The likeliest token of a row of NaN is the first, which would pass for a reply."""
    if not scores.amax(-1).isfinite().all():
        raise FloatingPointError(NOT_FINITE)
    return scores


def _hidden_tokens(tokenizer: Any) -> set[int]:
    """The special tokens, except those that mark where the model's thinking ends."""
    added = tokenizer.added_tokens_decoder
    special = {at for at, one in added.items() if one.special} | set(tokenizer.all_special_ids)
    return special - {at for at, one in added.items() if thinking.MARK.fullmatch(one.content)}


def _end_tokens(network: Any, tokenizer: Any) -> list[int]:
    own = network.generation_config.eos_token_id
    tokens = [*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id]
    return [token for token in dict.fromkeys(tokens) if token is not None]


def _padded(
    prompts: list[list[int]], shared: int, padding: int, *, left: bool
) -> dict[str, torch.Tensor]:
    """For a decoder the padding goes after the shared start, whose cache is the same for all."""

    def stack(rows: list[list[int]], filler: int) -> torch.Tensor:
        start = torch.tensor([row[:shared] for row in rows], dtype=torch.long)
        rests = [torch.tensor(row[shared:]) for row in rows]
        side = "left" if left else "right"
        return torch.cat([start, pad_sequence(rests, True, filler, side)], dim=1)

    ones = [[1] * len(prompt) for prompt in prompts]
    return {"input_ids": stack(prompts, padding), "attention_mask": stack(ones, 0)}
