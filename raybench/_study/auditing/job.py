"""The job that an audit stands for."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from raybench._defenses.spec import NO_DEFENSE
from raybench._errors import InputError
from raybench._job import Job
from raybench._study.auditing.arguments import SCRATCH_PREFIX
from raybench._systems.base import ModelSpec

USUAL_LEVELS = (0, 2, 5, 10)


@dataclass(frozen=True)
class Options:
    """As `audit` takes them, with data as paths or URIs."""

    task: str | None
    columns: Mapping[str, Any] | None
    levels: Sequence[Any] | None
    kind: str | None
    unlabelled: bool
    typed: str | None
    profile: str | os.PathLike[str] | None
    defenses: Sequence[Any] | str | None
    search: str | None
    corpus: str | None
    qrels: str | None
    fallback: str | None
    threshold: float | None
    train: str | None = None
    to_review: Path | None = None
    reviewed: Path | None = None
    seed: int = 0


def audit_job(model: Any, data: str, options: Options, own_level: float | None = None) -> Job:
    """`model` is an entry of the job's `models`."""
    if options.profile and options.kind not in (None, "learned"):
        raise InputError("a profile is a kind of noise of its own. Leave out the kind.")
    files = {"test": data, "typed": options.typed, "corpus": options.corpus, "qrels": options.qrels}
    files |= {"train": options.train, "reviewed": str(options.reviewed or "")}
    dataset = {
        # Keep the extension: sst2.csv must not get the settings of the catalogue's sst2.
        "name": "data" if Path(data).parent.name.startswith(SCRATCH_PREFIX) else Path(data).name,
        "task": options.task
        or ("retrieval" if options.corpus or options.qrels else "classification"),
        "columns": options.columns or {},
        "unlabelled": options.unlabelled,
        "fallback": options.fallback,
    } | {key: path for key, path in files.items() if path}
    usual = sorted({*USUAL_LEVELS, own_level or 0})
    noise = {
        "kind": "learned" if options.profile else options.kind or "people",
        "profile": options.profile and os.fspath(options.profile),
        "levels": usual if options.levels is None else options.levels,
        "search": options.search,
    }
    if options.threshold is not None:
        given = {"threshold": options.threshold}
        model = model.model_copy(update=given) if isinstance(model, ModelSpec) else model | given
    chosen = [options.defenses] if isinstance(options.defenses, str) else options.defenses or ()
    defenses = [_defense(name, noise["profile"]) for name in chosen if name != NO_DEFENSE]
    return Job(
        name="audit",
        noise=noise,
        defenses=[NO_DEFENSE, *defenses],
        seeds=[options.seed],
        benchmarks=[{"dataset": dataset, "models": [model]}],
    )


def job_file(job: Job, checks: Sequence[dict[str, Any]] = ()) -> str:
    keys = job.model_dump(exclude_defaults=True) | ({"checks": list(checks)} if checks else {})
    for entry in keys["benchmarks"][0]["models"]:
        if entry["name"] in (entry.get(key) for key in ("path", "python", "mlflow")):
            del entry["name"]
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _defense(given: Any, profile: Any) -> Any:
    if isinstance(given, str) and ":" in given:
        return {"python": given}
    if given == "spellcheck" and profile:
        return {"name": given, "profile": profile}
    return given
