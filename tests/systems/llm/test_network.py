"""Sharing a prompt's start, packing and batching change no likelihood and no reply."""

import numpy as np
import pytest
import torch
import transformers

from raybench._errors import InputError
from raybench._systems.llm import generating, scoring, tree
from raybench._systems.llm.layers import require_on_gpus
from raybench._systems.llm.scoring import Continuation
from tests.tiny_models import save_tiny_decoder, save_tiny_model

pytestmark = pytest.mark.long

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DECODERS = [
    ("llama", {}, True),
    ("gpt2", {}, True),
    ("mistral", {"sliding_window": 8}, True),
    ("gemma2", {"sliding_window": 8, "head_dim": 16}, True),
    ("gemma3_text", {"sliding_window": 8, "head_dim": 16}, True),
    ("qwen2", {"sliding_window": 8, "use_sliding_window": True, "max_window_layers": 1}, True),
    ("llama", {"num_key_value_heads": 1}, True),
    # A window that goes by the place in the row, and positions that come from the mask, rule
    # packing out.
    ("gpt_neo", {"window_size": 8, "attention_types": [[["global", "local"], 1]]}, False),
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
    assert tree.can_share(network, 60) == shares
    assert gathered(scoring.with_decoder(network, pairs)) == pytest.approx(expected, abs=2e-3)


def tokens_read(network):
    """The shape of each pass's tokens, from here on."""
    shapes = []
    network.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: shapes.append(ids[0].shape)
    )
    return shapes


def distinct_tokens(texts):
    return len({tuple(text[: at + 1]) for text in texts for at in range(len(text))})


@pytest.mark.parametrize(
    ("architecture", "settings"), [decoder[:2] for decoder in DECODERS if decoder[2]]
)
def test_shared_text_is_computed_once(tmp_path, architecture, settings):
    network, pairs = decoder(tmp_path, architecture, settings), pairs_with(200)
    shapes = tokens_read(network)
    gathered(scoring.with_decoder(network, pairs))
    needed = distinct_tokens(pair.inputs for pair in pairs)
    # The check that the model can share takes some tokens of its own.
    assert needed <= sum(shape.numel() for shape in shapes) < needed + 100


def test_an_encoder_decoders_batch_counts_every_answer(tmp_path):
    save_tiny_model(tmp_path, "t5", head="seq2seq")
    network, held = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path).to(DEVICE), []
    network.get_decoder().register_forward_pre_hook(
        lambda _, __, given: held.append(given["encoder_hidden_states"].shape[:2].numel()),
        with_kwargs=True,
    )
    prompts = [[5 + at] * length for at, length in enumerate([400, *[8] * 40])]
    pairs = [Continuation(prompt, [5 + label]) for prompt in prompts for label in range(77)]
    assert len(gathered(scoring.with_encoder_decoder(network, pairs))) == len(pairs)
    assert sum(held) >= 77 * sum(map(len, prompts))
    assert max(held) <= 8 * tree.tokens_a_pass(network)


@pytest.mark.parametrize(
    ("architecture", "settings"), [decoder[:2] for decoder in DECODERS if decoder[2]]
)
def test_a_finished_reply_gives_its_row_to_the_next(tmp_path, monkeypatch, architecture, settings):
    monkeypatch.setitem(generating._ROWS, DEVICE, 6)
    network = decoder(tmp_path, architecture, settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    # With so many tokens that end a reply, the replies have many lengths.
    network.generation_config.eos_token_id = ends = list(range(2, len(tokenizer), 5))
    # Each request comes three times, with another end.
    random = np.random.RandomState(0)
    requests = [random.randint(5, 200, 30 + at).tolist() for at in range(8)]
    prompts = [[*request, 7, end] for end in (8, 9, 10) for request in requests]
    expected = [
        network.generate(
            tensor(prompt),
            attention_mask=torch.ones_like(tensor(prompt)),
            max_new_tokens=9,
            do_sample=False,
        )[0, len(prompt) :].tolist()
        for prompt in prompts
    ]
    shapes = tokens_read(network)
    replies = gathered(generating.generate(network, tokenizer, prompts, 9, False))
    assert [reply.text for reply in replies] == [
        tokenizer.decode([token for token in tokens if token not in ends], skip_special_tokens=True)
        for tokens in expected
    ]
    assert len({len(reply.tokens) for reply in replies}) > 2
    needed = distinct_tokens(prompts) + sum(len(tokens) - 1 for tokens in expected)
    assert needed <= sum(shape.numel() for shape in shapes) < needed + 100


def test_generation_that_runs_out_of_memory_goes_on_with_fewer_rows(tmp_path):
    network = decoder(tmp_path, "llama", {})
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    prompts = [pair.prompt for pair in pairs_with(5)[::3]]
    expected = gathered(generating.generate(network, tokenizer, prompts, 4, False))

    def small_card(_, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory")

    network.get_input_embeddings().register_forward_pre_hook(small_card)
    assert gathered(generating.generate(network, tokenizer, prompts, 4, False)) == expected


def test_a_model_that_is_left_on_the_cpu_says_how_many_gpus_it_needs(tmp_path):
    network = decoder(tmp_path, "llama", {}).cpu()
    size = sum(weight.nbytes for weight in network.parameters())
    with pytest.raises(InputError, match=r"not fit on 1 GPU .* `resources: {gpus_per_worker: 4}`"):
        require_on_gpus(network, 1, size // 3)


def test_no_pass_may_use_cudnn_attention(tmp_path):
    network, allowed = decoder(tmp_path, "llama", {}), []
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    network.register_forward_pre_hook(
        lambda *_: allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
    )
    gathered(scoring.with_decoder(network, pairs := pairs_with(5)))
    gathered(generating.generate(network, tokenizer, [pair.prompt for pair in pairs], 3, False))
    assert set(allowed) == {False}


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
