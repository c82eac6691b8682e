"""The `training` section of a job, a benchmark or a model."""

from typing import Annotated, get_args

from pydantic import Field, PositiveFloat, PositiveInt

from raybench._schema import Section, one_of
from raybench._training.recipe import Precision


class TrainingSpec(Section):
    epochs: Annotated[int, Field(gt=0, le=10_000)] | None = None
    """Passes over the training data."""
    learning_rate: PositiveFloat | None = None
    """The peak of the linear schedule."""
    batch_size: PositiveInt | None = None
    """Examples in one step of the optimiser, over all workers."""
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
