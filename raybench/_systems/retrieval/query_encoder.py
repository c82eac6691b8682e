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
from raybench._systems.abilities import ShardReader, TrainingData, digest_shard
from raybench._systems.pretrained.loading import precision_for
from raybench._systems.retrieval.dense import DenseSearcher
from raybench._systems.retrieval.misspelt_tokens import add_tokens, misspelt_tokens
from raybench._systems.retrieval.networks import vector_column
from raybench._systems.worker import Worker
from raybench._training.batching import token_batcher
from raybench._training.device import new_accelerator, to_device, without_cudnn_attention
from raybench._training.features import Feature, Features
from raybench._training.loop import Training
from raybench._training.recipe import Precision, Recipe


class QueryEncoder:
    """The `Trainee` for an embedding model. Its targets are vectors, and need no labels.

    Only the token embeddings learn. Training the other weights too gains nothing on typos, and
    moves the clean queries.
    """

    head = "vector"
    packing = None
    takes_sparse_gradients = True

    def __init__(self, searcher: DenseSearcher, precision: Precision) -> None:
        self._searcher, self.network = searcher, searcher.embedder.network
        if (transformer := self.network.transformers_model) is None:
            raise InputError("only an embedding model that is a transformer can be hardened.")
        self._transformer = transformer
        self.output_weights: list[torch.nn.Parameter] = []
        gpu = self.network.device.type == "cuda"
        precision = precision_for(transformer.config.model_type, precision, gpu=gpu)
        self.accelerator = new_accelerator(precision, gpu=gpu)
        self.batcher = token_batcher(gpu=gpu, packed=False)

    @property
    def token_embeddings(self) -> torch.nn.Embedding:
        embeddings: torch.nn.Embedding = self._transformer.get_input_embeddings()
        return embeddings

    def training(self, worker: Worker, data: TrainingData, recipe: Recipe) -> Training:
        searcher, clean = self._searcher, data.examples
        identity = [searcher.vectors, searcher.prefix, digest_shard(clean)]
        # The targets are the original model's, so they are made before it gets new tokens.
        targets = vector_column(searcher.embedder.queries([*_texts(clean)], searcher.prefix))
        vocabulary = self._add_misspelt_tokens(worker, data, identity)
        self.network.requires_grad_(False)
        self.token_embeddings.requires_grad_(True)

        def write(parts: ShardReader, path: Path) -> None:
            self._write_features(path, [*_texts(parts)], targets)

        def features(parts: ShardReader) -> Features:
            name = make_key("features", [identity, vocabulary, digest_shard(parts)])
            return Features(worker.cached(name, partial(write, parts)))

        copies = [features(parts) for parts in data.noisy]
        return Training(self, features(clean), recipe, data.seed, copies)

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

    def recompute_activations(self) -> bool:
        return False

    def _add_misspelt_tokens(
        self, worker: Worker, data: TrainingData, identity: list[Any]
    ) -> str | None:
        """Returns a name for the vocabulary that results. Only a fast tokenizer's can grow."""
        if not self.network.tokenizer.is_fast:
            return None
        corpus, noise = self._searcher.vectors.corpus, data.noise
        assert noise
        tokenizer = self.network.tokenizer.backend_tokenizer

        def write(path: Path) -> None:
            sources = _texts(partial(corpus.parts, worker.store)), _texts(data.examples)
            path.write_text(json.dumps(misspelt_tokens(tokenizer, sources, noise, data.seed)))

        name = make_key("tokens", [identity, noise.identity, data.seed])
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
        network, prompt = self.network, self._searcher.prefix
        if prompt is None:
            prompt = network.prompts.get("query", network.prompts.get(network.default_prompt_name))
        inputs: dict[str, Any] = network.preprocess(texts, prompt=prompt, task="query")
        return inputs


def _texts(parts: ShardReader) -> Iterator[str]:
    return (text for part in parts() for text in part["text"].to_pylist())
