"""A transformer in memory, on the device that its worker has."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from raybench._keys import make_key
from raybench._store import Hardware, SystemConditions
from raybench._systems.abilities import ShardReader, Trainer, TrainingData, digest_shard
from raybench._systems.base import Arrivals, Loaded
from raybench._systems.device import claim_device, describe_hardware, free_memory
from raybench._systems.encoder.heads.base import Codec, Head
from raybench._systems.encoder.model import Model
from raybench._systems.encoder.predict import predict
from raybench._systems.encoder.tokenising import write_features
from raybench._systems.worker import Worker
from raybench._tasks import Example
from raybench._training.features import Features
from raybench._training.internals import remember_accelerator
from raybench._training.loop import Training
from raybench._training.recipe import Recipe, Settings


class LoadedEncoder(Loaded):
    def __init__(
        self,
        folder: Path,
        head: Head,
        codec: Codec,
        settings: Settings,
        beams: int | None,
        worker: Worker,
        **training: Any,
    ) -> None:
        """`training` has the `seed` and `kept` of `Model.load`."""
        self._head, self._beams, self._worker = head, beams, worker
        self._known: dict[bytes, np.ndarray] = {}
        self._restore_accelerator = remember_accelerator()
        gpu = claim_device(worker)
        self._model = Model.load(folder, head.name, codec, settings, gpu=gpu, **training)

    def trainer(self, data: TrainingData, recipe: Recipe) -> Trainer:
        clean, *copies = map(self._features, (data.examples, *data.noisy))
        return Trainer(
            self, Training(self._model, clean, recipe, data.seed, copies), self._model.save
        )

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        yield dict(enumerate(self.answer_shard(pa.Table.from_pylist(requests)).to_pylist()))

    def answer_shard(self, inputs: pa.Table) -> pa.Table:
        features = self._features(lambda: [inputs])
        return predict(self._model, self._head, inputs, features, self._beams, self._known)

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        features = self._features(lambda: [inputs])
        return SystemConditions(
            token_ratio=features.tokens / (self._features(lambda: [clean]).tokens or 1),
            truncated_share=features.truncated_share,
            precision=self._model.precision,
        )

    def tokenizer(self) -> Any:
        return self._model.codec.tokenizer

    def hardware(self) -> Hardware:
        accelerator = self._model.accelerator
        return describe_hardware(
            accelerator.device, self._model.precision, accelerator.num_processes
        )

    def close(self) -> None:
        # A prepared model refers to itself, so a warm worker would hold several fits' weights.
        del self._model
        free_memory()
        self._restore_accelerator()

    def _features(self, parts: ShardReader) -> Features:
        return Features(features_file(self._worker, parts, self._head, self._model.codec))


def features_file(worker: Worker, parts: ShardReader, head: Head, codec: Codec) -> Path:
    """Each node tokenises some examples once, for all the fits that read them alike."""
    name = make_key("features", [digest_shard(parts), head.name, codec.fingerprint])
    return worker.cached(name, lambda path: write_features(path, parts(), head, codec))
