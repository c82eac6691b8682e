"""The models that a job can ask for by name: those of the paper."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class NamedModel:
    hub: str
    model_type: str
    #: For a forecast before it is fetched, in millions: all its weights, and `matrix_weights`.
    weights: tuple[int, int]
    #: Another checkpoint for some tasks.
    by_task: Mapping[str, str] = field(default_factory=dict)

    def repository(self, task: str) -> str:
        return self.by_task.get(task, self.hub)


MODELS = {
    "bert": NamedModel(
        "google-bert/bert-base-uncased",
        "bert",
        (110, 85),
        by_task={"ner": "google-bert/bert-base-cased"},
    ),
    "roberta": NamedModel("FacebookAI/roberta-base", "roberta", (125, 85)),
    "albert": NamedModel("albert/albert-base-v2", "albert", (12, 85)),
    "xlnet": NamedModel("xlnet/xlnet-base-cased", "xlnet", (117, 85)),
    "t5-small": NamedModel("google-t5/t5-small", "t5", (61, 19)),
    "t5-base": NamedModel("google-t5/t5-base", "t5", (223, 85)),
    "bart-base": NamedModel("facebook/bart-base", "bart", (139, 42)),
    "distilbart": NamedModel("sshleifer/distilbart-cnn-12-6", "bart", (306, 151)),
}


def repository(name: str, task: str) -> str:
    """The Hub id for a name of the catalogue. Any other name stays as it is."""
    return MODELS[name].repository(task) if name in MODELS else name


def model_name(repository: str, task: str) -> str | None:
    """The catalogue's name for a Hub model, if it has one."""
    return next((n for n, model in MODELS.items() if model.repository(task) == repository), None)
