"""The sections of a job. The descriptions here become docs/reference/job-file.md."""

from typing import Annotated, Any, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from raybench._errors import InputError
from raybench._job.datasets import DatasetSpec
from raybench._job.noises import Level
from raybench._job.protocols import PROTOCOLS
from raybench._schema import Name, Section, Several, one_of
from raybench._systems.base import ModelSpec
from raybench._systems.kinds import spec_for
from raybench._training.recipe import Precision

ProtocolName = Annotated[str, one_of(PROTOCOLS)]


class TrainingSpec(Section):
    epochs: Annotated[int, Field(gt=0, le=10_000)] | None = None
    """Passes over the training data."""
    learning_rate: PositiveFloat | None = None
    """The peak of the linear schedule."""
    batch_size: PositiveInt | None = None
    """Examples in one step of the optimiser, over all workers."""
    max_length: Annotated[int, Field(ge=8)] | None = None
    """The most tokens that the model reads at once."""
    precision: Annotated[Precision, one_of(get_args(Precision))] | None = None
    """`auto`, `fp32`, `bf16` or `fp16`."""
    max_summary_length: Annotated[int, Field(ge=4)] | None = None
    """The most tokens in a summary. For `summarization`."""
    beams: Annotated[int, Field(gt=0, le=64)] | None = None
    """The width of the beam search; 1 is greedy. For `summarization`."""


def _by_name(value: Any) -> Any:
    return {"name": value} if isinstance(value, str | int) else value


def _model_spec(entry: Any, info: ValidationInfo) -> Any:
    task = info.data["dataset"].task_name if "dataset" in info.data else None
    if isinstance(entry := _by_name(entry), dict):
        return spec_for(entry, task).model_validate(entry)
    return entry


class Benchmark(Section):
    dataset: Annotated[DatasetSpec, BeforeValidator(_by_name)]
    """A name from the catalogue, or a data set's description."""
    models: Several[Annotated[SerializeAsAny[ModelSpec], BeforeValidator(_model_spec)]]
    """Each is a path, or a model's description."""
    training: TrainingSpec = TrainingSpec()
    """Overrides the job's, which overrides the catalogue's."""


class Resources(Section):
    workers_per_trial: PositiveInt = 1
    """The processes that share one fit. The global batch size stays the same."""
    gpus_per_worker: Annotated[float, Field(ge=0)] | None = None
    """1 where any node or node type has a GPU, else 0. A fraction lets fits share a card, and a
    prompted model may span several."""

    @field_validator("gpus_per_worker")
    @classmethod
    def _whole_or_a_fraction(cls, gpus: float | None) -> float | None:
        if gpus and gpus > 1 and not gpus.is_integer():
            raise InputError(f"{gpus:g} is over 1, so it must be a whole number.")
        return gpus


class Check(Section):
    dataset: Name | None = None
    """The data set to check. Each key that is left out matches everything."""
    model: Name | None = None
    """The model to check."""
    noise: Name | None = None
    """The noise to check, as the results name it."""
    protocol: ProtocolName | None = None
    """The protocol to check."""
    defense: Name | None = None
    """The defence to check."""
    level: Level
    """The test level, which must be one of the job's."""
    max_drop: Annotated[float, Field(ge=0, le=1)] | None = None
    """The most that the primary metric may fall from level 0, as a fraction: 0.03 is 3 points."""
    min_score: Annotated[float, Field(ge=-1, le=1)] | None = None
    """The least that the primary metric may be, as a fraction."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.max_drop is None and self.min_score is None:
            raise InputError("a check needs a limit. Add `max_drop` or `min_score`.")
        return self
