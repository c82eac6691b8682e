"""The `training` section of a job, a benchmark or a model."""

from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    Field,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from raybench._errors import InputError
from raybench._schema import Section, one_of
from raybench._training.recipe import Precision

T = TypeVar("T")


def _one_or_several(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """The order of a list, and its repeats, change nothing."""
    if not isinstance(given, list | tuple):
        return validate(given)
    if not given:
        raise InputError("the list is empty. Give at least one item.")
    values = sorted({*map(validate, given)})
    return values if len(values) > 1 else values[0]


#: One value, or a list of several for each fit to choose from.
Tunable = Annotated[T, WrapValidator(_one_or_several), PlainSerializer(lambda value: value)]


class TrainingSpec(Section):
    epochs: Tunable[Annotated[int, Field(gt=0, le=10_000)]] | None = None
    """Passes over the training data. A list starts [a search](../guides/tune.md)."""
    learning_rate: Tunable[PositiveFloat] | None = None
    """The peak of the linear schedule, or a list to choose from."""
    batch_size: Tunable[PositiveInt] | None = None
    """Examples in one step of the optimiser, over all workers, or a list to choose from."""
    lora: Annotated[int, Field(gt=0, le=1024)] | None = None
    """A rank, such as 16. Only a LoRA adapter and the head are then trained and stored."""
    max_length: Annotated[int, Field(ge=8)] | None = None
    """The most tokens that the model reads at once."""
    precision: Annotated[Precision, one_of(get_args(Precision))] | None = None
    """`auto`, `fp32`, `bf16` or `fp16`."""
    max_summary_length: Annotated[int, Field(ge=4)] | None = None
    """The most tokens in a summary. For `summarization`."""
    beams: Annotated[int, Field(gt=0, le=64)] | None = None
    """The width of the beam search; 1 is greedy. For `summarization`."""
