"""A defence's entry in a job, and the kinds that it may resolve to."""

from dataclasses import replace
from typing import Any, Self

from pydantic import PositiveFloat, field_validator, model_serializer, model_validator

from raybench._defenses.base import Defense, DefenseRequest
from raybench._defenses.function import OwnDefense
from raybench._defenses.spellcheck.defense import Spellcheck
from raybench._errors import InputError, suggest
from raybench._noise.files import read_lines
from raybench._noise.learned.profile import read_profile
from raybench._schema import Name, Section, locate
from raybench._systems.function.spec import FunctionSpec, names_a_function

NO_DEFENSE = "none"
#: The built-in defences, by their names in a job.
DEFENSES: dict[str, type[Defense]] = {kind.kind: kind for kind in [Spellcheck]}


class DefenseSpec(Section):
    name: Name
    """`none`, `spellcheck`, or what to call an entry with `kind` or `python` in the results."""
    kind: Name | None = None
    """The built-in defence that this is, if it has another name: `spellcheck`."""
    profile: Name | None = None
    """For `spellcheck`: a file from `raybench estimate --save`, to learn slips and short forms."""
    protect: Name | None = None
    """For `spellcheck`: a file of words that are never changed, one a line."""
    python: Name | None = None
    """A function from a list of texts to a list of texts, named as a model's is."""
    version: Name | None = None
    """A name for this release of the function. A new one is tested afresh."""
    timeout: PositiveFloat = 60
    """The seconds that one call may take before the function counts as hung."""

    @property
    def learns_from_text(self) -> bool:
        return bool(self._built_in and self._built_in.learns_from_text)

    @property
    def files(self) -> list[str]:
        return list(filter(None, (self.profile, self.protect)))

    @property
    def _built_in(self) -> type[Defense] | None:
        return DEFENSES.get(self.kind or self.name)

    def resolve(self, request: DefenseRequest) -> Defense | None:
        if self.python:
            spec = FunctionSpec(**self.model_dump(exclude={"kind", "profile", "protect"}))
            return OwnDefense(spec.find(request.folder, request.pins))
        if self.profile:
            request = replace(request, profile=read_profile(locate(request.folder, self.profile)))
        if self.protect:
            request = replace(request, protect=read_lines(locate(request.folder, self.protect)))
        return self._built_in.of(request) if self._built_in else None

    @model_serializer(mode="wrap")
    def _by_name_if_built_in(self, as_usual: Any) -> Any:
        return as_usual(self) if self.python or self.kind or self.files else self.name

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
        if self.kind and (self.python or self.kind not in DEFENSES):
            raise InputError(f"Give either `python`, or a `kind` of {', '.join(DEFENSES)}.")
        if self.files and (self.python or not self._built_in):
            raise InputError(
                "`profile` and `protect` are for the spell-checker, as in {name: careful, kind: "
                "spellcheck, protect: products.txt}."
            )
        if self.name in built_in and (self.python or self.kind not in (None, self.name)):
            raise InputError(f"{self.name!r} is a built-in defence. Give yours another `name`.")
        if not (self.python or self.kind) and self.name not in built_in:
            raise InputError(
                f"{self.name!r:.60} is unknown. {suggest(self.name, built_in)} Give your own as "
                '{name: ours, python: "clean.py:normalise"}.'
            )
        return self
