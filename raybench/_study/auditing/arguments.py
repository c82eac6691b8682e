"""Turning an audit's model and data into what a job file would say."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from raybench._errors import InputError
from raybench._job import Job
from raybench._systems.function.host import plain
from raybench._systems.function.locating import is_reference
from raybench._systems.function.spec import FunctionSpec

SCRATCH_PREFIX = "raybench-audit-"


def audit_job(
    model: Any,
    data: Path,
    task: str,
    columns: Mapping[str, Any],
    levels: Any,
    kind: str,
    seed: int = 0,
) -> Job:
    """`model` is an entry of the job's `models`."""
    # Keep the extension: a file called sst2.csv must not get the settings of the catalogue's sst2.
    dataset = {"name": data.name, "task": task, "test": str(data), "columns": columns}
    if data.parent.name.startswith(SCRATCH_PREFIX):
        dataset["name"] = "data"
    return Job(
        name="audit",
        noise={"kind": kind, "levels": levels},
        seeds=[seed],
        benchmarks=[{"dataset": dataset, "models": [model]}],
    )


def job_file(job: Job) -> str:
    keys = job.model_dump(exclude_defaults=True)
    for entry in keys["benchmarks"][0]["models"]:
        if entry["name"] == entry.get("path", entry.get("python")):
            del entry["name"]
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None)


def without_file_names(message: str, scratch: Path) -> str:
    """The user gave `data`, and knows nothing of the file that it became."""
    message = message.replace(f"{scratch}/data.jsonl, line", "data, row")
    return re.sub(rf"{re.escape(str(scratch))}/data\.\w+", "data", message)


def model_entry(model: Any, scratch: Path) -> Any:
    if isinstance(model, str | os.PathLike):
        name = os.fspath(model)
        return {"python": name} if is_reference(name) else {"path": name, "finetune": False}
    if hasattr(getattr(model, "model", None), "save_pretrained") and hasattr(model, "tokenizer"):
        # A pipeline is tested as its saved model would be, and so gets the same numbers.
        model.model.save_pretrained(folder := scratch / "model")
        model.tokenizer.save_pretrained(folder)
        name = model.model.name_or_path or type(model.model).__name__
        return {"name": name, "path": str(folder), "finetune": False}
    if hasattr(model, "save_pretrained"):
        raise InputError(
            "`model` has no tokenizer. Give a `pipeline` that holds it, or its folder."
        )
    if callable(model):
        return FunctionSpec.of(model)
    advice = (
        "Give its method: `model.predict`."
        if hasattr(model, "predict")
        else ("Give a function, a transformers pipeline, a Hub id or a folder.")
    )
    raise InputError(f"`model` is a {type(model).__name__}, which cannot be called. {advice}")


def data_file(data: Any, scratch: Path) -> Path:
    """Data in memory becomes a file, so that it is read by exactly the rules of one."""
    if isinstance(data, str | os.PathLike):
        return Path(data)
    if hasattr(data, "features") and hasattr(data, "to_parquet"):
        # Parquet keeps the names of a `datasets.ClassLabel`.
        data = data.with_format("arrow")[:].replace_schema_metadata(
            data.features.arrow_schema.metadata
        )
    elif hasattr(data, "to_arrow"):
        data = data.to_arrow()
    if isinstance(data, pa.Table):
        pq.write_table(data, path := scratch / "data.parquet")
        return path
    with (path := scratch / "data.jsonl").open("w") as file:
        file.writelines(json.dumps(record, default=_as_json) + "\n" for record in _records(data))
    return path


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
            "`datasets.Dataset`, an Arrow table, a list of dicts or a path."
        )
    return data


def _as_json(value: Any) -> Any:
    return plain(value) if hasattr(value, "tolist") else str(value)
