"""The sections of a job. The descriptions here become docs/reference/job-file.md."""

from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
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
from raybench._systems.training_spec import TrainingSpec
from raybench._tasks import LOSSES

ProtocolName = Annotated[str, one_of(PROTOCOLS)]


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

    @model_validator(mode="after")
    def _a_threshold_has_a_fallback(self) -> Self:
        has_threshold = any(model.threshold is not None for model in self.models)
        if has_threshold and not self.dataset.fallback:
            raise InputError(
                "`threshold` needs the label that unsure answers become. Give the data set's "
                "`fallback`."
            )
        return self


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
    metric: Name | None = None
    """The metric that the limits are on. By default, the task's primary one."""
    max_drop: Annotated[float, Field(ge=0)] | None = None
    """The most that the metric may worsen from level 0, as a fraction: 0.03 is 3 points."""
    min_score: float | None = None
    """The least that the metric may be, as a fraction."""
    baseline: Name | None = None
    """What it must not be worse than: another model of the job, or a `.json` file of approved
    answers."""
    max_gap: Annotated[float, Field(ge=0)] | None = None
    """The most that it may be worse than the baseline. By default, 0. Against a file, the gap is in
    accuracy. Without labels, every answer that differs counts."""

    @property
    def approved_file(self) -> str | None:
        return self.baseline if self.baseline and self.baseline.endswith(".json") else None

    @property
    def beyond_a_fraction(self) -> str | None:
        """A limit that only a user's own metric could reach."""
        keys = ("max_drop", "min_score", "max_gap")
        return next((key for key in keys if abs(getattr(self, key) or 0) > 1), None)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.max_drop is None and self.min_score is None and self.baseline is None:
            raise InputError("a check needs a limit. Add `max_drop`, `min_score` or `baseline`.")
        if self.max_gap is not None and self.baseline is None:
            raise InputError(
                "`max_gap` is the gap to another model, or to a file. Name it as `baseline`."
            )
        if self.baseline is not None and self.baseline == self.model:
            raise InputError("`baseline` is the model itself. Name another.")
        if self.approved_file and self.metric not in (None, "accuracy"):
            raise InputError("approved answers are compared in accuracy. Leave out `metric`.")
        if self.min_score is not None and self.metric in LOSSES:
            raise InputError(f"less {self.metric} is better, so use `max_drop` or `baseline`.")
        return self
