"""Whether a model can do a task on some data, settled before anything trains."""

from raybench._data import Dataset
from raybench._errors import InputError
from raybench._job import Candidate, Resolved
from raybench._models.architectures import architecture
from raybench._models.facts import ModelFacts
from raybench._systems.head.by_task import HEADS


def output_labels(
    benchmark: Resolved, dataset: Dataset, model: Candidate, facts: ModelFacts
) -> tuple[str, ...]:
    """The data's name for each output of the model, or an InputError if it cannot do the task."""
    task = benchmark.task
    try:
        if facts.model_type:
            _check_architecture(benchmark, model, facts)
        if not dataset.test.rows or not facts.files:
            return ()
        if model.recipe and dataset.train:
            return HEADS[task.name].new_labels(dataset.train.labels)
        return HEADS[task.name].match_labels(facts.outputs, dataset.test.labels, model.labels)
    except InputError as error:
        raise InputError(f"Model {model.name!r} on {benchmark.spec.name!r}: {error}") from None


def _check_architecture(benchmark: Resolved, model: Candidate, facts: ModelFacts) -> None:
    task = benchmark.task
    if HEADS[task.name].name not in facts.heads:
        able = [name for name, other in HEADS.items() if other.name in facts.heads]
        raise InputError(
            f"a {facts.model_type} model cannot do {task.name}. "
            f"Choose another model; this one can do {', '.join(able)}."
        )
    if not model.recipe and facts.files and HEADS[task.name].name not in facts.trained_heads:
        raise InputError(
            f"the checkpoint has no trained head for {task.name}, so its answers would be "
            "random. Remove `finetune: false`, or give a model that was fine-tuned for the task."
        )
    if model.settings.precision == "fp16" and architecture(facts.model_type).overflows_fp16:
        raise InputError(f"{facts.model_type} overflows in fp16. Set `precision` to auto or bf16.")
