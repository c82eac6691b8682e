"""The models of sentence-transformers, on the device and in the precision that a worker has."""

from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.base.modules import Transformer
from transformers import PreTrainedTokenizerBase

from raybench._store import Hardware
from raybench._systems.device import claim_device, describe_hardware, free_memory
from raybench._systems.matmul import speed_up_matmul
from raybench._systems.pretrained.loading import (
    DTYPES,
    load_weights,
    loading_quietly,
    precision_for,
)
from raybench._systems.pretrained.soundness import read_json
from raybench._systems.retrieval.batches import Batches
from raybench._systems.worker import Worker
from raybench._training.device import check_finite
from raybench._training.recipe import Precision


def vector_column(vectors: torch.Tensor) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.numpy().ravel(), vectors.shape[1])


def _check_weights(network: Any, folder: Path) -> None:
    """sentence-transformers does not say which weights it left random, so transformers is asked."""
    models = (part.auto_model for part in network.modules() if isinstance(part, Transformer))
    classes = {model.config.model_type: type(model).__name__ for model in models}
    # A router keeps each of its transformers in a folder of its own.
    for config in folder.rglob("config.json"):
        if name := classes.get(read_json(config).get("model_type")):
            # An embedding model never uses BERT's pooler, and many are saved without it.
            load_weights(name, config.parent, lambda _, weight: weight.startswith("pooler"))


class _Network:
    loader: Any

    def __init__(self, folder: Path, precision: Precision, worker: Worker) -> None:
        gpu = claim_device(worker)
        config = read_json(folder / "config.json") if (folder / "config.json").exists() else {}
        self.precision = precision_for(config.get("model_type", ""), precision, gpu=gpu)
        with loading_quietly():
            self.network = self.loader(
                str(folder),
                device="cuda" if gpu else "cpu",
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"dtype": DTYPES[self.precision]},
            )
            _check_weights(self.network, folder)
        speed_up_matmul(self.network)
        max_length = self.tokenizer and self.network.max_seq_length
        self._batches = Batches(self.tokenizer, max_length, gpu=gpu)

    @property
    def tokenizer(self) -> Any:
        """None for a model that is no transformer."""
        found = getattr(self.network, "tokenizer", None)
        return found if isinstance(found, PreTrainedTokenizerBase) else None

    def hardware(self) -> Hardware:
        hardware = describe_hardware(self.network.device, self.precision)
        hardware["versions"]["sentence-transformers"] = version("sentence-transformers")
        return hardware

    def close(self) -> None:
        del self.network
        free_memory()

    def _run(self, method: Any, inputs: list[Any], **options: Any) -> torch.Tensor:
        options |= {"convert_to_tensor": True, "show_progress_bar": False}
        found = self._batches.map(
            lambda batch: method(batch, batch_size=len(batch), **options), inputs
        )
        check_finite(found)
        return found


class Embedder(_Network):
    """With the model's own pooling, normalisation, prompts, length and similarity."""

    loader = SentenceTransformer

    def queries(self, texts: list[str], prefix: str | None) -> torch.Tensor:
        return self._run(self.network.encode_query, texts, prompt=prefix)

    def documents(self, texts: list[str], prefix: str | None) -> torch.Tensor:
        return self._run(self.network.encode_document, texts, prompt=prefix)

    def sentences(self, texts: list[str], prefix: str | None) -> torch.Tensor:
        return self._run(self.network.encode, texts, prompt=prefix)

    def similarity(self, queries: torch.Tensor, documents: torch.Tensor) -> torch.Tensor:
        device = self.network.device
        scores: torch.Tensor = self.network.similarity(queries.to(device), documents.to(device))
        return scores

    def save(self, folder: Path) -> None:
        with loading_quietly():
            self.network.save(str(folder), create_model_card=False)


class PairScorer(_Network):
    loader = CrossEncoder

    def scores(self, pairs: list[tuple[str, str]]) -> list[float]:
        # A sigmoid would round the best documents' scores to a tie.
        predict = partial(self.network.predict, activation_fn=torch.nn.Identity())
        return self._run(predict, pairs).tolist() if pairs else []
