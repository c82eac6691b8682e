"""The log-likelihoods of many answers, with each prompt computed once for all its answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from raybench._batching import Batcher
from raybench._systems.llm.tree import Start, Tree, can_share, tensor, tokens_a_pass
from raybench._training.device import check_finite, without_cudnn_attention

#: The indexes of pairs that have one prompt.
Question = tuple[int, ...]
#: An encoder-decoder holds a copy of the encoded prompt for each answer. A copy costs little
#: work, so a pass may hold this many times the usual tokens.
_ROOM_FOR_COPIES = 8


@dataclass(frozen=True)
class Continuation:
    prompt: list[int]
    answer: list[int]

    @property
    def inputs(self) -> list[int]:
        """The last token is only predicted."""
        return self.prompt + self.answer[:-1]


@torch.no_grad()
def with_decoder(network: Any, pairs: Sequence[Continuation]) -> Iterator[dict[int, float]]:
    """Some pairs' log-likelihoods at a time, by their indexes."""
    if not can_share(network, max(len(pair.inputs) for pair in pairs)):
        yield from ({index: _alone(network, pair)} for index, pair in enumerate(pairs))
        return
    start = Start.of(network, [pair.prompt for pair in pairs])

    def length(question: Question) -> int:
        answers = sum(len(pairs[at].answer) - 1 for at in question)
        return len(pairs[question[0]].prompt) - start.length + answers

    def score(questions: list[Question]) -> list[list[float]]:
        batch = [pairs[at] for question in questions for at in question]
        return _by_question(_score_tree(network, start, batch), questions)

    # In sorted order, neighbouring questions share their first words too.
    batcher = Batcher(tokens_a_pass(network))
    yield from map(_by_pair, batcher.map(score, _questions(pairs), length, keep_order=True))


@torch.no_grad()
def with_encoder_decoder(network: Any, pairs: Sequence[Continuation]) -> Iterator[dict[int, float]]:
    """Each prompt is encoded beside others of about its length."""
    room = _ROOM_FOR_COPIES * tokens_a_pass(network)
    longest_answer = max(len(pair.answer) for pair in pairs)

    def width(question: Question) -> int:
        return len(pairs[question[0]].prompt) + longest_answer

    # A question with more answers than one pass can hold is asked in parts.
    parts = [
        question[at : at + most]
        for question in _questions(pairs)
        for most in [max(room // width(question), 1)]
        for at in range(0, len(question), most)
    ]
    batcher, score = Batcher(room, padding=math.inf), partial(_score_padded, network, pairs)
    for _, alike in groupby(sorted(parts, key=len), key=len):
        yield from map(_by_pair, batcher.map(score, alike, lambda part: len(part) * width(part)))


def _questions(pairs: Sequence[Continuation]) -> list[Question]:
    order = sorted(range(len(pairs)), key=lambda at: (pairs[at].prompt, pairs[at].answer))
    return [tuple(group) for _, group in groupby(order, key=lambda at: pairs[at].prompt)]


def _by_question(scores: list[float], questions: list[Question]) -> list[list[float]]:
    in_order = iter(scores)
    return [list(islice(in_order, len(question))) for question in questions]


def _by_pair(scores: dict[Question, list[float]]) -> dict[int, float]:
    return dict(zip(chain(*scores), chain(*scores.values()), strict=True))


def _score_tree(network: Any, start: Start, pairs: Sequence[Continuation]) -> list[float]:
    tree = Tree(start, [pair.inputs for pair in pairs])
    # Logits are computed only where an answer is predicted.
    predictors = [path[-len(pair.answer) :] for path, pair in zip(tree.paths, pairs, strict=True)]
    scored = sorted({at for places in predictors for at in places})
    logits, _ = tree.run(network, scored)
    rank = {at: place for place, at in enumerate(scored)}
    places = [[rank[at] for at in own] for own in predictors]
    return _sums(logits, places, [pair.answer for pair in pairs])


@without_cudnn_attention()
def _alone(network: Any, pair: Continuation) -> float:
    logits = network(tensor(network, [pair.inputs])).logits[0, -len(pair.answer) :]
    return _sums(logits, [list(range(len(pair.answer)))], [pair.answer])[0]


@without_cudnn_attention()
def _score_padded(
    network: Any, pairs: Sequence[Continuation], questions: list[Question]
) -> list[list[float]]:
    def padded(rows: list[list[int]]) -> torch.Tensor:
        return pad_sequence([tensor(network, row) for row in rows], batch_first=True)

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
    places = [
        list(range(at * width, at * width + len(answer))) for at, answer in enumerate(answers)
    ]
    return _by_question(_sums(logits.flatten(0, 1), places, answers), questions)


def _sums(logits: torch.Tensor, places: list[list[int]], answers: list[list[int]]) -> list[float]:
    """For each answer, the sum of its tokens' log-probabilities, in its own rows of the logits."""
    rows, tokens = list(chain(*places)), list(chain(*answers))
    logits = logits.float()
    # In place, since the logits are by far the largest tensor of a pass.
    picked = torch.log_softmax(logits, -1, out=logits)[rows, tokens].cpu()
    check_finite(picked)
    return [float(part.sum()) for part in picked.split([len(answer) for answer in answers])]
