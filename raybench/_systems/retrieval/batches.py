"""Running an embedder or a reranker on many inputs, in batches with next to no padding."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import torch

from raybench._batching import Batcher
from raybench._training.device import without_cudnn_attention

#: The tokens in a batch, and the padding that is worth one more. A CPU is fastest while a batch
#: fits its cache.
_CPU_BATCH, _GPU_BATCH = (1024, 32), (32_768, 4096)
_CHARACTERS_A_TOKEN = 4


class Batches:
    def __init__(self, tokenizer: Any, max_length: int | None, *, gpu: bool) -> None:
        """`tokenizer` is one of transformers', or None."""
        tokens, padding = _GPU_BATCH if gpu else _CPU_BATCH
        self._batcher = Batcher(tokens, padding=padding)
        self._tokenizer, self._max_length = tokenizer, max_length

    @without_cudnn_attention()
    def map(self, run: Callable[[list[Any]], torch.Tensor], inputs: list[Any]) -> torch.Tensor:
        """A row for each text or pair of texts, on the CPU."""
        lengths = dict(zip(inputs, self._lengths(inputs), strict=True))
        batches = self._batcher.map(
            lambda batch: run(batch).float().cpu().unbind(), inputs, lengths.__getitem__
        )
        by_input = dict(chain.from_iterable(batch.items() for batch in batches))
        return torch.stack([by_input[texts] for texts in inputs])

    def _lengths(self, inputs: list[Any]) -> list[float]:
        """In tokens, since texts of equal characters would need padding."""
        if self._tokenizer is None:
            return [len("".join(texts)) / _CHARACTERS_A_TOKEN for texts in inputs]
        encoded = self._tokenizer(inputs, truncation=True, max_length=self._max_length)
        return list(map(len, encoded["input_ids"]))
