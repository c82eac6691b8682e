"""What a plan is made of. Its parts refer to each other by key."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import TypeAdapter

from raybench._data import Dataset
from raybench._plan.keys import NOT_HASHED, make_key
from raybench._training.recipe import Recipe, Settings

#: Whole levels stay integers, so that they print as the job wrote them.
Level = int | float


@dataclass(frozen=True)
class Typos:
    #: `Noise.identity`.
    noise: dict[str, str | int]
    #: One level, or several from which each example draws its own.
    levels: tuple[Level, ...]
    fields: tuple[str, ...]
    seed: int
    #: The job's name for the noise.
    name: str = field(metadata=NOT_HASHED)


@dataclass(frozen=True)
class Spelling:
    version: int
    #: The clean training shard, whose words join the dictionary.
    vocabulary: str | None


@dataclass(frozen=True)
class Shard:
    """One split's examples as a model gets them: clean, or made from the `clean` shard."""

    split: str
    task: str
    #: The digest of the clean examples.
    data: str
    task_version: int | None = None
    typos: Typos | None = None
    spelling: Spelling | None = None
    #: The inputs that the data has, and the length of their text.
    inputs: tuple[str, ...] = field(default=(), metadata=NOT_HASHED)
    characters: int = field(default=0, metadata=NOT_HASHED)

    @property
    def clean(self) -> "Shard":
        return Shard(
            self.split, self.task, self.data, inputs=self.inputs, characters=self.characters
        )

    @property
    def level_name(self) -> str:
        levels = self.typos.levels if self.typos else (0,)
        return f"{levels[0]:g}" if len(levels) == 1 else "mixed"

    @property
    def key(self) -> str:
        return make_key(f"{self.split}-{self.level_name}", self)


@dataclass(frozen=True)
class Checkpoint:
    """The model that a fit starts from."""

    #: A commit on the Hub, or a digest of a folder's files.
    revision: str
    #: A Hub id, or an absolute path if the model is `local`.
    path: str = field(metadata=NOT_HASHED)
    local: bool = field(metadata=NOT_HASHED)
    files: tuple[str, ...] = field(metadata=NOT_HASHED)
    size: int = field(metadata=NOT_HASHED)


@dataclass(frozen=True)
class Fit:
    """A fine-tune. A model that is only tested is a fit with no `train`, `recipe` or `seed`."""

    task: str
    task_version: int
    loop_version: int
    model: Checkpoint
    settings: Settings
    #: The data's name for each output of the model.
    labels: tuple[str, ...]
    train: str | None = None
    recipe: Recipe | None = None
    seed: int | None = None

    @property
    def key(self) -> str:
        return make_key(self.task, self)

    @property
    def source(self) -> str:
        """Where the system comes from, such as a Hub id or a path."""
        return self.model.path

    @property
    def parameters(self) -> dict[str, Any]:
        """The system's settings, as people should see them. The key holds them all."""
        recipe = asdict(self.recipe) if self.recipe else {}
        return {"revision": self.model.revision} | asdict(self.settings) | recipe


@dataclass(frozen=True)
class Prediction:
    """A test of some fit. It is kept inside that fit, so the fit is not part of its key."""

    shard: str
    beams: int | None = None

    @property
    def key(self) -> str:
        return make_key(self.shard.rpartition("-")[0], self)


@dataclass(frozen=True)
class Cell:
    """One point of one curve, for one seed, with the keys of what it is read from."""

    dataset: str
    model: str
    noise: str
    protocol: str
    defense: str
    #: None under `mixed`.
    train_level: Level | None
    test_level: Level
    seed: int
    task: str
    fit: str
    prediction: str
    #: The paper's score, where data set, model, noise and protocol are the paper's.
    paper: float | None = None


@dataclass(frozen=True)
class Plan:
    """A job, resolved. The store keeps it, so that results can be read without the data."""

    key: str
    name: str
    #: The job's keys, with their defaults.
    job: dict[str, Any]
    datasets: dict[str, Dataset]
    #: By name: all that a noise's typos depend on, besides the level and the seed.
    noises: dict[str, dict[str, Any]]
    cells: list[Cell]
    shards: dict[str, Shard]
    fits: dict[str, Fit]
    predictions: dict[str, Prediction]

    @classmethod
    def from_json(cls, saved: Any) -> "Plan":
        return TypeAdapter(cls).validate_python(saved)

    def cells_by_fit(self) -> dict[str, list[Cell]]:
        grouped: dict[str, list[Cell]] = {key: [] for key in self.fits}
        for cell in self.cells:
            grouped[cell.fit].append(cell)
        return grouped

    def trained_on(self, fit: str) -> str:
        """In words, such as `keyboard 5`."""
        if (train := self.fits[fit].train) is None:
            return "as it is"
        shard = self.shards[train]
        return f"{shard.typos.name} {shard.level_name}" if shard.typos else "clean"

    def title(self, cell: Cell) -> str:
        """What people call a cell's fit."""
        seed = self.fits[cell.fit].seed
        parts = [cell.dataset, cell.model, self.trained_on(cell.fit)]
        return " · ".join(parts if seed is None else [*parts, f"seed {seed}"])
