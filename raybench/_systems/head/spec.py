"""A transformer's entry in a job, and the system that it resolves to."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from raybench._errors import InputError
from raybench._keys import NOT_HASHED
from raybench._models import catalogue
from raybench._schema import Name, locate
from raybench._store.pins import Pins
from raybench._systems.base import (
    Loaded,
    ModelSpec,
    Needs,
    Parts,
    Request,
    Trainable,
    Trainer,
    TrainingData,
    Usage,
)
from raybench._systems.checkpoints import (
    Checkpoint,
    FromCheckpoint,
    checkpoint_facts,
    with_name_and_path,
)
from raybench._systems.head.by_task import HEADS
from raybench._systems.head.outputs import Reuse, reuse
from raybench._systems.head.suitability import check_architecture, check_trained
from raybench._systems.head.work import estimate_work
from raybench._systems.work import TextSize, Work
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import LOOP_VERSION, Recipe, Settings, pick

#: A model that is only tested reads as much as it can, as it would in production.
AUDIT_LENGTH = 512


class HeadSpec(ModelSpec):
    path: Name
    """A name from the catalogue, a Hub id, or a folder relative to the job file."""
    name: Name
    """What to call it in the results. By default, its path."""
    revision: Name | None = None
    """On the Hub: a branch, a tag or a commit. By default, `main` as the store first met it."""
    finetune: bool = True
    """With `false`, the model is only tested, as it is."""

    def reference(self, task: Task) -> str:
        return catalogue.repository(self.path, task.name)

    def resolve(self, request: Request, pins: Pins) -> "HeadSystem":
        task, dataset = request.task, request.dataset
        head, training = HEADS[task.name], self._training(request)
        settings = pick(Settings, training)
        path = self.reference(task)
        folder, known_as = locate(request.folder, path), catalogue.model_name(path, task.name)
        facts = checkpoint_facts(path, self.revision, folder, pins, trusted=known_as is not None)
        if facts and not self.finetune:
            check_trained(task, facts)
        if facts:
            check_architecture(task, facts.model_type, settings)
        elif known_as:
            check_architecture(task, catalogue.MODELS[known_as].model_type, settings)

        labels: tuple[str, ...] = ()
        names: tuple[str, ...] = ()
        old_head = Reuse()
        train = dataset.train if dataset and self.finetune else None
        if facts and train:
            labels = head.new_labels(train.labels)
            old_head = reuse(head, facts, labels)
            names = old_head.names
        elif facts and dataset:
            labels = head.match_labels(facts.outputs, dataset.test.labels, self.labels)
            names = facts.outputs
        return HeadSystem(
            loop_version=LOOP_VERSION,
            model=Checkpoint.of(path, folder, facts, known_as),
            settings=settings,
            labels=labels,
            recipe=pick(Recipe, training) if self.finetune else None,
            kept_outputs=old_head.kept,
            trains_on_invisible_words=True if train and train.invisible_words else None,
            tests_on_invisible_words=bool(dataset and dataset.test.invisible_words),
            output_names=names,
            head_note=old_head.note,
            beams=training["beams"],
        )

    def _training(self, request: Request) -> dict[str, Any]:
        defaults = request.task.defaults
        length = {} if self.finetune else {"max_length": AUDIT_LENGTH}
        # The job's settings may be meant for another of its tasks, and must not enter these keys.
        unused = dict.fromkeys({"max_summary_length", "beams"} - set(defaults))
        return {**length, **defaults, **request.training, **unused}

    @model_validator(mode="before")
    @classmethod
    def _name_or_path(cls, given: Any) -> Any:
        return with_name_and_path(given)

    @model_validator(mode="after")
    def _labels_need_a_trained_head(self) -> Self:
        if self.labels and self.finetune:
            raise InputError("`labels` needs `finetune: false`, as fine-tuning names the outputs.")
        return self


@dataclass(frozen=True)
class HeadSystem(FromCheckpoint, Trainable):
    kind = "head"
    spec = HeadSpec
    needs = Needs.DEVICE

    loop_version: int
    model: Checkpoint
    settings: Settings
    #: The data's name for each output of the model.
    labels: tuple[str, ...]
    #: None for a model that is only tested.
    recipe: Recipe | None = None
    #: `Reuse.kept`.
    kept_outputs: tuple[int, ...] | None = None
    #: The first release showed the model an unknown token in place of an invisible word. These
    #: give new keys to just the fits and the predictions whose data has such words.
    trains_on_invisible_words: bool | None = None
    tests_on_invisible_words: bool = field(default=False, metadata=NOT_HASHED)
    #: The checkpoint's own name for each output, where it is trained.
    output_names: tuple[str, ...] = field(default=(), metadata=NOT_HASHED)
    head_note: str | None = field(default=None, metadata=NOT_HASHED)
    beams: int | None = field(default=None, metadata=NOT_HASHED)

    @property
    def parameters(self) -> dict[str, Any]:
        return (asdict(self.recipe) if self.recipe else {}) | asdict(self.settings)

    @property
    def training_recipe(self) -> Recipe:
        assert self.recipe, "a model that is only tested has none"
        return self.recipe

    def answer_options(self, task: Task) -> dict[str, int]:
        options = {"beams": self.beams, "invisible_words": int(self.tests_on_invisible_words)}
        return {name: value for name, value in options.items() if value}

    @property
    def class_names(self) -> dict[str, str]:
        pairs = zip(self.labels, self.output_names, strict=False)
        return {label: name for label, name in pairs if not name.startswith("LABEL_")}

    @property
    def note(self) -> str | None:
        return self.head_note

    def work(self, task: Task, text: TextSize, *, training: bool) -> Work:
        return estimate_work(self, HEADS[task.name], text, training=training)

    def load(self, task: Task, worker: Worker) -> Loaded:
        return self.load_trained(task, worker, self.model.fetch(worker))

    def load_trained(self, task: Task, worker: Worker, weights: Path) -> Loaded:
        from raybench._systems.head.loaded import LoadedHead

        return LoadedHead(self, task, worker, weights)

    def start_training(self, task: Task, worker: Worker, data: TrainingData) -> Trainer:
        from raybench._systems.head.loaded import LoadedHead

        loaded = LoadedHead(self, task, worker, self.model.fetch(worker), data.seed)
        return loaded.trainer(data.examples, data.noisy, data.seed)

    def prepare(self, task: Task, worker: Worker, parts: Parts) -> Path:
        from raybench._systems.head.codec import load_codec
        from raybench._systems.head.loaded import features_file

        head = HEADS[task.name]
        codec = load_codec(self.model.fetch(worker), head.name, self.labels, self.settings)
        return features_file(worker, parts, head, codec)

    def export(self, task: Task, worker: Worker, weights: Path | None, folder: Path) -> Usage:
        from raybench._systems.head.export import export_head

        return export_head(self, HEADS[task.name], weights or self.model.fetch(worker), folder)
