"""What only some systems can do. A system has an ability by having its members."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from raybench._noise import Noise
from raybench._store import Store
from raybench._systems.base import Arrivals, Loaded, System
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import Recipe

#: Reads a shard part by part, from the start each time that it is called.
ShardReader = Callable[[], Iterable[pa.Table]]


def digest_shard(parts: ShardReader) -> str:
    """Names some examples in a node's cache."""
    content = hashlib.sha256()
    for batch in (batch for part in parts() for batch in part.to_batches()):
        content.update(batch.serialize())
    return content.hexdigest()


@dataclass(frozen=True)
class TrainingData:
    examples: ShardReader
    seed: int
    #: Only for hardening: the examples with each epoch's typos, and the noise that made those.
    noisy: Sequence[ShardReader] = ()
    noise: Noise | None = None


class Steps(Protocol):
    """The steps of one fine-tune. Iterating takes those that remain, and yields the count done."""

    steps: int

    @property
    def losses(self) -> list[float]: ...
    def hold_out(self, examples: np.ndarray, steps: int) -> None: ...
    def __iter__(self) -> Iterator[int]: ...
    def save(self, path: Path) -> None: ...
    def restore(self, path: Path) -> None: ...


@dataclass(frozen=True)
class Trainer:
    #: The system that the steps change.
    loaded: Loaded
    steps: Steps
    save_weights: Callable[[Path], None]


@runtime_checkable
class Trainable(Protocol):
    #: Raise this when a change alters only the hardened fits of one kind of system.
    hardening_version: ClassVar[int]

    def training_recipe(self) -> Recipe: ...

    def start_training(self, task: Task, worker: Worker, data: TrainingData) -> Trainer: ...

    def load_trained(self, task: Task, worker: Worker, weights: Path) -> Loaded:
        """`weights` is a folder that `Trainer.save_weights` wrote."""


def with_recipe(system: Any, recipe: Recipe) -> System:
    """A `Trainable` keeps its recipe in a field of that name."""
    changed: System = replace(system, recipe=recipe)
    return changed


class Index(Protocol):
    """Built part by part, on any node. A trial builds whatever parts it finds missing."""

    def size(self) -> int:
        """Roughly, in bytes."""

    def missing_parts(self, store: Store) -> list[str]: ...

    def builder(self, worker: Worker) -> Callable[[str], object]:
        """Load what it takes, and return a function that builds and stores one part."""


@runtime_checkable
class Indexed(Protocol):
    def index(self) -> Index | None:
        """What it must store of a corpus before it can answer."""


def index_of(system: System) -> Index | None:
    return system.index() if isinstance(system, Indexed) else None


@runtime_checkable
class Tokenising(Protocol):
    def tokenise(self, task: Task, worker: Worker, shard: ShardReader) -> Path:
        """Do a shard's CPU work before any GPU is held, and return the file that was cached."""


@runtime_checkable
class AnswersShards(Protocol):
    """A `Loaded` whose text is tokenised a shard at a time. Its shards bypass the answer log."""

    def answer_shard(self, inputs: pa.Table) -> pa.Table: ...


#: The key of a `MayThink`'s reply that says whether it shows thinking. It is never logged.
HAS_THOUGHT = "has_thought"


@runtime_checkable
class MayThink(Protocol):
    """A `Loaded` that may spend its limit on tokens on thinking."""

    #: Whether it has been seen to. None while a longer reply might yet show that it does.
    thinks: bool | None

    def ask(self, requests: Sequence[Any]) -> Arrivals: ...

    def with_room(self, request: Any) -> Any:
        """The same request with a higher limit, or None if its limit must hold."""


@runtime_checkable
class Billed(Protocol):
    def bill(self, examples: int, characters: int) -> tuple[int, float]:
        """The most requests that so much text takes, and about how many tokens they hold."""


@dataclass(frozen=True)
class Instructions:
    """How to use an exported system without raybench."""

    packages: tuple[str, ...]
    #: Python that loads it from `FOLDER`, and defines a function that takes one example's inputs.
    code: str
    function: str = "predict"
    #: What the user must know, as sentences.
    notes: tuple[str, ...] = ()


@runtime_checkable
class Exportable(Protocol):
    def export(
        self, task: Task, worker: Worker, weights: Path | None, folder: Path
    ) -> Instructions:
        """Write it into a folder, with the trained `weights` if it has any."""

    def instructions(self, task: Task, config: Mapping[str, Any]) -> Instructions:
        """For a folder of its trained weights, whose config.json is given. This loads nothing."""
