"""The kinds of system."""

from collections.abc import Mapping
from typing import Any

from raybench._store.pins import Pins
from raybench._systems.base import ModelSpec, Request, System
from raybench._systems.function.spec import Function
from raybench._systems.head.spec import HeadSystem
from raybench._systems.head.suitability import NeedsAPrompt
from raybench._systems.prompted.local import LocalModel
from raybench._systems.prompted.served import ServedModel

SYSTEMS: dict[str, type[System]] = {
    "head": HeadSystem,
    "function": Function,
    "served": ServedModel,
    "prompted": LocalModel,
}


def spec_for(entry: Mapping[str, Any], task: str | None) -> type[ModelSpec]:
    """An entry of a job's `models` is a transformer with a head, unless another kind accepts it."""
    specs = (kind.spec for kind in SYSTEMS.values())
    return next((spec for spec in specs if spec.accepts(entry, task)), HeadSystem.spec)


def resolve(spec: ModelSpec, request: Request, pins: Pins) -> System:
    try:
        return spec.resolve(request, pins)
    except NeedsAPrompt:
        # Only its files show that a model with no keys but `finetune: false` is a language model.
        return LocalModel.spec.model_validate(spec.model_dump()).resolve(request, pins)
