"""What a job sends to a system: its JSON, and the slots, such as `{text}`, in a template."""

import json
import re
from typing import Any

from pydantic import BeforeValidator

from raybench._errors import InputError, suggest
from raybench._yaml import Unquoted

SLOT = re.compile(r"\{(\w+)\}")


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    return json.loads(value) if isinstance(value, Unquoted) else value


#: A job's YAML leaves `false` and `0.5` as text, where a server needs JSON's own types.
AS_JSON = BeforeValidator(_typed)


def checked_slots(key: str, template: str, known: list[str]) -> list[str]:
    """The names of a template's slots. `key` is where the job gives that template."""
    used = SLOT.findall(template)
    if unknown := [name for name in used if name not in known]:
        raise InputError(
            f"`{key}` has {{{unknown[0]}}}, which is no input. {suggest(unknown[0], known)}"
        )
    return used
