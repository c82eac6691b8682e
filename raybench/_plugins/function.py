"""Finding a plug-in's function, telling its versions apart, and calling it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pydantic import PositiveFloat, field_validator

from raybench._errors import AnswerError
from raybench._keys import Unresolved, make_key
from raybench._schema import Name, Section
from raybench._store import Pins, Store
from raybench._systems.function.batches import CallBatches
from raybench._systems.function.calling import Caller
from raybench._systems.function.spec import Function, FunctionSpec, names_a_function
from raybench._systems.helpers import edited_helpers, own_files
from raybench._systems.quoting import shown, shown_input
from raybench._systems.worker import Worker
from raybench._tasks import Example

_BATCH, _USUAL_TIMEOUT = 1000, 600


class PluginSpec(Section):
    """The keys of an entry that may name a function."""

    python: Name | None = None
    version: Name | None = None
    """A name for this release of the function. A new one makes new results."""
    timeout: PositiveFloat | None = None
    """The seconds that one call of the function may take. By default, 600."""

    def plugin(self, title: str, folder: Path, pins: Pins, store: Store) -> "Plugin | None":
        """None where results are only read, and its file is absent."""
        assert self.python
        timeout = self.timeout or _USUAL_TIMEOUT
        spec = FunctionSpec(name=title, python=self.python, version=self.version, timeout=timeout)
        if isinstance((function := spec.find(folder, pins)).digest, Unresolved):
            return None
        plugin = Plugin(title, function, store)
        return plugin.as_on_disk() if pins.has_store else plugin

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, python: str | None) -> str | None:
        return python and names_a_function(python)


class _Process:
    """Where a plug-in runs, from its first use until it is closed. A pickled copy has its own."""

    def __init__(self) -> None:
        self.cleanup = ExitStack()
        self.caller: Caller | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Process, ()


@dataclass(frozen=True)
class Plugin:
    #: For messages, such as "the noise emoji".
    title: str
    function: Function
    store: Store
    _process: _Process = field(default_factory=_Process, compare=False)

    @property
    def key(self) -> str:
        """Of all that its output is known to depend on. Its log notes the files that it used."""
        function = self.function
        return make_key(
            "plugin", [function.about.source, function.digest, function.version, function.edition]
        )

    def as_on_disk(self) -> Self:
        """The edition whose helper files were as they are now, or else a new one."""
        editions = (replace(self, function=self.function.as_edition(n)) for n in count(1))
        return next(edition for edition in editions if not edition._has_other_helpers())

    def start(self) -> Caller:
        if not (process := self._process).caller:
            scratch = process.cleanup.enter_context(TemporaryDirectory(prefix="raybench-"))
            try:
                caller = self.function.caller(Worker(self.store, Path(scratch)))
            except AnswerError as error:
                raise self._failed(str(error)) from None
            process.caller = process.cleanup.enter_context(closing(caller))
        assert process.caller
        return process.caller

    def close(self) -> None:
        self._process.caller = None
        self._process.cleanup.close()

    def call(
        self, examples: Sequence[Example], *settings: Any, fault: Callable[[Any], str | None]
    ) -> list[Any]:
        """A value for each example. `fault` says what is wrong with a value, if anything is."""
        values: dict[int, Any] = {}
        caller = self.start()
        try:
            for batch in CallBatches(caller, _BATCH).results(examples, *settings):
                values |= batch
        except AnswerError as error:
            raise self._failed(str(error)) from None
        self.store.answer_log(self.key).add_facts(own_files(caller.files.facts))
        for at, value in values.items():
            if problem := fault(value):
                given = shown_input(examples[at])
                raise self._failed(f"it returned {shown(value)} for {given}. That is {problem}.")
        return [values[at] for at in range(len(examples))]

    def _has_other_helpers(self) -> bool:
        facts = self.store.answer_log(self.key).facts
        return bool(edited_helpers(facts, Path(self.function.folder), or_gone=True))

    def _failed(self, cause: str) -> AnswerError:
        return AnswerError(
            f"{self.title} ({self.function.about.source}) failed: {cause} Finished work is kept."
        )
