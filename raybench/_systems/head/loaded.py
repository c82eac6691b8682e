"""A transformer in memory, on the device that its worker has."""

import gc
import hashlib
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa
import torch
import transformers

from raybench._errors import InputError
from raybench._keys import make_key
from raybench._store.records import Hardware, SystemConditions
from raybench._systems.base import Loaded, Parts, Trainer
from raybench._systems.head.by_task import HEADS, Codec, Head
from raybench._systems.head.codec import load_codec
from raybench._systems.head.model import Model
from raybench._systems.head.predict import predict
from raybench._systems.head.spec import HeadSystem
from raybench._systems.head.tokenising import write_features
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.features import Features
from raybench._training.loop import Training


class LoadedHead(Loaded):
    def __init__(
        self, system: HeadSystem, task: Task, worker: Worker, weights: Path, seed: int | None = None
    ) -> None:
        """With a seed, the model is about to be fine-tuned."""
        self._system, self._head, self._worker = system, HEADS[task.name], worker
        if worker.threads:
            torch.set_num_threads(worker.threads)
        gpu = torch.cuda.is_available() if worker.gpu is None else worker.gpu
        name, settings = self._head.name, system.settings
        kept = None if seed is None else system.kept_outputs
        with _loading_quietly():
            codec = load_codec(weights, name, system.labels, settings)
            self._model = Model.load(weights, name, codec, settings, seed=seed, kept=kept, gpu=gpu)

    def trainer(self, parts: Parts, seed: int) -> Trainer:
        assert self._system.recipe
        steps = Training(self._model, self._features(parts), self._system.recipe, seed)
        return Trainer(self, steps, self._model.save)

    def answer(self, inputs: pa.Table, **options: int) -> pa.Table:
        features = self._features(lambda: [inputs])
        return predict(self._model, self._head, inputs, features, options.get("beams"))

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        features = self._features(lambda: [inputs])
        return SystemConditions(
            token_ratio=features.tokens / (self._features(lambda: [clean]).tokens or 1),
            truncated_share=features.truncated_share,
            precision=self._model.precision,
        )

    def hardware(self) -> Hardware:
        accelerator = self._model.accelerator
        on_gpu = accelerator.device.type == "cuda"
        cpu = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        return Hardware(
            device=torch.cuda.get_device_name(accelerator.device) if on_gpu else cpu,
            precision=self._model.precision,
            on_gpu=on_gpu,
            workers=accelerator.num_processes,
            threads=torch.get_num_threads(),
            versions={name: version(name) for name in ("torch", "transformers", "accelerate")},
        )

    def close(self) -> None:
        # A prepared model refers to itself, so a warm worker would hold several fits' weights.
        del self._model
        gc.collect()
        torch.cuda.empty_cache()

    def _features(self, parts: Parts) -> Features:
        return Features(features_file(self._worker, parts, self._head, self._model.codec))


def features_file(worker: Worker, parts: Parts, head: Head, codec: Codec) -> Path:
    """Each node tokenises some examples once, for all the fits that read them alike."""
    content = hashlib.sha256()
    for batch in (batch for part in parts() for batch in part.to_batches()):
        content.update(batch.serialize())
    name = make_key("features", [content.hexdigest(), head.name, codec.fingerprint])
    return worker.cached(name, lambda path: write_features(path, parts(), head, codec))


@contextmanager
def _loading_quietly() -> Iterator[None]:
    """Without the bars and reports that transformers prints, which an audit's user would see."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except OSError as error:
        # The files are on this machine by now, so transformers means that one is unfit.
        if error.errno:
            raise
        raise InputError(f"the checkpoint cannot be loaded: {error}") from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
