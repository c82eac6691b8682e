"""Reading YAML, within limits and without its surprises."""

import re
from typing import Any, ClassVar

import yaml

from raybench._errors import InputError

#: In a document, and in its keys and values with every alias written out.
MAX_CHARACTERS = 10_000_000


class Unquoted(str):
    """`true`, `false` or a number, kept as written. Where any JSON may stand, it is that value."""


class _Loader(yaml.SafeLoader):
    """Leaves `no`, `1.10` and `007` as text. The caller converts those that should not be."""

    yaml_implicit_resolvers: ClassVar = {}  # type: ignore[misc]


for _tag, _pattern in ("null", "~|null|"), ("int", "0|-?[1-9][0-9]{0,17}"), ("merge", "<<"):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)
_Loader.add_implicit_resolver(
    "!unquoted", re.compile(r"(true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?)$"), None
)
_Loader.add_constructor("!unquoted", lambda loader, node: Unquoted(node.value))


def load_yaml(content: str | bytes, max_nodes: int) -> Any:
    """`max_nodes` limits the keys and values, with every alias written out."""
    if len(content) > MAX_CHARACTERS:
        raise InputError(f"it is over the limit of {MAX_CHARACTERS:,} characters for YAML.")
    try:
        loader = _Loader(content)
        if (root := loader.get_single_node()) is None:
            return None
        _inspect(root, max_nodes)
        try:
            return loader.construct_document(root)
        except (ValueError, KeyError, AttributeError):
            raise InputError(
                "a value does not fit its tag, such as !!int. Remove the tag."
            ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"line {line} is not valid YAML: {error.problem}. Check its indentation (plain "
            "spaces, not tabs or no-break spaces) and brackets, and quote any text with a colon."
        ) from None
    except yaml.YAMLError:
        raise InputError(
            "this is not UTF-8 text, or it holds a control character. Save the file as UTF-8."
        ) from None
    except RecursionError:
        raise InputError("it is nested too deeply.") from None


def _inspect(root: yaml.Node, max_nodes: int) -> None:
    """Refuse aliases that multiply without end, and repeated keys, of which YAML keeps the last."""
    waiting, count, characters = [root], 1, 0
    while waiting:
        node, children = waiting.pop(), []
        if isinstance(node, yaml.SequenceNode):
            children = node.value
        elif isinstance(node, yaml.MappingNode):
            children = [child for pair in node.value for child in pair]
            _refuse_repeats([key for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
        else:
            characters += len(node.value)
        if (count := count + len(children)) > max_nodes or characters > MAX_CHARACTERS:
            raise InputError(
                f"with its aliases written out, it has more than {max_nodes:,} keys and values or "
                f"{MAX_CHARACTERS:,} characters. Use fewer aliases, or split the file."
            )
        waiting += children


def _refuse_repeats(keys: list[yaml.ScalarNode]) -> None:
    seen = set()
    for key in keys:
        if key.value in seen:
            line = key.start_mark.line + 1
            raise InputError(f"line {line} repeats the key {key.value!r}. Keep one of the two.")
        seen.add(key.value)
