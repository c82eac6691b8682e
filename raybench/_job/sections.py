"""The sections of a job. The descriptions here become the reference in docs/job-file.md."""

from typing import Annotated, Any, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from raybench._errors import InputError
from raybench._job.datasets import DatasetSpec
from raybench._job.noises import Level
from raybench._schema import Name, Section, Several, one_of
from raybench._training.recipe import Precision

Protocol = Annotated[str, one_of(("matched", "clean", "mixed", "matrix"))]
Defense = Annotated[str, one_of(("none", "spellcheck"))]


class Training(Section):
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


class ModelSpec(Section):
    path: Name
    """A name from the catalogue, a Hub id, or a folder relative to the job file."""
    name: Name
    """What to call it in the results. By default, its path."""
    finetune: bool = True
    """With `false`, the model is only tested, as it is."""
    labels: dict[str, str] = Field(default={})
    """The data's label for each of the model's own labels or ids, where their names differ."""

    @model_validator(mode="before")
    @classmethod
    def _name_or_path(cls, given: Any) -> Any:
        if isinstance(given, dict) and (either := given.get("path") or given.get("name")):
            return {"name": either, "path": either} | given
        return given

    @model_validator(mode="after")
    def _labels_need_a_trained_head(self) -> Self:
        if self.labels and self.finetune:
            raise InputError("`labels` needs `finetune: false`, as fine-tuning makes a new head.")
        return self


def _by_name(value: Any) -> Any:
    return {"name": value} if isinstance(value, str | int) else value


class Benchmark(Section):
    dataset: Annotated[DatasetSpec, BeforeValidator(_by_name)]
    """A name from the catalogue, or a data set's description."""
    models: Several[Annotated[ModelSpec, BeforeValidator(_by_name)]]
    """Each is a path, or a model's description."""
    training: Training = Training()
    """Overrides the job's, which overrides the catalogue's."""


class Resources(Section):
    workers_per_trial: PositiveInt = 1
    """The processes that share one fit. The global batch size stays the same."""
    gpus_per_worker: Annotated[float, Field(ge=0, le=1)] | None = None
    """1 where any node or node type has a GPU, else 0. A fraction lets fits share a card."""


class Check(Section):
    dataset: Name | None = None
    """The data set to check. Each key that is left out matches everything."""
    model: Name | None = None
    """The model to check."""
    noise: Name | None = None
    """The noise to check, as the results name it."""
    protocol: Protocol | None = None
    """The protocol to check."""
    defense: Defense | None = None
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
