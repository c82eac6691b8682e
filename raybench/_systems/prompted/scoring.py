"""The log-likelihoods of many answers, with the text that they share computed only once.

For a decoder, the start that all prompts share is cached. The rest is packed into rows as a tree:
a question's tokens appear once, and each of its answers attends to them but to no other answer.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

#: The tokens in one pass. Attention grows with the square of a row, but a GPU needs a long one.
_CPU_TOKENS, _GPU_TOKENS = 256, 2048
#: Under these names, configs limit how far back a token attends. A row's mask ignores that.
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size")
NOT_FINITE = "the model's outputs are not finite. Set `precision: fp32`."


@dataclass(frozen=True)
class Pair:
    prompt: list[int]
    answer: list[int]

    @property
    def inputs(self) -> list[int]:
        """The last token is only predicted."""
        return self.prompt + self.answer[:-1]


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(
        1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    )


def shared_start(prompts: Sequence[list[int]]) -> list[int]:
    """What all the prompts begin with, short of any one's last token, whose logits are needed."""
    length = min(common_length(min(prompts), max(prompts)), min(map(len, prompts)) - 1)
    return prompts[0][:length]


@dataclass
class _Row:
    """A tree of tokens after the shared start, laid out so that each follows its ancestors."""

    start: int
    tokens: list[int] = field(default_factory=list)
    #: For each token, the places in the row of its ancestors and itself.
    paths: list[list[int]] = field(default_factory=list)
    #: For each pair's index, the places whose logits predict its answer.
    predictors: dict[int, list[int]] = field(default_factory=dict)
    _last: list[int] = field(default_factory=list)

    def add(self, index: int, pair: Pair) -> None:
        """Pairs come in sorted order, so the last one shares the most with this one."""
        inputs = pair.inputs[self.start :]
        path = self._last[: common_length([self.tokens[at] for at in self._last], inputs)]
        for token in inputs[len(path) :]:
            path = [*path, len(self.tokens)]
            self.tokens.append(token)
            self.paths.append(path)
        self.predictors[index], self._last = path[-len(pair.answer) :], path


@torch.no_grad()
def with_decoder(network: Any, pairs: Sequence[Pair]) -> Iterator[dict[int, float]]:
    """Some pairs' log-likelihoods at a time, by their indexes."""
    if not can_share(network, max(len(pair.inputs) for pair in pairs)):
        yield from ({index: _alone(network, pair)} for index, pair in enumerate(pairs))
        return
    start = shared_start([pair.prompt for pair in pairs])
    cache, most = cache_of(network, start), _tokens_a_pass(network)
    row = _Row(len(start))
    order = sorted(range(len(pairs)), key=lambda at: (pairs[at].prompt, pairs[at].answer))
    for _, question in groupby(order, key=lambda at: pairs[at].prompt):
        for index in question:
            row.add(index, pairs[index])
        if len(row.tokens) >= most:
            yield _score_row(network, cache, row, pairs)
            row = _Row(len(start))
    if row.tokens:
        yield _score_row(network, cache, row, pairs)


@torch.no_grad()
def can_share(network: Any, longest: int) -> bool:
    """Whether the model obeys a mask and positions of our own. Some ignore them without a word."""
    config = network.config.get_text_config()
    reach = longest + 2 * _tokens_a_pass(network)
    if any((getattr(config, name, None) or math.inf) < reach for name in _WINDOWS):
        return False
    if longest > short_positions(network):
        return False
    tokens = np.random.RandomState(0).randint(config.vocab_size // 2, size=(3, 12)).tolist()
    start, pairs = tokens[0][:4], [Pair(tokens[0][:8], answer) for answer in tokens[1:]]
    row = _Row(len(start))
    for index, pair in enumerate(pairs):
        row.add(index, pair)
    try:
        packed = _score_row(network, cache_of(network, start), row, pairs)[1]
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        return False
    tolerance = 1e-5 if network.dtype == torch.float32 else 5e-3
    return math.isclose(packed, _alone(network, pairs[1]), rel_tol=tolerance)


def short_positions(network: Any) -> float:
    """Under longrope, as in Phi-3, one text longer than this changes all that are run with it."""
    rope = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
    is_longrope = rope.get("rope_type") == "longrope"
    return float(rope["original_max_position_embeddings"]) if is_longrope else math.inf


@torch.no_grad()
def cache_of(network: Any, tokens: list[int]) -> Any:
    cache = DynamicCache()
    if tokens:
        network(_tensor(network, [tokens]), cache=cache, use_cache=True, logits_to_keep=1)
    return cache


@torch.no_grad()
def with_encoder_decoder(network: Any, pairs: Sequence[Pair]) -> Iterator[dict[int, float]]:
    """Each prompt is encoded once for all its answers, beside others of about its length."""
    order = sorted(range(len(pairs)), key=lambda at: (len(pairs[at].prompt), pairs[at].prompt))
    batch: list[list[int]] = []
    for prompt, question in groupby(order, key=lambda at: pairs[at].prompt):
        batch.append(list(question))
        if len(batch) * len(prompt) >= _tokens_a_pass(network) or batch[-1][-1] == order[-1]:
            yield _score_batch(network, batch, pairs)
            batch = []


def _score_row(network: Any, cache: Any, row: _Row, pairs: Sequence[Pair]) -> dict[int, float]:
    visible = np.zeros((len(row.tokens), len(row.tokens)), bool)
    for at, path in enumerate(row.paths):
        visible[at, path] = True
    visible = np.pad(visible, [(0, 0), (row.start, 0)], constant_values=True)
    mask = torch.where(torch.from_numpy(visible), 0, torch.finfo(network.dtype).min).to(
        network.dtype
    )
    # Logits are computed only where an answer is predicted.
    scored = sorted({at for places in row.predictors.values() for at in places})
    logits = network(
        _tensor(network, [row.tokens]),
        attention_mask=mask[None, None].to(network.device),
        position_ids=_tensor(network, [[row.start + len(path) - 1 for path in row.paths]]),
        cache=cache,
        use_cache=True,
        logits_to_keep=_tensor(network, scored),
    ).logits[0]
    cache.crop(-len(row.tokens))
    rank = {at: place for place, at in enumerate(scored)}
    places = [[rank[at] for at in row.predictors[index]] for index in row.predictors]
    answers = [pairs[index].answer for index in row.predictors]
    return dict(zip(row.predictors, _sums(logits, places, answers), strict=True))


def _alone(network: Any, pair: Pair) -> float:
    logits = network(_tensor(network, [pair.inputs])).logits[0, -len(pair.answer) :]
    return _sums(logits, [list(range(len(pair.answer)))], [pair.answer])[0]


def _score_batch(
    network: Any, questions: list[list[int]], pairs: Sequence[Pair]
) -> dict[int, float]:
    def padded(rows: list[list[int]]) -> torch.Tensor:
        return pad_sequence([_tensor(network, row) for row in rows], batch_first=True)

    prompts = [pairs[question[0]].prompt for question in questions]
    mask = padded([[1] * len(prompt) for prompt in prompts])
    encoded = network.get_encoder()(input_ids=padded(prompts), attention_mask=mask)[0]
    source = [at for at, question in enumerate(questions) for _ in question]
    indexes = [index for question in questions for index in question]
    answers = [pairs[index].answer for index in indexes]
    logits = network(
        encoder_outputs=(encoded[source],),
        attention_mask=mask[source],
        decoder_input_ids=network.prepare_decoder_input_ids_from_labels(padded(answers)),
        use_cache=False,
    ).logits
    width = logits.shape[1]
    places = [list(range(at * width, at * width + len(one))) for at, one in enumerate(answers)]
    return dict(zip(indexes, _sums(logits.flatten(0, 1), places, answers), strict=True))


def _sums(logits: torch.Tensor, places: list[list[int]], answers: list[list[int]]) -> list[float]:
    """For each answer, the sum of its tokens' log-probabilities, in its own rows of the logits."""
    rows, tokens = ([item for one in lists for item in one] for lists in (places, answers))
    picked = logits.log_softmax(-1, dtype=torch.float32)[rows, tokens].cpu()
    if not picked.isfinite().all():
        raise FloatingPointError(NOT_FINITE)
    return [float(part.sum()) for part in picked.split([len(answer) for answer in answers])]


def _tokens_a_pass(network: Any) -> int:
    return _CPU_TOKENS if network.device.type == "cpu" else _GPU_TOKENS


def _tensor(network: Any, values: Sequence[Any]) -> torch.Tensor:
    return torch.tensor(values, device=network.device)
