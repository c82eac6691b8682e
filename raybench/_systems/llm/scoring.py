"""The log-likelihoods of many answers, with the text that they share computed only once.

For a decoder, the start that all prompts share is cached. The rest is packed into rows as a tree:
a question's tokens appear once, and each of its answers attends to them but to no other answer.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from raybench._batching import Batcher

#: The tokens in one pass. Attention grows with the square of a row, but a GPU needs a long one.
_CPU_TOKENS, _GPU_TOKENS = 384, 2560
#: Under these names, configs limit how far back a token attends. A row's mask ignores that.
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size")
#: The indexes of the pairs that have one prompt.
Question = tuple[int, ...]
NOT_FINITE = "the model's outputs are not finite. Set `precision: fp32`."


@dataclass(frozen=True)
class Continuation:
    prompt: list[int]
    answer: list[int]

    @property
    def inputs(self) -> list[int]:
        """The last token is only predicted."""
        return self.prompt + self.answer[:-1]


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))


def shared_start(prompts: Sequence[list[int]]) -> list[int]:
    """What all the prompts begin with, short of any one's last token, whose logits are needed."""
    length = min(common_length(min(prompts), max(prompts)), min(map(len, prompts)) - 1)
    return prompts[0][:length]


@torch.no_grad()
def with_decoder(network: Any, pairs: Sequence[Continuation]) -> Iterator[dict[int, float]]:
    """Some pairs' log-likelihoods at a time, by their indexes."""
    if not can_share(network, max(len(pair.inputs) for pair in pairs)):
        yield from ({index: _alone(network, pair)} for index, pair in enumerate(pairs))
        return
    start = shared_start([pair.prompt for pair in pairs])
    cache = cache_of(network, start)

    def length(question: Question) -> int:
        answers = sum(len(pairs[at].answer) - 1 for at in question)
        return len(pairs[question[0]].prompt) - len(start) + answers

    def score(questions: list[Question]) -> list[list[float]]:
        batch = [pairs[at] for question in questions for at in question]
        return _by_question(_score_tree(network, cache, len(start), batch), questions)

    # In sorted order, neighbouring questions share their first words too.
    batcher = Batcher(_tokens_a_pass(network))
    yield from map(_by_pair, batcher.map(score, _questions(pairs), length, keep_order=True))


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
    start, pairs = tokens[0][:4], [Continuation(tokens[0][:8], answer) for answer in tokens[1:]]
    try:
        packed = _score_tree(network, cache_of(network, start), len(start), pairs)[1]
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
def with_encoder_decoder(network: Any, pairs: Sequence[Continuation]) -> Iterator[dict[int, float]]:
    """Each prompt is encoded once for all its answers, beside others of about its length."""

    def length(question: Question) -> int:
        return len(pairs[question[0]].prompt) + sum(len(pairs[at].answer) for at in question)

    batcher = Batcher(_tokens_a_pass(network), padding=math.inf)
    score = partial(_score_padded, network, pairs)
    yield from map(_by_pair, batcher.map(score, _questions(pairs), length))


def _questions(pairs: Sequence[Continuation]) -> list[Question]:
    order = sorted(range(len(pairs)), key=lambda at: (pairs[at].prompt, pairs[at].answer))
    return [tuple(group) for _, group in groupby(order, key=lambda at: pairs[at].prompt)]


def _by_question(scores: list[float], questions: list[Question]) -> list[list[float]]:
    in_order = iter(scores)
    return [list(islice(in_order, len(question))) for question in questions]


def _by_pair(scores: dict[Question, list[float]]) -> dict[int, float]:
    return {at: score for one in scores for at, score in zip(one, scores[one], strict=True)}


def _score_tree(network: Any, cache: Any, start: int, pairs: Sequence[Continuation]) -> list[float]:
    """One pass over a tree of the pairs' tokens. `cache` holds the first `start` of them all."""
    tokens: list[int] = []
    # For each token, the places in the row of its ancestors and itself.
    paths: list[list[int]] = []
    # For each pair, the places whose logits predict its answer.
    predictors, path = [], list[int]()
    for pair in pairs:
        # Pairs come in sorted order, so the last one shares the most with this one.
        inputs = pair.inputs[start:]
        path = path[: common_length([tokens[at] for at in path], inputs)]
        for token in inputs[len(path) :]:
            paths.append(path := [*path, len(tokens)])
            tokens.append(token)
        predictors.append(path[-len(pair.answer) :])

    visible = np.zeros((len(tokens), len(tokens)), bool)
    for at, path in enumerate(paths):
        visible[at, path] = True
    visible = np.pad(visible, [(0, 0), (start, 0)], constant_values=True)
    mask = torch.where(torch.from_numpy(visible), 0, torch.finfo(network.dtype).min)
    # Logits are computed only where an answer is predicted.
    scored = sorted({at for places in predictors for at in places})
    logits = network(
        _tensor(network, [tokens]),
        attention_mask=mask[None, None].to(network.device, network.dtype),
        position_ids=_tensor(network, [[start + len(path) - 1 for path in paths]]),
        # A pass adds to its cache, even one that then runs out of memory.
        cache=copy.deepcopy(cache),
        use_cache=True,
        logits_to_keep=_tensor(network, scored),
    ).logits[0]
    rank = {at: place for place, at in enumerate(scored)}
    places = [[rank[at] for at in own] for own in predictors]
    return _sums(logits, places, [pair.answer for pair in pairs])


def _alone(network: Any, pair: Continuation) -> float:
    logits = network(_tensor(network, [pair.inputs])).logits[0, -len(pair.answer) :]
    return _sums(logits, [list(range(len(pair.answer)))], [pair.answer])[0]


def _score_padded(
    network: Any, pairs: Sequence[Continuation], questions: list[Question]
) -> list[list[float]]:
    def padded(rows: list[list[int]]) -> torch.Tensor:
        return pad_sequence([_tensor(network, row) for row in rows], batch_first=True)

    prompts = [pairs[question[0]].prompt for question in questions]
    mask = padded([[1] * len(prompt) for prompt in prompts])
    encoded = network.get_encoder()(input_ids=padded(prompts), attention_mask=mask)[0]
    source = [at for at, question in enumerate(questions) for _ in question]
    answers = [pairs[at].answer for question in questions for at in question]
    logits = network(
        encoder_outputs=(encoded[source],),
        attention_mask=mask[source],
        decoder_input_ids=network.prepare_decoder_input_ids_from_labels(padded(answers)),
        use_cache=False,
    ).logits
    width = logits.shape[1]
    places = [list(range(at * width, at * width + len(one))) for at, one in enumerate(answers)]
    return _by_question(_sums(logits.flatten(0, 1), places, answers), questions)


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
