"""The hours of training on one card that some measured steps imply for `jobs/paper.yaml`.

A step is taken to cost in proportion to its tokens, and never less than one of short texts.
Loading, testing and storing are left out.
"""

import math
import runpy
from pathlib import Path
from typing import Any

import yaml

from raybench._tasks import TASKS
from raybench._training.recipe import Recipe, Settings, pick
from raybench._training.token_estimate import estimate_tokens

ROOT = Path(__file__).parents[1]


def paper_hours(steps: list[dict[str, Any]]) -> dict[str, float]:
    """By data set. Each of `steps` has its `model`, `text`, `milliseconds` and input `tokens`."""
    job = yaml.safe_load((ROOT / "jobs/paper.yaml").read_text())
    # By its path, because importing its package would need pydantic.
    datasets = runpy.run_path(str(ROOT / "raybench/_job/catalogue.py"))["DATASETS"]
    measured = {(step["model"], step["text"]): step for step in steps}

    def seconds(dataset: Any, model: str, level: float) -> float:
        training = {**TASKS[dataset.task].defaults, **dataset.training}
        recipe, longest = pick(Recipe, training), pick(Settings, training).max_length
        rows, _, characters = dataset.size
        tokens = estimate_tokens(characters, level)
        if dataset.task == "qa":
            rows *= max(tokens / longest, 1)
        short, long = measured[model, "short"], measured[model, "long"]
        share = recipe.batch_size * min(tokens, longest) / long["tokens"]
        step = max(long["milliseconds"] * share, short["milliseconds"]) / 1000
        return recipe.epochs * math.ceil(rows / recipe.batch_size) * step

    hours = {
        benchmark["dataset"]: sum(
            seconds(datasets[benchmark["dataset"]], model, level) / 3600
            for model in benchmark["models"]
            for level in job["noise"]["levels"]
        )
        for benchmark in job["benchmarks"]
    }
    return {name: round(value, 2) for name, value in (hours | {"all": sum(hours.values())}).items()}
