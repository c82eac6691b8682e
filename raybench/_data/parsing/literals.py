"""Lists and objects written inside a cell, as JSON or as pandas prints them."""

import ast
import json
import re
import warnings
from typing import Any

from raybench._data import limits

#: Rewriting is slow. This leaves room for the longest text, with its quotes and commas.
_LONGEST = 3 * limits.TEXT
_WORDS = {"None": "null", "True": "true", "False": "false", "(": "[", ")": "]"}
# `ast.literal_eval` would join NumPy's ['Ada' 'left'] into one text, so this rewrites it as JSON.
_PYTHON = re.compile(
    r"""
    (?P<wrapped>np\.\w{1,12}\()?
    (?: (?P<text>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?) | (?P<number>-?[0-9]++(?:\.[0-9]*+)?) )
    (?(wrapped)\)?)
    (?P<gap>\s++(?=['"0-9-]))?
    | array\( | (?P<array_end>\](?:,\s*+dtype=[^)]{1,12})?\))
    | None | True | False | [()] | (?P<object_gap>\}\s++(?=\{))
    """,
    re.VERBOSE | re.DOTALL,
)


def parsed(value: Any) -> Any:
    """The list or object that a cell spells, or else the value as it is."""
    if not isinstance(value, str) or (cell := value.strip())[:1] + cell[-1:] not in ("[]", "{}"):
        return value
    try:
        try:
            return json.loads(cell)
        except ValueError:
            return json.loads(_PYTHON.sub(_as_json, cell)) if len(cell) <= _LONGEST else value
    except (ValueError, SyntaxError, RecursionError):
        return value


def spelled_like(cell: Any, value: Any) -> Any:
    """`value` in the form in which `cell` held what it replaces."""
    if not isinstance(cell, str):
        return value
    try:
        json.loads(cell)
    except ValueError:
        return repr(value)
    return json.dumps(value, ensure_ascii=cell.isascii())


def _as_json(match: re.Match[str]) -> str:
    comma = "," if match["gap"] else ""
    if quoted := match["text"]:
        return json.dumps(_unquoted(quoted)) + comma
    if match["number"]:
        return match["number"].removesuffix(".") + comma
    if match["object_gap"]:
        return "},"
    return "]" if match["array_end"] else _WORDS.get(match[0], "")


def _unquoted(quoted: str) -> str:
    if "\\" not in quoted:
        return quoted[1:-1]
    with warnings.catch_warnings(action="ignore"):  # Python warns of an escape that it keeps.
        return str(ast.literal_eval(quoted))
