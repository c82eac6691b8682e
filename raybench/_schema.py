"""What every section of a job has in common, and how its faults are put into words."""

import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from raybench._environment import cache_folder
from raybench._errors import InputError, suggest
from raybench._keys import make_key
from raybench._secrets import redact

T = TypeVar("T")
_MOST_FAULTS = 20


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, given: Any) -> Any:
        """pydantic reports an unknown key with its value, so make the value the advice."""
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        return {k: v if k in known else suggest(str(k), known) for k, v in given.items()}


def one_of(choices: Collection[str]) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"{value!r:.60} is unknown. {suggest(str(value), choices)}")
        return value

    return BeforeValidator(check)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | dict | Section) else value


def _distinct(values: list[Any]) -> list[Any]:
    """Asking twice for the same level, seed or protocol asks for it once."""
    return list(dict.fromkeys(values))


Name = Annotated[str, Field(min_length=1, max_length=1000)]
#: A list, or a single item that stands for a list of one.
Several = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed)]
Distinct = Annotated[Several[T], AfterValidator(_distinct)]


def is_uri(path: str) -> bool:
    """Whether it is in a file system such as S3. A web address is not."""
    return bool(re.match(r"(?!https?:)[a-z][a-z0-9+.-]+://", path))


def locate(folder: Path, path: str) -> Path:
    """Where a path points, in a job that lies in `folder`. A URI points to this machine's copy."""
    if is_uri(path):
        name = re.sub(r"^\.*$", "input", PurePosixPath(redact(path).partition("?")[0]).name)
        return cache_folder() / "inputs" / make_key("input", redact(path)) / name
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path's raises on `~nobody`)


def explain(error: ValidationError) -> str:
    """Every fault at once, each with its place in the job."""
    faults = list(dict.fromkeys(map(_explain, error.errors())))
    if len(faults) == 1:
        return faults[0]
    shown = "".join(f"\n  {fault}" for fault in faults[:_MOST_FAULTS])
    more = "\n  ..." if len(faults) > _MOST_FAULTS else ""
    return f"{len(faults)} faults:{shown}{more}"


def _explain(fault: ErrorDetails) -> str:
    place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])
    given = redact(repr(fault["input"]))[:60]
    match fault["type"]:
        case "extra_forbidden":
            advice = f"unknown key. {fault['input']}"
        case "missing":
            advice = "this key is required. Add it."
        case "value_error":
            advice = str(fault["ctx"]["error"])
        case _ if fault["input"] is None:
            advice = "this key has no value. Give it one, or remove it."
        case "too_short":
            advice = "the list is empty. Give at least one item."
        case "model_type" | "dict_type":
            advice = f"{given} should be a mapping, such as {{key: value}}."
        case _:
            advice = f"{given} {fault['msg'].removeprefix('Input ').removeprefix('String ')}."
    return f"{place.lstrip('.')}: {advice}" if place else advice
