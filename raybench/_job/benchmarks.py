"""A job's benchmarks, with the catalogue's entries and the defaults filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from raybench._data import Source
from raybench._errors import InputError
from raybench._job import catalogue
from raybench._job.datasets import DatasetSpec
from raybench._job.job import Job, folder_of
from raybench._job.sections import Benchmark, ModelSpec
from raybench._schema import locate
from raybench._tasks import TASKS, Task
from raybench._training.recipe import Recipe, Settings

T = TypeVar("T", Recipe, Settings)
#: A model that is only tested reads as much as it can, as it would in production.
AUDIT_LENGTH = 512


@dataclass(frozen=True)
class Candidate:
    """A model on one data set."""

    name: str
    #: A Hub id, or a path as the job wrote it, which `folder` locates.
    path: str
    folder: Path
    #: The catalogue's name for it.
    known_as: str | None
    labels: Mapping[str, str]
    settings: Settings
    #: None for a model that is only tested.
    recipe: Recipe | None
    beams: int | None


@dataclass(frozen=True)
class Resolved:
    """A data set with all the models that the job tests on it."""

    spec: DatasetSpec
    task: Task
    source: Source
    models: tuple[Candidate, ...]


def benchmarks_of(job: Job) -> list[Resolved]:
    found: dict[str, tuple[DatasetSpec, list[Candidate]]] = {}
    for benchmark in job.benchmarks:
        _, models = found.setdefault(benchmark.dataset.name, (benchmark.dataset, []))
        models += (_candidate(job, benchmark, model) for model in benchmark.models)
    return [
        Resolved(spec, TASKS[spec.task_name], _source(job, spec, models), tuple(models))
        for spec, models in found.values()
    ]


def _candidate(job: Job, benchmark: Benchmark, model: ModelSpec) -> Candidate:
    task, named = TASKS[benchmark.dataset.task_name], benchmark.dataset.named
    training: dict[str, Any] = {
        **({} if model.finetune else {"max_length": AUDIT_LENGTH}),
        **task.defaults,
        **(named.training if named else {}),
        **job.training.model_dump(exclude_none=True),
        **benchmark.training.model_dump(exclude_none=True),
    }
    # The job's settings may be meant for another of its tasks, and must not enter these keys.
    for key in {"max_summary_length", "beams"} - set(task.defaults):
        training[key] = None
    entry = catalogue.MODELS.get(model.path)
    path = entry.repository(task.name) if entry else model.path
    return Candidate(
        name=model.name,
        path=path,
        folder=locate(folder_of(job), path),
        known_as=catalogue.model_name(path, task.name),
        labels=model.labels,
        settings=_pick(Settings, training),
        recipe=_pick(Recipe, training) if model.finetune else None,
        beams=training["beams"],
    )


def _pick(kind: type[T], training: Mapping[str, Any]) -> T:
    return kind(**{f.name: training[f.name] for f in fields(kind) if f.name in training})


def _source(job: Job, spec: DatasetSpec, models: list[Candidate]) -> Source:
    trained = [model.name for model in models if model.recipe]
    if trained and not spec.has_train:
        raise InputError(
            f"{spec.name}: there is nothing to fine-tune {trained[0]!r} on. Give `train` (a single "
            "file given as `train` is split), or give the model `finetune: false`."
        )
    # The spell-checker learns its vocabulary from the training text.
    with_train = bool(trained) or (spec.has_train and "spellcheck" in job.defenses)
    return spec.source(folder_of(job), with_train=with_train)
