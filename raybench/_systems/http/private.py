"""What a service's settings must not reveal: `${NAME}` is read from the environment, and a literal
value that may be a key is sent, but is stored and shown as the name of a variable."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

VARIABLE = re.compile(r"\$\{(\w+)\}")
_IN_A_QUERY = re.compile(r"(?<=[?&])(?:([^=&]*)=)?([^&]+)")
#: A part of a path with a UUID, or with a long run of both letters and digits, as a webhook has.
_KEY_IN_A_PATH = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}", re.IGNORECASE
)
#: A value that reveals nothing, such as `Bearer ${BOT_KEY}`.
_ONLY_NAMES = re.compile(r"(?:[A-Za-z-]{1,12}[ =])?(?:\$?\{\w+\}[ :;]*)+")
_KEY_WORDS = re.compile(
    r"(?:api|app|access|auth|secret|private)?(?:key|token|secret)|pass(?:word|wd|phrase|code)?|pwd"
    r"|auth|authorization|credentials?|signature|sig|bearer|cookie|jwt"
)
#: Takes a setting's name and its literal value, and gives what stands for that.
Mask = Callable[[str, Any], str]


def variable_for(name: str, value: Any = None) -> str:
    """The prefix keeps a setting such as `user` from standing for the machine's own variable."""
    return "${SERVICE_" + re.sub(r"\W", "_", name or "query", flags=re.ASCII).upper() + "}"


def masked_url(url: str, mask: Mask = variable_for) -> str:
    def masked(found: re.Match[str]) -> str:
        name, value = found.groups()
        if _ONLY_NAMES.fullmatch(value) or (name is None and value.endswith("=")):
            return found[0]
        return found[0].removesuffix(value) + mask(name or "", unquote(value))

    address, mark, query = url.partition("?")
    parts = address.split("/")
    # The first three are those of `http://host`.
    for number, part in enumerate(parts[3:], 1):
        if _KEY_IN_A_PATH.search(VARIABLE.sub("", part)):
            parts[number + 2] = mask(f"path_{number}", unquote(part))
    return "/".join(parts) + _IN_A_QUERY.sub(masked, mark + query)


def masked_headers(headers: Mapping[str, str], mask: Mask = variable_for) -> dict[str, str]:
    return {
        name: value if _ONLY_NAMES.fullmatch(value) else mask(name, value)
        for name, value in headers.items()
    }


def masked_body(body: Any, mask: Mask = variable_for, key: str | None = None) -> Any:
    """`key` is the name of the field that this is part of, if that is named like a key."""
    if isinstance(body, dict):
        return {
            name: masked_body(item, mask, f"{key}_{name}" if key else _if_like_a_key(name))
            for name, item in body.items()
        }
    if isinstance(body, list):
        return [masked_body(item, mask, key) for item in body]
    is_literal = body and body is not True and not _ONLY_NAMES.fullmatch(str(body))
    return mask(key, body) if key and is_literal else body


def masked_json(body: str) -> str:
    return json.dumps(masked_body(json.loads(body)))


def literals(url: str, headers: Mapping[str, str], body: Any) -> list[tuple[str, str]]:
    """Each value that is masked, after the variable that stands for it."""
    found = []

    def note(name: str, value: Any) -> str:
        found.append((variable_for(name)[2:-1], str(value)))
        return ""

    masked_url(url, note), masked_headers(headers, note), masked_body(body, note)
    return found


def _if_like_a_key(name: str) -> str | None:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return name if any(_KEY_WORDS.fullmatch(word.lower()) for word in words) else None
