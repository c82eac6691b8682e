"""A user's function: the system, and its entry in a job."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat, PrivateAttr, field_validator, model_validator

from raybench._activity import stage
from raybench._errors import AnswerError, InputError
from raybench._keys import NOT_HASHED, Unresolved, make_key
from raybench._schema import Name
from raybench._store import Pins, Purpose
from raybench._systems.base import About, Changeable, Loaded, ModelSpec, Needs, Request
from raybench._systems.function import ahead, locating
from raybench._systems.function.calling import Caller, CallInProcess, CallInSubprocess
from raybench._systems.function.loaded import ModelFunction, TextFunction
from raybench._systems.replies.reader import ReplyReader
from raybench._systems.worker import LocalFiles, Worker
from raybench._tasks import Task


def names_a_function(python: str) -> str:
    if not locating.is_reference(python):
        raise InputError(
            f"{python!r} names no function. Write file.py:function or package.module:function."
        )
    return python


@dataclass(frozen=True)
class Function(Changeable):
    kind, needs = "function", Needs.CORE

    #: Of the file that holds the function.
    digest: str | Unresolved
    attribute: str
    version: str | None
    #: The data's labels, and the job's `labels`. They change only how a reply is read.
    classes: tuple[str, ...]
    labels: dict[str, str]
    #: The file or the module as the job names it. Two copies of a file may load different models.
    place: str
    #: Absolute paths on the driver: of the function's file, the job's folder, and the driver's own.
    file: str = field(metadata=NOT_HASHED)
    folder: str = field(metadata=NOT_HASHED)
    working_folder: str = field(metadata=NOT_HASHED)
    timeout: float = field(metadata=NOT_HASHED)
    live: Any = field(default=None, compare=False, metadata=NOT_HASHED | {"saved": False})

    @property
    def about(self) -> About:
        file = Path(self.file)
        own_file = LocalFiles(str(self.digest), str(file.parent), (file.name,))
        return About(
            f"{self.place}:{self.attribute}",
            self.digest,
            {"version": self.version},
            reads_replies=True,
            class_names={label: own for own, label in self.labels.items()},
            local_files=() if self.live else (own_file,),
        )

    def answers_key(self, task: Task | None) -> str:
        if not task:
            return make_key("function", ["a defence", replace(self, edition=None)])
        return make_key(
            "function", [task.name, self.place, self.attribute, self.digest, self.version]
        )

    def reader(self, task: Task) -> ReplyReader:
        return ReplyReader(task, self.classes, self.labels)

    def load(self, task: Task | None, worker: Worker) -> Loaded:
        """Without a task, it is a function from texts to texts."""
        caller, log = self.caller(worker), self.log(task)
        return ModelFunction(caller, log, self.reader(task)) if task else TextFunction(caller, log)

    def caller(self, worker: Worker) -> Caller:
        """The function, imported on this node. Close it after use."""
        if self.live:
            return CallInProcess(self.live)
        if not self.file:
            raise InputError(f"there is no {self.place} in {self.folder}.")
        folders = locating.job_folders(Path(self.folder), Path(self.working_folder))
        file, folder = locating.on_this_node(self.place, folders, self.about.local_files[0], worker)
        return self.start(file, folder, worker.threads)

    def start(self, file: Path, folder: Path, threads: int | None) -> CallInSubprocess:
        caller = ahead.take(self.place, self.attribute, folder, file) or CallInSubprocess(
            file, locating.module(self.place), self.attribute, folder, threads
        )
        return caller.once_imported(self.timeout)


class FunctionSpec(ModelSpec):
    systems = (Function,)

    python: Name
    """`file.py:function`, relative to the job file, or `package.module:function`."""
    name: Name
    """What to call it in the results. By default, its `python`."""
    version: Name | None = None
    """A name for this release of it, which the report shows. A new one is tested afresh."""
    timeout: PositiveFloat = 60
    """The seconds that one call may take before the function counts as hung."""

    #: A function that is already in memory, which `python` then only describes.
    _live: Callable[..., Any] | None = PrivateAttr(default=None)

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        name = getattr(function, "__qualname__", type(function).__name__).rpartition(">.")[2]
        spec = cls(name=name, python=f"__main__:{name.replace('<lambda>', 'function')}")
        spec._live = function
        return spec

    @classmethod
    def accepts(cls, keys: Mapping[str, Any], task: str | None) -> bool:
        return "python" in keys

    def reference(self, task: Task) -> str:
        return self.python

    def resolve(self, request: Request) -> Function:
        function = self.find(request.folder, request.pins)
        return replace(function, classes=request.classes, labels=self.labels)

    def find(self, folder: Path, pins: Pins) -> Function:
        """The function alone, for whatever use. `folder` is the job's."""
        place, _, attribute = self.python.rpartition(":")
        file = None if self._live else locating.find(place, folder)
        if not (file or self._live or pins.purpose is Purpose.READ):
            cause = "." if locating.is_file(place) else ", and no such module is installed."
            raise InputError(f"there is no {place} in {folder}{cause} Check the spelling.")
        # Nothing shows whether a function in memory has changed, so its results are never reused.
        unread = uuid.uuid4().hex if self._live else Unresolved(place)
        system = Function(
            digest=pins.fingerprint([file]) if file else unread,
            attribute=attribute,
            version=self.version,
            classes=(),
            labels={},
            place=place,
            file=str(file or ""),
            folder=str(folder),
            working_folder=str(Path.cwd()),
            timeout=self.timeout,
            live=self._live,
        )
        if file and pins.purpose is Purpose.PLAN:
            stage(f"Importing {place}")
            try:
                system.start(file, folder, threads=None).close()
            except AnswerError as error:
                raise InputError(str(error)) from None
        return system

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, python: str) -> str:
        return names_a_function(python)

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        return {"name": given.get("python")} | given if isinstance(given, dict) else given
