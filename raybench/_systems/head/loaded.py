"""A transformer in memory, on the device that its worker has."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from raybench._keys import make_key
from raybench._store.records import Hardware, SystemConditions
from raybench._systems.base import Parts, Tabular, Trainer, digest
from raybench._systems.head.by_task import HEADS, Codec, Head
from raybench._systems.head.codec import load_codec
from raybench._systems.head.model import Model
from raybench._systems.head.predict import predict
from raybench._systems.head.spec import HeadSystem
from raybench._systems.head.tokenising import write_features
from raybench._systems.hosting import claim_device, describe_hardware, free_memory, loading_quietly
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.accelerate_internals import remember_accelerator
from raybench._training.features import Features
from raybench._training.loop import Training


class LoadedHead(Tabular):
    takes_whole_shards = True

    def __init__(
        self, system: HeadSystem, task: Task, worker: Worker, weights: Path, seed: int | None = None
    ) -> None:
        """With a seed, the model is about to be fine-tuned."""
        self._system, self._head, self._worker = system, HEADS[task.name], worker
        self._restore_accelerator = remember_accelerator()
        gpu = claim_device(worker)
        name, settings = self._head.name, system.settings
        kept = None if seed is None else system.kept_outputs
        with loading_quietly():
            codec = load_codec(weights, name, system.labels, settings)
            self._model = Model.load(weights, name, codec, settings, seed=seed, kept=kept, gpu=gpu)

    def trainer(self, parts: Parts, noisy: Sequence[Parts], seed: int) -> Trainer:
        clean, *copies = map(self._features, (parts, *noisy))
        steps = Training(self._model, clean, self._system.training_recipe, seed, copies)
        return Trainer(self, steps, self._model.save)

    def answer(self, inputs: pa.Table) -> pa.Table:
        features = self._features(lambda: [inputs])
        return predict(self._model, self._head, inputs, features, self._system.beams)

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        features = self._features(lambda: [inputs])
        return SystemConditions(
            token_ratio=features.tokens / (self._features(lambda: [clean]).tokens or 1),
            truncated_share=features.truncated_share,
            precision=self._model.precision,
        )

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

    def _features(self, parts: Parts) -> Features:
        return Features(features_file(self._worker, parts, self._head, self._model.codec))


def features_file(worker: Worker, parts: Parts, head: Head, codec: Codec) -> Path:
    """Each node tokenises some examples once, for all the fits that read them alike."""
    name = make_key("features", [digest(parts), head.name, codec.fingerprint])
    return worker.cached(name, lambda path: write_features(path, parts(), head, codec))
