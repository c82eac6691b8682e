"""The kinds of system."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from raybench._keys import make_key
from raybench._systems.base import ModelSpec, Request, System
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.spec import Encoder, EncoderSpec
from raybench._systems.encoder.suitability import IsALanguageModel, IsAnEmbeddingModel
from raybench._systems.function.spec import FunctionSpec
from raybench._systems.http.served import ServedSpec
from raybench._systems.http.service import ServiceSpec
from raybench._systems.llm.local import LocalSpec
from raybench._systems.registered.spec import RegisteredSpec
from raybench._systems.retrieval.spec import SearchSpec

#: An entry of a job's `models` is of the first kind that accepts it.
SPECS: list[type[ModelSpec]] = [
    FunctionSpec,
    RegisteredSpec,
    ServiceSpec,
    SearchSpec,
    ServedSpec,
    LocalSpec,
    EncoderSpec,
]


def spec_for(entry: Mapping[str, Any], task: str | None) -> type[ModelSpec]:
    """A plain path is taken for a transformer with a head, or is prompted if the task has none."""
    plain = EncoderSpec if task is None or task in HEADS else LocalSpec
    return next((spec for spec in SPECS if spec.accepts(entry, task)), plain)


def system_class(kind: str) -> type[System]:
    return next(system for spec in SPECS for system in spec.systems if system.kind == kind)


def resolve(spec: ModelSpec, request: Request) -> System:
    """A plain path's files may show that it is a language model or an embedding model instead."""
    try:
        return spec.resolve(request)
    except IsALanguageModel:
        return LocalSpec.model_validate(spec.model_dump()).resolve(request)
    except IsAnEmbeddingModel:
        return SearchSpec.model_validate(spec.model_dump()).resolve(request)


def with_earlier_recipe(system: System, earlier: System | None) -> System:
    """A job keeps the recipe of its last run, in which the same entry was `earlier`."""
    if isinstance(system, Encoder) and isinstance(earlier, Encoder):
        as_before = replace(system, recipe=earlier.recipe)
        if make_key("system", as_before) == make_key("system", earlier):
            return as_before
    return system
