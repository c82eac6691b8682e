"""What a job sends to a system: its JSON, and the slots, such as `{text}`, in a template."""

import json
import re
from collections.abc import Sequence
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


def check_slots(key: str, template: str, known: list[str], needed: Sequence[str]) -> None:
    """Every slot must be known, and every needed one there. `key` is where the job has it."""
    used = SLOT.findall(template)
    if unknown := [name for name in used if name not in known]:
        raise InputError(
            f"`{key}` has {{{unknown[0]}}}, which is no input. {suggest(unknown[0], known)}"
        )
    if unused := [name for name in needed if name not in used]:
        raise InputError(
            f"`{key}` lacks {{{unused[0]}}}, so that text would never be sent. "
            f'In YAML, a slot alone needs quotes: "{{{unused[0]}}}".'
        )
