"""Writes job-file.md and commands.md in docs/reference from the code: `make docs`."""

import inspect
from pathlib import Path

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.core import TyperCommand

import raybench
from raybench._cli import app
from raybench._defenses.spec import DefenseSpec
from raybench._job import datasets, document, job, noises, sections
from raybench._plugins import MetricSpec
from raybench._systems.base import ModelSpec
from raybench._systems.encoder.spec import EncoderSpec
from raybench._systems.function.spec import FunctionSpec
from raybench._systems.http.served import ServedSpec
from raybench._systems.http.service import ServiceSpec
from raybench._systems.llm.local import LocalSpec
from raybench._systems.registered.spec import RegisteredSpec
from raybench._systems.retrieval.spec import RerankSpec, SearchSpec

HEADER = "<!-- Written by docs/generate.py. -->\n\n"
SECTIONS = {
    "The job": job.Job,
    "`benchmarks`": sections.Benchmark,
    "`dataset`": datasets.DatasetSpec,
    "`format`": datasets.FormatSpec,
    "`metrics`": MetricSpec,
    "`limit`": datasets.Limit,
    "`splits`": datasets.Splits,
    "Every model": ModelSpec,
    "A transformer": EncoderSpec,
    "A function": FunctionSpec,
    "A prompted model": LocalSpec,
    "A model behind a server": ServedSpec,
    "A JSON service": ServiceSpec,
    "An MLflow model": RegisteredSpec,
    "A search system": SearchSpec,
    "`rerank`": RerankSpec,
    "`defenses`": DefenseSpec,
    "`noise`": noises.NoiseSpec,
    "`training`": sections.TrainingSpec,
    "`resources`": sections.Resources,
    "`checks`": sections.Check,
}

JOB_FILE = """# The job file

Only `benchmarks` is required, and defaults are in brackets. An unknown key is an error, and a
single item may stand for a list. [Data](data.md) has each task's columns and the catalogue's data
sets, and [Training](../method/training.md) has the default recipes.

{sections}
## Limits

A job file may hold {size:,} bytes and, with aliases written out, {nodes:,} keys and values. A job
may have {fits:,} fits and {cells:,} cells.
"""

COMMANDS = """# Commands

`raybench COMMAND --help` explains each option.

{commands}
Results go to standard output, and progress and warnings to standard error. The exit code is 1 if a
trial or a check failed or results are missing, 2 for bad input, and 130 after Ctrl-C or SIGTERM,
which keep finished work.

`--store`, or else `RAYBENCH_STORE`, names [the store](store.md), which is `./raybench-store` by
default. `RAY_ADDRESS` joins a Ray cluster, and `MLFLOW_TRACKING_URI` names an MLflow server.

## Python

{names}"""


def quoted(names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


def default_of(name: str, field: FieldInfo, section: type[BaseModel]) -> str:
    if section is ModelSpec and name == "name":
        return " (by default its path, function or model)"
    if field.is_required():
        return " (required)"
    value = field.default
    if section is job.Job and name == "defenses":
        value = [defense.name for defense in value]
    if (section is job.Job and name in ("name", "noise")) or isinstance(value, BaseModel):
        return ""
    return f" (`{str(value).replace(chr(39), '').lower()}`)" if value else ""


def entries(keys: list[tuple[str, str, str]], seen: set[tuple[str, str, str]]) -> str:
    """Each key is a name, its default and its meaning. One that stands above is only named."""
    again = [key[0] for key in keys if key in seen]
    lines = [f"- `{name}`{default}: {text}\n" for name, default, text in keys if name not in again]
    seen.update(keys)
    return "".join(lines) + (f"- As above: {quoted(again)}.\n" if again else "")


def job_file() -> str:
    parts, seen, shared = [], set(), ModelSpec.model_fields
    for title, section in SECTIONS.items():
        fields = dict(section.model_fields)
        if issubclass(section, ModelSpec) and section is not ModelSpec:
            same = [k for k in shared if fields[k].description == shared[k].description]
            fields = {k: v for k, v in fields.items() if k not in ("name", *same)}
        keys = [
            (name, default_of(name, field, section), " ".join(field.description.split()))
            for name, field in fields.items()
        ]
        parts.append(f"## {title}\n\n{entries(keys, seen)}")
    return JOB_FILE.format(
        sections="\n".join(parts),
        size=document.MAX_BYTES,
        nodes=document.MAX_NODES,
        fits=job.MAX_FITS,
        cells=job.MAX_CELLS,
    )


def command_entry(name: str, command: TyperCommand) -> str:
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    usage = " ".join([name, *(argument.metavar or argument.name.upper() for argument in arguments)])
    options = [
        param.opts[-1]
        for param in command.params
        if param not in arguments and param.name != "store"
    ]
    entry = f"- **`{usage}`**: {' '.join(command.help.split())}\n"
    return entry + (f"  Options: {quoted(options)}.\n" if options else "")


def python_entry(name: str) -> str:
    thing, call = getattr(raybench, name), ""
    if inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        call = inspect.Signature([param.replace(annotation=param.empty) for param in parameters])
    return f"### `{name}{call}`\n\n{inspect.getdoc(thing)}\n"


def commands() -> str:
    every = typer.main.get_command(app).commands
    return COMMANDS.format(
        commands="".join(command_entry(name, command) for name, command in every.items()),
        names="\n".join(map(python_entry, raybench.__all__)),
    )


def pages() -> dict[Path, str]:
    folder = Path(__file__).with_name("reference")
    return {
        folder / "job-file.md": HEADER + job_file(),
        folder / "commands.md": HEADER + commands(),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
