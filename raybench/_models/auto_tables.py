"""transformers' tables of which class loads which architecture, read from its source.

Importing them would import torch, and so add many seconds to every `plan` and `run`.
"""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path


@cache
def auto_table(name: str) -> dict[str, str]:
    """`modeling_auto.MODEL_FOR_<name>_MAPPING_NAMES`: a class's name for each `model_type`."""
    call = _assignments()[f"MODEL_FOR_{name}_MAPPING_NAMES"]
    assert isinstance(call, ast.Call)
    return dict(ast.literal_eval(call.args[0]))


@cache
def _assignments() -> dict[str, ast.expr]:
    package = find_spec("transformers")
    assert package
    source = Path(str(package.origin)).parent / "models" / "auto" / "modeling_auto.py"
    statements = ast.parse(source.read_bytes()).body
    return {ast.unparse(s.targets[0]): s.value for s in statements if isinstance(s, ast.Assign)}
