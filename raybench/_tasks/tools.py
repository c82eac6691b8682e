"""Tools and their calls, in the forms that data sets, servers and models write them."""

import json
import re
from contextlib import suppress
from typing import Any

from raybench._reading.json_values import JsonReader
from raybench._reading.thinking import without_thinking

#: BFCL names its types as Python does.
_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_JSON_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
Call = dict[str, Any]


def read_json(text: str) -> Any:
    """None if it is not valid."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def as_tools(given: Any) -> list[dict[str, Any]]:
    """In OpenAI's form. Raises ValueError for a schema that no server would take."""
    tools = []
    for one in given if isinstance(given, list) else [given]:
        function = one.get("function", one) if isinstance(one, dict) else None
        if not isinstance(function, dict) or not isinstance(name := function.get("name"), str):
            raise ValueError(f"has a tool with no `name`: {one!r:.80}.")
        schema = _as_json_schema(function.get("parameters") or {"type": "object"}, name)
        tools.append({"type": "function", "function": function | {"parameters": schema}})
    return tools


def with_plain_names(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Servers allow no dot in a tool's name."""
    return [
        one | {"function": one["function"] | {"name": plain_name(one["function"]["name"])}}
        for one in tools
    ]


def plain_name(name: str) -> str:
    return name.replace(".", "_")


def value_in(reply: str) -> Any:
    """The JSON in a reply, or None. Several tagged calls become a list."""
    if (whole := read_json(reply)) is not None:
        return whole
    if tagged := _TAGGED.findall(without_thinking(reply) or ""):
        found = list(map(read_json, tagged))
        return None if None in found else found
    return read_json(JsonReader().read(reply, None).answer or "")


def calls_in(value: Any) -> list[Call] | None:
    """Each with its `name` and `arguments`, which are None if not valid. None for other JSON."""
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list):
        value = value["tool_calls"]
    calls = []
    for one in value if isinstance(value, list) else [value]:
        one = one.get("function", one) if isinstance(one, dict) else None
        if not isinstance(one, dict) or not isinstance(one.get("name"), str):
            return None
        if not (keys := [key for key in ("arguments", "parameters") if key in one]):
            return None
        arguments = (
            read_json(given or "{}") if isinstance(given := one[keys[0]], str) else given or {}
        )
        calls.append(
            {"name": one["name"], "arguments": arguments if isinstance(arguments, dict) else None}
        )
    return calls


def _as_json_schema(schema: Any, tool: str) -> Any:
    if not isinstance(schema, dict) or not isinstance(schema.get("properties", {}), dict):
        raise ValueError(f"has a schema for {tool!r} that is not an object: {schema!r:.80}.")
    schema = dict(schema)
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = _TYPES.get(kind, kind)
        if schema["type"] not in _JSON_TYPES:
            raise ValueError(f"has the type {kind!r} in {tool!r}. Use {', '.join(_JSON_TYPES)}.")
    if "properties" in schema:
        schema["properties"] = {
            k: _as_json_schema(v, tool) for k, v in schema["properties"].items()
        }
    if isinstance(schema.get("items"), dict):
        schema["items"] = _as_json_schema(schema["items"], tool)
    return schema
