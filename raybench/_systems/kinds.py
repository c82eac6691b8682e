"""The kinds of system."""

from collections.abc import Mapping
from typing import Any

from raybench._store.pins import Pins
from raybench._systems.base import ModelSpec, Request, System
from raybench._systems.function.spec import Function
from raybench._systems.head.spec import HeadSystem
from raybench._systems.head.suitability import ComparesByCosine, NeedsAPrompt
from raybench._systems.prompted.local import LocalModel
from raybench._systems.prompted.served import ServedModel
from raybench._systems.search.bm25 import Bm25
from raybench._systems.search.embedding import Embedding
from raybench._systems.search.reranked import Reranked

SYSTEMS: dict[str, type[System]] = {
    "head": HeadSystem,
    "function": Function,
    "bm25": Bm25,
    "embedding": Embedding,
    "reranked": Reranked,
    "served": ServedModel,
    "prompted": LocalModel,
}


def spec_for(entry: Mapping[str, Any], task: str | None) -> type[ModelSpec]:
    """An entry of a job's `models` is a transformer with a head, unless another kind accepts it."""
    specs = (kind.spec for kind in SYSTEMS.values())
    return next((spec for spec in specs if spec.accepts(entry, task)), HeadSystem.spec)


def resolve(spec: ModelSpec, request: Request, pins: Pins) -> System:
    """Only its files show the kind of a model that has no keys but `finetune: false`."""
    try:
        return spec.resolve(request, pins)
    except NeedsAPrompt:
        return LocalModel.spec.model_validate(spec.model_dump()).resolve(request, pins)
    except ComparesByCosine:
        return Embedding.spec.model_validate(spec.model_dump()).resolve(request, pins)
