"""What is needed to reproduce a run: the job, the data, the models and the software."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from raybench._analysis.recipes import choices
from raybench._analysis.results import Results
from raybench._keys import Unresolved
from raybench._plan import Fit, Plan
from raybench._wording import counted

#: A heading, and a line for each fact.
FactList = tuple[str, list[str]]
_ROWS = {
    "train": "training example",
    "validation": "validation example",
    "test": "test example",
    "corpus": "document",
    "typed": "typed example",
    "dictionary": "dictionary word",
    "slices": "sliced example",
}


def job_yaml(plan: Plan) -> str:
    """The job, as a file that `raybench run` accepts."""
    job = {key: value for key, value in plan.job.items() if value}
    return yaml.safe_dump(job, sort_keys=False, allow_unicode=True, default_flow_style=None)


def data_facts(plan: Plan, *, notes: bool = True) -> Iterator[FactList]:
    for name in dict.fromkeys(cell.dataset for cell in plan.cells):
        if not (dataset := plan.datasets.get(name)):
            yield name, ["not read yet"]
            continue
        lines = [
            f"{counted(split.rows, _ROWS[side])}, digest {split.digest[:12]}"
            for side, split in dataset.splits.items()
        ]
        lines += [f"from the Hub at {dataset.commit}"] if dataset.commit else []
        yield name, [*lines, *dataset.notes] if notes else lines


def model_facts(plan: Plan) -> Iterator[FactList]:
    fits: dict[tuple[str, str], Fit] = {}
    for cell in plan.cells:
        if plan.fits[cell.fit].train or (cell.model, cell.dataset) not in fits:
            fits[cell.model, cell.dataset] = plan.fits[cell.fit]
    for (model, dataset), fit in fits.items():
        system = fit.system
        # Hide local paths: they are no use to a report's reader, and may be private.
        source = (
            "a local folder" if Path(system.about.source).is_absolute() else system.about.source
        )
        settings = {} if fit.train else {"finetune": "false"}
        settings |= {key: value for key, value in fit.parameters.items() if key != "revision"}
        lines = [
            source
            if isinstance(system.about.revision, Unresolved)
            else f"{source} at {system.about.revision}",
            ", ".join(f"{key} {value}" for key, value in settings.items() if value is not None),
        ]
        yield (
            f"{model} on {dataset}",
            [*lines, f"It {system.about.note}."] if system.about.note else lines,
        )


def recipe_facts(results: Results) -> Iterator[FactList]:
    plan = results.plan
    for title, found in choices(plan, results.all).items():
        lines = [f"{plan.training_name(choice.cell.fit)}: {choice}" for choice in found]
        yield f"Chosen for {title}", lines


def software_facts(results: Results) -> Iterator[FactList]:
    records = [result.fit.record for result in results.all if result.fit]
    machines = [
        f"{r['device']} in {r['precision']}, {counted(r['workers'], 'worker')} of "
        + counted(r["threads"], "thread")
        for r in records
        if r["device"]
    ]
    versions = (", ".join(f"{k} {v}" for k, v in r["versions"].items()) for r in records)
    if machines:
        yield "Hardware", list(dict.fromkeys(machines))
    if records:
        yield "Versions", list(dict.fromkeys(versions))
    yield "Plan", [results.plan.key]
