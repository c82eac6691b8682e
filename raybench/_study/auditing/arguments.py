"""Turning an audit's model and data into what a job file would say."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from raybench._errors import InputError
from raybench._systems.function.ahead import importing_ahead
from raybench._systems.function.host import plain
from raybench._systems.function.locating import is_reference
from raybench._systems.pretrained.advice import HUB_PAGE

SCRATCH_PREFIX = "raybench-audit-"


def without_file_names(message: str, scratch: Path) -> str:
    """The user gave `data`, and knows nothing of the file that it became."""
    named = rf"{re.escape(str(scratch))}/(data|train|typed|corpus|qrels)"
    message = re.sub(rf"{named}\.jsonl, line", r"\1, row", message)
    return re.sub(rf"{named}\.\w+", r"\1", message)


def started_ahead(model: Any) -> AbstractContextManager[None]:
    """This module imports little, so that a function's process can start first."""
    is_a_function = isinstance(model, str) and is_reference(model)
    return importing_ahead(model, Path.cwd()) if is_a_function else nullcontext()


def model_entry(
    model: Any,
    scratch: Path,
    request: Any = None,
    reply: str | None = None,
    headers: Mapping[str, str] | Sequence[str] | None = None,
) -> Any:
    is_url = isinstance(model, str) and model.lower().startswith(("http://", "https://"))
    if is_url and not HUB_PAGE.match(model):
        return _service(model, request, reply, headers or {})
    if request is not None or reply or headers:
        raise InputError(
            "--request, --reply and --header are for a service. Give its URL as MODEL."
        )
    if isinstance(model, str | os.PathLike):
        name = os.fspath(model)
        if name.startswith(("models:/", "runs:/")):
            return {"mlflow": name}
        return {"python": name} if is_reference(name) else {"path": name, "finetune": False}
    if hasattr(getattr(model, "model", None), "save_pretrained") and hasattr(model, "tokenizer"):
        # A pipeline is tested as its saved model would be, and so gets the same numbers.
        model.model.save_pretrained(folder := scratch / "model")
        # An adapter is saved without the config, which names its outputs.
        model.model.config.save_pretrained(folder)
        model.tokenizer.save_pretrained(folder)
        name = model.model.name_or_path or type(model.model).__name__
        return {"name": name, "path": str(folder), "finetune": False}
    if hasattr(model, "save_pretrained"):
        raise InputError(
            "`model` has no tokenizer. Give a `pipeline` that holds it, or its folder."
        )
    if callable(model):
        from raybench._systems.function.spec import FunctionSpec

        return FunctionSpec.of(model)
    advice = (
        "Give its method: `model.predict`."
        if hasattr(model, "predict")
        else ("Give a function, a transformers pipeline, a Hub id or a folder.")
    )
    raise InputError(f"`model` is a {type(model).__name__}, which cannot be called. {advice}")


def _service(
    url: str, request: Any, reply: str | None, headers: Mapping[str, str] | Sequence[str]
) -> dict[str, Any]:
    """No message quotes the request or a header, since either may hold a key."""
    example = """--request '{"message": "{text}"}'"""
    if request is None:
        raise InputError(
            f"a service's URL needs the JSON to post, such as {example}, and `--reply PATH` for "
            "where its answer lies. An OpenAI-compatible server needs a job's `url` and `model`."
        )
    try:
        request = json.loads(request) if isinstance(request, str) else request
    except json.JSONDecodeError as error:
        raise InputError(f"--request is not JSON: {error}. Write it as in {example}.") from None
    if not isinstance(headers, Mapping):
        lines = [headers] if isinstance(headers, str) else headers
        if not all(":" in line for line in lines):
            raise InputError("a --header has no colon. Write it as 'Authorization: Bearer ${KEY}'.")
        pairs = (line.split(":", 1) for line in lines)
        headers = {name.strip(): value.strip() for name, value in pairs}
    keys = {"reply": reply, "headers": dict(headers)}
    return {"url": url, "request": request} | {key: value for key, value in keys.items() if value}


def data_file(data: Any, scratch: Path, name: str = "data") -> str:
    """Data in memory becomes a file, so that it is read by exactly the rules of one."""
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    if hasattr(data, "features") and hasattr(data, "to_parquet"):
        # Parquet keeps the names of a `datasets.ClassLabel`.
        data = data.with_format("arrow")[:].replace_schema_metadata(
            data.features.arrow_schema.metadata
        )
    elif hasattr(data, "to_arrow"):
        data = data.to_arrow()
    if isinstance(data, pa.Table):
        pq.write_table(data, path := scratch / f"{name}.parquet")
        return str(path)
    with (path := scratch / f"{name}.jsonl").open("w") as file:
        file.writelines(json.dumps(record, default=_as_json) + "\n" for record in _records(data))
    return str(path)


def _records(data: Any) -> Iterable[Any]:
    if hasattr(data, "notna") and hasattr(data, "columns"):
        # Through objects, since Arrow refuses a column of mixed types even if nothing reads it.
        cells = data.astype(object).where(data.notna(), None).rename(columns=str)
        if not cells.columns.is_unique:
            raise InputError("`data` has two columns of the same name. Rename one.")
        return list(cells.to_dict("records"))
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise InputError(
            f"`data` is a {type(data).__name__}. Give one split, as a DataFrame, a "
            "`datasets.Dataset`, an Arrow table, a list of dicts or of texts, or a path."
        )
    return ({"text": row} if isinstance(row, str) else row for row in data)


def _as_json(value: Any) -> Any:
    return plain(value) if hasattr(value, "tolist") else str(value)
