"""Expanding a job into its cells. Cells that need the same shard, fit or prediction share it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeVar

from raybench._data import Dataset
from raybench._errors import InputError, suggest
from raybench._job import (
    CLEAN,
    DEFENSES,
    NO_DEFENSE,
    PROTOCOLS,
    Comparison,
    Job,
    NoiseSpec,
    comparisons,
    named_noises,
)
from raybench._job.paper import paper_score
from raybench._keys import Unresolved, make_key
from raybench._models.catalogue import model_name
from raybench._plan.plan import Cell, Fit, Plan, Prediction, Shard, Spelling, Typos
from raybench._systems.base import ModelSpec, System

Part = TypeVar("Part", Shard, Fit, Prediction)


@dataclass(frozen=True)
class Inputs:
    """What a job's names stand for."""

    #: Those that have been read, by name.
    datasets: dict[str, Dataset]
    noises: dict[str, dict[str, str | int]]
    #: By the names of the data set and the model.
    systems: dict[tuple[str, str], System]


def plan_key(job: Job, inputs: Inputs) -> str:
    """The same for a job and its inputs on any machine, whatever its resources and checks."""
    data = {
        name: [split and split.digest for split in (dataset.train, dataset.test)]
        + ([dataset.corpus.digest] if dataset.corpus else [])
        for name, dataset in inputs.datasets.items()
    }
    models = {
        model.spec.reference(one.task): inputs.systems[one.spec.name, model.spec.name].revision
        for one in comparisons(job)
        for model in one.models
    }
    keys = job.model_dump(exclude={"resources", "checks"}, exclude_defaults=True)
    return make_key("plan", [keys, data, models, inputs.noises])


def make_plan(job: Job, inputs: Inputs) -> Plan:
    keys: dict[str, Any] = job.model_dump(exclude={"checks"}, exclude_none=True)
    # A data set's defaults for the Hub would clash with its files.
    keys |= job.model_dump(include={"benchmarks"}, exclude_unset=True)
    noises = {
        name: {**inputs.noises.get(name, {}), "fields": noise.fields}
        for name, noise in named_noises(job.noise).items()
    }
    plan = Plan(plan_key(job, inputs), job.name, keys, inputs.datasets, noises, [], {}, {}, {})
    _check_fields(job, inputs)
    for comparison in comparisons(job):
        for model in comparison.models:
            plan.cells.extend(_cells(plan, job, inputs, comparison, model.spec))
    return plan


def _cells(
    plan: Plan, job: Job, inputs: Inputs, comparison: Comparison, model: ModelSpec
) -> Iterator[Cell]:
    name, task = comparison.spec.name, comparison.task
    system = inputs.systems[name, model.name]
    known_as = model_name(model.reference(task), task.name)

    def shard(split: str, typos: Typos | None = None, spelling: Spelling | None = None) -> str:
        clean = _clean_shard(comparison, inputs, split)
        key = _add(plan.shards, clean)
        if typos and not any(typos.levels):
            typos = None
        if typos or spelling:
            edited = replace(clean, task_version=task.version, typos=typos, spelling=spelling)
            key = _add(plan.shards, edited)
        return key

    source = comparison.source
    vocabulary = "corpus" if source.corpus else "train" if source.with_train else None
    protocols = job.protocols if model.finetune else [CLEAN]
    choices = product(named_noises(job.noise).items(), protocols, job.defenses, job.seeds)
    for (noise_name, noise), protocol_name, defense, seed in choices:
        protocol = PROTOCOLS[protocol_name]
        identity = inputs.noises.get(noise_name) or Unresolved(noise_name)
        typos = Typos(identity, (), _fields(noise, comparison, inputs), seed, noise_name)
        spelling = None
        if version := DEFENSES[defense].spelling_version:
            spelling = Spelling(version, vocabulary and shard(vocabulary))
        as_in_paper = comparison.spec.named and protocol.tests_own_level and defense == NO_DEFENSE
        as_in_paper = as_in_paper and _is_the_papers(noise)
        for train_levels, level in protocol.pairings(sorted(noise.levels)):
            fit = Fit(task.name, task.version, system)
            if model.finetune:
                train = shard("train", replace(typos, levels=train_levels))
                fit = replace(fit, train=train, seed=seed)
            test = shard("test", replace(typos, levels=(level,)), spelling)
            yield Cell(
                dataset=name,
                model=model.name,
                noise=noise_name,
                protocol=protocol_name,
                defense=defense,
                train_level=None if protocol.mixes_levels else train_levels[0],
                test_level=level,
                seed=seed,
                task=task.name,
                fit=_add(plan.fits, fit),
                prediction=_add(plan.predictions, Prediction(test, system.answer_options)),
                paper=paper_score(name, known_as, level) if as_in_paper else None,
            )


def _clean_shard(comparison: Comparison, inputs: Inputs, split: str) -> Shard:
    name, task = comparison.spec.name, comparison.task.name
    if name not in inputs.datasets:
        train, test, length = comparison.spec.named.size if comparison.spec.named else (0, 0, 0)
        rows = train if split == "train" else test
        rows = min(rows, getattr(comparison.spec.limit, split) or rows)
        return Shard(split, task, Unresolved(name), characters=rows * length, rows=rows)
    read = getattr(inputs.datasets[name], split)
    roles = _roles(comparison, inputs)
    return Shard(split, task, read.digest, inputs=roles, characters=read.characters, rows=read.rows)


def _add(parts: dict[str, Part], part: Part) -> str:
    parts.setdefault(key := part.key, part)
    return key


def _is_the_papers(noise: NoiseSpec) -> bool:
    return noise == NoiseSpec(kind="keyboard", layout="qwerty", per="letters", levels=noise.levels)


def _roles(comparison: Comparison, inputs: Inputs) -> tuple[str, ...]:
    """The inputs that the data has, or all that it may have if it has not been read."""
    if dataset := inputs.datasets.get(comparison.spec.name):
        return dataset.inputs
    return tuple(role.name for role in comparison.task.columns.inputs)


def _names(comparison: Comparison, inputs: Inputs) -> dict[str, str]:
    """The role of each name that `fields` may use for an input."""
    columns, roles = comparison.spec.columns, _roles(comparison, inputs)
    by_column = {str(columns[role]): role for role in roles if role in columns}
    return by_column | {role: role for role in roles}


def _fields(noise: NoiseSpec, comparison: Comparison, inputs: Inputs) -> tuple[str, ...]:
    names, roles = _names(comparison, inputs), _roles(comparison, inputs)
    wanted = {names.get(field) for field in noise.fields or roles}
    if not (fields := tuple(role for role in roles if role in wanted)):
        raise InputError(
            f"noise.fields: {comparison.spec.name!r} has none of {noise.fields}, so it would get "
            f"no typos. Add one of its inputs: {', '.join(roles)}."
        )
    return fields


def _check_fields(job: Job, inputs: Inputs) -> None:
    known = {name: None for one in comparisons(job) for name in _names(one, inputs)}
    for field in (field for noise in job.noise for field in noise.fields or ()):
        if field not in known:
            raise InputError(
                f"noise.fields: no data set has the input {field!r}. {suggest(field, known)}"
            )
