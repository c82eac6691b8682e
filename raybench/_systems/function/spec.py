"""A function's entry in a job, and the system that it resolves to."""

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
from raybench._store.pins import Pins, Purpose
from raybench._systems.base import Changeable, Loaded, ModelSpec, Needs, Request
from raybench._systems.function import locating
from raybench._systems.function.calling import CallInProcess, CallInSubprocess
from raybench._systems.function.loaded import LoadedFunction
from raybench._systems.worker import LocalFiles, Worker
from raybench._tasks import Task


def names_a_function(python: str) -> str:
    if not locating.is_reference(python):
        raise InputError(
            f"{python!r} names no function. Write file.py:function or package.module:function."
        )
    return python


class FunctionSpec(ModelSpec):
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

    def resolve(self, request: Request, pins: Pins) -> "Function":
        place, _, attribute = self.python.rpartition(":")
        # Nothing shows whether a function in memory has changed, so its results are never reused.
        digest, file = (uuid.uuid4().hex, None) if self._live else self._find(place, request, pins)
        system = Function(
            digest=digest,
            attribute=attribute,
            version=self.version,
            classes=request.dataset.test.labels if request.dataset else (),
            labels=self.labels,
            place=place,
            file=str(file or ""),
            folder=str(request.folder),
            working_folder=str(Path.cwd()),
            timeout=self.timeout,
            live=self._live,
        )
        if file and pins.purpose is Purpose.PLAN:
            stage(f"Importing {place}")
            try:
                system.start(file, request.folder, threads=None).close()
            except AnswerError as error:
                raise InputError(str(error)) from None
        return system

    def _find(
        self, place: str, request: Request, pins: Pins
    ) -> tuple[str | Unresolved, Path | None]:
        key = make_key("function", [place, pins.job_name])
        if file := locating.find(place, request.folder):
            pins.add(key, digest := pins.fingerprint([file]))
            return digest, file
        if pins.purpose is Purpose.READ:
            return pins.get(key) or Unresolved(place), None
        raise InputError(
            f"there is no {place} in {request.folder}"
            + ("." if locating.is_file(place) else ", and no such module is installed.")
            + " Check the spelling."
        )

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, python: str) -> str:
        return names_a_function(python)

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        return {"name": given.get("python")} | given if isinstance(given, dict) else given


@dataclass(frozen=True)
class Function(Changeable):
    kind = "function"
    spec = FunctionSpec
    needs = Needs.CORE

    #: Of the file that holds the function.
    digest: str | Unresolved
    attribute: str
    version: str | None
    #: The data's labels, in whose spelling the answers are stored, and the job's `labels`.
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
    def source(self) -> str:
        return f"{self.place}:{self.attribute}"

    @property
    def revision(self) -> str | Unresolved:
        return self.digest

    @property
    def parameters(self) -> dict[str, Any]:
        return {"version": self.version}

    @property
    def local_files(self) -> tuple[LocalFiles, ...]:
        file = Path(self.file)
        return () if self.live else (LocalFiles(str(self.digest), str(file.parent), (file.name,)),)

    @property
    def class_names(self) -> dict[str, str]:
        return {label: own for own, label in self.labels.items()}

    def answers_key(self, task: Task) -> str:
        return make_key("function", [task.name, replace(self, edition=None)])

    def load(self, task: Task, worker: Worker) -> Loaded:
        caller = CallInProcess(self.live) if self.live else self._start_on(worker)
        return LoadedFunction(caller, self.log(task), task, self.classes, self.labels)

    def _start_on(self, worker: Worker) -> CallInSubprocess:
        if not self.file:
            raise InputError(f"there is no {self.place} in {self.folder}.")
        folders = locating.job_folders(Path(self.folder), Path(self.working_folder))
        file, folder = locating.on_this_node(self.place, folders, self.local_files[0], worker)
        return self.start(file, folder, worker.threads)

    def start(self, file: Path, folder: Path, threads: int | None) -> CallInSubprocess:
        module = file.stem if locating.is_file(self.place) else self.place
        return CallInSubprocess(file, module, self.attribute, folder, self.timeout, threads)
