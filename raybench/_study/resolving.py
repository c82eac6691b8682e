"""Finding out what a job's names stand for, and pinning the answers in the store.

A Hub model or data set is resolved once. A local file is read again whenever its bytes change,
and where it is absent its pin still tells which results are the job's.
"""

from collections.abc import Callable
from dataclasses import asdict
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from raybench import __version__
from raybench._data import Dataset, Source, Split, ingest
from raybench._errors import InputError, suggest
from raybench._job import (
    Candidate,
    Job,
    Resolved,
    benchmarks_of,
    catalogue,
    folder_of,
    named_noises,
)
from raybench._models import files
from raybench._models.facts import ModelFacts, describe, head_classes
from raybench._noise import Noise
from raybench._plan import Inputs, Shard, make_key
from raybench._store import Store


class Purpose(Enum):
    #: Reads everything.
    RUN = auto()
    #: Takes the catalogue's entries on trust, and so needs no network for them.
    PLAN = auto()
    #: Never uses the network or loads a model, and does without files that are absent.
    READ = auto()


class Resolver:
    def __init__(self, job: Job, store: Store, purpose: Purpose, scratch: Path) -> None:
        self._job, self._store, self._purpose, self._scratch = job, store, purpose, scratch
        self._has_store = store.exists()
        self._pins: dict[str, dict[str, Any]] = {}
        self._clean_shards: dict[str, Path] = {}
        self.noises: dict[str, Noise] = {}

    def inputs(self) -> Inputs:
        benchmarks = benchmarks_of(self._job)
        noises = {name: self._noise(name) for name in named_noises(self._job.noise)}
        datasets = {benchmark.spec.name: self._dataset(benchmark) for benchmark in benchmarks}
        candidates = {model.path: model for benchmark in benchmarks for model in benchmark.models}
        models = {path: self._model(model) for path, model in candidates.items()}
        local = frozenset(path for path, model in candidates.items() if model.folder.is_dir())
        return Inputs(datasets, noises, models, local)

    def save(self) -> None:
        """Keep what was read. Nothing is written until the whole job has proved sound."""
        for key, parts in self._clean_shards.items():
            if not self._store.shard(key):
                self._store.save_shard(key, parts)
        for key, pin in self._pins.items():
            self._store.save_pin(key, pin)

    def _noise(self, name: str) -> dict[str, str | int]:
        spec = named_noises(self._job.noise)[name]
        key = make_key("noise", [self._job.name, spec.model_dump(exclude={"levels"})])
        try:
            noise = spec.load(folder_of(self._job))
        except InputError as error:
            if self._purpose is not Purpose.READ:
                raise InputError(f"noise {name!r}: {error}") from None
            return dict(self._pinned(key) or {"unread": name})
        self.noises[name] = noise
        self._pin(key, None, noise.identity)
        return noise.identity

    def _dataset(self, benchmark: Resolved) -> Dataset:
        source, spec = benchmark.source, benchmark.spec
        paths = _local_files(source)
        from_catalogue = not (paths or spec.hub)
        key = make_key("data", [spec.model_dump(exclude_defaults=True), source.with_train])
        if not from_catalogue:
            # Another job may mean another file by the same relative path.
            key = make_key("data", [key, self._job.name])
        fingerprint = None
        # The last file holds the test data. An audit's training file may well be absent.
        if paths and paths[-1].is_file():
            fingerprint = _digest([path for path in paths if path.is_file()])
        elif paths and self._purpose is not Purpose.READ:
            # No pin can stand in for the file. Reading it says what is wrong.
            return self._ingest(benchmark, key, None)

        if facts := self._pinned(key, fingerprint):
            dataset = TypeAdapter(Dataset).validate_python(facts)
            shards = _clean_shards(benchmark, dataset).values()
            if self._purpose is not Purpose.RUN or all(map(self._store.shard, shards)):
                return dataset
        worth_reading = {
            Purpose.RUN: True,
            Purpose.PLAN: not from_catalogue,
            Purpose.READ: self._has_store and fingerprint is not None,
        }
        if worth_reading[self._purpose]:
            return self._ingest(benchmark, key, fingerprint)
        return _unread_dataset(benchmark)

    def _ingest(self, benchmark: Resolved, key: str, fingerprint: str | None) -> Dataset:
        dataset = ingest(benchmark.source, folder := self._scratch / key)
        for split, shard in _clean_shards(benchmark, dataset).items():
            self._clean_shards[shard] = folder / split
        self._pin(key, fingerprint, asdict(dataset))
        return dataset

    def _model(self, model: Candidate) -> ModelFacts:
        local_key = make_key("model", [model.path, self._job.name])
        key, fingerprint = make_key("model", model.path), None
        learn: Callable[[], ModelFacts] = partial(_hub_model, model.path)
        if model.folder.is_dir():
            names = files.in_folder(model.folder)
            key, fingerprint = local_key, _digest([model.folder / name for name in names])
            learn = partial(describe, model.folder, fingerprint, names)
        elif self._purpose is Purpose.READ and self._pinned(local_key):
            key = local_key

        if facts := self._pinned(key, fingerprint):
            return TypeAdapter(ModelFacts).validate_python(facts)
        if self._purpose is Purpose.READ:
            return ModelFacts(f"unread {model.path}", model_type="", heads=())
        if self._purpose is Purpose.PLAN and model.known_as and not fingerprint:
            model_type = catalogue.MODELS[model.known_as].model_type
            return ModelFacts(f"unread {model.path}", model_type, tuple(head_classes(model_type)))
        try:
            self._pin(key, fingerprint, asdict(learnt := learn()))
        except InputError as error:
            hint = suggest(model.path, catalogue.MODELS)
            hint = f" {hint}" if "/" not in model.path and hint.startswith("Did") else ""
            raise InputError(f"Model {model.path!r}: {error}{hint}") from None
        return learnt

    def _pinned(self, key: str, fingerprint: str | None = None) -> Any:
        """The pinned facts, unless local files show that they may no longer hold."""
        pin = self._store.pin(key) if self._has_store else None
        if not pin or (fingerprint and fingerprint != pin["fingerprint"]):
            return None
        # A later version may correct how a file is read.
        outdated = fingerprint and pin["version"] != __version__
        return None if outdated and self._purpose is not Purpose.READ else pin["facts"]

    def _pin(self, key: str, fingerprint: str | None, facts: Any) -> None:
        self._pins[key] = {"fingerprint": fingerprint, "version": __version__, "facts": facts}


def _local_files(source: Source) -> list[Path]:
    if source.hub and Path(source.hub).is_absolute():
        return sorted(path for path in Path(source.hub).rglob("*") if path.is_file())
    return [path for path in (source.train, source.test) if path]


def _digest(paths: list[Path]) -> str:
    try:
        return files.digest(paths)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _hub_model(repository: str) -> ModelFacts:
    revision, names = files.latest(repository)
    try:
        folder = files.download(repository, revision, names) if names else Path()
    except OSError as error:
        raise InputError(f"its files could not be downloaded ({error}).") from None
    return describe(folder, revision, names)


def _clean_shards(benchmark: Resolved, dataset: Dataset) -> dict[str, str]:
    splits = {"train": dataset.train, "test": dataset.test}
    task = benchmark.task.name
    return {name: Shard(name, task, split.digest).key for name, split in splits.items() if split}


def _unread_dataset(benchmark: Resolved) -> Dataset:
    train, test = (Split(0, 0, f"unread {benchmark.spec.name}", 0, ()) for _ in range(2))
    inputs = tuple(role.name for role in benchmark.task.columns.inputs)
    return Dataset(train if benchmark.source.with_train else None, test, inputs, notes=())
