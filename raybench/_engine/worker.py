"""One trial, as each of its workers runs it: train if need be, then predict what is missing."""

import gc
import os
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import ray
import torch

from raybench import __version__
from raybench._analysis.results import score
from raybench._engine.editing import conditions
from raybench._engine.preflight import require_store
from raybench._engine.ranks import by_leader, is_leader
from raybench._engine.setting import Setting, patiently
from raybench._models import files
from raybench._plan import Trial, make_key
from raybench._store import Attempt
from raybench._systems.head.by_task import HEADS
from raybench._systems.head.codec import load_codec
from raybench._systems.head.model import Model
from raybench._systems.head.predict import predict
from raybench._systems.head.tokenising import write_features
from raybench._tasks import TASKS
from raybench._training.features import Features
from raybench._training.loop import Training

_REPORT_SECONDS = 3
_STATE = "training.pt"


def run_trial(trial: Trial, setting: Setting, report: Callable[[float], None]) -> None:
    """`report` takes the share of the trial that is done. Every worker calls it together."""
    require_store(setting.store, setting.plan_key)
    torch.set_num_threads(setting.placement.threads)
    if not torch.cuda.is_available():
        # Ray Train points Accelerate at the worker's GPU, even one that Ray only counts.
        os.environ.pop("ACCELERATE_TORCH_DEVICE", None)
    try:
        with TemporaryDirectory(dir=setting.scratch()) as folder:
            _Worker(trial, setting, Path(folder), report).run()
    finally:
        # A prepared model refers to itself, so a warm worker would hold several fits' weights.
        gc.collect()
        torch.cuda.empty_cache()


class _Worker:
    def __init__(
        self, trial: Trial, setting: Setting, folder: Path, report: Callable[[float], None]
    ) -> None:
        self.trial, self.fit, self.task = trial, trial.fit, TASKS[trial.fit.task]
        self.setting, self.store, self.folder = setting, setting.store, folder
        self._report, self._reported = report, time.monotonic()

    def run(self) -> None:
        model, attempt = None, by_leader(self._usable_fit)
        if attempt is None:
            model, record = self._train() if self.fit.recipe else self._take_as_it_is()
            attempt, ours = by_leader(partial(self._publish, model, record))
            # Predictions belong to the attempt whose weights made them.
            model = model if ours else None
        missing = by_leader(partial(self._missing, attempt))
        for left, key in enumerate(missing, -len(missing)):
            self.report(1 + left / len(missing) * self.trial.testing_cost / (self.trial.cost or 1))
            model = model or self._load(self._weights(attempt))
            self._test(model, attempt, key)

    def report(self, done: float) -> None:
        """A report waits for the driver, so make few."""
        if by_leader(lambda: time.monotonic() > self._reported + _REPORT_SECONDS):
            self._report(done)
            self._reported = time.monotonic()

    def _usable_fit(self) -> Attempt | None:
        """A fit whose weights are gone is trained again only if a prediction needs them."""
        attempt = self.store.fit(self.trial.key)
        return attempt if attempt and (attempt.whole or not self._missing(attempt)) else None

    def _missing(self, attempt: Attempt) -> list[str]:
        return [key for key in self.trial.tests if not self.store.prediction(attempt, key)]

    def _take_as_it_is(self) -> tuple[Model, dict[str, Any]]:
        model = self._load(self._weights(None))
        return model, {"losses": [], "seconds": 0.0, **self._surroundings(model)}

    def _train(self) -> tuple[Model, dict[str, Any]]:
        fit, started = self.fit, time.monotonic()
        assert fit.train
        assert fit.recipe
        assert fit.seed is not None
        model = self._load(self._weights(None), fit.seed)
        training = Training(model, self._features(model, fit.train), fit.recipe, fit.seed)
        if checkpoint := by_leader(partial(self.store.checkpoint, self.trial.key)):
            training.restore(self.store.local_copy(checkpoint, self.folder) / _STATE)
        resumed_at, saved = len(training.losses), time.monotonic()
        for step in training:
            self.report(step / training.steps * self.trial.training_cost / (self.trial.cost or 1))
            if is_leader() and time.monotonic() > saved + self.setting.checkpoint_seconds:
                checkpoint, saved = self._save_checkpoint(training, checkpoint), time.monotonic()
        seconds = time.monotonic() - started
        record = {"losses": training.losses, "seconds": seconds, "resumed_at": resumed_at}
        return model, record | self._surroundings(model)

    def _save_checkpoint(self, training: Training, last: Attempt | None) -> Attempt | None:
        # A store that is down or full is no reason to stop training. torch raises RuntimeError.
        with suppress(OSError, RuntimeError), TemporaryDirectory(dir=self.folder) as folder:
            training.save(Path(folder, _STATE))
            step, old = len(training.losses), last
            last = self.store.save_checkpoint(self.trial.key, Path(folder), step)
            if old:
                self.store.remove(old)
        return last

    def _publish(self, model: Model, record: dict[str, Any]) -> tuple[Attempt, bool]:
        """The attempt that counts, and whether it is this one: another driver may have won."""
        (weights := self.folder / "weights").mkdir()
        if self.fit.recipe:
            model.save(weights)
        ours = None
        if not patiently(self._usable_fit):
            ours = patiently(partial(self.store.save_fit, self.trial.key, weights, record))
        attempt = patiently(self._usable_fit)
        assert attempt, "a fit was just published"
        patiently(partial(self.store.remove_checkpoints, [self.trial.key]))
        return attempt, ours is not None and ours.path == attempt.path

    def _test(self, model: Model, attempt: Attempt, key: str) -> None:
        test = self.trial.tests[key]
        shard = self.store.whole_shard(test.prediction.shard)
        examples = pa.concat_tables(self.store.parts(shard))
        features = self._features(model, test.prediction.shard)
        table = self.task.with_gold(
            examples,
            predict(
                model,
                HEADS[self.task.name],
                self.task.inputs(examples),
                features,
                test.prediction.beams,
            ),
        )
        if is_leader():
            record = conditions(shard.record) | {
                "n": len(table),
                "token_ratio": features.tokens / self._features(model, test.clean).tokens,
                "truncated_share": features.truncated_share,
                "precision": model.precision,
            }
            saved = patiently(partial(self.store.save_prediction, attempt, key, table, record))
            patiently(partial(score, self.store, self.task, saved))

    def _weights(self, attempt: Attempt | None) -> Path:
        """A fit's own weights if it has any, or else those that it starts from."""
        start = self.fit.model
        if attempt and attempt.files:
            return self.store.local_copy(attempt, self.folder)
        if not start.local:
            return files.download(start.path, start.revision, start.files)
        copy = self.store.model(start.revision)
        return self.store.local_copy(copy, self.folder) if copy else Path(start.path)

    def _load(self, weights: Path, seed: int | None = None) -> Model:
        head, settings = HEADS[self.task.name].name, self.fit.settings
        # Ray may count GPUs that torch cannot use. The fit's record says where it really ran.
        gpu = bool(self.setting.placement.gpus) and torch.cuda.is_available()
        codec = load_codec(weights, head, self.fit.labels, settings)
        return Model.load(weights, head, codec, settings, seed=seed, gpu=gpu)

    def _features(self, model: Model, shard: str) -> Features:
        """Each node tokenises a shard once for all the fits that read it alike."""
        name = make_key("features", [shard, self.fit.task, model.codec.fingerprint])
        if (path := self.setting.scratch() / name).exists():
            return Features(path)
        parts = self.store.parts(self.store.whole_shard(shard))
        return write_features(path, parts, HEADS[self.task.name], model.codec)

    def _surroundings(self, model: Model) -> dict[str, Any]:
        """What is recorded about a fit but is no part of its key."""
        placement = self.setting.placement
        cpu = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        libraries = {name: version(name) for name in ("torch", "transformers", "accelerate", "ray")}
        return {
            "precision": model.precision,
            "device": torch.cuda.get_device_name() if torch.cuda.is_initialized() else cpu,
            "on_gpu": torch.cuda.is_initialized(),
            "workers": model.accelerator.num_processes,
            "threads": placement.threads,
            "gpus": [str(gpu) for gpu in ray.get_gpu_ids()],
            "node": ray.get_runtime_context().get_node_id(),
            "versions": {"raybench": __version__, **libraries},
        }
