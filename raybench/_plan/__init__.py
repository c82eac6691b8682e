"""From a job to its shards, fits and predictions, each under its key. Reads and writes nothing."""

from raybench._keys import make_key
from raybench._plan.expand import Inputs, make_plan, plan_key
from raybench._plan.plan import (
    Cell,
    Fit,
    Hardening,
    Plan,
    Prediction,
    Search,
    Shard,
    Typos,
)
from raybench._plan.trials import Trial, trials

__all__ = [
    "Cell",
    "Fit",
    "Hardening",
    "Inputs",
    "Plan",
    "Prediction",
    "Search",
    "Shard",
    "Trial",
    "Typos",
    "make_key",
    "make_plan",
    "plan_key",
    "trials",
]
