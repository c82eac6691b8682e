"""Expanding a job into its cells. Cells that need the same shard, fit or prediction share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeVar

from raybench._data import Dataset
from raybench._errors import InputError, suggest
from raybench._job import Candidate, Job, NoiseSpec, Resolved, benchmarks_of, named_noises
from raybench._job.paper import paper_score
from raybench._models.facts import ModelFacts
from raybench._plan.keys import make_key
from raybench._plan.plan import Cell, Checkpoint, Fit, Plan, Prediction, Shard, Spelling, Typos
from raybench._plan.suitability import output_labels
from raybench._spelling import SPELLCHECK_VERSION
from raybench._training.recipe import LOOP_VERSION

Part = TypeVar("Part", Shard, Fit, Prediction)


@dataclass(frozen=True)
class Inputs:
    """What the job's names stand for. One that has not been read yet has no rows or no files."""

    #: By name.
    datasets: dict[str, Dataset]
    noises: dict[str, dict[str, str | int]]
    #: By path.
    models: dict[str, ModelFacts]
    local_models: frozenset[str]


def plan_key(job: Job, inputs: Inputs) -> str:
    """The same for a job and its inputs on any machine, whatever its resources and checks."""
    data = {
        name: [split and split.digest for split in (dataset.train, dataset.test)]
        for name, dataset in inputs.datasets.items()
    }
    models = {path: facts.revision for path, facts in inputs.models.items()}
    keys = job.model_dump(exclude={"resources", "checks"}, exclude_defaults=True)
    return make_key("plan", [keys, data, models, inputs.noises])


def make_plan(job: Job, inputs: Inputs) -> Plan:
    keys: dict[str, Any] = job.model_dump(exclude={"checks"}, exclude_none=True)
    # A data set's defaults for the Hub would clash with its files.
    keys |= job.model_dump(include={"benchmarks"}, exclude_unset=True)
    noises = {
        name: {**inputs.noises[name], "fields": noise.fields}
        for name, noise in named_noises(job.noise).items()
    }
    plan = Plan(plan_key(job, inputs), job.name, keys, inputs.datasets, noises, [], {}, {}, {})
    benchmarks = benchmarks_of(job)
    _check_fields(job, benchmarks, inputs)
    for benchmark in benchmarks:
        for model in benchmark.models:
            plan.cells.extend(_cells(plan, job, inputs, benchmark, model))
    return plan


def _cells(
    plan: Plan, job: Job, inputs: Inputs, benchmark: Resolved, model: Candidate
) -> Iterator[Cell]:
    name, task = benchmark.spec.name, benchmark.task
    dataset, facts = inputs.datasets[name], inputs.models[model.path]
    local = model.path in inputs.local_models
    path = str(model.folder) if local else model.path
    start = Checkpoint(facts.revision, path, local, facts.files, facts.size)
    labels = output_labels(benchmark, dataset, model, facts)
    untrained = Fit(task.name, task.version, LOOP_VERSION, start, model.settings, labels)

    def shard(split: str, typos: Typos | None = None, spelling: Spelling | None = None) -> str:
        read = getattr(dataset, split)
        clean = Shard(
            split, task.name, read.digest, inputs=dataset.inputs, characters=read.characters
        )
        key = _add(plan.shards, clean)
        if typos and not any(typos.levels):
            typos = None
        if typos or spelling:
            edited = replace(clean, task_version=task.version, typos=typos, spelling=spelling)
            key = _add(plan.shards, edited)
        return key

    protocols = job.protocols if model.recipe else ["clean"]
    choices = product(named_noises(job.noise).items(), protocols, job.defenses, job.seeds)
    for (noise_name, noise), protocol, defense, seed in choices:
        fields = _fields(noise, benchmark, dataset)
        typos = Typos(inputs.noises[noise_name], (), fields, seed, noise_name)
        spelling = None
        if defense == "spellcheck":
            spelling = Spelling(SPELLCHECK_VERSION, shard("train") if dataset.train else None)
        as_in_paper = benchmark.spec.named and model.recipe and _is_the_papers(noise)
        for train_levels, level in _pairings(protocol, sorted(noise.levels)):
            fit = untrained
            if model.recipe:
                train = shard("train", replace(typos, levels=train_levels))
                fit = replace(fit, train=train, recipe=model.recipe, seed=seed)
            test = shard("test", replace(typos, levels=(level,)), spelling)
            comparable = as_in_paper and (protocol, defense) == ("matched", "none")
            yield Cell(
                dataset=name,
                model=model.name,
                noise=noise_name,
                protocol=protocol,
                defense=defense,
                train_level=None if protocol == "mixed" else train_levels[0],
                test_level=level,
                seed=seed,
                task=task.name,
                fit=_add(plan.fits, fit),
                prediction=_add(plan.predictions, Prediction(test, model.beams)),
                paper=paper_score(name, model.known_as, level) if comparable else None,
            )


def _add(parts: dict[str, Part], part: Part) -> str:
    parts.setdefault(key := part.key, part)
    return key


def _pairings(protocol: str, levels: Sequence[float]) -> list[tuple[tuple[float, ...], float]]:
    """The levels to train on and the level to test at, for each cell of a protocol."""
    if protocol == "matched":
        return [((level,), level) for level in levels]
    trainings: dict[str, list[tuple[float, ...]]] = {
        "clean": [(0,)],
        "mixed": [tuple(levels)],
        "matrix": [(level,) for level in levels],
    }
    return list(product(trainings[protocol], levels))


def _is_the_papers(noise: NoiseSpec) -> bool:
    return noise == NoiseSpec(kind="keyboard", layout="qwerty", per="letters", levels=noise.levels)


def _names(benchmark: Resolved, dataset: Dataset) -> dict[str, str]:
    """The role of each name that `fields` may use for an input."""
    columns = benchmark.spec.columns
    by_column = {str(columns[role]): role for role in dataset.inputs if role in columns}
    return by_column | {role: role for role in dataset.inputs}


def _fields(noise: NoiseSpec, benchmark: Resolved, dataset: Dataset) -> tuple[str, ...]:
    names = _names(benchmark, dataset)
    wanted = {names.get(field) for field in noise.fields or dataset.inputs}
    if not (fields := tuple(role for role in dataset.inputs if role in wanted)):
        raise InputError(
            f"noise.fields: {benchmark.spec.name!r} has none of {noise.fields}, so it would get "
            f"no typos. Add one of its inputs: {', '.join(dataset.inputs)}."
        )
    return fields


def _check_fields(job: Job, benchmarks: list[Resolved], inputs: Inputs) -> None:
    known = {name: None for b in benchmarks for name in _names(b, inputs.datasets[b.spec.name])}
    for field in (field for noise in job.noise for field in noise.fields or ()):
        if field not in known:
            raise InputError(
                f"noise.fields: no data set has the input {field!r}. {suggest(field, known)}"
            )
