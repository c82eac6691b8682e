"""A transformer with a head: the system, and its entry in a job."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from raybench._errors import InputError
from raybench._keys import NOT_HASHED
from raybench._systems.abilities import Instructions, ShardReader, Trainer, TrainingData
from raybench._systems.base import About, Loaded, Needs, Request, System
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.heads.base import Codec, Head
from raybench._systems.encoder.heads.labels import labels_to_match
from raybench._systems.encoder.outputs import Reuse, reuse
from raybench._systems.encoder.suitability import check_architecture, check_trained
from raybench._systems.pretrained.catalogue import MODELS, model_name
from raybench._systems.pretrained.facts import ModelFacts
from raybench._systems.pretrained.resolving import Pretrained, PretrainedSpec, find_pretrained
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import LOOP_VERSION, Recipe, Settings, pick, recipe_for

if TYPE_CHECKING:
    from raybench._systems.encoder.loaded import LoadedEncoder
    from raybench._systems.encoder.lora import Lora


#: The `max_length` of a model that is only tested, unless it was saved with another.
AUDIT_LENGTH = 512
#: These settings apply only to a task that has defaults for them.
_DECODING_KEYS = ("max_summary_length", "beams")
#: LoRA's default learning rate is so many times that of full fine-tuning, up to a limit.
_LORA_SPEED, _HIGHEST_LORA_RATE = 10, 1e-3


@dataclass(frozen=True)
class Encoder(System):
    kind, needs, hardening_version = "head", Needs.DEVICE, 1

    loop_version: int
    model: Pretrained
    settings: Settings
    #: The data's name for each output of the model.
    labels: tuple[str, ...]
    #: None for a model that is only tested.
    recipe: Recipe | None = None
    #: The rank of the adapter, if only that and the head are trained.
    lora: int | None = None
    #: Where fine-tuning must reorder a trained head: the old output that each label starts from.
    kept_outputs: tuple[int, ...] | None = None
    #: Whether the data has words that tokenizers drop whole, such as a zero-width space. The head
    #: tags those by their neighbours.
    trains_on_invisible_words: bool | None = None
    tests_on_invisible_words: bool = field(default=False, metadata=NOT_HASHED)
    #: The model's own name for each output, where it is trained.
    output_names: tuple[str, ...] = field(default=(), metadata=NOT_HASHED)
    head_note: str | None = field(default=None, metadata=NOT_HASHED)
    beams: int | None = field(default=None, metadata=NOT_HASHED)
    #: Whether some outputs share a label, so that their probabilities add up.
    sums_outputs: bool = field(default=False, metadata=NOT_HASHED)

    @property
    def about(self) -> About:
        options = {"beams": self.beams, "invisible_words": int(self.tests_on_invisible_words)}
        options["summed_outputs"] = int(self.sums_outputs)
        # A single sigmoid output names the last label.
        names = zip(self.labels[-len(self.output_names) :], self.output_names, strict=False)
        lora = {"lora": self.lora} if self.lora else {}
        return self.model.about(
            (asdict(self.recipe) if self.recipe else {}) | lora | asdict(self.settings),
            answer_options={name: value for name, value in options.items() if value},
            class_names={label: own for label, own in names if not own.startswith("LABEL_")},
            note=self.head_note,
        )

    def training_recipe(self) -> Recipe:
        assert self.recipe, "a model that is only tested has none"
        return self.recipe

    def load(self, task: Task, worker: Worker) -> Loaded:
        return self._load(task, worker, self.model.fetch(worker))

    def load_trained(self, task: Task, worker: Worker, weights: Path) -> Loaded:
        return self._load(task, worker, weights)

    def start_training(self, task: Task, worker: Worker, data: TrainingData) -> Trainer:
        weights = self.model.fetch(worker)
        loaded = self._load(task, worker, weights, seed=data.seed, kept=self.kept_outputs)
        return loaded.trainer(data, self.training_recipe())

    def tokenise(self, task: Task, worker: Worker, shard: ShardReader) -> Path:
        from raybench._systems.encoder.loaded import features_file

        codec = self._codec(task, self.model.fetch(worker))
        return features_file(worker, shard, HEADS[task.name], codec)

    def export(
        self, task: Task, worker: Worker, weights: Path | None, folder: Path
    ) -> Instructions:
        from raybench._systems.encoder.export import export_encoder

        codec = self._codec(task, source := weights or self.model.fetch(worker))
        head, lora = HEADS[task.name], self._lora(worker)
        return export_encoder(head, codec, self.beams, source, lora, folder)

    def instructions(self, task: Task, config: Mapping[str, Any]) -> Instructions:
        from raybench._systems.encoder.instructions import encoder_instructions

        lengths = self.settings.max_length, self.settings.max_summary_length
        head, base = HEADS[task.name], self.model if self.lora else None
        return encoder_instructions(head, config, self.labels, *lengths, self.beams, base)

    def _codec(self, task: Task, folder: Path) -> Codec:
        from raybench._systems.encoder.tokenising import load_codec

        return load_codec(folder, HEADS[task.name].name, self.labels, self.settings)

    def _load(self, task: Task, worker: Worker, folder: Path, **training: Any) -> "LoadedEncoder":
        from raybench._systems.encoder.loaded import LoadedEncoder

        head, codec = HEADS[task.name], self._codec(task, folder)
        options = {"lora": self._lora(worker), **training}
        return LoadedEncoder(folder, head, codec, self.settings, self.beams, worker, **options)

    def _lora(self, worker: Worker) -> "Lora | None":
        from raybench._systems.encoder.lora import Lora

        if not self.lora:
            return None
        commit = None if self.model.local else str(self.model.revision)
        return Lora(self.lora, self.model.fetch(worker), self.model.path, commit)


class EncoderSpec(PretrainedSpec):
    systems = (Encoder,)

    finetune: bool = True
    """With `false`, the model is only tested, as it is."""

    def resolve(self, request: Request) -> Encoder:
        task, dataset, head = request.task, request.dataset, HEADS[request.task.name]
        training = self._training(request)
        settings = pick(Settings, training)
        model, facts = find_pretrained(self.path, self.revision, request)
        if facts and not self.finetune:
            check_trained(task, facts)
            if "max_length" not in request.training:
                settings = replace(settings, max_length=_length(settings.max_length, head, facts))
        if known := facts or MODELS.get(model_name(model.path, task.name) or ""):
            check_architecture(task, known.model_type, settings)

        train = dataset.train if dataset and self.finetune else None
        lora = training.get("lora") if self.finetune else None
        if lora and model.base:
            raise InputError(
                "`lora` needs a whole model, and this is an adapter. Merge it into its base first."
            )
        if train and not training.keys() & {setting.name for setting in fields(Recipe)}:
            training |= asdict(recipe_for(train.rows, model.size))
        recipe = pick(Recipe, training)
        if lora and "learning_rate" not in request.training:
            rate = min(_LORA_SPEED * recipe.learning_rate, _HIGHEST_LORA_RATE)
            recipe = replace(recipe, learning_rate=float(f"{rate:.1g}"))
        labels: tuple[str, ...] = ()
        old_head = Reuse()
        if facts and train:
            labels = head.new_labels(train.labels)
            old_head = reuse(head, facts, labels)
        elif facts and dataset:
            outputs = facts.outputs
            seen = labels_to_match(outputs, dataset.test.labels, self.labels, request.fallback)
            labels, old_head = head.match_labels(outputs, seen, self.labels), Reuse(names=outputs)
        return Encoder(
            loop_version=LOOP_VERSION,
            model=model,
            settings=settings,
            labels=labels,
            recipe=recipe if self.finetune else None,
            lora=lora,
            kept_outputs=old_head.kept,
            trains_on_invisible_words=True if train and train.invisible_words else None,
            tests_on_invisible_words=bool(dataset and dataset.test.invisible_words),
            output_names=old_head.names,
            head_note=old_head.note,
            beams=training.get("beams"),
            sums_outputs=head.picks_a_label and len(set(labels)) < len(labels),
        )

    def _training(self, request: Request) -> dict[str, Any]:
        """The job's settings over the task's defaults, less any that are meant for another task."""
        defaults = request.task.defaults
        length = {} if self.finetune else {"max_length": AUDIT_LENGTH}
        unused = [key for key in _DECODING_KEYS if key not in defaults]
        own = {key: value for key, value in request.training.items() if key not in unused}
        return {**length, **defaults, **own}

    @model_validator(mode="after")
    def _labels_need_a_trained_head(self) -> Self:
        if self.labels and self.finetune:
            raise InputError("`labels` needs `finetune: false`, as fine-tuning names the outputs.")
        return self


def _length(default: int, head: Head, facts: ModelFacts) -> int:
    """The `max_length` that the model was saved with. A head with windows may only lower it."""
    if not (saved := facts.saved_length) or (saved > default and not head.truncates):
        return default
    # If the model has fewer positions than either length, both read the same tokens. The default
    # is then kept, so that the key stays the same.
    return default if facts.positions and facts.positions <= min(saved, default) else saved
