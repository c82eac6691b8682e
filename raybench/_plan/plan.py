"""What a plan is made of. Its parts refer to each other by key."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pydantic import InstanceOf

from raybench._data import Dataset
from raybench._defenses.base import Defense
from raybench._job import REAL
from raybench._keys import INLINE, NOT_HASHED, Unresolved, make_key
from raybench._plan.tuning import Tuning
from raybench._systems.abilities import with_recipe
from raybench._systems.base import Needs, System
from raybench._tasks import Scoring, Task, scored_task
from raybench._training.recipe import Recipe

#: Whole levels stay integers, so that they print as the job wrote them.
Level = int | float


@dataclass(frozen=True)
class Typos:
    #: `Noise.identity`.
    noise: dict[str, str | int] | Unresolved
    #: One level, or several from which each example draws its own.
    levels: tuple[Level, ...]
    fields: tuple[str, ...]
    seed: int
    #: The job's name for the noise.
    name: str = field(metadata=NOT_HASHED)
    #: Each epoch of a hardened fit draws other typos.
    epoch: int | None = None
    #: Of a test set that chance would take off its level: the level that typos are drawn at.
    rate: float | None = None


@dataclass(frozen=True)
class Shard:
    """One split's examples as a model gets them: clean, or made from the `clean` shard."""

    split: str
    task: str
    #: The digest of the clean examples.
    data: str | Unresolved
    task_version: int | None = None
    typos: Typos | None = None
    #: Stored keys have it under the name `spelling`.
    defense: InstanceOf[Defense] | None = field(default=None, metadata={"hashed as": "spelling"})
    #: In place of `typos`: the digest of the same examples as people really typed them.
    typed: str | Unresolved | None = None
    #: The inputs that the data has, the length of their text, and the number of examples.
    inputs: tuple[str, ...] = field(default=(), metadata=NOT_HASHED)
    characters: int = field(default=0, metadata=NOT_HASHED)
    rows: int = field(default=0, metadata=NOT_HASHED)

    @property
    def clean(self) -> "Shard":
        return replace(self, task_version=None, typos=None, defense=None, typed=None)

    @property
    def source(self) -> "Shard":
        """The examples that were read from a file, and that this shard is made from."""
        return replace(self.clean, split="typed", data=self.typed) if self.typed else self.clean

    @property
    def level_name(self) -> str:
        if self.typed:
            return REAL
        levels = self.typos.levels if self.typos else (0,)
        return f"{levels[0]:g}" if len(levels) == 1 else "mixed"

    @property
    def key(self) -> str:
        return make_key(f"{self.split}-{self.level_name}", self)


@dataclass(frozen=True)
class Hardening:
    version: int
    recipe: Recipe
    #: For each epoch, the fit's training shard with that epoch's typos.
    shards: tuple[str, ...]


@dataclass(frozen=True)
class Fit:
    """A system after training. One that is only tested is a fit with no `train` or `seed`."""

    task: str
    task_version: int
    system: InstanceOf[System] = field(metadata=INLINE)
    train: str | None = None
    seed: int | None = None
    hardening: Hardening | None = None
    #: Where it chooses among recipes. Its system's own is then the first of them.
    tuning: Tuning | None = None

    @property
    def key(self) -> str:
        return make_key(self.task, self)

    def of_candidate(self, candidate: int) -> "Fit":
        """The same with only one of its recipes."""
        if not self.tuning:
            return self
        recipe, hardening = self.tuning.recipes[candidate], self.hardening
        if hardening:
            hardening = replace(hardening, recipe=recipe, shards=hardening.shards[: recipe.epochs])
        system = with_recipe(self.system, recipe)
        return replace(self, system=system, hardening=hardening, tuning=None)

    @property
    def training_shards(self) -> tuple[str, ...]:
        noisy = self.hardening.shards if self.hardening else ()
        return (self.train, *noisy) if self.train else ()

    @property
    def needs(self) -> Needs:
        return Needs.DEVICE if self.train else self.system.needs

    @property
    def parameters(self) -> dict[str, Any]:
        """The system's settings, as people should see them. The key holds them all."""
        recipe = asdict(self.hardening.recipe) if self.hardening else {}
        about = self.system.about
        choices = self.tuning.choices if self.tuning else {}
        return {"revision": str(about.revision), **about.parameters, **recipe, **choices}


@dataclass(frozen=True)
class Search:
    """The worst typos that can be found, within the edits that a shard's random typos may have."""

    version: int
    queries: int
    #: Whether a wrong answer is asked for again, since the system may vary by chance.
    confirms: bool | None = None


@dataclass(frozen=True)
class Prediction:
    """A test of some fit. It is kept inside that fit, so the fit is not part of its key."""

    shard: str
    #: `answer_options` of the system.
    options: dict[str, int] = field(default_factory=dict, metadata=INLINE)
    search: Search | None = None
    scoring: Scoring | None = None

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
    #: None under `mixed` and `hardened`.
    train_level: Level | None
    test_level: Level
    seed: int
    task: str
    fit: str
    prediction: str
    #: The paper's score, where data set, model, noise and protocol are the paper's.
    paper: float | None = None
    scoring: Scoring | None = None
    #: The name and the key of each of the user's own metrics.
    metrics: tuple[tuple[str, str], ...] = ()

    @property
    def scored_task(self) -> Task:
        return scored_task(self.task, self.scoring, tuple(name for name, _ in self.metrics))


def own_level(data: Dataset | None, profile_level: float | None) -> float | None:
    """Of the user's text. Typed text tells it best, then a profile, then unknown words."""
    if data and data.typing:
        return data.typing.level
    return profile_level or (data.level if data else None)


@dataclass(frozen=True)
class Plan:
    """A job, resolved. The store keeps it, so that results can be read without the data."""

    key: str
    name: str
    #: The job's keys, with their defaults.
    job: dict[str, Any]
    #: Those that have been read.
    datasets: dict[str, Dataset]
    #: By name: all that a noise's typos depend on, besides the level and the seed.
    noises: dict[str, dict[str, Any]]
    cells: list[Cell]
    shards: dict[str, Shard]
    fits: dict[str, Fit]
    predictions: dict[str, Prediction]
    #: The level that each learned noise was measured at, by its name.
    noise_levels: dict[str, float] = field(default_factory=dict)

    def own_level(self, dataset: str, noise: str) -> float | None:
        return own_level(self.datasets.get(dataset), self.noise_levels.get(noise))

    def own_level_range(self, dataset: str, noise: str) -> tuple[float, float] | None:
        """Where `own_level` is only an estimate, its plausible range."""
        read = self.datasets.get(dataset)
        return None if not read or read.typing or noise in self.noise_levels else read.level_range

    @property
    def fit_noun(self) -> str:
        """What to call a fit in a message. A job that trains nothing has only tests."""
        return "fit" if any(fit.train for fit in self.fits.values()) else "test"

    def hardening_typos(self, fit: Fit) -> Typos | None:
        """Those of a hardened fit's first epoch. The other epochs differ only in `epoch`."""
        return self.shards[fit.hardening.shards[0]].typos if fit.hardening else None

    def cells_by_fit(self) -> dict[str, list[Cell]]:
        grouped: dict[str, list[Cell]] = {key: [] for key in self.fits}
        for cell in self.cells:
            grouped[cell.fit].append(cell)
        return grouped

    def test_shard(self, cell: Cell) -> Shard:
        return self.shards[self.predictions[cell.prediction].shard]

    def is_searched(self, cell: Cell) -> bool:
        return self.predictions[cell.prediction].search is not None

    def trained_on(self, fit: str) -> str:
        """In words, such as `keyboard 5`."""
        if not (shards := self.fits[fit].training_shards):
            return "as it is"
        typos = self.shards[shards[-1]].typos
        return f"{typos.name} {self.training_level(fit)}" if typos else "clean"

    def training_level(self, key: str) -> str:
        """Of a fit that trains: a number, `mixed` or `hardened`."""
        fit = self.fits[key]
        return "hardened" if fit.hardening else self.shards[str(fit.train)].level_name

    def training_name(self, key: str) -> str:
        """What tells a fit from the others of its model and data set."""
        seed = self.fits[key].seed
        return self.trained_on(key) + ("" if seed is None else f" · seed {seed}")

    def title(self, cell: Cell) -> str:
        """What people call a cell's fit."""
        return f"{cell.dataset} · {cell.model} · {self.training_name(cell.fit)}"
