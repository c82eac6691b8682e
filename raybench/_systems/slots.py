"""The slots, such as `{text}`, in a prompt or in a request to a service."""

import re

from raybench._errors import InputError, suggest

SLOT = re.compile(r"\{(\w+)\}")


def checked_slots(key: str, template: str, known: list[str]) -> list[str]:
    """The names of a template's slots. `key` is where the job gives that template."""
    used = SLOT.findall(template)
    if unknown := [name for name in used if name not in known]:
        raise InputError(
            f"`{key}` has {{{unknown[0]}}}, which is no input. {suggest(unknown[0], known)}"
        )
    return used
