"""The models that a job can ask for by name: those of the paper."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class NamedModel:
    hub: str
    model_type: str
    #: Of its weights, for the disk that `plan` foresees before the model is fetched.
    megabytes: int
    #: Another model for some tasks.
    by_task: Mapping[str, str] = field(default_factory=dict)


MODELS = {
    "bert": NamedModel(
        "google-bert/bert-base-uncased", "bert", 440, {"ner": "google-bert/bert-base-cased"}
    ),
    "roberta": NamedModel("FacebookAI/roberta-base", "roberta", 500),
    "albert": NamedModel("albert/albert-base-v2", "albert", 48),
    "xlnet": NamedModel("xlnet/xlnet-base-cased", "xlnet", 468),
    "t5-small": NamedModel("google-t5/t5-small", "t5", 244),
    "t5-base": NamedModel("google-t5/t5-base", "t5", 892),
    "bart-base": NamedModel("facebook/bart-base", "bart", 556),
    "distilbart": NamedModel("sshleifer/distilbart-cnn-12-6", "bart", 1224),
}


def repository(name: str, task: str) -> str:
    """The Hub id for a name of the catalogue. Any other name stays as it is."""
    return MODELS[name].by_task.get(task, MODELS[name].hub) if name in MODELS else name


def model_name(hub: str, task: str) -> str | None:
    """The catalogue's name for a Hub model, if it has one."""
    return next((name for name in MODELS if repository(name, task) == hub), None)
