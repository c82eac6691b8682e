"""The tools on offer, and the calls that are an example's gold."""

from typing import Any

from raybench._reading.calls import calls_in

#: JSON's types, and BFCL's names for them, which are those of Python, Java and JavaScript.
_TYPES = {
    "object": ("dict", "hashmap", "hashtable"),
    "array": ("tuple", "list", "arraylist", "queue", "stack"),
    "string": ("any", "char"),
    "number": ("float", "double"),
    "integer": ("long", "short", "byte", "bigint"),
    "boolean": ("bool",),
    "null": (),
}
_JSON_TYPE = {name: own for own, others in _TYPES.items() for name in (own, *others)}
#: As OpenAI, Anthropic, MCP and Gemini call a tool's schema.
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")
#: MCP's and Gemini's keys for a list of tools, and OpenAI's and Bedrock's for one.
_WRAPPERS = ("tools", "functionDeclarations", "function_declarations", "function", "toolSpec")


def as_tools(given: Any) -> list[dict[str, Any]]:
    """In OpenAI's form. Raises ValueError for a schema that no server would take."""
    if isinstance(given, list):
        return [tool for item in given for tool in as_tools(item)]
    if isinstance(given, dict) and (wrappers := [key for key in _WRAPPERS if key in given]):
        return as_tools(given[wrappers[0]])
    if not isinstance(given, dict) or not isinstance(name := given.get("name"), str):
        raise ValueError(f"has a tool with no `name`: {given!r:.80}.")
    schema = next(filter(None, map(given.get, _SCHEMA_KEYS)), {"type": "object"})
    # Bedrock wraps a schema once more.
    schema = schema["json"] if isinstance(schema, dict) and schema.keys() == {"json"} else schema
    function = {key: value for key, value in given.items() if key not in _SCHEMA_KEYS[1:]}
    function["parameters"] = _as_json_schema(schema, name)
    return [{"type": "function", "function": function}]


def check_gold(gold: Any) -> None:
    """Raises ValueError with the rest of a sentence."""
    for call in calls_in(gold) or ():
        if call.arguments is None:
            raise ValueError(
                f"has a call to {call.name!r} whose arguments are not a JSON object. Correct them."
            )


def with_plain_names(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Servers allow no dot in a tool's name."""
    return [
        tool | {"function": tool["function"] | {"name": plain_name(tool["function"]["name"])}}
        for tool in tools
    ]


def plain_name(name: str) -> str:
    return name.replace(".", "_")


def _as_json_schema(schema: Any, tool: str) -> Any:
    if not isinstance(schema, dict) or not isinstance(schema.get("properties", {}), dict):
        raise ValueError(f"has a schema for {tool!r} that is not an object: {schema!r:.80}.")
    schema = {key: value for key, value in schema.items() if (key, value) != ("type", "")}
    if isinstance(kind := schema.get("type"), str):
        if kind.lower() not in _JSON_TYPE:
            raise ValueError(f"has the type {kind!r} in {tool!r}. Use {', '.join(_TYPES)}.")
        schema["type"] = _JSON_TYPE[kind.lower()]
    if "properties" in schema:
        schema["properties"] = {
            name: _as_json_schema(inner, tool) for name, inner in schema["properties"].items()
        }
    if isinstance(schema.get("items"), dict):
        schema["items"] = _as_json_schema(schema["items"], tool)
    return schema
