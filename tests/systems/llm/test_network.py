"""Sharing a prompt's start, packing and batching change no likelihood and no reply."""

import numpy as np
import pytest
import torch
import transformers

from raybench._systems.llm import generating, scoring
from raybench._systems.llm.scoring import Continuation
from tests.tiny_models import save_tiny_decoder, save_tiny_model

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DECODERS = [
    ("llama", {}, True),
    ("gpt2", {}, True),
    # A short window, and positions that come from the mask, rule packing out.
    ("mistral", {"sliding_window": 8}, False),
    ("bloom", {}, False),
]


def pairs_with(start):
    random = np.random.RandomState(0)

    def tokens(most):
        return random.randint(5, 200, random.randint(1, most)).tolist()

    prompts = [[*range(10, 10 + start), *tokens(30)] for _ in range(25)]
    # One prompt is the start of another, and two answers begin alike.
    prompts.append([*prompts[0], 7])
    return [Continuation(p, answer) for p in prompts for answer in ([7], [7, 8, 9], tokens(6))]


def gathered(lots):
    found = {index: value for lot in lots for index, value in lot.items()}
    return [found[index] for index in range(len(found))]


def decoder(folder, architecture, settings):
    save_tiny_decoder(folder, architecture, **settings)
    return transformers.AutoModelForCausalLM.from_pretrained(folder).to(DEVICE)


def tensor(tokens):
    return torch.tensor([tokens], device=DEVICE)


@pytest.mark.parametrize("start", [0, 20])
@pytest.mark.parametrize(("architecture", "settings", "shares"), DECODERS)
@torch.no_grad()
def test_a_decoders_likelihoods_are_transformers_own(
    tmp_path, architecture, settings, shares, start
):
    network, pairs = decoder(tmp_path, architecture, settings), pairs_with(start)
    expected = [
        -len(pair.answer)
        * network(
            tensor(pair.prompt + pair.answer),
            labels=tensor([-100] * len(pair.prompt) + pair.answer),
        ).loss.item()
        for pair in pairs
    ]
    assert scoring.can_share(network, 60) == shares
    assert gathered(scoring.with_decoder(network, pairs)) == pytest.approx(expected, abs=2e-3)


def test_shared_text_is_computed_once(tmp_path):
    network, pairs, read = decoder(tmp_path, "llama", {}), pairs_with(200), []
    network.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: read.append(ids[0].numel())
    )
    gathered(scoring.with_decoder(network, pairs))
    nodes = {tuple(pair.inputs[: at + 1]) for pair in pairs for at in range(len(pair.inputs))}
    # The check that the model can share takes some tokens of its own.
    assert len(nodes) <= sum(read) < len(nodes) + 100


@pytest.mark.parametrize("architecture", ["t5", "bart"])
@torch.no_grad()
def test_an_encoder_decoders_likelihoods_are_transformers_own(tmp_path, architecture):
    save_tiny_model(tmp_path, architecture, head="seq2seq")
    network, pairs = (
        transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path).to(DEVICE),
        pairs_with(3),
    )
    expected = [
        -len(pair.answer) * network(tensor(pair.prompt), labels=tensor(pair.answer)).loss.item()
        for pair in pairs
    ]
    assert gathered(scoring.with_encoder_decoder(network, pairs)) == pytest.approx(
        expected, abs=2e-3
    )


@pytest.mark.parametrize(("architecture", "settings", "shares"), DECODERS)
def test_replies_are_those_of_one_prompt_at_a_time(tmp_path, architecture, settings, shares):
    network = decoder(tmp_path, architecture, settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    prompts = [pair.prompt for pair in pairs_with(20)[:24:3]]
    expected = [
        tokenizer.decode(
            network.generate(tensor(prompt), max_new_tokens=6, do_sample=False)[0, len(prompt) :],
            skip_special_tokens=True,
        )
        for prompt in prompts
    ]
    replies = gathered(
        generating.generate(network, tokenizer, prompts, 6, stops_at_separator=False)
    )
    assert [reply.text for reply in replies] == expected
    assert len(set(expected)) > 1
