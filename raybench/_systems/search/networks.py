"""The models of sentence-transformers, on the device and in the precision that a worker has."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.base.modules import Transformer

from raybench._errors import InputError
from raybench._models.architectures import architecture
from raybench._models.soundness import read_json
from raybench._store.records import Hardware
from raybench._systems.hosting import (
    DTYPES,
    claim_device,
    describe_hardware,
    free_memory,
    loading_quietly,
    refuse_missing_weights,
)
from raybench._systems.worker import Worker
from raybench._training.device import choose_precision, without_cudnn_attention
from raybench._training.recipe import Precision

#: A batch's texts come to about this many characters. A CPU is fastest while they fit its cache.
_CPU_CHARACTERS, _GPU_CHARACTERS = 2**12, 2**17


def vector_column(vectors: torch.Tensor) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.numpy().ravel(), vectors.shape[1])


def _check_weights(network: Any, folder: Path) -> None:
    """sentence-transformers does not say which weights it left random, so transformers is asked."""
    models = (one.auto_model for one in network.modules() if isinstance(one, Transformer))
    classes = {model.config.model_type: type(model) for model in models}
    # A router keeps each of its transformers in a folder of its own.
    for config in folder.rglob("config.json"):
        if loader := classes.get(read_json(config).get("model_type")):
            _, report = loader.from_pretrained(config.parent, output_loading_info=True)
            # An embedding model never uses BERT's pooler, and many are saved without it.
            refuse_missing_weights(
                key for key in report["missing_keys"] if not key.startswith("pooler")
            )


class _Network:
    loader: Any

    def __init__(self, folder: Path, precision: Precision, worker: Worker) -> None:
        self._gpu = claim_device(worker)
        config = read_json(folder / "config.json") if (folder / "config.json").exists() else {}
        quirks = architecture(config.get("model_type", ""))
        self.precision = choose_precision(precision, quirks, gpu=self._gpu)
        with loading_quietly():
            self.network = self.loader(
                str(folder),
                device="cuda" if self._gpu else "cpu",
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"dtype": DTYPES[self.precision]},
            )
            _check_weights(self.network, folder)

    def hardware(self) -> Hardware:
        hardware = describe_hardware(self.network.device, self.precision)
        hardware["versions"]["sentence-transformers"] = version("sentence-transformers")
        return hardware

    def close(self) -> None:
        del self.network
        free_memory()

    def _run(self, method: Any, inputs: list[Any], characters: int, **options: Any) -> torch.Tensor:
        most = _GPU_CHARACTERS if self._gpu else _CPU_CHARACTERS
        batch = max(most * len(inputs) // (characters + len(inputs)), 1)
        with without_cudnn_attention():
            found: torch.Tensor = method(
                inputs,
                batch_size=min(batch, 256),
                convert_to_tensor=True,
                show_progress_bar=False,
                **options,
            )
        if not found.isfinite().all():
            raise InputError(
                f"its outputs are not finite in {self.precision}. Try `precision: fp32`."
            )
        return found.float().cpu()


class Encoder(_Network):
    """With the model's own pooling, normalisation, prompts, length and similarity."""

    loader = SentenceTransformer

    def queries(self, texts: list[str], prefix: str | None) -> torch.Tensor:
        return self._embed(self.network.encode_query, texts, prefix)

    def documents(self, texts: list[str], prefix: str | None) -> torch.Tensor:
        return self._embed(self.network.encode_document, texts, prefix)

    def sentences(self, texts: list[str], prefix: str | None) -> torch.Tensor:
        return self._embed(self.network.encode, texts, prefix)

    def similarity(self, queries: torch.Tensor, documents: torch.Tensor) -> torch.Tensor:
        device = self.network.device
        scores: torch.Tensor = self.network.similarity(queries.to(device), documents.to(device))
        return scores

    def save(self, folder: Path) -> None:
        with loading_quietly():
            self.network.save(str(folder), create_model_card=False)

    def _embed(self, method: Any, texts: list[str], prefix: str | None) -> torch.Tensor:
        return self._run(method, texts, sum(map(len, texts)), prompt=prefix)


class PairScorer(_Network):
    loader = CrossEncoder

    def scores(self, pairs: list[tuple[str, str]]) -> list[float]:
        characters = sum(len(query) + len(document) for query, document in pairs)
        # A sigmoid would round the best documents' scores to a tie.
        identity = torch.nn.Identity()
        return self._run(self.network.predict, pairs, characters, activation_fn=identity).tolist()
