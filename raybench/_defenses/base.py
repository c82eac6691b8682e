"""Each kind of defence is a `Defense` for the plan, which loads as a `Rewriter` of texts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from raybench._noise.learned.profile import Profile
from raybench._store import Pins
from raybench._systems.abilities import Instructions
from raybench._systems.base import Changeable
from raybench._systems.worker import Worker
from raybench._tasks import Task


@dataclass(frozen=True)
class DefenseRequest:
    """What a job gives a defence on one data set."""

    #: The folder that the job's paths are relative to.
    folder: Path
    pins: Pins
    #: The key of each clean shard that has been read, by its split.
    shards: Mapping[str, str]
    language: str | None
    #: The patterns that any of the job's noises keeps free of typos.
    keep: tuple[str, ...]
    #: How these users write, if the defence's entry names a profile.
    profile: Profile | None = None
    #: The lines of the entry's `protect` file.
    protect: Sequence[str] = ()
    #: Whether the test examples are raw messages, with no labels.
    is_traffic: bool = False


class Rewriter(ABC):
    @abstractmethod
    def __call__(self, texts: list[str]) -> list[str]: ...

    def seconds_for(self, texts: list[str]) -> float | None:
        """The CPU time that texts take which are new to it, if that can be measured for free."""
        return None

    def close(self) -> None:  # noqa: B027 (most hold nothing that needs closing)
        """Free whatever would outlive its use."""


@dataclass(frozen=True)
class Defense(ABC):
    """Its hashed fields are its identity in the key of a shard."""

    #: A job names a built-in one by this.
    kind: ClassVar[str]
    #: If so, the training data is read for it.
    learns_from_text: ClassVar[bool] = False

    @classmethod
    def of(cls, request: DefenseRequest) -> Self:
        return cls()

    @abstractmethod
    def load(self, task: Task, inputs: Sequence[str], worker: Worker) -> Rewriter:
        """`inputs` are the roles whose texts it will get."""

    @abstractmethod
    def export(
        self, task: Task, inputs: Sequence[str], worker: Worker, folder: Path
    ) -> Instructions:
        """Write what it takes to use it without raybench. Its `code` defines `correct`."""

    @property
    def sources(self) -> tuple[str, ...]:
        """The keys of the shards that it learns from."""
        return ()

    @property
    def changeable(self) -> Changeable | None:
        """What it calls, if that must be checked for changes before its texts are reused."""
        return None

    def as_edition(self, number: int) -> Self:
        return self
