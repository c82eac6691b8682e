"""A defence's entry in a job, and the kinds that it may resolve to."""

from typing import Any, Self

from pydantic import PositiveFloat, field_validator, model_serializer, model_validator

from raybench._defenses.base import Defense, DefenseRequest
from raybench._defenses.function import REWRITING, OwnDefense
from raybench._defenses.spellcheck.defense import Spellcheck
from raybench._errors import InputError, suggest
from raybench._schema import Name, Section
from raybench._systems.base import Request
from raybench._systems.function.spec import FunctionSpec, names_a_function

NO_DEFENSE = "none"
#: The built-in defences, by their names in a job.
DEFENSES: dict[str, type[Defense]] = {kind.kind: kind for kind in [Spellcheck]}


class DefenseSpec(Section):
    name: Name
    """`none`, `spellcheck`, or what to call your own function in the results."""
    python: Name | None = None
    """A function from a list of texts to a list of texts, named as a model's is."""
    version: Name | None = None
    """A name for this release of the function. A new one is tested afresh."""
    timeout: PositiveFloat = 60
    """The seconds that one call may take before the function counts as hung."""

    @property
    def learns_from_text(self) -> bool:
        return self.name in DEFENSES and DEFENSES[self.name].learns_from_text

    def resolve(self, request: DefenseRequest) -> Defense | None:
        if self.python:
            spec = FunctionSpec(**self.model_dump())
            return OwnDefense(
                spec.resolve(Request(REWRITING, None, {}, request.folder, request.pins))
            )
        return DEFENSES[self.name].of(request) if self.name in DEFENSES else None

    @model_serializer(mode="wrap")
    def _by_name_if_built_in(self, as_usual: Any) -> Any:
        return as_usual(self) if self.python else self.name

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {"name": given["python"]} | given if "python" in given else given
        return {"name": given} if isinstance(given, str) else given

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, python: str | None) -> str | None:
        return python and names_a_function(python)

    @model_validator(mode="after")
    def _is_built_in_or_a_function(self) -> Self:
        built_in = (NO_DEFENSE, *DEFENSES)
        if self.python and self.name in built_in:
            raise InputError(f"{self.name!r} is a built-in defence. Give yours another `name`.")
        if not self.python and self.name not in built_in:
            raise InputError(
                f"{self.name!r:.60} is unknown. {suggest(self.name, built_in)} Give your own as "
                '{name: ours, python: "clean.py:normalise"}.'
            )
        return self
