"""A transformer in memory, on the device that its worker has."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from raybench._keys import make_key
from raybench._store import Hardware, SystemConditions
from raybench._systems.abilities import ShardReader, Trainer, TrainingData, digest_shard
from raybench._systems.base import Arrivals, Loaded
from raybench._systems.device import claim_device, describe_hardware, free_memory
from raybench._systems.encoder.choosing_step import StepChoice
from raybench._systems.encoder.heads.base import Codec, Head
from raybench._systems.encoder.lora import Lora
from raybench._systems.encoder.model import Model
from raybench._systems.encoder.packing import can_be_packed
from raybench._systems.encoder.predict import predict
from raybench._systems.encoder.tokenising import write_features
from raybench._systems.pretrained.loading import load_config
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
        lora: Lora | None = None,
        **training: Any,
    ) -> None:
        """`training` has the `seed` and `kept` of `Model.load`."""
        self._folder, self._head, self._codec, self._settings = folder, head, codec, settings
        self._beams, self._worker, self._gpu = beams, worker, claim_device(worker)
        self._rank = lora and lora.rank
        self._known: dict[bytes, np.ndarray] = {}
        self._restore_accelerator = remember_accelerator()
        options = {"gpu": self._gpu, "as_gpu": worker.logical_gpu, "lora": lora, **training}
        self._load = partial(Model.load, folder, head.name, codec, settings, **options)
        self._training: Training | None = None

    @cached_property
    def _model(self) -> Model:
        """Loaded on first use, so that the step check has the card's memory to itself."""
        return self._load()

    def trainer(self, data: TrainingData, recipe: Recipe) -> Trainer:
        clean, *copies = map(self._features, (data.examples, *data.noisy))
        choice, config = None, load_config(self._folder)
        if (self._gpu or self._worker.logical_gpu) and can_be_packed(config):
            start = partial(Training.of, self._load, clean, recipe, data.seed, copies)
            identity = [
                config.to_json_string(),
                self._head.name,
                self._settings,
                recipe,
                self._rank,
                len(copies),
            ]
            choice = StepChoice(start, identity, self._worker, gpu=self._gpu)
        self._training = Training(self._model, clean, recipe, data.seed, copies)
        if choice:
            choice.apply_to(self._training)
        return Trainer(self, self._training, self._model.save)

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
        return self._codec.tokenizer

    def hardware(self) -> Hardware:
        model, accelerator = self._model, self._model.accelerator
        hardware = describe_hardware(accelerator.device, model.precision, accelerator.num_processes)
        if self._training and model.as_gpu:
            recomputed = " + recomputed" if model.network.is_activation_checkpointing else ""
            hardware["step"] = f"{self._training.kind}{recomputed}"
        return hardware

    def close(self) -> None:
        # A prepared model refers to itself, so a warm worker would hold several fits' weights.
        vars(self).pop("_model", None)
        self._training = None
        free_memory()
        self._restore_accelerator()

    def _features(self, parts: ShardReader) -> Features:
        return Features(features_file(self._worker, parts, self._head, self._codec))


def features_file(worker: Worker, parts: ShardReader, head: Head, codec: Codec) -> Path:
    """A node tokenises a shard once, for all the fits with the same head and tokenizer."""
    name = make_key("features", [digest_shard(parts), head.name, codec.fingerprint])
    return worker.cached(name, lambda path: write_features(path, parts(), head, codec))
