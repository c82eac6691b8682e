"""The data sets that a job can ask for by name: those of the paper, and three for LLMs."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class NamedDataset:
    task: str
    hub: str
    config: str | None = None
    revision: str | None = None
    test_split: str = "test"
    #: For a forecast before anything is fetched: the training and test examples, and about how
    #: many characters each has.
    size: tuple[int, int, int] = field(kw_only=True)
    #: What a role's column is called on the Hub and in the publisher's own files.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    columns: Mapping[str, list[str]] = field(default_factory=dict)
    #: Naming any part of a recipe keeps the rest as usual, whatever the size of the data.
    training: Mapping[str, float] = field(default_factory=lambda: {"epochs": 3})


# GLUE hides its test labels, and SQuAD its test set, so those are tested on their dev sets.
DATASETS = {
    "imdb": NamedDataset(
        "classification",
        "stanfordnlp/imdb",
        "plain_text",
        size=(25_000, 25_000, 1_330),
        training={"batch_size": 16, "max_length": 512},
    ),
    "sst2": NamedDataset(
        "classification",
        "nyu-mll/glue",
        "sst2",
        size=(67_349, 872, 55),
        test_split="validation",
        aliases={"text": ("sentence",)},
    ),
    "stsb": NamedDataset(
        "regression",
        "nyu-mll/glue",
        "stsb",
        size=(5_749, 1_500, 115),
        test_split="validation",
        aliases={"text": ("sentence1",), "text_pair": ("sentence2",), "label": ("score",)},
    ),
    "squad2": NamedDataset(
        "qa",
        "rajpurkar/squad_v2",
        size=(130_319, 11_873, 900),
        test_split="validation",
        training={"epochs": 2, "learning_rate": 3e-5},
    ),
    "conll2003": NamedDataset(
        "ner",
        "eriktks/conll2003",
        size=(14_041, 3_453, 78),
        # The main branch holds only a loading script.
        revision="refs/convert/parquet",
        aliases={"tags": ("ner_tags",)},
        training={"learning_rate": 3e-5},
    ),
    "billsum": NamedDataset(
        "summarization",
        "FiscalNote/billsum",
        size=(18_949, 3_269, 10_000),
        training={"learning_rate": 5e-5, "max_length": 1024, "max_summary_length": 256, "beams": 4},
    ),
    "arc-easy": NamedDataset(
        "multiple_choice",
        "allenai/ai2_arc",
        "ARC-Easy",
        size=(2_251, 2_376, 115),
        aliases={"label": ("answerKey",)},
    ),
    "piqa": NamedDataset(
        "multiple_choice",
        # The publisher's own repository holds only a loading script.
        "baber/piqa",
        size=(16_113, 1_838, 37),
        test_split="validation",
        aliases={"question": ("goal",)},
        columns={"choices": ["sol1", "sol2"]},
    ),
    "gsm8k": NamedDataset(
        "generation",
        "openai/gsm8k",
        "main",
        size=(7_473, 1_319, 240),
        aliases={"text": ("question",)},
    ),
}
