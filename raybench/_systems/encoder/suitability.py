"""Whether a model can do a task, settled before anything trains."""

from raybench._errors import InputError
from raybench._systems.encoder.heads import HEADS
from raybench._systems.pretrained.advice import CALL_IT
from raybench._systems.pretrained.architectures import architecture
from raybench._systems.pretrained.facts import ModelFacts, head_classes
from raybench._tasks import Task
from raybench._training.recipe import Settings


class IsALanguageModel(InputError):
    """A language model with no head for the task, which can still be asked."""


class IsAnEmbeddingModel(InputError):
    """An embedding model, which can say how alike two texts are without a head."""


def check_architecture(task: Task, model_type: str, settings: Settings) -> None:
    able = [name for name, head in HEADS.items() if head.name in head_classes(model_type)]
    if task.name not in able:
        raise InputError(
            f"a {model_type} model cannot do {task.name}. "
            f"Choose another model; this one can do {', '.join(able)}."
        )
    if settings.precision == "fp16" and architecture(model_type).overflows_fp16:
        raise InputError(f"{model_type} overflows in fp16. Set `precision` to auto or bf16.")


def check_trained(task: Task, facts: ModelFacts) -> None:
    """For a model that is only tested."""
    if HEADS[task.name].name in facts.trained_heads:
        return
    if facts.is_language_model:
        raise IsALanguageModel(f"the model has no trained head for {task.name}.")
    if "modules.json" in facts.files and not facts.trained_heads:
        raise (IsAnEmbeddingModel if HEADS[task.name].name == "value" else InputError)(
            "it is an embedding model, which gives vectors and no answers. Test it on `retrieval` "
            f"or on `regression` pairs. To test a system that you built on its vectors, {CALL_IT}"
        )
    if trained_for := [name for name, head in HEADS.items() if head.name in facts.trained_heads]:
        advice = f"Its head is for {' or '.join(trained_for)}: check the task."
    else:
        advice = "Give a model that was fine-tuned for it, or fine-tune this one in a job."
    raise InputError(
        f"the model has no trained head for {task.name}, so its answers would be random. " + advice
    )
