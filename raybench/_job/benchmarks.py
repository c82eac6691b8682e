"""A job's benchmarks, gathered by data set, with the catalogue's entries filled in."""

from dataclasses import dataclass, field
from typing import Any

from raybench._data import Source
from raybench._errors import InputError
from raybench._job.datasets import DatasetSpec
from raybench._job.job import Job, folder_of, training_of
from raybench._job.protocols import CLEAN, PROTOCOLS
from raybench._job.sections import Benchmark
from raybench._systems.base import ModelSpec
from raybench._tasks import TASKS, Task


@dataclass(frozen=True)
class ModelEntry:
    """A model on one data set."""

    spec: ModelSpec
    #: The `training` keys that the catalogue, the job, the benchmark and the model set: those
    #: with one value, and those with several to choose from.
    training: dict[str, Any]
    choices: dict[str, list[Any]]
    #: Those of the job's protocols that it can follow. Any other becomes `clean`.
    protocols: tuple[str, ...] = field(compare=False)

    @property
    def is_hardened(self) -> bool:
        return any(PROTOCOLS[name].hardens for name in self.protocols)


@dataclass(frozen=True)
class DatasetEntry:
    """A data set with all the models that the job tests on it."""

    spec: DatasetSpec
    task: Task
    source: Source
    models: tuple[ModelEntry, ...]


def dataset_entries(job: Job) -> list[DatasetEntry]:
    found: dict[str, tuple[DatasetSpec, list[ModelEntry]]] = {}
    for benchmark in job.benchmarks:
        dataset = benchmark.dataset
        _, models = found.setdefault(dataset.name, (dataset, []))
        models += (_model_entry(job, benchmark, model) for model in benchmark.models)
    return [
        DatasetEntry(spec, TASKS[spec.task_name], _source(job, spec, models), tuple(models))
        for spec, models in found.values()
    ]


def _model_entry(job: Job, benchmark: Benchmark, model: ModelSpec) -> ModelEntry:
    given = training_of(job, benchmark, model)
    catalogued = dict(benchmark.dataset.named.training) if benchmark.dataset.named else {}
    if "lora" in given:
        # The catalogue's rates suit full fine-tuning.
        catalogued.pop("learning_rate", None)
    training = catalogued | given
    choices = {key: value for key, value in training.items() if isinstance(value, list)}
    fixed = {key: value for key, value in training.items() if key not in choices}
    return ModelEntry(model, fixed, choices, _protocols(job, benchmark.dataset, model))


def _protocols(job: Job, dataset: DatasetSpec, model: ModelSpec) -> tuple[str, ...]:
    if model.finetune:
        return tuple(job.protocols)
    hardens = model.has_a_query_encoder and dataset.corpus
    chosen = (name if hardens and PROTOCOLS[name].hardens else CLEAN for name in job.protocols)
    return tuple(dict.fromkeys(chosen))


def _source(job: Job, spec: DatasetSpec, models: list[ModelEntry]) -> Source:
    trained = [model.spec.name for model in models if model.spec.finetune]
    if trained and not spec.has_train:
        raise InputError(
            f"{spec.name}: there is nothing to fine-tune {trained[0]!r} on. Give `train` (a single "
            "file given as `train` is split), or give the model `finetune: false`."
        )
    readers = [model.spec.name for model in models if model.spec.reads_training_data]
    if readers and not spec.has_train:
        raise InputError(f"{spec.name}: {readers[0]!r} takes its `shots` from `train`. Give one.")
    learns_words = any(defense.learns_from_text for defense in job.defenses)
    # Where there is a corpus, the spell-checker learns its words from that.
    learns_words = learns_words and not spec.corpus
    hardens = any(model.is_hardened for model in models)
    with_train = bool(readers) or hardens or (spec.has_train and learns_words)
    tunes = any(model.choices and (model.spec.finetune or model.is_hardened) for model in models)
    return spec.source(folder_of(job), with_train=with_train, with_validation=tunes)
