"""Resolving a whole job, and keeping the answers once the job has proved sound."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from raybench._data import Dataset
from raybench._defenses.base import Defense, DefenseRequest
from raybench._defenses.spec import DefenseSpec
from raybench._errors import InputError
from raybench._job import (
    DatasetEntry,
    Job,
    ModelEntry,
    NoiseSpec,
    dataset_entries,
    folder_of,
    named_noises,
)
from raybench._keys import Unresolved
from raybench._noise import Noise
from raybench._noise.learned.noise import LearnedNoise
from raybench._plan import Inputs
from raybench._plugins import MetricSpec, OwnMetric, OwnNoise
from raybench._schema import locate
from raybench._store import Pins, Purpose, Store
from raybench._study.older_stores import as_upgraded
from raybench._study.resolving.data import DataResolver, shard_keys
from raybench._study.resolving.earlier import EarlierRuns
from raybench._study.resolving.rates import Rates
from raybench._study.resolving.uris import fetch_inputs
from raybench._systems.base import Changeable, Request, System
from raybench._systems.kinds import resolve, with_earlier_recipe

#: In place of the key of a metric whose file is absent. No score has it.
_NOT_FOUND = "not-found"


class Resolver:
    def __init__(self, job: Job, store: Store, purpose: Purpose, scratch: Path) -> None:
        self._job, self._folder, self._purpose = job, folder_of(job), purpose
        self._store = store
        self._pins = Pins(as_upgraded(store), job.name, purpose)
        self.earlier = EarlierRuns(store, job.name)
        self._data = DataResolver(store, self._pins, self.earlier, scratch)
        #: Those that were loaded, by name.
        self.noises: dict[str, Noise] = {}
        #: Those that were found, by key.
        self.metrics: dict[str, OwnMetric] = {}

    def inputs(self) -> Inputs:
        fetch_inputs(self._job, self._pins)
        inputs = Inputs({}, {}, {})
        for name, spec in named_noises(self._job.noise).items():
            if identity := self._noise(name, spec):
                inputs.noises[name] = identity
            if spec.profile and isinstance(noise := self.noises.get(name), LearnedNoise):
                inputs.noise_levels[name] = min(max(round(noise.profile.level, 1), 0.1), 100)
        # All the data comes first, since a fault in it shows sooner than a model downloads.
        for entry in dataset_entries(self._job):
            if dataset := self._data.resolve(entry):
                inputs.datasets[entry.spec.name] = dataset
            if specs := entry.spec.metrics:
                keys = {spec.name: self._metric(entry, spec) for spec in specs}
                inputs.metrics[entry.spec.name] = keys
        for entry in dataset_entries(self._job):
            name = entry.spec.name
            for model in entry.models:
                system = self._system(entry, model, inputs.datasets.get(name))
                inputs.systems[name, model.spec.name] = system
            for wanted in self._job.defenses:
                if defense := self._defense(entry, wanted, inputs.datasets.get(name)):
                    inputs.defenses[name, wanted.name] = defense
        # What a level means for a user's own noise is up to that noise.
        built_in = {k: noise for k, noise in self.noises.items() if not isinstance(noise, OwnNoise)}
        return replace(inputs, rate=Rates(self._pins, built_in, self._data.examples).of)

    def save(self) -> None:
        self._data.save()
        self._pins.save()

    def _noise(self, name: str, spec: NoiseSpec) -> dict[str, str | int] | None:
        try:
            noise = self._load_noise(name, spec)
        except InputError as error:
            raise InputError(f"noise {name!r}: {error}") from None
        if not noise:
            return self.earlier.noise(spec)
        self.noises[name] = noise
        return noise.identity

    def _load_noise(self, name: str, spec: NoiseSpec) -> Noise | None:
        """None where results are only read, and its files are absent."""
        if spec.python:
            plugin = spec.plugin(f"the noise {name}", self._folder, self._pins, self._store)
            return OwnNoise(plugin=plugin) if plugin else None
        paths = spec.files(self._folder)
        if self._purpose is Purpose.READ and paths and not any(path.exists() for path in paths):
            return None
        return spec.load(self._folder)

    def _metric(self, entry: DatasetEntry, spec: MetricSpec) -> str:
        try:
            plugin = spec.plugin(f"the metric {spec.name}", self._folder, self._pins, self._store)
        except InputError as error:
            raise InputError(f"Metric {spec.name!r}: {error}") from None
        if not plugin:
            return self.earlier.metric(entry, spec) or _NOT_FOUND
        self.metrics.setdefault(plugin.key, OwnMetric(plugin))
        return plugin.key

    def _defense(
        self, entry: DatasetEntry, spec: DefenseSpec, dataset: Dataset | None
    ) -> Defense | None:
        shards = shard_keys(entry, dataset) if dataset else {}
        keep = sorted({pattern for noise in self._job.noise for pattern in noise.keep or ()})
        language = entry.spec.language
        is_traffic = bool(dataset and dataset.unlabelled)
        request = DefenseRequest(
            self._folder, self._pins, shards, language, tuple(keep), is_traffic=is_traffic
        )
        is_gone = not all(locate(self._folder, name).exists() for name in spec.files)
        if is_gone and self._purpose is Purpose.READ:
            return self.earlier.defense(entry, spec)
        try:
            defense = spec.resolve(request)
        except InputError as error:
            raise InputError(f"Defence {spec.name!r}: {error}") from None
        if not defense or not (function := defense.changeable) or not self._pins.has_store:
            return defense
        if isinstance(function.about.revision, Unresolved):
            return self.earlier.defense(entry, spec) or defense
        return defense.as_edition(self.earlier.edition(function.answers_key(None)))

    def _system(self, entry: DatasetEntry, model: ModelEntry, dataset: Dataset | None) -> System:
        shards = shard_keys(entry, dataset) if dataset else {}
        labels = partial(self._data.labels, entry, dataset) if dataset else tuple
        task, pins = entry.task, self._pins
        request = Request(
            task,
            dataset,
            model.training,
            self._folder,
            pins,
            shards,
            labels,
            entry.spec.fallback,
        )
        try:
            system = resolve(model.spec, request)
        except InputError as error:
            where = f"Model {model.spec.name!r} on {entry.spec.name!r}"
            raise type(error)(f"{where}: {error}") from None
        if self._purpose is Purpose.READ and isinstance(system.about.revision, Unresolved):
            return self.earlier.system(entry, model) or system
        before = self.earlier.dataset(entry) if model.spec.finetune else None
        if dataset and before and before.train == dataset.train:
            system = with_earlier_recipe(system, self.earlier.system(entry, model))
        if isinstance(system, Changeable) and self._pins.has_store:
            return system.as_edition(self.earlier.edition(system.answers_key(entry.task)))
        return system
