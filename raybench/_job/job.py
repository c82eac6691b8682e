"""The job, and the rules that span its sections."""

import math
import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationError, model_validator

from raybench._defenses.spec import NO_DEFENSE, DefenseSpec
from raybench._errors import InputError
from raybench._job.datasets import DatasetSpec
from raybench._job.document import read_document
from raybench._job.noises import NoiseSpec, named_noises
from raybench._job.protocols import PROTOCOLS
from raybench._job.sections import Benchmark, Check, ProtocolName, Resources
from raybench._schema import Distinct, Name, Section, Several, explain
from raybench._systems.base import ModelSpec
from raybench._systems.training_spec import TrainingSpec
from raybench._tasks import TASKS

MAX_FITS = 10_000
MAX_CELLS = 100_000
MAX_CANDIDATES = 64


class Job(Section):
    """A study: which models to test on which data, under which noise.

    Read one with `Job.from_yaml`, or give a job file's keys as keyword arguments. Paths are
    relative to the job file, or to the working directory if there is no file.
    """

    name: Name = "raybench"
    """Free text, which names the MLflow experiment. By default, the file's name."""
    benchmarks: Several[Benchmark]
    """Each is a data set with the models to test on it."""
    noise: Several[NoiseSpec] = Field(default=[NoiseSpec()])
    """One noise, or a list of them."""
    protocols: Distinct[ProtocolName] = Field(default=["matched"])
    """What to train on: `matched`, `clean`, `mixed`, `matrix` or `hardened`."""
    defenses: Distinct[DefenseSpec] = Field(default=[DefenseSpec(name=NO_DEFENSE)])
    """What is done to the test text: `none`, `spellcheck`, or a function of your own."""
    seeds: Distinct[Annotated[int, Field(ge=0, lt=2**32)]] = Field(default=[0])
    """Each seed draws its own typos, new head and order of batches."""
    training: TrainingSpec = TrainingSpec()
    """Overrides the catalogue's recipe and the defaults."""
    resources: Resources = Resources()
    """What each trial gets. Changing it never makes a fit train again."""
    checks: list[Check] = Field(default=[])
    """The limits that `raybench check` holds the results to."""

    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _file: str | None = PrivateAttr(default=None)

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise InputError(explain(error)) from None

    @classmethod
    def from_yaml(cls, path: str | os.PathLike[str]) -> Self:
        """Read and validate a job file."""
        path = Path(path)
        try:
            keys = {str(key): value for key, value in read_document(path).items()}
            job = cls(**{"name": path.stem} | keys)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        job._folder, job._file = path.absolute().parent, str(path)
        return job

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        runs = len(self.seeds) * sum(len(benchmark.models) for benchmark in self.benchmarks)
        protocols = [PROTOCOLS[name] for name in self.protocols]
        cells, fits = 0, set()
        for index, noise in enumerate(self.noise):
            for protocol in protocols:
                trainings = protocol.fits(noise.levels)
                cells += len(trainings) * (1 if protocol.tests_own_level else len(noise.levels))
                # Clean text is the same under every noise.
                fits |= {(index, levels) if any(levels) else None for levels in trainings}
        for what, count, most in (
            ("fits", runs * len(fits), MAX_FITS),
            ("cells", runs * cells * len(self.defenses), MAX_CELLS),
        ):
            if count > most:
                raise InputError(
                    f"the job asks for up to {count:,} {what}, and the limit is {most:,}. "
                    "Use fewer levels, seeds or models, or split it into jobs that share a store."
                )
        return self

    @model_validator(mode="after")
    def _has_few_candidates(self) -> Self:
        for benchmark in self.benchmarks:
            for model in benchmark.models:
                values = training_of(self, benchmark, model).values()
                count = math.prod(len(value) for value in values if isinstance(value, list))
                if count > MAX_CANDIDATES:
                    raise InputError(
                        f"training: the lists give {model.name!r} {count:,} recipes to choose "
                        f"from, and the limit is {MAX_CANDIDATES}. Shorten them."
                    )
        return self

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        able = [name for name, task in TASKS.items() if task.can_be_searched]
        for dataset in (benchmark.dataset for benchmark in self.benchmarks):
            if any(noise.search for noise in self.noise) and dataset.task_name not in able:
                raise InputError(
                    f"`search: worst` works only for {', '.join(able)}, and the task of "
                    f"{dataset.name!r} is {dataset.task_name}. Test that in a job without it."
                )
        return self

    @model_validator(mode="after")
    def _names_tell_results_apart(self) -> Self:
        datasets: dict[str, DatasetSpec] = {}
        pairs = set()
        for index, benchmark in enumerate(self.benchmarks):
            dataset = benchmark.dataset
            if datasets.setdefault(dataset.name, dataset) != dataset:
                raise InputError(
                    f"benchmarks[{index}]: two different data sets are called {dataset.name!r}. "
                    "Give each its own `name`."
                )
            for model in benchmark.models:
                if (dataset.name, model.name) in pairs:
                    raise InputError(
                        f"benchmarks[{index}]: {dataset.name!r} has two models called "
                        f"{model.name!r}. Give each its own `name`."
                    )
                pairs.add((dataset.name, model.name))
        if len(named_noises(self.noise)) < len(self.noise):
            raise InputError(
                "noise: two entries have one name, or differ only in their levels. Make them one, "
                "or give each its own `name`."
            )
        return self

    @model_validator(mode="after")
    def _defenses_have_their_own_names(self) -> Self:
        names = [defense.name for defense in self.defenses]
        if len(set(names)) < len(names):
            raise InputError("defenses: two have the same name. Give each its own `name`.")
        return self


def training_of(job: Job, benchmark: Benchmark, model: ModelSpec) -> dict[str, Any]:
    """The `training` keys that are given for a model. Only a pretrained one has its own."""
    sections = job.training, benchmark.training, getattr(model, "training", TrainingSpec())
    return {key: value for section in sections for key, value in section if value is not None}


def folder_of(job: Job) -> Path:
    """The folder that the job's paths are relative to."""
    return job._folder


def file_of(job: Job) -> str | None:
    """The job's file as the user named it, if it has one."""
    return job._file
