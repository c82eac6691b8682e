"""Writes job-file.md and commands.md in docs/reference from the code: `make docs`."""

import inspect
from pathlib import Path

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import raybench
from raybench._cli import app
from raybench._defenses.spec import DefenseSpec
from raybench._job import catalogue, datasets, document, job, noises, sections
from raybench._systems.base import ModelSpec
from raybench._systems.encoder.spec import EncoderSpec
from raybench._systems.function.spec import FunctionSpec
from raybench._systems.http.served import ServedSpec
from raybench._systems.http.service import ServiceSpec
from raybench._systems.llm.local import LocalSpec
from raybench._systems.pretrained.catalogue import MODELS
from raybench._systems.retrieval.spec import RerankSpec, SearchSpec
from raybench._tasks import TASKS

HEADER = "<!-- Written by docs/generate.py. -->\n\n"
SECTIONS = {
    "The job": job.Job,
    "`benchmarks`": sections.Benchmark,
    "A benchmark's `dataset`": datasets.DatasetSpec,
    "A data set's `format`": datasets.FormatSpec,
    "A data set's `limit`": datasets.Limit,
    "A data set's `splits`": datasets.Splits,
    "A model that is a transformer": EncoderSpec,
    "A model that is a function": FunctionSpec,
    "A model that is prompted": LocalSpec,
    "A model behind a server": ServedSpec,
    "A model that is a JSON service": ServiceSpec,
    "A model that searches": SearchSpec,
    "A model's `rerank`": RerankSpec,
    "`defenses`": DefenseSpec,
    "`noise`": noises.NoiseSpec,
    "`training`": sections.TrainingSpec,
    "`resources`": sections.Resources,
    "`checks`": sections.Check,
}

JOB_FILE = """# The job file

```yaml
name: tickets
noise: {{kind: typing, levels: [0, 2.5, 5, 10]}}
protocols: [clean, mixed]
defenses: [none, spellcheck]
seeds: [0, 1, 2]
training: {{epochs: 3, learning_rate: 2e-5}}
benchmarks:
  - dataset: sst2
    models: [bert, roberta]
  - dataset:
      name: tickets
      task: classification
      train: data/train.csv
      test: data/test.csv
      columns: {{text: body, label: intent}}
      limit: {{train: 2000, test: 500}}
    models:
      - google-bert/bert-base-cased
      - {{name: tfidf, python: "baseline.py:predict"}}
      - {{name: production, path: models/intent, finetune: false}}
    training: {{epochs: 5}}
checks:
  - {{dataset: tickets, model: production, level: 5, max_drop: 0.03}}
```

Only `benchmarks` is required. An unknown key is an error, and a single item may stand for a list of
one. [Method](../method/training.md) gives the defaults of `training`,
[Data](data.md) the file formats, and
[Noise](noise.md) the kinds and layouts.

The catalogue's data sets are {datasets}.
Its models are {models}.
To read one of those data sets from local files, give its name with them:
`dataset: {{name: sst2, train: train.tsv, test: dev.tsv}}`.

{tasks}
{sections}
## Limits

A job file may hold {size:,} bytes, and {nodes:,} keys and values with its aliases written out.
A job may ask for {fits:,} fits and {cells:,} cells.
"""

COMMANDS = """# Commands

Results go to standard output, and progress and warnings to standard error.

| Exit code | Meaning |
|--:|---|
| 0 | All is well |
| 1 | A trial or a check failed, or results are missing |
| 2 | Bad input. One message names the file, row or field, and the fix |
| 130 | Stopped by Ctrl-C or SIGTERM. Finished work is kept |

| Variable | Meaning |
|---|---|
| `RAYBENCH_STORE` | The default for `--store` |
| `RAYBENCH_CHECKPOINT_SECONDS` | The time between a fit's checkpoints; 300 by default |
| `RAYBENCH_LOGICAL_GPUS` | Set to 1 where Ray counts GPUs that do not exist, to train on CPUs |
| `RAY_ADDRESS` | A Ray cluster to join. Without it, Ray starts embedded |
| `MLFLOW_TRACKING_URI` | An MLflow server. Without it, MLflow uses SQLite |

{commands}
## Python

```python
import raybench

print(raybench.audit(model.predict, "test.csv"))
job = raybench.Job.from_yaml("job.yaml")
rows = raybench.run(job, store="raybench-store")
raybench.add_noise(["where is my refund?"], 10, kind="typing")
```

{names}"""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def quoted(names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


def default_of(name: str, field: FieldInfo, section: type[BaseModel]) -> str:
    if issubclass(section, ModelSpec) and name == "name":
        return ""
    if field.is_required():
        return "required"
    value = field.default
    if section is job.Job and name == "defenses":
        value = [defense.name for defense in value]
    if (section is job.Job and name in ("name", "noise")) or isinstance(value, BaseModel):
        return ""
    return f"`{str(value).replace(chr(39), '').lower()}`" if value else ""


def job_file() -> str:
    parts = []
    for title, section in SECTIONS.items():
        rows = [
            [f"`{name}`", default_of(name, field, section), " ".join(field.description.split())]
            for name, field in section.model_fields.items()
        ]
        parts.append(f"## {title}\n\n{table(['Key', 'Default', 'Meaning'], rows)}")
    tasks = []
    for name, task in TASKS.items():
        roles = (*task.columns.every_input, task.columns.target)
        listed = ", ".join(f"`{role.name}`" + " (optional)" * role.optional for role in roles)
        tasks.append([f"`{name}`", listed, quoted(task.metrics)])
    return JOB_FILE.format(
        datasets=quoted(catalogue.DATASETS),
        models=quoted(MODELS),
        tasks=table(["`task`", "Roles for `columns`", "Metrics, the primary one first"], tasks),
        sections="\n".join(parts),
        size=document.MAX_BYTES,
        nodes=document.MAX_NODES,
        fits=job.MAX_FITS,
        cells=job.MAX_CELLS,
    )


def commands() -> str:
    parts = []
    for name, command in typer.main.get_command(app).commands.items():
        context = typer.Context(command, info_name=f"raybench {name}", terminal_width=96)
        parts.append(f"## `{name}`\n\n```text\n{command.get_help(context)}\n```\n")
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
