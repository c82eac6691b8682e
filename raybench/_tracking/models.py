"""A fit or an export as an MLflow model, which answers by the code of the model card."""

import platform
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import yaml

from raybench._analysis.cells import Result
from raybench._analysis.usage import as_scored
from raybench._keys import make_key
from raybench._plan import Plan
from raybench._store import Attempt, Store
from raybench._store.attempts import MANIFEST
from raybench._systems.abilities import Exportable, Instructions

#: The options of a store's URI that say where it is. Any other may be a secret.
_ADDRESS_OPTIONS = ("endpoint_override", "scheme", "region")
_CONFIG = "config.json"


@dataclass(frozen=True)
class ModelToLog:
    #: Changes with the weights, or with the way that they answer.
    key: str
    name: str
    #: Writes its files into a folder, given the ids of its logged model and its run.
    write: Callable[[Path, Mapping[str, str]], None]


def model_of_fit(plan: Plan, store: Store, result: Result, name: str) -> ModelToLog | None:
    """It points to the weights in the store. A system that is only tested has none there."""
    cell, attempt, system = result.cell, result.fit, plan.fits[result.cell.fit].system
    if not attempt or _CONFIG not in attempt.files or not isinstance(system, Exportable):
        return None
    key = make_key("model", [attempt.path, cell.scoring, system.about.answer_options])
    return ModelToLog(key, model_name(name), partial(_write_fit, plan, store, result))


def model_name(title: str) -> str:
    """Without the characters that MLflow refuses in one."""
    return re.sub(r"""[/:.%"'\0]""", "-", title)[:250]


def _write_fit(
    plan: Plan, store: Store, result: Result, folder: Path, ids: Mapping[str, str]
) -> None:
    attempt, system = result.fit, plan.fits[result.cell.fit].system
    assert attempt
    assert isinstance(system, Exportable)
    # If the config is gone, so are the weights, which the model reports before it runs any code.
    config = store.files.read_json(f"{attempt.path}/{_CONFIG}") or {"model_type": ""}
    usage = as_scored(system.instructions(result.task, config), plan, store, result)
    place = {"weights": _location(store, attempt), "files": _sizes(store, attempt)}
    write_model(folder, ids, plan, result, usage, place)


def write_model(
    folder: Path,
    ids: Mapping[str, str],
    plan: Plan,
    result: Result,
    usage: Instructions,
    place: Mapping[str, Any] | None = None,
) -> None:
    """`place` says where the weights are. Without it, they are in the subfolder `export`."""
    from mlflow import pyfunc
    from mlflow.models import Model as Metadata

    from raybench._tracking import internals

    assert result.fit
    columns = plan.datasets[result.cell.dataset].inputs
    metadata = Metadata(signature=_signature(result, columns), **ids)
    internals.leave_input_to_the_model(metadata.signature)
    artifacts = {"code": "answering.py"} | ({} if place else {"export": "export"})
    pyfunc.add_to_model(
        metadata,
        loader_module="mlflow.pyfunc.model",
        python_env="python_env.yaml",
        model_code_path="model.py",
        model_config={"columns": list(columns), "function": usage.function, **(place or {})},
        artifacts={name: {"path": path, "uri": path} for name, path in artifacts.items()},
    )
    metadata.save(folder / "MLmodel")
    shutil.copyfile(Path(__file__).with_name("pyfunc_model.py"), folder / "model.py")
    (folder / "answering.py").write_text(usage.code, encoding="utf-8")
    trained_with = result.fit.record["versions"]
    packages = "mlflow", "pandas", "pyarrow", *usage.packages
    pins = (_requirement(name, trained_with.get(name)) for name in packages)
    (folder / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
    environment = {"python": platform.python_version(), "dependencies": ["-r requirements.txt"]}
    (folder / "python_env.yaml").write_text(yaml.safe_dump(environment))


def _signature(result: Result, columns: tuple[str, ...]) -> Any:
    from mlflow.models import ModelSignature
    from mlflow.types.schema import Array, ColSpec, DataType, Schema

    texts = Array(DataType.string)
    types = {"tokens": texts, "labels": texts, "tags": texts, "number": DataType.double}
    # A search system gives the vector of each query.
    types["judgements"] = Array(DataType.double)
    kinds = {role.name: role.kind for role in result.task.columns.inputs}
    inputs = [ColSpec(types.get(kinds[name], DataType.string), name) for name in columns]
    output = ColSpec(types.get(result.task.columns.target.kind, DataType.string))
    return ModelSignature(Schema(inputs), Schema([output]))


@cache
def _requirement(package: str, trained_with: str | None) -> str:
    """Without a build's label, such as torch's `+cpu`, which pip does not find."""
    try:
        return f"{package}=={(trained_with or version(package)).partition('+')[0]}"
    except PackageNotFoundError:
        return package


def _location(store: Store, attempt: Attempt) -> str:
    options = [] if store.files.folder else parse_qsl(urlsplit(store.files.location).query)
    query = urlencode([(name, value) for name, value in options if name in _ADDRESS_OPTIONS])
    return store.files.locate(attempt.path) + (f"?{query}" if query else "")


def _sizes(store: Store, attempt: Attempt) -> dict[str, int]:
    """As they were published, even if some of the files are gone."""
    return dict(store.files.read_json(f"{attempt.path}/{MANIFEST}")["files"])
