"""Writes job-file.md and commands.md in docs/reference from the code: `make docs`."""

import inspect
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import raybench
from raybench._cli import app
from raybench._defenses.spec import DefenseSpec
from raybench._job import catalogue, datasets, document, job, noises, sections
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

```yaml
noise: {{kind: people, levels: [0, 2, 5, 10]}}
protocols: [clean, hardened]
defenses: [none, spellcheck]
benchmarks:
  - dataset:
      name: tickets
      task: classification
      train: tickets.csv
      columns: {{text: body, label: intent}}
    models:
      - sentence-transformers/all-MiniLM-L6-v2
      - {{name: live, python: "bot.py:intent"}}
```

Only `benchmarks` is required, and defaults are in brackets. An unknown key is an error, and a
single item may stand for a list. [Data](data.md#tasks-and-columns) has each task's columns, and
[Training](../method/training.md) the
metrics and default recipes.

The catalogue's data sets are {datasets}. To read one from local files, give
`dataset: {{name: sst2, train: train.tsv, test: dev.tsv}}`.

{sections}
## Limits

A job file may hold {size:,} bytes and, with aliases written out, {nodes:,} keys and values. A job
may have {fits:,} fits and {cells:,} cells.
"""

COMMANDS = """# Commands

Results go to standard output, and progress and warnings to standard error. The exit code is 1 if a
trial or a check failed or results are missing, 2 for bad input, and 130 after Ctrl-C or SIGTERM,
which keep finished work.

- `--store`, or else `RAYBENCH_STORE`, names [the store](store.md): by default `./raybench-store`.
- `RAY_ADDRESS` joins a Ray cluster, and `MLFLOW_TRACKING_URI` names an MLflow server.

{commands}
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


def entries(every: list[tuple[str, str, str]], seen: set[tuple[str, str, str]]) -> str:
    """Each is a name, its default and its meaning. One that stands above is only named again."""
    again = [one[0] for one in every if one in seen]
    lines = [f"- `{name}`{default}: {text}\n" for name, default, text in every if name not in again]
    seen.update(every)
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
        datasets=quoted(catalogue.DATASETS),
        sections="\n".join(parts),
        size=document.MAX_BYTES,
        nodes=document.MAX_NODES,
        fits=job.MAX_FITS,
        cells=job.MAX_CELLS,
    )


def help_of(option: Any) -> str:
    kind = option.type_descriptor.annotation
    is_a_choice = get_origin(kind) is Literal
    return f"{option.help.rstrip('.')}: {quoted(get_args(kind))}." if is_a_choice else option.help


def commands() -> str:
    parts, seen = [], set()
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        usage = " ".join([name, *(one.metavar or one.name.upper() for one in arguments)])
        options = [
            (one.opts[-1], f" (`{one.default}`)" if one.default else "", help_of(one))
            for one in command.params
            if one not in arguments and one.name != "store"
        ]
        summary = " ".join(command.help.split())
        parts.append(f"## `{usage}`\n\n{summary}\n\n{entries(options, seen)}".strip() + "\n")
    names = []
    for name in raybench.__all__:
        thing = getattr(raybench, name)
        call = ""
        if inspect.isfunction(thing):
            signature = inspect.signature(thing)
            plain = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
            call = str(inspect.Signature(plain))
        names.append(f"### `{name}{call}`\n\n{inspect.getdoc(thing)}\n")
    return COMMANDS.format(commands="\n".join(parts), names="\n".join(names))


def pages() -> dict[Path, str]:
    folder = Path(__file__).with_name("reference")
    return {
        folder / "job-file.md": HEADER + job_file(),
        folder / "commands.md": HEADER + commands(),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
