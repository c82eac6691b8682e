"""A few examples of each task, and small models set up to learn them."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa
import torch

from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.model import Model
from raybench._systems.encoder.predict import predict
from raybench._systems.encoder.tokenising import load_codec, write_features
from raybench._tasks import TASKS, Task
from raybench._tasks.roles import ARROW_TYPES
from raybench._training.features import Features
from raybench._training.loop import Training
from raybench._training.recipe import Recipe, Settings
from tests.tiny_models import save_tiny_model

#: Seven rows, which no usual batch divides. Two are equally long, and the others are not.
TEXTS = [
    "Anna flew to Oslo",
    "rain",
    "the long grey winter in Lima never bothered Omar at all, or so he kept telling us",
    "Ivan left Rome early",
    "Cato left Bonn early",
    "we met Zoe",
    "nobody from Kyiv had heard of it before",
]
PEOPLE, PLACES = {"Anna", "Omar", "Ivan", "Cato", "Zoe"}, {"Oslo", "Lima", "Rome", "Bonn", "Kyiv"}
TAGS = dict.fromkeys(PEOPLE, "B-PER") | dict.fromkeys(PLACES, "B-LOC")


def _answers(text):
    places = [word for word in text.split() if word in PLACES]
    return {"text": places, "answer_start": [text.index(place) for place in places]}


COLUMNS = {
    "classification": {"text": TEXTS, "label": ["a", "b", "c", "a", "b", "c", "a"]},
    "multilabel": {
        "text": TEXTS,
        "label": [["a"], [], ["b", "c"], ["a"], ["b"], ["c"], ["a", "b"]],
    },
    "regression": {
        "text": TEXTS,
        "text_pair": ["sun"] * len(TEXTS),
        "label": [0.0, 1.0, 0.5, -1.0, 1.5, -0.5, 2.0],
    },
    "ner": {
        "tokens": [text.split() for text in TEXTS],
        "tags": [[TAGS.get(word, "O") for word in text.split()] for text in TEXTS],
    },
    "qa": {
        "question": ["Where?"] * len(TEXTS),
        "context": TEXTS,
        "answers": pa.array(map(_answers, TEXTS), ARROW_TYPES["answers"]),
    },
    "summarization": {
        "text": TEXTS,
        "summary": [["trip"], ["wet day"], ["cold"], ["gone"], ["away"], ["hello"], ["no news"]],
    },
}
ENCODER_TASKS = ["classification", "regression", "ner", "qa"]
#: The paper's architectures, each with a task.
SIX = [
    ("bert", "qa"),
    ("roberta", "classification"),
    ("albert", "regression"),
    ("xlnet", "ner"),
    ("t5", "summarization"),
    ("bart", "summarization"),
]
LABELS = {
    "classification": ("a", "b", "c"),
    "multilabel": ("a", "b", "c"),
    "regression": ("value",),
    "ner": ("O", "B-LOC", "I-LOC", "B-PER", "I-PER"),
}


@dataclass
class Fit:
    task: Task
    model: Model
    examples: pa.Table
    features: Features
    folder: Path

    def training(self, epochs=1, learning_rate=1e-3, batch_size=7, seed=0, hardened=False):
        noisy = [self.with_typos(epoch) for epoch in range(epochs) if hardened]
        recipe = Recipe(epochs, learning_rate, batch_size)
        return Training(self.model, self.features, recipe, seed, noisy)

    def with_typos(self, seed):
        examples, rows = self.examples, self.examples["row"].to_numpy()
        for field in (r.name for r in self.task.columns.inputs if r.name in examples.column_names):
            texts = self.task.texts(examples, field)
            # Imported here, since a bare GPU machine lacks its libraries.
            from raybench._noise import load_noise

            edited = load_noise("typing").apply(texts, 20, seed=seed, split="", field="", rows=rows)
            examples = self.task.rewrite(examples, field, edited)
        path = Path(mkdtemp(dir=self.folder)) / "features.arrow"
        return write_features(path, [examples], HEADS[self.task.name], self.model.codec)

    def train(self, **recipe):
        training = self.training(**recipe)
        list(training)
        return training.losses

    def predict(self):
        beams = 1 if HEADS[self.task.name].name == "seq2seq" else None
        inputs = self.task.inputs(self.examples)
        answers = predict(self.model, HEADS[self.task.name], inputs, self.features, beams)
        return self.task.with_gold(self.examples, answers)

    def rows(self):
        return [self.features[index] for index in range(len(self.features))]

    def logits(self):
        self.model.network.eval()
        with torch.no_grad():
            return self.model.logits(self.rows())

    def gradients(self):
        return gradients(self.model.network)


@dataclass
class Fits:
    """Makes fits, with their files in one folder."""

    folder: Path

    def base(self, architecture="bert", **options):
        return save_tiny_model(mkdtemp(dir=self.folder), architecture, **options)

    def load(self, base, name="classification", *, precision="fp32", seed=0, length=64, **options):
        task = TASKS[name]
        settings = Settings(max_length=length, max_summary_length=8, precision=precision)
        codec = load_codec(base, HEADS[task.name].name, LABELS.get(name, ()), settings)
        examples = pa.table({"row": range(len(TEXTS)), **COLUMNS[name]})
        path = Path(mkdtemp(dir=self.folder)) / "features.arrow"
        features = write_features(path, [examples], HEADS[task.name], codec)
        model = Model.load(base, HEADS[task.name].name, codec, settings, seed=seed, **options)
        return Fit(task, model, examples, features, self.folder)


def gradients(network):
    return {name: p.grad for name, p in network.named_parameters() if p.grad is not None}
