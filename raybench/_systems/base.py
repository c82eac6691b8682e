"""What every kind of system has: a spec for the job, a system for the plan, and a `Loaded`.

Only loading may import torch or the user's code. `abilities.py` has what only some kinds can do.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import pyarrow as pa
from pydantic import Field, model_validator

from raybench._data import Dataset
from raybench._errors import InputError
from raybench._keys import Unresolved
from raybench._reading.reader import READER_VERSION
from raybench._schema import Name, Section
from raybench._store import Facts, Hardware, Pins, Reply, SystemConditions, changed_facts
from raybench._systems.worker import LocalFiles, Worker
from raybench._tasks import Example, Task

#: Replies by the index of their request, a few at a time.
Arrivals = Generator[dict[int, Reply], None, None]


class Needs(Enum):
    """What a trial must hold."""

    #: A GPU where the cluster has any, and as many workers as the job asks for.
    DEVICE = "device"
    #: Only CPU cores, in one worker.
    CORE = "core"
    #: One worker, with as many GPUs as the job gives a worker.
    INFERENCE = "inference"
    #: Almost nothing, since it only waits for a server.
    CONNECTION = "connection"


@dataclass(frozen=True)
class Request:
    """What a job asks of one model on one data set."""

    task: Task
    #: None if the data has not been read.
    dataset: Dataset | None
    #: The `training` keys that the catalogue, the job and the benchmark set.
    training: Mapping[str, Any]
    #: The folder that the job's paths are relative to.
    folder: Path
    pins: Pins
    #: The key of each clean shard that has been read, by its split.
    shards: Mapping[str, str] = field(default_factory=dict)
    #: Gives every label of the data set. It may have to read the training data.
    every_label: Callable[[], tuple[str, ...]] = tuple
    #: The data's label for "none of these", which a model need not have.
    fallback: str | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels that an answer may be. None are known without labels."""
        known = self.dataset.test.labels if self.dataset else ()
        return (
            (*known, self.fallback)
            if known and self.fallback and self.fallback not in known
            else known
        )


class ModelSpec(Section):
    """One entry of a job's `models`. Each kind of system adds keys of its own."""

    #: The classes that it may resolve to.
    systems: ClassVar[tuple[type["System"], ...]]

    name: Name
    """What to call it in the results."""
    finetune: bool = False
    """Only a transformer can be fine-tuned."""
    labels: dict[str, str] = Field(default={})
    """The data's label for each of the model's own labels or ids, where their names differ."""

    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """An answer with a lower probability becomes the data set's `fallback`."""

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        """Whether an entry with these keys is of this kind. `task` is None if it is invalid."""
        return False

    @property
    def reads_training_data(self) -> bool:
        return self.finetune

    @property
    def has_a_query_encoder(self) -> bool:
        """If so, it resolves to a `Trainable`, which can be hardened although never fine-tuned."""
        return False

    @abstractmethod
    def resolve(self, request: Request) -> "System":
        """Find what the entry names, and raise InputError if that does not suit the request."""

    @abstractmethod
    def reference(self, task: Task) -> str:
        """What the entry names, in the same words on every machine."""

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if self.finetune and not type(self).model_fields["finetune"].default:
            raise InputError("this kind of model is only tested. Remove `finetune`.")
        return self


@dataclass(frozen=True)
class About:
    """What planning and reports need to know of a system."""

    #: Where it comes from, such as a Hub id or a path, and a commit or a digest of what was there.
    source: str
    revision: str | Unresolved
    #: Its settings, as people should see them.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    #: Settings that change its answers but not its weights. They are in a prediction's key.
    answer_options: Mapping[str, int] = field(default_factory=dict)
    #: Whether its answers are read from its replies, and so depend on the reader's version.
    reads_replies: bool = False
    #: Its own name for each of the data's labels, where it has one.
    class_names: Mapping[str, str] = field(default_factory=dict)
    #: What the user should know of it, as the rest of a sentence that starts with its name.
    note: str | None = None
    #: What other nodes need from the driver's disk.
    local_files: tuple[LocalFiles, ...] = ()
    #: The bytes of its weights, if known.
    size: int = 0
    #: Whether several workers may share a shard. Its `Loaded` must then name its own log.
    spreads: bool = False


@dataclass(frozen=True)
class System(ABC):
    """A resolved entry. Its hashed fields are its identity in the key of a fit."""

    kind: ClassVar[str]
    needs: ClassVar[Needs]

    @property
    @abstractmethod
    def about(self) -> About: ...

    @abstractmethod
    def load(self, task: Task, worker: Worker) -> "Loaded":
        """The system as it is, ready to answer."""


@dataclass(frozen=True)
class Changeable(System):
    """A system that can change while its key stays the same, such as a function or a server."""

    #: None for the first that the store met. Each change that is found counts on from 2.
    edition: int | None = field(default=None, kw_only=True)

    @abstractmethod
    def answers_key(self, task: Task | None) -> str:
        """A key of all that a reply is known to depend on, besides its request.

        A function from texts to texts has no task.
        """

    def as_edition(self, number: int) -> Self:
        return replace(self, edition=number if number > 1 else None)

    def log(self, task: Task | None) -> str:
        """The name of this edition's answer log."""
        return self.answers_key(task) + (f"-{self.edition}" if self.edition else "")


class Loaded(ABC):
    """A system in memory. It is asked only for the replies that its answer log lacks."""

    #: The name of its log, where other fits share its replies. By default each fit has its own.
    log: str | None = None
    #: A system that is slow to give its first reply calls this with the share that it has done.
    on_progress: Callable[[float], None] = staticmethod(lambda done: None)

    def requests(self, example: Example) -> list[Any]:
        """What it must be asked about one example's inputs."""
        return [example]

    @abstractmethod
    def ask(self, requests: Sequence[Any]) -> Arrivals:
        """Each reply is as the system gave it, and holds only what JSON can.

        Call it through `_answers`.
        """

    def read(self, example: Example, replies: list[Reply]) -> dict[str, Any]:
        """The example's answer, as a row with a `prediction`.

        A system with scores adds `confidence`, and one whose replies may be unusable adds `fault`.
        """
        return replies[0]

    def gist(self, request: Any, reply: Reply) -> Reply:
        """What two replies are compared by. It leaves out such things as a request's id."""
        return reply

    def tokenizer(self) -> Any:
        """One of transformers', if it has one. The report says how it splits misspelt words."""
        return None

    def facts(self) -> Facts:
        """What has been seen of it so far that its key does not hold."""
        return {}

    def changed_since(self, before: Facts) -> list[str]:
        """The names of the facts that no longer hold."""
        return changed_facts(before, self.facts())

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        """How it took a whole shard, given also that shard without typos."""
        return SystemConditions(token_ratio=None, truncated_share=None, precision=None)

    def hardware(self) -> Hardware:
        return Hardware(
            device=None, precision=None, on_gpu=False, workers=1, threads=None, versions={}
        )

    def close(self) -> None:  # noqa: B027 (most systems hold nothing that needs closing)
        """Free whatever would outlive the trial in a warm worker."""


def answer_options(system: System, task: Task) -> dict[str, int]:
    """What a prediction's key has of its system."""
    is_read = system.about.reads_replies or task.has_free_answers
    return {**system.about.answer_options, **({"reader": READER_VERSION} if is_read else {})}
