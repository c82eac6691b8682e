"""The vector that each layer of a pretrained model gives a word: the mean over its tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from raybench._batching import Batcher
from raybench._errors import InputError
from raybench._systems.device import claim_device, free_memory
from raybench._systems.pretrained.facts import ModelFacts
from raybench._systems.pretrained.loading import DTYPES, load_tokenizer, load_weights, precision_for
from raybench._systems.pretrained.soundness import check_tokens
from raybench._systems.worker import Worker
from raybench._training.device import without_cudnn_attention

#: Where something starts and ends in a text, in characters.
Span = tuple[int, int]


class WordVectors:
    """Of an encoder, a decoder, or the encoder of a model that has both."""

    def __init__(self, folder: Path, facts: ModelFacts, worker: Worker) -> None:
        self._tokenizer = load_tokenizer(folder)
        if not self._tokenizer.is_fast:
            raise InputError(
                "its tokenizer gives no offsets, so nothing tells which tokens make up a word. "
                "Choose a model that has a tokenizer.json."
            )
        gpu = claim_device(worker)
        network, _ = load_weights(
            "AutoModel",
            folder,
            # The pooler comes after the last layer, and many models are saved without it.
            lambda _, weight: weight.startswith("pooler"),
            dtype=DTYPES[precision_for(facts.model_type, "auto", gpu=gpu)],
        )
        network = network.get_encoder() if network.config.is_encoder_decoder else network
        self._network = network.to("cuda" if gpu else "cpu")
        self._positions = facts.positions
        self._batcher = Batcher(8192, padding=1024) if gpu else Batcher(1024, padding=32)

    def count_tokens(self, texts: Sequence[str]) -> int:
        return sum(map(len, self._tokenizer(list(texts), add_special_tokens=False)["input_ids"]))

    def of(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> np.ndarray:
        """By layer, word and dimension. Layer 0 is the embeddings. `words` has each text's."""
        ids, offsets = zip(*map(self._tokenise, texts), strict=True)

        def run(batch: list[int]) -> list[np.ndarray]:
            states = self._hidden_states([ids[at] for at in batch])
            return [_pool(states[:, row], offsets[at], words[at]) for row, at in enumerate(batch)]

        wanted = [at for at, spans in enumerate(words) if spans]
        batches = self._batcher.map(run, wanted, lambda at: len(ids[at]))
        by_text = {at: vectors for batch in batches for at, vectors in batch.items()}
        return np.concatenate([by_text[at] for at in wanted], axis=1)

    def close(self) -> None:
        del self._network
        free_memory()

    def _tokenise(self, text: str) -> tuple[list[int], list[Span]]:
        tokenizer = self._tokenizer
        encoded = tokenizer(text, return_offsets_mapping=True, verbose=False)
        ids, offsets = encoded["input_ids"], encoded["offset_mapping"]
        # A decoder's first position holds huge values whatever its token, which would hide a word.
        start = tokenizer.bos_token or tokenizer.eos_token
        if start and not tokenizer.num_special_tokens_to_add():
            ids, offsets = [tokenizer.convert_tokens_to_ids(start), *ids], [(0, 0), *offsets]
        if self._positions and len(ids) > self._positions:
            raise InputError(f"it reads {self._positions} tokens, and a text takes {len(ids)}.")
        embeddings = getattr(self._network.config, "vocab_size", None)
        check_tokens(max(ids, default=0), tokenizer, embeddings)
        return ids, offsets

    @torch.inference_mode()
    @without_cudnn_attention()
    def _hidden_states(self, batch: list[list[int]]) -> torch.Tensor:
        """By layer, text, token and dimension."""
        ids = torch.full((len(batch), max(map(len, batch))), self._tokenizer.pad_token_id or 0)
        mask = torch.zeros_like(ids)
        for row, own in enumerate(batch):
            ids[row, : len(own)], mask[row, : len(own)] = torch.tensor(own), 1
        device = self._network.device
        layers: Any = self._network(
            input_ids=ids.to(device), attention_mask=mask.to(device), output_hidden_states=True
        ).hidden_states
        if {layer.shape for layer in layers} != {(*ids.shape, layers[0].shape[-1])}:
            raise InputError("its layers do not all give each token a vector of the same size.")
        if not (states := torch.stack(layers).float()).isfinite().all():
            raise InputError(f"its layers' outputs are not finite in {self._network.dtype}.")
        return states


def _pool(states: torch.Tensor, tokens: Sequence[Span], words: Sequence[Span]) -> np.ndarray:
    """A word that the tokenizer drops gets zeros."""
    (token_starts, token_ends), (starts, ends) = np.array(tokens).T, np.array(words).T
    overlaps = (token_starts < ends[:, None]) & (token_ends > starts[:, None])
    weights = overlaps / np.maximum(overlaps.sum(axis=1, keepdims=True), 1)
    return (torch.from_numpy(weights).to(states) @ states[:, : len(tokens)]).cpu().numpy()
