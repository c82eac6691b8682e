"""Embedding and generation beside plain transformers, for `benchmarks.gpu`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from raybench._systems.llm.generating import generate
from raybench._systems.pretrained.loading import DTYPES, precision_for
from raybench._systems.retrieval.batches import Batches

#: sentence-transformers' default for embedding, and a usual size for generation.
PEER_BATCH = 32
SMALL_LLAMA = {"hidden_size": 1024, "intermediate_size": 2816, "num_hidden_layers": 16}
TINY_LLAMA = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}


def _placed(network: Any, gpu: bool) -> Any:
    dtype = DTYPES[precision_for(network.config.model_type, "auto", gpu=gpu)]
    return network.to("cuda" if gpu else "cpu", dtype).eval()


def _race(ours: Callable[[list], Any], peer: Callable[[list], Any], inputs: list) -> tuple:
    """The figures, and both answers. Each contender warms up, and gives its answers on the CPU."""
    seconds, answers = [], []
    for contender in ours, peer:
        contender(inputs[:4])
        started = time.perf_counter()
        answers.append(contender(inputs))
        seconds.append(time.perf_counter() - started)
    return {"texts/s": len(inputs) / seconds[0], "speed-up": seconds[1] / seconds[0]}, *answers


def _in_sorted_batches(run: Callable[[list], Any], inputs: list) -> list:
    order = sorted(range(len(inputs)), key=lambda at: -len(inputs[at]))
    found = {}
    for batch in (order[at : at + PEER_BATCH] for at in range(0, len(order), PEER_BATCH)):
        found.update(zip(batch, run([inputs[at] for at in batch]), strict=True))
    return [found[at] for at in range(len(inputs))]


@torch.no_grad()
def embedding(model: Path, texts: list[str], *, gpu: bool) -> dict[str, float]:
    """The peer batches as sentence-transformers does."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = _placed(transformers.AutoModel.from_pretrained(model), gpu)

    def embed(batch: list[str]) -> torch.Tensor:
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        mask = inputs.to(network.device)["attention_mask"][..., None]
        return (network(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)

    figures, ours, theirs = _race(
        lambda some: Batches(tokenizer, 256, gpu=gpu).map(embed, some),
        lambda some: torch.stack(
            _in_sorted_batches(lambda batch: embed(batch).float().cpu(), some)
        ),
        texts,
    )
    return figures | {"least cosine": torch.cosine_similarity(ours, theirs).min().item()}


@torch.no_grad()
def generation(texts: list[str], vocabulary: Path, *, tiny: bool, gpu: bool) -> dict[str, float]:
    """In half precision a random model's near ties fall either way, so some replies differ."""
    tokenizer, most = transformers.AutoTokenizer.from_pretrained(vocabulary), 8 if tiny else 128
    torch.manual_seed(0)
    sizes = TINY_LLAMA if tiny else SMALL_LLAMA
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_attention_heads=8, **sizes)
    network = _placed(transformers.LlamaForCausalLM(config), gpu)
    # One token in fifty ends a reply, so that replies differ in length as real ones do.
    network.generation_config.eos_token_id = ends = list(range(5, len(tokenizer), 50))

    def ours(prompts: list[list[int]]) -> list[str]:
        batches = generate(network, tokenizer, prompts, most, stops_at_separator=False)
        found = {at: reply.text for batch in batches for at, reply in batch.items()}
        return [found[at] for at in range(len(prompts))]

    def plain(prompts: list[list[int]]) -> list[str]:
        inputs = tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt")
        written = network.generate(
            **inputs.to(network.device), max_new_tokens=most, do_sample=False, pad_token_id=ends[0]
        )[:, inputs["input_ids"].shape[1] :].tolist()
        kept = [[token for token in row if token not in ends] for row in written]
        return tokenizer.batch_decode(kept, skip_special_tokens=True)

    prompts = tokenizer(texts, truncation=True, max_length=512)["input_ids"]
    figures, own, theirs = _race(ours, lambda some: _in_sorted_batches(plain, some), prompts)
    return figures | {"same replies": sum(map(str.__eq__, own, theirs)) / len(prompts)}
