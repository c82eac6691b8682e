"""Expanding a job into its cells. Cells that need the same shard, fit or prediction share it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeVar

from raybench._attack import SEARCH_VERSION
from raybench._data import Dataset
from raybench._data.ingestion.holdout import held_out
from raybench._defenses.base import Defense
from raybench._defenses.spec import NO_DEFENSE
from raybench._errors import InputError, suggest
from raybench._job import (
    CLEAN,
    PROTOCOLS,
    REAL,
    DatasetEntry,
    Job,
    ModelEntry,
    NoiseSpec,
    dataset_entries,
    hardening_levels,
    named_noises,
    paper_score,
)
from raybench._keys import Unresolved, make_key
from raybench._plan.plan import Cell, Fit, Hardening, Plan, Prediction, Search, Shard, Typos
from raybench._plan.tuning import TUNING_VERSION, Tuning
from raybench._schema import is_uri
from raybench._secrets import redact
from raybench._systems.abilities import Trainable, with_recipe
from raybench._systems.base import Changeable, System, answer_options
from raybench._systems.pretrained.catalogue import model_name
from raybench._tasks import Scoring
from raybench._training.recipe import Recipe

Part = TypeVar("Part", Shard, Fit, Prediction)
#: Stands for the level of typed examples that have not been read, and so have no result.
_UNREAD_LEVEL = 1


@dataclass(frozen=True)
class Inputs:
    """What a job's names stand for."""

    #: Those that have been read, by name.
    datasets: dict[str, Dataset]
    noises: dict[str, dict[str, str | int]]
    #: By the names of the data set and the model.
    systems: dict[tuple[str, str], System]
    #: By the names of the data set and the defence. `none` has no entry.
    defenses: dict[tuple[str, str], Defense] = field(default_factory=dict)
    #: By the name of the data set: the key of each of its own metrics, by that metric's name.
    metrics: dict[str, dict[str, str]] = field(default_factory=dict)
    #: As in a `Plan`.
    noise_levels: dict[str, float] = field(default_factory=dict)
    #: Gives a test shard the `rate` of its typos.
    rate: Callable[[Shard], float | None] = lambda shard: None


def plan_key(job: Job, inputs: Inputs) -> str:
    """The same for a job and its inputs on any machine, whatever its resources and checks."""
    data = {
        name: ([] if dataset.train else [None])
        + [split.digest for split in dataset.splits.values()]
        for name, dataset in inputs.datasets.items()
    }
    models = {}
    for entry in dataset_entries(job):
        for model in entry.models:
            system = inputs.systems[entry.spec.name, model.spec.name]
            models[model.spec.reference(entry.task)] = system.about.revision
    keys = job.model_dump(exclude={"resources", "checks"}, exclude_defaults=True, context="key")
    later = {
        " ".join(names): system.edition
        for names, system in inputs.systems.items()
        if isinstance(system, Changeable) and system.edition
    }
    functions = {
        f"the defence {name}": [defense.changeable.about.revision, defense.changeable.edition]
        for (_, name), defense in inputs.defenses.items()
        if defense.changeable
    }
    metrics = {f"the metrics of {name}": own for name, own in inputs.metrics.items()}
    return make_key("plan", [keys, data, models | later | functions | metrics, inputs.noises])


def make_plan(job: Job, inputs: Inputs) -> Plan:
    keys: dict[str, Any] = job.model_dump(exclude={"checks"}, exclude_none=True)
    # Leave out the default `splits`: a job that has them beside local files would be refused.
    keys |= job.model_dump(include={"benchmarks"}, exclude_unset=True)
    noises = {
        name: {**inputs.noises.get(name, {}), "fields": noise.fields}
        for name, noise in named_noises(job.noise).items()
    }
    plan = Plan(
        plan_key(job, inputs),
        job.name,
        _without_credentials(keys),
        inputs.datasets,
        noises,
        [],
        {},
        {},
        {},
    )
    plan = replace(plan, noise_levels=inputs.noise_levels)
    _check_fields(job, inputs)
    for entry in dataset_entries(job):
        for model in entry.models:
            expansion = _Expansion(plan, job, inputs, entry, model)
            plan.cells.extend([*expansion.synthetic_cells(), *expansion.real_cells()])
    return plan


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_credentials(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_credentials, value))
    return redact(value) if isinstance(value, str) and is_uri(value) else value


class _Expansion:
    """One model on one data set. Each cell adds what it needs to the plan."""

    def __init__(
        self, plan: Plan, job: Job, inputs: Inputs, entry: DatasetEntry, model: ModelEntry
    ) -> None:
        self._plan, self._job, self._inputs = plan, job, inputs
        self._entry, self._model, self._task = entry, model.spec, entry.task
        self._name, self._protocols = entry.spec.name, model.protocols
        self._choices = model.choices
        self._system = inputs.systems[self._name, model.spec.name]
        self._defenses = [defense.name for defense in job.defenses]
        dataset = inputs.datasets.get(self._name)
        unlabelled = dataset.unlabelled if dataset else entry.spec.unlabelled
        scoring = Scoring(unlabelled, entry.spec.fallback, model.spec.threshold)
        self._scoring = None if scoring == Scoring() else scoring

    def synthetic_cells(self) -> Iterator[Cell]:
        job, spec = self._job, self._entry.spec
        known_as = model_name(self._model.reference(self._task), self._task.name)
        choices = product(
            named_noises(job.noise).items(), self._protocols, self._defenses, job.seeds
        )
        for (name, noise), protocol, defense, seed in choices:
            typos = self._typos(name, noise, seed)
            as_in_paper = spec.named and PROTOCOLS[protocol].tests_own_level
            as_in_paper = (
                as_in_paper
                and defense == NO_DEFENSE
                and not self._scoring
                and _is_the_papers(noise)
            )
            for trained, level in PROTOCOLS[protocol].pairings(sorted(noise.levels)):
                train, test = replace(typos, levels=trained), replace(typos, levels=(level,))
                budget = noise.query_budget
                confirms = isinstance(self._system, Changeable) or None
                search = Search(SEARCH_VERSION, budget, confirms) if budget and level else None
                cell = self._cell(name, protocol, defense, level, train, search, typos=test)
                paper = paper_score(self._name, known_as, level) if as_in_paper else None
                yield replace(cell, paper=paper)

    def real_cells(self) -> Iterator[Cell]:
        """A curve of two points, clean and as typed, for each protocol that has a single fit."""
        if not self._entry.spec.typed:
            return
        job, dataset = self._job, self._inputs.datasets.get(self._name)
        typed = dataset.typed.digest if dataset and dataset.typed else Unresolved(self._name)
        level = dataset.typing.level if dataset and dataset.typing else _UNREAD_LEVEL
        name, noise = next(iter(named_noises(job.noise).items()))
        protocols = (
            protocol if PROTOCOLS[protocol].has_one_fit else CLEAN for protocol in self._protocols
        )
        for protocol, defense, seed in product(dict.fromkeys(protocols), self._defenses, job.seeds):
            [trained] = PROTOCOLS[protocol].fits(sorted(noise.levels))
            train = replace(self._typos(name, noise, seed), levels=trained)
            yield self._cell(REAL, protocol, defense, 0, train)
            yield self._cell(REAL, protocol, defense, level, train, typed=typed)

    def _typos(self, name: str, noise: NoiseSpec, seed: int) -> Typos:
        identity = self._inputs.noises.get(name) or Unresolved(name)
        return Typos(identity, (), _fields(noise, self._entry, self._inputs), seed, name)

    def _cell(
        self,
        noise: str,
        protocol: str,
        defense: str,
        level: float,
        train: Typos,
        search: Search | None = None,
        **edits: Any,
    ) -> Cell:
        """`edits` are the fields of the test shard that give it its typos."""
        system, task = self._system, self._task
        defended, fit = self._defense(defense), self._fit(protocol, train)
        test = self._shard("test", defense=defended, **edits)
        prediction = Prediction(test, answer_options(system, task), search, self._scoring)
        return Cell(
            dataset=self._name,
            model=self._model.name,
            noise=noise,
            protocol=protocol,
            defense=defense,
            train_level=None if PROTOCOLS[protocol].mixes_levels else train.levels[0],
            test_level=level,
            seed=train.seed,
            task=task.name,
            fit=_add(self._plan.fits, fit),
            prediction=_add(self._plan.predictions, prediction),
            scoring=self._scoring,
            metrics=tuple(self._inputs.metrics.get(self._name, {}).items()),
        )

    def _fit(self, protocol: str, typos: Typos) -> Fit:
        system, hardens = self._system, PROTOCOLS[protocol].hardens
        fit = Fit(self._task.name, self._task.version, system)
        if not (hardens or self._model.finetune):
            return fit
        assert isinstance(system, Trainable)
        if hardens and isinstance(typos.noise, dict):
            typos = replace(typos, levels=hardening_levels(int(typos.noise.get("level", 0))))
        recipes = _recipes(system.training_recipe(), self._choices)
        if len(recipes) > 1:
            validation, has_file = (
                self._shard("validation", typos),
                self._entry.spec.validation,
            )
            tuning = Tuning(TUNING_VERSION, recipes, validation, is_held_out=not has_file)
            fit = replace(fit, system=with_recipe(system, recipes[0]), tuning=tuning)
        if not hardens:
            return replace(fit, train=self._shard("train", typos), seed=typos.seed)
        epochs = range(max(recipe.epochs for recipe in recipes))
        noisy = tuple(self._shard("train", replace(typos, epoch=epoch)) for epoch in epochs)
        hardening = Hardening(system.hardening_version, recipes[0], noisy)
        return replace(fit, train=self._shard("train"), seed=typos.seed, hardening=hardening)

    def _defense(self, name: str) -> Defense | None:
        """The shards that it learns from become part of the plan."""
        defense = self._inputs.defenses.get((self._name, name))
        if defense and (dataset := self._inputs.datasets.get(self._name)):
            for split in dataset.splits:
                if _clean_shard(self._entry, self._inputs, split).key in defense.sources:
                    self._shard(split)
        return defense

    def _shard(self, split: str, typos: Typos | None = None, **edits: Any) -> str:
        clean = _clean_shard(self._entry, self._inputs, split)
        key = _add(self._plan.shards, clean)
        edited = replace(clean, typos=typos if typos and any(typos.levels) else None, **edits)
        if edited == clean:
            return key
        edited = replace(edited, task_version=self._task.version)
        if split == "test" and edited.typos:
            edited = replace(edited, typos=replace(edited.typos, rate=self._inputs.rate(edited)))
        return _add(self._plan.shards, edited)


def _recipes(default: Recipe, choices: dict[str, list[Any]]) -> tuple[Recipe, ...]:
    """One for each combination of the choices."""
    combinations = (zip(choices, values, strict=True) for values in product(*choices.values()))
    return tuple(replace(default, **dict(settings)) for settings in combinations)


def _clean_shard(entry: DatasetEntry, inputs: Inputs, split: str) -> Shard:
    name, task = entry.spec.name, entry.task.name
    if name not in inputs.datasets:
        train, test, length = entry.spec.named.size if entry.spec.named else (0, 0, 0)
        limit = entry.spec.limit
        train, test = min(train, limit.train or train), min(test, limit.test or test)
        rows = {"train": train, "test": test, "validation": held_out(train)}[split]
        return Shard(split, task, Unresolved(name), characters=rows * length, rows=rows)
    read = getattr(inputs.datasets[name], split)
    roles = _roles(entry, inputs)
    return Shard(split, task, read.digest, inputs=roles, characters=read.characters, rows=read.rows)


def _add(parts: dict[str, Part], part: Part) -> str:
    parts.setdefault(key := part.key, part)
    return key


def _is_the_papers(noise: NoiseSpec) -> bool:
    return noise == NoiseSpec(kind="keyboard", layout="qwerty", per="letters", levels=noise.levels)


def _roles(entry: DatasetEntry, inputs: Inputs) -> tuple[str, ...]:
    """The inputs that the data has, or all that it may have if it has not been read."""
    if dataset := inputs.datasets.get(entry.spec.name):
        return dataset.inputs
    return tuple(role.name for role in entry.task.columns.inputs)


def _names(entry: DatasetEntry, inputs: Inputs) -> dict[str, str]:
    """The role of each name that `fields` may use for an input."""
    columns, roles = entry.spec.columns, _roles(entry, inputs)
    by_column = {str(columns[role]): role for role in roles if role in columns}
    return by_column | {role: role for role in roles}


def _fields(noise: NoiseSpec, entry: DatasetEntry, inputs: Inputs) -> tuple[str, ...]:
    names, roles = _names(entry, inputs), _roles(entry, inputs)
    wanted = {names.get(name) for name in noise.fields or roles}
    if not (fields := tuple(role for role in roles if role in wanted)):
        raise InputError(
            f"noise.fields: {entry.spec.name!r} has none of {noise.fields}, so it would get "
            f"no typos. Add one of its inputs: {', '.join(roles)}."
        )
    return fields


def _check_fields(job: Job, inputs: Inputs) -> None:
    known = {name: None for entry in dataset_entries(job) for name in _names(entry, inputs)}
    for name in (name for noise in job.noise for name in noise.fields or ()):
        if name not in known:
            raise InputError(
                f"noise.fields: no data set has the input {name!r}. {suggest(name, known)}"
            )
