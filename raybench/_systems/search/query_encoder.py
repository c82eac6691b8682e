"""Training a query encoder to put a query with typos where the original puts the clean one."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

from raybench._errors import InputError
from raybench._keys import make_key
from raybench._models.architectures import architecture
from raybench._systems.base import Parts, TrainingData, digest
from raybench._systems.search.embedding import Embedding
from raybench._systems.search.misspelt_tokens import add_tokens, misspelt_tokens
from raybench._systems.search.networks import Encoder, vector_column
from raybench._systems.worker import Worker
from raybench._training.batching import Budget
from raybench._training.device import (
    choose_precision,
    new_accelerator,
    to_device,
    without_cudnn_attention,
)
from raybench._training.features import Feature, Features
from raybench._training.loop import Training


class QueryEncoder:
    """The `Trainee` for an embedding model. Its targets are vectors, and need no labels.

    Only the token embeddings learn. Training the other weights too gains nothing on typos, and
    moves the clean queries.
    """

    head = "vector"
    takes_sparse_gradients = True

    def __init__(self, system: Embedding, encoder: Encoder) -> None:
        self._system, self._encoder, self.network = system, encoder, encoder.network
        if (transformer := self.network.transformers_model) is None:
            raise InputError("only an embedding model that is a transformer can be hardened.")
        self._transformer = transformer
        self.output_weights: list[torch.nn.Parameter] = []
        gpu, quirks = (
            self.network.device.type == "cuda",
            architecture(transformer.config.model_type),
        )
        self.accelerator = new_accelerator(
            choose_precision(system.precision, quirks, gpu=gpu), gpu=gpu
        )
        self.budget = Budget.for_device(gpu=gpu, packed=False)

    @property
    def token_embeddings(self) -> torch.nn.Embedding:
        embeddings: torch.nn.Embedding = self._transformer.get_input_embeddings()
        return embeddings

    def training(self, worker: Worker, data: TrainingData) -> Training:
        system, clean, clean_digest = self._system, data.examples, digest(data.examples)
        # The targets are the original model's, so they are made before it gets new tokens.
        targets = vector_column(self._encoder.queries([*_texts(clean)], system.query_prefix))
        vocabulary = self._add_misspelt_tokens(worker, data, clean_digest)
        self.network.requires_grad_(False)
        self.token_embeddings.requires_grad_(True)

        def write(parts: Parts, path: Path) -> None:
            self._write_features(path, [*_texts(parts)], targets)

        def features(parts: Parts) -> Features:
            name = make_key("features", [system, vocabulary, clean_digest, digest(parts)])
            return Features(worker.cached(name, partial(write, parts)))

        copies = [features(parts) for parts in data.noisy]
        return Training(self, features(clean), system.recipe, data.seed, copies)

    @without_cudnn_attention()
    def logits(self, features: list[Feature]) -> torch.Tensor:
        # The targets were made without dropout. With it, even a clean query would miss its own.
        self.network.eval()
        inputs = {
            name: to_device(value, self.accelerator.device) if torch.is_tensor(value) else value
            for name, value in self._tokenise([feature["text"] for feature in features]).items()
        }
        with self.accelerator.autocast():
            vectors: torch.Tensor = self.network(inputs, task="query")["sentence_embedding"]
        return vectors.float()

    def _add_misspelt_tokens(
        self, worker: Worker, data: TrainingData, clean_digest: str
    ) -> str | None:
        """Returns a name for the vocabulary that results. Only a fast tokenizer's can grow."""
        if not self.network.tokenizer.is_fast:
            return None
        corpus, noise = self._system.corpus, data.noise
        assert corpus
        assert noise
        tokenizer = self.network.tokenizer.backend_tokenizer

        def write(path: Path) -> None:
            sources = _texts(partial(corpus.parts, worker.store)), _texts(data.examples)
            path.write_text(json.dumps(misspelt_tokens(tokenizer, sources, noise, data.seed)))

        name = make_key("tokens", [self._system, clean_digest, noise.identity, data.seed])
        add_tokens(tokenizer, self._transformer, json.loads(worker.cached(name, write).read_text()))
        return name

    def _write_features(self, path: Path, texts: list[str], targets: pa.Array) -> None:
        """The ids only tell the loop how long a text is. `logits` tokenises as `encode` does."""
        ids = self.network.tokenizer(texts, truncation=True)["input_ids"]
        table = pa.table(
            {
                "example": range(len(texts)),
                "tokens": list(map(len, ids)),
                "truncated": pa.repeat(False, len(texts)),
                "input_ids": ids,
                "text": texts,
                "target": targets,
            }
        )
        with pa.ipc.new_file(str(path), table.schema) as writer:
            writer.write(table)

    def _tokenise(self, texts: list[str]) -> dict[str, Any]:
        network, prompt = self.network, self._system.query_prefix
        if prompt is None:
            prompt = network.prompts.get("query", network.prompts.get(network.default_prompt_name))
        inputs: dict[str, Any] = network.preprocess(texts, prompt=prompt, task="query")
        return inputs


def _texts(parts: Parts) -> Iterator[str]:
    return (text for part in parts() for text in part["text"].to_pylist())
